//! Compares any number of snapshots, keeping of each only a list of numbers.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use serde::Serialize;

use super::difference::{Difference, DifferenceKind, Side};
use super::metric_diff::MetricComparison;
use super::saved::{Row, Snapshot};
use crate::verdict::{Cause, Status, Verdict};

/// Takes snapshots one at a time, so that they need not all be in memory, and gives a [`Diff`].
#[derive(Debug, Default)]
pub struct Comparison {
    names: Interner<str>,
    bits: Interner<str>,
    marks: Interner<Mark>,
    groups: Vec<Group>,
    group_by_states: HashMap<Arc<[State]>, usize>,
    metrics: MetricComparison,
}

/// How machines differ.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// Machines with the same events, encodings and marks, in the order in which they came.
    pub groups: Vec<MachineGroup>,
    /// What is not the same in all the groups, with the most events first. Those of metrics come last.
    pub differences: Vec<Difference>,
    /// The names of the events that are usable on every machine.
    pub common: Vec<String>,
    /// The same for metrics. There are none if a snapshot is from a release that recorded none.
    pub common_metrics: Vec<String>,
}

/// Machines that are alike.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct MachineGroup {
    /// Their labels.
    pub machines: Vec<String>,
    /// The CPU ids among them.
    pub cpus: BTreeSet<String>,
    /// The kernels among them.
    pub kernels: BTreeSet<String>,
    /// The users and paranoid levels among them, in words.
    pub privileges: BTreeSet<String>,
    /// How many events are usable on each.
    pub usable: usize,
}

#[derive(Debug)]
struct Group {
    summary: MachineGroup,
    /// By the number of the event's name. Names first seen later are lacking.
    states: Arc<[State]>,
    no_tracefs: Option<String>,
}

/// Numbers from the interners, plus one. Zero stands for an event that is lacking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct State {
    bits: u32,
    mark: u32,
}

/// The part of a verdict that is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Mark {
    status: Status,
    cause: Option<Cause>,
    /// For a usable event: a task, a whole CPU, kernel mode.
    reach: [bool; 3],
}

#[derive(Debug)]
struct Interner<T: ?Sized> {
    numbers: HashMap<Arc<T>, u32>,
    /// Each value, with words for it where it is not its own description.
    values: Vec<(Arc<T>, String)>,
}

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Self {
        Self { numbers: HashMap::new(), values: Vec::new() }
    }
}

impl<T: ?Sized + Eq + Hash> Interner<T> {
    /// From 1.
    fn number(&mut self, value: &T, keep: impl FnOnce() -> (Arc<T>, String)) -> u32 {
        self.numbers.get(value).copied().unwrap_or_else(|| {
            let kept = keep();
            self.numbers.insert(Arc::clone(&kept.0), self.values.len() as u32 + 1);
            self.values.push(kept);
            self.values.len() as u32
        })
    }

    fn get(&self, number: u32) -> Option<&(Arc<T>, String)> {
        self.values.get(number.checked_sub(1)? as usize)
    }
}

impl Interner<str> {
    fn number_of_text(&mut self, text: &str) -> u32 {
        self.number(text, || (text.into(), String::new()))
    }
}

impl Comparison {
    /// No machines yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a machine under a label.
    pub fn add(&mut self, label: impl Into<String>, snapshot: &Snapshot) {
        let contents = &snapshot.0;
        let marks: Vec<_> = contents.verdicts.iter().map(|verdict| self.mark_number(verdict)).collect();
        let (mut states, mut bits, mut usable) = (Vec::new(), String::new(), 0);
        for rows in contents.events.chunk_by(|a, b| a.0 == b.0) {
            bits.clear();
            for Row(_, family, instances, own, _) in rows {
                bits.extend([if bits.is_empty() { "" } else { "; " }, own]);
                if rows.len() > 1 {
                    bits.extend([" on ", family]);
                }
                if *instances > 1 {
                    bits.extend([", on ", &instances.to_string(), " instances"]);
                }
            }
            let best = rows
                .iter()
                .map(|row| row.4)
                .min_by_key(|&verdict| contents.verdicts[verdict].status)
                .unwrap_or_default();
            let position = self.names.number_of_text(&rows[0].0) as usize - 1;
            states.resize(states.len().max(position + 1), State::default());
            states[position] = State { bits: self.bits.number_of_text(&bits), mark: marks[best] };
            usable += usize::from(contents.verdicts[best].is_usable());
        }
        let index = *self.group_by_states.entry(states.into()).or_insert_with_key(|states| {
            let no_tracefs = contents.machine.no_tracefs.as_ref().map(ToString::to_string);
            self.groups.push(Group {
                summary: MachineGroup { usable, ..MachineGroup::default() },
                states: Arc::clone(states),
                no_tracefs,
            });
            self.groups.len() - 1
        });
        self.metrics.add(index, &contents.metrics, &contents.verdicts);
        let summary = &mut self.groups[index].summary;
        summary.machines.push(label.into());
        summary.cpus.extend(contents.machine.cpu_ids.iter().map(|cpu| cpu.id.clone()));
        if let Some(host) = &contents.machine.host {
            summary.kernels.insert(host.kernel.clone());
            let level = host.paranoid.map(|level| format!(" at paranoid {level}")).unwrap_or_default();
            summary.privileges.insert(format!("{}{level}", host.privilege()));
        }
    }

