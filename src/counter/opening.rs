//! Carries out an open plan.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::joining::Bundle;
use super::running::{OpenGroups, RunningGroup};
use crate::attr::Attr;
use crate::cpu_list::CpuList;
use crate::machine::Host;
use crate::probe::{Behaviour, Kernel, OpenGroup, PlannedGroup, PlannedMember, Scope, anchors, event_of_hardware_set};
use crate::sys::Place;

/// How often a group is opened on a thread that keeps starting others meanwhile.
const MOST_TRIES: usize = 100;

pub(super) struct Opening<'a> {
    kernel: &'a dyn Kernel,
    host: &'a Host,
    behaviour: Behaviour,
    pub open: OpenGroups,
    /// The kernel's errno, by the position in the plan of each event that could not be opened.
    pub refusals: HashMap<usize, i32>,
    /// The positions of the events that have been opened somewhere.
    opened: HashSet<usize>,
    /// The clocks that are open already, by thread and CPUs.
    clock_sets: HashMap<(i32, CpuList), Range<usize>>,
    /// An event whose time the threads' clocks are to keep, where they would otherwise drift from the counters.
    clocks_beside: Option<Attr>,
}

impl<'a> Opening<'a> {
    pub fn new(kernel: &'a dyn Kernel, host: &'a Host, behaviour: Behaviour) -> Self {
        let (open, refusals, opened, clock_sets) = Default::default();
        Self { kernel, host, behaviour, open, refusals, opened, clock_sets, clocks_beside: None }
    }

