//! The one packer, for `fit`, sums and metrics. It puts bundles of events into as few groups as it can, with a number
//! of trials in proportion to the events.
//!
//! Each bundle goes to the first group that still runs with it. Groups only grow, so one that has turned down a
//! kind of bundle is not offered that kind again.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};

use tiny_sort::stable::sort_by_key;

use super::trial::Trial;
use crate::probe::plan::{Lane, Need, Seat, fits, lanes};
use crate::probe::prober::Prober;

/// What one `read(2)` of a group can hold (`perf_event_validate_size`).
const MOST_MEMBERS: usize = 2045;
/// Each trial opens the whole group, so one of events that take no counter grows by this factor at a time.
const GROWTH: usize = 8;
/// How many bundles of a kind a group may turn down, where they are not all alike, before it is passed over.
const PATIENCE: u8 = 4;

/// Events that stay together. Seats with one [position](Seat::position) are of one event, which a group has only once.
#[derive(Clone, Default)]
pub(crate) struct Bundle<'a> {
    pub seats: Vec<Seat<'a>>,
    /// It takes no more members: the kernel or the limit on descriptors allows none, or it is to stay apart.
    is_full: bool,
}

/// Bundles that a group is likely to take or turn down alike.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Kind<'a> {
    pmus: Vec<&'a str>,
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
    pub fn of(seats: impl IntoIterator<Item = Seat<'a>>) -> Self {
        Self { seats: seats.into_iter().map(|seat| Seat { need: need_of(&seat), ..seat }).collect(), is_full: false }
    }

    fn len(&self) -> usize {
        self.seats.len()
    }

    /// The PMU of each family whose counters it takes.
    pub fn pmus(&self) -> Vec<&'a str> {
        let mut pmus =
            Vec::from_iter(self.seats.iter().filter(|seat| seat.is_tied()).map(|seat| seat.encoding().pmu.as_str()));
        pmus.sort_unstable();
        pmus.dedup();
        pmus
    }

    /// The position of each of its events.
    pub fn events(&self) -> impl Iterator<Item = usize> {
        self.seats.chunk_by(|a, b| a.position == b.position).filter_map(|seats| seats[0].position)
    }

    fn needs_nothing(&self) -> bool {
        self.seats.iter().all(|seat| seat.need.is_nothing())
    }

    fn lone_need(&self) -> Option<Need> {
        Some(self.seats[0].need).filter(|need| self.len() == 1 && !need.is_nothing())
    }

    fn kind(&self) -> Kind<'a> {
        Kind { pmus: self.pmus(), size: self.len(), need: self.lone_need().map(Need::with_any_value) }
    }

    /// Sorts the hardest to place first, and what is tied to no PMU last.
    pub fn ease(&self) -> impl Ord + use<'a> {
        let choices = self.seats.iter().map(|seat| seat.need.counters.count_ones()).min();
        let pmus = self.pmus();
        (pmus.is_empty(), Reverse(self.len()), choices, self.needs_nothing().then_some(pmus))
    }

    /// With those events of `other` that it lacks.
    pub fn and(mut self, other: &Self) -> Self {
        self.seats.append(&mut other.beyond(&self).seats);
        self
    }

    /// Less the events that `group` has already.
    fn beyond(&self, group: &Self) -> Self {
        let is_new = |seat: &&Seat<'_>| group.seats.iter().all(|own| own.position != seat.position);
        Self { seats: self.seats.iter().filter(is_new).copied().collect(), is_full: false }
    }
}

fn need_of(seat: &Seat<'_>) -> Need {
    Need::of(seat.encoding().view(), &seat.opened.attr)
}

