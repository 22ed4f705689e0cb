//! The open plan as a program gets it that opens the events itself: a list of `perf_event_open` calls.

use std::ffi::c_ulong;
use std::sync::Arc;

use super::demand::Demand;
use super::kernel::Behaviour;
use super::open_plan::is_sampled;
use super::plan::{PlannedGroup, Scope, Target, anchors};
use super::prober::Prober;
use crate::attr::Attr;
use crate::cpu_list::CpuList;
use crate::encoding::{Encoding, Resolved};
use crate::error::Error;
use crate::machine::Cgroup;
use crate::sys::Place;
use crate::verdict::Verdict;

/// What [`Prober::plan`] plans for. The default is to count the calling thread.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PlanOptions {
    target: Target,
    demand: Demand,
    inherit: bool,
    lenient: bool,
}

impl PlanOptions {
    /// Counting the calling thread.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what is watched.
    pub fn target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Sets what each event must do: whether it samples, how often, and with which features. In a group the first
    /// member is sampled, and the others count. The target, and not [`Demand::system_wide`], says what is watched.
    pub fn demand(self, demand: Demand) -> Self {
        Self { demand, ..self }
    }

    /// Also follows the threads and children that the target goes on to start. A sampled event then gets a
    /// descriptor for each CPU, since the kernel maps no buffer for an inherited event that is on all of them.
    pub fn inherit(self, inherit: bool) -> Self {
        Self { inherit, ..self }
    }

    /// Carries on without the events that are not usable, and reports them as [`missing`](PlannedEvent::missing).
    pub fn lenient(self, lenient: bool) -> Self {
        Self { lenient, ..self }
    }
}

/// The descriptors that some events need. Made by [`Prober::plan`].
///
/// A plan for a cgroup keeps its folder open, so keep the plan until its descriptors are opened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The single events, in the order in which they were given, with each group, list and sum taken apart.
    pub events: Vec<PlannedEvent>,
    /// What to open, in this order. The members of a group follow their leader.
    pub descriptors: Vec<PlannedDescriptor>,
    _cgroup: Option<Arc<Cgroup>>,
}

/// A single event of a [`Plan`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedEvent {
    /// Its names, its scale and unit, and its weight if it is a member of a sum.
    pub event: Resolved,
    /// Which of the events given to [`Prober::plan`] it is, or is a part of.
    pub given_at: usize,
    /// Why it has no descriptors. Only a lenient plan has such events.
    pub missing: Option<Verdict>,
    /// Whether it watches all that runs on its CPUs. Some events can do no less, whatever the target.
    pub system_wide: bool,
    /// The CPUs on which it is watched, if those are fewer than the target's, as for one core type.
    pub only_on: Option<CpuList>,
    /// What the user should know about the way that it opens.
    pub notes: Vec<String>,
}

/// One call of `perf_event_open`, and what it is for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedDescriptor {
    /// The attr, whose type is always known. A leader is `disabled`, and enabling it starts its group.
    ///
    /// `read_format` asks for the times enabled and running, and in a group of several for the whole group.
    /// If `sample_period` is not 0 it samples, and a buffer can be mapped for it.
    pub attr: Attr,
    /// The `pid` argument: a thread, 0 for the calling one, -1 for all, or the descriptor of a cgroup's folder.
    pub pid: i32,
    /// The `cpu` argument: a CPU, or -1 for whichever the thread is on.
    pub cpu: i32,
    /// The position in [`Plan::descriptors`] of the one to pass as `group_fd`. `None` for a leader: pass -1.
    pub leader: Option<usize>,
    /// The `flags` argument: `PERF_FLAG_FD_CLOEXEC`, and for a cgroup `PERF_FLAG_PID_CGROUP`.
    pub flags: c_ulong,
    /// The positions in [`Plan::events`] of the events that it counts or samples for. An event's count is the sum
    /// over its descriptors. One that only helps others, such as an added `slots`, serves none, and must stay open.
    pub serves: Vec<usize>,
    /// The CPUs on which it can run. A thread's time on other CPUs adds to its time enabled, and not to its time
    /// running, so that difference is not multiplexing.
    pub runs_on: CpuList,
}

