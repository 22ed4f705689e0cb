//! Whether a RISC-V event can get a counter.
//!
//! The driver opens any code, and asks the firmware for a counter only when it schedules the event
//! (`pmu_sbi_ctr_get_idx`). So an open shows nothing.

use super::glance::{CYCLES, Glance, INSTRUCTIONS};
use crate::attr::{Attr, TYPE_CACHE, TYPE_HARDWARE};
use crate::probe::candidate::Candidate;
use crate::probe::explain;
use crate::probe::prober::Prober;
use crate::verdict::{Cause, Verdict};

/// Generic events that take a programmable counter: branches, their misses, cache misses and data TLB misses.
const PROGRAMMED_EVENTS: [(u32, u64); 4] =
    [(TYPE_HARDWARE, 4), (TYPE_HARDWARE, 5), (TYPE_HARDWARE, 3), (TYPE_CACHE, 0x1_0003)];

impl Prober<'_> {
    /// The refusal of an event that opens and gets no counter, even when it is pinned.
    pub(super) fn why_never_scheduled(&self, candidate: &Candidate<'_>, verdict: &Verdict) -> Option<Verdict> {
        let view = candidate.view().filter(|view| verdict.is_usable() && view.is_riscv_core())?;
        if self.glance(candidate, &candidate.attr) != Glance::NoCounter {
            return None;
        }
        let runs = |(type_id, config)| {
            matches!(self.glance(candidate, &Attr::of(type_id, config)), Glance::Counted | Glance::Zero)
        };
        // The firmware has counters of its own for its events, more than anyone pins.
        let is_counter_free = view.is_firmware_event(&candidate.attr) || PROGRAMMED_EVENTS.into_iter().any(runs);
        if !is_counter_free && ![CYCLES, INSTRUCTIONS].into_iter().any(|config| runs((TYPE_HARDWARE, config))) {
            return Some(explain::never_scheduled(candidate.host, false));
        }
        let message = "the event opens, but the firmware has no counter that takes it, so it never runs";
        Some(Verdict::unsupported(Cause::NotImplemented, message).answered(None).guessed(!is_counter_free))
    }
}