    fn mark_number(&mut self, verdict: &Verdict) -> u32 {
        let reach =
            [verdict.task, verdict.cpu_wide, verdict.kernel].map(|flag| !verdict.is_usable() || flag != Some(false));
        let mark = Mark { status: verdict.status, cause: verdict.cause(), reach };
        self.marks.number(&mark, || {
            let limits = reach
                .iter()
                .zip([", whole CPUs only", ", own processes only", ", user mode only"])
                .filter(|(has, _)| !**has);
            let why = verdict.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            (mark.into(), format!("{}{}{why}", verdict.status, limits.map(|(_, words)| words).collect::<String>()))
        })
    }

    /// Works out what differs.
    pub fn finish(self) -> Diff {
        let mut diff = Diff::default();
        let mut known: HashMap<(DifferenceKind, bool, Vec<u32>), usize> = HashMap::new();
        for (position, (name, _)) in self.names.values.iter().enumerate() {
            let states = || self.groups.iter().map(|group| group.states.get(position).copied().unwrap_or_default());
            let is_usable = |state: State| {
                self.marks
                    .get(state.mark)
                    .is_some_and(|(mark, _)| matches!(mark.status, Status::Sample | Status::Count))
            };
            if states().all(is_usable) {
                diff.common.push(name.to_string());
            }
            let marks: Vec<_> = states().map(|state| state.mark).collect();
            let bits: Vec<_> = states().map(|state| state.bits).collect();
            let varies =
                |numbers: &[u32]| numbers.iter().filter(|&&number| number != 0).collect::<BTreeSet<_>>().len() > 1;
            let by_mark = if marks.contains(&0) {
                Some(DifferenceKind::Event)
            } else {
                varies(&marks).then_some(DifferenceKind::Mark)
            };
            let by_bits = varies(&bits).then_some(DifferenceKind::Encoding);
            let is_tracepoint = name.starts_with("tracepoint::");
            for (kind, numbers) in [by_mark.zip(Some(marks)), by_bits.zip(Some(bits))].into_iter().flatten() {
                let index = *known.entry((kind, is_tracepoint, numbers)).or_insert_with_key(|(_, _, numbers)| {
                    diff.differences.push(Difference {
                        kind,
                        events: Vec::new(),
                        metrics: Vec::new(),
                        sides: self.sides(kind, is_tracepoint, numbers),
                    });
                    diff.differences.len() - 1
                });
                diff.differences[index].events.push(name.to_string());
            }
        }
        diff.differences.sort_by_key(|difference| std::cmp::Reverse(difference.events.len()));
        diff.differences.append(&mut self.metrics.differences());
        diff.common_metrics = self.metrics.common();
        diff.groups = self.groups.into_iter().map(|group| group.summary).collect();
        diff
    }

    fn sides(&self, kind: DifferenceKind, is_tracepoint: bool, numbers: &[u32]) -> Vec<Side> {
        let mut sides: Vec<Side> = Vec::new();
        let mut positions = HashMap::new();
        for (index, (&number, group)) in numbers
            .iter()
            .zip(&self.groups)
            .enumerate()
            .filter(|(_, (number, _))| **number != 0 || kind != DifferenceKind::Encoding)
        {
            let unreadable = group.no_tracefs.as_ref().filter(|_| is_tracepoint && number == 0);
            let position = *positions.entry((number, unreadable)).or_insert_with(|| {
                let (mark, description) = match (kind, self.marks.get(number), unreadable) {
                    (DifferenceKind::Encoding, ..) => {
                        (None, self.bits.get(number).map(|(bits, _)| bits.to_string()).unwrap_or_default())
                    }
                    (_, Some((mark, words)), _) => (Some(mark), words.clone()),
                    (.., Some(problem)) => (None, format!("not known: {problem}")),
                    _ if is_tracepoint => (None, "lacking: this kernel has no such tracepoint".to_owned()),
                    _ => (None, "lacking: neither sysfs nor this CPU's table has it".to_owned()),
                };
                sides.push(Side {
                    groups: Vec::new(),
                    status: mark.map(|mark| mark.status),
                    cause: mark.and_then(|mark| mark.cause),
                    description,
                });
                sides.len() - 1
            });
            sides[position].groups.push(index);
        }
        sides
    }
}