/// The groups so far.
pub(crate) struct Packer<'a> {
    prober: &'a Prober<'a>,
    /// It goes by the tables, and opens nothing.
    by_tables: bool,
    pub groups: Vec<Bundle<'a>>,
    openings: HashMap<Kind<'a>, Openings>,
    /// The last group to get each value of an extra register. It may take more events with that value, and no others.
    holders: HashMap<(Vec<&'a str>, Need), usize>,
    /// Each group, with each kind of lone event that it has turned down in [`Self::place_anywhere`].
    refusals: HashSet<(usize, Kind<'a>)>,
}

impl<'a> Packer<'a> {
    pub fn new(prober: &'a Prober<'a>, by_tables: bool) -> Self {
        let (groups, openings, holders, refusals) = Default::default();
        Self { prober, by_tables, groups, openings, holders, refusals }
    }

    /// Whether a bundle runs as one group, on every core type where this process may run.
    pub fn trial(&self, bundle: &Bundle<'a>) -> Trial<'a> {
        let Ok(lanes) = lanes(&bundle.seats) else { return Trial::NeverRan };
        let mut outcome = None;
        for lane in lanes {
            match if self.by_tables { trial_by_tables(lane) } else { self.prober.trial(&lane) } {
                Trial::Runs => outcome = Some(Trial::Runs),
                forbidden @ Trial::CpuForbidden(_) => outcome = outcome.or(Some(forbidden)),
                failure => return failure,
            }
        }
        outcome.unwrap_or(Trial::NeverRan)
    }

    /// The first group that has all the events of a bundle.
    pub fn group_with(&self, bundle: &Bundle<'a>) -> Option<usize> {
        self.groups.iter().position(|group| bundle.beyond(group).seats.is_empty())
    }

    /// Gives a bundle a group that takes no others, unless one has its events already.
    pub fn place_apart(&mut self, bundle: &Bundle<'a>) -> usize {
        self.group_with(bundle).unwrap_or_else(|| {
            self.groups.push(Bundle { is_full: true, ..bundle.clone() });
            self.groups.len() - 1
        })
    }

    /// Places a bundle whose events other bundles may have too, and gives its group. Those that have most of the
    /// events already are tried first.
    pub fn place_shared(&mut self, bundle: &Bundle<'a>) -> usize {
        let is_alike = |(_, group): &(usize, &Bundle<'a>)| group.pmus() == bundle.pmus();
        let lacking = self.groups.iter().enumerate().filter(is_alike).map(|(at, group)| (at, bundle.beyond(group)));
        let mut choices: Vec<_> =
            lacking.filter(|(at, rest)| rest.seats.is_empty() || !self.groups[*at].is_full).collect();
        sort_by_key(&mut choices, |(at, rest)| (rest.len(), self.groups[*at].len()));
        let takes_rest =
            |(at, rest): &(usize, Bundle<'a>)| rest.seats.is_empty() || self.fill(*at, std::slice::from_ref(rest)) == 1;
        choices.into_iter().take(PATIENCE.into()).find(takes_rest).map(|(at, _)| at).unwrap_or_else(|| {
            self.groups.push(bundle.clone());
            self.groups.len() - 1
        })
    }

    /// Places a bundle whose events other bundles may have too in any group, whatever PMUs that has so far. Those that
    /// have most of the events already are tried first. `None` if no group runs with it.
    pub fn place_anywhere(&mut self, bundle: &Bundle<'a>) -> Option<usize> {
        let mut choices: Vec<_> = self.groups.iter().map(|group| bundle.beyond(group)).enumerate().collect();
        sort_by_key(&mut choices, |(_, rest)| rest.len());
        let mut takes = |at: usize, rest: &Bundle<'a>| {
            let refusal = (at, rest.kind());
            let is_taken = !self.refusals.contains(&refusal) && self.fill(at, std::slice::from_ref(rest)) == 1;
            self.refusals.extend((!is_taken && rest.lone_need().is_some()).then_some(refusal));
            is_taken
        };
        choices.into_iter().find(|(at, rest)| rest.seats.is_empty() || takes(*at, rest)).map(|(at, _)| at)
    }

    /// Each bundle runs on its own.
    pub fn place_hardest_first(&mut self, mut bundles: Vec<Bundle<'a>>) {
        bundles.sort_by_cached_key(Bundle::ease);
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
        let register = first.lone_need().and_then(Need::register_alone).map(|register| (first.pmus(), register));
        if let Some(&holder) = register.as_ref().and_then(|register| self.holders.get(register))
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
        match [group, bundle].map(|bundle| bundle.seats.iter().find(|seat| seat.is_tied()).map(Seat::encoding)) {
            [Some(_), Some(_)] => group.pmus() == bundle.pmus(),
            // In a group that runs on only some CPUs, a software event would miss the others.
            [Some(own), None] => own.is_core() && self.prober.catalog.core_views().nth(1).is_none(),
            [None, other] => other.is_none(),
        }
    }

    /// Adds some from the start of `bundles`, which are of one size, to a group. Says how many it still runs with.
    fn fill(&mut self, position: usize, bundles: &[Bundle<'a>]) -> usize {
        let mut group = std::mem::take(&mut self.groups[position]);
        let (length_before, size) = (group.len(), bundles[0].len());
        let room = if group.is_full { 0 } else { MOST_MEMBERS.saturating_sub(length_before) / size };
        let mut offered = bundles.len().min(room).min((length_before * GROWTH).div_ceil(size));
        while offered > 0 {
            bundles[..offered].iter().for_each(|bundle| group.seats.extend(&bundle.seats));
            let worth_trying = match self.trial(&group) {
                Trial::Runs => break,
                Trial::Refused(refused, errno) => {
                    group.is_full |= size == 1 && matches!(errno, libc::E2BIG | libc::EMFILE | libc::ENFILE);
                    let added = &group.seats[length_before..];
                    added.iter().position(|seat| std::ptr::eq(seat.event, refused.event)).map(|seat| seat / size)
                }
                Trial::NeverRan | Trial::CpuForbidden(_) | Trial::NotRecorded => None,
            };
            group.seats.truncate(length_before);
            offered = worth_trying.unwrap_or(offered / 2);
        }
        self.groups[position] = group;
        offered
    }
}

fn trial_by_tables(lane: Lane<'_>) -> Trial<'_> {
    let of_seat = |seat: &Seat<'_>| if seat.position.is_some() { seat.need } else { need_of(seat) };
    let needs: Vec<_> = lane.with_leader().seats.iter().map(of_seat).collect();
    if fits(&needs) { Trial::Runs } else { Trial::NeverRan }
}
