//! Metrics among the answers. Each is scored as an event would be, by its name and its description.

use std::collections::HashSet;

use super::findings::{Finding, FindingKind, Measuring};
use crate::catalog::base::Catalog;
use crate::catalog::event::{DescriptionSource, Event};
use crate::catalog::metrics::Metric;
use crate::encoding::Resolved;
use crate::metric::{MetricSource, built_in_groups};
use crate::name::without_pmu;

/// What stands before `::` in a metric's name while it is scored, and in the vocabulary.
pub(super) const METRIC: &str = "metric";

impl Catalog {
    /// One for each name of a metric, and for each of lspmu's own groups. No formula is read.
    pub(super) fn metric_headings(&self) -> impl Iterator<Item = Event> {
        let groups = built_in_groups().map(|(name, text)| (name, text, MetricSource::BuiltIn));
        let metrics = self.metric_definitions().map(|metric| (&*metric.name, &*metric.description, metric.source));
        let mut seen = HashSet::new();
        groups.chain(metrics).filter(move |(name, ..)| seen.insert(*name)).map(|(name, description, source)| Event {
            name: format!("{METRIC}::{name}"),
            pmu: METRIC.to_owned(),
            description: description.to_owned(),
            description_source: match source {
                MetricSource::BuiltIn => DescriptionSource::BuiltIn,
                MetricSource::Vendor | MetricSource::User => DescriptionSource::Vendor,
            },
            ..Event::default()
        })
    }

    /// The metrics behind a heading that this CPU has the events for.
    pub(super) fn metrics_behind(&self, heading: &Event) -> Vec<Metric> {
        let definitions = self.metrics_called(without_pmu(&heading.name)).unwrap_or_default();
        let mut metrics = self.describe_metrics(definitions.iter());
        metrics.retain(|metric| events_of(metric).is_some());
        metrics
    }

    /// Fills in the answer for a heading. `None` if this CPU cannot give the metric.
    pub(super) fn with_metrics(&self, mut finding: Finding) -> Option<Finding> {
        let metrics = self.metrics_behind(&finding.event);
        finding.events.clear();
        for event in metrics.iter().filter_map(events_of).flatten() {
            let names = if event.portability().stands_for.is_empty() {
                std::slice::from_ref(&event.name)
            } else {
                &event.portability().stands_for
            };
            let new: Vec<_> = names.iter().filter(|name| !finding.events.contains(name)).cloned().collect();
            finding.events.extend(new);
            let encodings = event.events().into_iter().flat_map(|one| &one.encodings);
            finding.measuring = finding.measuring.max(Measuring::of_encodings(encodings));
        }
        (!metrics.is_empty()).then_some(Finding { kind: FindingKind::Metric, metrics, ..finding })
    }
}

/// `None` unless the CPU has them all.
fn events_of(metric: &Metric) -> Option<Vec<&Resolved>> {
    let events = metric.needs.as_ref().ok()?.events.iter();
    events.map(|event| event.resolved.as_ref().ok().filter(|event| event.why_unmeasurable().is_none())).collect()
}
