//! The verdict on a group: it must run on every core type that has its members.

use super::trial::Trial;
use crate::encoding::{Encoding, Resolved, Shape};
use crate::probe::demand::Demand;
use crate::probe::event::cpu_forbidden;
use crate::probe::explain;
use crate::probe::plan::{Clash, Lane, Member, Seat, lanes, seats_of};
use crate::probe::prober::Prober;
use crate::verdict::{Cause, Remedy, Status, Verdict};

impl Prober<'_> {
    /// The verdict has a part for each member as it was written.
    pub(crate) fn check_group(&self, group: &Resolved, demand: &Demand) -> Verdict {
        let members = self.check_members(group, demand);
        let lanes = self.lanes_that_run(group, &members);
        let mut verdicts = members.into_iter().map(|member| member.verdict);
        let part = |written: &Resolved| match written.is_sum() {
            true => Verdict::of_formula(verdicts.by_ref().take(written.events().len()).collect()),
            false => verdicts.next().unwrap_or_default(),
        };
        let parts: Vec<_> = group.members().iter().map(part).collect();
        match lanes {
            Ok(lanes) => Verdict {
                status: if lanes.iter().all(first_member_leads_shares) { Status::Count } else { parts[0].status },
                notes: Vec::new(),
                ..Verdict::all_of(parts)
            },
            Err(verdict) => Verdict { parts, ..*verdict },
        }
    }

    /// Checks alone each single event of an event, a sum or a group. If one can only watch a CPU, then all must.
    pub(crate) fn check_members<'a>(&self, unit: &'a Resolved, demand: &Demand) -> Vec<Member<'a>> {
        let sampled = sampled_member(unit.members());
        let check_all = |demand: Demand| {
            let of_member = |position| if position == sampled { demand } else { demand.without_sampling() };
            members_of(unit, |event, written_at| self.check_event(event, &of_member(written_at)))
        };
        let members = check_all(*demand);
        let watches_cpu =
            |member: &Member<'_>| member.verdict.opened.is_some_and(|opened| opened.watched_cpu().is_some());
        if members.iter().any(watches_cpu) && !members.iter().all(watches_cpu) {
            return check_all(demand.system_wide(true));
        }
        members
    }

    /// The lanes of an event or a group, or why it is not usable.
    pub(crate) fn lanes_that_run<'a>(
        &self,
        unit: &Resolved,
        members: &[Member<'a>],
    ) -> Result<Vec<Lane<'a>>, Box<Verdict>> {
        let mut lanes = usable_lanes(unit, members)?;
        if !unit.is_group() {
            return Ok(lanes);
        }
        let is_on_several = lanes.len() > 1;
        let mut out_of_reach = Vec::new();
        for lane in &lanes {
            match self.trial(lane) {
                Trial::Runs => {}
                // That is no loss, so long as there is a core type where the process can run.
                Trial::CpuForbidden(seat) => out_of_reach.push(cpu_forbidden(&self.candidate(seat.encoding()))),
                Trial::Refused(seat, errno) => {
                    let verdict = refused_member(unit, &seat, errno, lane);
                    return Err(on_family(verdict, lane, is_on_several).into());
                }
                Trial::NotRecorded => {
                    return Err(explain::not_recorded(
                        "no member is known to fail, but a snapshot does not say whether a group runs",
                    )
                    .into());
                }
                Trial::NeverRan => return Err(on_family(self.never_ran(unit, lane), lane, is_on_several).into()),
            }
        }
        if out_of_reach.len() == lanes.len() {
            lanes.clear();
        }
        if lanes.is_empty() { Err(out_of_reach.pop().unwrap_or_default().into()) } else { Ok(lanes) }
    }

    /// Finds the first member with which the lane stops running.
    fn never_ran(&self, group: &Resolved, lane: &Lane<'_>) -> Verdict {
        let start_runs =
            |length: &usize| matches!(self.trial(&Lane { seats: lane.seats[..*length].to_vec() }), Trial::Runs);
        let running = Vec::from_iter(1..lane.seats.len()).partition_point(start_runs);
        let seat = &lane.seats[running];

        // x86 has already checked at open that the counters are enough, were they all free.
        let is_x86 = seat.encoding().view().is_some_and(|view| view.is_x86_core());
        if running == 0 || is_x86 {
            let busy = explain::never_scheduled(self.host(), lane.competes_with_watchdog());
            return blame(busy, group, seat.event, seat.written_at, |name, why| {
                format!("the group never runs with `{name}` in it: {why}")
            });
        }
        blame(must_split().answered(None), group, seat.event, seat.written_at, |name, _| {
            format!("the group opens, but never runs: no counter is left for `{name}`")
        })
    }
}

/// The position of the member that a group samples: its first, unless that is `mem-loads-aux`, which only helps the
/// next. perf reads `{mem-loads-aux,mem-loads}` in the same way.
fn sampled_member(members: &[Resolved]) -> usize {
    let is_helper = |on: &Encoding| on.view().is_some_and(|view| view.is_load_helper(&on.attr));
    usize::from(members.len() > 1 && members[0].encodings.iter().any(is_helper))
}

