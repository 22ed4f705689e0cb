//! Reports as text for people: coloured and wrapped on a terminal, plain in a pipe.
//!
//! Each command's text is in a file of its name. What several of them print is in `attr`, `machine`, `verdict` and
//! `words`. Errors and warnings, which are text in every format, are in `messages`.

mod attr;
mod check;
mod count;
mod decode;
mod diff;
mod doctor;
mod find;
mod fit;
mod fleet;
mod info;
mod list;
mod machine;
pub mod messages;
mod metric_values;
mod metrics;
mod papi;
mod pmus;
mod resolve;
mod tables;
mod topics;
mod translate;
mod tree;
mod verdict;
mod words;

use std::io::{self, Write};

use super::json;
use super::report::Report;
use super::styled::Text;
use super::terminal::Terminal;

/// What the browser shows as the commands do.
pub mod pieces {
    pub use super::info::write_answer as write_info;
    pub use super::list::highlighted;
    pub use super::machine::heading;
    pub use super::verdict::{mark, mark_style, why_not};
    pub use super::words::{count_of, grouped};
}

pub fn write(terminal: &mut Terminal, report: Report) -> io::Result<()> {
    let out = &mut terminal.out;
    match report {
        Report::List { catalog, listing, first_screen: Some(more) } => {
            list::write_summary(out, catalog, listing, &more)
        }
        Report::List { catalog, listing, .. } => list::write(terminal, catalog, listing),
        Report::Topics { catalog, topics } => topics::write(terminal, catalog, topics),
        Report::Picked { perf, .. } if perf.is_empty() => Ok(()),
        Report::Picked { perf, .. } => out.argument(&perf),
        Report::ListRefused { .. } | Report::CountRefused { .. } => Ok(()),
        Report::Find { catalog, findings, command } => find::write(terminal, catalog, findings, command),
        Report::Metrics { catalog, listing } => metrics::write(terminal, catalog, &listing),
        Report::Pmus { catalog, pmus } => pmus::write(out, catalog, pmus),
        Report::Resolve { catalog, results } => resolve::write(terminal, catalog, results),
        Report::Translate { catalog, results, is_spelled } => translate::write(terminal, catalog, results, is_spelled),
        Report::Decode { catalog, results } => decode::write(terminal, catalog, results),
        Report::Info { catalog, results } => info::write(terminal, catalog, results),
        Report::Check { catalog, results } => check::write(terminal, catalog, results),
        Report::Fleet { machines, results, .. } => fleet::write(out, machines, results),
        Report::Fit { planned, runs, groups, left_out, notes, .. } => {
            fit::write(terminal, &groups, &left_out, &notes, planned, runs)
        }
        Report::Doctor { catalog, diagnosis } => doctor::write(out, catalog, diagnosis),
        Report::Count { counts, .. } => count::write(out, counts),
        Report::CountInterval { interval, .. } => count::write_interval(out, interval),
        // A snapshot has no form but JSON.
        Report::Snapshot(snapshot) => json::write_snapshot(out, snapshot),
        Report::Diff { diff, in_full } => diff::write(out, diff, in_full),
        Report::Tables(tables) => tables::write_models(out, &tables),
        Report::Import(imported) => tables::write_import(out, imported),
        Report::Papi(presets) => papi::write(terminal, presets),
        Report::Script { script } => out.raw().write_all(script.as_bytes()),
        Report::CommonEvents { common: lines } | Report::ManPages { files: lines } => {
            lines.iter().try_for_each(|line| out.line(&Text::from(line)))
        }
    }
}
