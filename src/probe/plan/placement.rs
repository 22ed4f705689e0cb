//! Decides on which CPUs each lane is opened, so that everything is counted exactly once.

use std::collections::{BTreeMap, HashSet};

use super::lane::{Lane, Seat};
use super::planned::{Coverage, PlannedGroup, PlannedMember, Role};
use super::target::Scope;
use crate::cpu_list::CpuList;
use crate::machine::{Cgroup, Machine};
use crate::probe::explain;
use crate::probe::prober::Prober;
use crate::sys::Place;
use crate::verdict::Verdict;

/// The descriptors of one event, or of one group as the user wrote it.
pub(crate) struct Placement<'a> {
    prober: &'a Prober<'a>,
    lanes: &'a [Lane<'a>],
    /// The CPUs whose activity is to be counted.
    wanted: CpuList,
    /// The threads to follow. `[None]` if whole CPUs are watched.
    threads: Vec<Option<i32>>,
    /// The cgroup to which the watching of CPUs is limited.
    cgroup: Option<&'a Cgroup>,
    spots: Vec<Spot<'a>>,
    /// Each member that is tied to no PMU, with each CPU for which it already has a spot.
    untied_placed: HashSet<(Option<usize>, u32)>,
}

/// A group that is opened once for each thread.
struct Spot<'a> {
    lane: Lane<'a>,
    /// `None` if it goes wherever the thread does.
    cpu: Option<u32>,
    runs_on: CpuList,
}

