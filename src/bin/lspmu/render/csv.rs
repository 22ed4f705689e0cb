//! Counts as CSV: a row for each event and metric in each run or interval, then the means. `docs/formats.md` describes it.

use std::io;
use std::time::Duration;

use lspmu::Verdict;
use lspmu::report::MetricValue;

use super::counts::{Block, Counts, Interval, Line, Measurement, Place};
use super::styled::escape;
use super::terminal::Out;

/// Readers go by position too, so a new column goes at the end.
const COLUMNS: [&str; 24] = [
    "run",
    "input",
    "name",
    "raw",
    "value",
    "unit",
    "running",
    "std_dev",
    "user_only",
    "system_wide",
    "missing",
    "elapsed",
    "time",
    "cpu",
    "socket",
    "notes",
    "kind",
    "pmu",
    "core",
    "cgroup",
    "only_on",
    "at_least",
    "pass",
    "exit_status",
];

type Row = [String; COLUMNS.len()];

/// The run or the interval that rows belong to.
struct Span<'a> {
    run: &'a str,
    /// When the interval ended.
    time: Option<Duration>,
    status: Option<u8>,
}

pub fn write(out: &mut Out, counts: &Counts) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out.raw());
    if counts.subject.has_heading {
        csv.write_record(COLUMNS)?;
    }
    let runs = counts.named_runs().map(|(name, run)| (name, Some(run.status), &run.measurement));
    // The only run is its own mean, which has the cautions too.
    let (runs, mean) = match counts.runs.len() {
        1 => (None, ("1".to_owned(), Some(counts.status), &counts.mean)),
        _ => (Some(runs), ("mean".to_owned(), None, &counts.mean)),
    };
    for (run, status, measurement) in runs.into_iter().flatten().chain([mean]) {
        Span { run: &run, time: None, status }.rows(measurement).try_for_each(|row| csv.write_record(row))?;
    }
    csv.flush()
}

pub fn write_interval(out: &mut Out, interval: &Interval) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out.raw());
    if interval.is_first && interval.subject.has_heading {
        csv.write_record(COLUMNS)?;
    }
    Span { run: "1", time: Some(interval.time), status: interval.status }
        .rows(&interval.measurement)
        .try_for_each(|row| csv.write_record(row))?;
    csv.flush()
}

impl Span<'_> {
    fn rows(&self, measurement: &Measurement) -> impl Iterator<Item = Row> {
        let of_block = |(block, lines): (_, Vec<Line<'_>>)| {
            lines.iter().map(|line| self.event_row(block, line)).collect::<Vec<_>>()
        };
        let metrics =
            measurement.metrics_without_overlap().into_iter().map(|(block, metric)| self.metric_row(block, metric));
        measurement.without_overlap().into_iter().flat_map(of_block).chain(metrics)
    }

    fn event_row(&self, block: &Block, line: &Line<'_>) -> Row {
        let reading = line.reading;
        let [elapsed, time, cpu, socket, core] = self.when_and_where(block);
        [
            self.run.to_owned(),
            spreadsheet_text(&reading.input),
            spreadsheet_text(&reading.name),
            or_empty((line.value.is_some() || line.at_least.is_some()).then_some(reading.raw)),
            or_empty(line.value),
            spreadsheet_text(reading.unit.as_deref().unwrap_or_default()),
            line.share_counted().to_string(),
            or_empty(line.summary.and_then(|summary| summary.std_dev)),
            reading.user_only.to_string(),
            reading.system_wide.to_string(),
            or_empty(reading.missing.as_ref().and_then(Verdict::cause)),
            elapsed,
            time,
            cpu,
            socket,
            spreadsheet_text(&line.notes.join(". ")),
            "event".to_owned(),
            String::new(),
            core,
            spreadsheet_text(reading.cgroup().unwrap_or_default()),
            spreadsheet_text(&or_empty(reading.only_on())),
            or_empty(line.at_least),
            or_empty(reading.pass),
            or_empty(self.status),
        ]
    }

    fn metric_row(&self, block: &Block, metric: &MetricValue) -> Row {
        let [elapsed, time, cpu, socket, core] = self.when_and_where(block);
        let notes: Vec<_> = metric.reason.iter().chain(&metric.notes).map(String::as_str).collect();
        [
            self.run.to_owned(),
            spreadsheet_text(&metric.full_name),
            spreadsheet_text(&metric.name),
            String::new(),
            or_empty(metric.value),
            spreadsheet_text(metric.unit.as_deref().unwrap_or_default()),
            or_empty(metric.running),
            or_empty(metric.std_dev),
            metric.user_only.to_string(),
            metric.system_wide.to_string(),
            or_empty(metric.missing.as_ref().and_then(Verdict::cause)),
            elapsed,
            time,
            cpu,
            socket,
            spreadsheet_text(&notes.join(". ")),
            "metric".to_owned(),
            spreadsheet_text(metric.pmu.as_deref().unwrap_or_default()),
            core,
            spreadsheet_text(metric.cgroup.as_deref().unwrap_or_default()),
            String::new(),
            String::new(),
            String::new(),
            or_empty(self.status),
        ]
    }

    /// The cells `elapsed`, `time`, `cpu`, `socket` and `core`.
    fn when_and_where(&self, block: &Block) -> [String; 5] {
        let (cpu, socket, core) = match block.place {
            Place::Whole => (None, None, None),
            Place::Cpu(cpu) => (Some(cpu), None, None),
            Place::Core(core) => (None, Some(core.socket), Some(block.place.label())),
            Place::Socket(socket) => (None, Some(socket), None),
        };
        let time = or_empty(self.time.map(seconds));
        [seconds(block.readings.elapsed()), time, or_empty(cpu), or_empty(socket), or_empty(core)]
    }
}

fn seconds(time: Duration) -> String {
    format!("{:.9}", time.as_secs_f64())
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A spreadsheet may take a cell that does not start with a letter for a formula, a number or a time. A leading
/// apostrophe keeps it text.
fn spreadsheet_text(text: &str) -> String {
    let guard = if text.starts_with(|first: char| !first.is_alphabetic()) { "'" } else { "" };
    format!("{guard}{}", escape(text))
}
