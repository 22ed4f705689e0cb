//! The verdict on a group: it must run on every kind of core that has its members.

use super::trial::Trial;
use crate::encoding::{Encoding, Resolved};
use crate::probe::demand::Demand;
use crate::probe::event::cpu_forbidden;
use crate::probe::explain;
use crate::probe::plan::{Clash, Lane, lanes};
use crate::probe::prober::Prober;
use crate::verdict::{Cause, Evidence, Remedy, Status, Verdict};

impl Resolved {
    /// The members of a group. A single event is its own only member.
    pub(crate) fn group_members(&self) -> &[Self] {
        if self.is_group && !self.members.is_empty() { &self.members } else { std::slice::from_ref(self) }
    }
}

impl Prober<'_> {
    /// `group` has members.
    pub(crate) fn check_group(&self, group: &Resolved, demand: &Demand) -> Verdict {
        let parts = self.check_members(&group.members, demand);
        let lanes = match self.lanes_that_run(group, &parts) {
            Ok(lanes) => lanes,
            Err(verdict) => return Verdict { parts, ..*verdict },
        };
        let in_all = |flag: fn(&Verdict) -> Option<bool>| Some(parts.iter().all(|part| flag(part) == Some(true)));
        let all_counted = parts.iter().all(|part| part.evidence == Evidence::Counted);
        let any_inferred = parts.iter().any(|part| part.evidence == Evidence::Inferred);
        Verdict {
            status: if lanes.iter().all(first_member_leads_shares) { Status::Count } else { parts[0].status },
            evidence: match (all_counted, any_inferred) {
                (true, _) => Evidence::Counted,
                (_, true) => Evidence::Inferred,
                _ => Evidence::Opened,
            },
            task: in_all(|part| part.task),
            cpu_wide: in_all(|part| part.cpu_wide),
            kernel: in_all(|part| part.kernel),
            may_be_filtered: parts.iter().any(|part| part.may_be_filtered),
            parts,
            ..Verdict::default()
        }
    }

    /// Checks each member alone. If one can only watch a CPU, then all must.
    pub(crate) fn check_members(&self, members: &[Resolved], demand: &Demand) -> Vec<Verdict> {
        let sampled = sampled_member(members);
        let check_all = |demand: Demand| -> Vec<_> {
            let of_member = |position| if position == sampled { demand } else { demand.without_sampling() };
            members
                .iter()
                .enumerate()
                .map(|(position, member)| self.check_event(member, &of_member(position)))
                .collect()
        };
        let parts = check_all(*demand);
        let watches_cpu = |part: &Verdict| part.opened.is_some_and(|opened| opened.watched_cpu().is_some());
        if parts.iter().any(watches_cpu) && !parts.iter().all(watches_cpu) {
            return check_all(demand.system_wide(true));
        }
        parts
    }

    /// The lanes of an event or a group, or why it is not usable. `verdicts` are its members' own.
    pub(crate) fn lanes_that_run<'a>(
        &self,
        unit: &'a Resolved,
        verdicts: &[Verdict],
    ) -> Result<Vec<Lane<'a>>, Box<Verdict>> {
        let mut lanes = usable_lanes(unit, verdicts)?;
        if !unit.is_group {
            return Ok(lanes);
        }
        let is_on_several = lanes.len() > 1;
        let mut out_of_reach = Vec::new();
        for lane in &lanes {
            match self.trial(lane) {
                Trial::Runs => {}
                // That is no loss, so long as there is a kind of core where the process can run.
                Trial::CpuForbidden(seat) => out_of_reach.push(cpu_forbidden(&self.candidate(seat.encoding()))),
                Trial::Refused(seat, errno) => {
                    let verdict = refused_member(unit, seat.position.unwrap_or_default(), errno, lane);
                    return Err(on_family(verdict, lane, is_on_several).into());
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
        let position = seat.position.unwrap_or_default();
        // x86 has already checked at open that the counters are enough, were they all free.
        let is_x86 = seat.encoding().view().is_some_and(|view| view.is_x86_core());
        if running == 0 || is_x86 {
            let busy = explain::never_scheduled(self.host(), lane.competes_with_watchdog());
            return blame(busy, group, position, |name, why| {
                format!("the group never runs with `{name}` in it: {why}")
            });
        }
        blame(must_split().answered(None), group, position, |name, _| {
            format!("the group opens, but never runs: no counter is left for `{name}`")
        })
    }
}

/// The position of the member that a group samples: its first, unless that is `mem-loads-aux`, which only helps the
/// next. perf reads `{mem-loads-aux,mem-loads}` in the same way.
pub(crate) fn sampled_member(members: &[Resolved]) -> usize {
    let is_helper = |on: &Encoding| on.view().is_some_and(|view| view.is_load_helper(&on.attr));
    usize::from(members.len() > 1 && members[0].encodings.iter().any(is_helper))
}

/// The lanes of an event or a group, as far as can be told without running them.
pub(crate) fn usable_lanes<'a>(unit: &'a Resolved, verdicts: &[Verdict]) -> Result<Vec<Lane<'a>>, Box<Verdict>> {
    if let Some(position) = verdicts.iter().position(|verdict| !verdict.is_usable()) {
        let refused = Verdict { opened: None, ..verdicts[position].clone() };
        let reword = |name: &str, why: &str| format!("`{name}` is not usable: {why}");
        return Err(if unit.is_group { blame(refused, unit, position, reword) } else { refused }.into());
    }
    // A snapshot's verdicts say that an event was usable, and not how it opened.
    if verdicts.iter().any(|verdict| verdict.opened.is_none()) {
        return Err(explain::other_machine().into());
    }
    lanes(unit.group_members(), verdicts).map_err(|clash| {
        let (position, problem) = match clash {
            Clash::OtherPmu(position) => {
                (position, "is not on the PMU of the members before it, and a group can use only one")
            }
            Clash::OtherModes(position) => {
                (position, "is counted in the modes of the group's `slots`, and asks for others")
            }
        };
        blame(must_split(), unit, position, |name, _| format!("`{name}` {problem}")).into()
    })
}

