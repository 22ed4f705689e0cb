//! A machine: this one, one that is described, or one that was recorded.

use std::collections::BTreeMap;
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use tiny_sort::stable::sort_by;

use super::constants::{self, Constants};
use super::cpu_id::{CpuId, CpuInfo};
use super::folder::{self, leads_nowhere};
use super::host::Host;
use super::pmu::Pmu;
use super::system::{CoreId, System, Unit};
use super::tracefs::{self, NoTracefs, Tracefs};
use crate::cpu_list::CpuList;
use crate::error::{Error, Warning, Warnings};
use crate::family::family_of;
use crate::{file, limits};

const DEVICES: &str = "/sys/bus/event_source/devices";
const ONLY_LINKS: &str = "the copy has only links that lead nowhere; copy what they point to, as with \
    `cp -r /sys/bus/event_source/devices/*/ FOLDER`";

/// Where knowledge of a machine comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Origin {
    /// The machine that this program runs on. Only its events are ever opened.
    Live,
    /// Another machine, described by a copy of its PMU folders or by its CPU id.
    Described,
    /// Another machine, or an earlier time, as a [`Snapshot`](crate::Snapshot) recorded it.
    Recorded,
}

/// A machine's PMUs, tracepoints and CPU. Give it to a [`Catalog`](crate::Catalog) to use them.
///
/// Files are read when first needed, and not again.
#[derive(Debug)]
pub struct Machine {
    origin: Origin,
    /// Core PMUs first, then by family and instance number.
    pub(crate) pmus: Vec<Arc<Pmu>>,
    /// False for a machine known by its CPU id alone.
    pub(crate) has_sysfs: bool,
    /// It is read for the live machine only.
    pub(crate) system: System,
    cpu_info: OnceLock<CpuInfo>,
    cpu_ids: OnceLock<Vec<CpuId>>,
    host: OnceLock<Option<Host>>,
    constants: OnceLock<Constants>,
    tracefs: OnceLock<Result<Tracefs, NoTracefs>>,
    warnings: Arc<Warnings>,
}

/// Describes a machine other than the plain [`Machine::live`].
///
/// ```
/// let zen5 = lspmu::Machine::builder().cpu("amdzen5").build()?;
/// assert_eq!(zen5.origin(), lspmu::report::Origin::Described);
/// # Ok::<(), lspmu::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MachineBuilder {
    sysfs: Option<PathBuf>,
    cpu_ids: Option<Vec<CpuId>>,
}

impl MachineBuilder {
    /// Reads the PMUs from `folder`, which stands for `/sys/bus/event_source/devices`.
    ///
    /// A real sysfs, wherever it is mounted, is this machine. A copy is another one.
    pub fn sysfs(mut self, folder: impl Into<PathBuf>) -> Self {
        self.sysfs = Some(folder.into());
        self
    }

    /// Sets the CPU: an id as perf writes it, or the name of a table.
    pub fn cpu(self, id: impl Into<String>) -> Self {
        self.with_id(CpuId { pmu: None, id: id.into() })
    }

    /// Sets the CPU behind one core PMU, for a machine with several core types.
    pub fn cpu_of_pmu(self, pmu: impl Into<String>, id: impl Into<String>) -> Self {
        self.with_id(CpuId { pmu: Some(pmu.into()), id: id.into() })
    }

    /// Leaves the CPU unidentified, so that no vendor table applies.
    pub fn no_cpu(mut self) -> Self {
        self.cpu_ids = Some(Vec::new());
        self
    }

    /// Takes ids as `--cpuid` does: each is a CPU's id or name, `none`, or `PMU=ID`. Only the last kind may repeat.
    pub fn cpus(self, ids: &[String]) -> Result<Self, Error> {
        if ids.iter().filter(|id| !id.contains('=')).count() > 1 {
            return Err(Error::Argument(
                "a machine has one --cpuid; for several core types give each as PMU=ID".into(),
            ));
        }
        Ok(ids.iter().fold(self, |machine, id| match id.split_once('=') {
            Some((pmu, id)) => machine.cpu_of_pmu(pmu.trim(), id.trim()),
            None if id.eq_ignore_ascii_case("none") => machine.no_cpu(),
            None => machine.cpu(id.trim()),
        }))
    }

