//! Tries a group on the real counters. An open does not show that it runs: only its time running does.

use crate::pmu::Hazard;
use crate::probe::kernel::{Experiment, Observation, Work};
use crate::probe::plan::{Lane, Seat};
use crate::probe::prober::Prober;
use crate::sys::Place;

pub(crate) enum Trial<'a> {
    Runs,
    /// The kernel would not add this member.
    Refused(Seat<'a>, i32),
    NeverRan,
    /// This process may not run on the CPUs where this member counts.
    CpuForbidden(Seat<'a>),
    /// The machine is a snapshot, which ran no group.
    NotRecorded,
}

impl Prober<'_> {
    /// Tries a lane as it will be opened, with its leader, on the PMU instance that has most of it.
    pub(crate) fn trial<'a>(&self, lane: &Lane<'a>) -> Trial<'a> {
        let fullest = lane.by_instance().into_iter().min_by_key(|on_one| std::cmp::Reverse(on_one.seats.len()));
        let lane = fullest.unwrap_or_default().with_leader();
        let candidates: Vec<_> = lane.seats.iter().map(|seat| self.candidate(seat.encoding())).collect();
        // The one driver that must not be tried, and can count, takes one event a group (`ali_drw_pmu_event_init`).
        if candidates.iter().any(|candidate| matches!(candidate.quirks.hazard, Some(Hazard::Harmful(_)))) {
            let second = lane.seats.iter().filter(|seat| seat.is_tied()).nth(1);
            return second.map_or(Trial::Runs, |seat| Trial::Refused(*seat, libc::EINVAL));
        }
        // A member that has only some CPUs decides where the group is tried.
        let has_few_cpus = |seat: &&Seat<'_>| seat.encoding().cpus.is_some();
        let narrow = lane.anchor().filter(has_few_cpus).or_else(|| lane.seats.iter().find(has_few_cpus));
        let work_cpu = narrow.and_then(|seat| self.candidate(seat.encoding()).cpu());
        let watched_cpu =
            lane.seats.iter().find_map(|seat| seat.opened.watched_cpu()).map(|own| work_cpu.unwrap_or(own));
        let group: Vec<_> = lane.seats.iter().map(|seat| seat.opened.attr).collect();
        let observed = self.kernel.run(&Experiment {
            group: &group,
            place: watched_cpu.map_or(Place::THIS_THREAD, Place::whole_cpu),
            work_cpu,
            work: Work::Least,
            tracing_member: candidates.iter().position(|candidate| candidate.quirks.traces),
            stands_in_for: None,
        });
        match (observed, narrow) {
            (Ok(Observation::Ran { .. } | Observation::NoTraceBuffer), _) => Trial::Runs,
            (Ok(Observation::CpuForbidden), Some(seat)) => Trial::CpuForbidden(*seat),
            (Ok(Observation::NotRecorded), _) => Trial::NotRecorded,
            (Ok(_), _) => Trial::NeverRan,
            (Err(refusal), _) => Trial::Refused(lane.seats[refusal.member], refusal.errno),
        }
    }
}
