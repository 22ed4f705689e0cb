//! The open plan: every descriptor that a set of events needs, with its attr, place and leader.

use super::demand::Demand;
use super::explain;
use super::group::{Bundle, Packer, refusal_to_sample};
use super::kernel::{Experiment, Observation, Work};
use super::plan::{
    Coverage, Lane, Member, Placement, PlannedGroup, Scope, lanes, notes_on_shares, seats_of, share_slots,
};
use super::prober::Prober;
use crate::encoding::Resolved;
use crate::machine::allowed_cpus;
use crate::verdict::Verdict;

#[derive(Debug, Default)]
pub(crate) struct OpenPlan {
    /// One for each single event, in the order in which they were given.
    pub events: Vec<Result<PlacedEvent, Box<Verdict>>>,
    pub groups: Vec<PlannedGroup>,
}

#[derive(Debug)]
pub(crate) struct PlacedEvent {
    pub coverage: Coverage,
    /// What the probe had to say of the way that it opens.
    pub notes: Vec<String>,
    pub may_be_filtered: bool,
}

impl Prober<'_> {
    /// Plans to count `units`, which are single events, sums and groups. One that is not usable gets its
    /// verdict, and no descriptors.
    pub(crate) fn plan_counting(&self, units: &[&Resolved], scope: &Scope) -> OpenPlan {
        self.plan_for(units, scope, |_| Demand::new().counting())
    }

    /// The same, for what `demand_of` asks of each unit.
    pub(super) fn plan_for(
        &self,
        units: &[&Resolved],
        scope: &Scope,
        demand_of: impl Fn(&Resolved) -> Demand,
    ) -> OpenPlan {
        let mut plan = OpenPlan::default();
        for unit in units {
            let demand = demand_of(unit).system_wide(scope.cpus().is_some());
            let other_machine = (!self.machine().is_live()).then(explain::other_machine);
            match other_machine.or_else(|| refusal_to_sample(unit, &demand)) {
                Some(refusal) => plan.events.extend(unit.events().iter().map(|_| Err(refusal.clone().into()))),
                None => self.add_to_plan(&mut plan, unit, &demand, scope),
            }
        }
        plan.groups = share_slots(plan.groups);
        for (position, note) in notes_on_shares(&plan.groups) {
            if let Ok(event) = &mut plan.events[position] {
                event.notes.push(note.to_string());
            }
        }
        plan
    }

    /// Whether a group that follows the calling thread opens and gets its counters.
    pub(crate) fn group_runs(&self, planned: &PlannedGroup) -> bool {
        let attrs: Vec<_> = planned.members.iter().map(|member| member.attr).collect();
        let work_cpu = planned.runs_on.intersection(&allowed_cpus()).iter().next();
        let experiment = Experiment {
            group: &attrs,
            place: planned.place,
            work_cpu,
            work: Work::Least,
            tracing_member: None,
            stands_in_for: None,
        };
        work_cpu.is_some() && matches!(self.kernel.run(&experiment), Ok(Observation::Ran { .. }))
    }

    /// `unit` is a single event, a sum or a group.
    fn add_to_plan(&self, plan: &mut OpenPlan, unit: &Resolved, demand: &Demand, scope: &Scope) {
        let (members, first) = (self.check_members(unit, demand), plan.events.len());
        let groups = match unit.is_sum() {
            true => Ok(self.lanes_of_sum(&members)),
            false => self.lanes_that_run(unit, &members).map(|lanes| vec![lanes]),
        };
        let refusal_of =
            |member: &Member<'_>| groups.as_ref().err().cloned().unwrap_or_else(|| member.verdict.clone().into());
        plan.events.extend(members.iter().map(|member| Err(refusal_of(member))));
        for lanes in groups.iter().flatten() {
            let placement = Placement::new(self, lanes, scope);
            plan.groups.append(&mut placement.groups(first));
            for (position, coverage) in placement.coverage() {
                let Verdict { ref notes, may_be_filtered, .. } = members[position].verdict;
                plan.events[first + position] =
                    coverage.map(|coverage| PlacedEvent { coverage, notes: notes.clone(), may_be_filtered });
            }
        }
    }

    /// The lanes of each of the groups in which a sum's usable members run. They are in one if they fit.
    fn lanes_of_sum<'a>(&'a self, members: &[Member<'a>]) -> Vec<Vec<Lane<'a>>> {
        let seats = seats_of(members);
        let bundles: Vec<_> =
            seats.chunk_by(|a, b| a.position == b.position).map(|own| Bundle::of(own.iter().copied())).collect();
        let mut packer = Packer::new(self, false);
        packer.place_in_order(&bundles);
        packer.groups.iter().flat_map(|group| lanes(&group.seats)).collect()
    }
}

/// Whether `demand`, or a period or frequency in the name, asks for samples.
pub(super) fn is_sampled(unit: &Resolved, demand: &Demand) -> bool {
    let mut encodings = unit.events().into_iter().flat_map(|event| &event.encodings);
    demand.needs_sampling() || encodings.any(|encoding| encoding.attr.sample_period != 0)
}
