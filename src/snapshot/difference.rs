//! One way in which machines differ.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;
use tiny_sort::stable::sort_by_key;

use crate::verdict::{Cause, Status, Verdict};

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
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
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

impl Side {
    /// With no groups yet.
    pub(super) fn new(verdict: Option<&Verdict>, description: impl Into<String>) -> Self {
        let (status, cause) = (verdict.map(|verdict| verdict.status), verdict.and_then(Verdict::cause));
        Self { groups: Vec::new(), status, cause, description: description.into() }
    }
}

/// Gathers the names that differ in the same way.
#[derive(Default)]
pub(super) struct Differences {
    all: Vec<Difference>,
    positions: HashMap<(DifferenceKind, Vec<Side>), usize>,
}

impl Differences {
    /// `by_group` says what the name is like in each group of machines.
    pub fn add<'s>(&mut self, kind: DifferenceKind, name: &str, by_group: impl Iterator<Item = (usize, &'s Side)>) {
        let (mut sides, mut known) = (Vec::new(), HashMap::new());
        for (group, side) in by_group {
            let position = *known.entry(side).or_insert_with(|| {
                sides.push(side.clone());
                sides.len() - 1
            });
            sides[position].groups.push(group);
        }
        let position = *self.positions.entry((kind, sides)).or_insert_with_key(|(_, sides)| {
            self.all.push(Difference { kind, events: Vec::new(), metrics: Vec::new(), sides: sides.clone() });
            self.all.len() - 1
        });
        let Difference { events, metrics, .. } = &mut self.all[position];
        if kind == DifferenceKind::Metric { metrics } else { events }.push(name.to_owned());
    }

    /// With the most events first, and then the most metrics.
    pub fn finish(mut self) -> Vec<Difference> {
        sort_by_key(&mut self.all, |difference| Reverse((difference.events.len(), difference.metrics.len())));
        self.all
    }
}
