//! Counts as `perf stat -j` has them: an object on each line, with perf's members, spaces and numbers in quotes.

use std::io::{self, Write};

use serde_json::Value;

use super::counts::Place;
use super::perf_rows::{Row, Rows};
use super::styled::escape;
use super::terminal::Out;

pub fn write(out: &mut Out, rows: &Rows) -> io::Result<()> {
    rows.rows.iter().try_for_each(|row| {
        let members: Vec<_> =
            members(rows, row).into_iter().map(|(key, value)| format!("\"{key}\" : {value}")).collect();
        writeln!(out.raw(), "{{{}}}", members.join(", "))
    })
}

/// Each key, with its value as JSON.
fn members(rows: &Rows, row: &Row) -> Vec<(&'static str, String)> {
    let quoted = |text: &str| Value::from(escape(text)).to_string();
    let mut members = Vec::from_iter(rows.time.map(|time| ("interval", format!("{:.9}", time.as_secs_f64()))));
    let (label, cpus) = (row.place.label(), ("counters", row.cpus.to_string()));
    match rows.kind_of_parts {
        Some(Place::Cpu(_)) => members.push(("cpu", quoted(label.trim_start_matches("CPU")))),
        Some(Place::Core(_)) => members.extend([("core", quoted(&label)), cpus]),
        Some(Place::Socket(_)) => members.extend([("socket", quoted(&label)), cpus]),
        Some(Place::Whole) | None => {}
    }
    if let Some(event) = &row.event {
        let value = event.value.map_or_else(str::to_owned, |value| format!("{value:.6}"));
        members.extend([
            ("counter-value", quoted(&value)),
            ("unit", quoted(&event.unit)),
            ("event", quoted(&event.name)),
        ]);
        members.extend(rows.has_cgroups.then(|| ("cgroup", quoted(&event.cgroup))));
        members.extend(rows.has_spread.then(|| ("variance", format!("{:.2}", event.spread))));
        members.push(("event-runtime", event.time_running.as_nanos().to_string()));
        members.push(("pcnt-running", format!("{:.2}", event.percent_running)));
    }
    if let Some(figure) = &row.figure {
        let value = figure.value.map_or("nan".to_owned(), |value| format!("{value:.6}"));
        members.extend([("metric-value", quoted(&value)), ("metric-unit", quoted(&figure.unit))]);
        members.extend(
            figure.is_over_threshold.map(|is_over| ("metric-threshold", quoted(if is_over { "bad" } else { "good" }))),
        );
    }
    // No line of another kind may come between these objects.
    members.extend((!rows.comments.is_empty()).then(|| ("warning", quoted(&rows.comments.join("; ")))));
    members
}
