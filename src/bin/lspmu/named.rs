//! Takes a name for an event if it is one, and otherwise for a metric.

use lspmu::{Catalog, Demand, Metric, Prober, Resolved, limits};

use crate::render::{Answer, MetricAnswer, Named, Refusal};

/// One answer for an event or a refusal, and one for each metric that the name stands for.
pub fn answers<T>(
    name: &str,
    catalog: &Catalog,
    demand: &Demand,
    on_event: impl Copy + Fn(Resolved) -> T,
) -> Vec<Answer<Named<T>>> {
    let prober = Prober::new(catalog);
    let error = match catalog.resolve(name) {
        Ok(event) => return vec![Answer::Found(Named::Event(on_event(event)))],
        Err(error) => error,
    };
    let on_metric = |metric: Metric| {
        let probe = prober.check_metric(&metric, demand);
        let demand = if probe.task == Some(false) { demand.system_wide(true) } else { *demand };
        let metric = prober.metrics_as_counted(&[metric], &demand).remove(0);
        let groups = prober.groups_for_metrics(std::slice::from_ref(&metric), &demand);
        Answer::Found(Named::Metric(MetricAnswer::new(name, metric, probe, &groups).into()))
    };
    match catalog.resolve_metrics(name) {
        Ok(metrics) => metrics.into_iter().map(on_metric).collect(),
        // A list may have both events and metrics.
        Err(_) if is_plain_list(name) && name.split(',').any(|part| catalog.resolve_metrics(part).is_ok()) => {
            name.split(',').flat_map(|part| answers(part.trim(), catalog, demand, on_event)).collect()
        }
        Err(as_metric) => {
            let is_meant_as_metric = name.starts_with("metric::")
                || name.starts_with("vendor::")
                || error.suggestions.is_empty() && !as_metric.suggestions.is_empty() && !name.contains([':', '/']);
            let error = if is_meant_as_metric { as_metric } else { error };
            vec![Answer::Refused(Refusal::explained(name, error, &prober, demand))]
        }
    }
}

/// Whether each of its commas is between two names.
fn is_plain_list(name: &str) -> bool {
    name.contains(',') && !name.contains(['{', '/']) && name.len() <= limits::NAME_BYTES
}
