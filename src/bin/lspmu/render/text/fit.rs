//! The text of `lspmu fit`: the groups on standard output, and all else on standard error.

use std::io;

use lspmu::Fit;

use super::messages;
use super::verdict::{mark, why_not};
use super::words::{count_of, gather, note};
use crate::render::report::Refusal;
use crate::render::styled::{Text, style};
use crate::render::terminal::Terminal;

pub fn write(terminal: &mut Terminal, fit: &Fit, refused: &[Refusal]) -> io::Result<()> {
    for group in &fit.groups {
        terminal.out.argument(&group.to_perf())?;
    }
    for refusal in refused {
        messages::refusal(terminal, refusal)?;
    }
    let err = terminal.messages()?;
    let left_out = fit.left_out.iter().map(|left_out| (left_out.input.as_str(), &left_out.probe));
    for (events, verdict) in gather(left_out, |verdict| &verdict.reason) {
        let verb = if events.len() == 1 { " is left out, " } else { " are left out, " };
        let mut line = Text::styled(events.join(", "), style::STRONG).and(verb, style::PLAIN);
        line.append(&mark(verdict));
        err.paragraph(&line)?;
        why_not(err, verdict)?;
    }
    fit.notes.iter().try_for_each(|text| note(err, "", text))?;
    if fit.groups.is_empty() {
        return Ok(());
    }
    let groups = count_of(fit.groups.len(), "group");
    let summary = if fit.planned {
        let caveat = "the NMI watchdog or a hypervisor may leave fewer counters";
        format!("{groups}. This is a plan from the tables, and was not tried: {caveat}.")
    } else {
        format!("{groups}, each seen to run. Give each to its own `perf stat -e`; together they are multiplexed.")
    };
    err.paragraph(&Text::styled(summary, style::FAINT))
}