    fn with_id(mut self, id: CpuId) -> Self {
        self.cpu_ids.get_or_insert_default().push(id);
        self
    }

    /// Finds the PMUs. Fails only if their folder cannot be listed, or has more than [`limits::PMUS`].
    pub fn build(self) -> Result<Machine, Error> {
        let names_a_cpu = self.cpu_ids.as_ref().is_some_and(|ids| !ids.is_empty());
        let mut machine = Machine::empty(Origin::Live);
        match &self.sysfs {
            Some(folder) => {
                if !rustix::fs::statfs(folder).is_ok_and(|fs| i128::from(fs.f_type) == i128::from(libc::SYSFS_MAGIC)) {
                    machine.origin = Origin::Described;
                }
                machine.read_pmus(folder)?;
            }
            None if names_a_cpu => (machine.origin, machine.has_sysfs) = (Origin::Described, false),
            None => match machine.read_pmus(Path::new(DEVICES)) {
                // Some sandboxes have no sysfs, and the generic events do not need it.
                Err(Error::Io { path, error })
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) =>
                {
                    machine.warnings.add(&path, error);
                }
                other => other?,
            },
        }
        if let Some(ids) = self.cpu_ids {
            let is_own = |given: &CpuId| machine.cpu_ids().iter().any(|own| own.id.eq_ignore_ascii_case(&given.id));
            if !ids.iter().all(is_own) {
                machine.origin = Origin::Described;
            }
            machine.cpu_ids = ids.into();
        }
        Ok(machine)
    }
}

/// A machine as a snapshot holds it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MachineRecord {
    pub cpu_ids: Vec<CpuId>,
    pub host: Option<Host>,
    #[serde(default)]
    pub constants: Constants,
    /// `None` for a machine known by its CPU id alone.
    pub pmus: Option<BTreeMap<String, folder::Files>>,
    pub tracepoints: tracefs::TracepointIds,
    pub no_tracefs: Option<NoTracefs>,
}

impl Machine {
    /// The machine that this program runs on.
    pub fn live() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Starts to describe another machine.
    pub fn builder() -> MachineBuilder {
        MachineBuilder::default()
    }

    /// Whether this is the machine that the program runs on.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// The kernel and privileges. `None` for a machine that is only described.
    pub fn host(&self) -> Option<&Host> {
        self.host.get_or_init(|| self.is_live().then(|| Host::read(&self.system, self.cpu_info()))).as_ref()
    }

    /// The id of each core type. Empty if the CPU is not identified.
    pub fn cpu_ids(&self) -> &[CpuId] {
        self.cpu_ids.get_or_init(|| if self.is_live() { self.find_cpu_ids() } else { Vec::new() })
    }

    /// The type number that sysfs has for a PMU.
    pub fn type_of_pmu(&self, name: &str) -> Option<u32> {
        Some(self.pmu(name)?.identity()?.type_id)
    }

    pub(crate) fn is_live(&self) -> bool {
        self.origin == Origin::Live
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.host().is_some_and(|host| host.virtual_machine)
    }

    /// What the `#` names of a metric's formula stand for.
    pub(crate) fn constants(&self) -> &Constants {
        self.constants.get_or_init(|| {
            let read = || Constants::read(&self.system, self.cpu_info(), constants::stated_tsc_hz());
            self.with_slots(if self.is_live() { read() } else { Constants::default() })
        })
    }

    fn with_slots(&self, constants: Constants) -> Constants {
        Constants { slots: self.core_pmus().next().and_then(|pmu| pmu.slots()), ..constants }
    }

