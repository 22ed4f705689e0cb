//! Adds up what the descriptors gave into readings: for the whole target, or for some of its CPUs.

use std::time::Duration;

use super::reading::{Reading, Readings};
use super::running::OpenGroups;
use super::standing::Seen;
use super::sum::Sums;
use super::times::{Stopwatch, TimeEvent};
use crate::cpu_list::CpuList;
use crate::verdict::{Cause, Verdict};

#[derive(Clone, Debug)]
pub(super) struct Tally {
    /// A reading for each single event of the plan.
    pub events: Vec<Reading>,
    /// What the descriptors of each add up to.
    pub seen: Vec<Seen>,
    pub shown: Sums,
    /// The times among the shown readings, each with its position.
    pub times: Vec<(usize, TimeEvent)>,
}

impl Tally {
    /// Takes what the members and the stopwatch show. Allocates nothing.
    pub fn update(&mut self, open: &OpenGroups, stopwatch: &Stopwatch, cpus: Option<&CpuList>) {
        let elapsed = stopwatch.shown_elapsed();
        self.seen.fill(Seen::default());
        for group in open.groups.iter().filter(|group| is_among(group.place.cpu, cpus)) {
            for member in &group.members {
                let (enabled, running) =
                    (Duration::from_nanos(member.shown.enabled), Duration::from_nanos(member.shown.running));
                // A cgroup's time on a CPU leaps when another program opens an event there. It cannot pass the elapsed time.
                let leap = if group.place.cgroup.is_some() { enabled.saturating_sub(elapsed) } else { Duration::ZERO };
                for &position in &member.serves {
                    let seen = &mut self.seen[position];
                    seen.raw = seen.raw.saturating_add(member.shown.count);
                    seen.descriptors += 1;
                    seen.enabled += enabled - leap;
                    seen.running += running.saturating_sub(leap);
                    if let Some(part) = member.shown.estimate() {
                        seen.scaled = Some(seen.scaled.unwrap_or(0).saturating_add(part));
                    }
                }
            }
        }
        let has_started = !elapsed.is_zero() && !open.await_first_exec();
        self.events.iter_mut().zip(&self.seen).for_each(|(event, &seen)| event.settle(seen, has_started));
        self.shown.update(&self.events, &self.seen, has_started);

        let readings = &mut self.shown.readings;
        readings.elapsed = elapsed;
        let of_tasks = self.events.iter().filter(|event| !event.system_wide);
        let followed = of_tasks.map(|event| event.time_enabled).max().unwrap_or_default();
        for &(position, event) in &self.times {
            let is_sound = event == TimeEvent::Elapsed || !stopwatch.is_cpu_time_misleading(followed);
            let time = stopwatch.time(event, cpus).filter(|_| is_sound && !elapsed.is_zero());
            let (scaled, covered) = (time.map(|time| time.as_nanos() as u64), time.map_or(Duration::ZERO, |_| elapsed));
            let seen = Seen { raw: scaled.unwrap_or(0), scaled, enabled: covered, running: covered, descriptors: 0 };
            readings.all[position].settle(seen, false);
        }
    }

    /// The last readings, for `cpus` alone.
    pub fn for_cpus(&self, open: &OpenGroups, stopwatch: &Stopwatch, cpus: CpuList) -> Readings {
        let mut is_opened_there = vec![false; self.events.len()];
        for group in open.groups.iter().filter(|group| is_among(group.place.cpu, Some(&cpus))) {
            group
                .members
                .iter()
                .flat_map(|member| &member.serves)
                .for_each(|&position| is_opened_there[position] = true);
        }
        let mut part = self.clone();
        let mut is_there: Vec<_> =
            self.shown.members.iter().map(|members| is_opened_there[members.clone()].contains(&true)).collect();
        for &(position, event) in &self.times {
            is_there[position] = stopwatch.time(event, Some(&cpus)).is_some();
        }
        for (reading, is_there) in part.shown.readings.iter_mut().zip(is_there) {
            if !is_there && reading.missing.is_none() {
                let message = "it is counted on other CPUs, or only for all CPUs together";
                reading.missing = Some(Verdict::unsupported(Cause::OutsideTarget, message));
                reading.settle(Seen::default(), false);
            }
            let only_on = reading.only_on().map(|own| own.intersection(&cpus));
            reading.coverage.only_on = only_on.filter(|own| is_there && *own != cpus);
        }
        part.update(open, stopwatch, Some(&cpus));
        Readings { cpus: Some(cpus), ..part.shown.readings }
    }
}

fn is_among(cpu: Option<u32>, cpus: Option<&CpuList>) -> bool {
    cpus.is_none_or(|cpus| cpu.is_some_and(|cpu| cpus.contains(cpu)))
}
