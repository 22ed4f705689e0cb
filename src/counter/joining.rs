//! Joins the groups that a thread has on itself, so that one call starts them and one stops them.
//!
//! Started one by one, each event would count the calls that start and stop the events after it.

use crate::attr::{TYPE_BREAKPOINT, TYPE_SOFTWARE, TYPE_TRACEPOINT};
use crate::probe::{PlannedGroup, Prober, Role};

/// The kernel refuses a group whose values take more than 16 KiB to read.
const MOST_MEMBERS: usize = 2000;

/// Groups of a plan that are opened as one, or apart if the kernel refuses that.
pub(super) struct Bundle<'a>(pub Vec<&'a PlannedGroup>);

impl<'a> Bundle<'a> {
    pub fn one_for_each(plan: &'a [PlannedGroup]) -> Vec<Self> {
        plan.iter().map(|group| Self(vec![group])).collect()
    }

    /// The fewest bundles that run as well as the plan's groups would, in the order in which to start them.
    ///
    /// Software events stay apart from the others, or they would stop whenever those had to wait for a counter.
    /// They start first, since they are the least disturbed by a call.
    pub fn fewest(plan: &'a [PlannedGroup], prober: &Prober<'_>) -> Vec<Self> {
        let mut in_order: Vec<_> = plan.iter().collect();
        // Top-down events open only if `slots` leads their group.
        in_order.sort_by_key(|group| {
            (group.place.thread.is_some(), !is_software(group), group.members[0].role != Role::Slots)
        });
        let (mut bundles, mut sizes) = (Vec::<Self>::new(), Vec::new());
        for group in in_order {
            let has_room = |size: &usize| size + group.members.len() <= MOST_MEMBERS;
            match bundles.iter().zip(&sizes).rposition(|(bundle, size)| has_room(size) && can_join(bundle.0[0], group))
            {
                Some(index) => {
                    bundles[index].0.push(group);
                    sizes[index] += group.members.len();
                }
                None => {
                    bundles.push(Self(vec![group]));
                    sizes.push(group.members.len());
                }
            }
        }
        let whole_or_apart = |bundle: Self| match bundle.runs(prober) {
            true => vec![bundle],
            false => bundle.0.into_iter().map(|group| Self(vec![group])).collect(),
        };
        bundles.into_iter().flat_map(whole_or_apart).collect()
    }

    pub fn joined(&self) -> PlannedGroup {
        let members = self.0.iter().flat_map(|group| group.members.iter().cloned()).collect();
        PlannedGroup { members, ..self.0[0].clone() }
    }

    fn runs(&self, prober: &Prober<'_>) -> bool {
        self.0.len() == 1 || is_software(self.0[0]) || prober.group_runs(&self.joined())
    }
}

fn is_software(group: &PlannedGroup) -> bool {
    let types = [TYPE_SOFTWARE, TYPE_TRACEPOINT, TYPE_BREAKPOINT];
    group.members.iter().all(|member| types.into_iter().any(|software| member.attr.is(software)))
}

fn can_join(host: &PlannedGroup, guest: &PlannedGroup) -> bool {
    let is_ordinary = |group: &PlannedGroup| !group.members[0].attr.pinned && !group.members[0].attr.exclusive;
    host.place.thread.is_some()
        && (host.place, &host.runs_on) == (guest.place, &guest.runs_on)
        && is_software(host) == is_software(guest)
        && is_ordinary(host)
        && is_ordinary(guest)
}
