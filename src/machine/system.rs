//! The files in which a running kernel describes the machine, other than those of the PMUs.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::Serialize;
use tiny_sort::stable::sort_by_key;

use crate::cpu_list::CpuList;
use crate::file::read_kernel_file;
use crate::text::{columns, lines_of};

/// The files in a CPU's folder that list the CPUs with which it shares some hardware.
const SHARING_LISTS: [&str; 5] = [
    "topology/thread_siblings_list",
    "topology/cluster_cpus_list",
    "cache/index3/shared_cpu_list",
    "topology/die_cpus_list",
    "topology/core_siblings_list",
];

/// Hardware that several CPUs share.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unit {
    Core,
    Die,
    Package,
}

/// A core, by the numbers in the `topology` folders of its CPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub struct CoreId {
    /// Its `physical_package_id`.
    pub socket: u32,
    /// Its `die_id`.
    pub die: u32,
    /// Its `core_id`.
    pub core: u32,
}

/// `/sys` and `/proc`, under a root that tests replace with a folder of their own.
#[derive(Debug)]
pub(crate) struct System {
    root: PathBuf,
    pci_devices: OnceLock<Option<String>>,
    /// By CPU. Each instance of each uncore PMU asks for the same ones.
    units: Mutex<HashMap<u32, Vec<CpuList>>>,
}

impl System {
    pub fn under(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), pci_devices: OnceLock::new(), units: Mutex::default() }
    }

    /// `relative` is a path with no slash at its start.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// `None` if the file is missing or cannot be read.
    pub fn text(&self, relative: impl AsRef<Path>) -> Option<String> {
        read_kernel_file(&self.path(relative)).ok()
    }

    /// `file` is below `/sys/devices/system/cpu`.
    pub fn cpu_list(&self, file: &str) -> Option<CpuList> {
        self.text(format!("sys/devices/system/cpu/{file}"))?.parse().ok()
    }

    /// The online CPUs that are in the same core, die or package as `cpu`, itself included.
    pub fn cpus_sharing(&self, unit: Unit, cpu: u32) -> Option<CpuList> {
        let list = match unit {
            Unit::Core => "thread_siblings_list",
            Unit::Die => "die_cpus_list",
            Unit::Package => "core_siblings_list",
        };
        self.cpu_list(&format!("cpu{cpu}/topology/{list}"))
    }

    /// The core, cluster, L3 cache, die and package that `cpu` belongs to, the smallest first.
    pub fn units_around(&self, cpu: u32) -> Vec<CpuList> {
        let read = || {
            let lists = SHARING_LISTS.iter().filter_map(|list| self.cpu_list(&format!("cpu{cpu}/{list}")));
            let mut units: Vec<_> = lists.collect();
            sort_by_key(&mut units, CpuList::len);
            units
        };
        self.units.lock().unwrap_or_else(PoisonError::into_inner).entry(cpu).or_insert_with(read).clone()
    }

    /// How many soft interrupts each CPU has taken. Unlike most files, this one has the CPUs that are offline too.
    pub fn soft_interrupts(&self) -> BTreeMap<u32, u64> {
        let text = std::fs::read_to_string(self.path("proc/softirqs")).unwrap_or_default();
        let mut lines = text.lines();
        let cpus = lines.next().unwrap_or_default().split_whitespace().filter_map(|cpu| cpu.get(3..)?.parse().ok());
        let mut totals: BTreeMap<_, _> = cpus.map(|cpu| (cpu, 0)).collect();
        for line in lines {
            let counts = line.split_whitespace().skip(1).map(|count| count.parse().unwrap_or(0));
            totals.values_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
        totals
    }

    /// Whether each core's second thread is kept offline.
    pub fn is_smt_off(&self) -> bool {
        self.text("sys/devices/system/cpu/smt/control").is_some_and(|state| state.ends_with("off"))
    }

    pub fn has_module(&self, name: &str) -> bool {
        self.path("sys/module").join(name.replace('-', "_")).exists()
    }

    /// Whether it is known to have no such device. `id` is the vendor's number and the device's, as in `808609a7`.
    pub fn lacks_pci_device(&self, id: &str) -> bool {
        let devices = self.pci_devices.get_or_init(|| std::fs::read_to_string(self.path("proc/bus/pci/devices")).ok());
        devices.as_ref().is_some_and(|devices| lines_of(devices).all(|device| columns::<3>(device)[1] != id))
    }
}
