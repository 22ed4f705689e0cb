//! Events that are given by numbers: raw codes, `TYPE:CONFIG` and breakpoints.

use std::sync::Arc;

use crate::attr::{TYPE_BREAKPOINT, TYPE_CACHE, TYPE_HARDWARE, TYPE_RAW};
use crate::bits::parse_number;
use crate::encoding::{BREAKPOINT_ACCESSES, BREAKPOINT_EXECUTE, Resolved, TargetPmu, UserTerms};
use crate::name::{self, Fault, NameErrorKind, Parsed};
use crate::pmu::{PmuSet, PmuView};
use crate::source::{EventDef, Note, misplaced_event_number};
use crate::vendor::Vendor;

/// `r1a8`. As in perf, it goes to the PMU whose type is `PERF_TYPE_RAW`, if there is one.
pub(super) fn raw_code(pmus: &PmuSet, code: u64, terms: &UserTerms<'_>) -> Parsed<Resolved> {
    let mut views = pmus.generic_views();
    let is_hybrid = views.len() > 1;
    let mut resolved = Resolved::default();
    if is_hybrid && let Some(&view) = views.iter().find(|view| view.type_id() == Some(TYPE_RAW)) {
        views = vec![view];
        resolved.add_notes([Note::RawCodeOnOneCore { pmu: view.name.clone(), code }]);
    }
    for view in views {
        let event = EventDef { needs_no_layout: !is_hybrid, ..raw_event(view, code) };
        let encoding = resolved.add_encoding(pmus, TargetPmu::View(view), event, terms)?;
        if !is_hybrid {
            encoding.attr.type_id = Some(TYPE_RAW);
        }
    }
    if !terms.fields.is_empty() {
        resolved.name = resolved.spell_bits();
    }
    Ok(resolved)
}

pub(super) fn raw_event(view: &PmuView, code: u64) -> EventDef {
    let mut event = EventDef::raw(format!("r{code:x}"), code);
    event.notes.extend(misplaced_event_number(view, code));
    event
}

/// perf's `TYPE:CONFIG[:modifiers]`. `None` if the text does not have that form.
pub(super) fn type_and_config(pmus: &PmuSet, text: &str, terms: &UserTerms<'_>) -> Option<Parsed<Resolved>> {
    let mut pieces = text.splitn(3, ':');
    let type_id = u32::try_from(parse_number(pieces.next()?).ok()?).ok()?;
    let config = parse_number(pieces.next()?).ok()?;
    let terms = terms.with_letters(pieces.next().unwrap_or_default());
    Some(terms.and_then(|terms| encode_numbers(pmus, type_id, config, &terms)))
}

fn encode_numbers(pmus: &PmuSet, type_id: u32, config: u64, terms: &UserTerms<'_>) -> Parsed<Resolved> {
    let view = view_for_type(pmus, type_id, config);
    let target = view.map_or(TargetPmu::FixedType(type_id), TargetPmu::View);
    let mut resolved = Resolved::default();
    let encoding = resolved.add_encoding(pmus, target, EventDef::raw(String::new(), config), terms)?;
    encoding.attr.type_id = Some(type_id);
    if matches!(type_id, TYPE_HARDWARE | TYPE_CACHE) {
        let usual_core_type = if pmus.has_typed_cores() { view.and_then(|view| view.type_id()) } else { None };
        encoding.context.has_own_core_type = config >> 32 != u64::from(usual_core_type.unwrap_or(0));
    }
    resolved.name = resolved.spell_bits();
    Ok(resolved)
}

/// The PMU that the kernel gives these numbers to. `None` for its own PMUs, and for an unknown type.
fn view_for_type(pmus: &PmuSet, type_id: u32, config: u64) -> Option<&Arc<PmuView>> {
    match type_id {
        TYPE_HARDWARE | TYPE_CACHE | TYPE_RAW => {
            let cores = pmus.generic_views();
            let with_type = |wanted: u64| cores.iter().find(|view| view.type_id().map(u64::from) == Some(wanted));
            // A generic event may have its core's type in the upper half of config.
            let named = if type_id == TYPE_RAW { None } else { with_type(config >> 32) };
            named.or(with_type(TYPE_RAW.into())).or(cores.first()).copied()
        }
        _ if type_id <= TYPE_BREAKPOINT => None,
        _ => pmus.views().iter().find(|view| view.type_id() == Some(type_id)),
    }
}

pub(super) fn breakpoint(
    pmus: &PmuSet,
    address: &str,
    length: Option<&str>,
    access: Option<&str>,
    terms: &UserTerms<'_>,
) -> Parsed<Resolved> {
    let bp_type = access_bits(access.unwrap_or("rw"))?;
    let mut event = EventDef::default();
    event.definition.words[1] = name::number(address)?;
    event.definition.words[2] = match length.map(name::number).transpose()? {
        None | Some(0) => usual_length(pmus, bp_type),
        Some(length) => length,
    };
    let mut resolved = Resolved::default();
    resolved.add_encoding(pmus, TargetPmu::FixedType(TYPE_BREAKPOINT), event, terms)?.attr.bp_type = bp_type;
    resolved.name = resolved.spell_bits();
    Ok(resolved)
}

fn access_bits(letters: &str) -> Parsed<u32> {
    let mut bits = 0;
    for letter in letters.chars() {
        match BREAKPOINT_ACCESSES.iter().find(|(known, _)| *known == letter) {
            Some((_, bit)) if bits & bit == 0 => bits |= bit,
            _ => return Err(Fault::quoting(NameErrorKind::Syntax, letters, "is not an access; give r, w, rw or x")),
        }
    }
    if bits & BREAKPOINT_EXECUTE != 0 && bits != BREAKPOINT_EXECUTE {
        let message = "a breakpoint watches either execution or data, not both";
        return Err(Fault::new(NameErrorKind::Conflict, letters, message));
    }
    Ok(bits)
}

/// For a breakpoint on execution, x86 wants the size of a long, and Arm the size of an instruction.
fn usual_length(pmus: &PmuSet, bp_type: u32) -> u64 {
    let is_arm = pmus.core_views().any(|view| view.is_from(Vendor::Arm))
        || pmus.machine.is_live() && cfg!(target_arch = "aarch64");
    if bp_type == BREAKPOINT_EXECUTE && !is_arm { size_of::<libc::c_long>() as u64 } else { 4 }
}