    /// The online CPUs of the core that `cpu` is in. `None` unless the machine is live.
    pub(crate) fn cpus_sharing_core(&self, cpu: u32) -> Option<CpuList> {
        self.is_live().then(|| self.system.cpus_sharing(Unit::Core, cpu))?
    }

    pub(crate) fn capacity_of(&self, cpu: u32) -> Option<u32> {
        self.is_live().then(|| self.system.text(format!("sys/devices/system/cpu/cpu{cpu}/cpu_capacity")))??.parse().ok()
    }

    /// Where `cpu` is. As in perf, a number that the kernel does not give is 0.
    pub(crate) fn core_of(&self, cpu: u32) -> CoreId {
        let number = |file| self.system.text(format!("sys/devices/system/cpu/cpu{cpu}/topology/{file}"))?.parse().ok();
        let [socket, die, core] = ["physical_package_id", "die_id", "core_id"].map(|file| number(file).unwrap_or(0));
        CoreId { socket, die, core }
    }

    /// The name and the `identifier` of each PMU that has one.
    pub(crate) fn identified_pmus(&self) -> Vec<(&str, String)> {
        let on_a_soc = self.pmus.iter().filter(|pmu| pmu.may_be_on_a_soc());
        on_a_soc.filter_map(|pmu| Some((pmu.name.as_str(), pmu.text("identifier")?))).collect()
    }

    pub(crate) fn has_generic_core_driver(&self) -> bool {
        self.core_pmus().any(|pmu| pmu.has_generic_driver())
    }

    /// Whether the CPU is a RISC-V one whose counters cannot interrupt, or tell the modes apart.
    pub(crate) fn lacks_sscofpmf(&self) -> bool {
        self.is_live() && self.cpu_info().riscv_isa.as_ref().is_some_and(|isa| !isa.contains("_sscofpmf"))
    }

    pub(crate) fn warnings(&self) -> Vec<Warning> {
        self.warnings.all()
    }

    pub(crate) fn pmu(&self, name: &str) -> Option<&Arc<Pmu>> {
        self.pmus.iter().find(|pmu| pmu.name == name)
    }

    pub(crate) fn core_pmus(&self) -> impl Iterator<Item = &Arc<Pmu>> {
        self.pmus.iter().take_while(|pmu| pmu.is_core)
    }

    pub(crate) fn tracefs(&self) -> Result<&Tracefs, &NoTracefs> {
        let find = || match self.origin {
            Origin::Live if self.pmu("software").is_some() && self.pmu("tracepoint").is_none() => {
                Err(NoTracefs::NotInKernel)
            }
            Origin::Live => Tracefs::find(&self.warnings),
            _ => Err(NoTracefs::NotDescribed),
        };
        self.tracefs.get_or_init(find).as_ref()
    }

    pub(crate) fn record(&self) -> MachineRecord {
        let ids = |tracefs: &Tracefs| {
            tracefs.names().into_iter().filter_map(|name| tracefs.id(&name).map(|id| (name, id))).collect()
        };
        MachineRecord {
            cpu_ids: self.cpu_ids().to_vec(),
            host: self.host().cloned(),
            constants: self.constants().clone(),
            pmus: self.has_sysfs.then(|| self.pmus.iter().map(|pmu| (pmu.name.clone(), pmu.record())).collect()),
            tracepoints: self.tracefs().map(ids).unwrap_or_default(),
            no_tracefs: self.tracefs().err().cloned(),
        }
    }

    pub(crate) fn from_record(record: MachineRecord, origin: Origin) -> Self {
        let mut machine = Self {
            has_sysfs: record.pmus.is_some(),
            cpu_ids: record.cpu_ids.into(),
            host: record.host.into(),
            tracefs: record.no_tracefs.map_or(Ok(Tracefs::Recorded(record.tracepoints)), Err).into(),
            ..Self::empty(origin)
        };
        let pmus = record.pmus.into_iter().flatten();
        machine.set_pmus(pmus.map(|(name, files)| (PathBuf::from(&name), name, Some(files))));
        machine.constants = machine.with_slots(record.constants).into();
        machine
    }

