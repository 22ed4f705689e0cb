//! Chooses the groups in which the events of metrics are counted.
//!
//! Events that take turns on the counters see different moments of a program, so a ratio is only
//! exact within one group. A formula's events go in one group for each PMU if they run together.
//! If they do not, the same is tried for each operand, down to the single events. Groups are shared
//! and filled up, so that few of them have to take turns.

use std::collections::HashMap;

use crate::attr::Attr;
use crate::catalog::Needs;
use crate::cpu_list::CpuList;
use crate::encoding::Resolved;
use crate::metric::Step;
use crate::probe::demand::Demand;
use crate::probe::prober::Prober;
use crate::verdict::Verdict;

/// How many groups are tried for some events before they get a new one. Each try opens a whole group.
const MOST_TRIES: usize = 4;

/// A step of a formula whose events are counted together.
#[derive(Debug)]
pub(crate) struct Piece<At> {
    pub step: usize,
    /// Each event's position in the formula, and where it is counted.
    pub events: Vec<(usize, At)>,
}

/// A group, and a position among its members.
pub(super) type Seat = (usize, usize);

/// What tells events apart, whatever their names: each encoding with its CPUs and its weight's bits.
type Identity = Vec<(Attr, Option<CpuList>, Option<u64>)>;

struct KnownEvent {
    resolved: Resolved,
    /// The PMU instances whose counters it takes. Events that have the same can share a group.
    pmus: Vec<String>,
    /// One for each single event in it.
    verdicts: Vec<Verdict>,
}

struct Group {
    /// Positions in `Packer::events`.
    members: Vec<usize>,
    takes_more: bool,
}

pub(super) struct Packer<'a> {
    prober: &'a Prober<'a>,
    demand: Demand,
    events: Vec<KnownEvent>,
    numbers: HashMap<Identity, usize>,
    groups: Vec<Group>,
}

impl<'a> Packer<'a> {
    pub fn new(prober: &'a Prober<'a>, demand: Demand) -> Self {
        Self { prober, demand, events: Vec::new(), numbers: HashMap::new(), groups: Vec::new() }
    }

    /// The groups so far. One with a single member is that event.
    pub fn units(&self) -> Vec<Resolved> {
        self.groups.iter().map(|group| self.unit_of(&group.members)).collect()
    }

    /// Every event of `needs` is usable.
    pub fn place_formula(&mut self, needs: &Needs, may_group: bool) -> Vec<Piece<Seat>> {
        let numbers: Vec<_> =
            needs.events.iter().flat_map(|event| &event.resolved).map(|event| self.number_of(event)).collect();
        let program = &needs.program;
        let (mut pieces, mut is_waiting) = (Vec::new(), vec![false; program.steps.len()]);
        is_waiting[program.steps.len() - 1] = true;
        for step in (0..program.steps.len()).rev() {
            if !is_waiting[step] {
                continue;
            }
            let own = if may_group || program.steps[step].inputs().next().is_none() {
                program.events_under(step)
            } else {
                Vec::new()
            };
            let wanted: Vec<_> = own.iter().map(|&event| numbers[event]).collect();
            let seats = match program.steps[step] {
                Step::Event(_) | Step::Instances(_) => Some(vec![self.place_alone(wanted[0], may_group)]),
                _ if own.is_empty() => None,
                _ => self.place_together(&wanted),
            };
            match seats {
                Some(seats) => pieces.push(Piece { step, events: own.into_iter().zip(seats).collect() }),
                None => program.steps[step].inputs().for_each(|input| is_waiting[input] = true),
            }
        }
        pieces
    }

    fn number_of(&mut self, event: &Resolved) -> usize {
        *self.numbers.entry(identity(event)).or_insert_with(|| {
            let encodings = event.events().into_iter().flat_map(|one| &one.encodings);
            let takes_counter = encodings.filter(|on| on.view().is_some_and(|view| !view.quirks().joins_any_group));
            let mut pmus: Vec<_> = takes_counter.map(|encoding| encoding.pmu.clone()).collect();
            pmus.sort();
            pmus.dedup();
            let verdicts = event.events().iter().map(|one| self.prober.check_event(one, &self.demand)).collect();
            self.events.push(KnownEvent { resolved: event.clone(), pmus, verdicts });
            self.events.len() - 1
        })
    }

    fn place_alone(&mut self, event: usize, may_join: bool) -> Seat {
        let may_join = may_join && !self.events[event].pmus.is_empty();
        let group = self.group_with(&[event]).or_else(|| may_join.then(|| self.add_to_a_group(&[event]))?);
        let group = group.unwrap_or_else(|| self.start_group(vec![event], may_join));
        self.seat_in(group, event)
    }

