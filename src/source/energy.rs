//! RAPL's energy counters, under libpfm's names and the kernel's.

use std::sync::Arc;

use super::definition::{EventDef, Obstacle};
use super::note::Note;
use super::sysfs;
use crate::pmu::{PmuSet, PmuView};
use crate::vendor::Vendor;

const POWER: &str = "power";
/// The kernel gives every counter in units of 2^-32 joules.
const JOULES_PER_COUNT: f64 = 1.0 / (1_u64 << 32) as f64;

/// A part of the machine whose energy RAPL measures.
pub(crate) struct EnergyDomain {
    libpfm_name: &'static str,
    /// Its name and its code on the `power` PMU.
    alias: &'static str,
    code: u64,
    /// The PMU and the name that AMD's CPUs have for it instead.
    elsewhere: Option<(&'static str, &'static str)>,
    part: &'static str,
}

const DOMAINS: [EnergyDomain; 5] = [
    EnergyDomain {
        elsewhere: Some(("power_core", "energy-core")),
        ..EnergyDomain::new("RAPL_ENERGY_CORES", "energy-cores", 1, "the cores")
    },
    EnergyDomain::new("RAPL_ENERGY_PKG", "energy-pkg", 2, "the package"),
    EnergyDomain::new("RAPL_ENERGY_DRAM", "energy-ram", 3, "the memory"),
    EnergyDomain::new("RAPL_ENERGY_GPU", "energy-gpu", 4, "the built-in GPU"),
    EnergyDomain::new("RAPL_ENERGY_PSYS", "energy-psys", 5, "the whole platform"),
];

impl EnergyDomain {
    const fn new(libpfm_name: &'static str, alias: &'static str, code: u64, part: &'static str) -> Self {
        Self { libpfm_name, alias, code, elsewhere: None, part }
    }

    /// Whether sysfs lists the counter that libpfm has this name for. It reads no event's file.
    pub fn is_listed(pmus: &PmuSet, libpfm_name: &str) -> bool {
        let domain = DOMAINS.iter().find(|domain| domain.libpfm_name == libpfm_name);
        let mut places =
            domain.into_iter().flat_map(|domain| [(POWER, domain.alias)].into_iter().chain(domain.elsewhere));
        places.any(|(pmu, alias)| pmus.views().iter().any(|view| view.name == pmu && view.lists_alias(alias)))
    }

    /// The event of this name, and the PMU that has it.
    pub fn find<'p>(pmus: &'p PmuSet, name: &str) -> Option<(&'p Arc<PmuView>, EventDef)> {
        let is_named = |own: &str| own.eq_ignore_ascii_case(name);
        let domain = DOMAINS.iter().find(|domain| is_named(domain.libpfm_name) || is_named(domain.alias))?;
        let view_named = |pmu: &str| pmus.views().iter().find(|view| view.name == pmu && view.is_sound());
        let listed = |(pmu, alias)| view_named(pmu).and_then(|view| Some((view, sysfs::find(view, alias)?)));
        let elsewhere = domain.elsewhere.filter(|_| is_named(domain.libpfm_name));
        if let Some(found) = listed((POWER, domain.alias)).or_else(|| listed(elsewhere?)) {
            return Some(found);
        }
        // AMD's family 15h has a PMU of this name that is not RAPL.
        let is_rapl = |view: &&Arc<PmuView>| view.alias("power-pkg").is_none();
        let view = view_named(POWER).filter(is_rapl)?;
        Some((view, domain.unlisted_on(view, pmus.machine.is_virtual())))
    }

    /// The event on a `power` PMU that does not list it, or that is not in sysfs.
    fn unlisted_on(&self, view: &PmuView, is_virtual: bool) -> EventDef {
        let mut event = EventDef::raw(self.alias.to_owned(), self.code);
        (event.scale, event.unit) = (Some(JOULES_PER_COUNT), Some("Joules".to_owned()));
        let is_sure = view.sysfs().is_some() || view.is_from(Vendor::Amd);
        let machine = if is_virtual { "virtual machine" } else { "machine" };
        let note = if is_sure {
            Note::EnergyNotMeasured { part: self.part, machine }
        } else {
            Note::EnergyMayBeMeasured(self.part)
        };
        event.obstacle = is_sure.then(|| Obstacle::NoSuchCounter(note.to_string()));
        event.notes.push(note);
        event
    }
}
