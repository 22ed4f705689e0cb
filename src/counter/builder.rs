//! Chooses what to count, and for whom.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::counters::Counters;
use super::formulas::Formulas;
use super::joining::Bundle;
use super::names::{Given, Names};
use super::opening::Opening;
use super::reading::Reading;
use super::running::OpenGroups;
use super::standing::Seen;
use super::sum::Sums;
use super::tally::Tally;
use super::times::{Stopwatch, TimeEvent};
use crate::catalog::Catalog;
use crate::cpu_list::CpuList;
use crate::encoding::Resolved;
use crate::error::Error;
use crate::machine::Machine;
use crate::probe::{Behaviour, Demand, OpenPlan, PlannedGroup, Prober, Scope, Target, late_refusal};
use crate::verdict::{Cause, Remedy, Verdict};

/// How often the counters of a process are opened, in the hope that it starts no thread meanwhile.
const MOST_OPENINGS: usize = 3;

/// Chooses events and a target for [`Counters`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CountersBuilder {
    names: Vec<Given>,
    metrics: Vec<String>,
    target: Target,
    inherit: bool,
    lenient: bool,
    by_cpu: bool,
}

impl Counters {
    /// Opens events for the calling thread on this machine, stopped.
    ///
    /// Fails if any cannot be opened, with the cause and its remedy.
    pub fn open(names: impl IntoIterator<Item: Into<String>>) -> Result<Self, Error> {
        Self::builder().events(names).open(&Catalog::live()?)
    }

    /// For another target, inheritance or lenient mode.
    pub fn builder() -> CountersBuilder {
        CountersBuilder::default()
    }
}

impl CountersBuilder {
    /// Adds an event, a `{group}` or a comma list, by any name that [`Catalog::resolve`] takes.
    ///
    /// `duration_time`, `user_time` and `system_time` give the elapsed time and the target's CPU time, in nanoseconds.
    pub fn event(mut self, name: impl Into<String>) -> Self {
        self.names.push(Given::Text(name.into()));
        self
    }

    /// Adds several.
    pub fn events(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.names.extend(names.into_iter().map(|name| Given::Text(name.into())));
        self
    }

    /// Adds an event, a group or a list that has been resolved for this machine.
    pub fn resolved(mut self, event: &Resolved) -> Self {
        self.names.push(Given::Resolved(event.clone().into()));
        self
    }

    /// Adds a metric, a group of them or a comma list, by any name that [`Catalog::resolve_metrics`] takes.
    /// [`Readings::metrics`](crate::Readings::metrics) gives the values. Their events' readings come after the others.
    ///
    /// ```
    /// use lspmu::{Catalog, Counters};
    ///
    /// let mut counters = Counters::builder().metric("ipc,cpus-utilized").lenient(true).open(&Catalog::live()?)?;
    /// let (_, readings) = counters.measure(|| vec![1_u8; 1 << 20])?;
    /// for metric in readings.metrics() {
    ///     println!("{}: {:?}", metric.name, metric.value.ok_or(metric.reason));
    /// }
    /// # Ok::<(), lspmu::Error>(())
    /// ```
    pub fn metric(self, name: impl Into<String>) -> Self {
        self.metrics([name])
    }

    /// Adds several.
    pub fn metrics(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.metrics.extend(names.into_iter().map(Into::into));
        self
    }

    /// Sets what is watched. The default is [`Target::ThisThread`].
    pub fn target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Also counts the threads and children that the target starts after the counters are opened.
    pub fn inherit(self, inherit: bool) -> Self {
        Self { inherit, ..self }
    }

    /// Carries on without the events and metrics that cannot be opened here, and reports them as
    /// [`missing`](Reading::missing). A name that does not resolve is still an error.
    pub fn lenient(self, lenient: bool) -> Self {
        Self { lenient, ..self }
    }

    /// Counts tasks on each CPU apart, for [`Counters::by_cpu`]. That takes descriptors for each CPU.
    pub fn by_cpu(self, by_cpu: bool) -> Self {
        Self { by_cpu, ..self }
    }