    /// A seat for each event, in one group for each PMU. `None` if those of one PMU do not run together.
    fn place_together(&mut self, events: &[usize]) -> Option<Vec<Seat>> {
        let mut by_pmus: Vec<Vec<usize>> = Vec::new();
        for &event in events {
            let pmus = &self.events[event].pmus;
            match by_pmus
                .iter_mut()
                .find(|set| set[0] == event || !pmus.is_empty() && self.events[set[0]].pmus == *pmus)
            {
                Some(set) if set.contains(&event) => {}
                Some(set) => set.push(event),
                None => by_pmus.push(vec![event]),
            }
        }
        if !by_pmus.iter().all(|set| set.len() == 1 || self.group_with(set).is_some() || self.run_together(set)) {
            return None;
        }
        let mut seats = HashMap::new();
        for set in by_pmus {
            let group = match set[..] {
                [event] => self.place_alone(event, true).0,
                _ => self
                    .group_with(&set)
                    .or_else(|| self.add_to_a_group(&set))
                    .unwrap_or_else(|| self.start_group(set.clone(), true)),
            };
            seats.extend(set.iter().map(|&event| (event, self.seat_in(group, event))));
        }
        Some(events.iter().map(|event| seats[event]).collect())
    }

    fn group_with(&self, events: &[usize]) -> Option<usize> {
        self.groups.iter().position(|group| events.iter().all(|event| group.members.contains(event)))
    }

    /// Tries the groups that would grow least, and of those the smallest.
    fn add_to_a_group(&mut self, events: &[usize]) -> Option<usize> {
        let is_open =
            |group: &Group| group.takes_more && self.events[group.members[0]].pmus == self.events[events[0]].pmus;
        let grown = |(position, group): (usize, &Group)| {
            let new = events.iter().filter(|event| !group.members.contains(event));
            (position, group.members.iter().chain(new).copied().collect::<Vec<_>>())
        };
        let mut choices: Vec<_> =
            self.groups.iter().enumerate().filter(|(_, group)| is_open(group)).map(grown).collect();
        choices
            .sort_by_key(|(position, members)| (members.len() - self.groups[*position].members.len(), members.len()));
        let (position, members) =
            choices.into_iter().take(MOST_TRIES).find(|(_, members)| self.run_together(members))?;
        self.groups[position].members = members;
        Some(position)
    }

    fn start_group(&mut self, members: Vec<usize>, takes_more: bool) -> usize {
        self.groups.push(Group { members, takes_more });
        self.groups.len() - 1
    }

    fn seat_in(&self, group: usize, event: usize) -> Seat {
        (group, self.groups[group].members.iter().take_while(|&&member| member != event).count())
    }

    fn run_together(&self, events: &[usize]) -> bool {
        let verdicts: Vec<_> = events.iter().flat_map(|&event| &self.events[event].verdicts).cloned().collect();
        self.prober.lanes_that_run(&self.unit_of(events).with_sums_spread(), &verdicts).is_ok()
    }

    fn unit_of(&self, events: &[usize]) -> Resolved {
        let mut members: Vec<_> = events.iter().map(|&event| self.events[event].resolved.clone()).collect();
        if members.len() == 1 {
            return members.remove(0);
        }
        let inputs: Vec<_> = members.iter().map(|member| member.input.as_str()).collect();
        let name = format!("{{{}}}", inputs.join(","));
        Resolved { input: name.clone(), name, members, is_group: true, ..Resolved::default() }
    }

    pub fn with_readings(&self, piece: &Piece<Seat>) -> Piece<usize> {
        let reading = |(group, member): Seat| {
            self.groups[..group].iter().map(|group| group.members.len()).sum::<usize>() + member
        };
        Piece { step: piece.step, events: piece.events.iter().map(|&(event, seat)| (event, reading(seat))).collect() }
    }

    /// For each event of `needs`, a reading of it: one that `own` has, or else any.
    pub fn readings_near(&self, needs: &Needs, own: &[Piece<usize>]) -> Vec<Option<usize>> {
        let counted: Vec<_> = self.groups.iter().flat_map(|group| &group.members).collect();
        let own_readings = || own.iter().flat_map(|piece| &piece.events).map(|(_, reading)| *reading);
        let reading_of = |event: &Resolved| {
            let number = self.numbers.get(&identity(event))?;
            own_readings().chain(0..counted.len()).find(|&reading| counted[reading] == number)
        };
        needs.events.iter().map(|event| reading_of(event.resolved.as_ref().ok()?)).collect()
    }
}

pub(super) fn identity(event: &Resolved) -> Identity {
    let mut identity = Vec::new();
    for one in event.events() {
        identity.extend(one.encodings.iter().map(|on| (on.attr, on.cpus.clone(), one.weight.map(f64::to_bits))));
    }
    identity
}
