//! Resolves the name of one event: works out how it is spelled, and words the refusal if no source has it.

use super::lookup::Lookup;
use super::on_pmus::{NamedPmu, given_bits_on_each};
use super::{numbers, tracepoints};
use crate::attr::{Attr, TYPE_CACHE, TYPE_HARDWARE};
use crate::bits::word_index;
use crate::catalog::unknown::{unknown_event, unknown_event_or_term, unknown_pmu};
use crate::encoding::{Resolved, UserTerms};
use crate::name::{self, Fault, Form, Hints, Name, NameErrorKind, Parsed, Term};
use crate::pmu::PmuSet;
use crate::source::order::Spelling;
use crate::source::{EventDef, Generic, default_words};
use crate::tables::WellKnownPmu;
use crate::text::excerpt;

pub(super) fn resolve_event(pmus: &PmuSet, name: &Name<'_>, hints: Hints) -> Parsed<Resolved> {
    let text = name.text;
    let no_terms = || UserTerms { hints, ..UserTerms::none(text) };
    match &name.form {
        Form::Libpfm { pmu, rest } => resolve_after_prefix(pmus, pmu, rest, &no_terms()),
        Form::Bare => resolve_without_pmu(pmus, text, &no_terms()),
        Form::Breakpoint { address, length, access, terms, modifiers } => {
            numbers::breakpoint(pmus, address, *length, *access, &UserTerms::perf(pmus, text, terms, modifiers)?)
        }
        Form::Perf { head, terms, modifiers } => {
            resolve_with_slashes(pmus, head, UserTerms { hints, ..UserTerms::perf(pmus, text, terms, modifiers)? })
        }
    }
}

/// `head/terms/`, where the head is a PMU or an event.
fn resolve_with_slashes<'a>(pmus: &PmuSet, head: &'a str, terms: UserTerms<'a>) -> Parsed<Resolved> {
    if let Some((prefix, rest)) = name::split_pmu(head) {
        return resolve_after_prefix(pmus, prefix, rest, &terms);
    }
    if let Some(selection) = pmus.select(head) {
        return resolve_terms_of_pmu(pmus, NamedPmu { selection: &selection, typed: head }, terms);
    }
    resolve_without_pmu(pmus, head, &terms).map_err(|fault| {
        // `nosuch/event=1/` was meant as a PMU, and `cycels/period=1/` as an event.
        let was_meant_as_pmu = fault.kind == NameErrorKind::UnknownEvent
            && (fault.suggestions.is_empty() || !terms.fields.is_empty() || WellKnownPmu::find(head).is_some());
        if was_meant_as_pmu { unknown_pmu(pmus, head) } else { fault }
    })
}

/// `prefix::event:umask:modifier`
pub(super) fn resolve_after_prefix<'a>(
    pmus: &PmuSet,
    prefix: &str,
    text: &'a str,
    terms: &UserTerms<'a>,
) -> Parsed<Resolved> {
    let parts = &name::parts(text)?;
    if let Some(spelling) = Spelling::after_prefix(prefix) {
        let lookup = Lookup { pmus, spelling, pmu: None, text, parts, terms };
        return lookup.run().unwrap_or_else(|| Err(unknown_event(pmus, text, parts, None, terms.hints)));
    }
    let selection = &pmus.select(prefix).ok_or_else(|| unknown_pmu(pmus, prefix))?;
    let pmu = Some(NamedPmu { selection, typed: prefix });
    let lookup = Lookup { pmus, spelling: Spelling::AfterPmu, pmu, text, parts, terms };
    lookup.run().unwrap_or_else(|| Err(unknown_event(pmus, text, parts, Some(selection), terms.hints)))
}

/// A name with no PMU is read as perf's, and as libpfm's if that finds nothing.
fn resolve_without_pmu<'a>(pmus: &PmuSet, text: &'a str, terms: &UserTerms<'a>) -> Parsed<Resolved> {
    if let Some(answer) = resolve_perf_word(pmus, text, terms) {
        return answer;
    }
    let parts = &name::parts(text)?;
    if let Some(answer) = (Lookup { pmus, spelling: Spelling::Bare, pmu: None, text, parts, terms }).run() {
        return answer;
    }
    let unknown = unknown_event(pmus, text, parts, None, terms.hints);
    match tracepoints::unreadable(&pmus.machine, text) {
        Some(fault) if unknown.suggestions.is_empty() && tracepoints::could_be_one(pmus, parts[0].text, text) => {
            Err(fault)
        }
        _ => Err(unknown),
    }
}

