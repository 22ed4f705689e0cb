//! A verdict in words: its mark, its cause and its fix.

use std::collections::BTreeMap;
use std::io;

use lspmu::report::{Evidence, Outcome};
use lspmu::{Cause, Encoding, Remedy, Resolved, Status, Verdict};
use owo_colors::Style;

use super::attr::attr_text;
use super::words::{count_of, fact, grouped, label, note};
use crate::render::styled::{Text, style};
use crate::render::terminal::Out;

pub fn mark_style(status: Status) -> Style {
    match status {
        Status::Sample | Status::Count => style::GOOD,
        Status::Denied | Status::Busy | Status::Incomplete => style::WARY,
        _ => style::FAINT,
    }
}

/// The status with a gap after it, for a terminal. Nothing if nothing was tried, which the heading says.
pub fn mark_column(status: Status) -> String {
    if status == Status::Unprobed { String::new() } else { format!("{status}  ") }
}

/// As in `12 events: 9 sample, 3 denied.`
pub fn totals_in_words(totals: &BTreeMap<Status, usize>, thing: &str) -> String {
    let all = count_of(totals.values().sum(), thing);
    let each: Vec<_> = totals.iter().map(|(status, &count)| format!("{} {status}", grouped(count as u64))).collect();
    if totals.keys().all(|&status| status == Status::Unprobed) {
        all + "."
    } else {
        format!("{all}: {}.", each.join(", "))
    }
}

/// What there is to say about a usable event besides its status.
pub fn caveats(verdict: &Verdict) -> Vec<&'static str> {
    if !verdict.is_usable() {
        return Vec::new();
    }
    let outcome = verdict.verified.map(|verified| verified.outcome);
    let sampled = verdict.verified.and_then(|verified| verified.sampled);
    let caveats = [
        (verdict.kernel == Some(false), "user mode only"),
        (verdict.task == Some(false), "whole CPUs only"),
        (verdict.parts.iter().any(|part| !part.is_usable()), "not on every core type"),
        (verdict.may_be_filtered, "may be filtered"),
        (verdict.evidence == Evidence::Inferred, if is_spared(verdict) { "not opened" } else { "inferred" }),
        (outcome == Some(Outcome::Counted), "seen counting"),
        (sampled == Some(true), "a sample arrived"),
        (outcome == Some(Outcome::Zero), "stayed at zero"),
    ];
    caveats.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words).collect()
}

/// Whether the event was left unopened because an open does harm. Its note says what harm.
pub fn is_spared(verdict: &Verdict) -> bool {
    verdict.evidence == Evidence::Inferred && !verdict.notes.is_empty()
}

/// The cause, unless it would only repeat the status, as in `busy: busy`.
pub fn telling_cause(verdict: &Verdict) -> Option<Cause> {
    verdict.cause().filter(|&cause| cause != Cause::Busy && verdict.status != Status::Unprobed)
}

/// What makes verdicts read alike. For metrics it leaves out which event is to blame.
pub fn cause_in_words(verdict: &Verdict) -> &str {
    verdict.reason.as_ref().map_or("", |reason| &reason.message)
}

/// As in `sample, user mode only` or `denied: paranoid`.
pub fn mark(verdict: &Verdict) -> Text {
    let mut text = Text::styled(verdict.status.to_string(), mark_style(verdict.status));
    if let Some(cause) = telling_cause(verdict) {
        text.push(format!(": {cause}"), mark_style(verdict.status));
    }
    for caveat in caveats(verdict) {
        text.push(format!(", {caveat}"), style::PLAIN);
    }
    text
}

/// The cause and the fix, under labels.
pub fn why_not(out: &mut Out, verdict: &Verdict) -> io::Result<()> {
    let Some(reason) = &verdict.reason else { return Ok(()) };
    let errno = reason.errno.as_ref().map(|errno| format!(" [{errno}]")).unwrap_or_default();
    out.hanging(&label("why"), &Text::from(reason.to_string()).and(errno, style::FAINT))?;
    match &verdict.remedy {
        Some(fix) => remedy(out, &label("fix"), fix),
        None if verdict.status == Status::Unsupported => fact(out, "fix", "none: no setting here would help"),
        None => Ok(()),
    }
}

