//! Puts bundles of events into as few groups as it can, with a number of trials in proportion to the events.
//!
//! Each bundle goes to the first group that still runs with it. Groups only grow, so one that has turned down a
//! kind of bundle is not offered that kind again.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use super::constraints::{self, Need};
use super::trial::Trial;
use crate::probe::plan::{Lane, Seat};
use crate::probe::prober::Prober;

/// What one `read(2)` of a group can hold (`perf_event_validate_size`).
const MOST_MEMBERS: usize = 2045;
/// Each trial opens the whole group, so one of events that take no counter grows by this factor at a time.
const GROWTH: usize = 8;
/// How many bundles of a kind a group may turn down, where they are not all alike, before it is passed over.
const PATIENCE: u8 = 4;

/// Events that stay together, on one PMU family.
#[derive(Clone, Default)]
pub(super) struct Bundle<'a> {
    pub lane: Lane<'a>,
    /// One for each seat.
    needs: Vec<Need>,
    /// The kernel, or the limit on descriptors, allows it no more members of any kind.
    is_full: bool,
}

/// Bundles that a group is likely to take or turn down alike.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind<'a> {
    pmu: Option<&'a str>,
    size: usize,
    /// What a lone event needs, if anything.
    need: Option<Need>,
}

/// The groups that may still take a kind of bundle.
#[derive(Default)]
struct Openings {
    /// Each group's position, and how many more bundles it may turn down.
    groups: VecDeque<(usize, u8)>,
    /// How many groups have been considered for it.
    seen: usize,
}

impl<'a> Bundle<'a> {
    pub fn of(lane: Lane<'a>) -> Self {
        Self { needs: lane.seats.iter().map(need_of).collect(), lane, is_full: false }
    }

    fn len(&self) -> usize {
        self.needs.len()
    }

    fn pmu(&self) -> Option<&'a str> {
        self.lane.anchor().map(|seat| seat.encoding().pmu.as_str())
    }

    fn needs_nothing(&self) -> bool {
        self.needs.iter().all(Need::is_nothing)
    }

    fn lone_need(&self) -> Option<Need> {
        Some(self.needs[0]).filter(|need| self.len() == 1 && !need.is_nothing())
    }

    fn kind(&self) -> Kind<'a> {
        Kind { pmu: self.pmu(), size: self.len(), need: self.lone_need().map(Need::with_any_value) }
    }

    fn add(&mut self, other: &Self) {
        self.lane.seats.extend(&other.lane.seats);
        self.needs.extend(&other.needs);
    }

    fn truncate(&mut self, length: usize) {
        self.lane.seats.truncate(length);
        self.needs.truncate(length);
    }
}

fn need_of(seat: &Seat<'_>) -> Need {
    Need::of(seat.encoding().view(), &seat.opened.attr)
}

/// How to tell whether a bundle runs.
#[derive(Clone, Copy)]
pub(super) struct Tester<'a> {
    pub prober: &'a Prober<'a>,
    /// It goes by the tables, and opens nothing.
    pub planned: bool,
}

impl<'a> Tester<'a> {
    pub fn trial(self, bundle: &Bundle<'a>) -> Trial<'a> {
        if bundle.lane.clash().is_some() {
            return Trial::NeverRan;
        }
        if !self.planned {
            return self.prober.trial(&bundle.lane);
        }
        let led = bundle.lane.clone().with_leader();
        let added_leader = led.seats.first().filter(|seat| seat.position.is_none());
        let needs: Vec<_> = bundle.needs.iter().copied().chain(added_leader.map(need_of)).collect();
        if constraints::fits(&needs) { Trial::Runs } else { Trial::NeverRan }
    }
}

/// The groups so far.
pub(super) struct Packer<'a> {
    tester: Tester<'a>,
    pub groups: Vec<Bundle<'a>>,
    openings: HashMap<Kind<'a>, Openings>,
    /// The last group to get each value of an extra register. It may take more events with that value, and no others.
    holders: HashMap<(Option<&'a str>, Need), usize>,
}

impl<'a> Packer<'a> {
    pub fn new(tester: Tester<'a>) -> Self {
        Self { tester, groups: Vec::new(), openings: HashMap::new(), holders: HashMap::new() }
    }

