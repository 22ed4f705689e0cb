//! Answers for a name that may be an event's or a metric's.

use lspmu::report::{Metric, Named};
use lspmu::{Catalog, Demand, Event, Prober, Resolved, Verdict};

use crate::render::{Answer, Description, EventAnswer, Examined, MetricAnswer, Refusal, Spellings};

/// One answer for an event or a refusal, and one for each metric that the name stands for.
pub fn answers(
    name: &str,
    catalog: &Catalog,
    demand: &Demand,
    on_event: impl Fn(Resolved) -> EventAnswer,
) -> Vec<Answer<Examined>> {
    let prober = Prober::new(catalog);
    let answer = |(input, named)| match named {
        Named::Event(event) => Answer::Found(Examined::Event(on_event(*event).into())),
        Named::Metric(metric) => {
            Answer::Found(Examined::Metric(on_metric(input, *metric, catalog, &prober, demand).into()))
        }
        Named::Refused(error) => Answer::Refused(Refusal::explained(input, error, &prober, demand)),
    };
    catalog.resolve_any(name).into_iter().map(answer).collect()
}

/// The event with all that `info` says of it.
pub fn described(event: Resolved, verdict: Verdict, catalog: &Catalog) -> EventAnswer {
    let describe = |event: &Resolved| {
        let spellings = Spellings { perf: event.to_perf(), libpfm: event.to_libpfm().ok(), raw: event.to_raw() };
        let details = (event.members().is_empty() || event.is_sum()).then(|| catalog.details(event));
        let listed = details.iter().flatten().find_map(|details| details.event.as_ref());
        Some(Description { spellings, topics: listed.map(Event::topics).unwrap_or_default(), details })
    };
    EventAnswer::new(event, without_opened_attr(verdict), &describe)
}

/// Only `check` shows the attr that opened. `info` leaves it out, and so reads the same live and from a snapshot.
fn without_opened_attr(mut verdict: Verdict) -> Verdict {
    verdict.opened = None;
    verdict.parts = std::mem::take(&mut verdict.parts).into_iter().map(without_opened_attr).collect();
    verdict
}

pub fn on_metric(input: &str, metric: Metric, catalog: &Catalog, prober: &Prober, demand: &Demand) -> MetricAnswer {
    let probe = prober.check_metric(&metric, demand);
    let demand = if probe.task == Some(false) { demand.system_wide(true) } else { *demand };
    let metric = prober.metrics_as_counted(&[metric], &demand).remove(0);
    let groups = prober.groups_for_metrics(std::slice::from_ref(&metric), &demand);
    let node = catalog.top_down_node(&metric);
    MetricAnswer::new(input, metric, node, probe, &groups)
}
