//! What works on a machine, what does not, and what would unlock the most.

use std::cmp::Reverse;

use tiny_sort::stable::sort_by_key;

use super::candidate::tracepoint;
use super::demand::{Demand, Effort};
use super::explain;
use super::group::Trial;
use super::plan::{Lane, Member, seats_of};
use super::prober::Prober;
use super::survey::tracepoint_class_of;
use crate::catalog::{Event, Query};
use crate::encoding::Encoding;
use crate::pmu::PmuView;
use crate::verdict::{
    Ability, AbilityKind, Cause, Diagnosis, Facility, Fix, FreeCounters, MissingFacility, Problem, Remedy, Status,
    Verdict, VirtualMachine,
};

/// More than any core has, so that the search for the number of free counters ends.
const MOST_COUNTERS: usize = 32;

impl Prober<'_> {
    /// Probes the whole machine. For a recording, gives the diagnosis that was made there.
    pub fn diagnose(&self) -> Diagnosis {
        if let Some(recording) = &self.catalog.recording {
            let mut diagnosis = recording.diagnosis.clone();
            put_least_privilege_first(&mut diagnosis.fixes);
            return diagnosis;
        }
        let events = self.catalog.list(&Query::each_event_once()).unwrap_or_default().events;
        let verdicts = self.mark_all(&events, Effort::new(), |_| {});
        self.diagnosis_of(&events, &verdicts)
    }

    pub(crate) fn diagnosis_of(&self, events: &[Event], verdicts: &[Verdict]) -> Diagnosis {
        let abilities = self.abilities(events);
        let counters: Vec<_> =
            self.catalog.core_views().filter(|view| view.sysfs().is_some()).map(|view| self.counters(view)).collect();
        let mut fixes = self.fixes(verdicts, &abilities);
        let watchdog_has_one = self.catalog.core_views().any(|view| view.counts_cycles_on_general_counter());
        if self.host().nmi_watchdog == Some(true) && watchdog_has_one && counters.iter().any(FreeCounters::may_be_short)
        {
            fixes.push(Fix { remedy: explain::stop_watchdog(self.host()), unlocks: Some(0), abilities: Vec::new() });
        }
        Diagnosis {
            usable: verdicts.iter().filter(|verdict| verdict.is_usable()).count(),
            events: events.len(),
            abilities,
            problems: problems(events, verdicts),
            fixes,
            counters,
            virtual_machine: self.host().virtual_machine.then(|| self.virtual_machine(events, verdicts)),
        }
    }

    fn virtual_machine(&self, events: &[Event], verdicts: &[Verdict]) -> VirtualMachine {
        let describe = |name: Facility| MissingFacility { name, description: name.description().to_owned() };
        let hidden = Facility::ALL.into_iter().filter(|&facility| self.catalog.is_hidden(facility));
        let mut found = VirtualMachine { missing: hidden.map(describe).collect(), ..VirtualMachine::default() };
        let is_on_a_core = |event: &Event| event.encodings.iter().any(Encoding::is_core);
        for (_, verdict) in events.iter().zip(verdicts).filter(|(event, _)| is_on_a_core(event)) {
            match verdict.status {
                _ if verdict.cause() == Some(Cause::Filtered) => found.filtered += 1,
                _ if verdict.may_be_filtered => found.unknown += 1,
                Status::Sample | Status::Count | Status::Denied => found.passed += 1,
                _ => {}
            }
        }
        VirtualMachine { remedy: (found.filtered > 0 || !found.missing.is_empty()).then(explain::fuller_pmu), ..found }
    }

    fn abilities(&self, events: &[Event]) -> Vec<Ability> {
        let is_ordinary = |event: &&Event| tracepoint_class_of(event) == Some(tracepoint::ORDINARY);
        let tracepoint = events.iter().find(is_ordinary).map_or("sched:sched_switch", |event| &event.perf_name);
        let is_filtered = |name: &str| {
            self.catalog.resolve(name).is_ok_and(|event| self.worst_mark(&event).cause() == Some(Cause::Filtered))
        };
        let hardware =
            ["cycles", "instructions", "branches"].into_iter().find(|name| !is_filtered(name)).unwrap_or("cycles");
        let any = Demand::new();
        let wanted = [
            (AbilityKind::OwnProcesses, "Profile your own processes", "task-clock", any.sample(true)),
            (AbilityKind::KernelMode, "Include kernel mode", "task-clock", any.kernel(true)),
            (AbilityKind::WholeCpus, "Watch whole CPUs", "cpu-clock", any.system_wide(true)),
            (AbilityKind::HardwareCounting, "Count hardware events", hardware, any),
            (AbilityKind::HardwareSampling, "Sample hardware events", hardware, any.sample(true).verify(true)),
            (AbilityKind::TracepointCounting, "Count tracepoints", tracepoint, any),
            (AbilityKind::TracepointSampling, "Record tracepoints", tracepoint, any.sample(true)),
        ];
        let ability = |(name, description, event, demand): (AbilityKind, &str, &str, Demand)| {
            let probe = match self.catalog.resolve(event) {
                Ok(event) => self.check(&event, &demand),
                Err(error) => self.explain(event, &error, &demand)?,
            };
            Some(Ability { name, description: description.to_owned(), probe: Verdict { opened: None, ..probe } })
        };
        wanted.into_iter().filter_map(ability).collect()
    }

    fn counters(&self, view: &PmuView) -> FreeCounters {
        let (free, opened) = self.largest_groups(view).unzip();
        // x86 opens no more events in a group than it has counters. Arm opens any number.
        let total = opened.filter(|_| view.is_x86_core()).map(|opened| opened as u32).or(view.counters().0);
        FreeCounters { pmu: view.name.clone(), free, total }
    }

    /// Grows a group of one event that only general counters take. Gives the size of the largest
    /// that runs, and of the largest that opens.
    fn largest_groups(&self, view: &PmuView) -> Option<(usize, usize)> {
        let choices: &[&str] = if view.is_x86_core() {
            // A hypervisor may filter the first.
            &["branch-misses", "branch-instructions", "cpu-cycles,cmask=1"]
        } else if view.is_arm_core() {
            // An Arm core schedules any code, so this one need not be implemented.
            &["event=0x70"]
        } else {
            // POWER ties each event to certain counters, so no one event can measure them.
            return None;
        };
        let (event, verdict) = choices.iter().find_map(|terms| {
            let event = self.catalog.resolve(&format!("{}/{terms}/", view.name)).ok()?;
            let verdict = Some(self.check(&event, &Demand::new())).filter(Verdict::is_usable)?;
            Some((event, verdict))
        })?;
        let seat = *seats_of(&[Member { event: &event, written_at: 0, verdict }]).first()?;
        let mut running = 0;
        for size in 1..=MOST_COUNTERS {
            match self.trial(&Lane { seats: vec![seat; size] }) {
                Trial::Runs => running = size,
                Trial::NeverRan if view.is_x86_core() => {}
                Trial::NeverRan | Trial::Refused(_, libc::EINVAL) => return Some((running, size - 1)),
                Trial::Refused(..) | Trial::CpuForbidden(_) | Trial::NotRecorded => return None,
            }
        }
        Some((running, MOST_COUNTERS))
    }

    fn fixes(&self, verdicts: &[Verdict], abilities: &[Ability]) -> Vec<Fix> {
        let all_verdicts = || verdicts.iter().chain(abilities.iter().map(|ability| &ability.probe));
        let mut remedies: Vec<Remedy> = Vec::new();
        for remedy in all_verdicts().filter_map(|verdict| self.remedy_besides_tracefs(verdict)) {
            if !remedies.contains(&remedy) {
                remedies.push(remedy);
            }
        }
        let fix = |remedy: Remedy, unlocks| {
            let cured = abilities.iter().filter(|ability| cures(&remedy, &ability.probe));
            Fix { abilities: cured.map(|ability| ability.name).collect(), unlocks, remedy }
        };
        let mut fixes = Vec::new();
        for remedy in remedies {
            let unlocks = verdicts.iter().filter(|verdict| cures(&remedy, verdict)).count();
            fixes.push(fix(remedy, Some(unlocks)));
        }
        sort_by_key(&mut fixes, |fix| Reverse(fix.unlocks));
        put_least_privilege_first(&mut fixes);
        // A kernel has a thousand tracepoints or more, so opening tracefs goes before all, unless no event opens at all.
        if all_verdicts().any(|verdict| verdict.cause() == Some(Cause::Tracefs))
            && let Err(problem) = self.machine().tracefs()
            && let Some(remedy) = explain::open_tracefs(problem, self.host())
        {
            let position = if self.kernel.blanket_refusal().is_some() { fixes.len() } else { 0 };
            fixes.insert(position, fix(remedy, None));
        }
        fixes
    }

    /// A tracepoint may need both tracefs and a lower level. Those are listed apart, since other
    /// events may want the level too.
    fn remedy_besides_tracefs(&self, verdict: &Verdict) -> Option<Remedy> {
        let remedy = verdict.remedy.as_ref()?;
        match verdict.cause() {
            Some(Cause::Tracefs) => {
                Some(explain::lower_paranoid(self.host(), remedy.paranoid?, self.kernel.blanket_refusal().is_some()))
            }
            _ => Some(remedy.clone()),
        }
    }
}

