//! Marks many events at once, at the least cost that gives true marks.

use rustc_hash::FxHashMap;

use super::kernel::Held;
use super::rules::{ORDINARY_TRACEPOINTS, tracepoint_class};
use super::{Demand, Depth, Effort, Evidence, Prober, Status, Verdict, explain, incomplete};
use crate::{Encoding, Event, Folded};

impl Prober<'_> {
    /// The mark of one listed event.
    pub fn mark(&self, event: &Event) -> Verdict {
        self.mark_all(std::slice::from_ref(event), Effort::new(), |_| {}).remove(0)
    }

    /// The marks of listed events, in their order. `progress` is told how many are done.
    pub fn mark_all(&self, events: &[Event], effort: Effort, progress: impl FnMut(usize)) -> Vec<Verdict> {
        self.survey(events, effort, Depth::Mark, progress)
    }

    /// As `mark_all`, with the precise levels that a check finds, for a snapshot.
    pub(crate) fn mark_in_full(&self, events: &[Event]) -> Vec<Verdict> {
        self.survey(events, Effort::new(), Depth::Check, |_| {})
    }

    /// Why a folded PMU's events are not usable, as far as that is known without opening one.
    pub fn mark_folded(&self, folded: &Folded, effort: Effort) -> Verdict {
        let machine = self.catalog.machine();
        match (folded.sample.as_ref().and_then(Encoding::site), machine.host()) {
            (Some(_), _) if effort.skip => Verdict::default(),
            (Some(site), Some(host)) => explain::missing_pmu(site, machine, host),
            (Some(_), None) => explain::other_machine(),
            (None, _) => self.without_tracefs("", &Demand::new(), !effort.skip).unwrap_or_default(),
        }
    }

    fn survey(&self, events: &[Event], effort: Effort, depth: Depth, mut progress: impl FnMut(usize)) -> Vec<Verdict> {
        let is_live = self.catalog.machine().is_live();
        let demand = Demand::new().verify(effort.verify && is_live);
        let mut held = Held::new();
        let mut classes: FxHashMap<&str, Verdict> = FxHashMap::default();
        let mut verdicts = vec![Verdict::default(); events.len()];
        // Ordinary tracepoints go before the other kinds, which they may answer for.
        let mut order: Vec<_> = (0..events.len()).collect();
        order.sort_by_key(|&index| class_of(&events[index]).is_some_and(|class| class != ORDINARY_TRACEPOINTS));
        for (done, index) in order.into_iter().enumerate() {
            let event = &events[index];
            let class = class_of(event).filter(|_| is_live && !effort.exhaustive && !effort.skip);
            let mut on = |encoding: &Encoding| match effort.skip {
                true => incomplete(encoding).unwrap_or_default(),
                false => self.on_encoding(encoding, &demand, depth, &mut held),
            };
            verdicts[index] = class.and_then(|class| inferred(&classes, class)).unwrap_or_else(|| {
                let verdict = Verdict::best_of(event.encodings.iter().map(&mut on).collect());
                // Any other refusal may be that one tracepoint's own.
                if let Some(class) = class.filter(|_| {
                    verdict.is_usable()
                        || verdict.status == Status::Denied
                        || verdict.cause() == Some(super::Cause::NoPerfEvents)
                }) {
                    classes.insert(class, verdict.clone());
                }
                verdict
            });
            progress(done + 1);
        }
        verdicts
    }
}

fn class_of(event: &Event) -> Option<&str> {
    let tracepoint = event.encodings.first()?.context.tracepoint.as_ref()?;
    Some(tracepoint_class(&tracepoint.name, tracepoint.fires_in_user_mode))
}

fn inferred(classes: &FxHashMap<&str, Verdict>, class: &str) -> Option<Verdict> {
    // The other common kinds take less privilege than an ordinary tracepoint, never more.
    let can_do_all = |ordinary: &&Verdict| {
        !class.contains(':') && ordinary.status == Status::Sample && ordinary.cpu_wide == Some(true)
    };
    let sibling = classes.get(class).or_else(|| classes.get(ORDINARY_TRACEPOINTS).filter(can_do_all))?;
    Some(Verdict { evidence: Evidence::Inferred, verified: None, opened: None, ..sibling.clone() })
}
