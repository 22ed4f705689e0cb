//! A scripted kernel in which time passes: tasks run and migrate, counters are taken, and CPUs come and go.
//! It keeps the truth that readings are held against.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use super::script::Setup;
use crate::attr::Attr;
use crate::cpu_list::CpuList;
use crate::probe::kernel::{Behaviour, Condition, Experiment, GroupTotals, Kernel, Observation, OpenGroup, Refusal};
use crate::sys::Place;

pub const CPUS: usize = 8;
/// On each CPU.
pub const COUNTERS: usize = 8;
const TICK_NANOSECONDS: u64 = 4_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Happening {
    Ticks(usize),
    /// Another program pins events to so many of a CPU's counters.
    Hold {
        cpu: usize,
        counters: usize,
    },
    /// The CPU goes offline, or comes online.
    Switch {
        cpu: usize,
    },
    Migrate {
        thread: usize,
        cpu: usize,
    },
    StartThread {
        cpu: usize,
    },
    EndThread {
        thread: usize,
    },
}

pub struct World<'a> {
    setup: &'a Setup,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    is_hybrid: bool,
    online: [bool; CPUS],
    held: [usize; CPUS],
    soft_interrupts: [u64; CPUS],
    /// The CPU of each of the target's threads, unless it has ended.
    threads: Vec<Option<usize>>,
    groups: Vec<Group>,
    of_cpus: [u64; CPUS],
    of_threads: [u64; CPUS],
    turn: usize,
}

#[derive(Debug)]
struct Group {
    attrs: Vec<Attr>,
    place: Place,
    /// Those of its PMU.
    cpus: Option<CpuList>,
    is_enabled: bool,
    condition: Condition,
    /// The threads whose copy of a pinned group has lost its counter.
    evicted_from: Vec<usize>,
    instructions: u64,
    times: [u64; 2],
}

/// How often an event happens for each instruction.
pub fn rate_of(attr: &Attr) -> u64 {
    match attr.generic_hardware().map_or(attr.config, |(_, config)| config) {
        _ if *attr == Attr::dummy() => 0,
        0 | 0x3c | 0x76 => 2,
        1 | 0xc0 => 1,
        other => 3 + other % 5,
    }
}

impl<'a> World<'a> {
    /// The target starts with one thread, on CPU 0.
    pub fn new(setup: &'a Setup) -> Self {
        let online = std::array::from_fn(|cpu| setup.script.host.online_cpus.contains(cpu as u32));
        let world = Self {
            setup,
            state: Arc::new(Mutex::new(State {
                is_hybrid: setup.catalog.has_typed_cores(),
                online,
                threads: vec![Some(0)],
                ..State::default()
            })),
        };
        world.publish();
        world
    }

    /// The instructions on each CPU since the last call: of all that ran, and of the target's threads.
    pub fn take_work(&self) -> [[u64; CPUS]; 2] {
        let State { of_cpus, of_threads, .. } = &mut *self.state();
        [of_cpus, of_threads].map(std::mem::take)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn let_happen(&self, happening: Happening) {
        self.state().let_happen(happening);
        self.publish();
    }

    fn publish(&self) {
        let (state, root) = (self.state(), self.setup.system.path());
        let online: CpuList = (0..CPUS).filter(|&cpu| state.online[cpu]).map(|cpu| cpu as u32).collect();
        std::fs::write(root.join("sys/devices/system/cpu/online"), online.to_string()).unwrap();
        let (names, counts): (String, String) =
            (0..CPUS).map(|cpu| (format!(" CPU{cpu}"), format!(" {}", state.soft_interrupts[cpu]))).unzip();
        std::fs::write(root.join("proc/softirqs"), format!("{names}\nRCU:{counts}\n")).unwrap();
    }
}

impl State {
    fn let_happen(&mut self, happening: Happening) {
        match happening {
            Happening::Ticks(ticks) => (0..ticks).for_each(|_| self.tick()),
            Happening::Hold { cpu, counters } => self.held[cpu] = counters,
            Happening::Switch { cpu } => {
                self.online[cpu] ^= true;
                self.soft_interrupts[cpu] += 1;
                self.threads.iter_mut().flatten().filter(|own| **own == cpu).for_each(|own| *own = 0);
                // `perf_event_exit_cpu`
                let whole_cpu = Place::whole_cpu(cpu as u32);
                self.groups
                    .iter_mut()
                    .filter(|group| group.place == whole_cpu)
                    .for_each(|group| group.condition = Condition::Split);
            }
            Happening::Migrate { thread, cpu } if self.online[cpu] => {
                self.threads.get_mut(thread).into_iter().flatten().for_each(|own| *own = cpu);
            }
            Happening::StartThread { cpu } if self.online[cpu] => self.threads.push(Some(cpu)),
            Happening::EndThread { thread } => self.threads.get_mut(thread).into_iter().for_each(|own| *own = None),
            Happening::Migrate { .. } | Happening::StartThread { .. } => {}
        }
    }

