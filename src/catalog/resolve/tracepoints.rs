//! Resolves a tracepoint's name, or a glob for several.

use crate::attr::TYPE_TRACEPOINT;
use crate::encoding::{Resolved, TargetPmu, UserTerms, collect_within_limits};
use crate::machine::Machine;
use crate::name::{self, Fault, Glob, NameErrorKind, Parsed};
use crate::pmu::PmuSet;
use crate::source::order::Spelling;
use crate::source::{EventDef, Tracepoint, matching_tracepoints, split_tracepoint};
use crate::text::before;

/// `system:name[:modifiers]`. The modifiers are perf's in a bare name, and libpfm's after a prefix.
pub(super) fn resolve<'a>(
    pmus: &PmuSet,
    spelling: Spelling,
    text: &'a str,
    terms: &UserTerms<'a>,
) -> Option<Parsed<Resolved>> {
    let (name, modifiers) = split_tracepoint(text)?;
    let tracefs = match pmus.machine.tracefs() {
        Ok(tracefs) => tracefs,
        Err(_) if spelling == Spelling::AfterTracepoint => return unreadable(&pmus.machine, text).map(Err),
        Err(_) => return None,
    };
    let found = matching_tracepoints(tracefs, name, spelling != Spelling::Bare);
    if found.is_empty() {
        return None;
    }
    let terms = if spelling == Spelling::Bare || modifiers.is_empty() {
        terms.with_letters(modifiers)
    } else {
        name::parts(modifiers).and_then(|parts| terms.with_parts(parts.iter()))
    };
    Some(terms.and_then(|terms| encode_each(pmus, found, Glob::has_wildcard(name), &terms)))
}

fn encode_each(
    pmus: &PmuSet,
    found: Vec<(String, u64)>,
    is_from_glob: bool,
    terms: &UserTerms<'_>,
) -> Parsed<Resolved> {
    let encode = |(name, id): (String, u64)| {
        let mut resolved = Resolved { input: name.clone(), ..Resolved::default() };
        let event = EventDef::raw(format!("tracepoint::{name}"), id);
        let encoding = resolved.add_encoding(pmus, TargetPmu::FixedType(TYPE_TRACEPOINT), event, terms)?;
        encoding.context.tracepoint = Some(Tracepoint { is_from_glob, ..Tracepoint::new(&pmus.machine, name) });
        Ok(resolved)
    };
    let mut members = collect_within_limits(found.into_iter().map(encode), terms.text)?;
    Ok(if members.len() == 1 { members.remove(0) } else { Resolved::list_of(members) })
}

/// The refusal for a name that has a tracepoint's form, if tracefs cannot be read to check it.
pub(super) fn unreadable(machine: &Machine, text: &str) -> Option<Box<Fault>> {
    let (name, _) = split_tracepoint(text)?;
    let (_, after_colon) = name.split_once(':')?;
    if name::is_perf_modifiers(after_colon) {
        return None;
    }
    let problem = machine.tracefs().err()?;
    Some(Fault::quoting(NameErrorKind::Tracefs, name, format_args!("may be a tracepoint, but {problem}")))
}

/// Whether a name with no prefix looks more like `system:name` than like `EVENT:UMASK`. A tracepoint's
/// system is in lower case, has no dot, and is not the name of any CPU's event.
pub(super) fn could_be_one(pmus: &PmuSet, first_word: &str, text: &str) -> bool {
    let has_form = before(text, b':').trim() == first_word && !first_word.contains(char::is_uppercase);
    // A single word, such as `power` or `tlb`, may well be both.
    has_form && !(first_word.contains('_') && pmus.tables.has_umasks_of(first_word))
}
