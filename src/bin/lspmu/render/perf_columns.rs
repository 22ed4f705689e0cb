//! Counts in the columns of `perf stat -x`, for the scripts that parse those. `docs/formats.md` lists them.
//!
//! The order is the one that perf prints. Its manual has the spread of the runs after the running time, and perf
//! itself has it before.

use std::io::{self, Write};
use std::time::Duration;

use lspmu::report::{MetricValue, RatioKind};
use lspmu::{Status, Target};

use super::counts::{Block, Counts, Interval, Line, Measurement, Place, Subject, with_prefix};
use super::styled::escape;
use super::terminal::Out;

pub fn write(out: &mut Out, counts: &Counts) -> io::Result<()> {
    Columns { subject: counts.subject, time: None, has_spread: counts.measured_runs() > 1 }.write(out, &counts.mean)?;
    write_caution(out, &counts.mean)
}

pub fn write_interval(out: &mut Out, interval: &Interval) -> io::Result<()> {
    let columns = Columns { subject: interval.subject, time: Some(interval.time), has_spread: false };
    columns.write(out, &interval.measurement)?;
    if interval.status.is_some() { write_caution(out, &interval.measurement) } else { Ok(()) }
}

/// perf starts its own comments with `#` too.
fn write_caution(out: &mut Out, measurement: &Measurement) -> io::Result<()> {
    measurement.caution.iter().try_for_each(|caution| writeln!(out.raw(), "# {}", escape(caution)))
}

/// What decides which columns there are.
struct Columns<'a> {
    subject: &'a Subject<'a>,
    time: Option<Duration>,
    has_spread: bool,
}

impl Columns<'_> {
    fn write(&self, out: &mut Out, measurement: &Measurement) -> io::Result<()> {
        let mut write_row = |block, event, row: Vec<String>| {
            let start = self.start_of_row(measurement, block, event);
            let cells: Vec<_> = start.iter().chain(&row).map(|cell| escape(cell)).collect();
            writeln!(out.raw(), "{}", cells.join(self.subject.separator.unwrap_or(",")))
        };
        let blocks = measurement.without_overlap();
        let mut lines: Vec<_> =
            blocks.iter().flat_map(|(block, lines)| lines.iter().map(|line| (*block, line))).collect();
        // perf has each event's CPUs together, but each socket's events.
        if matches!(blocks[0].0.place, Place::Cpu(_)) {
            lines.sort_by_key(|(_, line)| line.position);
        }
        for (block, line) in lines {
            write_row(block, Some(line.position), self.row(block, line))?;
        }
        let mut metrics = measurement.metrics_without_overlap().into_iter();
        metrics.try_for_each(|(block, metric)| write_row(block, None, self.metric_row(metric)))
    }

    /// The time, and the CPU or the socket. `event` is the position of the row's event, unless it is a metric's.
    fn start_of_row(&self, measurement: &Measurement, block: &Block, event: Option<usize>) -> Vec<String> {
        let mut cells =
            Vec::from_iter(self.time.map(|time| format!("{:6}.{:09}", time.as_secs(), time.subsec_nanos())));
        match measurement.parts.first().map(|part| part.place) {
            Some(Place::Socket(_)) => {
                let cpus = match (block.readings.cpus(), event) {
                    (Some(own), Some(event)) => {
                        measurement.cpus_by_event[event].iter().filter(|&cpu| own.contains(cpu)).count().max(1)
                    }
                    (Some(own), None) => own.len(),
                    (None, _) => 1,
                };
                cells.extend([block.place.label(), cpus.to_string()]);
            }
            Some(_) => cells.push(block.place.label()),
            None => {}
        }
        cells
    }

    /// As on perf's further lines for an event, only the last two columns are filled.
    fn metric_row(&self, metric: &MetricValue) -> Vec<String> {
        let has_cgroup = matches!(self.subject.target, Target::Cgroup { .. });
        let mut cells = vec![String::new(); 5 + usize::from(has_cgroup) + usize::from(self.has_spread)];
        let core = metric.pmu.as_ref().map(|pmu| format!("{pmu}/")).unwrap_or_default();
        let unit = metric.unit.as_ref().map(|unit| format!("{unit}  ")).unwrap_or_default();
        cells.extend([
            metric.value.map(|value| format!("{value:.3}")).unwrap_or_default(),
            format!("{unit}{core}{}", metric.name),
        ]);
        cells
    }

    fn row(&self, block: &Block, line: &Line<'_>) -> Vec<String> {
        let reading = line.reading;
        let mut cells = vec![value(line), reading.unit.clone().unwrap_or_default(), name(line)];
        if let Target::Cgroup { path, .. } = &self.subject.target {
            cells.push(if reading.system_wide { String::new() } else { path.display().to_string() });
        }
        if self.has_spread {
            // perf gives the standard error of the mean.
            let runs = line.summary.map_or(1, |summary| summary.runs.max(1));
            cells.push(format!("{:.2}%", line.spread().unwrap_or(0.0) / (runs as f64).sqrt()));
        }
        let running = if reading.time_enabled.is_zero() { 1.0 } else { reading.running() };
        cells.extend([reading.time_running.as_nanos().to_string(), format!("{:.2}", 100.0 * running)]);
        cells.extend(derived_figure(block, line).unwrap_or_default());
        cells
    }
}

fn value(line: &Line<'_>) -> String {
    let has_fraction = line.reading.scale.is_some_and(|scale| scale.fract() != 0.0);
    match (line.value, &line.reading.missing) {
        (Some(value), _) => format!("{value:.*}", if has_fraction { 2 } else { 0 }),
        (None, Some(verdict)) if verdict.status != Status::Busy => "<not supported>".to_owned(),
        (None, _) => "<not counted>".to_owned(),
    }
}

/// As in perf, a `u` is added to say that kernel mode had to be left out.
fn name(line: &Line<'_>) -> String {
    match line.label() {
        label if !line.reading.user_only => label.to_owned(),
        label if label.ends_with('/') => format!("{label}u"),
        label => format!("{label}:u"),
    }
}

/// The last two columns. perf's rates are for each second of a clock event, and so need one.
fn derived_figure(block: &Block, line: &Line<'_>) -> Option<[String; 2]> {
    if line.is_clock() {
        return Some([format!("{:.3}", line.busy_cpus()?), "CPUs utilized".to_owned()]);
    }
    for ratio in block.ratios_of(line) {
        match ratio.kind {
            RatioKind::InstructionsPerCycle => {
                return Some([format!("{:.2}", ratio.value), "insn per cycle".to_owned()]);
            }
            RatioKind::MissRate => {
                return Some([format!("{:.2}", 100.0 * ratio.value), format!("of all {}", ratio.denominator)]);
            }
            _ => {}
        }
    }
    let milliseconds = block.lines().find(Line::is_clock)?.value.filter(|time| *time > 0.0 && line.rate.is_some())?;
    let rate = line.value? / milliseconds * 1e3;
    if ["perf::cycles", "portable::cycles"].contains(&line.reading.name.as_str()) {
        return Some([format!("{:.3}", rate / 1e9), "GHz".to_owned()]);
    }
    let (rate, prefix) = with_prefix(rate);
    Some([format!("{rate:.3}"), format!("{prefix}/sec")])
}
