//! Notices CPUs that go offline or come online while counters are open. No count shows either.

use std::collections::BTreeMap;

use crate::cpu_list::CpuList;
use crate::machine::System;

#[derive(Debug)]
pub(super) struct Hotplug {
    system: System,
    /// The CPUs that were online when the counters were planned.
    planned: CpuList,
    /// Those of them that have been offline since.
    lost: CpuList,
    /// The soft interrupts of each CPU without counters, as of the last look. A CPU takes some whenever it is online,
    /// which gives away one that has come and gone between two looks.
    interrupts: BTreeMap<u32, u64>,
    has_offline_cpus: bool,
}

/// What happened between two looks.
#[derive(Clone, Debug, Default)]
pub(super) struct Changes {
    pub went_offline: CpuList,
    /// They were planned for, have been offline, and have run since.
    pub came_back: CpuList,
    /// They were not planned for, and have run.
    pub are_new: CpuList,
}

impl Hotplug {
    pub fn new(system: &System, planned: CpuList, has_offline_cpus: bool) -> Self {
        Self {
            system: System::under(system.path("")),
            planned,
            lost: CpuList::default(),
            interrupts: BTreeMap::new(),
            has_offline_cpus,
        }
    }

    /// `stopped` are the CPUs whose counters the kernel is known to have stopped.
    pub fn look(&mut self, stopped: impl Iterator<Item = u32>) -> Changes {
        let online = self.system.cpu_list("online").unwrap_or_else(|| self.planned.clone());
        let gone = stopped.chain(self.planned.iter().filter(|&cpu| !online.contains(cpu)));
        let went_offline: CpuList = gone.filter(|&cpu| !self.lost.contains(cpu)).collect();
        let was_counted = |cpu: u32| self.planned.contains(cpu) && !self.lost.contains(cpu);

        self.has_offline_cpus |= !went_offline.is_empty();
        let now = if self.has_offline_cpus { self.system.soft_interrupts() } else { BTreeMap::new() };
        let interrupted = self.interrupts.iter().filter(|(cpu, before)| now.get(cpu).is_some_and(|now| now != *before));
        let have_run = online.iter().chain(interrupted.map(|(cpu, _)| *cpu)).filter(|&cpu| !was_counted(cpu));
        let (came_back, are_new): (Vec<_>, Vec<_>) = have_run.partition(|&cpu| self.planned.contains(cpu));

        (self.lost, self.interrupts) = (self.lost.union(&went_offline), now);
        Changes { went_offline, came_back: came_back.into_iter().collect(), are_new: are_new.into_iter().collect() }
    }
}

impl Changes {
    pub fn add(&mut self, later: &Self) {
        self.went_offline = self.went_offline.union(&later.went_offline);
        self.came_back = self.came_back.union(&later.came_back);
        self.are_new = self.are_new.union(&later.are_new);
    }
}
