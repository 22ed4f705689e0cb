//! The open plan: every descriptor that a set of events needs, with its attr, place and leader.

use super::demand::Demand;
use super::group::refusal_in_group;
use super::kernel::{Experiment, Observation, Work};
use super::plan::{Coverage, Placement, PlannedGroup, Scope, notes_on_shares, share_slots};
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
            if let Some(refusal) = refusal_in_group(unit, &demand) {
                plan.events.extend(unit.events().iter().map(|_| Err(refusal.clone().into())));
            } else if unit.is_sum {
                for group in self.groups_of_sum(unit, &demand) {
                    self.add_to_plan(&mut plan, &group, &demand, scope);
                }
            } else {
                self.add_to_plan(&mut plan, &unit.with_sums_spread(), &demand, scope);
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
        let experiment =
            Experiment { group: &attrs, place: planned.place, work_cpu, work: Work::Least, tracing_member: None };
        work_cpu.is_some() && matches!(self.kernel.run(&experiment), Ok(Observation::Ran { .. }))
    }

    /// `unit` is a single event, or a group of them.
    fn add_to_plan(&self, plan: &mut OpenPlan, unit: &Resolved, demand: &Demand, scope: &Scope) {
        let members = unit.group_members();
        let verdicts = self.check_members(members, demand);
        let lanes = match self.lanes_that_run(unit, &verdicts) {
            Ok(lanes) => lanes,
            Err(verdict) => {
                plan.events.extend(members.iter().map(|_| Err(verdict.clone())));
                return;
            }
        };
        let placement = Placement::new(self, &lanes, scope);
        plan.groups.append(&mut placement.groups(plan.events.len()));
        for (coverage, verdict) in placement.coverage(members.len()).into_iter().zip(verdicts) {
            let Verdict { notes, may_be_filtered, .. } = verdict;
            plan.events.push(coverage.map(|coverage| PlacedEvent { coverage, notes, may_be_filtered }));
        }
    }
}

/// Whether `demand`, or a period or frequency in the name, asks for samples.
pub(super) fn is_sampled(unit: &Resolved, demand: &Demand) -> bool {
    let mut encodings = unit.events().into_iter().flat_map(|event| &event.encodings);
    demand.needs_sampling() || encodings.any(|encoding| encoding.attr.sample_period != 0)
}
