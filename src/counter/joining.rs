//! Joins the groups of a plan: those that a thread has on itself, and those of an exact count.
//!
//! Started one by one, each of a thread's own events would count the calls that start and stop the events after it.

use std::collections::HashMap;

use tiny_sort::stable::sort_by_key;

use crate::probe::{PlannedGroup, Prober, Role};

/// The kernel refuses a group whose values take more than 16 KiB to read.
const MOST_MEMBERS: usize = 2000;

/// Groups of a plan that are opened as one, or apart if the kernel refuses that.
pub(super) struct Bundle<'a> {
    pub groups: Vec<&'a PlannedGroup>,
    /// Events that are alike are opened once.
    shares_counters: bool,
}

impl<'a> Bundle<'a> {
    fn of(group: &'a PlannedGroup) -> Self {
        Self { groups: vec![group], shares_counters: false }
    }

    pub fn one_for_each(plan: &'a [PlannedGroup]) -> Vec<Self> {
        plan.iter().map(Self::of).collect()
    }

    /// One for all the groups that a PMU has at a place. Those of a pass were seen to run as one.
    pub fn one_for_each_pmu(plan: &'a [PlannedGroup]) -> Vec<Self> {
        let (mut bundles, mut positions) = (Vec::<Self>::new(), HashMap::new());
        for group in slots_first(plan) {
            let shared = group.pmu.as_ref().map(|pmu| *positions.entry((group.place, pmu)).or_insert(bundles.len()));
            match shared.and_then(|position| bundles.get_mut(position)) {
                Some(bundle) => bundle.groups.push(group),
                None => bundles.push(Self { shares_counters: true, ..Self::of(group) }),
            }
        }
        bundles
    }

    /// The fewest bundles that run as well as the plan's groups would, in the order in which to start them.
    ///
    /// Software events stay apart from the others, or they would stop whenever those had to wait for a counter.
    /// They start first, since they are the least disturbed by a call.
    pub fn fewest(plan: &'a [PlannedGroup], prober: &Prober<'_>) -> Vec<Self> {
        let mut in_order = slots_first(plan);
        sort_by_key(&mut in_order, |group| (group.place.thread.is_some(), !group.is_software()));
        let (mut bundles, mut sizes) = (Vec::<Self>::new(), Vec::new());
        for group in in_order {
            let has_room = |size: &usize| size + group.members.len() <= MOST_MEMBERS;
            match bundles
                .iter()
                .zip(&sizes)
                .rposition(|(bundle, size)| has_room(size) && can_join(bundle.groups[0], group))
            {
                Some(index) => {
                    bundles[index].groups.push(group);
                    sizes[index] += group.members.len();
                }
                None => {
                    bundles.push(Self::of(group));
                    sizes.push(group.members.len());
                }
            }
        }
        let whole_or_apart = |bundle: Self| match bundle.runs(prober) {
            true => vec![bundle],
            false => bundle.groups.into_iter().map(Self::of).collect(),
        };
        bundles.into_iter().flat_map(whole_or_apart).collect()
    }

    pub fn joined(&self) -> PlannedGroup {
        let mut joined = PlannedGroup { members: Vec::new(), ..self.groups[0].clone() };
        let mut is_pinned = false;
        for mut member in self.groups.iter().flat_map(|group| group.members.iter().cloned()) {
            // The kernel takes these two from a leader only.
            is_pinned |= std::mem::take(&mut member.attr.pinned);
            member.attr.exclusive = false;
            if self.shares_counters { joined.add(member) } else { joined.members.push(member) }
        }
        joined.members[0].attr.pinned = is_pinned;
        joined
    }

    fn runs(&self, prober: &Prober<'_>) -> bool {
        self.groups.len() == 1 || self.groups[0].is_software() || prober.group_runs(&self.joined())
    }
}

/// Top-down events open only if `slots` leads their group.
fn slots_first(plan: &[PlannedGroup]) -> Vec<&PlannedGroup> {
    let mut in_order: Vec<_> = plan.iter().collect();
    sort_by_key(&mut in_order, |group| group.members[0].role != Role::Slots);
    in_order
}

fn can_join(host: &PlannedGroup, guest: &PlannedGroup) -> bool {
    let is_ordinary = |group: &PlannedGroup| !group.members[0].attr.pinned && !group.members[0].attr.exclusive;
    host.place.thread.is_some()
        && (host.place, &host.runs_on) == (guest.place, &guest.runs_on)
        && host.is_software() == guest.is_software()
        && is_ordinary(host)
        && is_ordinary(guest)
}