/// `word` or `word:letters`. `None` if the name has another form, or no source has the word.
fn resolve_perf_word<'a>(pmus: &PmuSet, text: &'a str, terms: &UserTerms<'a>) -> Option<Parsed<Resolved>> {
    let (word, letters) = match text.split_once(':') {
        None => (text.trim(), ""),
        Some((word, letters)) if name::is_perf_modifiers(letters) => (word.trim(), letters),
        Some(_) => return None,
    };
    // A unit mask that is spelled like a modifier is the unit mask.
    let as_umask = (!letters.is_empty()).then(|| format!("{word}.{letters}").to_ascii_lowercase());
    if as_umask.is_some_and(|name| pmus.views().iter().any(|view| view.has_vendor_event(&name))) {
        return None;
    }
    let parts = &[Term::word(word)];
    let look_up = |terms: &UserTerms<'a>| {
        Lookup { pmus, spelling: Spelling::PerfWord, pmu: None, text: word, parts, terms }.run()
    };
    match terms.with_letters(letters) {
        Ok(terms) => look_up(&terms),
        // Bad letters are only the fault if the word is an event.
        Err(fault) => look_up(terms).map(|_| Err(fault)),
    }
}

/// `pmu/terms/`, where one term may be the name of an event.
fn resolve_terms_of_pmu<'a>(pmus: &PmuSet, pmu: NamedPmu<'_>, mut terms: UserTerms<'a>) -> Parsed<Resolved> {
    if let Some(generic) = take_numbered_generic(pmu, &mut terms)? {
        return given_bits_on_each(pmus, pmu, &terms, |_| generic.definition());
    }
    let is_field = |key: &str| {
        word_index(key).is_some() || pmu.selection.views.iter().any(|view| view.layout().get(key).is_some())
    };
    let event_in = |term: &Term<'a>| match term.value {
        None if !is_field(term.key) => Some(term.key),
        Some(value) if term.is("event") && value.starts_with(char::is_alphabetic) => Some(value),
        _ => None,
    };
    let events: Vec<_> = terms.fields.iter().filter_map(event_in).collect();
    terms.fields.retain(|term| event_in(term).is_none());
    let is_among_terms = events.len() + terms.fields.len() > 1;
    let resolve_named = |text: &'a str| {
        let parts = &name::parts(text)?;
        let lookup = Lookup { pmus, spelling: Spelling::BetweenSlashes, pmu: Some(pmu), text, parts, terms: &terms };
        lookup.run().unwrap_or_else(|| match terms.hints {
            Hints::Wanted => Err(unknown_event_or_term(pmus, text, parts, pmu.selection, is_among_terms)),
            Hints::Unwanted | Hints::OnlyMarked => {
                Err(unknown_event(pmus, text, parts, Some(pmu.selection), terms.hints))
            }
        })
    };
    match events[..] {
        [] => given_bits_on_each(pmus, pmu, &terms, |view| EventDef::with_words(String::new(), default_words(view))),
        [event] => resolve_named(event),
        [first, second, ..] => {
            resolve_named(first)?;
            resolve_named(second)?;
            let problem = format_args!("is a second event, after `{}`", excerpt(first));
            Err(Fault::quoting(NameErrorKind::Conflict, second, problem))
        }
    }
}

/// Removes the term with which perf gives a core PMU a generic event by its number, if there is one.
fn take_numbered_generic(pmu: NamedPmu<'_>, terms: &mut UserTerms<'_>) -> Parsed<Option<Generic>> {
    if !pmu.selection.views.iter().all(|view| view.is_core) {
        return Ok(None);
    }
    for (key, type_id) in [("legacy-hardware-config", TYPE_HARDWARE), ("legacy-cache-config", TYPE_CACHE)] {
        let Some(position) = terms.fields.iter().position(|term| term.is(key)) else { continue };
        let term = terms.fields.remove(position);
        let config = term.number()?;
        return match Generic::of(&Attr::of(type_id, config)) {
            Some(generic) if generic.config == config => Ok(Some(generic)),
            _ => Err(Fault::quoting(NameErrorKind::ValueTooWide, term.text, "is not the number of a generic event")),
        };
    }
    Ok(None)
}
