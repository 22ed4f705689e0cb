//! The output formats, and the one place that chooses between them.

use std::io;

use super::perf_rows::Rows;
use super::report::Report;
use super::terminal::Terminal;
use super::{csv, json, perf_columns, perf_json, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
    /// Only `count` offers it.
    Csv,
    /// Those of `perf stat -x`. Only `count` offers it.
    PerfColumns,
    /// That of `perf stat -j`. Only `count` offers it.
    PerfJson,
}

/// Where a command's answer goes, and in which format.
pub struct Output {
    pub format: Format,
    pub terminal: Terminal,
}

impl Output {
    pub fn print(&mut self, report: Report) -> io::Result<()> {
        match (self.format, report) {
            (Format::Json, report) => json::write(&mut self.terminal.out, report),
            (Format::Csv, Report::Count { counts, .. }) => csv::write(&mut self.terminal.out, counts),
            (Format::Csv, Report::CountInterval { interval, .. }) => {
                csv::write_interval(&mut self.terminal.out, interval)
            }
            (Format::PerfColumns, Report::Count { counts, .. }) => {
                perf_columns::write(&mut self.terminal.out, &Rows::of_counts(counts))
            }
            (Format::PerfColumns, Report::CountInterval { interval, .. }) => {
                perf_columns::write(&mut self.terminal.out, &Rows::of_interval(interval))
            }
            (Format::PerfJson, Report::Count { counts, .. }) => {
                perf_json::write(&mut self.terminal.out, &Rows::of_counts(counts))
            }
            (Format::PerfJson, Report::CountInterval { interval, .. }) => {
                perf_json::write(&mut self.terminal.out, &Rows::of_interval(interval))
            }
            (_, report) => text::write(&mut self.terminal, report),
        }
    }
}
