//! The functions that count nothing.

use lspmu::report::{Findings, Marked, Named, Translation};
use lspmu::{Catalog, Demand, Effort, Error, Machine, Prober, Query, Resolved, Tables, Verdict};
use pyo3::prelude::*;
use serde::Serialize;

use crate::machine::Choice;
use crate::outcome::json;

fn matching(patterns: &[String]) -> Result<Query, Error> {
    patterns.iter().try_fold(Query::new(), |query, pattern| query.matching(pattern))
}

fn without_tracepoints(verdict: &Verdict) -> Option<String> {
    let fix = verdict.remedy.as_ref().map(|remedy| format!("; fix: {}", remedy.message)).unwrap_or_default();
    Some(format!("tracepoints were not searched: {}{fix}", verdict.reason.as_ref()?.message))
}

fn why_no_answer(findings: &Findings) -> impl Iterator<Item = String> {
    let Findings { unmeasurable, look_for, unknown, unread_tracepoints, .. } = findings;
    let reasons = [
        look_for.as_ref().map(|names| format!("a CPU's id does not tell; on the machine itself, look for {names}")),
        unmeasurable.as_ref().map(|subject| format!("no event that can be listed here is known to measure {subject}")),
        (!unknown.is_empty()).then(|| format!("no event has to do with `{}`", unknown.join("` or `"))),
        unread_tracepoints.as_ref().and_then(without_tracepoints),
    ];
    reasons.into_iter().flatten()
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
    machine.ask(python, |catalog, remarks| {
        let query = pmus.iter().fold(matching(&patterns)?.all(all), Query::pmu);
        let query = topics.iter().try_fold(query, |query, topic| topic.parse().map(|topic| query.topic(topic)))?;
        let (prober, effort) = (Prober::new(catalog), Effort::new().no_probe(!probe));
        let marked = prober.marked_events(catalog.events(&query)?.collect(), effort, |_| {});
        if marked.is_empty() || all {
            let unread = catalog.folded(&query)?.into_iter().filter(|folded| folded.events.is_none());
            remarks.extend(unread.filter_map(|folded| without_tracepoints(&prober.mark_folded(&folded, effort))));
        }
        Ok(json(marked))
    })
}

#[pyfunction]
pub fn metrics(python: Python<'_>, machine: Choice, patterns: Vec<String>, probe: bool) -> PyResult<String> {
    machine.ask(python, |catalog, _| {
        let metrics = catalog.metrics(&matching(&patterns)?);
        Ok(json(Prober::new(catalog).marked_metrics(metrics, Effort::new().no_probe(!probe))))
    })
}

#[pyfunction]
pub fn find(python: Python<'_>, machine: Choice, question: &str, limit: usize) -> PyResult<String> {
    machine.ask(python, |catalog, remarks| {
        let findings = Prober::new(catalog).find(question, limit)?;
        remarks.extend(why_no_answer(&findings).filter(|_| findings.results.is_empty()));
        Ok(json(findings.results))
    })
}

#[pyfunction]
pub fn resolve(python: Python<'_>, machine: Choice, name: &str) -> PyResult<String> {
    #[derive(Serialize)]
    struct Spelled {
        perf: String,
        #[serde(flatten)]
        event: Resolved,
    }
    machine.ask(python, |catalog, _| {
        let event = catalog.resolve(name)?;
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
    machine.ask(python, |catalog, _| {
        let from = Catalog::new(Machine::builder().cpu(from_cpu).build()?, Tables::load())?;
        let (prober, mut all) = (Prober::new(catalog), Vec::new());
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
    machine.ask(python, |catalog, _| {
        let (prober, mut verdicts, mut parts) = (Prober::new(catalog), Vec::new(), Vec::new());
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
