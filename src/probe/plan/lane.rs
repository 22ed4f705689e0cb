//! Divides a group among the PMU families that count it, and gives each part the leader that it needs.
//!
//! Such a part is a [`Lane`], which the kernel sees as one group. A hybrid CPU has one for each core type.

use super::constraints::Need;
use crate::attr::Attr;
use crate::encoding::{Encoding, Resolved, by_family};
use crate::verdict::{Opened, Verdict};

/// A single event of a group or a sum, with its own verdict.
pub(crate) struct Member<'a> {
    pub event: &'a Resolved,
    /// The position of the member that the user wrote. The events of a sum in a group share one.
    pub written_at: usize,
    pub verdict: Verdict,
}

/// An event on one PMU family, with the way that it opens there on its own.
#[derive(Clone, Copy)]
pub(crate) struct Seat<'a> {
    /// For a leader that was added, the event that needs it.
    pub event: &'a Resolved,
    /// The position of its [`Member`]. `None` for a leader that was added.
    pub position: Option<usize>,
    pub written_at: usize,
    /// There is at least one.
    pub instances: &'a [Encoding],
    pub opened: Opened,
    /// What it takes up, once a packer has worked that out.
    pub need: Need,
}

/// The members of a group that are opened together: on one core type, or on one other PMU family.
#[derive(Clone, Default)]
pub(crate) struct Lane<'a> {
    pub seats: Vec<Seat<'a>>,
}

/// Why some members can never be in one group. Each has the position of the [`Member`] to blame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Clash {
    /// It shares no PMU with the members before it, and a group can use the counters of only one.
    OtherPmu(usize),
    /// It is a top-down share, which is counted in its leader's modes, and it asks for others.
    OtherModes(usize),
}

impl<'a> Seat<'a> {
    pub fn encoding(&self) -> &'a Encoding {
        &self.instances[0]
    }

    /// Whether it decides which PMU its group is on. A software event, say, goes wherever the rest do.
    pub fn is_tied(&self) -> bool {
        self.event.encodings.len() > 1 || self.encoding().view().is_some_and(|view| !view.quirks().joins_any_group)
    }

    /// The same on one instance of its family, if that has the event.
    fn on_instance(&self, pmu: &str) -> Option<Self> {
        let index = self.instances.iter().position(|instance| instance.pmu == pmu)?;
        let mut opened = self.opened;
        if index > 0 {
            opened.attr.type_id = self.instances[index].attr.type_id;
            opened.attr.set_words(self.instances[index].attr.words());
        }
        Some(Self { instances: &self.instances[index..=index], opened, ..*self })
    }

    fn is_same_event_as(&self, attr: &Attr) -> bool {
        (self.opened.attr.type_id, self.opened.attr.words()) == (attr.type_id, attr.words())
    }
}

/// A seat for each member on each family on which it is usable.
pub(crate) fn seats_of<'a>(members: &[Member<'a>]) -> Vec<Seat<'a>> {
    let mut seats = Vec::new();
    for (position, &Member { event, written_at, ref verdict }) in members.iter().enumerate() {
        let by_family_verdicts = if verdict.parts.is_empty() { std::slice::from_ref(verdict) } else { &verdict.parts };
        for (instances, part) in by_family(&event.encodings).zip(by_family_verdicts) {
            let Some(opened) = part.opened.filter(|_| part.is_usable()) else { continue };
            seats.push(Seat { event, position: Some(position), written_at, instances, opened, need: Need::default() });
        }
    }
    seats
}

/// One lane for each core type, or other family, that has any of the seats.
pub(crate) fn lanes<'a>(seats: &[Seat<'a>]) -> Result<Vec<Lane<'a>>, Clash> {
    check_common_pmu(seats)?;
    let families = distinct(seats.iter().filter(|seat| seat.is_tied()).map(|seat| seat.encoding().family()));
    let lane_on = |family: &&str| {
        let belongs = |seat: &&Seat<'_>| !seat.is_tied() || seat.encoding().family() == *family;
        Lane { seats: seats.iter().filter(belongs).copied().collect() }
    };
    let mut lanes =
        if families.is_empty() { vec![Lane { seats: seats.to_vec() }] } else { families.iter().map(lane_on).collect() };
    // Each event of a sum has the sum's modifiers, and the kernel takes these two from a leader only.
    for seat in
        lanes.iter_mut().flat_map(|lane| lane.seats.iter_mut().skip(1)).filter(|seat| seat.event.weight.is_some())
    {
        (seat.opened.attr.pinned, seat.opened.attr.exclusive) = (false, false);
    }
    match lanes.iter().find_map(Lane::clash) {
        Some(clash) => Err(clash),
        None => Ok(lanes),
    }
}

