//! Runs an event for a few microseconds, to see whether it gets a counter and counts at all.

use std::sync::PoisonError;

use crate::attr::{Attr, TYPE_HARDWARE};
use crate::pmu::Support;
use crate::probe::candidate::Candidate;
use crate::probe::kernel::{Experiment, Observation, Work};
use crate::probe::prober::Prober;
use crate::sys::Place;

/// The configs of two generic events that any program brings about.
pub(super) const CYCLES: u64 = 0;
pub(super) const INSTRUCTIONS: u64 = 1;
/// x86's `inv` and `cmask=127`: fewer than 127 in a cycle, which holds for any event in every cycle.
pub(super) const IN_EVERY_CYCLE: u64 = 1 << 23 | 127 << 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Glance {
    Counted,
    Zero,
    NoCounter,
    /// It did not open, or this process may not run where it counts.
    NotRun,
}

impl Prober<'_> {
    /// Runs the event that `selected` selects on the candidate's core type, in the way that takes least privilege.
    /// One that has run is not run again.
    pub(super) fn glance(&self, candidate: &Candidate<'_>, selected: &Attr) -> Glance {
        let plain = Attr::new(selected.type_id, selected.words());
        // Some PMUs open no event that would count in guests, and others none that leaves anything out.
        let narrowest = match candidate.quirks.tells_modes {
            Support::Yes => Attr { exclude_guest: true, ..plain.user_only() },
            _ => plain,
        };
        let attr = Attr { pinned: true, ..narrowest };
        let known = || self.catalog.brief_runs.lock().unwrap_or_else(PoisonError::into_inner);
        let remembered = known().get(&attr).copied();
        let counted = match remembered {
            Some(counted) => counted,
            None => match self.run_briefly(candidate, attr) {
                Some(Observation::Ran { count, .. }) => *known().entry(attr).or_insert(count > 0),
                Some(Observation::NeverScheduled) => return Glance::NoCounter,
                _ => return Glance::NotRun,
            },
        };
        if counted { Glance::Counted } else { Glance::Zero }
    }

    /// The same for a generic hardware event.
    pub(super) fn glance_at_generic(&self, candidate: &Candidate<'_>, config: u64) -> Glance {
        let core = candidate.view().and_then(|view| view.type_id()).filter(|_| self.catalog.has_typed_cores());
        self.glance(candidate, &Attr::of(TYPE_HARDWARE, u64::from(core.unwrap_or(0)) << 32 | config))
    }

    fn run_briefly(&self, candidate: &Candidate<'_>, attr: Attr) -> Option<Observation> {
        let is_on_some_cpus = candidate.pmus_own_cpus() != candidate.host.online_cpus;
        let work_cpu = if is_on_some_cpus { candidate.cpu() } else { None };
        let counts_cycles = candidate.view().is_some_and(|view| view.is_x86_core())
            && attr.generic_hardware().is_none()
            && attr.config & IN_EVERY_CYCLE == IN_EVERY_CYCLE;
        let work = if counts_cycles { Work::Momentary } else { Work::Brief };
        let experiment = Experiment {
            group: &[attr],
            place: Place::THIS_THREAD,
            work_cpu,
            work,
            tracing_member: None,
            stands_in_for: Some(candidate.encoding),
        };
        self.kernel.run(&experiment).ok()
    }
}
