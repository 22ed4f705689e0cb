//! Finds the highest precise level at which an event opens.

use super::attempts::{Attempts, Opener};
use super::judge;
use crate::attr::MAX_PRECISE;
use crate::probe::candidate::{Candidate, Way};
use crate::probe::demand::Demand;
use crate::probe::explain;
use crate::probe::prober::Prober;
use crate::verdict::{Cause, Facility, Note, Status, Verdict};

impl Prober<'_> {
    /// Adds the level to `verdict`, and blames the level if that is all that the driver refused.
    pub(super) fn with_precise_level(
        &self,
        candidate: &Candidate<'_>,
        attempts: &Attempts,
        demand: &Demand,
        mut verdict: Verdict,
    ) -> Verdict {
        let asked = candidate.attr.precise_ip;
        let wants_highest = candidate.encoding.context.most_precise;
        // A precise level means nothing to a software event or a trace, so it is sought there only if asked for.
        if (candidate.view().is_none() || candidate.quirks.traces) && asked == 0 && !wants_highest {
            return verdict;
        }
        let mut opener = Opener::new(self.kernel);
        let may_be_to_blame =
            asked > 0 && verdict.status == Status::Unsupported && verdict.cause() != Some(Cause::OldKernel);
        let way = match sampling_way(candidate, attempts, demand) {
            Some(way) => way,
            None if may_be_to_blame => {
                let imprecise = candidate.at_precise_level(0);
                let attempts = Attempts::make(&imprecise, false, |way| opener.attempt(&imprecise, way));
                // No privilege gives a level that the event lacks, so any way that opens will do to find it.
                let in_any_way = || sampling_way(&imprecise, &attempts, &Demand::new());
                let Some(way) = sampling_way(&imprecise, &attempts, demand).or_else(in_any_way) else { return verdict };
                way
            }
            None => return verdict,
        };
        let at_level = |level| (level, opener.attempt(&candidate.at_precise_level(level), way));
        let first_not_refused = (1..=MAX_PRECISE).rev().map(at_level).find(|(_, attempt)| attempt.errno().is_none());
        if let Some(why) = first_not_refused.and_then(|(_, attempt)| attempt.why_unknown()) {
            return if wants_highest { explain::not_recorded(why) } else { verdict };
        }
        let highest = first_not_refused.map_or(0, |(level, _)| level);
        verdict.max_precise = Some(highest);
        if may_be_to_blame && highest < asked {
            let mut message = explain::beyond_precise(asked, highest);
            let hidden = [Facility::Pebs, Facility::Ibs].into_iter().find(|&facility| self.catalog.is_hidden(facility));
            if let Some(facility) = hidden.filter(|_| candidate.encoding.is_core()) {
                message += &format!(". A higher one needs {}", facility.as_lacking());
            }
            return verdict.with_reason(|reason| (reason.code, reason.message) = (Cause::Precise, message));
        }
        // A count is no better for the level.
        if wants_highest && !demand.counting && verdict.is_usable() {
            verdict.opened = candidate.at_precise_level(highest).opened(way);
        }
        let is_of_interest = !demand.counting && (candidate.encoding.is_core() || asked > 0);
        if highest > 0 && ignores_precise_level(candidate) && is_of_interest {
            return verdict.with_note(Note::PreciseLevelIgnored);
        }
        verdict
    }
}

fn sampling_way(candidate: &Candidate<'_>, attempts: &Attempts, demand: &Demand) -> Option<Way> {
    let ways = attempts.successes().filter(|&way| way.sample && candidate.meets(demand, way));
    judge::best_way(ways, candidate, demand)
}

/// Only x86's drivers read the level.
fn ignores_precise_level(candidate: &Candidate<'_>) -> bool {
    !candidate.view().is_some_and(|view| view.is_x86_core() || view.name.starts_with("ibs_"))
}