impl Prober<'_> {
    /// Works out every descriptor that `events` need, for a program that opens them itself.
    ///
    /// Each event is tried as [`check`](Self::check) tries it. The plan has a group for each core type and each
    /// PMU instance, the leaders that a driver demands, and each package-wide event once. [`Counters`](crate::Counters)
    /// go by the same rules.
    ///
    /// It fails if the target does not exist, or an event is not usable. An open can still fail later: with `ESRCH`
    /// for a thread that has exited, or `EACCES` for one that this user may not watch.
    ///
    /// ```
    /// use lspmu::{Catalog, Demand, PlanOptions, Prober, SampleFeature, Target};
    ///
    /// let catalog = Catalog::live()?;
    /// let events = [catalog.resolve("cycles")?, catalog.resolve("cpu-clock")?];
    /// let options = PlanOptions::new()
    ///     .target(Target::Process(std::process::id()))
    ///     .demand(Demand::new().frequency(99).with([SampleFeature::CallChain]))
    ///     .inherit(true)
    ///     .lenient(true); // carry on where there is no PMU
    /// for descriptor in Prober::new(&catalog).plan(&events, &options)?.descriptors {
    ///     println!("pid {}, CPU {}: {:?}", descriptor.pid, descriptor.cpu, descriptor.attr);
    /// }
    /// # Ok::<(), lspmu::Error>(())
    /// ```
    pub fn plan(&self, events: &[Resolved], options: &PlanOptions) -> Result<Plan, Error> {
        let behaviour = options.target.behaviour(options.inherit);
        let units: Vec<_> = events.iter().flat_map(Resolved::units).collect();
        let mut scope = Scope::of(&options.target, self.machine(), self.host())?;
        if behaviour.inherit && units.iter().any(|unit| is_sampled(unit, &options.demand)) {
            scope = scope.by_cpu();
        }
        let open_plan = self.plan_for(&units, &scope, |unit| match is_sampled(unit, &options.demand) {
            true => options.demand,
            false => options.demand.counting(),
        });

        let mut planned_events = Vec::new();
        let mut outcomes = open_plan.events.into_iter();
        for (given_at, given) in events.iter().enumerate() {
            for unit in given.units() {
                for (event, outcome) in unit.events().into_iter().zip(outcomes.by_ref()) {
                    let (coverage, notes, missing) = match outcome {
                        Ok(placed) => (placed.coverage, placed.notes, None),
                        Err(verdict) if options.lenient => (Default::default(), Vec::new(), Some(*verdict)),
                        Err(verdict) => return Err(Error::Unusable { event: unit.input.clone(), verdict }),
                    };
                    let (event, system_wide, only_on) = (event.clone(), coverage.system_wide, coverage.only_on);
                    planned_events.push(PlannedEvent { event, given_at, missing, system_wide, only_on, notes });
                }
            }
        }

        let mut descriptors = Vec::new();
        for group in &open_plan.groups {
            add_group(&mut descriptors, group, behaviour);
        }
        if options.target == Target::NextCommand && descriptors.iter().any(|descriptor| descriptor.attr.enable_on_exec)
        {
            descriptors.extend(self.anchors_for(&planned_events));
        }
        let cgroup = if let Scope::Cgroup(cgroup, _) = scope { Some(cgroup) } else { None };
        Ok(Plan { events: planned_events, descriptors, _cgroup: cgroup })
    }

    fn anchors_for(&self, events: &[PlannedEvent]) -> impl Iterator<Item = PlannedDescriptor> {
        let usable = events.iter().filter(|planned| planned.missing.is_none());
        let uses_a_core = usable.flat_map(|planned| &planned.event.encodings).any(Encoding::is_core);
        let (pid, cpu, flags) = Place::THIS_THREAD.arguments();
        anchors(self.host(), uses_a_core).into_iter().map(move |attr| PlannedDescriptor {
            attr: Behaviour::default().of_member(attr, 0, 1),
            pid,
            cpu,
            leader: None,
            flags,
            serves: Vec::new(),
            runs_on: self.host().online_cpus.clone(),
        })
    }
}

fn add_group(descriptors: &mut Vec<PlannedDescriptor>, group: &PlannedGroup, behaviour: Behaviour) {
    let behaviour = behaviour.at(group.place);
    let (pid, cpu, flags) = group.place.arguments();
    let leader = descriptors.len();
    for (position, member) in group.members.iter().enumerate() {
        descriptors.push(PlannedDescriptor {
            attr: behaviour.of_member(member.attr, position, group.members.len()),
            pid,
            cpu,
            leader: (position > 0).then_some(leader),
            flags,
            serves: member.serves.clone(),
            runs_on: group.runs_on.clone(),
        });
    }
}
