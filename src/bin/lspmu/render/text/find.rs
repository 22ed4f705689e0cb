//! Prints the answers of `find`: two lines for each on a terminal, and one in a pipe.

use std::io;

use lspmu::report::{Correction, DescriptionSource, Finding, FindingKind, Findings, Measuring, Origin};
use lspmu::{Catalog, Cause, Status};

use super::machine;
use super::verdict::{mark, why_not};
use super::words::note;
use crate::render::styled::{Text, style};
use crate::render::terminal::{Out, Terminal};

/// A portable name or a metric that stands for more events than this only says how many.
const MOST_EVENTS_NAMED: usize = 3;

pub fn write(
    terminal: &mut Terminal,
    catalog: &Catalog,
    findings: &Findings,
    command: Option<String>,
) -> io::Result<()> {
    let is_piped = terminal.out.width.is_none();
    if is_piped {
        findings.results.iter().try_for_each(|finding| write_row(&mut terminal.out, finding))?;
    }
    let out = if is_piped { terminal.messages()? } else { &mut terminal.out };
    machine::heading(out, catalog)?;
    for Correction { typed, read } in &findings.corrected {
        note(out, "", &format!("read `{typed}` as `{read}`"))?;
    }
    if !findings.unknown.is_empty() {
        note(out, "", &format!("no event has to do with `{}`", findings.unknown.join("` or `")))?;
    }
    let Some(best) = findings.results.first() else { return write_no_answer(out, catalog, findings) };
    note_unread_tracepoints(out, findings)?;
    if !is_piped {
        out.blank()?;
        findings.results.iter().try_for_each(|finding| write_entry(out, finding))?;
        out.blank()?;
    }
    write_next_step(out, best, command)
}

fn write_row(out: &mut Out, finding: &Finding) -> io::Result<()> {
    out.cells([Text::from(&finding.event.name), mark(&finding.verdict), description(finding)])
}

fn write_entry(out: &mut Out, finding: &Finding) -> io::Result<()> {
    let mut head = Text::styled(&finding.event.name, style::STRONG);
    if finding.verdict.status != Status::Unprobed {
        head.push("  ", style::PLAIN);
        head.append(&mark(&finding.verdict));
    }
    out.paragraph(&head)?;
    let indent = Text::from("    ");
    let mut body = description(finding);
    if !finding.similar.is_empty() {
        body.push(format!(" (and {} like it)", finding.similar.len()), style::FAINT);
    }
    out.hanging(&indent, &body)?;
    if finding.kind == FindingKind::Event {
        return Ok(());
    }
    let events = match finding.events.as_slice() {
        [first, others @ ..] if others.len() >= MOST_EVENTS_NAMED => format!("{first} and {} more", others.len()),
        all => all.join(", "),
    };
    out.hanging(&indent, &Text::styled(format!("from {events}"), style::FAINT))
}

fn description(Finding { event, kind, .. }: &Finding) -> Text {
    let lead = match (kind, event.description_source) {
        (FindingKind::Metric, _) => "metric: ",
        (_, DescriptionSource::Derived) => "~ ",
        _ => "",
    };
    let deprecated = if event.deprecated { " (deprecated)" } else { "" };
    Text::styled(lead, style::FAINT).and(&event.description, style::PLAIN).and(deprecated, style::WARY)
}

fn write_next_step(out: &mut Out, best: &Finding, command: Option<String>) -> io::Result<()> {
    if let Some(caveat) = &best.caveat {
        note(out, "", caveat)?;
    }
    let is_blocked = !best.verdict.is_usable() && best.verdict.status != Status::Unprobed;
    if is_blocked {
        out.paragraph(&Text::from(format!("{} cannot be counted here.", best.event.name)))?;
        why_not(out, &best.verdict)?;
        if best.verdict.cause() == Some(Cause::NoPmu) {
            note(out, "", "`lspmu count -- ./your-program` gives CPU time, page faults and the like without a PMU")?;
        }
    }
    let Some(command) = command else { return Ok(()) };
    let lead = match (best.measuring, is_blocked) {
        (Measuring::Recording | Measuring::PreciseSamples, _) => "The first is made for sampling. To record it:",
        (_, true) => "Where it is usable, this counts it:",
        (_, false) if !best.parts.is_empty() => "The first is one part of several, which add up. To count them all:",
        (_, false) if best.partner.is_some() => "The answer takes two events. To count both:",
        (_, false) => "To count the first:",
    };
    out.paragraph(&Text::from(lead))?;
    out.line(&Text::from("  ").and(command, style::CODE))
}

fn write_no_answer(out: &mut Out, catalog: &Catalog, findings: &Findings) -> io::Result<()> {
    if let Some(names) = &findings.look_for {
        return out
            .paragraph(&Text::from(format!("A CPU's id does not tell. On the machine itself, look for {names}.")));
    }
    let is_described = catalog.machine().origin() == Origin::Described;
    let answer = match (&findings.unmeasurable, &findings.unread_tracepoints) {
        (None, _) => "No event answers that. Try other words, or a pattern with `lspmu list`.".to_owned(),
        (Some(topic), Some(_)) => format!("It takes a tracepoint to measure {topic} here."),
        (Some(topic), None) if is_described => format!(
            "This CPU has no event that is known to measure {topic}. The machine itself may have others, such as \
             tracepoints."
        ),
        (Some(topic), None) => format!("This machine has no event that is known to measure {topic}."),
    };
    out.paragraph(&Text::from(answer))?;
    match (&findings.unmeasurable, &findings.unread_tracepoints) {
        (Some(_), Some(verdict)) => why_not(out, verdict),
        _ => note_unread_tracepoints(out, findings),
    }
}

fn note_unread_tracepoints(out: &mut Out, findings: &Findings) -> io::Result<()> {
    let Some(reason) = findings.unread_tracepoints.as_ref().and_then(|verdict| verdict.reason.as_ref()) else {
        return Ok(());
    };
    note(out, "", &format!("a tracepoint may answer, but they were not searched: {reason}"))
}
