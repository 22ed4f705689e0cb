//! The functions that count nothing.

use lspmu::report::{Marked, Named, Translation};
use lspmu::{Catalog, Demand, Effort, Error, Machine, Prober, Query, Resolved, Tables, Verdict};
use pyo3::prelude::*;
use serde::Serialize;

use crate::machine::Choice;
use crate::outcome::{json, unlocked};

fn matching(patterns: &[String]) -> Result<Query, Error> {
    patterns.iter().try_fold(Query::new(), |query, pattern| query.matching(pattern))
}

#[pyfunction]
pub fn events(
    python: Python<'_>,
    machine: Choice,
    patterns: Vec<String>,
    topics: Vec<String>,
    pmus: Vec<String>,
    all: bool,
    probe: bool,
) -> PyResult<String> {
    unlocked(python, || {
        let query = pmus.iter().fold(matching(&patterns)?.all(all), Query::pmu);
        let query = topics.iter().try_fold(query, |query, topic| topic.parse().map(|topic| query.topic(topic)))?;
        let catalog = machine.catalog()?;
        let mut survey = Prober::new(&catalog).survey(Effort::new().no_probe(!probe));
        let marked = catalog.events(&query)?.map(|mut item| {
            let probe = survey.mark(&item);
            probe.share_out(&mut item.encodings);
            Marked { item, probe }
        });
        Ok(json(marked.collect::<Vec<_>>()))
    })
}

#[pyfunction]
pub fn metrics(python: Python<'_>, machine: Choice, patterns: Vec<String>, probe: bool) -> PyResult<String> {
    unlocked(python, || {
        let catalog = machine.catalog()?;
        let metrics = catalog.metrics(&matching(&patterns)?);
        Ok(json(Prober::new(&catalog).marked_metrics(metrics, Effort::new().no_probe(!probe))))
    })
}

#[pyfunction]
pub fn find(python: Python<'_>, machine: Choice, question: &str, limit: usize) -> PyResult<String> {
    unlocked(python, || Ok(json(Prober::new(&machine.catalog()?).find(question, limit)?.results)))
}

#[pyfunction]
pub fn resolve(python: Python<'_>, machine: Choice, name: &str) -> PyResult<String> {
    #[derive(Serialize)]
    struct Spelled {
        perf: String,
        #[serde(flatten)]
        event: Resolved,
    }
    unlocked(python, || {
        let event = machine.catalog()?.resolve(name)?;
        Ok(json(Spelled { perf: event.to_perf_labelled(), event }))
    })
}

#[pyfunction]
pub fn translate(python: Python<'_>, machine: Choice, from_cpu: &str, names: Vec<String>) -> PyResult<String> {
    #[derive(Serialize)]
    struct Translated {
        #[serde(flatten)]
        translation: Translation,
        probe: Option<Verdict>,
    }
    unlocked(python, || {
        let (catalog, from) =
            (machine.catalog()?, Catalog::new(Machine::builder().cpu(from_cpu).build()?, Tables::load())?);
        let (prober, mut all) = (Prober::new(&catalog), Vec::new());
        for (_, translation) in names.iter().flat_map(|name| catalog.translate(&from, name)) {
            let translation = translation?;
            let probe = translation.resolved.as_ref().map(|event| prober.check(event, &Demand::new()));
            all.push(Translated { translation, probe });
        }
        Ok(json(all))
    })
}

/// What is asked of an event, as keywords.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Asked {
    sample: bool,
    precise: u8,
    kernel: bool,
    system_wide: bool,
    verify: bool,
}

/// Gives the verdict on the whole, and each event or metric that the name stands for.
#[pyfunction]
pub fn check(python: Python<'_>, machine: Choice, name: &str, asked: Asked) -> PyResult<String> {
    let demand =
        Demand::new().sample(asked.sample).kernel(asked.kernel).system_wide(asked.system_wide).verify(asked.verify);
    let demand = if asked.precise > 0 { demand.precise(asked.precise) } else { demand };
    unlocked(python, || {
        let catalog = machine.catalog()?;
        let (prober, mut verdicts, mut parts) = (Prober::new(&catalog), Vec::new(), Vec::new());
        for (_, named) in catalog.resolve_any(name) {
            let (probe, part) = match named {
                Named::Event(mut item) => {
                    let probe = prober.check(&item, &demand);
                    probe.share_out(&mut item.encodings);
                    (probe.clone(), json(Marked { item, probe }))
                }
                Named::Metric(item) => {
                    let probe = prober.check_metric(&item, &demand);
                    (probe.clone(), json(Marked { item, probe }))
                }
                // A tracepoint that this user may not look up is not usable, and its name is not at fault.
                Named::Refused(error) => {
                    let probe =
                        prober.explain(name, &error, &demand).ok_or_else(|| prober.with_working_suggestions(error))?;
                    (probe.clone(), json(serde_json::json!({"name": name, "probe": probe})))
                }
            };
            verdicts.push(probe);
            parts.push(part);
        }
        Ok(format!("[{},[{}]]", json(Verdict::all_of(verdicts)), parts.join(",")))
    })
}
