//! Which readings the user sees, and which single events each is made of.

use std::ops::Range;

use super::reading::Reading;
use super::seen::Seen;
use crate::cpu_list::CpuList;
use crate::encoding::Resolved;
use crate::metric::{Input, Program, Scratch};
use crate::probe::PlannedMetric;
use crate::verdict::Cause;

#[derive(Debug, Default)]
pub(super) struct Layout {
    pub quantities: Vec<Quantity>,
    /// The quantities of each reading. An event that metrics have in several groups has several, and is shown once.
    pub shown: Vec<Vec<usize>>,
    pub metrics: Vec<CountedMetric>,
    /// For exact counts, the quantity that counts each pass's instructions, if it has one.
    pub yardsticks: Vec<Option<usize>>,
    /// The CPUs on which the target is watched.
    pub watched: CpuList,
    /// The online CPUs of each socket, if there are metrics.
    pub sockets: Vec<CpuList>,
}

/// A single event or a sum.
#[derive(Debug)]
pub(super) struct Quantity {
    /// The positions of its single events.
    pub events: Range<usize>,
    /// A sum's names, and its formula.
    sum: Option<(Reading, Program)>,
    caveats: Vec<String>,
}

#[derive(Debug)]
pub(super) struct CountedMetric {
    pub plan: PlannedMetric,
    /// The quantity from which the plan numbers its readings.
    pub first_quantity: usize,
    /// The quantity of each CPU time that its formula has.
    pub cpu_times: Vec<(&'static str, usize)>,
    pub cgroup: Option<String>,
}

impl Layout {
    pub fn event_count(&self) -> usize {
        self.quantities.last().map_or(0, |last| last.events.end)
    }

    /// Adds a single event or a sum, and gives its position.
    pub fn add(&mut self, quantity: &Resolved) -> usize {
        let terms = quantity.members().iter().map(|member| (member.input.clone(), member.weight.unwrap_or(1.0)));
        self.quantities.push(Quantity {
            events: self.event_count()..self.event_count() + quantity.events().len(),
            sum: quantity.is_sum().then(|| (Reading::unopened(quantity), Program::weighted_sum(terms))),
            caveats: quantity.portability().caveats.clone(),
        });
        self.quantities.len() - 1
    }

    /// Room for the longest formula of a sum.
    pub fn scratch(&self) -> Scratch {
        let sums = self.quantities.iter().filter_map(|quantity| quantity.sum.as_ref());
        Scratch::with_capacity(sums.map(|(_, formula)| formula.steps.len()).max().unwrap_or(0))
    }

    /// The readings that are shown.
    pub fn describe(&self, events: &[Reading]) -> Vec<Reading> {
        let reading_of = |copies: &Vec<usize>| self.reading(self.fullest(copies, events), events);
        self.shown.iter().map(reading_of).collect()
    }

    /// Gives the readings that are shown the latest counts. Allocates nothing.
    pub fn update(&self, shown: &mut [Reading], events: &[Reading], scratch: &mut Scratch) {
        for (reading, copies) in shown.iter_mut().zip(&self.shown).filter(|(reading, _)| reading.missing.is_none()) {
            reading.settle(self.quantities[self.fullest(copies, events)].seen(events, scratch));
        }
    }

    /// Of the copies of an event, the first that has a count and had a counter for longest.
    fn fullest(&self, copies: &[usize], events: &[Reading]) -> usize {
        if let [only] = copies {
            return *only;
        }
        let worth = |copy: &usize| {
            let members = events[self.quantities[*copy].events.clone()].iter();
            let each =
                members.map(|member| (member.missing.is_none(), member.count.is_some(), member.running().to_bits()));
            each.min()
        };
        copies.iter().copied().rev().max_by_key(worth).unwrap_or_default()
    }

