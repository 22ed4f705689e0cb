//! Counts in the columns of `perf stat -x`. `docs/formats.md` says how they differ from perf's.
//!
//! The order is the one that perf prints. Its manual has the spread of the runs after the running time, and perf
//! itself has it before.

use std::io::{self, Write};

use super::counts::Place;
use super::perf_rows::{Row, Rows};
use super::styled::escape;
use super::terminal::Out;

pub fn write(out: &mut Out, rows: &Rows) -> io::Result<()> {
    for row in &rows.rows {
        let cells = cells(rows, row);
        let escaped: Vec<_> = cells.iter().map(|cell| escape(cell)).collect();
        writeln!(out.raw(), "{}", escaped.join(rows.subject.separator.unwrap_or(",")))?;
    }
    // perf starts its own comments with `#` too.
    rows.comments.iter().try_for_each(|comment| writeln!(out.raw(), "# {}", escape(comment)))
}

fn cells(rows: &Rows, row: &Row) -> Vec<String> {
    let mut cells = Vec::from_iter(rows.time.map(|time| format!("{:.9}", time.as_secs_f64())));
    cells.extend(rows.kind_of_parts.map(|_| row.place.label()));
    if matches!(rows.kind_of_parts, Some(Place::Core(_) | Place::Socket(_))) {
        cells.push(row.cpus.to_string());
    }
    match &row.event {
        Some(event) => {
            let decimals = if event.has_fraction { 2 } else { 0 };
            let value = event.value.map_or_else(str::to_owned, |value| format!("{value:.decimals$}"));
            cells.extend([value, event.unit.clone(), event.name.clone()]);
            cells.extend(rows.has_cgroups.then(|| event.cgroup.clone()));
            cells.extend(rows.has_spread.then(|| format!("{:.2}%", event.spread)));
            cells.extend([event.time_running.as_nanos().to_string(), format!("{:.2}", event.percent_running)]);
        }
        // As on perf's further lines for an event, only the last two columns are filled.
        None => cells.extend(vec![String::new(); 5 + usize::from(rows.has_cgroups) + usize::from(rows.has_spread)]),
    }
    let figure = row.figure.as_ref();
    cells.push(figure.and_then(|figure| Some(format!("{:.*}", figure.decimals, figure.value?))).unwrap_or_default());
    cells.push(figure.map(|figure| figure.unit.clone()).unwrap_or_default());
    cells
}