    fn empty(origin: Origin) -> Self {
        Self {
            origin,
            pmus: Vec::new(),
            has_sysfs: true,
            system: System::under("/"),
            cpu_info: OnceLock::new(),
            cpu_ids: OnceLock::new(),
            host: OnceLock::new(),
            constants: OnceLock::new(),
            tracefs: OnceLock::new(),
            warnings: Arc::default(),
        }
    }

    fn read_pmus(&mut self, folder: &Path) -> Result<(), Error> {
        let entries =
            folder.read_dir().and_then(|entries| entries.take(limits::PMUS + 1).collect::<Result<Vec<_>, _>>());
        let mut entries = entries.map_err(Error::io(folder))?;
        limits::at_most(limits::PMUS, entries.len(), "PMUs").map_err(|problem| Error::invalid(folder, problem))?;
        if !self.is_live() && !entries.is_empty() {
            entries.retain(|entry| {
                !entry.file_type().is_ok_and(|kind| kind.is_symlink()) || !leads_nowhere(&entry.path())
            });
            if entries.is_empty() {
                self.warnings.add(folder, ONLY_LINKS);
            }
        }
        self.set_pmus(
            entries.iter().map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned(), None)),
        );
        Ok(())
    }

    fn set_pmus(&mut self, pmus: impl Iterator<Item = (PathBuf, String, Option<folder::Files>)>) {
        self.pmus =
            pmus.filter_map(|(path, name, files)| Pmu::new(name, path, files, &self.warnings)).map(Arc::new).collect();
        // A shorter instance number is a smaller one.
        fn place(pmu: &Pmu) -> impl Ord {
            (!pmu.is_core, family_of(&pmu.name), pmu.name.len(), &pmu.name)
        }
        sort_by(&mut self.pmus, |a, b| place(a).cmp(&place(b)));
    }

    fn cpu_info(&self) -> &CpuInfo {
        self.cpu_info.get_or_init(|| {
            let path = &self.system.path("proc/cpuinfo");
            let parsed = file::open(path).map(|file| CpuInfo::parse(BufReader::with_capacity(2048, file)));
            parsed.inspect_err(|error| self.warnings.add(path, error)).unwrap_or_default()
        })
    }

    fn find_cpu_ids(&self) -> Vec<CpuId> {
        let Some((_, first)) = self.cpu_info().ids.first() else {
            return Vec::new();
        };
        // Only on Arm, whose ids are 64-bit MIDRs, do core PMUs differ in their id.
        if first.starts_with("0x00000000") {
            let ids: Vec<_> = self.core_pmus().filter_map(|pmu| self.arm_id_of(pmu)).collect();
            if !ids.is_empty() {
                return ids;
            }
        }
        // A POWER kernel that does not know its CPU offers only the architected events.
        let is_compat =
            |pmu: &Arc<Pmu>| pmu.driver_name().is_some_and(|name| name == "ISAv3" || name == "GENERIC_COMPAT");
        let id = if first.starts_with("0x") && self.pmu("cpu").is_some_and(is_compat) { "0x00ffffff" } else { first };
        vec![CpuId { pmu: None, id: id.to_owned() }]
    }

    /// The id of the first of a core PMU's CPUs that has one, in sysfs or else in cpuinfo.
    fn arm_id_of(&self, pmu: &Pmu) -> Option<CpuId> {
        let midr_of = |cpu: u32| {
            let in_sysfs = self.system.text(format!("sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1"));
            let listed = self.cpu_info().ids.iter().find(|(number, _)| *number == cpu);
            in_sysfs.or_else(|| listed.map(|(_, id)| id.clone()))
        };
        let id = pmu.identity()?.cpus.as_ref()?.iter().find_map(midr_of)?;
        Some(CpuId { pmu: Some(pmu.name.clone()), id })
    }
}
