//! Settles what a name means where the vendor's table and libpfm give it different bits.
//!
//! The generator has already corrected the vendor's table where Intel's files, the driver or libpfm
//! prove it wrong. So it wins, under either spelling, and a note gives libpfm's bits. The exception
//! is a row that the vendor has deprecated: under one of libpfm's own PMU names, libpfm wins over it.

use super::definition::{EventDef, NameMatch};
use super::libpfm::{self};
use super::note::Note;
use super::vendor;
use crate::bits::Words;
use crate::name::{Hints, Parsed, Term, UsedParts};
use crate::pmu::PmuView;
use crate::tables::{Composition, PfmPmu, Row, Umask};

/// A row of the vendor's table, held against what libpfm makes of its name.
pub(super) fn vendor_event(view: &PmuView, row: &Row<'_>) -> Parsed<EventDef> {
    settle(view, row, row.libpfm_words())
}

fn settle(view: &PmuView, row: &Row<'_>, libpfm_words: Option<Words>) -> Parsed<EventDef> {
    let mut defined = vendor::define(view, row);
    if let (Ok(event), Some(theirs)) = (&mut defined, libpfm_words)
        && theirs != event.definition.words
    {
        event.notes.push(Note::LibpfmDiffers(theirs));
    }
    defined
}

/// Reads a name against one of libpfm's tables, and holds the result against the vendor's.
pub(super) fn libpfm_event_by_parts(
    view: &PmuView,
    pmu: &PfmPmu,
    parts: &[Term<'_>],
    hints: Hints,
) -> Option<Parsed<NameMatch>> {
    if let Some(found) = settled_event(view, pmu, parts) {
        return Some(found);
    }
    let composed = libpfm::compose(view, &pmu.table, parts, hints)?;
    Some(
        composed
            .and_then(|(composition, used)| Ok(NameMatch::new(libpfm_event(view, parts, used, &composition)?, used))),
    )
}

/// Most names with no modifier were held against the vendor's table when the rows were compiled.
fn settled_event(view: &PmuView, pmu: &PfmPmu, parts: &[Term<'_>]) -> Option<Parsed<NameMatch>> {
    let umask = match parts {
        [_] => "",
        [_, umask] if !umask.text.is_empty() => umask.text,
        _ => return None,
    };
    let rows = (!view.sections.is_empty()).then(|| view.rows())?;
    let (position, name) = rows.with_libpfm_name(view.libpfm(), pmu, parts[0].text, umask)?;
    let mut used = UsedParts::FIRST;
    used.add(parts.len() - 1);
    if !name.is_alias && !rows.is_libpfm_only(position) {
        return Some(settle(view, &rows.get(position), Some(name.words)).map(|event| NameMatch::new(event, used)));
    }
    let mut found = NameMatch::new(libpfm::with_bits(view, libpfm::written_name(parts, used, ":"), name.words), used);
    found.event.same_as_row = name.is_alias.then_some(position);
    Some(Ok(found))
}

/// What libpfm made of `parts`, held against the vendor's table.
fn libpfm_event(
    view: &PmuView,
    parts: &[Term<'_>],
    used: UsedParts,
    composition: &Composition<'_>,
) -> Parsed<EventDef> {
    let mut name = libpfm::written_name(parts, used, ".");
    if libpfm::has_raw_umask(parts) {
        return Ok(libpfm::define(view, &name, composition));
    }
    let mut row = view.vendor_event(&name);
    if row.is_none()
        && let Some(in_full) = libpfm::name_with_default(composition, used)
    {
        name = in_full;
        row = view.vendor_event(&name);
    }
    let rival = match row {
        Some(row) => {
            let mut vendors = settle(view, &row, Some(composition.libpfm_words))?;
            vendors.libpfm_modifiers = Some(composition.event.modifiers.clone());
            if !row.has("deprecated") || vendors.definition.words == composition.words {
                return Ok(vendors);
            }
            Some(vendors)
        }
        None => disputed_equivalent(view, composition, used).or_else(|| disputed_member(view, composition)),
    };
    let mut event = libpfm::define(view, &name, composition);
    event.needs_libpfm_prefix = row.is_some();
    event.notes.extend(rival.map(|rival| Note::VendorDiffers { name: rival.name, words: rival.definition.words }));
    Ok(event)
}

/// For a synonym, or an event with no unit mask: the vendor's event that libpfm takes it to equal,
/// if the vendor gives that event other bits.
fn disputed_equivalent(view: &PmuView, composition: &Composition<'_>, used: UsedParts) -> Option<EventDef> {
    let stands_for = if composition.has_modifiers { &[][..] } else { &composition.umasks[..] };
    let if_disputed = |umask: &Umask| {
        let name = libpfm::dotted_name(composition.event, umask);
        let (row, theirs) = (view.vendor_event(&name)?, libpfm::counterpart(view, &name)?);
        let is_equivalent =
            theirs.words == composition.words || matches!(stands_for, [only] if only.name == umask.name);
        let vendors = vendor::define(view, &row).ok()?;
        (is_equivalent && vendors.definition.words != composition.words).then_some(vendors)
    };
    if used == UsedParts::FIRST {
        composition.event.umasks.iter().find_map(if_disputed)
    } else if composition.has_synonym {
        stands_for.iter().copied().find_map(if_disputed)
    } else {
        None
    }
}

/// For several unit masks together: the first whose own bits the vendor's table disputes.
fn disputed_member(view: &PmuView, composition: &Composition<'_>) -> Option<EventDef> {
    if composition.umasks.len() < 2 {
        return None;
    }
    composition.umasks.iter().find_map(|umask| {
        let name = libpfm::dotted_name(composition.event, umask);
        let row = view.vendor_event(&name).filter(|row| !row.has("deprecated"))?;
        let vendors = vendor::define(view, &row).ok()?;
        (vendors.definition.words != libpfm::counterpart(view, &name)?.words).then_some(vendors)
    })
}

/// Whether `found` is a deprecated row with no unit mask whose name libpfm's PMU also has. Under
/// that PMU's name, libpfm's demand for a unit mask stands.
pub(super) fn yields_to_libpfm(view: &PmuView, found: &NameMatch, pmu: &PfmPmu) -> bool {
    let name = &found.event.name;
    found.used == UsedParts::FIRST
        && pmu.table.get(name).is_some()
        && view.vendor_event(name).is_some_and(|row| row.has("deprecated"))
}