/// The single events of an event, a sum or a group. `check` is given each with the position at which it was written.
pub(crate) fn members_of<'a>(
    unit: &'a Resolved,
    mut check: impl FnMut(&Resolved, usize) -> Verdict,
) -> Vec<Member<'a>> {
    let written = if unit.members().is_empty() { std::slice::from_ref(unit) } else { unit.members() };
    let mut members = Vec::new();
    for (written_at, member) in written.iter().enumerate() {
        members.extend(member.events().into_iter().map(|event| Member {
            event,
            written_at,
            verdict: check(event, written_at),
        }));
    }
    members
}

/// The refusal of a sum that `demand`, or its own modifiers, would have sampled. In a group only the leader is asked to
/// sample.
pub(crate) fn refusal_to_sample(unit: &Resolved, demand: &Demand) -> Option<Verdict> {
    let is_sampled = |on: &Encoding| on.attr.sample_period != 0 || on.attr.precise_ip != 0 || on.context.most_precise;
    match &unit.shape {
        Shape::Group(members) => {
            let sampled = sampled_member(members);
            let demand_of = |position| if position == sampled { *demand } else { Demand::new() };
            members.iter().enumerate().find_map(|(position, member)| refusal_to_sample(member, &demand_of(position)))
        }
        Shape::Sum { members, .. }
            if demand.needs_sampling() || members.iter().flat_map(|member| &member.encodings).any(is_sampled) =>
        {
            let message = format!("`{}` is a sum of events here, and a sum cannot be sampled", unit.name);
            let remedy = format!("sample one of its members, which `lspmu resolve {}` shows", unit.name);
            Some(Verdict::unsupported(Cause::NoSampling, message).with_remedy(Remedy::in_words(remedy)))
        }
        _ => None,
    }
}

/// The lanes of an event or a group, as far as can be told without running them.
pub(crate) fn usable_lanes<'a>(unit: &Resolved, members: &[Member<'a>]) -> Result<Vec<Lane<'a>>, Box<Verdict>> {
    let gravest = members.iter().rev().max_by_key(|member| member.verdict.gravity());
    let refusal = gravest.filter(|member| !member.verdict.is_usable()).map(|member| {
        let refused = Verdict { opened: None, ..member.verdict.clone() };
        let reword = |name: &str, why: &str| format!("`{name}` is not usable: {why}");
        if unit.is_group() { blame(refused, unit, member.event, member.written_at, reword) } else { refused }
    });
    let (position, problem) = match (refusal, lanes(&seats_of(members))) {
        (None, Ok(lanes)) => return Ok(lanes),
        // A clash among the others is certain, even where one member is not known.
        (Some(refusal), _) if refusal.status != Status::Unprobed => return Err(refusal.into()),
        (_, Err(Clash::OtherModes(position))) => {
            (position, "is counted in the modes of the group's `slots`, and asks for others")
        }
        (_, Err(Clash::OtherPmu(position))) => {
            (position, "is not on the PMU of the members before it, and a group can use only one")
        }
        (Some(refusal), Ok(_)) => return Err(refusal.into()),
    };
    let Member { event, written_at, .. } = members[position];
    Err(blame(must_split(), unit, event, written_at, |name, _| format!("`{name}` {problem}")).into())
}

fn refused_member(group: &Resolved, seat: &Seat<'_>, errno: i32, lane: &Lane<'_>) -> Verdict {
    if matches!(errno, libc::EMFILE | libc::ENFILE) {
        return explain::no_descriptors(errno);
    }
    if first_member_leads_shares(lane) && lane.seats[0].opened.attr.sample_period != 0 {
        let verdict = Verdict::unsupported(Cause::NoSampling, "").answered(Some(errno));
        return blame(verdict, group, lane.seats[0].event, 0, |name, _| {
            format!("`{name}` cannot be sampled while it leads top-down events")
        });
    }
    blame(must_split().answered(Some(errno)), group, seat.event, seat.written_at, |name, _| {
        format!("the kernel refuses to add `{name}` to the members before it")
    })
}

/// Whether the first member is the `slots` of some top-down shares, which keeps it from sampling.
fn first_member_leads_shares(lane: &Lane<'_>) -> bool {
    let Some(view) = lane.seats[0].encoding().view() else { return false };
    view.is_slots(&lane.seats[0].opened.attr) && lane.seats.iter().any(|seat| view.is_top_down_share(&seat.opened.attr))
}

/// Its message is left for [`blame`].
fn must_split() -> Verdict {
    Verdict::unsupported(Cause::Group, "")
        .with_remedy(Remedy::in_words("split the group; `lspmu fit` finds groups that run"))
}

/// Says on which core type a group failed, if it is on several.
fn on_family(verdict: Verdict, lane: &Lane<'_>, is_on_several: bool) -> Verdict {
    match lane.anchor().filter(|_| is_on_several) {
        Some(seat) => {
            verdict.with_reason(|reason| reason.message.insert_str(0, &format!("on `{}`, ", seat.encoding().family())))
        }
        None => verdict,
    }
}

/// `reword` makes the message from the event's name and the message so far.
fn blame(
    verdict: Verdict,
    group: &Resolved,
    event: &Resolved,
    written_at: usize,
    reword: impl Fn(&str, &str) -> String,
) -> Verdict {
    // That nothing can be tried is no member's fault.
    if verdict.status == Status::Unprobed {
        return verdict;
    }
    verdict.with_reason(|reason| {
        let message = reword(&event.input, &reason.message);
        reason.message = format!("{message} (member {} of {})", written_at + 1, group.members().len());
        reason.member = Some(written_at);
    })
}
