//! The text of `lspmu check`.

use std::io;

use lspmu::report::Shape;
use lspmu::{Attr, Catalog, Verdict};

use super::attr::attr_text;
use super::verdict::{caveats, findings, mark, parts_by_family};
use super::words::{fact, label, note};
use super::{machine, messages, metrics};
use crate::render::report::{Answer, Answers, EventAnswer, Examined};
use crate::render::styled::{Text, style};
use crate::render::terminal::{Out, Terminal};

pub fn write(terminal: &mut Terminal, catalog: &Catalog, answers: Answers<Examined>) -> io::Result<()> {
    for answer in answers {
        match answer {
            Answer::Found(Examined::Event(answer)) => describe(&mut terminal.out, &answer)?,
            Answer::Found(Examined::Metric(metric)) => metrics::write_checked(&mut terminal.out, &metric)?,
            Answer::Refused(refusal) => messages::refusal(terminal, &refusal)?,
        }
    }
    machine::heading_if_recorded(terminal, catalog)
}

fn describe(out: &mut Out, answer: &EventAnswer) -> io::Result<()> {
    let EventAnswer { event, members, probe: verdict, .. } = answer;
    if let Shape::List(_) = event.shape {
        return members.iter().try_for_each(|member| describe(out, member));
    }
    let mut line = Text::styled(&event.input, style::STRONG).and(": ", style::PLAIN);
    line.append(&mark(verdict));
    if event.is_group() && verdict.is_usable() {
        line.push(", and the group runs", style::PLAIN);
    }
    out.paragraph(&line)?;
    findings(out, event, verdict)?;
    if verdict.is_usable() {
        if let Some(leader) = added_leader(verdict).filter(|_| event.is_group()) {
            fact(out, "led by", &attr_text(&leader))?;
        }
        members.iter().try_for_each(|member| describe_member(out, member))?;
    }
    let inexact = answer
        .quantities()
        .into_iter()
        .map(|one| &one.event)
        .filter(|event| event.is_exact() == Some(false) || event.is_sum());
    inexact.flat_map(|event| &event.notes).try_for_each(|text| note(out, "  ", text))
}

/// The leader that a member of a group needs, unless that is a member too.
fn added_leader(group: &Verdict) -> Option<Attr> {
    let on_each_pmu = group.parts.iter().flat_map(|member| member.parts.iter().chain([member]));
    let opened: Vec<_> = on_each_pmu.filter_map(|verdict| verdict.opened).collect();
    let leader = opened.iter().find_map(|opened| opened.leader)?;
    let is_member = opened.iter().any(|own| (own.attr.type_id, own.attr.config) == (leader.type_id, leader.config));
    (!is_member).then_some(leader)
}

/// A line for each core type, or other PMU family, on which the member opens.
fn describe_member(
    out: &mut Out,
    EventAnswer { event: member, members, probe: verdict, .. }: &EventAnswer,
) -> io::Result<()> {
    members.iter().try_for_each(|summand| describe_member(out, summand))?;
    for (encoding, part) in parts_by_family(member, verdict) {
        let Some(opened) = part.opened else { continue };
        let place = if verdict.parts.is_empty() { String::new() } else { format!(" on {}:", encoding.family()) };
        let caveats: String = caveats(part).iter().map(|caveat| format!(" ({caveat})")).collect();
        let details = format!("{place} {}{caveats}", attr_text(&opened.attr));
        out.hanging(&label("member"), &Text::styled(&member.input, style::CODE).and(details, style::PLAIN))?;
    }
    Ok(())
}
