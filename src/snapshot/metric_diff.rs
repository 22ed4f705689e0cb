//! Compares the metrics of snapshots.
//!
//! They have no part in which machines are alike: their marks follow from those of the events, and
//! which there are depends on what each user has imported.

use std::collections::{BTreeMap, HashMap};

use super::difference::{Difference, DifferenceKind, Side};
use super::saved::MetricRow;
use crate::verdict::{Cause, Status, Verdict};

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
    by_group: BTreeMap<usize, Mark>,
}

type Mark = (Status, Option<Cause>);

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
            *kept = std::cmp::max_by_key(&verdicts[*verdict], *kept, |verdict| verdict.status);
        }
        for (name, verdict) in worst {
            let mark = (verdict.status, verdict.cause());
            if !self.metrics.contains_key(name) {
                self.metrics.insert(name.to_owned(), Seen::default());
            }
            let Some(seen) = self.metrics.get_mut(name) else { continue };
            seen.usable_on += usize::from(verdict.is_usable());
            seen.by_group.entry(group).or_insert(mark);
        }
    }

    /// The names of the metrics that are usable on every machine.
    pub fn common(&self) -> Vec<String> {
        self.metrics.iter().filter(|(_, seen)| seen.usable_on == self.machines).map(|(name, _)| name.clone()).collect()
    }

    /// With the most metrics first.
    pub fn differences(&self) -> Vec<Difference> {
        let mut by_marks = BTreeMap::<usize, Difference>::new();
        let mut numbers = HashMap::new();
        for (name, seen) in &self.metrics {
            let marks: Vec<_> = self.groups.iter().map(|group| seen.by_group.get(group).copied()).collect();
            if marks.iter().all(|mark| *mark == marks[0]) {
                continue;
            }
            let new = Difference {
                kind: DifferenceKind::Metric,
                events: Vec::new(),
                metrics: Vec::new(),
                sides: self.sides(&marks),
            };
            let number = *numbers.entry(marks).or_insert(by_marks.len());
            by_marks.entry(number).or_insert(new).metrics.push(name.clone());
        }
        let mut differences: Vec<_> = by_marks.into_values().collect();
        differences.sort_by_key(|difference| std::cmp::Reverse(difference.metrics.len()));
        differences
    }

    fn sides(&self, marks: &[Option<Mark>]) -> Vec<Side> {
        let mut sides: Vec<Side> = Vec::new();
        for (&group, mark) in self.groups.iter().zip(marks) {
            let (status, cause) = (mark.map(|mark| mark.0), mark.and_then(|mark| mark.1));
            match sides.iter_mut().find(|side| (side.status, side.cause) == (status, cause)) {
                Some(side) => side.groups.push(group),
                None => {
                    let description = match mark {
                        Some((status, Some(cause))) => format!("{status}: {cause}"),
                        Some((status, None)) => status.to_string(),
                        None => "lacking: it is another CPU's, or the vendor's metrics were not imported".to_owned(),
                    };
                    sides.push(Side { groups: vec![group], status, cause, description });
                }
            }
        }
        sides
    }
}
