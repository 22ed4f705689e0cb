//! Carries out an open plan.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::running::RunningGroup;
use crate::attr::{Attr, TYPE_SOFTWARE};
use crate::cpu_list::CpuList;
use crate::probe::{Behaviour, Kernel, PlannedGroup};
use crate::sys::Place;

/// `PERF_COUNT_SW_DUMMY`: it counts nothing, but its time is kept like any event's.
const DUMMY: u64 = 9;

pub(super) struct Opening<'a> {
    kernel: &'a dyn Kernel,
    online: &'a CpuList,
    behaviour: Behaviour,
    pub groups: Vec<RunningGroup>,
    pub clocks: Vec<RunningGroup>,
    /// The kernel's errno, by the position in the plan of each event that could not be opened.
    pub refusals: HashMap<usize, i32>,
    /// The clocks that are open already, by thread and CPUs.
    clock_sets: HashMap<(i32, CpuList), Range<usize>>,
}

impl<'a> Opening<'a> {
    pub fn new(kernel: &'a dyn Kernel, online: &'a CpuList, behaviour: Behaviour) -> Self {
        let (groups, clocks) = (Vec::new(), Vec::new());
        Self { kernel, online, behaviour, groups, clocks, refusals: HashMap::new(), clock_sets: HashMap::new() }
    }

    /// Each event is opened at all of its places or at none, since a part would pass for the whole.
    pub fn open_all(&mut self, plan: &[PlannedGroup]) {
        let mut opened = HashSet::new();
        for planned in plan {
            if served_by(planned).all(|position| self.refusals.contains_key(&position)) {
                continue;
            }
            match self.open(planned) {
                Ok(group) => {
                    self.groups.push(group);
                    opened.extend(served_by(planned));
                }
                // The thread has exited since it was listed.
                Err(libc::ESRCH) => {}
                Err(errno) => {
                    self.refusals.extend(served_by(planned).map(|position| (position, errno)));
                    // Closing the parts at once leaves their descriptors for the events that follow.
                    self.drop_refused();
                }
            }
        }
        for position in plan.iter().flat_map(served_by).filter(|position| !opened.contains(position)) {
            self.refusals.entry(position).or_insert(libc::ESRCH);
        }
        self.drop_refused();
    }

    fn drop_refused(&mut self) {
        self.groups.retain_mut(|group| group.keep_serving(|position| !self.refusals.contains_key(&position)));
    }

    fn open(&mut self, planned: &PlannedGroup) -> Result<RunningGroup, i32> {
        let attrs: Vec<_> = planned.members.iter().map(|member| member.attr).collect();
        let serves = planned.members.iter().map(|member| member.serves.clone()).collect();
        let mut group = self.open_at(&attrs, serves, planned.place)?;
        if let Some(thread) = planned.place.thread.filter(|_| planned.runs_on != *self.online) {
            group.clocks = self.clocks_of(thread, &planned.runs_on)?;
        }
        Ok(group)
    }

    fn open_at(&self, attrs: &[Attr], serves: Vec<Vec<usize>>, place: Place) -> Result<RunningGroup, i32> {
        let behaviour = if place.thread.is_some() { self.behaviour } else { Behaviour::default() };
        let events = self.kernel.open(attrs, place, behaviour).map_err(|refusal| refusal.errno)?;
        Ok(RunningGroup::new(events, serves, behaviour.starts_at_exec))
    }

    /// The clocks of a thread's time on `cpus`.
    fn clocks_of(&mut self, thread: i32, cpus: &CpuList) -> Result<Range<usize>, i32> {
        let key = (thread, cpus.clone());
        if let Some(range) = self.clock_sets.get(&key) {
            return Ok(range.clone());
        }
        let clock = [Attr::of(TYPE_SOFTWARE, DUMMY).user_only()];
        let open_on =
            |cpu| self.open_at(&clock, vec![Vec::new()], Place { thread: Some(thread), cpu: Some(cpu), cgroup: None });
        let mut clocks = cpus.iter().map(open_on).collect::<Result<Vec<_>, _>>()?;
        let range = self.clocks.len()..self.clocks.len() + clocks.len();
        self.clocks.append(&mut clocks);
        self.clock_sets.insert(key, range.clone());
        Ok(range)
    }
}

fn served_by(group: &PlannedGroup) -> impl Iterator<Item = usize> + '_ {
    group.members.iter().flat_map(|member| member.serves.iter().copied())
}