    /// Each event is opened at all of its places or at none, since a part would pass for the whole. `followed`
    /// has the scopes whose own time is to be kept.
    pub fn open_all(&mut self, bundles: &[Bundle<'_>], followed: &[Option<&Scope>], is_for_next_command: bool) {
        let plan = || bundles.iter().flat_map(|bundle| bundle.groups.iter().copied());
        if is_for_next_command {
            // Otherwise a child could take the original events to its `exec`, and no later child would be counted.
            self.open.anchors = self.anchors(Place::THIS_THREAD);
            self.clocks_beside = event_of_hardware_set(self.host)
                .filter(|_| plan().any(|group| group.place.thread.is_some() && !group.is_software()));
        }
        let cgroup_places: HashSet<_> =
            plan().map(|group| group.place).filter(|place| place.cgroup.is_some()).collect();
        for place in cgroup_places {
            self.open.cgroup_time_refreshers.extend(self.kernel.open(&[Attr::dummy()], place, Behaviour::default()));
        }
        self.open.followers = followed.iter().map(|scope| scope.and_then(|scope| self.follow(scope).ok())).collect();
        for bundle in bundles {
            if bundle.groups.len() == 1 || self.add(&bundle.joined()).is_err() {
                bundle.groups.iter().for_each(|planned| self.add_or_refuse(planned));
            }
        }
        for position in plan().flat_map(served_by).filter(|position| !self.opened.contains(position)) {
            self.refusals.entry(position).or_insert(libc::ESRCH);
        }
        self.drop_refused();
    }

    /// Events that keep a thread's other events with that thread, for as long as they are open.
    fn anchors(&self, place: Place) -> Vec<Box<dyn OpenGroup>> {
        let open = |attr| self.kernel.open(&[attr], place, Behaviour::default());
        anchors(self.host, true).into_iter().flat_map(open).collect()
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
        let mut group = self.open_whole(planned)?;
        // A task that has inherited a pinned group may lose it, and the group's own times then stop too.
        group.may_lose_time =
            !planned.is_software() && planned.members[0].attr.pinned && self.behaviour.at(planned.place).inherit;
        if let Some(thread) =
            planned.place.thread.filter(|_| group.may_lose_time || planned.runs_on != self.host.online_cpus)
        {
            group.clocks = self.clocks_of(thread, &planned.runs_on)?;
            group.has_own_time = !self.host.kernel_is_at_least(6, 2) && self.clocks_beside.is_none();
        }
        self.open.groups.push(group);
        self.opened.extend(served_by(planned));
        Ok(())
    }

    /// If a thread starts another while its group is half open, the new thread inherits the half. The kernel then
    /// refuses every read until that thread exits, and the other members too if it has swapped the two threads' sets.
    fn open_whole(&self, planned: &PlannedGroup) -> Result<RunningGroup, i32> {
        let PlannedGroup { members, place, .. } = planned;
        let can_be_torn = self.behaviour.inherit && members.len() > 1 && place.thread.is_some_and(|thread| thread != 0);
        if !can_be_torn {
            return self.open_at(planned);
        }
        let _anchors = self.anchors(*place);
        for _ in 0..MOST_TRIES {
            let mut group = self.open_at(planned)?;
            if !group.stays_torn() {
                return Ok(group);
            }
        }
        Err(libc::ECHILD)
    }

    fn open_at(&self, planned: &PlannedGroup) -> Result<RunningGroup, i32> {
        let (members, place) = (planned.members.iter(), planned.place);
        let behaviour = self.behaviour.at(place);
        // The CPU's registers have the whole count only of a group that follows the calling thread alone.
        let opened = if place.thread == Some(0) && behaviour == Behaviour::default() {
            let attrs: Vec<_> = members.map(PlannedMember::attr_for_own_thread).collect();
            self.kernel.open_own(&attrs, place, Some(&planned.runs_on).filter(|&cpus| *cpus != self.host.online_cpus))
        } else {
            self.kernel.open(&Vec::from_iter(members.map(|member| member.attr)), place, behaviour)
        };
        let events = opened.map_err(|refusal| match refusal.errno {
            // The thread has exited since the leader was opened.
            libc::ENODEV if refusal.member > 0 && place.thread.is_some() => libc::ESRCH,
            errno => errno,
        })?;
        Ok(RunningGroup::new(events, planned, behaviour.starts_at_exec))
    }

    /// The clocks of a scope's own time. On a CPU that is a pair, which the kernel splits if the CPU goes offline.
    fn follow(&mut self, scope: &Scope) -> Result<Range<usize>, i32> {
        let (first, online) = (self.open.clocks.len(), &self.host.online_cpus);
        let cgroup = if let Scope::Cgroup(cgroup, _) = scope { Some(cgroup.descriptor()) } else { None };
        for cpu in scope.cpus().into_iter().flat_map(CpuList::iter) {
            let place = Place { cgroup, ..Place::whole_cpu(cpu) };
            self.open.clocks.push(self.open_at(&PlannedGroup::of_dummies(2, place, CpuList::from_iter([cpu])))?);
        }
        for &thread in scope.threads() {
            let opened = match scope {
                Scope::ThreadsByCpu(_) => {
                    online.iter().try_for_each(|cpu| self.clocks_of(thread, &CpuList::from_iter([cpu])).map(drop))
                }
                _ => self.clocks_of(thread, online).map(drop),
            };
            opened.or_else(|errno| if errno == libc::ESRCH { Ok(()) } else { Err(errno) })?;
        }
        Ok(first..self.open.clocks.len())
    }

    /// The clocks of a thread's time on `cpus`.
    fn clocks_of(&mut self, thread: i32, cpus: &CpuList) -> Result<Range<usize>, i32> {
        let key = (thread, cpus.clone());
        if let Some(range) = self.clock_sets.get(&key) {
            return Ok(range.clone());
        }
        let clock_on = |cpu: Option<u32>| {
            let runs_on = cpu.map_or_else(|| cpus.clone(), |cpu| CpuList::from_iter([cpu]));
            let clock = PlannedGroup::of_dummies(1, Place { thread: Some(thread), cpu, cgroup: None }, runs_on);
            let Some(hardware) = self.clocks_beside else { return self.open_at(&clock) };
            let events = self.kernel.open_clock_beside(hardware, clock.place, self.behaviour);
            Ok(RunningGroup::new(events.map_err(|refusal| refusal.errno)?, &clock, self.behaviour.starts_at_exec))
        };
        let mut clocks = match cpus.len() > 1 && *cpus == self.host.online_cpus {
            true => vec![clock_on(None)?],
            false => cpus.iter().map(Some).map(clock_on).collect::<Result<_, _>>()?,
        };
        let first = self.open.clocks.len();
        self.open.clocks.append(&mut clocks);
        self.clock_sets.insert(key, first..self.open.clocks.len());
        Ok(first..self.open.clocks.len())
    }
}

fn served_by(group: &PlannedGroup) -> impl Iterator<Item = usize> + '_ {
    group.members.iter().flat_map(|member| member.serves.iter().copied())
}
