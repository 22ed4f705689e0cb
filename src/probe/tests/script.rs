//! A kernel that answers as the drivers' source says, in the order of `perf_event_open`'s checks.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use libc::{EACCES, EINVAL, ENOENT, EOPNOTSUPP, EPERM};

use super::super::kernel::{Held, Kernel, Refusal, Run, Work};
use crate::machine::{MachineRecord, Pmu};
use crate::sys::Place;
use crate::{Attr, Catalog, CpuId, Host, Machine, Origin, Prober, Tables};

#[path = "../../../tests/all/dump.rs"]
mod dump;

const COUNTERS: usize = 6;
const RAW_SAMPLE: u64 = 1 << 10;
const SYSCALL_TRACEPOINT: u64 = 3;

pub struct Script {
    pub machine: &'static str,
    pub host: Host,
    /// Debian's kernel refuses everything above paranoid 2.
    pub is_debian: bool,
    pub refuses_all: Option<i32>,
    pub delivers_samples: bool,
}

pub struct Setup {
    pub catalog: Catalog,
    script: Script,
    opened: Mutex<Vec<Attr>>,
}

impl Script {
    pub fn user(machine: &'static str, paranoid: i32) -> Self {
        let host =
            Host { kernel: "7.3.0".into(), paranoid: Some(paranoid), online_cpus: (0..8).collect(), ..Host::default() };
        Self { machine, host, is_debian: true, refuses_all: None, delivers_samples: true }
    }

    pub fn root(machine: &'static str) -> Self {
        Self::user(machine, 2).host(|host| (host.root, host.cap_perfmon, host.cap_sys_admin) = (true, true, true))
    }

    pub fn host(mut self, change: impl FnOnce(&mut Host)) -> Self {
        change(&mut self.host);
        self
    }

    pub fn build(self) -> Setup {
        let (cpus, files) = dump::read(self.machine);
        let mut pmus: BTreeMap<String, BTreeMap<_, _>> = BTreeMap::new();
        for (pmu, file, text) in files {
            pmus.entry(pmu).or_default().insert(file, text);
        }
        let tracepoints =
            [("sched:sched_switch", 1), ("sched:sched_wakeup", 2), ("syscalls:sys_enter_read", SYSCALL_TRACEPOINT)];
        let record = MachineRecord {
            cpu_ids: cpus.into_iter().map(|(pmu, id)| CpuId { pmu, id }).collect(),
            host: Some(self.host.clone()),
            pmus: Some(pmus),
            tracepoints: tracepoints.map(|(name, id)| (name.to_owned(), id)).into(),
            no_tracefs: None,
        };
        let catalog = Catalog::new(Machine::from_record(record, Origin::Live), Tables::built_in()).unwrap();
        Setup { catalog, script: self, opened: Mutex::default() }
    }
}

