//! A made-up machine with a scripted kernel, and short ways to ask about it.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::{fs, io};

use tempfile::TempDir;

use super::drivers::Drivers;
use crate::machine::{CpuId, Host, MachineRecord, NoTracefs, Origin, System};
use crate::probe::kernel::{
    Behaviour, Condition, Experiment, GroupTotals, Kernel, Observation, OpenGroup, Refusal, Work,
};
use crate::sys::Place;
use crate::{Attr, Catalog, Cause, Demand, Machine, Prober, Status, Tables, Verdict};

#[path = "../../../tests/all/dump.rs"]
mod dump;

pub const SYSCALL_TRACEPOINT: u64 = 3;
/// What each scripted descriptor usually reads, and for how many nanoseconds it has run.
pub const EACH_COUNT: u64 = 1000;

/// The machine has eight CPUs: two packages of two cores with two threads each.
pub struct Script {
    /// One of `tests/machines`.
    pub machine: &'static str,
    /// Another CPU id than that machine's.
    pub cpu: Option<&'static str>,
    /// Files that it lacks here, by how their paths start.
    pub without: &'static [&'static str],
    /// Files under `/proc` and `/sys`, with their text.
    pub system_files: &'static [(&'static str, &'static str)],
    pub host: Host,
    /// Debian's kernel refuses everything above paranoid 2.
    pub is_debian: bool,
    pub refuses_all: Option<i32>,
    pub delivers_samples: bool,
    pub has_pebs: bool,
    pub has_tracefs: bool,
    /// The x86 event codes and unit masks that the hypervisor denies, and those that no program here brings about.
    pub filtered: &'static [u64],
    pub rare: &'static [u64],
    /// The host has no counter to spare, so everything stays at 0.
    pub counts_nothing: bool,
    /// A virtual machine that owns its PMU is running.
    pub has_mediated_guest: bool,
    /// A CPU on which no event opens, with the errno.
    pub broken_cpu: Option<(u32, i32)>,
    /// A longer group is refused, since one read could not hold it.
    pub longest_group: usize,
    /// The process's cpuset lacks this CPU and those above it.
    pub first_forbidden_cpu: u32,
    /// What every descriptor reads after each stop: its count, time enabled and time running.
    pub totals: &'static [[u64; 3]],
}

pub struct Setup {
    pub catalog: Catalog,
    pub script: Script,
    /// Every group that was asked for, opened or not.
    pub asked: Mutex<Vec<(Vec<Attr>, Place)>>,
    /// The last member of every group that was run.
    pub ran: Mutex<Vec<Attr>>,
    /// What the drivers logged, and the harm that they did.
    pub side_effects: Mutex<Vec<&'static str>>,
    pub system: TempDir,
}

impl Script {
    pub fn user(machine: &'static str, paranoid: i32) -> Self {
        let online_cpus = (0..8).collect();
        Self {
            machine,
            cpu: None,
            without: &[],
            system_files: &[],
            host: Host { kernel: "7.3.0".into(), paranoid: Some(paranoid), online_cpus, ..Host::default() },
            is_debian: true,
            refuses_all: None,
            delivers_samples: true,
            has_pebs: true,
            has_tracefs: true,
            filtered: &[],
            rare: &[],
            counts_nothing: false,
            has_mediated_guest: false,
            broken_cpu: None,
            longest_group: usize::MAX,
            first_forbidden_cpu: 8,
            totals: &[[EACH_COUNT; 3]],
        }
    }

    pub fn root(machine: &'static str) -> Self {
        Self::user(machine, 2).host(|host| (host.root, host.cap_perfmon, host.cap_sys_admin) = (true, true, true))
    }

    pub fn host(mut self, change: impl FnOnce(&mut Host)) -> Self {
        change(&mut self.host);
        self
    }

    pub fn in_guest(self) -> Self {
        self.host(|host| host.virtual_machine = true)
    }

    pub fn kernel(self, release: &str) -> Self {
        self.host(|host| host.kernel = release.to_owned())
    }

    pub fn build(self) -> Setup {
        let (cpus, files) = dump::read(self.machine);
        let cpus = self.cpu.map_or(cpus, |id| vec![(None, id.to_owned())]);
        let mut pmus: BTreeMap<String, BTreeMap<_, _>> = BTreeMap::new();
        for (pmu, file, text) in files {
            if !self.without.iter().any(|start| format!("{pmu}/{file}").starts_with(start)) {
                pmus.entry(pmu).or_default().insert(file, text);
            }
        }
        let tracepoints =
            [("sched:sched_switch", 1), ("sched:sched_wakeup", 2), ("syscalls:sys_enter_read", SYSCALL_TRACEPOINT)];
        let record = MachineRecord {
            constants: Default::default(),
            cpu_ids: cpus.into_iter().filter(|(_, id)| id != "none").map(|(pmu, id)| CpuId { pmu, id }).collect(),
            host: Some(self.host.clone()),
            pmus: Some(pmus),
            tracepoints: tracepoints.map(|(name, id)| (name.to_owned(), id)).into(),
            no_tracefs: (!self.has_tracefs).then_some(NoTracefs::Unmounted),
        };
        let (mut machine, system) = (Machine::from_record(record, Origin::Live), self.write_system());
        machine.system = System::under(system.path());
        let catalog = Catalog::new(machine, Tables::built_in()).unwrap();
        let (asked, ran, side_effects) = Default::default();
        Setup { catalog, script: self, asked, ran, side_effects, system }
    }

