//! All the PMUs of one machine.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use super::pairing::views_of;
use super::select::{Selection, select};
use super::view::{PmuView, Presence};
use crate::machine::Machine;
use crate::tables::{Tables, vendor_of_id};
use crate::vendor::Vendor;

/// Far more than the PMU names that there are; only globs could pass it.
const MOST_KEPT_SELECTIONS: usize = 4096;

/// A machine and the tables, with a view of each PMU that either knows.
#[derive(Debug)]
pub(crate) struct PmuSet {
    pub machine: Machine,
    pub tables: Tables,
    views: OnceLock<Vec<Arc<PmuView>>>,
    alike_views: OnceLock<Vec<Vec<Arc<PmuView>>>>,
    /// Stands in for the core PMU when neither sysfs nor the tables have one.
    unknown_core: OnceLock<Arc<PmuView>>,
    /// Kept so that many names with another CPU's prefix share one copy of that CPU's views.
    selections: Mutex<HashMap<String, Arc<Selection>>>,
}

/// Divides PMUs into runs that answer to the same names. A server has dozens of such instances.
pub(crate) fn alike(views: &[Arc<PmuView>]) -> impl Iterator<Item = &[Arc<PmuView>]> {
    views.chunk_by(|a, b| a.has_same_events_as(b) && b.alias_names().next().is_none())
}

impl PmuSet {
    pub fn new(machine: Machine, tables: Tables) -> Self {
        Self {
            machine,
            tables,
            views: OnceLock::new(),
            alike_views: OnceLock::new(),
            unknown_core: OnceLock::new(),
            selections: Mutex::default(),
        }
    }

    /// The machine's PMUs, then those that only its CPU's tables know.
    pub fn views(&self) -> &[Arc<PmuView>] {
        self.views.get_or_init(|| views_of(&self.machine, &self.tables))
    }

    /// The same, in runs that are [alike].
    pub fn alike_views(&self) -> impl Iterator<Item = &[Arc<PmuView>]> {
        self.alike_views.get_or_init(|| alike(self.views()).map(<[_]>::to_vec).collect()).iter().map(Vec::as_slice)
    }

    /// The core PMUs that the machine has CPUs for, or if it has none, those of its CPU's table.
    pub fn core_views(&self) -> impl Iterator<Item = &Arc<PmuView>> {
        let any_has_cpus = self.machine.core_pmus().any(|pmu| !pmu.has_no_cpus());
        self.all_core_views().filter(move |view| !any_has_cpus || !view.has_no_cpus())
    }

    fn all_core_views(&self) -> impl Iterator<Item = &Arc<PmuView>> {
        let has_own = self.machine.core_pmus().next().is_some();
        self.views().iter().filter(move |view| view.is_core && view.sysfs().is_some() == has_own && view.is_sound())
    }

    /// The cores that count a generic event of `view`. A hybrid CPU that is known only by its id has one
    /// view for the generic events of all its cores.
    pub fn cores_behind<'v>(&'v self, view: &'v PmuView) -> Vec<&'v PmuView> {
        let is_stand_in = view.model().is_none() && view.sysfs().is_none();
        if is_stand_in { self.core_views().map(|core| &**core).collect() } else { vec![view] }
    }

    /// Where a portable event or a built-in metric is defined. There is always at least one.
    pub fn cores_or_stand_in(&self) -> Vec<&Arc<PmuView>> {
        let cores: Vec<_> = self.core_views().collect();
        if cores.is_empty() { self.generic_views() } else { cores }
    }

    /// Where a generic hardware event or a raw code goes. There is always at least one.
    pub fn generic_views(&self) -> Vec<&Arc<PmuView>> {
        let cores: Vec<_> = self.core_views().collect();
        if cores.len() == 1 || self.has_typed_cores() {
            return cores;
        }
        let presence = if self.machine.has_sysfs { Presence::Absent } else { Presence::Assumed };
        vec![self.unknown_core.get_or_init(|| Arc::new(PmuView::new("cpu", true, presence, None, Vec::new())))]
    }

    /// Whether sysfs has several core PMUs, so that a generic event must carry the type of one.
    pub fn has_typed_cores(&self) -> bool {
        self.all_core_views().filter(|view| view.sysfs().is_some()).count() > 1
    }

    /// Who designed the machine's cores: `intel`, `amd`, `arm`, `powerpc`, `s390` or `riscv`.
    pub fn vendor(&self) -> Option<Vendor> {
        let by_table = self.views().iter().filter(|view| view.is_core).find_map(|view| view.model());
        by_table.and_then(|model| model.vendor).or_else(|| vendor_of_id(&self.machine.cpu_ids().first()?.id))
    }

    /// The PMUs that a name or a glob stands for.
    pub fn select(&self, typed: &str) -> Option<Arc<Selection>> {
        let mut kept = self.selections.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(selection) = kept.get(typed) {
            return Some(Arc::clone(selection));
        }
        let selection = Arc::new(select(self.views(), &self.tables, &typed.to_ascii_lowercase())?);
        if kept.len() < MOST_KEPT_SELECTIONS {
            kept.insert(typed.to_owned(), Arc::clone(&selection));
        }
        Some(selection)
    }
}

/// Divides views into families. The instances that sysfs lacks are a family of their own.
pub(crate) fn families(views: &[Arc<PmuView>]) -> impl Iterator<Item = &[Arc<PmuView>]> {
    views.chunk_by(|a, b| a.family == b.family && a.sysfs().is_some() == b.sysfs().is_some())
}