impl Setup {
    pub fn prober(&self) -> Prober<'_> {
        Prober { catalog: &self.catalog, kernel: self, no_host: OnceLock::new() }
    }

    pub fn opened(&self) -> Vec<Attr> {
        self.opened.lock().unwrap().clone()
    }

    /// `perf_allow_kernel` and its kin.
    fn allow(&self, highest_level: i32, errno: i32) -> Result<(), i32> {
        let host = &self.script.host;
        refuse_if(!host.is_privileged() && host.paranoid > Some(highest_level), errno)
    }

    /// `perf_init_event`
    fn pmu_of(&self, attr: &Attr) -> Result<&Pmu, i32> {
        let machine = self.catalog.machine();
        let with_type =
            |type_id: u64| machine.pmus.iter().find(|pmu| u64::from(pmu.identity().unwrap().type_id) == type_id);
        let pmu = match attr.generic_hardware() {
            Some(_) if attr.config >> 32 == 0 => machine.core_pmus().next(),
            Some(_) => with_type(attr.config >> 32),
            None => with_type(attr.type_id.unwrap().into()),
        };
        pmu.map(|pmu| &**pmu).ok_or(ENOENT)
    }

    fn open_one(&self, attr: &Attr, place: Place, earlier: &[Attr]) -> Result<(), i32> {
        self.opened.lock().unwrap().push(*attr);
        let host = &self.script.host;
        self.script.refuses_all.map_or(Ok(()), Err)?;
        refuse_if(
            self.script.is_debian && host.paranoid > Some(2) && (!host.cap_sys_admin || host.user_namespace),
            EACCES,
        )?;
        if !attr.exclude_kernel {
            self.allow(1, EACCES)?;
        }
        let pmu = self.pmu_of(attr)?;
        self.event_init(pmu, attr, place, earlier)?;
        if place.thread.is_none() {
            self.allow(0, EACCES)?;
        }
        let is_other_hardware =
            |other: &Attr| self.pmu_of(other).is_ok_and(|other| other.name != pmu.name && is_hardware(other));
        refuse_if(is_hardware(pmu) && earlier.iter().any(is_other_hardware), EINVAL)
    }

    fn event_init(&self, pmu: &Pmu, attr: &Attr, place: Place, earlier: &[Attr]) -> Result<(), i32> {
        let samples = attr.sample_period != 0;
        let excludes = attr.exclude_user || attr.exclude_kernel || attr.exclude_hv;
        let cpus = pmu.identity().unwrap().cpus.as_ref();
        let is_elsewhere = place.cpu.zip(cpus).is_some_and(|(cpu, cpus)| !cpus.contains(cpu));
        match pmu.name.as_str() {
            "software" => Ok(()),
            // `perf_trace_event_perm`
            "tracepoint"
                if attr.sample_type & RAW_SAMPLE == 0
                    || attr.config == SYSCALL_TRACEPOINT && place.thread.is_some() =>
            {
                Ok(())
            }
            "tracepoint" => self.allow(-1, EPERM),
            // `msr_event_init`, and PERF_PMU_CAP_NO_EXCLUDE
            "msr" => refuse_if(samples || excludes, EINVAL),
            // `perf_ibs_init`
            "ibs_op" | "ibs_fetch" => refuse_if(attr.sample_period < 0x90 || excludes && attr.config2 & 1 == 0, EINVAL),
            // `arm_spe_pmu_event_init`
            "arm_spe_0" => refuse_if(is_elsewhere, ENOENT),
            // `m1_pmu_set_event_filter`, in a kernel that is not at EL2
            "apple_icestorm_pmu" => refuse_if(!attr.exclude_guest, EOPNOTSUPP),
            // `armpmu_event_init` and `__armv8_pmuv3_map_event`
            name if name.starts_with("armv8") => {
                let alias = |config| {
                    ["cpu_cycles", "inst_retired", "l1d_cache", "l1d_cache_refill"]
                        .get(config as usize)
                        .and_then(|name| pmu.alias(name))
                };
                refuse_if(
                    is_elsewhere || attr.generic_hardware().is_some_and(|(_, config)| alias(config).is_none()),
                    ENOENT,
                )
            }
            _ if pmu.is_core => refuse_if(is_elsewhere, ENOENT).and_then(|()| self.x86_init(pmu, attr, earlier)),
            // `uncore_pmu_event_init` and `rapl_pmu_event_init`
            _ => refuse_if(samples || excludes || place.cpu.is_none() || is_elsewhere, EINVAL),
        }
    }

    fn x86_init(&self, pmu: &Pmu, attr: &Attr, earlier: &[Attr]) -> Result<(), i32> {
        let samples = attr.sample_period != 0;
        // `x86_pmu_hw_config`
        refuse_if(attr.precise_ip > 2, EOPNOTSUPP)?;
        refuse_if(attr.precise_ip > 0 && !samples, EINVAL)?;
        // `forward_event_to_ibs`
        refuse_if(
            attr.precise_ip > 0 && self.catalog.machine().pmu("ibs_op").is_some() && attr.exclude_kernel,
            EINVAL,
        )?;
        // `set_ext_hw_attr`: there are no writes to the instruction TLB.
        refuse_if(attr.generic_hardware() == Some((3, 0x104)), EINVAL)?;
        // `intel_pmu_hw_config`
        if attr.generic_hardware().is_none() {
            let leader_is_slots =
                earlier.first().is_some_and(|leader| leader.config == 0x400 && leader.sample_period == 0);
            refuse_if(
                pmu.alias("slots").is_some() && attr.config & 0xf8ff == 0x8000 && (samples || !leader_is_slots),
                EINVAL,
            )?;
            if attr.config & 1 << 21 != 0 {
                self.allow(0, EACCES)?;
            }
        }
        // `validate_group`, which does not know of the watchdog
        refuse_if(self.counters_taken(earlier) >= COUNTERS, EINVAL)
    }

    fn counters_taken(&self, group: &[Attr]) -> usize {
        group.iter().filter(|attr| self.pmu_of(attr).is_ok_and(is_hardware)).count()
    }
}

fn is_hardware(pmu: &Pmu) -> bool {
    !["software", "tracepoint", "msr"].contains(&pmu.name.as_str())
}

fn refuse_if(condition: bool, errno: i32) -> Result<(), i32> {
    if condition { Err(errno) } else { Ok(()) }
}

impl Kernel for Setup {
    fn open(&self, group: &[Attr], place: Place) -> Result<Held, Refusal> {
        for (member, attr) in group.iter().enumerate() {
            self.open_one(attr, place, &group[..member]).map_err(|errno| Refusal { member, errno })?;
        }
        Ok(Held::new())
    }

    fn run(&self, group: &[Attr], place: Place, cpu: Option<u32>, work: Work) -> Result<Run, Refusal> {
        self.open(group, place)?;
        // Unpinned work runs on CPU 0.
        let runs_here = |attr: &Attr| {
            let pmu = self.pmu_of(attr).unwrap();
            !pmu.is_core || pmu.identity().unwrap().cpus.as_ref().is_none_or(|cpus| cpus.contains(cpu.unwrap_or(0)))
        };
        let free = COUNTERS - usize::from(self.script.host.nmi_watchdog == Some(true));
        Ok(Run {
            scheduled: group.iter().all(runs_here) && self.counters_taken(group) <= free,
            counts: vec![1_000_000; group.len()],
            sampled: (work == Work::UntilSampled).then_some(self.script.delivers_samples),
        })
    }
}
