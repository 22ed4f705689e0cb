//! Chooses what to count, and for whom.

use super::counters::Counters;
use super::opening::Opening;
use super::reading::Reading;
use super::sum::Sums;
use crate::catalog::Catalog;
use crate::encoding::{Expansion, Resolved};
use crate::error::Error;
use crate::probe::{Behaviour, Demand, OpenPlan, Prober, Scope, Target, late_refusal};
use crate::verdict::{Status, Verdict};

/// Chooses events and a target for [`Counters`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CountersBuilder {
    names: Vec<String>,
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
    pub fn event(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// Adds several.
    pub fn events(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.names.extend(names.into_iter().map(Into::into));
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

    /// Carries on without the events that cannot be opened here, and reports them as
    /// [`missing`](Reading::missing). A name that does not resolve is still an error.
    pub fn lenient(self, lenient: bool) -> Self {
        Self { lenient, ..self }
    }

    /// Counts threads on each CPU apart. It takes a descriptor for each CPU.
    pub fn by_cpu(self, by_cpu: bool) -> Self {
        Self { by_cpu, ..self }
    }

    /// Opens the counters, stopped.
    pub fn open(&self, catalog: &Catalog) -> Result<Counters, Error> {
        self.open_with(&Prober::new(catalog))
    }

    pub(crate) fn open_with(&self, prober: &Prober<'_>) -> Result<Counters, Error> {
        let scope = Scope::of(&self.target, prober.catalog.machine(), prober.host())?;
        let scope = if self.by_cpu { scope.by_cpu() } else { scope };
        // Every name is resolved before any is opened, so that a typo is the first thing heard of.
        let names = self.resolve_all(prober, &scope)?;
        let units: Vec<_> = names.iter().flat_map(|name| name.resolved.units()).collect();
        let OpenPlan { events, groups } = prober.plan_counting(&units, &scope);
        let mut readings = Vec::new();
        let mut planned = events.into_iter();
        for name in &names {
            for event in name.resolved.events() {
                let mut reading = Reading::unopened(event);
                match planned.next() {
                    Some(Ok(planned)) => reading.describe(event, planned.coverage, planned.notes),
                    Some(Err(verdict)) => reading.missing = Some(name.unreadable.clone().unwrap_or(*verdict)),
                    None => {}
                }
                readings.push(reading);
            }
        }
        let quantities: Vec<_> = units.iter().flat_map(|unit| unit.quantities()).collect();
        let watched = scope.cpus().unwrap_or(&prober.host().online_cpus);
        self.refuse_unless_lenient(&units, &Sums::new(&quantities, &readings, watched).readings)?;

        let starts_at_exec = self.target == Target::NextCommand;
        let behaviour = Behaviour { inherit: self.inherit || starts_at_exec, starts_at_exec };
        let mut opening = Opening::new(prober.kernel, &prober.host().online_cpus, behaviour);
        opening.open_all(&groups);
        let is_for_other_process =
            matches!(self.target, Target::Process(_) | Target::Processes(_) | Target::Threads(_));
        for (&position, &errno) in &opening.refusals {
            readings[position].missing = Some(late_refusal(errno, is_for_other_process, prober.host()));
        }
        let shown = Sums::new(&quantities, &readings, watched);
        self.refuse_unless_lenient(&units, &shown.readings)?;
        Ok(Counters::new(opening.groups, opening.clocks, readings, shown))
    }

    fn resolve_all(&self, prober: &Prober<'_>, scope: &Scope) -> Result<Vec<Name>, Error> {
        let demand = Demand::new().system_wide(scope.cpus().is_some());
        let (mut names, mut expansion) = (Vec::new(), Expansion::default());
        for text in &self.names {
            names.push(match prober.catalog.resolve_with_unmeasurable(text) {
                Ok(resolved) => {
                    expansion
                        .add(&resolved)
                        .map_err(|excess| Error::Argument(format!("the names stand for {excess}")))?;
                    Name { resolved, unreadable: None }
                }
                Err(error) => match prober.explain(text, &error, &demand) {
                    Some(verdict) if verdict.status != Status::Incomplete => {
                        let resolved = Resolved { input: text.clone(), name: text.clone(), ..Resolved::default() };
                        Name { resolved, unreadable: Some(verdict) }
                    }
                    _ => return Err(error.into()),
                },
            });
        }
        Ok(names)
    }

    /// `readings` has one for each single event and sum of `units`.
    fn refuse_unless_lenient(&self, units: &[&Resolved], readings: &[Reading]) -> Result<(), Error> {
        let unit_of_each = units.iter().flat_map(|unit| std::iter::repeat_n(unit, unit.quantities().len()));
        let missing = unit_of_each.zip(readings).find_map(|(unit, reading)| Some((unit, reading.missing.as_ref()?)));
        match missing {
            Some((unit, verdict)) if !self.lenient => {
                Err(Error::Unusable { event: unit.input.clone(), verdict: verdict.clone().into() })
            }
            _ => Ok(()),
        }
    }
}

/// A name that was given to the builder.
struct Name {
    /// It has no encodings if it is unreadable.
    resolved: Resolved,
    /// For what may be a tracepoint, why tracepoints cannot be read.
    unreadable: Option<Verdict>,
}
