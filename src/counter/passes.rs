//! Plans which events are counted in which run of the work, and puts the runs' readings together.

use std::sync::Arc;
use std::time::Duration;

use super::builder::CountersBuilder;
use super::counters::Counters;
use super::layout::Layout;
use super::ratios::role_of;
use super::reading::Reading;
use super::readings::Readings;
use super::request::{Request, Source, Unit};
use super::seen::{Omission, Seen};
use super::setup::Setup;
use crate::catalog::Catalog;
use crate::encoding::Resolved;
use crate::error::Error;
use crate::probe::{Demand, Prober, Target};

/// Events that are divided among runs of the same work, so that none is multiplexed.
///
/// ```
/// use lspmu::{Catalog, Counters, Readings};
///
/// let catalog = Catalog::live()?;
/// let passes = Counters::builder().metric("topdown,mpki").lenient(true).exact(true).passes(&catalog)?;
/// let mut each = Vec::new();
/// for pass in 0..passes.count() {
///     each.push(passes.open(pass, &catalog)?.measure(|| vec![1_u8; 1 << 20])?.1.clone());
/// }
/// println!("{:?}", Readings::of_passes(&each).metrics());
/// # Ok::<(), lspmu::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Passes {
    options: CountersBuilder,
    units: Vec<Unit>,
    layout: Arc<Layout>,
    /// The pass of each single event.
    of_events: Vec<usize>,
}

impl Counters {
    /// Opens events for the calling thread on this machine, stopped.
    ///
    /// Fails if any cannot be opened, with the cause and its remedy.
    pub fn open(names: impl IntoIterator<Item: Into<String>>) -> Result<Self, Error> {
        Self::builder().events(names).open(&Catalog::live()?)
    }
}

impl CountersBuilder {
    /// Resolves the names, and plans the passes. There is only one unless the counts are to be [`exact`](Self::exact).
    pub fn passes(&self, catalog: &Catalog) -> Result<Passes, Error> {
        Passes::plan(self, &Prober::new(catalog))
    }

    /// Opens the counters, stopped. Exact counts that take several [`passes`](Self::passes) are refused.
    pub fn open(&self, catalog: &Catalog) -> Result<Counters, Error> {
        self.open_with(&Prober::new(catalog))
    }

    pub(crate) fn open_with(&self, prober: &Prober<'_>) -> Result<Counters, Error> {
        let passes = Passes::plan(self, prober)?;
        match passes.count() {
            1 => passes.open_with(0, prober),
            count => Err(Error::Argument(format!("exact counts of these events take {count} passes"))),
        }
    }
}

impl Passes {
    /// Every name is resolved before any is opened, so that a typo is the first thing heard of.
    pub(crate) fn plan(options: &CountersBuilder, prober: &Prober<'_>) -> Result<Self, Error> {
        let scopes = options.scopes(prober)?;
        let mut request = Request::resolve(&options.given, &scopes, options.exact, prober)?;
        let mut unusable =
            request.layout.metrics.iter().filter_map(|metric| Some((&metric.plan, metric.plan.needs.as_ref().err()?)));
        if let Some((metric, verdict)) = unusable.next().filter(|_| !options.lenient) {
            let on_core = metric.definition.core.as_ref().map(|pmu| format!(" on {pmu}")).unwrap_or_default();
            return Err(Error::Unusable { event: format!("{}{on_core}", metric.full_name), verdict: verdict.clone() });
        }
        let mut of_events = vec![0; request.layout.event_count()];
        if options.exact {
            let (yardstick, scope) = yardstick(&request.units, prober)?;
            let units: Vec<_> = request.units.iter().map(|unit| (&unit.resolved, unit.scope)).collect();
            let demand = Demand::new().counting().system_wide(scopes[0].cpus().is_some());
            let plan = prober.plan_passes(&units, &request.sets, (&yardstick, scope), &demand);
            (of_events, request.scope) = (plan.of_events, scope);
            for (pass, has_yardstick) in plan.has_yardstick.into_iter().enumerate() {
                request.layout.yardsticks.push(has_yardstick.then_some(request.layout.quantities.len()));
                if has_yardstick {
                    of_events.extend(request.add(&yardstick, &Source::Kernel, false)?.events.map(|_| pass));
                }
            }
        }
        Ok(Self { options: options.clone(), units: request.units, layout: request.layout.into(), of_events })
    }

