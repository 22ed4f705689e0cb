//! Reads a libpfm-style name against the dotted names of sysfs and the vendor's table.

use super::definition::{EventDef, NameMatch};
use super::sysfs::whole_pmu_description;
use super::umask_faults::{conflict, named_and_raw_umask, needs_umask, stray_word, unknown_umask};
use crate::name::{Hints, Parsed, Term, UsedParts, printed_name};
use crate::pmu::PmuView;
use crate::text::{Cut, joined};

/// Joins the parts into a dotted name, and asks `find` for the event of that name.
pub(super) fn by_parts(
    view: &PmuView,
    parts: &[Term<'_>],
    hints: Hints,
    find: impl Fn(&str) -> Option<Parsed<EventDef>>,
) -> Option<Parsed<NameMatch>> {
    let (name, used) = longest_name(view, parts)?;
    if let Some(fault) = named_and_raw_umask(parts, used) {
        return Some(Err(fault));
    }
    // A second unit mask is no modifier, even if it is spelled like one. Only libpfm can combine them.
    if let Some((event, umask)) = name.cut(b'.')
        && let Some(second) = used.unused(parts).find(|part| is_umask_of(view, event, part.text))
    {
        return Some(Err(conflict(second.text, umask)));
    }
    let (is_event, stray) = match (find(&name), stray_word(parts, used)) {
        (Some(found), None) => return Some(found.map(|event| NameMatch::new(event, used))),
        (found, stray) => (found.is_some(), stray),
    };
    let prefix = joined([&name, "."]);
    let mut umasks = view.names_starting(&prefix).map(|known| &known[prefix.len()..]).peekable();
    (is_event || umasks.peek().is_some()).then(|| match stray {
        None => Err(needs_umask(parts[0].text, &printed_name(&name), umasks, hints)),
        Some(part) => Err(unknown_umask(part, &printed_name(&name), umasks, hints)),
    })
}

/// Joins as many parts as continue a known name, so a unit mask wins over a modifier of the same
/// letter. `None` if there can be no such name.
fn longest_name(view: &PmuView, parts: &[Term<'_>]) -> Option<(String, UsedParts)> {
    let mut name = parts[0].text.to_ascii_lowercase();
    // A name with no PMU is sought on dozens that lack it, and one search rules each out.
    if !view.is_core && view.names_starting(&name).next().is_none() && whole_pmu_description(view).is_none() {
        return None;
    }
    let mut used = UsedParts::FIRST;
    for (position, part) in parts.iter().enumerate().skip(1) {
        let mut longer = joined([&name, ".", part.text]);
        longer.make_ascii_lowercase();
        if view.has_vendor_event(&longer) || starts_a_name(view, &longer) {
            name = longer;
            used.add(position);
        }
    }
    Some((name, used))
}

/// Whether `start` is an event's name, or all of one up to a dot.
fn starts_a_name(view: &PmuView, start: &str) -> bool {
    view.names_starting(start).any(|known| matches!(known.as_bytes().get(start.len()), None | Some(b'.')))
}

fn is_umask_of(view: &PmuView, event: &str, word: &str) -> bool {
    let mut in_libpfm = view.libpfm().iter().filter_map(|pmu| pmu.table.get(event));
    starts_a_name(view, &joined([event, ".", &word.to_ascii_lowercase()]))
        || in_libpfm.any(|event| event.umask(word).is_some())
}
