//! Chooses the events, and opens them or says why that is no use.

use std::fs::File;

use lspmu::{Catalog, Cause, Counters, CountersBuilder, Demand, Error, Prober, Target, Verdict};

use crate::failure::Failure;
use crate::render::{Refusal, Terminal, messages};

/// Few enough hardware events that none is multiplexed on any common core.
const USUAL_EVENTS: [&str; 7] =
    ["context-switches", "cpu-migrations", "page-faults", "cycles", "instructions", "branches", "branch-misses"];
/// What it takes to start the command, and to write the report.
const SPARE_DESCRIPTORS: usize = 2;

/// The usual events that are usable. The clock is kept even if it is not, so that the user is told why. So are those
/// that a hypervisor filters, unless the count `is_strict`.
pub fn usual_events(catalog: &Catalog, target: &Target, is_strict: bool) -> Vec<String> {
    let watches_cpus = matches!(target, Target::AllCpus | Target::Cpus(_) | Target::Cgroup { .. });
    let (prober, demand) = (Prober::new(catalog), Demand::new().system_wide(watches_cpus));
    let is_told_of = |verdict: Verdict| verdict.is_usable() || !is_strict && verdict.cause() == Some(Cause::Filtered);
    let is_kept = |name: &&str| catalog.resolve(name).is_ok_and(|event| is_told_of(prober.check(&event, &demand)));
    let clock = if watches_cpus { "cpu-clock" } else { "task-clock" };
    [clock].into_iter().chain(USUAL_EVENTS.into_iter().filter(is_kept)).map(str::to_owned).collect()
}

/// Opens the counters, which may not take the very last descriptors.
pub fn open(builder: &CountersBuilder, catalog: &Catalog) -> Result<Counters, Error> {
    let _spare = [(); SPARE_DESCRIPTORS].map(|()| File::open("/"));
    builder.open(catalog)
}

/// The counters, or `None` after saying why if a name is bad or there is nothing to count.
pub fn open_or_refuse(
    builder: &CountersBuilder,
    names: &[String],
    metrics: &[String],
    catalog: &Catalog,
    terminal: &mut Terminal,
) -> Result<Option<Counters>, Failure> {
    let unusable = match open(builder, catalog) {
        Ok(mut counters) => match why_none_counts(&mut counters)? {
            Some(reasons) => reasons,
            None => return Ok(Some(counters)),
        },
        Err(Error::Unusable { event, verdict, .. }) => vec![(event, *verdict)],
        Err(Error::Name(_)) => {
            let prober = Prober::new(catalog);
            let refusal = |name, error| Refusal::new(name, prober.with_working_suggestions(error));
            // The counters take some names that the catalog does not, such as `duration_time`.
            for name in names.iter().filter(|name| catalog.resolve(name).is_err()) {
                if let Err(Error::Name(error)) = Counters::builder().event(name).open(catalog) {
                    messages::refusal(terminal, &refusal(name, error))?;
                }
            }
            for name in metrics {
                if let Err(error) = catalog.resolve_metrics(name) {
                    messages::refusal(terminal, &refusal(name, error))?;
                }
            }
            return Ok(None);
        }
        Err(other) => return Err(other.into()),
    };
    messages::cannot_count(&mut terminal.err, &unusable)?;
    Ok(None)
}

/// Each event and metric with the verdict that stops it, or `None` if even one is being counted.
fn why_none_counts(counters: &mut Counters) -> Result<Option<Vec<(String, Verdict)>>, Error> {
    let readings = counters.read()?;
    let events = readings.iter().map(|reading| (reading.input.clone(), reading.missing.clone()));
    let metrics = readings.metrics().into_iter().map(|metric| (metric.full_name, metric.missing));
    Ok(events.chain(metrics).map(|(name, missing)| Some((name, missing?))).collect())
}