fn check_common_pmu(seats: &[Seat<'_>]) -> Result<(), Clash> {
    let mut common: Option<Vec<&str>> = None;
    // A sum may have members on each core type, so together they count as one.

    for member in seats.chunk_by(|a, b| a.written_at == b.written_at).filter(|member| member[0].is_tied()) {
        let mut own: Vec<_> = member.iter().flat_map(|seat| seat.instances).map(|on| on.pmu.as_str()).collect();
        own.retain(|pmu| common.as_ref().is_none_or(|common| common.contains(pmu)));
        if own.is_empty() {
            return Err(Clash::OtherPmu(member[0].position.unwrap_or_default()));
        }
        common = Some(own);
    }
    Ok(())
}

fn distinct<'s>(names: impl Iterator<Item = &'s str>) -> Vec<&'s str> {
    let mut found = Vec::new();
    for name in names {
        if !found.contains(&name) {
            found.push(name);
        }
    }
    found
}

impl<'a> Lane<'a> {
    /// The first member that ties the lane to a PMU, if any does.
    pub fn anchor(&self) -> Option<&Seat<'a>> {
        self.seats.iter().find(|seat| seat.is_tied())
    }

    pub fn watches_cpus(&self) -> bool {
        self.seats.iter().any(|seat| seat.opened.watched_cpu().is_some())
    }

    pub fn competes_with_watchdog(&self) -> bool {
        let competes = |seat: &Seat<'_>| Some(seat.encoding().view()?.competes_with_watchdog(&seat.opened.attr));
        self.seats.iter().any(|seat| competes(seat) == Some(true))
    }

    /// The lane as it is on each instance of its family.
    pub fn by_instance(&self) -> Vec<Self> {
        let tied = self.seats.iter().filter(|seat| seat.is_tied());
        let instances = distinct(tied.flat_map(|seat| seat.instances).map(|instance| instance.pmu.as_str()));
        let on_instance = |pmu: &&str| {
            let seat_there = |seat: &Seat<'a>| if seat.is_tied() { seat.on_instance(pmu) } else { Some(*seat) };
            Self { seats: self.seats.iter().filter_map(seat_there).collect() }
        };
        if instances.is_empty() { vec![self.clone()] } else { instances.iter().map(on_instance).collect() }
    }

    /// The members in the order in which they are opened. A leader that the driver demands comes
    /// first: it is moved there if it is a member, and otherwise added.
    pub fn with_leader(mut self) -> Self {
        let mut demands = self.seats.iter().filter_map(|seat| Some((*seat, seat.opened.leader?)));
        let Some((demander, leader)) = demands.next() else { return self };
        let mut first = match self.seats.iter().position(|seat| seat.is_same_event_as(&leader)) {
            Some(member) => self.seats.remove(member),
            None => {
                let opened = Opened { attr: leader, leader: None, ..demander.opened };
                Seat { position: None, opened, need: Need::default(), ..demander }
            }
        };
        // The kernel takes these two from a leader only.
        for seat in &mut self.seats {
            first.opened.attr.pinned |= std::mem::take(&mut seat.opened.attr.pinned) || leader.pinned;
            first.opened.attr.exclusive |= std::mem::take(&mut seat.opened.attr.exclusive) || leader.exclusive;
        }
        self.seats.insert(0, first);
        self
    }

    /// What the kernel would accept, and then count wrongly.
    pub fn clash(&self) -> Option<Clash> {
        let is_share =
            |seat: &&Seat<'_>| seat.encoding().view().is_some_and(|view| view.is_top_down_share(&seat.opened.attr));
        self.seats.iter().find(is_share)?;
        let led = self.clone().with_leader();
        let slots = led.seats[0].opened.attr;
        let differs = |seat: &&Seat<'_>| seat.opened.attr != seat.opened.attr.with_modes_of(&slots);
        led.seats.iter().filter(is_share).find(differs).and_then(|seat| seat.position).map(Clash::OtherModes)
    }
}
