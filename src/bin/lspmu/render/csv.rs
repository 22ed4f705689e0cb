//! Counts as CSV: a row for each event in each run or interval, then the means. `docs/formats.md` describes it.

use std::io;
use std::time::Duration;

use lspmu::Verdict;

use super::counts::{Block, Counts, Interval, Line, Measurement, Place};
use super::styled::escape;
use super::terminal::Out;

/// Readers go by position too, so a new column goes at the end.
const COLUMNS: [&str; 16] = [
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
];

type Row = [String; COLUMNS.len()];

/// The run or the interval that rows belong to.
struct Span<'a> {
    run: &'a str,
    /// When the interval ended.
    time: Option<Duration>,
}

pub fn write(out: &mut Out, counts: &Counts) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out.raw());
    csv.write_record(COLUMNS)?;
    let mean = (counts.runs.len() > 1).then(|| ("mean".to_owned(), &counts.mean));
    for (run, measurement) in counts.named_runs().chain(mean) {
        Span { run: &run, time: None }.rows(measurement).try_for_each(|row| csv.write_record(row))?;
    }
    csv.flush()
}

pub fn write_interval(out: &mut Out, interval: &Interval) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out.raw());
    if interval.is_first {
        csv.write_record(COLUMNS)?;
    }
    Span { run: "1", time: Some(interval.time) }
        .rows(&interval.measurement)
        .try_for_each(|row| csv.write_record(row))?;
    csv.flush()
}

impl Span<'_> {
    fn rows(&self, measurement: &Measurement) -> impl Iterator<Item = Row> {
        measurement.without_overlap().into_iter().flat_map(|(block, lines)| self.rows_of_block(block, &lines))
    }

    fn rows_of_block(&self, block: &Block, lines: &[Line<'_>]) -> Vec<Row> {
        lines.iter().map(|line| self.row(block, line)).collect()
    }

    fn row(&self, block: &Block, line: &Line<'_>) -> Row {
        let reading = line.reading;
        let (cpu, socket) = match block.place {
            Place::Whole => (None, None),
            Place::Cpu(cpu) => (Some(cpu), None),
            Place::Socket(socket) => (None, Some(socket)),
        };
        [
            self.run.to_owned(),
            spreadsheet_text(&reading.input),
            spreadsheet_text(&reading.name),
            or_empty(reading.count.map(|_| reading.raw)),
            or_empty(line.value),
            spreadsheet_text(reading.unit.as_deref().unwrap_or_default()),
            reading.running().to_string(),
            or_empty(line.summary.and_then(|summary| summary.std_dev)),
            reading.user_only.to_string(),
            reading.system_wide.to_string(),
            or_empty(reading.missing.as_ref().and_then(Verdict::cause)),
            seconds(block.readings.elapsed()),
            or_empty(self.time.map(seconds)),
            or_empty(cpu),
            or_empty(socket),
            spreadsheet_text(&line.notes().join(". ")),
        ]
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
