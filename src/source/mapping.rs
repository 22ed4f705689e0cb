//! What a core's driver counts when it is asked for a generic hardware or cache event.

use std::ops::Deref;

use super::vocabulary::Generic;
use crate::attr::{TYPE_CACHE, TYPE_HARDWARE};
use crate::bits::Words;
use crate::pmu::PmuView;
use crate::tables::GenericMap;

/// Arm's common events have codes below this, and a core need not implement them all.
const ARM_COMMON_EVENTS: u64 = 0x40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mapping {
    /// The driver counts the core's own event with these bits.
    Bits(Words),
    /// The driver refuses the event.
    Lacking,
    /// Only opening the event can tell.
    Unknown,
}

impl Generic {
    /// What the PMU's driver makes of this event. sysfs decides where it can, and otherwise the
    /// map of Linux 7.3 for the CPU does.
    pub fn mapping_on(self, view: &PmuView) -> Mapping {
        if !view.is_core || !matches!(self.type_id, TYPE_HARDWARE | TYPE_CACHE) {
            return Mapping::Unknown;
        }
        if let Some(mapping) = self.mapping_in_sysfs(view) {
            return mapping;
        }
        let Some(map) = view.generic_map() else { return Mapping::Unknown };
        for words in map.candidates(&self.name()) {
            match is_implemented(view, words[0]) {
                Some(true) => return Mapping::Bits(words),
                Some(false) => {}
                None => return Mapping::Unknown,
            }
        }
        Mapping::Lacking
    }

    /// Whether Linux 7.3 maps it on an x86 CPU's core, whatever the machine's own kernel does. A kernel
    /// that is older than a hybrid CPU calls both core types `cpu`.
    pub fn is_mapped_by_newest_x86_driver(self, view: &PmuView) -> bool {
        let names: &[&str] = if view.name == "cpu" { &["cpu", "cpu_core", "cpu_atom"] } else { &[&view.name] };
        let mut maps = names.iter().filter_map(|name| GenericMap::find(view.model().map(Deref::deref), &[name]));
        view.is_x86_core() && maps.any(|map| map.candidates(&self.name()).next().is_some())
    }

    fn mapping_in_sysfs(self, view: &PmuView) -> Option<Mapping> {
        let pmu = view.sysfs()?;
        if let Some(alias) = self.perf_names().iter().find_map(|name| pmu.alias(&name.to_ascii_lowercase())) {
            return Some(Mapping::Bits(alias.definition.words));
        }
        let is_lacking = match self.type_id {
            // The drivers of x86 and POWER list exactly the hardware events that they map.
            TYPE_HARDWARE => pmu.alias("cpu-cycles").is_some(),
            // Intel's driver maps no cache event on a CPU that is newer than it.
            _ => pmu.has_generic_driver(),
        };
        is_lacking.then_some(Mapping::Lacking)
    }
}

/// Whether the core has the event with this code. `None` if that is not known.
fn is_implemented(view: &PmuView, code: u64) -> Option<bool> {
    if !view.has_pmuv3_name() || code >= ARM_COMMON_EVENTS {
        return Some(true);
    }
    if view.is_arm_core() {
        return Some(view.alias_with_code(code).is_some());
    }
    // Many of Arm's tables leave the common events to sysfs, so a missing row proves nothing.
    let mut encodings = view.vendor_events().filter_map(|row| row.encode(view.layout()).ok());
    encodings.any(|definition| definition.words[0] == code).then_some(true)
}