    fn write_system(&self) -> TempDir {
        let root = TempDir::new().unwrap();
        let write = |file: &str, text: &str| {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        write("proc/cpuinfo", "");
        for cpu in 0..8 {
            let topology = format!("sys/devices/system/cpu/cpu{cpu}/topology");
            write(&format!("{topology}/thread_siblings_list"), &format!("{}-{}", cpu & !1, cpu | 1));
            write(&format!("{topology}/core_siblings_list"), &format!("{}-{}", cpu & !3, cpu | 3));
        }
        self.system_files.iter().for_each(|(file, text)| write(file, text));
        root
    }
}

impl Setup {
    pub fn prober(&self) -> Prober<'_> {
        Prober::with_kernel(&self.catalog, self)
    }

    pub fn check_for(&self, name: &str, demand: Demand) -> Verdict {
        self.prober().check(&self.catalog.resolve(name).unwrap(), &demand)
    }

    pub fn check(&self, name: &str) -> Verdict {
        self.check_for(name, Demand::new())
    }

    /// The mark, the cause and the remedy's paranoid level.
    pub fn mark_for(&self, name: &str, demand: Demand) -> (Status, Option<Cause>, Option<i32>) {
        let verdict = self.check_for(name, demand);
        (verdict.status, verdict.cause(), verdict.remedy.and_then(|remedy| remedy.paranoid))
    }

    pub fn mark(&self, name: &str) -> (Status, Option<Cause>, Option<i32>) {
        self.mark_for(name, Demand::new())
    }

    /// The names of the groups that `fit` finds, which must hold all the events.
    pub fn fitted(&self, names: &[&str]) -> Vec<String> {
        let events: Vec<_> = names.iter().map(|name| self.catalog.resolve(name).unwrap()).collect();
        let fit = self.prober().fit(&events);
        assert!(!fit.planned && fit.left_out.is_empty(), "{fit:?}");
        fit.groups.into_iter().map(|group| group.name).collect()
    }

    /// Every attr that the kernel was given.
    pub fn opened(&self) -> Vec<Attr> {
        self.asked.lock().unwrap().iter().flat_map(|(group, _)| group.clone()).collect()
    }

    pub fn side_effects(&self) -> Vec<&'static str> {
        self.side_effects.lock().unwrap().clone()
    }
}

impl Kernel for Setup {
    fn open(&self, group: &[Attr], place: Place, _: Behaviour) -> Result<Box<dyn OpenGroup>, Refusal> {
        self.asked.lock().unwrap().push((group.to_vec(), place));
        for (member, attr) in group.iter().enumerate() {
            Drivers(self).open(attr, place, &group[..member]).map_err(|errno| Refusal { member, errno })?;
        }
        Ok(Box::new(ScriptedGroup { totals: self.script.totals, stops: 0 }))
    }

    fn run(&self, experiment: &Experiment<'_>) -> Result<Observation, Refusal> {
        self.open(experiment.group, experiment.place, Behaviour::default())?;
        self.ran.lock().unwrap().extend(experiment.group.last());
        // Work that is not pinned runs on CPU 0.
        let cpu = experiment.work_cpu.unwrap_or(0);
        if cpu >= self.script.first_forbidden_cpu && experiment.place.thread.is_some() {
            return Ok(Observation::CpuForbidden);
        }
        if !Drivers(self).schedules(experiment, cpu) {
            return Ok(Observation::NeverScheduled);
        }
        let has_buffer = experiment.work == Work::UntilSampled || experiment.tracing_member.is_some();
        let count = Drivers(self).count_of(&experiment.group[experiment.group.len() - 1]);
        Ok(Observation::Ran { count, recorded: has_buffer.then_some(self.script.delivers_samples) })
    }
}

#[derive(Debug)]
struct ScriptedGroup {
    totals: &'static [[u64; 3]],
    stops: usize,
}

impl OpenGroup for ScriptedGroup {
    fn enable(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn disable(&mut self) -> io::Result<()> {
        self.stops += 1;
        Ok(())
    }

    fn descriptors(&self) -> Vec<std::os::fd::BorrowedFd<'_>> {
        Vec::new()
    }

    /// Each member of a group counts one more than the one before it, so that they can be told apart.
    fn read(&mut self, words: &mut GroupTotals) -> io::Result<Condition> {
        let (header, counts) = words.0.split_at_mut(3);
        let totals = self.totals[self.stops.min(self.totals.len() - 1)];
        header.copy_from_slice(&totals);
        counts.iter_mut().zip(totals[0]..).for_each(|(word, count)| *word = count);
        Ok(Condition::Intact)
    }
}
