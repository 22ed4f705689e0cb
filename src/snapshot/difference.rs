//! One way in which machines differ.

use serde::Serialize;

use crate::verdict::{Cause, Status};

/// Events, or metrics, that differ in one and the same way.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// What differs.
    pub kind: DifferenceKind,
    /// The events' names.
    pub events: Vec<String>,
    /// The metrics' names, in a difference of metrics.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<String>,
    /// What they are like in each set of groups.
    pub sides: Vec<Side>,
}

/// The sorts of [`Difference`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DifferenceKind {
    /// Some machines lack the events.
    Event,
    /// The bits, or the number of instances, are not the same. Type numbers and tracepoint ids,
    /// which change from boot to boot, do not count.
    Encoding,
    /// The marks are not the same.
    Mark,
    /// Some machines lack the metrics, or their marks are not the same.
    Metric,
}

/// One side of a [`Difference`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Side {
    /// Positions in [`Diff::groups`](crate::report::Diff::groups).
    pub groups: Vec<usize>,
    /// The mark. `None` where the events are lacking, and in a difference of encodings.
    pub status: Option<Status>,
    /// The cause behind the mark.
    pub cause: Option<Cause>,
    /// What the events are like there, and why, in words.
    pub description: String,
}
