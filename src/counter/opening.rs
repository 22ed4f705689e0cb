//! Carries out an open plan.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::joining::Bundle;
use super::running::{OpenGroups, RunningGroup};
use crate::attr::{Attr, TYPE_BREAKPOINT, TYPE_SOFTWARE, TYPE_TRACEPOINT};
use crate::cpu_list::CpuList;
use crate::probe::{Behaviour, Kernel, OpenGroup, PlannedGroup};
use crate::sys::Place;

/// `PERF_COUNT_SW_DUMMY`: it counts nothing, but its time is kept like any event's.
const DUMMY: u64 = 9;
/// How often a group is opened on a thread that keeps starting others meanwhile.
const MOST_TRIES: usize = 100;

pub(super) struct Opening<'a> {
    kernel: &'a dyn Kernel,
    online: &'a CpuList,
    behaviour: Behaviour,
    pub open: OpenGroups,
    /// The kernel's errno, by the position in the plan of each event that could not be opened.
    pub refusals: HashMap<usize, i32>,
    /// The positions of the events that have been opened somewhere.
    opened: HashSet<usize>,
    /// The clocks that are open already, by thread and CPUs.
    clock_sets: HashMap<(i32, CpuList), Range<usize>>,
}

impl<'a> Opening<'a> {
    pub fn new(kernel: &'a dyn Kernel, online: &'a CpuList, behaviour: Behaviour) -> Self {
        let (open, refusals, opened, clock_sets) = Default::default();
        Self { kernel, online, behaviour, open, refusals, opened, clock_sets }
    }

    /// Each event is opened at all of its places or at none, since a part would pass for the whole.
    pub fn open_all(&mut self, bundles: &[Bundle<'_>]) {
        let plan = || bundles.iter().flat_map(|bundle| bundle.0.iter().copied());
        if self.behaviour.starts_at_exec {
            // Otherwise a child could take the original events to its `exec`, and no later child would be counted.
            let members = plan().filter(|group| group.place.thread.is_some()).flat_map(|group| &group.members);
            self.open.anchors = self.anchors(members.map(|member| member.attr), Place::THIS_THREAD);
        }
        let cgroup_places: HashSet<_> =
            plan().map(|group| group.place).filter(|place| place.cgroup.is_some()).collect();
        for place in cgroup_places {
            self.open.cgroup_winders.extend(self.kernel.open(&[dummy()], place, Behaviour::default()));
        }
        for bundle in bundles {
            if bundle.0.len() == 1 || self.add(&bundle.joined()).is_err() {
                bundle.0.iter().for_each(|planned| self.add_or_refuse(planned));
            }
        }
        for position in plan().flat_map(served_by).filter(|position| !self.opened.contains(position)) {
            self.refusals.entry(position).or_insert(libc::ESRCH);
        }
        self.drop_refused();
    }

    /// Events that keep a thread's other events, such as `attrs`, with that thread for as long as they are open.
    ///
    /// When the kernel switches between two tasks that have the same events, it swaps their sets to save time. An
    /// event that is not inherited makes the sets differ. Before Linux 6.2 hardware events are a set of their own,
    /// and need one too.
    fn anchors(&self, attrs: impl Iterator<Item = Attr>, place: Place) -> Vec<Box<dyn OpenGroup>> {
        let mut types = HashSet::from([TYPE_SOFTWARE, TYPE_TRACEPOINT, TYPE_BREAKPOINT].map(Some));
        let hardware = attrs.filter(|attr| types.insert(attr.type_id));
        hardware.chain([dummy()]).flat_map(|attr| self.kernel.open(&[attr], place, Behaviour::default())).collect()
    }

    fn add_or_refuse(&mut self, planned: &PlannedGroup) {
        if served_by(planned).all(|position| self.refusals.contains_key(&position)) {
            return;
        }
        match self.add(planned) {
            // The thread has exited since it was listed.
            Ok(()) | Err(libc::ESRCH) => {}
            Err(errno) => {
                self.refusals.extend(served_by(planned).map(|position| (position, errno)));
                // Closing the parts at once leaves their descriptors for the events that follow.
                self.drop_refused();
            }
        }
    }

    fn drop_refused(&mut self) {
        self.open.groups.retain_mut(|group| group.keep_serving(|position| !self.refusals.contains_key(&position)));
    }

    fn add(&mut self, planned: &PlannedGroup) -> Result<(), i32> {
        let attrs: Vec<_> = planned.members.iter().map(|member| member.attr).collect();
        let serves: Vec<_> = planned.members.iter().map(|member| member.serves.clone()).collect();
        let mut group = self.open_whole(&attrs, &serves, planned.place)?;
        if let Some(thread) = planned.place.thread.filter(|_| planned.runs_on != *self.online) {
            group.clocks = self.clocks_of(thread, &planned.runs_on)?;
        }
        self.open.groups.push(group);
        self.opened.extend(served_by(planned));
        Ok(())
    }

    /// If a thread starts another while its group is half open, the new thread inherits the half. The kernel then
    /// refuses every read until that thread exits, and the other members too if it has swapped the two threads' sets.
    fn open_whole(&self, attrs: &[Attr], serves: &[Vec<usize>], place: Place) -> Result<RunningGroup, i32> {
        let can_be_torn = self.behaviour.inherit && attrs.len() > 1 && place.thread.is_some_and(|thread| thread != 0);
        if !can_be_torn {
            return self.open_at(attrs, serves, place);
        }
        let _anchors = self.anchors(attrs.iter().copied(), place);
        for _ in 0..MOST_TRIES {
            let mut group = self.open_at(attrs, serves, place)?;
            if !group.stays_torn() {
                return Ok(group);
            }
        }
        Err(libc::ECHILD)
    }

    fn open_at(&self, attrs: &[Attr], serves: &[Vec<usize>], place: Place) -> Result<RunningGroup, i32> {
        let behaviour = if place.thread.is_some() { self.behaviour } else { Behaviour::default() };
        let events = self.kernel.open(attrs, place, behaviour).map_err(|refusal| match refusal.errno {
            // The thread has exited since the leader was opened.
            libc::ENODEV if refusal.member > 0 && place.thread.is_some() => libc::ESRCH,
            errno => errno,
        })?;
        Ok(RunningGroup::new(events, place, serves, behaviour.starts_at_exec))
    }

    /// The clocks of a thread's time on `cpus`.
    fn clocks_of(&mut self, thread: i32, cpus: &CpuList) -> Result<Range<usize>, i32> {
        let key = (thread, cpus.clone());
        if let Some(range) = self.clock_sets.get(&key) {
            return Ok(range.clone());
        }
        let on = |cpu| Place { thread: Some(thread), cpu: Some(cpu), cgroup: None };
        let clocks: Result<Vec<_>, _> =
            cpus.iter().map(|cpu| self.open_at(&[dummy()], &[Vec::new()], on(cpu))).collect();
        let first = self.open.clocks.len();
        self.open.clocks.append(&mut clocks?);
        self.clock_sets.insert(key, first..self.open.clocks.len());
        Ok(first..self.open.clocks.len())
    }
}

fn dummy() -> Attr {
    Attr::of(TYPE_SOFTWARE, DUMMY).user_only()
}

fn served_by(group: &PlannedGroup) -> impl Iterator<Item = usize> + '_ {
    group.members.iter().flat_map(|member| member.serves.iter().copied())
}
