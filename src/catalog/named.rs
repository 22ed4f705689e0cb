//! Takes a name for an event if it is one, and otherwise for metrics.

use super::base::Catalog;
use super::metrics::{Metric, has_definition};
use crate::encoding::Resolved;
use crate::limits;
use crate::name::NameError;

/// What a name stands for.
#[derive(Clone, Debug)]
pub enum Named {
    /// An event, a group or a list of those.
    Event(Box<Resolved>),
    /// A metric, or one of a group of them.
    Metric(Box<Metric>),
    /// Neither.
    Refused(NameError),
}

impl Catalog {
    /// What a name stands for, with the text that each answer is for. A comma list may have both events and metrics.
    pub fn resolve_any<'n>(&self, name: &'n str) -> Vec<(&'n str, Named)> {
        let as_event = match self.resolve(name) {
            Ok(event) => return vec![(name, Named::Event(event.into()))],
            Err(error) => error,
        };
        match self.resolve_metrics(name) {
            Ok(metrics) => metrics.into_iter().map(|metric| (name, Named::Metric(metric.into()))).collect(),
            Err(_)
                if is_plain_list(name)
                    && !has_definition(name)
                    && name.split(',').any(|part| self.resolve_metrics(part).is_ok()) =>
            {
                name.split(',').flat_map(|part| self.resolve_any(part.trim())).collect()
            }
            Err(as_metric) => {
                let is_nearer_a_metric =
                    as_event.suggestions.is_empty() && !as_metric.suggestions.is_empty() && !name.contains([':', '/']);
                let is_meant_as_metric = name.starts_with("metric::")
                    || name.starts_with("vendor::")
                    || is_nearer_a_metric
                    || has_definition(name);
                vec![(name, Named::Refused(if is_meant_as_metric { as_metric } else { as_event }))]
            }
        }
    }
}

/// Whether each of its commas is between two names.
fn is_plain_list(name: &str) -> bool {
    name.contains(',') && !name.contains(['{', '/']) && name.len() <= limits::NAME_BYTES
}