/// Orders the fixes that lower the paranoid level, within the places that they have among the others.
fn put_least_privilege_first(fixes: &mut [Fix]) {
    let mut levels: Vec<_> = fixes.iter().filter(|fix| fix.remedy.paranoid.is_some()).cloned().collect();
    sort_by_key(&mut levels, |fix| Reverse(fix.remedy.paranoid));
    for (place, fix) in fixes.iter_mut().filter(|fix| fix.remedy.paranoid.is_some()).zip(levels) {
        *place = fix;
    }
}

/// A lower paranoid level does all that a higher one does.
fn cures(remedy: &Remedy, verdict: &Verdict) -> bool {
    let Some(needed) = &verdict.remedy else { return false };
    needed == remedy || remedy.paranoid.zip(needed.paranoid).is_some_and(|(own, needed)| own <= needed)
}

/// The events that are not usable, by cause, the commonest first.
fn problems(events: &[Event], verdicts: &[Verdict]) -> Vec<Problem> {
    let mut problems: Vec<Problem> = Vec::new();
    for (event, verdict) in events.iter().zip(verdicts) {
        let Some(reason) = &verdict.reason else { continue };
        let message = reason.to_string();
        // A virtual machine's lack of a core PMU and of the others is one problem.
        let is_same = |problem: &&mut Problem| {
            problem.code == reason.code && (problem.message == message || reason.code == Cause::NoPmu)
        };
        match problems.iter_mut().find(is_same) {
            Some(problem) => problem.events += 1,
            None => problems.push(Problem { code: reason.code, events: 1, example: event.name.clone(), message }),
        }
    }
    sort_by_key(&mut problems, |problem| Reverse(problem.events));
    problems
}