    /// How many there are: at least one.
    pub fn count(&self) -> usize {
        self.layout.yardsticks.len().max(1)
    }

    /// Opens the events of one pass, stopped. Their readings have the other passes' events too, with no count.
    pub fn open(&self, pass: usize, catalog: &Catalog) -> Result<Counters, Error> {
        self.open_with(pass, &Prober::new(catalog))
    }

    /// The same passes for other tasks.
    #[doc(hidden)]
    pub fn with_target(mut self, target: Target) -> Self {
        self.options.target = target;
        self
    }

    pub(crate) fn open_with(&self, pass: usize, prober: &Prober<'_>) -> Result<Counters, Error> {
        if pass >= self.count() {
            return Err(Error::Argument(format!("there is no pass {pass}; the last is {}", self.count() - 1)));
        }
        let Self { options, units, layout, of_events } = self;
        Setup { options, units, layout, of_events, pass, prober }.open()
    }
}

/// What shows whether the passes did the same work, with its scope. It is the instructions that are counted anyway,
/// which saves a counter, or else the instructions in the modes of the first event of a core.
fn yardstick(units: &[Unit], prober: &Prober<'_>) -> Result<(Resolved, usize), Error> {
    let mut instructions = prober.catalog.resolve("instructions")?;
    let events = || units.iter().flat_map(|unit| unit.resolved.events().into_iter().map(|event| (event, unit.scope)));
    let is_on_every_core = |event: &Resolved| event.encodings.len() == instructions.encodings.len();
    if let Some((event, scope)) =
        events().find(|(event, _)| role_of(&event.name) == "instructions" && is_on_every_core(event))
    {
        return Ok((Resolved { weight: None, ..event.clone() }, scope));
    }
    let first = events().find_map(|(event, scope)| Some((event.encodings.iter().find(|on| on.is_core())?, scope)));
    for (own, (first, _)) in instructions.encodings.iter_mut().zip(first.iter().cycle()) {
        (own.attr, own.context.names_modes) = (own.attr.with_modes_of(&first.attr), first.context.names_modes);
    }
    Ok((instructions, first.map_or(0, |(_, scope)| scope)))
}

impl Readings {
    /// Puts together the readings of [`Passes`], which are in their order. The elapsed time is their mean. The events
    /// of passes that are not among them have no count.
    pub fn of_passes(passes: &[Self]) -> Self {
        let Some(first) = passes.first() else { return Self::default() };
        let mut events = first.events.clone();
        for (position, event) in events.iter_mut().enumerate() {
            if let Some(own) = event.pass.and_then(|pass| passes.get(pass)?.events.get(position)) {
                event.clone_from(own);
            }
        }
        let elapsed = passes.iter().map(Self::elapsed).sum::<Duration>() / passes.len() as u32;
        Self::new(events, Arc::clone(&first.layout), elapsed, first.cpus.clone())
    }

    /// For exact counts, the instructions of each pass. One has none if it is the only pass, or if a group leaves no
    /// counter for them.
    pub fn instructions_by_pass(&self) -> Vec<Option<u64>> {
        self.layout.yardsticks.iter().map(|&quantity| self.layout.reading(quantity?, &self.events).count).collect()
    }

    /// Whether two counts saw the same work. Passes are held against each other only as wholes, and the work may be on
    /// other CPUs, or in another cgroup, in each.
    pub(super) fn can_compare(&self, a: &Reading, b: &Reading) -> bool {
        let has_no_counter = |reading: &Reading| reading.pmus().is_empty();
        a.pass == b.pass || has_no_counter(a) || has_no_counter(b) || self.cpus.is_none() && a.cgroup().is_none()
    }

    /// Makes every count of a pass a partial one.
    #[doc(hidden)]
    pub fn mark_failed(&mut self) {
        for event in self.events.iter_mut().filter(|event| event.seen.has_started) {
            event.settle(Seen { omission: Some(Omission::FailedPass), ..event.seen.clone() });
        }
        self.all = self.layout.describe(&self.events);
    }
}
