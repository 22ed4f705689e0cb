//! Adds up what the descriptors gave into readings: for the whole target, or for some of its CPUs.

use std::time::Duration;

use super::reading::{Reading, Readings};
use super::running::OpenGroups;
use super::sum::Sums;
use super::times::{Stopwatch, TimeEvent};
use crate::cpu_list::CpuList;
use crate::verdict::{Cause, Verdict};

#[derive(Clone, Debug)]
pub(super) struct Tally {
    /// A reading for each single event of the plan.
    pub events: Vec<Reading>,
    pub shown: Sums,
    /// The times among the shown readings, each with its position.
    pub times: Vec<(usize, TimeEvent)>,
}

impl Tally {
    /// Takes what the members and the stopwatch show. Allocates nothing.
    pub fn update(&mut self, open: &OpenGroups, stopwatch: &Stopwatch, cpus: Option<&CpuList>) {
        for event in &mut self.events {
            (event.raw, event.count, event.time_enabled, event.time_running, event.descriptors) = Default::default();
        }
        let groups = open.groups.iter().filter(|group| is_among(group.place.cpu, cpus));
        for member in groups.flat_map(|group| &group.members) {
            for &position in &member.serves {
                let (event, sum) = (&mut self.events[position], member.shown);
                event.raw = event.raw.saturating_add(sum.count);
                event.descriptors += 1;
                event.time_enabled += Duration::from_nanos(sum.enabled);
                event.time_running += Duration::from_nanos(sum.running);
                if let Some(part) = sum.estimate() {
                    event.count = Some(event.count.unwrap_or(0).saturating_add(part));
                }
            }
        }
        self.shown.update(&self.events);

        let (readings, elapsed) = (&mut self.shown.readings, stopwatch.shown_elapsed());
        readings.elapsed = elapsed;
        if !elapsed.is_zero() && !open.await_first_exec() {
            // Nothing happens to a target that sleeps throughout, and that is a count of 0.
            let is_idle = |reading: &&mut Reading| reading.missed_target() && reading.only_on().is_none();
            readings.iter_mut().filter(is_idle).for_each(|reading| reading.count = Some(0));
        }
        let of_tasks = self.events.iter().filter(|event| !event.system_wide);
        let followed = of_tasks.map(|event| event.time_enabled).max().unwrap_or_default();
        for &(position, event) in &self.times {
            let is_sound = event == TimeEvent::Elapsed || !stopwatch.is_cpu_time_misleading(followed);
            let time = stopwatch.time(event, cpus).filter(|_| is_sound && !elapsed.is_zero());
            let (reading, covered) = (&mut readings.all[position], time.map_or(Duration::ZERO, |_| elapsed));
            reading.count = time.map(|time| time.as_nanos() as u64);
            (reading.raw, reading.time_enabled, reading.time_running) = (reading.count.unwrap_or(0), covered, covered);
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
                (reading.raw, reading.count, reading.time_enabled, reading.time_running) = Default::default();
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
