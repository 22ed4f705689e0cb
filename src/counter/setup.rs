//! Opens the counters of one pass.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::builder::CountersBuilder;
use super::counters::Counters;
use super::cpu_time::{CpuTime, TimeEvent};
use super::joining::Bundle;
use super::layout::Layout;
use super::lookout::Lookout;
use super::opening::Opening;
use super::reading::Reading;
use super::readings::Readings;
use super::request::{Source, Unit};
use super::running::OpenGroups;
use super::stopwatch::Stopwatch;
use super::tally::{Tally, Tap};
use crate::cpu_list::CpuList;
use crate::error::Error;
use crate::machine::CoreId;
use crate::probe::{Behaviour, PlannedGroup, Prober, Role, Scope, Target, late_refusal};
use crate::verdict::{Cause, Remedy, Verdict};

/// How often the counters of a process are opened, in the hope that it starts no thread meanwhile.
const MOST_OPENINGS: usize = 3;

pub(super) struct Setup<'a> {
    pub options: &'a CountersBuilder,
    pub units: &'a [Unit],
    pub layout: &'a Arc<Layout>,
    /// The pass of each single event.
    pub of_events: &'a [usize],
    pub pass: usize,
    pub prober: &'a Prober<'a>,
}

impl CountersBuilder {
    fn targets(&self) -> Result<Vec<Target>, Error> {
        let cpus = match &self.target {
            Target::Cpus(cpus) => Some(cpus.clone()),
            Target::Cgroup { cpus, .. } => cpus.clone(),
            target if *target == Target::AllCpus || self.cgroups.is_empty() => None,
            _ => return Err(Error::Argument("events are counted for a cgroup only if the target is CPUs".to_owned())),
        };
        let cgroups = self.cgroups.iter().map(|path| Target::Cgroup { path: path.clone(), cpus: cpus.clone() });
        Ok([self.target.clone()].into_iter().chain(cgroups).collect())
    }

    /// The target and then each cgroup, as they are now.
    pub(super) fn scopes(&self, prober: &Prober<'_>) -> Result<Vec<Scope>, Error> {
        let scope_of = |target| Scope::of(target, prober.catalog.machine(), prober.host());
        self.targets()?
            .iter()
            .map(|target| Ok(if self.by_cpu { scope_of(target)?.by_cpu() } else { scope_of(target)? }))
            .collect()
    }
}

