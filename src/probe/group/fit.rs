//! Splits events into groups that run.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::check::{members_of, refusal_to_sample, usable_lanes};
use super::packer::{Bundle, Packer};
use super::trial::Trial;
use crate::attr::Attr;
use crate::encoding::{Encoding, Resolved, one_per_family};
use crate::name::{dotted_name, without_pmu};
use crate::probe::demand::Demand;
use crate::probe::event::cpu_forbidden;
use crate::probe::explain;
use crate::probe::plan::{ASSUMED_COUNTERS, Lane, Seat, is_assumed};
use crate::probe::prober::Prober;
use crate::source::Portable;
use crate::verdict::{Cause, Note, Verdict};

/// Events divided into groups.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Fit {
    /// Each is a `{group}`: [`Resolved::to_perf`] spells it for `perf stat -e`.
    pub groups: Vec<Resolved>,
    /// The events that are in no group, since they cannot be counted.
    pub left_out: Vec<LeftOut>,
    /// True if the groups were only planned from the tables, as for another machine, and not tried.
    pub planned: bool,
    /// What the user should know about the groups.
    pub notes: Vec<String>,
}

impl Fit {
    /// How many runs it takes to count every group with none multiplexed. Groups on different PMUs count side by side.
    pub fn runs(&self) -> usize {
        let mut groups_on = HashMap::<&str, usize>::new();
        for group in &self.groups {
            let encodings = group.members().iter().flat_map(|member| &member.encodings);
            let pmus: HashSet<_> = encodings.map(|encoding| encoding.pmu.as_str()).collect();
            pmus.into_iter().for_each(|pmu| *groups_on.entry(pmu).or_default() += 1);
        }
        groups_on.into_values().max().unwrap_or(0)
    }
}

/// An event that [`Prober::fit`] could not place.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// The event as it was written.
    pub input: String,
    /// Why.
    pub probe: Verdict,
}

impl Prober<'_> {
    /// Splits events into the fewest groups that it can find, each of which the kernel schedules.
    ///
    /// A `{group}` among them stays together, and so do a sum's members where they fit. Leaders that events need, such as `slots`, are added.
    /// For another machine, or another CPU's events, it plans from the tables and opens nothing.
    pub fn fit(&self, events: &[Resolved]) -> Fit {
        let encodings = || events.iter().flat_map(Resolved::events).flat_map(|event| &event.encodings);
        let planned = !self.machine().is_live() || encodings().any(Encoding::is_for_other_cpu);
        let mut fit = Fit { planned, ..Fit::default() };
        if planned && encodings().filter_map(Encoding::view).any(is_assumed) {
            fit.notes.push(Note::CountersAssumed(ASSUMED_COUNTERS).to_string());
        }
        let mut packer = Packer::new(self, planned);
        let mut bundles = Vec::new();
        for unit in events.iter().flat_map(Resolved::units) {
            match self.bundles_of(unit, planned) {
                Ok(mut own) => {
                    bundles.append(&mut own);
                    fit.notes.extend(portable_notes(unit));
                }
                Err(probe) => fit.left_out.push(LeftOut { input: unit.input.clone(), probe: *probe }),
            }
        }

        packer.place_hardest_first(bundles);
        fit.groups = packer.groups.into_iter().map(|bundle| as_group(Lane { seats: bundle.seats })).collect();
        fit
    }
}

/// The groups show only members, so these say how to get a portable event's value from them.
fn portable_notes(unit: &Resolved) -> impl Iterator<Item = String> {
    unit.quantities().into_iter().flat_map(|event| {
        let notes = if event.is_sum() { &event.notes } else { &event.portability().caveats };
        notes.iter().map(|note| format!("{}: {note}", event.name))
    })
}

impl Prober<'_> {
    /// A bundle for each PMU family that an event or a group is on. A sum is in as few as hold its members.
    fn bundles_of<'a>(&'a self, unit: &'a Resolved, planned: bool) -> Result<Vec<Bundle<'a>>, Box<Verdict>> {
        if let Some(refusal) = refusal_to_sample(unit, &Demand::new()) {
            return Err(refusal.into());
        }
        let mut packer = Packer::new(self, planned);
        if unit.is_sum() {
            // It is all of them or none, since a part of a sum is of no use.
            for member in unit.members() {
                packer.place_in_order(&self.bundles_of(member, planned)?);
            }
            return Ok(packer.groups);
        }
        let members = match planned {
            true => members_of(unit, |event, _| self.planned_verdict(event)),
            false => self.check_members(unit, &Demand::new().counting()),
        };
        let (mut bundles, mut out_of_reach) = (Vec::new(), Verdict::default());
        for lane in usable_lanes(unit, &members)? {
            let competes_with_watchdog = lane.competes_with_watchdog();
            let bundle = Bundle::of(lane.seats);
            match packer.trial(&bundle) {
                Trial::Runs => bundles.push(bundle),
                Trial::CpuForbidden(seat) => out_of_reach = cpu_forbidden(&self.candidate(seat.encoding())),
                _ if unit.is_group() => {
                    let message = "the group's members cannot run together; give them without braces";
                    return Err(Verdict::unsupported(Cause::Group, message).into());
                }
                Trial::Refused(_, errno) => return Err(explain::late_refusal(errno, false, self.host()).into()),
                Trial::NeverRan | Trial::NotRecorded => {
                    return Err(explain::never_scheduled(self.host(), competes_with_watchdog).into());
                }
            }
        }
        if bundles.is_empty() { Err(out_of_reach.into()) } else { Ok(bundles) }
    }
}

fn as_group(lane: Lane<'_>) -> Resolved {
    let seats = lane.with_leader().seats;
    let as_member = |seat: &Seat<'_>| if seat.position.is_some() { on_own_family(seat) } else { added_leader(seat) };
    Resolved::group_of(seats.iter().map(as_member).collect())
}

fn added_leader(seat: &Seat<'_>) -> Resolved {
    let demander = seat.encoding();
    let name = demander.view().map_or("", |view| view.name_of_leader(&seat.opened.attr));
    Resolved {
        input: name.to_owned(),
        name: format!("{}::{name}", demander.family()),
        label: Some(name.to_owned()),
        encodings: vec![Encoding { attr: seat.opened.attr, scale: None, unit: None, ..demander.clone() }],
        ..Resolved::default()
    }
}

/// The seat's event, on its own PMU family alone and with what the probe added to make it open.
fn on_own_family(seat: &Seat<'_>) -> Resolved {
    let mut event = Resolved { encodings: seat.instances.to_vec(), ..seat.event.clone() };
    let Attr { pinned, exclusive, precise_ip, .. } = seat.opened.attr;
    for encoding in &mut event.encodings {
        encoding.attr = Attr { pinned, exclusive, precise_ip, ..encoding.attr.with_modes_of(&seat.opened.attr) };
    }
    let own_name = without_pmu(&seat.event.name);
    if one_per_family(&seat.event.encodings).count() > 1 && Portable::printed_as(&event.name).is_none() {
        event.name = format!("{}::{own_name}", seat.encoding().family());
    }
    // perf shows a label where it would otherwise show the bits.
    if event.label.is_none() && !own_name.contains('/') && event.to_perf().contains("event=") {
        event.label = Some(dotted_name(own_name));
    }
    event
}
