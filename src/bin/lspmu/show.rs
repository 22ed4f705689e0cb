//! Pieces of text that several commands print.

use std::io;

use lspmu::{
    Attr, Catalog, Encoding, Evidence, NameError, NameErrorKind, Origin, Outcome, Remedy, Resolved, Status, Verdict,
    Warning,
};
use owo_colors::Style;

use crate::out::{Out, Terminal, Text, style};

/// How much of a long name is shown on each side of its bad part.
const CONTEXT_BYTES: usize = 32;
const MOST_WARNINGS: usize = 20;

/// `  label  `, for the head of a hanging line.
pub fn label(name: &str) -> Text {
    Text::styled(format!("  {name:<10}  "), style::FAINT)
}

pub fn count_of(count: usize, thing: &str) -> String {
    format!("{} {thing}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

/// With commas between the thousands.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Says which CPU, kernel and privilege the answers hold for.
pub fn machine(out: &mut Out, catalog: &Catalog) -> io::Result<()> {
    let machine = catalog.machine();
    let mut models: Vec<_> =
        machine.cpu_ids().iter().map(|cpu| catalog.model_of(&cpu.id).unwrap_or_else(|| cpu.id.clone())).collect();
    models.dedup();
    let cpu = match (machine.host().and_then(|host| host.cpu_name.as_ref()), models.join(" + ")) {
        (Some(name), models) if models.is_empty() => name.clone(),
        (Some(name), models) => format!("{name} ({models})"),
        (None, models) if models.is_empty() => "an unidentified CPU".to_owned(),
        (None, models) => models,
    };
    let line = match machine.host() {
        Some(host) => {
            let recording = if machine.origin() == Origin::Recorded { "A recording of " } else { "" };
            let paranoid = host.paranoid.map_or("unknown".to_owned(), |level| level.to_string());
            format!("{recording}{cpu}, Linux {}, as {}, paranoid {paranoid}", host.kernel, host.privilege())
        }
        None if machine.origin() == Origin::Recorded => {
            format!("A recording of a description of {cpu}; nothing was opened")
        }
        None => format!("Another machine, with {cpu}; nothing is opened here"),
    };
    out.paragraph(&Text::styled(line, style::STRONG))?;
    for cpu in machine.cpu_ids().iter().filter(|cpu| catalog.model_of(&cpu.id).is_none()) {
        let advice = "so only its sysfs and generic events are known; `lspmu tables update` gets newer tables";
        note(out, "", &format!("no table has the CPU {}, {advice}", cpu.id))?;
    }
    Ok(())
}

/// For commands whose output has no line about the machine.
pub fn if_recording(terminal: &mut Terminal, catalog: &Catalog) -> io::Result<()> {
    match catalog.machine().origin() {
        Origin::Recorded => machine(terminal.messages()?, catalog),
        _ => Ok(()),
    }
}

pub fn error(out: &mut Out, message: &Text) -> io::Result<()> {
    out.hanging(&Text::styled("error: ", style::BAD), message)
}

pub fn note(out: &mut Out, indent: &str, text: &str) -> io::Result<()> {
    out.hanging(&Text::from(indent).and("note: ", style::WARY), &Text::from(text))
}

pub fn warnings(terminal: &mut Terminal, warnings: &[Warning]) -> io::Result<()> {
    let left_out =
        warnings.len().checked_sub(MOST_WARNINGS + 1).map(|more| format!("and {} more; --json has them all", more + 1));
    for warning in warnings.iter().take(MOST_WARNINGS).map(ToString::to_string).chain(left_out) {
        terminal.messages()?.hanging(&Text::styled("warning: ", style::WARY), &Text::from(warning))?;
    }
    Ok(())
}

/// Underlines the bad part of a name, and offers near ones.
pub fn refusal(terminal: &mut Terminal, input: &str, error: &NameError) -> io::Result<()> {
    let out = terminal.messages()?;
    self::error(out, &Text::from(&error.message))?;
    let (start, end) =
        (error.span.start, input.floor_char_boundary(error.span.end.min(error.span.start + 2 * CONTEXT_BYTES)));
    let (from, to) =
        (input.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES)), input.floor_char_boundary(end + CONTEXT_BYTES));
    let cut = |is_cut: bool| if is_cut { "..." } else { "" };
    let before = Text::from(format!("  {}{}", cut(from > 0), &input[from..start]));
    let mut underline = Text::new();
    underline.pad_to(before.width());
    underline.push("^".repeat(Text::from(&input[start..end]).width().max(1)), style::BAD);
    out.line(&before.and(&input[start..to], style::PLAIN).and(cut(to < input.len()), style::PLAIN))?;
    out.line(&underline)?;
    if !error.suggestions.is_empty() {
        let lead = if error.kind == NameErrorKind::NeedsUmask { "  one of: " } else { "  did you mean: " };
        out.hanging(&Text::from(lead), &Text::styled(error.suggestions.join("  "), style::CODE))?;
    }
    out.flush()
}