    pub fn reading(&self, quantity: usize, events: &[Reading]) -> Reading {
        let quantity = &self.quantities[quantity];
        let members = &events[quantity.events.clone()];
        let mut reading = match &quantity.sum {
            Some((names, _)) => describe_sum(names.clone(), members),
            None => members[0].clone(),
        };
        if reading.missing.is_none() {
            reading.notes.extend(quantity.caveats.iter().cloned());
            if quantity.sum.is_some() {
                reading.coverage.only_on = self.cpus_of_sum(members);
            }
            reading.settle(quantity.seen(events, &mut Scratch::new()));
        }
        reading
    }

    fn cpus_of_sum(&self, members: &[Reading]) -> Option<CpuList> {
        let opened = members.iter().filter(|member| member.missing.is_none());
        let each: Vec<_> = opened.map(Reading::only_on).collect::<Option<_>>()?;
        Some(each.into_iter().flat_map(CpuList::iter).collect()).filter(|cpus| *cpus != self.watched)
    }
}

/// A member on a core type that is not watched takes nothing from the sum, so long as another is.
fn describe_sum(mut sum: Reading, members: &[Reading]) -> Reading {
    (sum.for_metrics, sum.pass) = (members[0].for_metrics, members[0].pass);
    let opened: Vec<_> = members.iter().filter(|member| member.missing.is_none()).collect();
    let mut refusals = members.iter().filter_map(|member| member.missing.as_ref());
    sum.missing = refusals.find(|verdict| opened.is_empty() || verdict.cause() != Some(Cause::OutsideTarget)).cloned();
    let Some(first) = opened.first().filter(|_| sum.missing.is_none()) else { return sum };
    sum.coverage = first.coverage.clone();
    for member in &opened {
        sum.user_only |= member.user_only;
        sum.system_wide |= member.system_wide;
        sum.may_be_filtered |= member.may_be_filtered;
        add_new(&mut sum.coverage.pmus, member.pmus());
        add_new(&mut sum.notes, &member.notes);
    }
    sum
}

pub(super) fn add_new(all: &mut Vec<String>, more: &[String]) {
    for text in more {
        if !all.contains(text) {
            all.push(text.clone());
        }
    }
}

impl Quantity {
    fn seen(&self, events: &[Reading], scratch: &mut Scratch) -> Seen {
        let members = &events[self.events.clone()];
        match &self.sum {
            Some((_, formula)) => add_up(formula, members, scratch),
            None => members[0].seen.clone(),
        }
    }
}

fn add_up(formula: &Program, members: &[Reading], scratch: &mut Scratch) -> Seen {
    let whole = |value: f64| value.round() as u64;
    let count_of = |member: usize| members[member].as_input(members[member].count.map(|count| count as f64));
    let opened = || members.iter().filter(|member| member.missing.is_none());
    let mut seen = Seen {
        raw: formula.value(scratch, |member| Input::Value(members[member].raw as f64)).map_or(0, whole),
        scaled: formula.value(scratch, count_of).ok().map(whole),
        has_started: opened().all(|member| member.seen.has_started),
        span: opened().map(Reading::span).max().unwrap_or_default(),
        target_time: opened().find_map(|member| member.seen.target_time),
        omission: opened().find_map(|member| member.seen.omission.clone().or_else(|| member.lack_of_counter())),
        ..Seen::default()
    };
    // The times are those of the member that ran least, added up over the core types.
    for on_one_pmu in members.chunk_by(|a, b| a.pmus() == b.pmus()) {
        if let Some(least) = on_one_pmu.iter().min_by_key(|member| member.time_running) {
            seen.enabled += least.time_enabled;
            seen.running += least.time_running;
        }
    }
    seen
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Each member is its count, and the seconds for which it was enabled.
    fn count_of(members: [(Option<u64>, u64); 2]) -> Option<u64> {
        let member = |(scaled, seconds): (Option<u64>, u64)| {
            let (mut reading, enabled) = (Reading::default(), Duration::from_secs(seconds));
            reading.coverage.only_on = Some(CpuList::from_iter([0]));
            let running = scaled.map_or(Duration::ZERO, |_| enabled);
            reading.settle(Seen { scaled, enabled, running, has_started: true, ..Seen::default() });
            reading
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
