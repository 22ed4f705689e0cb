//! Opens the counters of each run, or says why that is no use.

use std::fs::File;

use lspmu::{Catalog, Counters, CountersBuilder, CpuList, Error, Passes, Prober, Readings, Target};

use super::halt::Halt;
use crate::render::Refusal;

/// What it takes to start the command, and to write the report.
const SPARE_DESCRIPTORS: usize = 4;

pub struct Opener<'a> {
    builder: CountersBuilder,
    first_catalog: &'a Catalog,
    /// The machine as it is since CPUs came or went.
    newer_catalog: Option<Catalog>,
    passes: Passes,
    /// The first pass's counters, until they are used.
    unused: Option<Counters>,
}

impl<'a> Opener<'a> {
    /// Opens every pass once, so that no command is started if there is nothing to count. Also gives the readings,
    /// which have no counts yet. `names` and `metrics` are those that `builder` was given.
    pub fn new(
        builder: CountersBuilder,
        names: &[String],
        metrics: &[String],
        catalog: &'a Catalog,
    ) -> Result<(Self, Readings), Halt> {
        let passes = builder.passes(catalog).map_err(|error| match error {
            Error::Name(_) => Halt::of_names(refusals(names, metrics, catalog)),
            other => other.into(),
        })?;
        let mut opener = Self { builder, first_catalog: catalog, newer_catalog: None, passes, unused: None };
        let mut each = Vec::new();
        for pass in (0..opener.passes.count()).rev() {
            let mut counters = opener.open(pass)?;
            each.insert(0, counters.read()?.clone());
            opener.unused = (pass == 0).then_some(counters);
        }
        let readings = Readings::of_passes(&each);
        let events = readings.iter().map(|reading| (reading.input.clone(), reading.missing.clone()));
        let mut metrics = readings.metrics();
        // A tree that has no top is refused for the causes of that alone.
        if metrics.iter().all(|metric| metric.missing.is_some()) && metrics.iter().any(|top| top.level == Some(1)) {
            metrics.retain(|metric| metric.parent.is_none());
        }
        let metrics = metrics.into_iter().map(|metric| (metric.full_name, metric.missing));
        match events.chain(metrics).map(|(name, missing)| Some((name, missing?))).collect() {
            Some(unusable) => Err(Halt::of_events(unusable)),
            None => Ok((opener, readings)),
        }
    }

    pub fn passes(&self) -> usize {
        self.passes.count()
    }

    fn catalog(&self) -> &Catalog {
        self.newer_catalog.as_ref().unwrap_or(self.first_catalog)
    }

    /// Each run has new counters, so that what an earlier command left running is not counted.
    pub fn open(&mut self, pass: usize) -> Result<Counters, Error> {
        self.unused.take().map_or_else(|| open_sparingly(&self.passes, pass, self.catalog()), Ok)
    }

    /// Gives a way to open the same for a child that waits to run its program.
    pub fn for_child(&mut self, pass: usize) -> impl Fn(u32) -> Result<Counters, Error> + Sync {
        self.unused = None;
        let (passes, catalog) = (&self.passes, self.catalog());
        move |child| open_sparingly(&passes.clone().with_target(Target::NextExec(child)), pass, catalog)
    }

    /// Plans anew if other CPUs are online than were planned for.
    pub fn follow_cpus(&mut self) -> Result<(), Error> {
        let online = std::fs::read_to_string("/sys/devices/system/cpu/online").ok();
        let online = online.and_then(|list| list.parse::<CpuList>().ok());
        if online.zip(self.catalog().machine().host()).is_some_and(|(now, host)| now != host.online_cpus) {
            let catalog = self.first_catalog.renewed()?;
            (self.passes, self.unused) = (self.builder.passes(&catalog)?, None);
            self.newer_catalog = Some(catalog);
        }
        Ok(())
    }
}

/// The counters may not take the very last descriptors.
fn open_sparingly(passes: &Passes, pass: usize, catalog: &Catalog) -> Result<Counters, Error> {
    let _spare = [(); SPARE_DESCRIPTORS].map(|()| File::open("/"));
    passes.open(pass, catalog)
}

fn refusals(names: &[String], metrics: &[String], catalog: &Catalog) -> Vec<Refusal> {
    // The counters take some names that the catalog does not, such as `duration_time`.
    let of_events = names.iter().map(|name| (name, Counters::builder().event(name).passes(catalog).err()));
    let of_events =
        of_events.filter_map(|(name, error)| if let Error::Name(error) = error? { Some((name, error)) } else { None });
    let lists: Vec<_> = metrics.iter().map(String::as_str).collect();
    let of_events = of_events.map(|(name, error)| (name.as_str(), error));
    let of_metrics = catalog.resolve_metric_lists(&lists).err();
    let prober = Prober::new(catalog);
    of_events
        .chain(of_metrics)
        .map(|(name, error)| Refusal::new(name, prober.with_working_suggestions(error)))
        .collect()
}