/// A refused name, with the machine's part in that where it has one.
pub fn refusal_with_fix(
    terminal: &mut Terminal,
    name: &str,
    error: &NameError,
    verdict: Option<&Verdict>,
) -> io::Result<()> {
    refusal(terminal, name, error)?;
    let fix = verdict.and_then(|verdict| verdict.remedy.as_ref());
    fix.iter().try_for_each(|fix| remedy(&mut terminal.err, &Text::from("  fix: "), fix))?;
    terminal.flush()
}

pub fn mark_style(status: Status) -> Style {
    match status {
        Status::Sample | Status::Count => style::GOOD,
        Status::Denied | Status::Busy | Status::Incomplete => style::WARY,
        _ => style::FAINT,
    }
}

/// What a usable event's mark leaves unsaid.
pub fn caveats(verdict: &Verdict) -> Vec<&'static str> {
    let outcome = verdict.verified.map(|verified| (verified.outcome, verified.sampled));
    let caveats = [
        (verdict.kernel == Some(false), "user mode only"),
        (verdict.task == Some(false), "whole CPUs only"),
        (verdict.parts.iter().any(|part| !part.is_usable()), "not on every kind of core"),
        (verdict.evidence == Evidence::Inferred, "inferred"),
        (outcome.is_some_and(|(outcome, _)| outcome == Outcome::Counted), "seen counting"),
        (outcome.is_some_and(|(_, sampled)| sampled == Some(true)), "a sample arrived"),
        (outcome.is_some_and(|(outcome, _)| outcome == Outcome::Zero), "stayed at zero"),
    ];
    caveats.into_iter().filter(|(holds, _)| *holds && verdict.is_usable()).map(|(_, words)| words).collect()
}

/// As in `sample, user mode only` or `denied: paranoid`.
pub fn mark(verdict: &Verdict) -> Text {
    let mut text = Text::styled(verdict.status.to_string(), mark_style(verdict.status));
    if let Some(cause) = verdict.cause().filter(|_| verdict.status != Status::Unprobed) {
        text.push(format!(": {cause}"), mark_style(verdict.status));
    }
    caveats(verdict).iter().fold(text, |text, caveat| text.and(", ", style::PLAIN).and(caveat, style::PLAIN))
}

/// The cause and the fix, under labels.
pub fn why_not(out: &mut Out, verdict: &Verdict) -> io::Result<()> {
    let Some(reason) = &verdict.reason else { return Ok(()) };
    let errno = reason.errno.as_ref().map(|errno| format!(" [{errno}]")).unwrap_or_default();
    out.hanging(&label("why"), &Text::from(reason.to_string()).and(errno, style::FAINT))?;
    match &verdict.remedy {
        Some(fix) => remedy(out, &label("fix"), fix),
        None if verdict.status == Status::Unsupported => {
            out.hanging(&label("fix"), &Text::from("none: no setting here would help"))
        }
        None => Ok(()),
    }
}

