//! The events of libpfm's tables as a source of definitions.

use super::definition::{DefinedBy, EventDef, Obstacle};
use super::fields::{self};
use super::note::Note;
use super::umask_faults::{conflict, named_and_raw_umask, needs_umask, stray_word, unknown_umask};
use crate::bits::Words;
use crate::name::{self, Fault, Hints, NameErrorKind, Parsed, Term, UsedParts};
use crate::pmu::PmuView;
use crate::tables::{Composition, PfmEvent, PfmModifiers, PfmTable, Request, Umask, UmaskProblem};
use crate::text::joined;

/// Whether the modifiers switch on a filter, which is the upper half of config1.
fn has_filter(event: &PfmEvent, parts: &[Term<'_>]) -> bool {
    let bits_of = |key: &str| {
        let field = event.modifiers.get(key).map(|(field, _)| field);
        field.filter(|field| field.word == 1 && field.mask() >> 32 != 0).map_or(0, |field| field.mask())
    };
    let switched_on = parts.iter().filter(|part| part.flag().is_ok_and(|value| value != 0));
    let given = switched_on.fold(0, |bits, part| bits | bits_of(part.key));
    // A full name spells out the filter that lets everything through, but for a bit that has no modifier.
    let of_no_filter = event.modifiers.fields().fold(0, |bits, field| bits | bits_of(field.name())) & event.unfiltered;
    given != 0 && given != of_no_filter
}

fn explain(problem: &UmaskProblem, event: &PfmEvent, parts: &[Term<'_>], used: UsedParts, hints: Hints) -> Box<Fault> {
    match *problem {
        UmaskProblem::Conflict(first, second) => {
            let blamed = parts.iter().rfind(|part| part.is(second)).unwrap_or(&parts[0]);
            conflict(blamed.text, first)
        }
        UmaskProblem::LacksModifier(name) => Fault::quoting(
            NameErrorKind::UnknownTerm,
            parts[0].text,
            format_args!("takes no `{name}`, which the name stands for"),
        ),
        UmaskProblem::NeedsUmask(group) => {
            let choices = event.umasks.iter().filter(|umask| umask.group == group).map(|umask| umask.name);
            needs_umask(parts[0].text, &written_name(parts, used, ":"), choices, hints)
        }
    }
}

pub(super) fn has_raw_umask(parts: &[Term<'_>]) -> bool {
    parts[1..].iter().any(fields::is_raw_umask)
}

/// Reads the parts of a name against a table, and says which it used. `None` if the table has no such event, or
/// lacks a unit mask that the vendor has.
pub(super) fn compose<'t>(
    view: &PmuView,
    table: &'t PfmTable,
    parts: &[Term<'_>],
    hints: Hints,
) -> Option<Parsed<(Composition<'t>, UsedParts)>> {
    let mut request = Request::for_event(table, parts[0].text)?;
    let (event, mut used) = (request.event, UsedParts::FIRST);
    for (position, part) in parts.iter().enumerate().skip(1) {
        if request.add_umask(part.text) {
            used.add(position);
        }
    }
    if let Some(part) = stray_word(parts, used) {
        let is_vendors =
            parts.len() == 2 && view.has_event(&joined([parts[0].text, ".", part.text]).to_ascii_lowercase());
        return (!is_vendors)
            .then(|| Err(unknown_umask(part, event.name, event.umasks.iter().map(|umask| umask.name), hints)));
    }
    if let Some(fault) = named_and_raw_umask(parts, used) {
        return Some(Err(fault));
    }
    let is_filtered = event.unfiltered != 0 && has_filter(event, parts);
    let composed = request.compose(has_raw_umask(parts), is_filtered);
    Some(
        composed.map(|composition| (composition, used)).map_err(|problem| explain(&problem, event, parts, used, hints)),
    )
}

/// For an event that was named alone and has one default unit mask, the dotted name with that unit mask. `None` if
/// naming it would give other bits.
pub(super) fn name_with_default(composition: &Composition<'_>, used: UsedParts) -> Option<String> {
    let [umask] = composition.umasks[..] else { return None };
    if used != UsedParts::FIRST || composition.has_synonym {
        return None;
    }
    let named = composition.event.compose(&mut vec![umask]).ok()?;
    (named.words == composition.libpfm_words).then(|| dotted_name(composition.event, umask))
}

/// What libpfm makes of a vendor event's dotted name, if it knows it.
pub(super) fn counterpart<'v>(view: &'v PmuView, name: &str) -> Option<Composition<'v>> {
    Request::counterpart(&view.libpfm().first()?.table, name)
}

/// The modifiers that libpfm gives an event, which may be the vendor's.
pub(crate) fn modifiers_of(view: &PmuView, event: &EventDef) -> PfmModifiers {
    let of_counterpart = || Some(counterpart(view, &name::dotted_name(&event.name))?.event.modifiers.clone());
    event
        .libpfm_modifiers
        .clone()
        .or_else(|| of_counterpart().filter(|_| matches!(event.defined_by, DefinedBy::Vendor | DefinedBy::Libpfm)))
        .unwrap_or_default()
}

/// The name that the vendor's table would have for an event with a unit mask.
pub(super) fn dotted_name(event: &PfmEvent, umask: &Umask) -> String {
    let mut name = joined([event.name, ".", umask.name]);
    name.make_ascii_lowercase();
    name
}

/// The event and its unit masks as they were written, in lower case.
pub(super) fn written_name(parts: &[Term<'_>], used: UsedParts, separator: &str) -> String {
    let mut name = String::with_capacity(parts.iter().map(|part| part.text.len() + separator.len()).sum());
    for (index, part) in used.used(parts).enumerate() {
        name += if index > 0 { separator } else { "" };
        name += part.text;
    }
    name.make_ascii_lowercase();
    name
}

pub(super) fn with_bits(view: &PmuView, name: String, words: Words) -> EventDef {
    // The x86 driver silently drops the bits that it has no field for.
    let loses_bits = view.is_core
        && view.sysfs().is_some()
        && view.layout().get("umask").is_some()
        && view.layout().stray_bits(&words) != [0; 5];
    let obstacle = loses_bits.then(|| Obstacle::BeyondDriver("the PMU has no field for some of its bits".to_owned()));
    EventDef { defined_by: DefinedBy::Libpfm, obstacle, ..EventDef::with_words(name, words) }
}

/// The event as libpfm alone defines it. `name` is dotted.
pub(super) fn define(view: &PmuView, name: &str, composition: &Composition<'_>) -> EventDef {
    let mut event = with_bits(view, name.replace('.', ":"), composition.words);
    event.definition.parameters.extend(composition.needs.map(str::to_owned));
    event.libpfm_modifiers = Some(composition.event.modifiers.clone());
    if composition.words != composition.libpfm_words {
        event.notes.push(Note::FilterMoved(composition.libpfm_words));
    }
    event.add_caveats(composition.event.caveats(&composition.umasks));
    event
}
