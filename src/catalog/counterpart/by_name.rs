//! Follows an event through its vendor's tables: under its own name, or one that it is known to have been given.

use std::sync::Arc;

use tiny_sort::stable::sort_by_key;

use super::{Counterpart, Likeness, Original};
use crate::name::printed_name;
use crate::pmu::{PmuSet, PmuView, families, prefer_present};
use crate::source::{Portable, order};
use crate::tables::names_over_time;
use crate::vendor::Vendor;

/// Intel's efficient cores, whose events share many names with those of the others, and few circuits.
const SMALL_CORES: &str = "ATOM NOVA_ATOM bonnell";

pub(in crate::catalog) const SAME_TABLE: &str = "Both have the same table of events";

pub(super) fn counterpart(original: &Original, pmus: &PmuSet) -> Option<Counterpart> {
    let views: Vec<_> = match original.view.is_core {
        true => pmus.core_views().collect(),
        false => families(pmus.views()).map(|family| &family[0]).filter(|view| !view.is_core).collect(),
    };
    let mut found: Vec<_> = views.iter().filter_map(|&view| Some((view, name_on(view, original)?))).collect();
    prefer_present(&mut found, |(view, _)| view);
    if !original.view.is_core {
        sort_by_key(&mut found, |(view, _)| view.family != original.view.family);
        found.truncate(1);
    }
    let why = match found.first()? {
        (view, _) if is_same_design(view, &original.view) => SAME_TABLE.to_owned(),
        (_, name) if *name == original.names[0] => "The vendor gives both this name".to_owned(),
        _ => format!("It is what `{}` is called here", printed_name(&original.names[0])),
    };
    let names = found.iter().map(|(view, name)| format!("{}::{}", view.family, printed_name(name))).collect();
    let mut answer = Counterpart { likeness: Likeness::Same, names, is_one_event: true, why };
    // Another name for the same bits may be for a threshold that has grown with the core.
    let (view, name) = &found[0];
    let (ours, theirs) = (count_mask(view, name), count_mask(&original.view, &original.names[0]));
    if *name != original.names[0] && ours != theirs && ours.min(theirs) > 1 {
        answer = answer.differing(&format!("its count mask is {ours} here, and {theirs} there"));
    }
    let is_small = |view: &PmuView| Portable::is_among(view, SMALL_CORES);
    for view in views.iter().filter(|view| view.is_core) {
        if !found.iter().any(|(own, _)| Arc::ptr_eq(own, view)) {
            answer = answer.differing(&format!("what runs on `{}` is left out", view.name));
        } else if is_small(view) != is_small(&original.view) {
            answer = answer.differing(&format!(
                "`{}` is a core of another design, and may not count it in the same way",
                view.name
            ));
        }
    }
    Some(answer)
}

fn count_mask(view: &PmuView, name: &str) -> u64 {
    let words = order::by_perf_name(view, name).and_then(Result::ok).map(|event| event.definition.words);
    view.layout().get("cmask").zip(words).map_or(0, |(field, words)| field.value_in(&words))
}

/// The dotted name that the event has on `view`.
fn name_on(view: &PmuView, original: &Original) -> Option<String> {
    let vendor = view.vendor().filter(|&vendor| original.view.is_from(vendor))?;
    let other_names: Vec<_> = original.names.iter().flat_map(|name| names_over_time(name)).collect();
    let mut names: Vec<_> = original.names.iter().chain(&other_names).map(String::as_str).collect();
    names.retain(|name| view.has_event(name) || view.rows().position_of(name).is_some());
    sort_by_key(&mut names, |name| view.vendor_event(name).is_some_and(|row| row.has("deprecated")));
    let code_on = |view: &PmuView, name: &str| Some(order::by_perf_name(view, name)?.ok()?.definition.words[0]);
    let means_the_same = |name: &&str| match vendor {
        _ if is_same_design(view, &original.view) => true,
        // Each maker of these cores names its own events.
        Vendor::Arm => code_on(view, name).is_some_and(|code| {
            Some(code) == code_on(&original.view, name) && (!view.is_core || is_defined_by_arm(code))
        }),
        Vendor::RiscV => false,
        _ => true,
    };
    names.into_iter().find(means_the_same).map(str::to_owned)
}

pub(in crate::catalog) fn is_same_design(a: &PmuView, b: &PmuView) -> bool {
    a.model().zip(b.model()).is_some_and(|(a, b)| a.name == b.name)
        && (a.family == b.family || a.is_core && b.is_core && a.is_from(Vendor::Arm))
}

/// The architecture's common events, and those that it recommends.
fn is_defined_by_arm(code: u64) -> bool {
    matches!(code, 0..0xc0 | 0x4000..0x40c0 | 0x8000..0xc000)
}
