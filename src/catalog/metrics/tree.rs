//! The top-down tree: lspmu's own nodes, and below them the vendor's.

use std::sync::Arc;

use serde::Serialize;

use super::listing::Metric;
use crate::catalog::base::Catalog;
use crate::encoding::Resolved;
use crate::metric::{Definition, MetricSource};
use crate::name::Hints;

/// Where a metric is in the top-down tree.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TopDownNode {
    /// Its depth, from 1.
    pub level: u8,
    /// The node that it is a share of.
    pub parent: Option<String>,
    /// The nodes that divide it further.
    pub children: Vec<String>,
    /// The printed name of the event whose samples find the code behind it, if it has one of its own.
    pub sample_with: Option<String>,
}

impl Catalog {
    /// `None` if the metric is no node of a top-down tree.
    pub fn top_down_node(&self, metric: &Metric) -> Option<TopDownNode> {
        let node = &metric.definition;
        Some(TopDownNode {
            level: node.level?,
            parent: node.parent.clone(),
            children: self.children_of(node).iter().map(|child| self.full_name_of(child)).collect(),
            sample_with: self.events_to_sample(&node.samples, node.core.as_deref()).next().map(|event| event.input),
        })
    }

    /// Those of `names` that are single events of this core type.
    pub(crate) fn events_to_sample(&self, names: &[String], core: Option<&str>) -> impl Iterator<Item = Resolved> {
        let events = names.iter().filter_map(move |name| self.resolve_for_core(name, core, Hints::Unwanted).ok());
        events.filter(|event| !event.encodings.is_empty())
    }

    /// The nodes down to `level`, each before its children.
    pub(super) fn top_down_tree(&self, level: u8) -> Vec<Arc<Definition>> {
        let mut waiting: Vec<_> =
            self.metric_set(MetricSource::BuiltIn).listed().filter(|node| node.level == Some(1)).cloned().collect();
        waiting.reverse();
        let mut nodes = Vec::new();
        while let Some(node) = waiting.pop() {
            if node.level < Some(level) {
                waiting.extend(self.children_of(&node).into_iter().rev());
            }
            nodes.push(node);
        }
        nodes
    }

    fn children_of(&self, parent: &Definition) -> Vec<Arc<Definition>> {
        let under = |source, names: &[String]| -> Vec<_> {
            let is_child = |child: &&Arc<Definition>| {
                child.parent.as_ref().is_some_and(|name| names.contains(name))
                    && child.level > parent.level
                    && (child.core == parent.core || child.core.is_none() || parent.core.is_none())
            };
            self.metric_set(source).listed().filter(is_child).cloned().collect()
        };
        let own = under(parent.source, std::slice::from_ref(&parent.name));
        let vendors = match parent.source {
            MetricSource::BuiltIn if own.is_empty() => under(MetricSource::Vendor, &parent.vendors_names),
            MetricSource::BuiltIn => return own,
            _ => own,
        };
        vendors.iter().map(|child| child.placed_under(parent).into()).collect()
    }
}
