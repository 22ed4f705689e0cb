//! Compares the metrics of snapshots.
//!
//! They have no part in which machines are alike: their marks follow from those of the events, and
//! which there are depends on what each user has imported.

use std::collections::{BTreeMap, HashMap};

use super::difference::{DifferenceKind, Differences, Side};
use super::saved::MetricRow;
use crate::verdict::Verdict;

#[derive(Debug, Default)]
pub(super) struct MetricComparison {
    /// By the metric's full name.
    metrics: BTreeMap<String, Seen>,
    /// The groups of machines of which a snapshot has recorded metrics, in order.
    groups: Vec<usize>,
    machines: usize,
}

#[derive(Debug, Default)]
struct Seen {
    usable_on: usize,
    /// The mark on the first machine of each group that has the metric.
    by_group: BTreeMap<usize, Side>,
}

impl MetricComparison {
    /// Adds one machine, which is in `group`.
    pub fn add(&mut self, group: usize, rows: &[MetricRow], verdicts: &[Verdict]) {
        self.machines += 1;
        if let Err(position) = self.groups.binary_search(&group)
            && !rows.is_empty()
        {
            self.groups.insert(position, group);
        }
        // A metric is as usable as it is on the worst core type.
        let mut worst = HashMap::<&str, &Verdict>::new();
        for MetricRow(name, _, verdict) in rows {
            let kept = worst.entry(name).or_insert(&verdicts[*verdict]);
            *kept = std::cmp::max_by_key(&verdicts[*verdict], *kept, |verdict| verdict.gravity());
        }
        for (name, verdict) in worst {
            let seen = self.metrics.entry(name.to_owned()).or_default();
            seen.usable_on += usize::from(verdict.is_usable());
            seen.by_group.entry(group).or_insert_with(|| {
                let cause = verdict.cause().map(|cause| format!(": {cause}")).unwrap_or_default();
                Side::new(Some(verdict), format!("{}{cause}", verdict.status))
            });
        }
    }

    /// The names of the metrics that are usable on every machine.
    pub fn common(&self) -> Vec<String> {
        self.metrics.iter().filter(|(_, seen)| seen.usable_on == self.machines).map(|(name, _)| name.clone()).collect()
    }

    pub fn add_differences_to(&self, differences: &mut Differences) {
        let lacking = Side::new(None, "lacking: it is another CPU's, or the vendor's metrics were not imported");
        for (name, seen) in &self.metrics {
            let sides: Vec<_> =
                self.groups.iter().map(|&group| (group, seen.by_group.get(&group).unwrap_or(&lacking))).collect();
            if sides.iter().any(|(_, side)| *side != sides[0].1) {
                differences.add(DifferenceKind::Metric, name, sides.into_iter());
            }
        }
    }
}
