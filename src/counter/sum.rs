//! Makes one reading of the readings of a sum's members.

use std::ops::Range;

use super::reading::{Reading, Readings};
use crate::cpu_list::CpuList;
use crate::encoding::Resolved;
use crate::verdict::Cause;

/// The readings that the user sees, and which events of the open plan make up each.
#[derive(Clone, Debug, Default)]
pub(super) struct Sums {
    pub readings: Readings,
    /// For each reading, its events' positions in the plan. A time has none.
    pub members: Vec<Range<usize>>,
    /// By position in the plan. `None` for an event that is no member of a sum.
    weights: Vec<Option<f64>>,
}

impl Sums {
    /// `events` has a reading for each single event of `quantities`. `watched` are the target's CPUs.
    pub fn new(quantities: &[&Resolved], events: &[Reading], watched: &CpuList) -> Self {
        let mut sums = Self::default();
        for quantity in quantities {
            let start = sums.weights.len();
            sums.weights.extend(quantity.events().iter().map(|event| event.weight));
            let members = start..sums.weights.len();
            let mut reading = match quantity.is_sum {
                true => describe_sum(quantity, &events[members.clone()], watched),
                false => events[start].clone(),
            };
            if reading.missing.is_none() {
                reading.notes.extend(quantity.caveats.iter().cloned());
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
    }

    /// Takes the latest counts. Allocates nothing.
    pub fn update(&mut self, events: &[Reading]) {
        for (reading, members) in self.readings.iter_mut().zip(&self.members) {
            match (&events[members.clone()], &self.weights[members.clone()]) {
                ([event], [None]) => {
                    (reading.raw, reading.count, reading.descriptors) = (event.raw, event.count, event.descriptors);
                    (reading.time_enabled, reading.time_running) = (event.time_enabled, event.time_running);
                }
                ([], _) => {}
                _ if reading.missing.is_some() => {}
                (events, weights) => add_up(reading, events, weights),
            }
        }
    }
}

/// A member on a kind of core that is not watched takes nothing from the sum, so long as another is.
fn describe_sum(sum: &Resolved, members: &[Reading], watched: &CpuList) -> Reading {
    let mut reading = Reading { unit: sum.unit.clone(), ..Reading::unopened(sum) };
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

/// There is no count if a member never ran although it could have. One whose kind of core the
/// target never was on adds nothing.
fn add_up(sum: &mut Reading, members: &[Reading], weights: &[Option<f64>]) {
    let weighted = |value: fn(&Reading) -> u64| {
        let terms = members.iter().zip(weights).map(|(member, weight)| value(member) as f64 * weight.unwrap_or(1.0));
        terms.sum::<f64>().round() as u64
    };
    let is_starved = |member: &Reading| member.count.is_none() && !member.time_enabled.is_zero();
    let has_count = members.iter().any(|member| member.count.is_some()) && !members.iter().any(is_starved);
    sum.raw = weighted(|member| member.raw);
    sum.count = has_count.then(|| weighted(|member| member.count.unwrap_or(0)));

    // The times are those of the member that ran least, added up over the kinds of core.
    (sum.time_enabled, sum.time_running, sum.descriptors) = Default::default();
    for on_one_pmu in members.chunk_by(|a, b| a.pmus() == b.pmus()) {
        if let Some(least) = on_one_pmu.iter().min_by_key(|member| member.time_running) {
            sum.descriptors += least.descriptors;
            sum.time_enabled += least.time_enabled;
            sum.time_running += least.time_running;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Each member is its count, and the seconds for which it was enabled.
    fn count_of(members: [(Option<u64>, u64); 2]) -> Option<u64> {
        let member =
            |(count, seconds)| Reading { count, time_enabled: Duration::from_secs(seconds), ..Reading::default() };
        let mut sum = Reading::default();
        add_up(&mut sum, &members.map(member), &[Some(0.5), Some(8.0)]);
        sum.count
    }

    #[test]
    fn a_sum_has_a_count_only_if_every_member_that_could_run_did() {
        assert_eq!(count_of([(Some(10), 1), (Some(3), 1)]), Some(29));
        assert_eq!(count_of([(Some(10), 1), (None, 1)]), None);
        assert_eq!(count_of([(Some(10), 1), (None, 0)]), Some(5));
        assert_eq!(count_of([(None, 0), (None, 0)]), None);
    }
}
