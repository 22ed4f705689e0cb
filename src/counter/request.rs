//! Turns what a builder was given into the units that are opened, and the layout of their readings.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::cpu_time::TimeEvent;
use super::layout::{CountedMetric, Layout};
use crate::catalog::{Metric, Watching};
use crate::cpu_list::CpuList;
use crate::encoding::{Expansion, Identity, Resolved, Shape};
use crate::error::Error;
use crate::metric::Step;
use crate::name::{self, Item, Name};
use crate::probe::{Demand, Prober, Scope, Together};
use crate::text::excerpt;
use crate::verdict::{Status, Verdict};

/// An event, a group, a list or metrics, as the caller gave them.
#[derive(Clone, Debug)]
pub(super) enum Given {
    Text(String),
    Resolved(Box<Resolved>),
    Metrics(String),
}

/// A single event, a sum or a group.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    /// It has no encodings unless its source is the kernel.
    pub resolved: Resolved,
    pub source: Source,
    /// The position of what it watches among the scopes.
    pub scope: usize,
    pub for_metrics: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Source {
    Kernel,
    Time(TimeEvent),
    /// What may be a tracepoint, with why tracepoints cannot be read.
    Unreadable(Box<Verdict>),
}

pub(super) struct Request<'a> {
    prober: &'a Prober<'a>,
    scopes: &'a [Scope],
    /// The scope of what is being added.
    pub scope: usize,
    is_exact: bool,
    expansion: Expansion,
    /// The events that were asked for by name, each with its scope.
    named: HashSet<(usize, Identity)>,
    pub units: Vec<Unit>,
    pub layout: Layout,
    /// What belongs in one pass.
    pub sets: Vec<Together>,
}

impl<'a> Request<'a> {
    /// Each of `all` comes with its scope's position. The events of metrics go after the others.
    pub fn resolve(
        all: &[(usize, Given)],
        scopes: &'a [Scope],
        is_exact: bool,
        prober: &'a Prober<'a>,
    ) -> Result<Self, Error> {
        let watched = scopes[0].cpus().unwrap_or(&prober.host().online_cpus).clone();
        let (expansion, named, units, sets) = Default::default();
        let layout = Layout { watched, ..Layout::default() };
        let mut request = Self { prober, scopes, scope: 0, is_exact, expansion, named, units, layout, sets };
        let mut metrics = BTreeMap::<_, Vec<_>>::new();
        for (scope, given) in all {
            request.scope = *scope;
            match given {
                Given::Text(text) => request.add_text(text)?,
                Given::Resolved(resolved) => {
                    check_nesting(resolved).and_then(|()| request.add_named(resolved, &Source::Kernel))?
                }
                Given::Metrics(names) => metrics.entry(*scope).or_default().push(names.as_str()),
            }
        }

        for (scope, names) in metrics {
            request.scope = scope;
            request.add_metrics(&names)?;
        }
        Ok(request)
    }

    /// Each member of a list is resolved alone, so that one which cannot be counted takes no other with it.
    fn add_text(&mut self, text: &str) -> Result<(), Error> {
        let Ok(items) = name::parse(text) else { return self.add_part(text, text) };
        for item in items.iter() {
            match item {
                Item::Group { members, modifiers, .. }
                    if members.iter().any(|name| TimeEvent::named(name.text).is_some()) =>
                {
                    self.add_group_with_times(members, modifiers, text)?;
                }
                Item::Group { text: part, .. } | Item::Event(Name { text: part, .. }) => self.add_part(part, text)?,
            }
        }
        Ok(())
    }

