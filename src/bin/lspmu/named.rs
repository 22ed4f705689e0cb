//! Answers for a name that may be an event's or a metric's.

use lspmu::report::Metric;
use lspmu::report::Named;
use lspmu::{Catalog, Demand, Prober, Resolved};

use crate::render::{Answer, EventAnswer, Examined, MetricAnswer, Refusal};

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

fn on_metric(input: &str, metric: Metric, catalog: &Catalog, prober: &Prober, demand: &Demand) -> MetricAnswer {
    let probe = prober.check_metric(&metric, demand);
    let demand = if probe.task == Some(false) { demand.system_wide(true) } else { *demand };
    let metric = prober.metrics_as_counted(&[metric], &demand).remove(0);
    let groups = prober.groups_for_metrics(std::slice::from_ref(&metric), &demand);
    let node = catalog.top_down_node(&metric);
    MetricAnswer::new(input, metric, node, probe, &groups)
}
