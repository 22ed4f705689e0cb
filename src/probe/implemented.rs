//! What sysfs says of whether a core has an event, for when an open cannot tell.

use super::rules::Rules;
use crate::attr::TYPE_HARDWARE;
use crate::catalog::{Generic, Site};
use crate::machine::Alias;

/// The generic events that Arm's driver maps on every core, with the common events that it tries
/// for each (`armv8_pmuv3_perf_map` and `armv8_pmuv3_perf_cache_map`).
const ARM_GENERIC: [(&str, &[u64]); 21] = [
    ("cycles", &[0x11]),
    ("instructions", &[0x08]),
    ("cache-references", &[0x04]),
    ("cache-misses", &[0x03]),
    ("branch-instructions", &[0x21, 0x0c]),
    ("branch-misses", &[0x10]),
    ("bus-cycles", &[0x1d]),
    ("stalled-cycles-frontend", &[0x23]),
    ("stalled-cycles-backend", &[0x24]),
    ("L1-dcache-loads", &[0x04]),
    ("L1-dcache-load-misses", &[0x03]),
    ("L1-icache-loads", &[0x14]),
    ("L1-icache-load-misses", &[0x01]),
    ("dTLB-loads", &[0x25]),
    ("dTLB-load-misses", &[0x05]),
    ("iTLB-loads", &[0x26]),
    ("iTLB-load-misses", &[0x02]),
    ("LLC-loads", &[0x36]),
    ("LLC-load-misses", &[0x37]),
    ("branch-loads", &[0x12]),
    ("branch-load-misses", &[0x10]),
];

/// Cores for which the driver has more generic cache events than those (`PMUV3_INIT_MAP_EVENT`).
const ARM_CORES_WITH_OWN_MAPS: [&str; 7] =
    ["cortex_a35", "cortex_a53", "cortex_a57", "cortex_a72", "cortex_a73", "cavium_thunder", "brcm_vulcan"];

pub(super) fn is_arm_core(site: &Site) -> bool {
    site.is_core
        && site.name.starts_with("armv")
        && !site.name.starts_with("armv7")
        && site.alias_names().next().is_some()
}

fn alias_with_code(site: &Site, code: u64) -> Option<&Alias> {
    site.alias_names().filter_map(|name| site.alias(name)).find(|alias| alias.definition.words[0] == code)
}

pub(crate) fn arm_alias_behind(site: &Site, generic: Generic) -> Option<&Alias> {
    let (_, codes) = ARM_GENERIC.iter().find(|(name, _)| *name == generic.name()).filter(|_| is_arm_core(site))?;
    codes.iter().find_map(|&code| alias_with_code(site, code))
}

/// Such a code opens, runs and counts 0. sysfs lists a common event exactly if the core has it,
/// but only those that the driver has a name for (`armv8_pmuv3_event_attrs`).
pub(super) fn arm_core_lacks_code(rules: &Rules<'_>) -> bool {
    let Some(site) = rules.encoding.site().filter(|site| is_arm_core(site) && rules.attr.generic_hardware().is_none())
    else {
        return false;
    };
    let code = rules.attr.config & 0xffff;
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
        | 0x4024..=0x4026 => rules.host.kernel_is_at_least(6, 0),
        _ => false,
    };
    has_name && alias_with_code(site, code).is_none()
}

/// Whether the driver maps a generic event; `None` if only an open can tell. A refusal for lack of
/// privilege comes before the driver is asked, and so hides its answer.
pub(super) fn driver_maps_generic(rules: &Rules<'_>) -> Option<bool> {
    let (site, generic) = (rules.encoding.site()?, Generic::of(&rules.attr)?);
    if is_arm_core(site) {
        let has_own_map = ARM_CORES_WITH_OWN_MAPS.iter().any(|core| site.name.contains(core));
        return Some(arm_alias_behind(site, generic).is_some()).filter(|&is_mapped| is_mapped || !has_own_map);
    }
    // The x86 driver lists exactly the generic hardware events that it maps (`events_attr`).
    let lists_them = generic.type_id == TYPE_HARDWARE && site.is_x86_core() && site.alias("cpu-cycles").is_some();
    lists_them.then(|| generic.perf_names().iter().any(|name| site.alias(name).is_some()))
}