    /// A time needs no counter, so it leaves its group. Its reading stays where it was written.
    fn add_group_with_times(&mut self, members: &[Name<'_>], modifiers: &str, whole: &str) -> Result<(), Error> {
        let (mut events, mut times, mut position) = (Vec::new(), Vec::new(), self.layout.shown.len());
        for member in members {
            let (resolved, source) = self.resolve_part(member.text, whole)?;
            match source {
                Source::Time(_) => times.push((member.text, position)),
                _ => events.push(member.text),
            }
            position += resolved.quantities().len();
        }
        if !events.is_empty() {
            let colon = if modifiers.is_empty() { "" } else { ":" };
            self.add_part(&format!("{{{}}}{colon}{modifiers}", events.join(",")), whole)?;
        }
        for (time, position) in times {
            self.add_part(time, whole)?;
            let position = position.min(self.layout.shown.len() - 1);
            self.layout.shown[position..].rotate_right(1);
        }
        Ok(())
    }

    fn add_part(&mut self, part: &str, whole: &str) -> Result<(), Error> {
        let (resolved, source) = self.resolve_part(part, whole)?;
        self.add_named(&resolved, &source)
    }

    /// Resolves `part` of the text `whole`, into which an error points.
    fn resolve_part(&self, part: &str, whole: &str) -> Result<(Resolved, Source), Error> {
        let named = |name: &str| Resolved { input: part.to_owned(), name: name.to_owned(), ..Resolved::default() };
        if let Some(time) = TimeEvent::named(part) {
            return Ok((named(time.name()), Source::Time(time)));
        }
        let mut error = match self.prober.catalog.resolve_with_unmeasurable(part) {
            Ok(resolved) => return Ok((resolved, Source::Kernel)),
            Err(error) => error,
        };
        match self.prober.explain(part, &error, &Demand::new().system_wide(self.scopes[0].cpus().is_some())) {
            Some(verdict) if verdict.status != Status::Incomplete => {
                Ok((named(part), Source::Unreadable(verdict.into())))
            }
            _ => {
                let start =
                    part.as_ptr().addr().checked_sub(whole.as_ptr().addr()).filter(|&start| start < whole.len());
                error.span = start.map_or(0..whole.len(), |start| start + error.span.start..start + error.span.end);
                Err(error.into())
            }
        }
    }

    fn add_named(&mut self, resolved: &Resolved, source: &Source) -> Result<(), Error> {
        for unit in resolved.units() {
            let first = self.layout.quantities.len();
            let set = self.add(unit, source, false)?;
            self.sets.push(set);
            for (quantity, position) in unit.quantities().into_iter().zip(first..) {
                self.named.insert((self.scope, quantity.identity()));
                self.layout.shown.push(vec![position]);
            }
        }
        Ok(())
    }

    /// Adds a unit that is not shown. Only a sum may be divided among passes.
    pub fn add(&mut self, unit: &Resolved, source: &Source, for_metrics: bool) -> Result<Together, Error> {
        self.expansion.add(unit).map_err(|excess| Error::Argument(format!("the names stand for {excess}")))?;
        let first = self.layout.event_count();
        unit.quantities().into_iter().for_each(|quantity| _ = self.layout.add(quantity));
        self.units.push(Unit { resolved: unit.clone(), source: source.clone(), scope: self.scope, for_metrics });
        let events = first..self.layout.event_count();
        let alone = |event| Together { events: event..event + 1, parts: Vec::new() };
        Ok(Together { parts: events.clone().filter(|_| unit.is_sum()).map(alone).collect(), events })
    }

    fn add_metrics(&mut self, names: &[&str]) -> Result<(), Error> {
        let (prober, scope) = (self.prober, &self.scopes[self.scope]);
        let (metrics, first_metric) = (metrics_to_count(names, scope, prober)?, self.layout.metrics.len());
        let mut copies = HashMap::<_, Vec<_>>::new();
        // Passes share their events by themselves, so there each metric is planned as if it were the only one.
        for metrics in metrics.chunks(if self.is_exact { 1 } else { metrics.len().max(1) }) {
            let plan = prober.plan_metrics(metrics, watching(scope, prober));
            let (first_quantity, first_event) = (self.layout.quantities.len(), self.layout.event_count());
            let parts = plan.units.iter().map(|unit| self.add_for_metrics(unit)).collect::<Result<_, _>>()?;
            self.sets.push(Together { events: first_event..self.layout.event_count(), parts });
            for (quantity, position) in plan.units.iter().flat_map(Resolved::quantities).zip(first_quantity..) {
                copies.entry(quantity.identity()).or_default().push(position);
            }
            let cgroup = || if let Scope::Cgroup(cgroup, _) = scope { Some(cgroup.name.clone()) } else { None };
            let counted = |plan| CountedMetric { plan, first_quantity, cpu_times: Vec::new(), cgroup: cgroup() };
            self.layout.metrics.extend(plan.metrics.into_iter().map(counted));
        }
        self.add_cpu_times(first_metric)?;
        // Each event is shown once, where the first formula has it, unless it was asked for by name.
        let needs = self.layout.metrics[first_metric..].iter().flat_map(|metric| &metric.plan.needs);
        for event in needs.flat_map(|needs| &needs.events).flat_map(|event| &event.resolved) {
            let own = copies.remove(&event.identity());
            self.layout.shown.extend(own.filter(|_| !self.named.contains(&(self.scope, event.identity()))));
        }
        let mut sockets = BTreeMap::<_, Vec<_>>::new();
        for cpu in prober.host().online_cpus.iter() {
            sockets.entry(prober.catalog.machine().core_of(cpu).socket).or_default().push(cpu);
        }
        self.layout.sockets = sockets.into_values().map(CpuList::from_iter).collect();
        Ok(())
    }

    /// Keeps the CPU times that the metrics from `first` on have in their formulas.
    fn add_cpu_times(&mut self, first: usize) -> Result<(), Error> {
        for time in [TimeEvent::User, TimeEvent::System] {
            let (name, quantity) = (time.name(), self.layout.quantities.len());
            let has_it = |metric: &&mut CountedMetric| {
                metric.plan.needs.iter().any(|needs| needs.program.steps.contains(&Step::CpuTime(name)))
            };
            let users = self.layout.metrics[first..].iter_mut().filter(has_it);
            if users.map(|metric| metric.cpu_times.push((name, quantity))).count() > 0 {
                let named = Resolved { input: name.to_owned(), name: name.to_owned(), ..Resolved::default() };
                let set = self.add(&named, &Source::Time(time), true)?;
                self.sets.push(set);
                self.layout.shown.push(vec![quantity]);
            }
        }
        Ok(())
    }

    /// A pass holds its events together by itself, and may need to divide a metric's group.
    fn add_for_metrics(&mut self, unit: &Resolved) -> Result<Together, Error> {
        if !self.is_exact {
            return self.add(unit, &Source::Kernel, true);
        }
        let first = self.layout.event_count();
        let parts = unit.quantities().into_iter().map(|one| self.add(one, &Source::Kernel, true));
        Ok(Together { parts: parts.collect::<Result<_, _>>()?, events: first..self.layout.event_count() })
    }
}

/// Each once. A core type that the target leaves out has no entry, so long as another has one.
fn metrics_to_count(names: &[&str], scope: &Scope, prober: &Prober<'_>) -> Result<Vec<Metric>, Error> {
    if !prober.catalog.machine().is_live() {
        return Err(Error::Argument("metrics are counted on this machine only".to_owned()));
    }
    let mut metrics = prober.catalog.resolve_metric_lists(names).map_err(|(_, error)| error)?;
    let is_watched = |metric: &Metric| {
        let own_core = prober.catalog.core_views().find(|core| Some(&core.name) == metric.pmu.as_ref());
        own_core
            .and_then(|core| core.cpus())
            .zip(scope.cpus())
            .is_none_or(|(own, all)| !own.intersection(all).is_empty())
    };
    let watched: HashSet<_> =
        metrics.iter().filter(|metric| is_watched(metric)).map(|metric| metric.full_name.clone()).collect();
    metrics.retain(|metric| is_watched(metric) || !watched.contains(&metric.full_name));
    Ok(metrics)
}

fn watching(scope: &Scope, prober: &Prober<'_>) -> Watching {
    // A cgroup's tasks share their cores with others, and its clock runs only while they do.
    let Scope::Cpus(cpus) = scope else { return Watching::TASKS };
    let has_whole_core = |cpu| {
        let threads = prober.catalog.machine().cpus_sharing_core(cpu);
        threads.is_none_or(|threads| threads.iter().all(|thread| cpus.contains(thread)))
    };
    Watching { cpus: true, whole_cores: *cpus == prober.host().online_cpus || cpus.iter().all(has_whole_core) }
}

/// A caller can put members together in ways that no name can, such as a group within a group.
fn check_nesting(resolved: &Resolved) -> Result<(), Error> {
    let is_single = |event: &Resolved| matches!(event.shape, Shape::Event | Shape::Unmeasurable(_));
    let is_made_of = |whole: &Resolved, is_part: &dyn Fn(&Resolved) -> bool| {
        !whole.members().is_empty() && whole.members().iter().all(is_part)
    };
    let is_quantity = |event: &Resolved| is_single(event) || event.is_sum() && is_made_of(event, &is_single);
    match resolved
        .units()
        .into_iter()
        .find(|unit| !(is_quantity(unit) || unit.is_group() && is_made_of(unit, &is_quantity)))
    {
        Some(unit) => {
            Err(Error::Argument(format!("`{}` is not an event, a sum or a group of those", excerpt(&unit.input))))
        }
        None => Ok(()),
    }
}
