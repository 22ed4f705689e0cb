//! The catalog itself: a machine together with the tables.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::attr::Attr;
use crate::error::{Error, Warning};
use crate::machine::{CpuId, Machine, Origin};
use crate::metric::MetricSet;
use crate::name::suggest;
use crate::pmu::{PmuSet, PmuView};
use crate::tables::{Tables, looks_like_an_id};
use crate::text::excerpt;
use crate::verdict::{Facility, Recording};

/// The events of one machine, and the names that they go by.
///
/// Making one is cheap: files and tables are read when first needed, and kept. It can be shared
/// between threads.
#[derive(Debug)]
pub struct Catalog {
    pub(super) pmu_set: PmuSet,

    pub(super) built_in_metrics: OnceLock<MetricSet>,
    pub(super) vendor_metrics: OnceLock<MetricSet>,
    pub(super) user_metrics: Arc<MetricSet>,
    tracepoints_by_id: OnceLock<HashMap<u64, String>>,
    /// The verdicts of a snapshot's machine.
    pub(crate) recording: Option<Recording>,
    /// Whether each event that a prober has run briefly counted. It is kept here so that all probers share it.
    pub(crate) brief_runs: Mutex<foldhash::HashMap<Attr, bool>>,
}

impl Catalog {
    /// This machine, with the built-in tables and any that the user imported.
    pub fn live() -> Result<Self, Error> {
        Self::new(Machine::live()?, Tables::load())
    }

    /// Any machine with any tables.
    ///
    /// Fails if the machine was given a CPU that is neither an id nor a known name.
    pub fn new(machine: Machine, tables: Tables) -> Result<Self, Error> {
        if machine.origin() == Origin::Described {
            machine.cpu_ids().iter().try_for_each(|id| check_cpu_id(id, &machine, &tables)).map_err(Error::Argument)?;
        }
        Ok(Self {
            pmu_set: PmuSet::new(machine, tables),

            built_in_metrics: OnceLock::new(),
            vendor_metrics: OnceLock::new(),
            user_metrics: Arc::default(),
            tracepoints_by_id: OnceLock::new(),
            recording: None,
            brief_runs: Mutex::default(),
        })
    }

    /// This machine as it is now, as after CPUs have come or gone, with the same metrics from files.
    pub fn renewed(&self) -> Result<Self, Error> {
        Ok(Self { user_metrics: Arc::clone(&self.user_metrics), ..Self::live()? })
    }

    /// The machine.
    pub fn machine(&self) -> &Machine {
        &self.pmu_set.machine
    }

    /// The tables.
    pub fn tables(&self) -> &Tables {
        &self.pmu_set.tables
    }

    /// The name of the table for a CPU id. `None` if the tables do not know that CPU.
    pub fn model_of(&self, cpu_id: &str) -> Option<String> {
        self.tables().model_for(cpu_id).map(|model| model.name.clone())
    }

    /// The damaged or unreadable files met so far, and a CPU id that seems to be in decimal. Since
    /// files are read late, ask last.
    pub fn warnings(&self) -> Vec<Warning> {
        [self.decimal_id_warnings(), self.machine().warnings(), self.tables().warnings()].concat()
    }

    /// `lscpu` prints a model in decimal, and an id has it in hex.
    fn decimal_id_warnings(&self) -> Vec<Warning> {
        let warning = |given: &CpuId| {
            let in_hex = self.tables().hex_spelling(&given.id)?;
            let model = self.model_of(&in_hex)?;
            let message =
                format!("an id has its model and stepping in hex; did you mean `{in_hex}`, which is {model}?");
            Some(Warning { path: given.id.clone(), message })
        };
        match self.machine().origin() {
            Origin::Described => self.machine().cpu_ids().iter().filter_map(warning).collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn views(&self) -> &[Arc<PmuView>] {
        self.pmu_set.views()
    }

    pub(crate) fn core_views(&self) -> impl Iterator<Item = &Arc<PmuView>> {
        self.pmu_set.core_views()
    }

    pub(crate) fn cores_behind<'v>(&'v self, view: &'v PmuView) -> Vec<&'v PmuView> {
        self.pmu_set.cores_behind(view)
    }

    pub(crate) fn has_typed_cores(&self) -> bool {
        self.pmu_set.has_typed_cores()
    }

    /// Whether the machine is virtual, and lacks what its CPU has on bare metal.
    pub(crate) fn is_hidden(&self, facility: Facility) -> bool {
        self.pmu_set.is_hidden(facility)
    }

    /// The `system:name` of a tracepoint. The first call reads every tracepoint's id.
    pub(super) fn tracepoint_with_id(&self, id: u64) -> Option<&str> {
        let tracefs = self.machine().tracefs().ok()?;
        let read_ids = || tracefs.names().into_iter().filter_map(|name| Some((tracefs.id(&name)?, name))).collect();
        self.tracepoints_by_id.get_or_init(read_ids).get(&id).map(String::as_str)
    }
}

/// Checks a CPU that the user gave.
fn check_cpu_id(given: &CpuId, machine: &Machine, tables: &Tables) -> Result<(), String> {
    if !looks_like_an_id(&given.id) && tables.model_for(&given.id).is_none() {
        if let Some(damage) = tables.warnings().first() {
            return Err(format!("no table that can be read is named `{}`; {damage}", excerpt(&given.id)));
        }
        let near = suggest::nearest(&given.id, tables.cpu_names().map(|(name, _)| (name, name)));
        let hint = match near.first() {
            Some(name) => format!("did you mean `{name}`?"),
            None => "`lspmu tables` lists them".to_owned(),
        };
        return Err(format!("`{}` is neither a CPU id nor the name of a table; {hint}", excerpt(&given.id)));
    }
    match &given.pmu {
        Some(pmu) if machine.has_sysfs && !machine.core_pmus().any(|core| core.name == *pmu) => {
            Err(format!("`{}` is not a core PMU of the machine", excerpt(pmu)))
        }
        _ => Ok(()),
    }
}
