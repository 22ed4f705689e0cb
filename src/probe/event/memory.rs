//! What the probe of one event tells the next, so that most of a listing takes one open an event.

use smallvec::SmallVec;

use super::attempts::{Attempt, Attempts, Opener};
use crate::attr::{Attr, TYPE_HARDWARE, TYPE_TRACEPOINT};
use crate::pmu::{PmuView, Quirks};
use crate::probe::candidate::Candidate;
use crate::probe::kernel::{Behaviour, OpenGroup};
use crate::probe::prober::Prober;
use crate::sys::Place;

#[derive(Debug, Default)]
pub(crate) struct Memory {
    /// The attempts on the first event of each kind that only privilege stood in the way of.
    siblings: Vec<(Kinship, Attempts)>,
    /// The outer `None` is that the kernel has not been asked.
    blanket_refusal: Option<Option<i32>>,
    /// Likewise, the outer `None` is that it has not been opened.
    core_event: Option<Option<Box<dyn OpenGroup>>>,
}

/// Events that agree in this are allowed and refused in the same ways, if their driver has them.
#[derive(Debug, PartialEq)]
struct Kinship {
    /// The event's attr, less the bits that select it.
    attr: Attr,
    /// For a generic event, the type of its core type.
    core_type: u64,
    quirks: Quirks,
    is_kernel_only: bool,
}

impl Kinship {
    /// `None` for a tracepoint, whose privilege goes by its class.
    fn of(candidate: &Candidate<'_>) -> Option<Self> {
        let mut attr = candidate.attr;
        let core_type = if attr.generic_hardware().is_some() { attr.config >> 32 } else { 0 };
        attr.set_words([0; 5]);
        let kinship = Self { attr, core_type, quirks: candidate.quirks, is_kernel_only: candidate.is_kernel_only() };
        (!attr.is(TYPE_TRACEPOINT)).then_some(kinship)
    }
}

impl Memory {
    pub fn blanket_refusal(&mut self, prober: &Prober<'_>) -> Option<i32> {
        *self.blanket_refusal.get_or_insert_with(|| prober.kernel.blanket_refusal())
    }

    /// On x86 the first core event allocates buffers for every CPU, and the last close frees them
    /// (`x86_reserve_hardware`). So one stays open for all the rest.
    pub fn hold_core_event(&mut self, prober: &Prober<'_>, view: &PmuView) {
        if self.core_event.is_none() && view.sysfs().is_some() && view.is_x86_core() {
            // One that included guests would keep a virtual machine that owns its PMU from starting.
            let cycles = Attr { exclude_guest: true, ..Attr::of(TYPE_HARDWARE, 0).user_only() };
            self.core_event = Some(prober.kernel.open(&[cycles], Place::THIS_THREAD, Behaviour::default()).ok());
        }
    }

    /// Opens the event first in the way that told most about its sibling. If the answer is the same,
    /// so are those to the other ways.
    pub(super) fn attempts_for_mark(&mut self, candidate: &Candidate<'_>, opener: &mut Opener<'_>) -> Attempts {
        let kinship = Kinship::of(candidate);
        let sibling = self.siblings.iter().rev().find(|(known, _)| Some(known) == kinship.as_ref());
        let mut known = Vec::new();
        if let Some((_, sibling)) = sibling
            && let Some(telling) = most_telling(sibling)
        {
            let own = opener.attempt(candidate, telling.way);
            if own == telling {
                return Attempts(SmallVec::from_slice(&sibling.0));
            }
            // A task's privilege is checked before the driver is asked, so it holds for any event.
            known.push(own);
            known.extend(sibling.0.iter().filter(|attempt| attempt.lacked_privilege() && !attempt.way.cpu_wide));
        }
        let has_sibling = sibling.is_some();
        let attempts = Attempts::make(candidate, false, |way| {
            known.iter().copied().find(|attempt| attempt.way == way).unwrap_or_else(|| opener.attempt(candidate, way))
        });
        if !has_sibling && attempts.0.iter().all(|attempt| attempt.opened() || attempt.lacked_privilege()) {
            self.siblings.extend(kinship.map(|kinship| (kinship, attempts.clone())));
        }
        attempts
    }
}

/// The way that opened and asked for most. If none opened, the one that asked for least.
fn most_telling(attempts: &Attempts) -> Option<Attempt> {
    let least = || attempts.0.iter().min_by_key(|Attempt { way, .. }| (way.cpu_wide, !way.user_only, way.sample));
    attempts.0.iter().find(|attempt| attempt.opened()).or_else(least).copied()
}
