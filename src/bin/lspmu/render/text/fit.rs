//! The text of `lspmu fit`: the groups on standard output, and all else on standard error.

use std::io;

use lspmu::report::LeftOut;

use super::messages;
use super::verdict::{mark, why_not};
use super::words::{count_of, gather, note};
use crate::render::report::{Answer, FittedGroup};
use crate::render::styled::{Text, style};
use crate::render::terminal::Terminal;

pub fn write(
    terminal: &mut Terminal,
    groups: &[FittedGroup],
    left_out: &[Answer<LeftOut>],
    notes: &[String],
    planned: bool,
    runs: usize,
) -> io::Result<()> {
    groups.iter().try_for_each(|group| terminal.out.argument(&group.perf))?;
    let mut unusable = Vec::new();
    for answer in left_out {
        match answer {
            Answer::Found(event) => unusable.push((event.input.as_str(), &event.probe)),
            Answer::Refused(refusal) => messages::refusal(terminal, refusal)?,
        }
    }
    let err = terminal.messages()?;
    for (events, verdict) in gather(unusable.into_iter(), |verdict| &verdict.reason) {
        let verb = if events.len() == 1 { " is left out, " } else { " are left out, " };
        let mut line = Text::styled(events.join(", "), style::STRONG).and(verb, style::PLAIN);
        line.append(&mark(verdict));
        err.paragraph(&line)?;
        why_not(err, verdict)?;
    }
    notes.iter().try_for_each(|text| note(err, "", text))?;
    if groups.is_empty() {
        return Ok(());
    }
    let groups = count_of(groups.len(), "group");
    let summary = if planned {
        let caveat = "the NMI watchdog or a hypervisor may leave fewer counters";
        format!("{groups}. This is a plan from the tables, and was not tried: {caveat}.")
    } else if runs > 1 {
        format!(
            "{groups}, each seen to run. Together they are multiplexed; apart they take {runs} runs of `perf stat`."
        )
    } else {
        format!("{groups}, seen to run. All the events count at once.")
    };
    err.paragraph(&Text::styled(summary, style::FAINT))
}
