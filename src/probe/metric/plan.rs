//! Plans the counting of metrics: which are usable, what is opened for them, and which readings each takes.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use tiny_sort::stable::sort_by_key;

use super::groups::{MetricGroups, Piece};
use super::mark::Marker;
use crate::catalog::{Metric, Needs, Watching};
use crate::encoding::Resolved;
use crate::metric::{Definition, Grouping};
use crate::probe::demand::Demand;
use crate::probe::event::Depth;
use crate::probe::prober::Prober;
use crate::verdict::{Status, Verdict};

#[derive(Debug)]
pub(crate) struct MetricPlan {
    /// Groups, sums and single events. Their quantities, in order, are the plan's readings.
    pub units: Vec<Resolved>,
    pub metrics: Vec<PlannedMetric>,
}

#[derive(Debug)]
pub(crate) struct PlannedMetric {
    pub definition: Arc<Definition>,
    pub full_name: String,
    /// Or why it cannot be counted.
    pub needs: Result<Needs, Box<Verdict>>,
    /// The pieces of the formula. Between them they have all its events.
    pub pieces: Vec<Piece<usize>>,
    /// The threshold, with a reading for each of its events that is counted anyway.
    pub threshold: Option<(Needs, Vec<Option<usize>>)>,
}

impl Prober<'_> {
    /// The groups, sums and single events that counting `metrics` together would open. A metric that
    /// is not usable has no part in them. For another machine they are planned from the tables, as by [`Prober::fit`].
    pub fn groups_for_metrics(&self, metrics: &[Metric], demand: &Demand) -> Vec<Resolved> {
        self.plan_metrics(metrics, demand.watching()).units
    }

    pub(crate) fn plan_metrics(&self, metrics: &[Metric], watching: Watching) -> MetricPlan {
        let demand = Demand::new().counting().system_wide(watching.cpus);
        let mut marker = Marker::new(self, Depth::Mark);
        let usable_needs = |metric: &Metric| {
            let needs = marker.binder.needs(&metric.definition, watching);
            let verdict = marker.judge(metric, &needs, &demand);
            needs
                .ok()
                .filter(|_| verdict.is_usable() || verdict.status == Status::Unprobed)
                .ok_or_else(|| Box::new(verdict))
        };
        let all_needs: Vec<_> = metrics.iter().map(usable_needs).collect();

        // The largest go first, so that the smaller find their events in a group already.
        let mut usable = Vec::new();
        for (at, (metric, needs)) in metrics.iter().zip(&all_needs).enumerate() {
            usable.extend(needs.iter().map(|needs| (at, needs, self.may_group(metric.definition.grouping))));
        }
        sort_by_key(&mut usable, |&(_, needs, may_group)| (!may_group, Reverse(needs.events.len())));
        let mut groups = MetricGroups::new(self, demand);
        let place = |(at, needs, may_group)| (at, groups.place_formula(needs, may_group));
        let pieces: HashMap<_, _> = usable.into_iter().map(place).collect();

        let readings = groups.readings();
        let planned = |(at, (metric, needs)): (usize, (&Metric, &Result<_, _>))| {
            let pieces: Vec<_> = pieces.get(&at).into_iter().flatten().map(|piece| piece.among(&readings)).collect();
            let threshold = marker.binder.needs_of_threshold(&metric.definition, watching).map(|threshold| {
                let near = groups.readings_near(&threshold, &pieces, &readings);
                (threshold, near)
            });
            let (definition, full_name) = (Arc::clone(&metric.definition), metric.full_name.clone());
            PlannedMetric { definition, full_name, needs: needs.clone(), pieces, threshold }
        };
        MetricPlan { metrics: metrics.iter().zip(&all_needs).enumerate().map(planned).collect(), units: groups.units() }
    }

    fn may_group(&self, grouping: Grouping) -> bool {
        match grouping {
            Grouping::Always => true,
            Grouping::Never => false,
            Grouping::UnlessWatchdog => self.host().nmi_watchdog != Some(true),
            Grouping::UnlessSmt => self.machine().constants().smt_on != Some(true),
        }
    }
}