    /// Places the hardest first, and what is tied to no PMU last. Each bundle runs on its own.
    pub fn place_hardest_first(&mut self, mut bundles: Vec<Bundle<'a>>) {
        bundles.sort_by_cached_key(|bundle| {
            let choices = bundle.needs.iter().map(|need| need.counters.count_ones()).min();
            let batch = bundle.pmu().filter(|_| bundle.needs_nothing());
            (bundle.pmu().is_none(), Reverse(bundle.len()), choices, batch)
        });
        self.place_in_order(&bundles);
    }

    pub fn place_in_order(&mut self, bundles: &[Bundle<'a>]) {
        let go_together =
            |a: &Bundle<'a>, b: &Bundle<'a>| a.needs_nothing() && b.needs_nothing() && a.kind() == b.kind();
        for mut rest in bundles.chunk_by(go_together) {
            while !rest.is_empty() {
                rest = &rest[self.place_first_of(rest)..];
            }
        }
    }

    /// Places one or more from the start of `bundles`, which are of one kind, and says how many.
    fn place_first_of(&mut self, bundles: &[Bundle<'a>]) -> usize {
        let first = &bundles[0];
        let register = first.lone_need().and_then(Need::register_alone).map(|register| (first.pmu(), register));
        if let Some(&holder) = register.and_then(|register| self.holders.get(&register))
            && self.fill(holder, bundles) == 1
        {
            return 1;
        }
        let mut openings = self.openings_for(first);
        let (mut placed, mut next) = (None, 0);
        while let Some((group, patience)) = openings.groups.get_mut(next) {
            let taken = self.fill(*group, bundles);
            if taken > 0 {
                placed = Some((*group, taken));
                break;
            }
            *patience -= 1;
            if *patience == 0 {
                openings.groups.remove(next);
            } else {
                next += 1;
            }
        }
        self.openings.insert(first.kind(), openings);
        let (group, taken) = placed.unwrap_or_else(|| {
            self.groups.push(first.clone());
            (self.groups.len() - 1, 1)
        });
        self.holders.extend(register.map(|register| (register, group)));
        taken
    }

    /// Takes the openings for the bundle's kind out of the packer, with the groups that are new since last time.
    fn openings_for(&mut self, bundle: &Bundle<'a>) -> Openings {
        let mut openings = self.openings.remove(&bundle.kind()).unwrap_or_default();
        let patience = if bundle.lone_need().is_some_and(|need| need.counters != 0) { 1 } else { PATIENCE };
        let new = (openings.seen..self.groups.len()).filter(|&group| self.may_join(&self.groups[group], bundle));
        openings.groups.extend(new.map(|group| (group, patience)));
        openings.seen = self.groups.len();
        openings
    }

    fn may_join(&self, group: &Bundle<'_>, bundle: &Bundle<'_>) -> bool {
        match [group, bundle].map(|bundle| bundle.lane.anchor().map(Seat::encoding)) {
            [Some(own), Some(other)] => own.pmu == other.pmu,
            // In a group that runs on only some CPUs, a software event would miss the others.
            [Some(own), None] => own.is_core() && self.tester.prober.catalog.core_views().nth(1).is_none(),
            [None, other] => other.is_none(),
        }
    }

    /// Adds some from the start of `bundles`, which are of one size, to a group. Says how many it still runs with.
    fn fill(&mut self, group: usize, bundles: &[Bundle<'a>]) -> usize {
        let group = &mut self.groups[group];
        let (length_before, size) = (group.len(), bundles[0].len());
        let room = if group.is_full { 0 } else { MOST_MEMBERS.saturating_sub(length_before) / size };
        let mut offered = bundles.len().min(room).min((length_before * GROWTH).div_ceil(size));
        while offered > 0 {
            bundles[..offered].iter().for_each(|bundle| group.add(bundle));
            let trial = self.tester.trial(group);
            let worth_trying = match trial {
                Trial::Runs => break,
                Trial::Refused(refused, errno) => {
                    group.is_full |= size == 1 && matches!(errno, libc::E2BIG | libc::EMFILE | libc::ENFILE);
                    let added = &group.lane.seats[length_before..];
                    added.iter().position(|seat| std::ptr::eq(seat.event, refused.event)).map(|seat| seat / size)
                }
                Trial::NeverRan | Trial::CpuForbidden(_) => None,
            };
            group.truncate(length_before);
            offered = worth_trying.unwrap_or(offered / 2);
        }
        offered
    }
}
