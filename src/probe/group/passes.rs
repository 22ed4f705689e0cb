//! Divides events among passes, each of which has no more of them than the counters hold at once.
//!
//! To the packer a pass is one group, which has a lane on every PMU that it uses.

use std::collections::HashMap;
use std::ops::Range;

use super::packer::{Bundle, Packer};
use super::trial::Trial;
use crate::encoding::{Identity, Resolved};
use crate::probe::demand::Demand;
use crate::probe::plan::{Seat, seats_of};
use crate::probe::prober::Prober;

/// Single events that belong in one pass, by their positions.
#[derive(Clone, Debug)]
pub(crate) struct Together {
    pub events: Range<usize>,
    /// How they may be divided if they do not fit. With no parts they may not.
    pub parts: Vec<Together>,
}

pub(crate) struct PassPlan {
    /// The pass of each single event. One that takes no counter, or cannot be counted, is in the first.
    pub of_events: Vec<usize>,
    /// For each pass, whether it has room for the yardstick.
    pub has_yardstick: Vec<bool>,
}

impl Prober<'_> {
    /// Each unit comes with the number of its scope. `sets` has each single event of them once.
    /// Every pass also counts `yardstick`, unless one pass will do.
    pub(crate) fn plan_passes(
        &self,
        units: &[(&Resolved, usize)],
        sets: &[Together],
        yardstick: (&Resolved, usize),
        demand: &Demand,
    ) -> PassPlan {
        let mut numbers = HashMap::new();
        let events: Vec<_> = units.iter().flat_map(|&unit| self.counters_for(unit, demand, &mut numbers)).collect();
        let yardstick = joined(&self.counters_for(yardstick, demand, &mut numbers));
        let mut packer = Packer::new(self, false);
        let mut of_events = vec![0; events.len()];
        if runs(&packer, &joined(&events)) {
            return PassPlan { of_events, has_yardstick: vec![false] };
        }

        let (mut pieces, mut waiting) = (Vec::new(), Vec::from_iter(sets.iter().rev()));
        while let Some(set) = waiting.pop() {
            let bundle = joined(&events[set.events.clone()]);
            if set.parts.is_empty() || runs(&packer, &yardstick.clone().and(&bundle)) {
                pieces.push((set.events.clone(), bundle));
            } else {
                waiting.extend(set.parts.iter().rev());
            }
        }
        pieces.sort_by_cached_key(|(_, bundle)| bundle.ease());
        for (positions, bundle) in pieces {
            let pass = packer.place_anywhere(&bundle).or_else(|| {
                let start = [yardstick.clone().and(&bundle), bundle].into_iter().find(|start| runs(&packer, start))?;
                packer.groups.push(start);
                Some(packer.groups.len() - 1)
            });
            of_events[positions].fill(pass.unwrap_or(0));
        }
        let has_it = |pass: &Bundle<'_>| yardstick.events().any(|number| pass.events().any(|own| own == number));
        let mut has_yardstick: Vec<_> = packer.groups.iter().map(has_it).collect();
        has_yardstick.resize(has_yardstick.len().max(1), false);
        PassPlan { of_events, has_yardstick }
    }

    /// The counters that each single event of `unit` takes. Events that are alike, in one scope, get one of `numbers`,
    /// and share.
    fn counters_for<'a>(
        &self,
        (unit, scope): (&'a Resolved, usize),
        demand: &Demand,
        numbers: &mut HashMap<(Identity, usize), usize>,
    ) -> Vec<Bundle<'a>> {
        let members = self.check_members(unit, demand);
        let bundle_of = |member| {
            let seats = seats_of(std::slice::from_ref(member)).into_iter().filter(Seat::is_tied);
            Bundle::of(seats.map(|mut seat| {
                let (mut identity, next) = (seat.event.identity(), numbers.len());
                identity.iter_mut().for_each(|(_, _, weight)| *weight = None);
                // Only a leader can have these, and with a counter for every event they change nothing.
                (seat.opened.attr.pinned, seat.opened.attr.exclusive) = (false, false);
                Seat { position: Some(*numbers.entry((identity, scope)).or_insert(next)), written_at: 0, ..seat }
            }))
        };
        members.iter().map(bundle_of).collect()
    }
}

fn joined<'a>(bundles: &[Bundle<'a>]) -> Bundle<'a> {
    bundles.iter().fold(Bundle::default(), Bundle::and)
}

fn runs<'a>(packer: &Packer<'a>, bundle: &Bundle<'a>) -> bool {
    bundle.seats.is_empty() || matches!(packer.trial(bundle), Trial::Runs | Trial::CpuForbidden(_))
}
