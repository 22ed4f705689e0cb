//! What one metric came to.

use std::time::Duration;

use serde::Serialize;

use super::reading::in_nanoseconds;
use crate::verdict::Verdict;

/// What one metric came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MetricValue {
    /// Its [own name](crate::report::Metric::name).
    pub name: String,
    /// Its [full name](crate::report::Metric::full_name).
    pub full_name: String,
    /// In `unit`. A percentage goes from 0 to 100. `None` if no true value can be given.
    pub value: Option<f64>,
    /// The unit, such as `%` or `GHz`.
    pub unit: Option<String>,
    /// On a hybrid CPU, the core PMU that it is for. `None` if it is for all core types together.
    pub pmu: Option<String>,
    /// The cgroup to which it is limited, as that was named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cgroup: Option<String>,
    /// The groups that the metric is in.
    pub groups: Vec<String>,
    /// Why there is no value.
    pub reason: Option<String>,
    /// What the formula of a percentage gave, if no share can have that value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub out_of_range: Option<f64>,
    /// If it cannot be counted at all, the cause and the fix.
    #[serde(rename = "probe")]
    pub missing: Option<Verdict>,
    /// From 0 to 1, the least share of its time in which one of its events had a counter. Below 1 it is an estimate.
    pub running: Option<f64>,
    /// The time in which its events could have counted. For one core type that is the time spent there.
    #[serde(serialize_with = "in_nanoseconds")]
    pub time_enabled: Duration,
    /// Kernel mode is left out because it is not allowed.
    pub user_only: bool,
    /// It is for all that happens on its CPUs, and not only for the target.
    pub system_wide: bool,
    /// Whether it is past its threshold. `None` if it has none, or if that takes events that were not counted.
    pub over_threshold: Option<bool>,
    /// If it is past a bound that its threshold sets it, that in words: `high: above 20%`.
    #[serde(skip)]
    pub crossed_bound: Option<String>,
    /// For a top-down share, what to look at next if it is the largest.
    pub advice: Option<String>,
    /// For a node of the top-down tree, its depth, from 1.
    pub level: Option<u8>,
    /// The name of the node that it is a share of.
    pub parent: Option<String>,
    /// Whether it is on the one path through the tree that costs most.
    pub bottleneck: bool,
    /// Over repeated runs, the sample standard deviation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub std_dev: Option<f64>,
    /// How the value differs from the metric's description. The notes of its readings follow, each after its event.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(super) node: NodeFacts,
}

/// What it takes to choose among nodes of the top-down tree, and to go on from one.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct NodeFacts {
    pub description: String,
    pub samples: Vec<String>,
    /// Of its events. It tells how busy its core type was.
    pub largest_count: u64,
}