fn refused_member(group: &Resolved, position: usize, errno: i32, lane: &Lane<'_>) -> Verdict {
    if matches!(errno, libc::EMFILE | libc::ENFILE) {
        return explain::no_descriptors(errno);
    }
    if first_member_leads_shares(lane) && lane.seats[0].opened.attr.sample_period != 0 {
        let verdict = Verdict::unsupported(Cause::NoSampling, "").answered(Some(errno));
        return blame(verdict, group, 0, |name, _| {
            format!("`{name}` cannot be sampled while it leads top-down events")
        });
    }
    blame(must_split().answered(Some(errno)), group, position, |name, _| {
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

/// Says on which kind of core a group failed, if it is on several.
fn on_family(verdict: Verdict, lane: &Lane<'_>, is_on_several: bool) -> Verdict {
    match lane.anchor().filter(|_| is_on_several) {
        Some(seat) => {
            verdict.with_reason(|reason| reason.message.insert_str(0, &format!("on `{}`, ", seat.encoding().family())))
        }
        None => verdict,
    }
}

/// `reword` makes the message from the member's name and the message so far.
fn blame(verdict: Verdict, group: &Resolved, position: usize, reword: impl Fn(&str, &str) -> String) -> Verdict {
    // That nothing can be tried is no member's fault.
    if verdict.status == Status::Unprobed {
        return verdict;
    }
    let members = group.group_members();
    let as_written = |position: usize| members[position].written_at.unwrap_or(position);
    verdict.with_reason(|reason| {
        let message = reword(&members[position].input, &reason.message);
        reason.message =
            format!("{message} (member {} of {})", as_written(position) + 1, as_written(members.len() - 1) + 1);
        reason.member = Some(as_written(position));
    })
}
