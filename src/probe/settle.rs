//! What a recording settles about an event or a group, beyond the plain events that were tried.

use super::demand::Demand;
use super::event::not_recorded;
use super::group::{refusal_in_group, sampled_member, usable_lanes};
use super::prober::Prober;
use crate::encoding::{Resolved, one_per_family};
use crate::verdict::{Recording, Status, Verdict};

impl Prober<'_> {
    /// The verdict on an event, a sum or a group of a snapshot's catalog. It is unprobed where the snapshot cannot tell.
    pub(crate) fn settle(&self, unit: &Resolved, demand: &Demand) -> Verdict {
        let Some(recording) = &self.catalog.recording else { return self.check(unit, demand) };
        if let Some(refusal) = refusal_in_group(unit, demand) {
            refusal
        } else if unit.is_group {
            self.settle_group(&unit.with_sums_spread(), demand, recording)
        } else if unit.is_sum {
            self.settle_sum(unit, demand, recording)
        } else {
            self.settle_event(unit, demand, recording)
        }
    }

    /// A member that fails for certain settles it, whatever is not known of the others.
    fn settle_sum(&self, sum: &Resolved, demand: &Demand, recording: &Recording) -> Verdict {
        let members: Vec<_> = sum.members.iter().map(|member| self.settle_event(member, demand, recording)).collect();
        let failure = members.iter().find(|member| !member.is_usable() && member.status != Status::Unprobed);
        failure.cloned().unwrap_or_else(|| Verdict::of_sum(members))
    }

    fn settle_event(&self, event: &Resolved, demand: &Demand, recording: &Recording) -> Verdict {
        let families = one_per_family(&event.encodings);
        let best = Verdict::best_of(families.map(|encoding| self.replay(encoding, demand, recording)));
        // A no on one kind of core is no answer while the other is not known.
        match best.parts.iter().find(|part| part.status == Status::Unprobed) {
            Some(unknown) if !best.is_usable() => unknown.clone(),
            _ => best,
        }
    }

    /// No group was run, so the answer is at best that nothing is known against it.
    fn settle_group(&self, group: &Resolved, demand: &Demand, recording: &Recording) -> Verdict {
        let sampled = sampled_member(&group.members);
        let settle_member = |(position, member)| {
            let demand = if position == sampled { *demand } else { demand.without_sampling() };
            match self.settle_event(member, &demand, recording) {
                // It must not hide a later member that fails for certain. With no attr, it clashes with none.
                verdict if verdict.status == Status::Unprobed => {
                    Verdict { status: Status::Count, ..Verdict::default() }
                }
                verdict => verdict,
            }
        };
        let members: Vec<_> = group.members.iter().enumerate().map(settle_member).collect();
        match usable_lanes(group, &members) {
            Ok(_) => not_recorded("no member is known to fail, but a snapshot does not say whether a group runs"),
            Err(verdict) => *verdict,
        }
    }
}
