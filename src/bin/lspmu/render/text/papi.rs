//! PAPI's presets, in the form that it reads from `PAPI_CSV_EVENT_FILE`.

use std::io;

use lspmu::report::{PapiPreset, PapiPresets};

use super::messages;
use crate::render::styled::Text;
use crate::render::terminal::Terminal;

pub fn write(terminal: &mut Terminal, table: &PapiPresets) -> io::Result<()> {
    let heading = ["# PAPI's presets, for PAPI_CSV_EVENT_FILE. They take lspmu's libpfm.".to_owned()];
    let pmus = table.pmus.iter().map(|pmu| format!("CPU,{}", cell(pmu)));
    let only_on = table.only_on.as_ref().map(|pmu| format!("it counts only on the cores of {pmu}"));
    let presets = table.presets.iter().map(|preset| row(preset, only_on.as_ref()));
    heading.into_iter().chain(pmus).chain(presets).try_for_each(|line| terminal.out.line(&Text::from(line)))?;
    let Some(pmu) = &table.only_on else { return Ok(()) };
    let advice = format!("PAPI counts on one core type, so keep the program on the CPUs of `{pmu}`, as with taskset");
    messages::hint(terminal, &advice)
}

fn row(preset: &PapiPreset, only_on: Option<&String>) -> String {
    let mut cells = vec!["PRESET".to_owned(), preset.name.clone()];
    match preset.events[..] {
        [(_, 1.0)] => cells.push("NOT_DERIVED".to_owned()),
        _ => cells.extend(["DERIVED_POSTFIX".to_owned(), postfix(&preset.events)]),
    }
    cells.extend(preset.events.iter().map(|(event, _)| cell(event)));
    let notes: Vec<_> = only_on.into_iter().chain(&preset.notes).map(|note| cell(note)).collect();
    if !notes.is_empty() {
        cells.extend(["NOTE".to_owned(), format!("\"{}\"", notes.join(". "))]);
    }
    cells.join(",")
}

/// PAPI ends a cell at any comma, even between quotes.
fn cell(text: &str) -> String {
    text.replace(',', ";")
}

/// As in `N0|N1|2|*|-|`. PAPI's constants are whole numbers, and the first weight is never below 0.
fn postfix(events: &[(String, f64)]) -> String {
    let term = |(position, (_, weight)): (usize, &(String, f64))| {
        let scaled = match weight.abs() {
            1.0 => String::new(),
            size @ ..1.0 => format!("{}|/|", size.recip().round()),
            size => format!("{size}|*|"),
        };
        let operator = if *weight < 0.0 { "-|" } else { "+|" };
        format!("N{position}|{scaled}{}", if position == 0 { "" } else { operator })
    };
    events.iter().enumerate().map(term).collect()
}