    /// Opens the counters, stopped.
    pub fn open(&self, catalog: &Catalog) -> Result<Counters, Error> {
        self.open_with(&Prober::new(catalog))
    }

    pub(crate) fn open_with(&self, prober: &Prober<'_>) -> Result<Counters, Error> {
        let mut scope = self.scope(prober)?;
        // Every name is resolved before any is opened, so that a typo is the first thing heard of.
        let mut names = Names::resolve(&self.names, prober, Demand::new().system_wide(scope.cpus().is_some()))?;
        let formulas = self.formulas(&mut names, &scope, prober)?;
        let mut counters = self.open_in(&scope, &names, prober)?;
        for openings in 1.. {
            let Some(grown) = self.with_new_threads(&scope, prober) else { break };
            if openings == MOST_OPENINGS {
                let note = "the process was starting threads as the counters were opened, so a few may be left out";
                counters.tally.shown.readings.iter_mut().for_each(|reading| reading.notes.push(note.to_owned()));
                break;
            }
            drop(counters);
            counters = self.open_in(&grown, &names, prober)?;
            scope = grown;
        }
        if let Some(formulas) = formulas {
            let readings = &mut counters.tally.shown.readings;
            readings.iter_mut().skip(formulas.first_reading).for_each(|reading| reading.for_metrics = true);
            readings.formulas = Some(Arc::new(formulas));
        }
        Ok(counters)
    }

    fn formulas(&self, names: &mut Names<'_>, scope: &Scope, prober: &Prober<'_>) -> Result<Option<Formulas>, Error> {
        if self.metrics.is_empty() {
            return Ok(None);
        }
        let formulas = Formulas::plan(&self.metrics, names, scope, prober)?;
        match formulas.metrics.iter().find_map(|metric| Some((metric, metric.needs.as_ref().err()?))) {
            Some((metric, verdict)) if !self.lenient => {
                Err(Error::Unusable { event: metric.full_name.clone(), verdict: verdict.clone() })
            }
            _ => Ok(Some(formulas)),
        }
    }

    fn scope(&self, prober: &Prober<'_>) -> Result<Scope, Error> {
        let scope = Scope::of(&self.target, prober.catalog.machine(), prober.host())?;
        Ok(if self.by_cpu { scope.by_cpu() } else { scope })
    }

    /// The scope as it is now, if it has threads that `opened` lacks. There is no telling whether such a thread
    /// has inherited the counters, so opening them for it alone could count it twice.
    fn with_new_threads(&self, opened: &Scope, prober: &Prober<'_>) -> Option<Scope> {
        if !self.inherit || !matches!(self.target, Target::Process(_) | Target::Processes(_)) {
            return None;
        }
        let known = BTreeSet::from_iter(opened.threads());
        self.scope(prober).ok().filter(|now| now.threads().iter().any(|thread| !known.contains(thread)))
    }

    fn open_in(&self, scope: &Scope, names: &Names<'_>, prober: &Prober<'_>) -> Result<Counters, Error> {
        let units: Vec<_> = names.events.iter().flat_map(|name| name.resolved.units()).collect();
        let quantities: Vec<_> = units.iter().flat_map(|unit| unit.quantities()).collect();
        let watched = scope.cpus().unwrap_or(&prober.host().online_cpus);
        let (mut events, groups) = describe(names, prober.plan_counting(&units, scope));
        self.refuse_unless_lenient(&units, &Sums::new(&quantities, &events, watched).readings)?;

        let open = self.carry_out(&groups, prober, &mut events);
        let mut shown = Sums::new(&quantities, &events, watched);
        self.refuse_unless_lenient(&units, &shown.readings)?;

        let stopwatch = match names.times.iter().all(|time| time.event == TimeEvent::Elapsed) {
            true => Stopwatch::default(),
            false => Stopwatch::with_cpu_time(&self.target, scope),
        };
        for time in &names.times {
            let reading = stopwatch.describe(&time.input, time.event);
            self.refuse_if_strict(&time.input, &reading)?;
            shown.insert(time.position, reading);
        }
        let times = names.times.iter().map(|time| (time.position, time.event)).collect();
        let has_parts = self.by_cpu || scope.cpus().is_some();
        let sockets = has_parts.then(|| sockets_of(watched, &open, prober.catalog.machine()));
        Ok(Counters {
            open,
            stopwatch,
            tally: Tally { seen: vec![Seen::default(); events.len()], events, shown, times },
            sockets,
        })
    }

