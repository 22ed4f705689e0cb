//! Finds an event on several PMUs at once, and gives the result one name.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::encoding::{Resolved, TargetPmu, UserTerms};
use crate::name::{Fault, Modifiers, NameErrorKind, Parsed, Term};
use crate::pmu::{PmuSet, PmuView, Selection, prefer_present};
use crate::source::order::keep_more_telling;
use crate::source::{EventDef, NameMatch};
use crate::text::joined;

/// The PMU at the start of a name.
#[derive(Clone, Copy)]
pub(super) struct NamedPmu<'a> {
    pub selection: &'a Selection,
    /// As the user wrote it.
    pub typed: &'a str,
}

/// Each PMU that has an event, with its definition there. It is never empty.
type Matches<'v> = SmallVec<[(&'v Arc<PmuView>, NameMatch); 1]>;

/// The PMUs on which `find` succeeds; if there are none, its most telling refusal. Each run is of PMUs that are
/// [alike](crate::pmu::alike), so `find` is asked once for all of them that have the same fields.
pub(super) fn find_on_each<'v>(
    runs: impl Iterator<Item = &'v [Arc<PmuView>]>,
    one_instance: bool,
    find: impl Fn(&PmuView) -> Option<Parsed<NameMatch>>,
) -> Option<Parsed<Matches<'v>>> {
    let (mut matches, mut best_fault) = (Matches::new(), None);
    for run in runs {
        let start = matches.len();
        for view in run {
            let answer = match matches[start..].last() {
                Some(_) if one_instance => break,
                Some((last, found)) if view.layout() == last.layout() => Some(Ok(found.clone())),
                _ => find(view),
            };
            match answer {
                None => break,
                Some(Ok(found)) if view.is_sound() => matches.push((view, found)),
                Some(Err(fault)) if view.is_sound() => keep_more_telling(&mut best_fault, fault),
                Some(_) => {}
            }
        }
    }
    if matches.len() > 1 {
        let mut several = matches.into_vec();
        prefer_present(&mut several, |(view, _)| view);
        matches = several.into();
    }
    if matches.is_empty() { best_fault.map(Err) } else { Some(Ok(matches)) }
}

/// A count is the sum over an event's encodings, so a name that does not say its PMU must stand for one kind. The cores
/// go first, as perf's users expect. Among other kinds there is no telling which is meant.
pub(super) fn of_one_kind<'v>(mut matches: Matches<'v>, text: &str) -> Parsed<Matches<'v>> {
    if matches.len() == 1 {
        return Ok(matches);
    }
    if matches.iter().any(|(view, _)| view.is_core) {
        matches.retain(|(view, _)| view.is_core);
        return Ok(matches);
    }
    // The instances of some PMUs have their numbers in the middle, as in `hisi_sccl1_ddrc0`.
    let kind = |view: &'v PmuView| view.family.bytes().filter(|byte| !byte.is_ascii_digit());
    let is_alike = |a: &'v PmuView, b: &'v PmuView| {
        a.family == b.family
            || kind(a).eq(kind(b)) && a.sections.first().map(Arc::as_ptr) == b.sections.first().map(Arc::as_ptr)
    };
    if matches.iter().all(|(view, _)| is_alike(view, matches[0].0)) {
        return Ok(matches);
    }
    let mut names: Vec<_> = matches.iter().map(|(view, _)| format!("{}::{text}", view.family)).collect();
    names.dedup();
    let problem = "is an event of several kinds of PMU, whose counts do not add up; name the PMU";
    Err(Fault::quoting(NameErrorKind::Conflict, text, problem).suggesting(names))
}

/// An event that is given by its bits, on each instance of the PMU.
pub(super) fn given_bits_on_each(
    pmus: &PmuSet,
    pmu: NamedPmu<'_>,
    terms: &UserTerms<'_>,
    event_on: impl Fn(&PmuView) -> EventDef,
) -> Parsed<Resolved> {
    let mut resolved = Resolved { encodings: Vec::with_capacity(pmu.selection.views.len()), ..Resolved::default() };
    for view in &pmu.selection.views {
        resolved.add_encoding(pmus, TargetPmu::View(view), event_on(view), terms)?;
    }
    resolved.name = resolved.spell_bits();
    Ok(resolved)
}

/// Encodes each match. The parts of the name that did not go into a match are its modifiers.
pub(super) fn encode_matches<'a>(
    pmus: &PmuSet,
    matches: Matches<'_>,
    pmu: Option<NamedPmu<'_>>,
    parts: &[Term<'a>],
    terms: &UserTerms<'a>,
) -> Parsed<Resolved> {
    let prefix = printed_prefix(&matches, pmu);
    let first_family = &matches[0].0.family;
    let mut resolved = Resolved { encodings: Vec::with_capacity(matches.len()), ..Resolved::default() };
    let mut other_names = Vec::new();
    for (view, NameMatch { event, used }) in matches {
        if prefix.is_none() || view.family != *first_family {
            other_names.push(event.name.clone());
        }
        let terms = if used.are_all_of(parts) { terms } else { &terms.with_parts(used.unused(parts))? };
        resolved.add_encoding(pmus, TargetPmu::View(view), *event, terms)?;
    }
    // Each core type may list the event under another name. Then only the typed one fits all.
    if other_names.iter().any(|name| !resolved.name.starts_with(name.as_str())) {
        let typed: Vec<_> = parts.iter().filter(|part| !Modifiers::is_libpfm(part)).map(|part| part.text).collect();
        resolved.name = typed.join(":");
    }
    if let Some(prefix) = prefix {
        resolved.name = joined([prefix, "::", &resolved.name]);
    }
    Ok(resolved)
}

/// What goes before `::` in the event's name. `None` if it is on several families and none was named.
fn printed_prefix<'v>(matches: &[(&'v Arc<PmuView>, NameMatch)], pmu: Option<NamedPmu<'v>>) -> Option<&'v str> {
    if let Some(NamedPmu { selection, .. }) = pmu {
        if let Some(libpfm_pmu) = &selection.libpfm
            && matches.iter().any(|(_, found)| found.event.needs_libpfm_prefix)
        {
            return Some(libpfm_pmu.name);
        }
        if selection.prefix.is_some() {
            return selection.prefix.as_deref();
        }
    }
    let first_family = &matches[0].0.family;
    if matches.iter().all(|(view, _)| view.family == *first_family) {
        return Some(first_family);
    }
    pmu.map(|pmu| pmu.typed)
}
