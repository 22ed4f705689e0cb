//! Compares any number of snapshots, keeping of each only a list of numbers.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use serde::Serialize;

use super::difference::{Difference, DifferenceKind, Differences, Side};
use super::metric_diff::MetricComparison;
use super::saved::{Row, Snapshot};
use crate::verdict::{Cause, Status, Verdict};

/// Takes snapshots one at a time, so that they need not all be in memory, and gives a [`Diff`].
#[derive(Debug, Default)]
pub struct Comparison {
    names: Interner<String>,
    bits: Interner<String>,
    marks: Interner<Mark>,
    sides: Interner<Side>,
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
    /// Likewise, the number of each event's mark in words, on the group's first machine.
    sides: Vec<u32>,
    no_tracefs: Option<Side>,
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
struct Interner<T> {
    numbers: HashMap<T, u32>,
    values: Vec<T>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { numbers: HashMap::new(), values: Vec::new() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    /// From 1.
    fn number(&mut self, value: &T) -> u32 {
        self.numbers.get(value).copied().unwrap_or_else(|| {
            self.values.push(value.clone());
            self.numbers.insert(value.clone(), self.values.len() as u32);
            self.values.len() as u32
        })
    }

    fn get(&self, number: u32) -> Option<&T> {
        self.values.get(number.checked_sub(1)? as usize)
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
        let marks: Vec<_> = contents.verdicts.iter().map(|verdict| self.mark_and_side(verdict)).collect();
        let (mut states, mut sides, mut bits, mut usable) = (Vec::new(), Vec::new(), String::new(), 0);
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
                .min_by_key(|&verdict| contents.verdicts[verdict].gravity())
                .unwrap_or_default();
            let position = self.names.number(&rows[0].0) as usize - 1;
            states.resize(states.len().max(position + 1), State::default());
            sides.resize(states.len(), 0);
            (states[position].mark, sides[position]) = marks[best];
            states[position].bits = self.bits.number(&bits);
            usable += usize::from(contents.verdicts[best].is_usable());
        }
        let index = *self.group_by_states.entry(states.into()).or_insert_with_key(|states| {
            let no_tracefs =
                contents.machine.no_tracefs.as_ref().map(|problem| Side::new(None, format!("not known: {problem}")));
            self.groups.push(Group {
                summary: MachineGroup { usable, ..MachineGroup::default() },
                states: Arc::clone(states),
                sides,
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

    fn mark_and_side(&mut self, verdict: &Verdict) -> (u32, u32) {
        let reach =
            [verdict.task, verdict.cpu_wide, verdict.kernel].map(|flag| !verdict.is_usable() || flag != Some(false));
        let mark = Mark { status: verdict.status, cause: verdict.cause(), reach };
        let limits = reach.iter().zip([", whole CPUs only", ", own processes only", ", user mode only"]);
        let limits: String = limits.filter(|(has, _)| !**has).map(|(_, words)| words).collect();
        let why = verdict.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        (
            self.marks.number(&mark),
            self.sides.number(&Side::new(Some(verdict), format!("{}{limits}{why}", verdict.status))),
        )
    }

    /// Works out what differs.
    pub fn finish(self) -> Diff {
        let (mut differences, mut common) = (Differences::default(), Vec::new());
        let sides_of_bits: Vec<_> = self.bits.values.iter().map(|bits| Side::new(None, bits)).collect();
        let no_tracepoint = Side::new(None, "lacking: this kernel has no such tracepoint");
        let no_event = Side::new(None, "lacking: neither sysfs nor this CPU's table has it");
        for (position, name) in self.names.values.iter().enumerate() {
            let states = || self.groups.iter().map(|group| group.states.get(position).copied().unwrap_or_default());
            let is_usable = |mark: &Mark| matches!(mark.status, Status::Sample | Status::Count);
            if states().all(|state| self.marks.get(state.mark).is_some_and(is_usable)) {
                common.push(name.clone());
            }
            let varies = |number: fn(State) -> u32| {
                let numbers = || states().map(number).filter(|&number| number != 0);
                numbers().min() != numbers().max()
            };
            let is_lacking = states().any(|state| state.mark == 0);
            if is_lacking || varies(|state| state.mark) {
                let sides = self.groups.iter().map(|group| {
                    match group.sides.get(position).and_then(|&side| self.sides.get(side)) {
                        Some(side) => side,
                        None if name.starts_with("tracepoint::") => group.no_tracefs.as_ref().unwrap_or(&no_tracepoint),
                        None => &no_event,
                    }
                });
                differences.add(
                    if is_lacking { DifferenceKind::Event } else { DifferenceKind::Mark },
                    name,
                    sides.enumerate(),
                );
            }
            if varies(|state| state.bits) {
                let having_it = states().enumerate().filter(|(_, state)| state.bits != 0);
                differences.add(
                    DifferenceKind::Encoding,
                    name,
                    having_it.map(|(group, state)| (group, &sides_of_bits[state.bits as usize - 1])),
                );
            }
        }
        self.metrics.add_differences_to(&mut differences);
        let groups = self.groups.into_iter().map(|group| group.summary).collect();
        Diff { groups, differences: differences.finish(), common, common_metrics: self.metrics.common() }
    }
}
