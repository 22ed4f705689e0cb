//! What sysfs and the tables say of whether a core has an event, for when an open cannot tell.

use crate::catalog::Catalog;
use crate::probe::candidate::Candidate;
use crate::source::{Generic, Mapping};
use crate::tables::revision_without;
use crate::vendor::Vendor;

/// Such a code opens, runs and counts 0. sysfs lists a common event exactly if the core has it,
/// but only those that the driver has a name for (`armv8_pmuv3_event_attrs`).
pub(super) fn arm_core_lacks_code(candidate: &Candidate<'_>) -> bool {
    let Some(view) = candidate.view() else { return false };
    if !view.is_arm_core() || candidate.attr.generic_hardware().is_some() {
        return false;
    }
    let code = candidate.attr.config & 0xffff;
    let has_name = match code {
        0x01..=0x1d | 0x1f..=0x30 => true,
        // Older drivers stop short of these.
        0x31..=0x3f
        | 0x4000..=0x4006
        | 0x4009..=0x400c
        | 0x400e
        | 0x4010..=0x4013
        | 0x4018..=0x401b
        | 0x4020..=0x4022
        | 0x4024..=0x4026 => candidate.host.kernel_is_at_least(6, 0),
        _ => false,
    };
    has_name && view.alias_with_code(code).is_none()
}

/// The revision of a POWER CPU on which the driver blacklists the event (`is_event_blacklisted`).
pub(super) fn revision_with_erratum(candidate: &Candidate<'_>) -> Option<&'static str> {
    let view = candidate.view().filter(|view| view.is_core && view.is_from(Vendor::Power) && view.sysfs().is_some())?;
    revision_without(&candidate.machine.cpu_ids().first()?.id, candidate.own_config(view)?)
}

/// POWER9 counts the events of its L2 and L3 caches in banks of four, and its driver takes a bank's others only
/// beside the one for PMC4 (`isa207_get_constraint`).
pub(super) fn needs_its_banks_last_event(candidate: &Candidate<'_>) -> bool {
    let Some(view) =
        candidate.view().filter(|view| view.known().is_some_and(|known| known.setting("cache-banks").is_some()))
    else {
        return false;
    };
    let value_of = |name| view.layout().get(name).map(|field| field.value_in(&candidate.attr.words()));
    candidate.attr.generic_hardware().is_none() && matches!(value_of("unit"), Some(6..=9)) && value_of("pmc") != Some(4)
}

/// Whether the driver maps a generic event; `None` if only an open can tell. A refusal for lack of
/// privilege comes before the driver is asked, and so hides its answer.
pub(super) fn driver_maps_generic(candidate: &Candidate<'_>) -> Option<bool> {
    match Generic::of(&candidate.attr)?.mapping_on(candidate.encoding.view()?) {
        Mapping::Bits(_) => Some(true),
        Mapping::Lacking => Some(false),
        Mapping::Unknown => None,
    }
}

/// Whether every core type that would count a generic event is known to lack it.
pub(super) fn no_core_maps_generic(candidate: &Candidate<'_>, catalog: &Catalog) -> bool {
    let Some((generic, view)) = Generic::of(&candidate.attr).zip(candidate.view()) else { return false };
    let cores = catalog.cores_behind(view);
    !cores.is_empty() && cores.iter().all(|core| generic.mapping_on(core) == Mapping::Lacking)
}