    /// Each CPU has its own steady load, and on a hybrid CPU a thread is four times as fast on the first four.
    fn tick(&mut self) {
        self.turn += 1;
        for cpu in (0..CPUS).filter(|&cpu| self.online[cpu]).collect::<Vec<_>>() {
            let (of_cpu, of_thread) = (1000 << cpu, if self.is_hybrid { [4000, 1000][cpu / 4] } else { 2500 });
            self.soft_interrupts[cpu] += 1;
            self.of_cpus[cpu] += of_cpu;
            self.schedule(cpu, None, of_cpu);
            for thread in
                (0..self.threads.len()).filter(|&thread| self.threads[thread] == Some(cpu)).collect::<Vec<_>>()
            {
                self.of_threads[cpu] += of_thread;
                self.schedule(cpu, Some(thread), of_thread);
            }
        }
    }

    /// Pinned groups go first, and the others take turns at being next.
    fn schedule(&mut self, cpu: usize, thread: Option<usize>, instructions: u64) {
        let is_here = |group: &Group| group.place.cpu.is_none_or(|own| own as usize == cpu);
        let is_on = |group: &&mut Group| {
            let watches = thread.map_or_else(
                || group.place == Place::whole_cpu(cpu as u32),
                |thread| group.place.thread.is_some() && !group.evicted_from.contains(&thread),
            );
            watches && group.is_enabled && group.condition == Condition::Intact
        };
        let mut groups: Vec<_> = self.groups.iter_mut().filter(is_on).collect();
        let first = self.turn % groups.len().max(1);
        groups.rotate_left(first);
        groups.sort_by_key(|group| !group.attrs[0].pinned);
        let mut free = COUNTERS - self.held[cpu];
        for group in groups {
            let can_run = is_here(group) && group.cpus.as_ref().is_none_or(|cpus| cpus.contains(cpu as u32));
            let wanted = group.attrs.iter().filter(|attr| rate_of(attr) > 0).count();
            match thread {
                _ if !can_run => {}
                _ if wanted <= free => {
                    free -= wanted;
                    (group.instructions, group.times[1]) =
                        (group.instructions + instructions, group.times[1] + TICK_NANOSECONDS);
                }
                _ if !group.attrs[0].pinned => {}
                Some(thread @ 1..) => group.evicted_from.push(thread),
                _ => group.condition = Condition::Evicted,
            }
            group.times[0] += TICK_NANOSECONDS;
        }
    }
}

impl Kernel for World<'_> {
    fn open(&self, attrs: &[Attr], place: Place, behaviour: Behaviour) -> Result<Box<dyn OpenGroup>, Refusal> {
        self.setup.open(attrs, place, behaviour)?;
        let type_id = attrs[0].generic_hardware().map_or(attrs[0].type_id, |_| Some((attrs[0].config >> 32) as u32));
        let mut identities = self.setup.catalog.machine().core_pmus().filter_map(|pmu| pmu.identity());
        let cpus = identities.find(|own| Some(own.type_id) == type_id).and_then(|own| own.cpus.clone());
        let (mut state, (is_enabled, condition, evicted_from, instructions, times)) =
            (self.state(), Default::default());
        state.groups.push(Group {
            attrs: attrs.to_vec(),
            place,
            cpus,
            is_enabled,
            condition,
            evicted_from,
            instructions,
            times,
        });
        Ok(Box::new(Handle { state: Arc::clone(&self.state), group: state.groups.len() - 1 }))
    }

    fn run(&self, experiment: &Experiment<'_>) -> Result<Observation, Refusal> {
        self.setup.run(experiment)
    }
}

#[derive(Debug)]
struct Handle {
    state: Arc<Mutex<State>>,
    group: usize,
}

impl Handle {
    fn set_enabled(&self, is_enabled: bool) -> io::Result<()> {
        let group = &mut self.state.lock().unwrap().groups[self.group];
        group.is_enabled = is_enabled;
        // `_perf_event_enable`
        if is_enabled && group.condition == Condition::Evicted {
            (group.condition, group.evicted_from) = Default::default();
        }
        Ok(())
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.set_enabled(false).unwrap();
    }
}

impl OpenGroup for Handle {
    fn enable(&mut self) -> io::Result<()> {
        self.set_enabled(true)
    }

    fn disable(&mut self) -> io::Result<()> {
        self.set_enabled(false)
    }

    fn read(&mut self, totals: &mut GroupTotals) -> io::Result<Condition> {
        let group = &self.state.lock().unwrap().groups[self.group];
        if group.condition != Condition::Evicted {
            totals.set_times(group.times);
            totals
                .counts_mut()
                .iter_mut()
                .zip(&group.attrs)
                .for_each(|(count, attr)| *count = group.instructions * rate_of(attr));
        }
        // Nothing shows that a lone event has been stopped.
        Ok(if group.condition == Condition::Split && group.attrs.len() == 1 {
            Condition::Intact
        } else {
            group.condition
        })
    }

    fn descriptors(&self) -> Vec<std::os::fd::BorrowedFd<'_>> {
        Vec::new()
    }
}