    /// Opens a plan's groups, and marks as missing those of `events` that the kernel refuses.
    fn carry_out(&self, groups: &[PlannedGroup], prober: &Prober<'_>, events: &mut [Reading]) -> OpenGroups {
        let starts_at_exec = self.target == Target::NextCommand;
        let behaviour = Behaviour { inherit: self.inherit || starts_at_exec, starts_at_exec };
        let mut opening = Opening::new(prober.kernel, prober.host(), behaviour);
        opening.open_all(&match self.target {
            Target::ThisThread => Bundle::fewest(groups, prober),
            _ => Bundle::one_for_each(groups),
        });
        let is_for_other_process =
            matches!(self.target, Target::Process(_) | Target::Processes(_) | Target::Threads(_));
        for (&position, &errno) in &opening.refusals {
            events[position].missing = Some(match self.target {
                Target::Cgroup { .. } if errno == libc::ENOENT => cgroup_without_controller(),
                _ => late_refusal(errno, is_for_other_process, prober.host()),
            });
        }
        opening.open
    }

    /// `readings` has one for each single event and sum of `units`.
    fn refuse_unless_lenient(&self, units: &[&Resolved], readings: &[Reading]) -> Result<(), Error> {
        let unit_of_each = units.iter().flat_map(|unit| std::iter::repeat_n(unit, unit.quantities().len()));
        unit_of_each.zip(readings).try_for_each(|(unit, reading)| self.refuse_if_strict(&unit.input, reading))
    }

    fn refuse_if_strict(&self, event: &str, reading: &Reading) -> Result<(), Error> {
        match &reading.missing {
            Some(verdict) if !self.lenient => {
                Err(Error::Unusable { event: event.to_owned(), verdict: verdict.clone().into() })
            }
            _ => Ok(()),
        }
    }
}

/// A reading for each single event, with what the plan says of it, and the plan's groups.
fn describe(names: &Names<'_>, plan: OpenPlan) -> (Vec<Reading>, Vec<PlannedGroup>) {
    let mut readings = Vec::new();
    let mut planned = plan.events.into_iter();
    for name in &names.events {
        for event in name.resolved.events() {
            let mut reading = Reading::unopened(event);
            match planned.next() {
                Some(Ok(planned)) => reading.describe(event, planned),
                Some(Err(verdict)) => reading.missing = Some(name.unreadable.clone().unwrap_or(*verdict)),
                None => {}
            }
            readings.push(reading);
        }
    }
    for group in plan.groups.iter().filter(|group| group.members[0].attr.pinned) {
        group.members.iter().flat_map(|member| &member.serves).for_each(|&event| readings[event].is_pinned = true);
    }
    (readings, plan.groups)
}

/// cgroup2 gives every cgroup the controller, but only once some controller has been enabled at the root.
fn cgroup_without_controller() -> Verdict {
    let remedy = "enable any controller in the root cgroup's cgroup.subtree_control, as by writing `+pids` there";
    Verdict::unsupported(Cause::Rejected, "the cgroup does not have the perf_event controller")
        .answered(Some(libc::ENOENT))
        .with_remedy(Remedy::in_words(remedy))
}

/// The socket of each CPU that is watched, or on which a shared counter is read.
fn sockets_of(watched: &CpuList, open: &OpenGroups, machine: &Machine) -> BTreeMap<u32, u32> {
    let cpus: BTreeSet<_> = watched.iter().chain(open.groups.iter().filter_map(|group| group.place.cpu)).collect();
    cpus.into_iter().map(|cpu| (cpu, machine.package_of(cpu).unwrap_or(0))).collect()
}
