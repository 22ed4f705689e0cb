//! The members of `lspmu count --json`.

use std::io;

use serde_json::{Value, json};

use super::object::Object;
use crate::render::counts::{Block, Counts, Interval, Line, Measurement, Place};

pub fn add_counts<'a>(object: Object<'a>, counts: &Counts) -> io::Result<Object<'a>> {
    let runs = counts.runs.iter().map(|run| {
        let mut members = measurement(&run.measurement);
        members["exit_status"] = run.status.into();
        members["warmup"] = run.is_warmup.into();
        members
    });
    object
        .member("command", &counts.subject.command_words())?
        .member("exit_status", &counts.status)?
        .member("interrupted", &counts.is_interrupted)?
        .members_of(&measurement(&counts.mean))?
        .list("runs", runs)
}

/// All on one line.
pub fn add_interval<'a>(object: Object<'a>, interval: &Interval) -> io::Result<Object<'a>> {
    let object =
        object.member("time", &interval.time.as_secs_f64())?.members_of(&measurement(&interval.measurement))?;
    match interval.status {
        Some(status) => object.member("exit_status", &status),
        None => Ok(object),
    }
}

fn measurement(measurement: &Measurement) -> Value {
    let mut members = block(measurement, &measurement.whole);
    if let Some(first) = measurement.parts.first() {
        let key = if matches!(first.place, Place::Socket(_)) { "sockets" } else { "cpus" };
        members[key] = measurement.parts.iter().map(|part| block(measurement, part)).collect();
    }
    members
}

fn block(measurement: &Measurement, block: &Block) -> Value {
    let counts: Vec<_> = measurement.lines_of(block).iter().map(count).collect();
    let mut members = json!({"counts": counts, "ratios": block.ratios, "metrics": measurement.metrics_of(block)});
    match block.place {
        Place::Whole => members["elapsed"] = block.seconds().into(),
        Place::Cpu(cpu) => members["cpu"] = cpu.into(),
        Place::Socket(socket) => (members["socket"], members["cpus"]) = (socket.into(), json!(block.readings.cpus())),
    }
    members
}

fn count(line: &Line<'_>) -> Value {
    let reading = line.reading;
    let mut members = json!({
        "input": reading.input,
        "name": reading.name,
        "raw": reading.raw,
        "value": number(line.value),
        "unit": reading.unit,
        "rate": line.rate,
        "running": reading.running(),
        "time_enabled": reading.time_enabled.as_nanos() as u64,
        "time_running": reading.time_running.as_nanos() as u64,
        "user_only": reading.user_only,
        "system_wide": reading.system_wide,
        "for_metrics": reading.for_metrics,
        "pmus": reading.pmus(),
        "only_on": reading.only_on(),
        "notes": line.notes(),
        "probe": reading.missing,
    });
    if let Some(summary) = line.summary {
        members["std_dev"] = json!(summary.std_dev);
        members["min"] = number(summary.min);
        members["max"] = number(summary.max);
    }
    members
}

/// A whole number is written without `.0`.
fn number(value: Option<f64>) -> Value {
    match value {
        Some(whole) if whole == (whole as u64) as f64 => json!(whole as u64),
        other => json!(other),
    }
}
