//! The events that a PMU's driver names in sysfs.

use super::definition::{DefinedBy, EventDef};
use super::trace_defaults::default_words;
use crate::pmu::PmuView;

/// PMUs that trace or sample with no event selected. perf lists them as `ibs_op//`.
const WHOLE_PMU_EVENTS: [(&str, &str); 7] = [
    ("ibs_op", "Instruction-based sampling: follows one operation through execution"),
    ("ibs_fetch", "Instruction-based sampling: follows one instruction fetch"),
    ("intel_pt", "Processor Trace: records control flow into an AUX buffer"),
    ("intel_bts", "Branch Trace Store: records taken branches into an AUX buffer"),
    ("arm_spe", "Statistical profiling: records sampled operations into an AUX buffer"),
    ("cs_etm", "CoreSight trace: records control flow into an AUX buffer"),
    ("hisi_ptt", "PCIe trace: records packet headers into an AUX buffer"),
];
/// What lspmu calls the one event of such a PMU.
const WHOLE_PMU_EVENT: &str = "default";

/// `Some` for a PMU that selects no event.
pub(crate) fn whole_pmu_description(view: &PmuView) -> Option<&'static str> {
    WHOLE_PMU_EVENTS.iter().find(|(family, _)| *family == view.family).map(|(_, description)| *description)
}

/// The lower-case names of the PMU's events.
pub(crate) fn names(view: &PmuView) -> impl Iterator<Item = &str> {
    view.alias_names().chain(whole_pmu_description(view).map(|_| WHOLE_PMU_EVENT))
}

/// The event of this lower-case name.
pub(crate) fn find(view: &PmuView, name: &str) -> Option<EventDef> {
    let Some(alias) = view.alias(name) else {
        let is_whole_pmu = name == WHOLE_PMU_EVENT && whole_pmu_description(view).is_some();
        return is_whole_pmu.then(|| EventDef::with_words(name.to_owned(), default_words(view)));
    };
    Some(EventDef {
        name: name.to_owned(),
        defined_by: if view.is_in_sysfs_by_name(name) { DefinedBy::Sysfs } else { DefinedBy::Architecture },
        definition: alias.definition.clone(),
        scale: alias.scale,
        unit: alias.unit.clone(),
        is_level: alias.is_level,
        notes: view.vendor_event(name).as_ref().and_then(super::vendor::errata_of).into_iter().collect(),
        ..EventDef::default()
    })
}
