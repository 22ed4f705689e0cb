//! Makes one reading of the readings of a sum's members.

use std::ops::Range;

use super::reading::{Reading, Readings};
use super::standing::Seen;
use crate::cpu_list::CpuList;
use crate::encoding::Resolved;
use crate::metric::{Input, Program, Scratch};
use crate::verdict::Cause;

/// The readings that the user sees, and which events of the open plan make up each.
#[derive(Clone, Debug, Default)]
pub(super) struct Sums {
    pub readings: Readings,
    /// For each reading, its events' positions in the plan. A time has none.
    pub members: Vec<Range<usize>>,
    /// For each reading, its formula if it is a sum.
    formulas: Vec<Option<Program>>,
    scratch: Scratch,
}

impl Sums {
    /// `events` has a reading for each single event of `quantities`. `watched` are the target's CPUs.
    pub fn new(quantities: &[&Resolved], events: &[Reading], watched: &CpuList) -> Self {
        let mut sums = Self::default();
        for quantity in quantities {
            let start = sums.members.last().map_or(0, |members| members.end);
            let members = start..start + quantity.events().len();
            let terms = quantity.members().iter().map(|member| (member.input.clone(), member.weight.unwrap_or(1.0)));
            let formula = quantity.is_sum().then(|| Program::weighted_sum(terms));
            sums.scratch.reserve(formula.as_ref().map_or(0, |formula| formula.steps.len()));
            sums.formulas.push(formula);
            let mut reading = match quantity.is_sum() {
                true => describe_sum(quantity, &events[members.clone()], watched),
                false => events[start].clone(),
            };
            if reading.missing.is_none() {
                reading.notes.extend(quantity.portability().caveats.iter().cloned());
            }
            sums.readings.all.push(reading);
            sums.members.push(members);
        }
        sums
    }

    /// Adds a reading that no event of the plan counts.
    pub fn insert(&mut self, position: usize, reading: Reading) {
        self.readings.all.insert(position, reading);
        self.members.insert(position, 0..0);
        self.formulas.insert(position, None);
    }

    /// Takes the latest counts. `seen` is what each of `events` was settled with. Allocates nothing.
    pub fn update(&mut self, events: &[Reading], seen: &[Seen], has_started: bool) {
        for ((reading, members), formula) in self.readings.iter_mut().zip(&self.members).zip(&self.formulas) {
            match formula {
                Some(formula) if reading.missing.is_none() => {
                    reading.settle(add_up(formula, &events[members.clone()], &mut self.scratch), has_started);
                }
                None if !members.is_empty() => reading.settle(seen[members.start], has_started),
                _ => {}
            }
        }
    }
}

/// A member on a core type that is not watched takes nothing from the sum, so long as another is.
fn describe_sum(sum: &Resolved, members: &[Reading], watched: &CpuList) -> Reading {
    let mut reading = Reading::unopened(sum);
    let opened: Vec<_> = members.iter().filter(|member| member.missing.is_none()).collect();
    let mut refusals = members.iter().filter_map(|member| member.missing.as_ref());
    reading.missing =
        refusals.find(|verdict| opened.is_empty() || verdict.cause() != Some(Cause::OutsideTarget)).cloned();
    let Some(first) = opened.first().filter(|_| reading.missing.is_none()) else { return reading };

    reading.coverage = first.coverage.clone();
    for member in &opened {
        reading.user_only |= member.user_only;
        reading.system_wide |= member.system_wide;
        reading.is_pinned |= member.is_pinned;
        reading.may_be_filtered |= member.may_be_filtered;
        add_new(&mut reading.coverage.pmus, member.pmus());
        add_new(&mut reading.notes, &member.notes);
    }
    let cpus: CpuList = opened.iter().flat_map(|member| member.only_on().unwrap_or(watched).iter()).collect();
    reading.coverage.only_on = (cpus != *watched).then_some(cpus);
    reading
}

fn add_new(all: &mut Vec<String>, more: &[String]) {
    for text in more {
        if !all.contains(text) {
            all.push(text.clone());
        }
    }
}

fn add_up(formula: &Program, members: &[Reading], scratch: &mut Scratch) -> Seen {
    let whole = |value: f64| value.round() as u64;
    let count_of = |member: usize| members[member].as_input(members[member].count.map(|count| count as f64));
    let mut seen = Seen {
        raw: formula.value(scratch, |member| Input::Value(members[member].raw as f64)).map_or(0, whole),
        scaled: formula.value(scratch, count_of).ok().map(whole),
        ..Seen::default()
    };
    // The times are those of the member that ran least, added up over the core types.
    for on_one_pmu in members.chunk_by(|a, b| a.pmus() == b.pmus()) {
        if let Some(least) = on_one_pmu.iter().min_by_key(|member| member.time_running) {
            seen.descriptors += least.descriptors;
            seen.enabled += least.time_enabled;
            seen.running += least.time_running;
        }
    }
    seen
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::probe::Coverage;

    use super::*;

    /// Each member is its count, and the seconds for which it was enabled.
    fn count_of(members: [(Option<u64>, u64); 2]) -> Option<u64> {
        let coverage = Coverage { only_on: Some(CpuList::from_iter([0])), ..Coverage::default() };
        let member = |(count, seconds)| Reading {
            count,
            time_enabled: Duration::from_secs(seconds),
            coverage: coverage.clone(),
            ..Reading::default()
        };
        let formula = Program::weighted_sum([0.5, 8.0].map(|weight| (String::new(), weight)).into_iter());
        add_up(&formula, &members.map(member), &mut Scratch::new()).scaled
    }

    #[test]
    fn a_sum_has_a_count_only_if_every_member_that_could_run_did() {
        assert_eq!(count_of([(Some(10), 1), (Some(3), 1)]), Some(29));
        assert_eq!(count_of([(Some(10), 1), (None, 1)]), None);
        assert_eq!(count_of([(Some(10), 1), (None, 0)]), Some(5));
        assert_eq!(count_of([(None, 0), (None, 0)]), None);
    }
}