impl Setup<'_> {
    pub fn open(&self) -> Result<Counters, Error> {
        let mut scopes = self.options.scopes(self.prober)?;
        for _ in 1..MOST_OPENINGS {
            let counters = self.open_in(&scopes)?;
            match self.with_new_threads(&scopes) {
                Some(grown) => scopes = grown,
                None => return Ok(counters),
            }
        }
        let mut counters = self.open_in(&scopes)?;
        if self.with_new_threads(&scopes).is_some() {
            counters
                .tally
                .add_note("the process was starting threads as the counters were opened, so a few may be left out");
        }
        Ok(counters)
    }

    /// The scopes as they are now, if there are threads that `opened` lacks. There is no telling whether such a thread
    /// has inherited the counters, so opening them for it alone could count it twice.
    fn with_new_threads(&self, opened: &[Scope]) -> Option<Vec<Scope>> {
        if !self.options.inherit || !matches!(self.options.target, Target::Process(_) | Target::Processes(_)) {
            return None;
        }
        let known: HashSet<_> = opened[0].threads().iter().copied().collect();
        self.options
            .scopes(self.prober)
            .ok()
            .filter(|now| now[0].threads().iter().any(|thread| !known.contains(thread)))
    }

    fn open_in(&self, scopes: &[Scope]) -> Result<Counters, Error> {
        let (mut events, taps) = self.unopened();
        let mut cpu_times = Vec::new();
        for (index, (target, scope)) in self.options.targets()?.iter().zip(scopes).enumerate() {
            let is_wanted = |tap: &Tap| tap.scope == index && tap.time.is_some_and(|time| time != TimeEvent::Elapsed);
            let cpu_time =
                taps.iter().flatten().any(is_wanted).then(|| CpuTime::of(target, scope, self.options.inherit));
            for (event, _) in events.iter_mut().zip(&taps).filter(|(_, tap)| tap.as_ref().is_some_and(is_wanted)) {
                cpu_time.iter().for_each(|cpu_time| cpu_time.describe(event));
            }
            cpu_times.push(cpu_time);
        }
        let groups: Vec<_> =
            (0..scopes.len()).flat_map(|scope| self.plan(scope, &scopes[scope], &mut events)).collect();
        self.refuse_unless_lenient(&events)?;

        // The target's own time is what its CPU time, and a count on some of its CPUs, are held against.
        let is_timed = |scope: usize| {
            let is_limited = |(event, tap): (&Reading, &Option<Tap>)| {
                tap.is_some_and(|tap| tap.scope == scope) && event.only_on().is_some()
            };
            scopes[scope].cpus().is_some()
                || cpu_times[scope].is_some()
                || self.options.target != Target::ThisThread && events.iter().zip(&taps).any(is_limited)
        };
        let followed: Vec<_> = (0..scopes.len()).map(|scope| is_timed(scope).then_some(&scopes[scope])).collect();
        let open = self.carry_out(&groups, &followed, &mut events);
        self.refuse_unless_lenient(&events)?;
        Ok(Counters {
            cores: (self.options.by_cpu || scopes[0].cpus().is_some()).then(|| self.cores_of(&open)),
            lookout: Lookout::new(&self.options.target, &scopes[0], self.behaviour(), &open, self.prober),
            tally: Tally::new(Readings::new(events, Arc::clone(self.layout), Duration::ZERO, None), taps, &open),
            stopwatch: Stopwatch::new(cpu_times),
            quickest_read: Duration::MAX,
            open,
        })
    }

    fn behaviour(&self) -> Behaviour {
        self.options.target.behaviour(self.options.inherit)
    }

    /// A reading for each single event, and where its count comes from if that is in this pass.
    fn unopened(&self) -> (Vec<Reading>, Vec<Option<Tap>>) {
        let events =
            self.units.iter().flat_map(|unit| unit.resolved.events().into_iter().map(move |event| (unit, event)));
        let unopened = |((unit, event), &pass): ((&Unit, _), &usize)| {
            let (for_metrics, is_now) = (unit.for_metrics, pass == self.pass);
            let mut reading =
                Reading { for_metrics, pass: self.options.exact.then_some(pass), ..Reading::unopened(event) };
            let mut tap = Tap { scope: unit.scope, time: None };
            match &unit.source {
                Source::Kernel => {}
                Source::Time(time) => (reading.unit, tap.time) = (Some("ns".to_owned()), Some(*time)),
                Source::Unreadable(verdict) => reading.missing = Some((**verdict).clone()),
            }
            (reading, is_now.then_some(tap))
        };
        events.zip(self.of_events).map(unopened).unzip()
    }

    /// The groups of one scope that are opened in this pass. `events` get what the plan says of them.
    fn plan(&self, index: usize, scope: &Scope, events: &mut [Reading]) -> Vec<PlannedGroup> {
        let (mut units, mut planned, mut first) = (Vec::new(), Vec::new(), 0);
        for unit in self.units {
            let own: Vec<_> = (first..).zip(unit.resolved.events()).collect();
            first += own.len();
            let is_now = own.iter().any(|(position, _)| self.of_events[*position] == self.pass);
            if is_now && unit.scope == index && matches!(unit.source, Source::Kernel) {
                units.push(&unit.resolved);
                planned.extend(own);
            }
        }
        let mut plan = self.prober.plan_counting(&units, scope);
        for (&(position, event), outcome) in planned.iter().zip(plan.events) {
            match outcome {
                Ok(placed) => events[position].describe(event, placed),
                Err(verdict) => events[position].missing = Some(*verdict),
            }
        }
        // A sum may have members in other passes.
        for group in &mut plan.groups {
            group.members.retain_mut(|member| {
                let only_helps = member.serves.is_empty() || member.role == Role::Slots;
                member.serves.iter_mut().for_each(|served| *served = planned[*served].0);
                member.serves.retain(|&position| self.of_events[position] == self.pass);
                only_helps || !member.serves.is_empty()
            });
        }
        plan.groups.retain(|group| group.members.iter().any(|member| !member.serves.is_empty()));
        plan.groups
    }

    /// Opens the groups, and marks as missing those of `events` that the kernel refuses.
    fn carry_out(&self, groups: &[PlannedGroup], followed: &[Option<&Scope>], events: &mut [Reading]) -> OpenGroups {
        let (prober, target) = (self.prober, &self.options.target);
        let mut opening = Opening::new(prober.kernel, prober.host(), self.behaviour());
        let bundles = match target {
            _ if self.options.exact => Bundle::one_for_each_pmu(groups),
            Target::ThisThread => Bundle::fewest(groups, prober),
            _ => Bundle::one_for_each(groups),
        };
        opening.open_all(&bundles, followed, *target == Target::NextCommand);
        let is_for_other_process = matches!(target, Target::Process(_) | Target::Processes(_) | Target::Threads(_));
        for (&position, &errno) in &opening.refusals {
            events[position].missing = Some(match errno {
                libc::ENOENT if events[position].cgroup().is_some() => cgroup_without_controller(),
                _ => late_refusal(errno, is_for_other_process, prober.host()),
            });
        }
        opening.open
    }

    fn refuse_unless_lenient(&self, events: &[Reading]) -> Result<(), Error> {
        let units = self.units.iter().filter(|_| !self.options.lenient).map(|unit| &unit.resolved);
        let unit_of_each = units.flat_map(|unit| std::iter::repeat_n(unit, unit.quantities().len()));
        unit_of_each.enumerate().try_for_each(|(quantity, unit)| match self.layout.reading(quantity, events).missing {
            Some(verdict) => Err(Error::Unusable { event: unit.input.clone(), verdict: verdict.into() }),
            None => Ok(()),
        })
    }

    /// The core of each CPU that is watched, or on which a shared counter is read.
    fn cores_of(&self, open: &OpenGroups) -> BTreeMap<u32, CoreId> {
        let cpus: CpuList =
            self.layout.watched.iter().chain(open.groups.iter().filter_map(|group| group.place.cpu)).collect();
        cpus.iter().map(|cpu| (cpu, self.prober.catalog.machine().core_of(cpu))).collect()
    }
}

/// cgroup2 gives every cgroup the controller, but only once some controller has been enabled at the root.
fn cgroup_without_controller() -> Verdict {
    let remedy = "enable any controller in the root cgroup's cgroup.subtree_control, as by writing `+pids` there";
    Verdict::unsupported(Cause::Rejected, "the cgroup does not have the perf_event controller")
        .answered(Some(libc::ENOENT))
        .with_remedy(Remedy::in_words(remedy))
}