impl<'a> Placement<'a> {
    /// `lanes` is not empty.
    pub fn new(prober: &'a Prober<'a>, lanes: &'a [Lane<'a>], scope: &'a Scope) -> Self {
        let watches_cpus = lanes.iter().any(Lane::watches_cpus);
        let wanted = scope.cpus().unwrap_or(&prober.host().online_cpus).clone();
        let threads = match scope.threads() {
            threads if threads.is_empty() || watches_cpus => vec![None],
            threads => threads.iter().copied().map(Some).collect(),
        };
        // What cannot follow a task cannot tell a cgroup's tasks from others.
        let is_shared = |seat: &Seat<'_>| prober.candidate(seat.encoding()).is_shared_by_cpus();
        let cgroup = match scope {
            Scope::Cgroup(cgroup, _) if !lanes.iter().flat_map(|lane| &lane.seats).any(is_shared) => Some(&**cgroup),
            _ => None,
        };
        let mut placement =
            Self { prober, lanes, wanted, threads, cgroup, spots: Vec::new(), untied_placed: HashSet::new() };
        let instances: Vec<_> = lanes.iter().flat_map(Lane::by_instance).collect();
        let is_by_cpu = watches_cpus || matches!(scope, Scope::ThreadsByCpu(_));
        if is_by_cpu || placement.seats().any(|seat| seat.encoding().context.names_cpus) {
            placement.place_by_cpu(&instances);
        } else {
            instances.into_iter().for_each(|lane| placement.place_on_thread(lane));
        }
        placement
    }

    fn seats(&self) -> impl Iterator<Item = &'a Seat<'a>> + use<'a> {
        self.lanes.iter().flat_map(|lane| &lane.seats)
    }

    fn cpus_of(&self, seat: &Seat<'_>) -> CpuList {
        self.prober.candidate(seat.encoding()).cpus_covering(&self.wanted)
    }

    /// A thread's group counts while the thread is on a CPU that all the members have.
    fn place_on_thread(&mut self, mut lane: Lane<'a>) {
        let runs_on = lane.seats.iter().fold(self.wanted.clone(), |cpus, seat| cpus.intersection(&self.cpus_of(seat)));
        let Some(first_cpu) = runs_on.iter().next() else { return };
        lane.seats.retain(|seat| self.claim(seat, first_cpu));
        self.spots.push(Spot { lane, cpu: None, runs_on });
    }

    fn place_by_cpu(&mut self, instances: &[Lane<'a>]) {
        // A device that belongs to none of the wanted CPUs' packages is read on its own CPUs.
        let mut tied = instances.iter().flat_map(|lane| &lane.seats).filter(|seat| seat.is_tied());
        let is_far_device = |seat: &Seat<'_>| {
            let candidate = self.prober.candidate(seat.encoding());
            candidate.is_shared_by_cpus()
                && !candidate.cpus_asked_for(&self.wanted).is_empty()
                && self.cpus_of(seat).is_empty()
        };
        let uses_own_cpus = tied.all(is_far_device);
        for lane in instances {
            let cpus_of = |seat: &Seat<'_>| match uses_own_cpus && seat.is_tied() {
                true => self.prober.candidate(seat.encoding()).pmus_own_cpus(),
                false => self.cpus_of(seat),
            };
            let members: Vec<_> = lane.seats.iter().map(|seat| (*seat, cpus_of(seat))).collect();
            self.place_where(&members, Seat::is_tied);
        }
        // The rest still count on the CPUs where the group's PMU is not opened.
        let untied = self.lanes[0].seats.iter().filter(|seat| !seat.is_tied());
        let members: Vec<_> = untied.map(|seat| (*seat, self.cpus_of(seat))).collect();
        self.place_where(&members, |_| true);
    }

    /// Makes a spot on each CPU that a deciding member has, for all the members that have it too.
    fn place_where(&mut self, members: &[(Seat<'a>, CpuList)], decides: fn(&Seat<'a>) -> bool) {
        let deciding = members.iter().filter(|(seat, _)| decides(seat));
        for cpu in deciding.flat_map(|(_, cpus)| cpus.iter()).collect::<CpuList>().iter() {
            let here = members.iter().filter(|(seat, cpus)| cpus.contains(cpu) && self.claim(seat, cpu));
            let seats: Vec<_> = here.map(|(seat, _)| *seat).collect();
            if !seats.is_empty() {
                self.spots.push(Spot { lane: Lane { seats }, cpu: Some(cpu), runs_on: CpuList::from_iter([cpu]) });
            }
        }
    }

    /// False if the member is counted on `cpu` already, in the group of another PMU instance.
    fn claim(&mut self, seat: &Seat<'_>, cpu: u32) -> bool {
        seat.is_tied() || self.untied_placed.insert((seat.position, cpu))
    }

    /// `first` is the position in the plan of the first member.
    pub fn groups(&self, first: usize) -> Vec<PlannedGroup> {
        let mut groups = Vec::new();
        for Spot { lane, cpu, runs_on } in &self.spots {
            let members: Vec<_> = lane
                .clone()
                .with_leader()
                .seats
                .iter()
                .map(|seat| planned(seat, first, self.prober.machine()))
                .collect();
            groups.extend(self.threads.iter().map(|&thread| PlannedGroup {
                members: members.clone(),
                place: Place { thread, cpu: *cpu, cgroup: self.cgroup.map(Cgroup::descriptor) },
                runs_on: runs_on.clone(),
                pmu: lane.anchor().map(|seat| seat.encoding().pmu.clone()),
            }));
        }
        groups
    }

    /// For each member by its position, what its descriptors add up to, or why it has none.
    pub fn coverage(&self) -> impl Iterator<Item = (usize, Result<Coverage, Box<Verdict>>)> {
        let mut spots_by_member: BTreeMap<_, _> =
            self.seats().filter_map(|seat| Some((seat.position?, Vec::new()))).collect();
        for spot in &self.spots {
            for seat in &spot.lane.seats {
                seat.position
                    .iter()
                    .for_each(|&position| spots_by_member.entry(position).or_default().push((seat, &spot.runs_on)));
            }
        }
        spots_by_member
            .into_iter()
            .map(|(position, spots)| (position, self.covered_by(&spots).ok_or_else(|| self.unplaced(position))))
    }

    fn covered_by(&self, spots: &[(&Seat<'_>, &CpuList)]) -> Option<Coverage> {
        let (first, _) = spots.first()?;
        let mut pmus: Vec<_> = spots.iter().map(|(seat, _)| seat.encoding().family()).collect();
        pmus.dedup();
        let cpus: CpuList = spots.iter().flat_map(|(_, cpus)| cpus.iter()).collect();
        let is_whole = cpus == self.wanted || self.prober.candidate(first.encoding()).is_shared_by_cpus();
        Some(Coverage {
            pmus: pmus.into_iter().map(str::to_owned).collect(),
            only_on: (!is_whole).then_some(cpus),
            cgroup: self.cgroup.map(|cgroup| cgroup.name.clone()),
            system_wide: self.threads == [None] && self.cgroup.is_none(),
            exclude_user: first.opened.attr.exclude_user,
            exclude_kernel: first.opened.attr.exclude_kernel,
        })
    }

    fn unplaced(&self, position: usize) -> Box<Verdict> {
        let Some(seat) = self.seats().find(|seat| seat.position == Some(position)) else { return Box::default() };
        let cpus = self.prober.candidate(seat.encoding()).cpus_covering(&self.prober.host().online_cpus);
        explain::outside_target(seat.encoding().family(), &cpus).into()
    }
}

fn planned(seat: &Seat<'_>, first: usize, machine: &Machine) -> PlannedMember {
    let attr = seat.opened.attr;
    let role = match seat.encoding().view() {
        Some(view) if view.is_slots(&attr) => Role::Slots,
        Some(view) if view.is_top_down_share(&attr) => Role::Share,
        _ => Role::Other,
    };
    let serves = seat.position.map(|position| first + position).into_iter().collect();
    let register_access = seat.encoding().view().map_or(0, |view| view.register_access_for(&attr, machine));
    PlannedMember { attr, serves, role, register_access }
}
