//! Chooses the groups in which the events of metrics are counted.
//!
//! Multiplexed events see different moments of a program, so a ratio is only exact within one group. A formula's
//! events go in one group for each PMU if they run together. If they do not, the same is tried for each operand, down
//! to the single events. Groups are shared and filled up, so that few of them have to be multiplexed.

use std::collections::HashMap;

use crate::catalog::Needs;
use crate::encoding::{Identity, Resolved};
use crate::metric::Step;
use crate::probe::demand::Demand;
use crate::probe::group::{Bundle, Packer, Trial, members_of};
use crate::probe::plan::{Seat, seats_of};
use crate::probe::prober::Prober;

/// A step of a formula whose events are counted together.
#[derive(Debug)]
pub(crate) struct Piece<At> {
    pub step: usize,
    /// Each event's position in the formula, and where it is counted.
    pub events: Vec<(usize, At)>,
}

/// A group, and the number of an event in it.
pub(super) type Counted = (usize, usize);

pub(super) struct MetricGroups<'a> {
    prober: &'a Prober<'a>,
    demand: Demand,
    packer: Packer<'a>,
    /// Each different event or sum. Its number here is the position of its seats.
    events: Vec<(&'a Resolved, Bundle<'a>)>,
    numbers: HashMap<Identity, usize>,
}

impl<'a> MetricGroups<'a> {
    pub fn new(prober: &'a Prober<'a>, demand: Demand) -> Self {
        let packer = Packer::new(prober, !prober.machine().is_live());
        Self { prober, demand, packer, events: Vec::new(), numbers: HashMap::new() }
    }

    /// The groups so far. One with a single member is that event.
    pub fn units(&self) -> Vec<Resolved> {
        let unit = |group: &Bundle<'_>| match Vec::from_iter(group.events().map(|number| self.events[number].0.clone()))
        {
            mut members if members.len() == 1 => members.remove(0),
            members => Resolved::group_of(members),
        };
        self.packer.groups.iter().map(unit).collect()
    }

    /// The pieces of a formula. An event that cannot be counted is in none.
    pub fn place_formula(&mut self, needs: &'a Needs, may_group: bool) -> Vec<Piece<Counted>> {
        let numbers: Vec<_> = needs.events.iter().map(|event| self.number_of(event.resolved.as_ref().ok()?)).collect();
        let program = &needs.program;
        let (mut pieces, mut is_waiting) = (Vec::new(), vec![false; program.steps.len()]);
        is_waiting[program.steps.len() - 1] = true;
        for (position, step) in program.steps.iter().enumerate().rev() {
            if !is_waiting[position] {
                continue;
            }
            let is_placed_whole = may_group || matches!(step, Step::Event(_) | Step::Instances(_) | Step::Counters(_));
            let own = if is_placed_whole { program.events_under(position) } else { Vec::new() };
            let (own, wanted): (Vec<_>, Vec<_>) =
                own.into_iter().filter_map(|event| Some((event, numbers[event]?))).unzip();
            match self.place_together(&wanted, may_group).filter(|_| !own.is_empty()) {
                Some(counted) => pieces.push(Piece { step: position, events: own.into_iter().zip(counted).collect() }),
                None => step.inputs().for_each(|input| is_waiting[input] = true),
            }
        }
        pieces
    }

    fn number_of(&mut self, event: &'a Resolved) -> Option<usize> {
        let number = *self.numbers.entry(event.identity()).or_insert_with(|| {
            let (prober, number) = (self.prober, self.events.len());
            let members = members_of(event, |one, _| match prober.machine().is_live() {
                true => prober.check_event(one, &self.demand),
                false => prober.planned_verdict(one),
            });
            let seats =
                seats_of(&members).into_iter().map(|seat| Seat { position: Some(number), written_at: number, ..seat });
            self.events.push((event, Bundle::of(seats)));
            number
        });
        (!self.events[number].1.seats.is_empty()).then_some(number)
    }

    /// Places the events in one group for each PMU. `None` if those of one PMU do not run together.
    fn place_together(&mut self, events: &[usize], may_share: bool) -> Option<Vec<Counted>> {
        let mut bundles: Vec<Bundle<'a>> = Vec::new();
        for &number in events {
            let own = &self.events[number].1;
            let belongs = |bundle: &Bundle<'_>| !own.pmus().is_empty() && bundle.pmus() == own.pmus();
            if !bundles.iter().flat_map(Bundle::events).any(|known| known == number) {
                match bundles.iter_mut().find(|bundle| belongs(bundle)) {
                    Some(bundle) => bundle.seats.extend(&own.seats),
                    None => bundles.push(own.clone()),
                }
            }
        }
        let runs = |bundle: &Bundle<'a>| {
            bundle.events().count() == 1
                || self.packer.group_with(bundle).is_some()
                || matches!(self.packer.trial(bundle), Trial::Runs)
        };
        if !bundles.iter().all(runs) {
            return None;
        }
        let mut groups = HashMap::new();
        for bundle in &bundles {
            let group = match may_share && !bundle.pmus().is_empty() {
                true => self.packer.place_shared(bundle),
                false => self.packer.place_apart(bundle),
            };
            groups.extend(bundle.events().map(|number| (number, group)));
        }
        Some(events.iter().map(|&number| (groups[&number], number)).collect())
    }

    /// Where each reading is counted, in the order of [`Self::units`].
    pub fn readings(&self) -> Vec<Counted> {
        self.packer
            .groups
            .iter()
            .enumerate()
            .flat_map(|(at, group)| group.events().map(move |number| (at, number)))
            .collect()
    }

    /// For each event of `needs`, a reading of it: one that `own` has, or else any.
    pub fn readings_near(&self, needs: &Needs, own: &[Piece<usize>], readings: &[Counted]) -> Vec<Option<usize>> {
        let own_readings = || own.iter().flat_map(|piece| &piece.events).map(|(_, reading)| *reading);
        let reading_of = |event: &Resolved| {
            let number = *self.numbers.get(&event.identity())?;
            own_readings().chain(0..readings.len()).find(|&reading| readings[reading].1 == number)
        };
        needs.events.iter().map(|event| reading_of(event.resolved.as_ref().ok()?)).collect()
    }
}

impl Piece<Counted> {
    /// The same, with the position of each event's reading.
    pub(super) fn among(&self, readings: &[Counted]) -> Piece<usize> {
        let position = |counted| readings.iter().position(|reading| *reading == counted);
        Piece {
            step: self.step,
            events: self.events.iter().filter_map(|&(event, counted)| Some((event, position(counted)?))).collect(),
        }
    }
}