/// The first encoding on each of an event's PMU families, with the verdict there.
pub fn parts_by_family<'a>(event: &'a Resolved, verdict: &'a Verdict) -> Vec<(&'a Encoding, &'a Verdict)> {
    let mut parts: Vec<_> = event.encodings.iter().zip(verdict.parts_by_encoding(&event.encodings)).collect();
    parts.dedup_by_key(|(encoding, _)| encoding.family());
    parts
}

/// All that a check found, below the line with its mark.
pub fn findings(out: &mut Out, event: &Resolved, verdict: &Verdict) -> io::Result<()> {
    why_not(out, verdict)?;
    let differs_by_pmu = !verdict.parts.is_empty();
    let (whole_mark, is_usable_somewhere) = (mark(verdict), verdict.is_usable());
    for (encoding, verdict) in parts_by_family(event, verdict) {
        if differs_by_pmu {
            let mut line = Text::styled(encoding.family(), style::CODE);
            if mark(verdict).as_str() != whole_mark.as_str() {
                line.push(": ", style::PLAIN);
                line.append(&mark(verdict));
            }
            out.hanging(&label("on"), &line)?;
            if is_usable_somewhere && let Some(reason) = &verdict.reason {
                fact(out, "why", &reason.to_string())?;
            }
        }
        if let Some(opened) = &verdict.opened {
            let scope = if opened.pid == 0 { "while the thread is " } else { "" };
            let cpu = opened.cpu.map(|cpu| format!(", {scope}on CPU {cpu}")).unwrap_or_default();
            out.hanging(&label("attr"), &Text::from(attr_text(&opened.attr)).and(cpu, style::FAINT))?;
            if let Some(leader) = &opened.leader {
                fact(out, "led by", &attr_text(leader))?;
            }
        }
        if let Some(level) = verdict.max_precise {
            fact(out, "precise", &format!("{level} is the highest level that opens"))?;
        }
    }
    if verdict.may_be_filtered && verdict.is_usable() {
        let meaning = "nothing shows whether the hypervisor lets this event count; if not, it opens and stays at 0";
        if out.is_news(meaning) {
            note(out, "  ", meaning)?;
        }
    } else if verdict.verified.is_some_and(|verified| verified.outcome == Outcome::Zero) {
        note(out, "  ", "staying at zero is no proof that it is broken: the workload may not cause the event")?;
    }
    // What holds on only one core type is in that part's notes.
    let mut notes: Vec<_> = verdict.notes.iter().collect();
    for text in verdict.parts.iter().flat_map(|part| &part.notes) {
        if !notes.contains(&text) {
            notes.push(text);
        }
    }
    notes.into_iter().try_for_each(|text| note(out, "  ", text))
}

/// A fix, after `head`. Its commands are never wrapped, so that they can be copied.
pub fn remedy(out: &mut Out, head: &Text, remedy: &Remedy) -> io::Result<()> {
    out.hanging(head, &Text::from(&remedy.message))?;
    let mut indent = Text::new();
    indent.pad_to(head.width());
    for command in &remedy.commands {
        out.line(&indent.clone().and(command, style::CODE))?;
    }
    if !remedy.pod_settings.is_empty() {
        out.hanging(
            &indent,
            &Text::from(if remedy.commands.is_empty() {
                "in the pod's manifest:"
            } else {
                "or, in the pod's manifest:"
            }),
        )?;
    }
    for setting in &remedy.pod_settings {
        out.line(&indent.clone().and(setting, style::CODE))?;
    }
    let Some(flag) = &remedy.container_flag else { return Ok(()) };
    let lead = if remedy.commands.is_empty() { "container flag: " } else { "or, as a container flag: " };
    out.hanging(&indent, &Text::from(lead).and(flag, style::CODE))
}
