//! The steps from one event to its verdict: rule it out, try it, judge, and look closer if asked.

use std::sync::Arc;

use super::attempts::{Attempt, Attempts, Opener};
use super::memory::Memory;
use super::{implemented, judge};
use crate::attr::MAX_PRECISE;
use crate::encoding::{Encoding, Resolved, one_per_family};
use crate::pmu::{Hazard, PmuView, Presence, Support};
use crate::probe::candidate::{Candidate, Way};
use crate::probe::demand::Demand;
use crate::probe::explain;
use crate::probe::kernel::Answer;
use crate::probe::prober::Prober;
use crate::source::{Obstacle, Portable, Rule};
use crate::verdict::{Cause, Note, Status, Verdict};

/// The most that every x86 core takes in one piece.
const LONGEST_PERIOD: u64 = (1 << 31) - 1;

/// How much is asked about one event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Depth {
    /// Its mark, for a listing.
    Mark,
    /// Also the highest precise level and the notes, for a snapshot.
    Record,
    /// Also the attr to open. The user has named this very event.
    Check,
}

impl Prober<'_> {
    /// The verdict on a single event, with a part for each PMU family that has it.
    pub(crate) fn check_event(&self, event: &Resolved, demand: &Demand) -> Verdict {
        if let Some(reason) = event.why_unmeasurable() {
            return self.unmeasurable(&event.name, reason);
        }
        let mut memory = Memory::default();
        let families = one_per_family(&event.encodings);
        Verdict::best_of(families.map(|encoding| self.check_encoding(encoding, demand, Depth::Check, &mut memory)))
    }

    /// The least usable of the marks that a listing would give a name's events, on any PMU that has them. It is for a
    /// name that the user did not give.
    pub(crate) fn worst_mark(&self, name: &Resolved) -> Verdict {
        let mut memory = Memory::default();
        let encodings = name.encodings_by_family();
        let marks = encodings.map(|encoding| self.check_encoding(encoding, &Demand::new(), Depth::Mark, &mut memory));
        marks.max_by_key(Verdict::gravity).unwrap_or_default()
    }

    /// The verdict on a portable event that has no definition here.
    pub(crate) fn unmeasurable(&self, name: &str, reason: &str) -> Verdict {
        self.kernel_too_old_for(name).unwrap_or_else(|| Verdict::unsupported(Cause::NotImplemented, reason))
    }

    /// A kernel that is older than a hybrid CPU has one PMU for all its cores, and a portable event is defined for each type.
    fn kernel_too_old_for(&self, name: &str) -> Option<Verdict> {
        let (portable, host) = (Portable::printed_as(name)?, self.machine().host()?);
        let would_have_it = |core: &&Arc<PmuView>| {
            core.is_core
                && matches!(
                    (&core.presence, portable.rules_for(core).next()),
                    (Presence::Absent, Some(Rule::Measured { .. }))
                )
        };
        let verdict = explain::missing_pmu(self.catalog.views().iter().find(would_have_it)?, self.machine(), host);
        (verdict.cause() == Some(Cause::OldKernel)).then_some(verdict)
    }

    /// For a plan from the tables, in which an event opens as it is written unless its driver lacks it.
    pub(crate) fn planned_verdict(&self, event: &Resolved) -> Verdict {
        let on_family = |encoding| {
            let candidate = self.candidate(encoding).for_counting();
            if candidate.quirks.counts == Support::No {
                return explain::no_counting();
            }
            if implemented::no_core_maps_generic(&candidate, self.catalog) {
                return explain::no_generic_event();
            }
            Verdict { status: Status::Count, opened: candidate.opened(Way::default()), ..Verdict::default() }
        };
        Verdict::best_of(one_per_family(&event.encodings).map(on_family))
    }

    pub(crate) fn candidate<'c>(&'c self, encoding: &'c Encoding) -> Candidate<'c> {
        Candidate::new(encoding, self.machine(), self.host())
    }

    pub(crate) fn check_encoding(
        &self,
        encoding: &Encoding,
        demand: &Demand,
        depth: Depth,
        memory: &mut Memory,
    ) -> Verdict {
        if let Some(verdict) = incomplete(encoding) {
            return verdict;
        }
        if encoding.context.is_local != self.machine().is_live() || self.machine().host().is_none() {
            return explain::other_machine();
        }
        self.with_features(encoding, demand, |demand| self.check_opening(encoding, demand, depth, memory))
    }

    fn check_opening(&self, encoding: &Encoding, demand: &Demand, depth: Depth, memory: &mut Memory) -> Verdict {
        if demand.precise > MAX_PRECISE {
            return Verdict::unsupported(Cause::Precise, format!("the highest precise level is {MAX_PRECISE}"));
        }
        let mut candidate = self.candidate(encoding).as_demanded(demand);
        if demand.counting {
            candidate = candidate.for_counting();
        }
        let mut verdict = match self.kernel.earlier_verdict(&candidate, demand) {
            Some(earlier) if depth == Depth::Mark => earlier.as_mark(),
            Some(earlier) if earlier.is_usable() => {
                Verdict { opened: self.decide(&candidate, demand, depth, memory).opened, ..earlier }
            }
            Some(earlier) => earlier,
            None if self.machine().is_live() => self.decide(&candidate, demand, depth, memory),
            None => {
                let verdict = self.decide(&candidate, demand, depth, memory).inferred();
                // If the settings refuse every way, nothing shows what the driver makes of the modifiers.
                let is_untried = verdict.task == Some(false) && candidate.attr.in_every_mode().has_modifiers();
                if verdict.status == Status::Denied { verdict.guessed(is_untried) } else { verdict }
            }
        };
        verdict.opened.take_if(|_| depth != Depth::Check);
        verdict
    }

    fn decide(&self, candidate: &Candidate<'_>, demand: &Demand, depth: Depth, memory: &mut Memory) -> Verdict {
        judge::ruled_out(candidate, demand).unwrap_or_else(|| match candidate.quirks.hazard {
            Some(Hazard::Harmful(effect)) if demand.counting && candidate.is_from_glob() => {
                explain::only_by_its_own_name(effect)
            }
            Some(Hazard::Harmful(effect)) => self.without_opening(candidate, demand, effect, memory),
            Some(Hazard::Noisy(effect)) if depth != Depth::Check => {
                self.without_opening(candidate, demand, effect, memory)
            }
            _ => self.by_opening(candidate, demand, depth, memory),
        })
    }

    fn by_opening(&self, candidate: &Candidate<'_>, demand: &Demand, depth: Depth, memory: &mut Memory) -> Verdict {
        if let Some(view) = candidate.view() {
            memory.hold_core_event(self, view);
        }
        let mut opener = Opener::new(self.kernel);
        let mut attempts = Attempts::default();
        let is_only_marked = depth == Depth::Mark && !demand.verify;
        let mut verdict = self.past_hypervisor(candidate, || {
            attempts = if is_only_marked {
                memory.attempts_for_mark(candidate, &mut opener)
            } else {
                Attempts::make(candidate, true, |way| opener.attempt(candidate, way))
            };
            judge::verdict(candidate, &attempts, demand, || memory.blanket_refusal(self))
        });
        if let Some(refusal) = self.why_never_scheduled(candidate, &verdict) {
            return refusal;
        }
        if is_only_marked || verdict.cause() == Some(Cause::Filtered) || verdict.status == Status::Unprobed {
            return verdict;
        }
        verdict.opened = judge::how_to_open(candidate, &attempts, demand).filter(|_| verdict.is_usable());
        if depth != Depth::Mark {
            verdict = self.with_precise_level(candidate, &attempts, demand, verdict);
            verdict = with_notes(candidate, verdict);
        }
        // x86 counts a precise event only with a period. Where the count is all that is wanted, the
        // longest keeps the samples from disturbing it.
        if let Some(opened) = &mut verdict.opened
            && demand.counting
            && opened.attr.sample_period != candidate.attr.sample_period
        {
            opened.attr.sample_period = LONGEST_PERIOD;
        }
        if demand.verify { self.verify(candidate, demand, verdict) } else { verdict }
    }

    fn without_opening(
        &self,
        candidate: &Candidate<'_>,
        demand: &Demand,
        effect: &'static str,
        memory: &mut Memory,
    ) -> Verdict {
        let blanket_refusal = memory.blanket_refusal(self);
        let foresee = |way| candidate.refusal_by_settings(way, blanket_refusal).map_or(Answer::Opened, Answer::Refused);
        let attempts = Attempts::make(candidate, true, |way| Attempt { way, answer: foresee(way) });
        let verdict = judge::verdict(candidate, &attempts, demand, || blanket_refusal);
        let opened = judge::how_to_open(candidate, &attempts, demand);
        Verdict { opened, ..verdict }.inferred().with_note(Note::NotOpened(effect))
    }
}

/// Adds what the way that opened leaves unsaid.
fn with_notes(candidate: &Candidate<'_>, verdict: Verdict) -> Verdict {
    let Some(opened) = verdict.opened else { return verdict };
    let notes = [
        (candidate.quirks.counts == Support::No, Note::GivesNoCount),
        (candidate.quirks.needs_precise && opened.attr.precise_ip == 0, Note::CountsOnlyWhenPrecise),
        (opened.attr.precise_ip < candidate.encoding.attr.precise_ip, Note::CountedImprecisely),
        (candidate.is_unnamed_tracepoint() && opened.attr.exclude_kernel, Note::UnknownTracepoint),
        (opened.attr.exclude_guest && !candidate.attr.exclude_guest, Note::GuestsLeftOut),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).fold(verdict, |verdict, (_, note)| verdict.with_note(note))
}

/// The verdict on an event that lacks a parameter, which holds on any machine.
pub(crate) fn incomplete(encoding: &Encoding) -> Option<Verdict> {
    let Some(Obstacle::NeedsParameters(names)) = &encoding.context.obstacle else { return None };
    Some(explain::needs_parameters(Obstacle::asking_for(names)))
}