/// All that a check found, below the line with its mark.
pub fn findings(out: &mut Out, event: &Resolved, verdict: &Verdict) -> io::Result<()> {
    why_not(out, verdict)?;
    let on_several = !verdict.parts.is_empty();
    let mut families: Vec<_> = event.encodings.iter().zip(verdict.parts_by_encoding(&event.encodings)).collect();
    families.dedup_by_key(|(encoding, _)| encoding.family());
    for (encoding, verdict) in families {
        if on_several {
            let mut line = Text::styled(encoding.family(), style::CODE).and(": ", style::PLAIN);
            line.append(&mark(verdict));
            out.hanging(&label("on"), &line)?;
        }
        if let Some(opened) = &verdict.opened {
            let cpu = opened.cpu.map(|cpu| format!(", on CPU {cpu}")).unwrap_or_default();
            out.hanging(&label("attr"), &Text::from(attr(&opened.attr)).and(cpu, style::FAINT))?;
            opened.leader.iter().try_for_each(|leader| out.hanging(&label("led by"), &Text::from(attr(leader))))?;
        }
        verdict.max_precise.iter().try_for_each(|level| {
            out.hanging(&label("precise"), &Text::from(format!("{level} is the highest level that opens")))
        })?;
    }
    if verdict.verified.is_some_and(|verified| verified.outcome == Outcome::Zero) {
        note(out, "  ", "staying at zero is no proof that it is broken: the workload may not cause the event")?;
    }
    verdict.notes.iter().try_for_each(|text| note(out, "  ", text))
}

/// Commands are never wrapped, so that they can be copied.
pub fn remedy(out: &mut Out, head: &Text, remedy: &Remedy) -> io::Result<()> {
    out.hanging(head, &Text::from(&remedy.message))?;
    let mut indent = Text::new();
    indent.pad_to(head.width());
    for command in &remedy.commands {
        out.line(&indent.clone().and(command, style::CODE))?;
    }
    let lead = if remedy.commands.is_empty() { "container flag: " } else { "or, as a container flag: " };
    remedy.container_flag.iter().try_for_each(|flag| out.hanging(&indent, &Text::from(lead).and(flag, style::CODE)))
}

/// The members of an attr that are set, under their C names.
pub fn attr_members(attr: &Attr) -> Vec<(&'static str, Member)> {
    let is_breakpoint = attr.bp_type != 0;
    let numbers = [
        (if is_breakpoint { "bp_addr" } else { "config1" }, Member::Word(attr.config1)),
        (if is_breakpoint { "bp_len" } else { "config2" }, Member::Word(attr.config2)),
        ("config3", Member::Word(attr.config3)),
        ("config4", Member::Word(attr.config4)),
        ("bp_type", Member::Number(attr.bp_type.into())),
        (if attr.freq { "sample_freq" } else { "sample_period" }, Member::Number(attr.sample_period)),
        ("sample_type", Member::Word(attr.sample_type)),
        ("precise_ip", Member::BitField(attr.precise_ip)),
    ];
    let flags = [
        ("freq", attr.freq),
        ("exclude_user", attr.exclude_user),
        ("exclude_kernel", attr.exclude_kernel),
        ("exclude_hv", attr.exclude_hv),
        ("exclude_idle", attr.exclude_idle),
        ("exclude_host", attr.exclude_host),
        ("exclude_guest", attr.exclude_guest),
        ("exclude_callchain_user", attr.exclude_callchain_user),
        ("pinned", attr.pinned),
        ("exclusive", attr.exclusive),
    ];
    let optional = numbers.into_iter().chain(flags.map(|(name, set)| (name, Member::BitField(set.into()))));
    let is_set =
        |(_, member): &(_, Member)| !matches!(member, Member::Word(0) | Member::Number(0) | Member::BitField(0));
    [("config", Member::Word(attr.config))].into_iter().chain(optional.filter(is_set)).collect()
}

#[derive(Clone, Copy)]
pub enum Member {
    Word(u64),
    Number(u64),
    BitField(u8),
}

impl std::fmt::Display for Member {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Word(word) => write!(f, "{word:#x}"),
            Self::Number(number) => write!(f, "{number}"),
            Self::BitField(bits) => write!(f, "{bits}"),
        }
    }
}

pub fn attr(attr: &Attr) -> String {
    let type_id = attr.type_id.map_or("?".to_owned(), |id| id.to_string());
    attr_members(attr).iter().fold(format!("type={type_id}"), |text, (name, value)| format!("{text} {name}={value}"))
}

pub fn encoding(encoding: &Encoding) -> Text {
    let cpus = encoding.cpus.as_ref().map(|cpus| format!(" cpus={cpus}"));
    let scale = encoding.scale.map(|scale| format!(" scale={scale:e}"));
    let unit = encoding.unit.as_ref().map(|unit| format!(" unit={unit}"));
    Text::from(attr(&encoding.attr)).and([cpus, scale, unit].into_iter().flatten().collect::<String>(), style::FAINT)
}
