//! The definitions that hold for one machine: lspmu's own, and then the vendor's.

use std::sync::Arc;

use tiny_sort::stable::sort_by_key;

use super::needs::{Binder, Watching};
use crate::catalog::base::Catalog;
use crate::metric::{
    Definition, Grouping, MetricSet, MetricSource, built_in_definitions, correct, is_retirement_latency, read_tree,
};
use crate::pmu::PmuView;
use crate::tables::MetricRow;

const TYPICAL_LATENCIES: &str = "it takes the latencies that the vendor gives as typical, and does not measure them";

impl Catalog {
    pub(crate) fn metric_set(&self, source: MetricSource) -> &MetricSet {
        match source {
            MetricSource::BuiltIn => self.built_in_metrics.get_or_init(|| {
                // A node that only some cores have is no metric of the others.
                let is_defined =
                    |own: &Definition| own.is_part || !own.formula.text.is_empty() || own.unmeasurable.is_some();
                MetricSet::new(self.own_definitions().into_iter().filter(is_defined).collect())
            }),
            MetricSource::Vendor => self.vendor_metrics.get_or_init(|| {
                let mut definitions: Vec<_> = self.metric_rows().iter().map(|row| self.imported(row)).collect();
                correct(&mut definitions);
                read_tree(&mut definitions);
                MetricSet::new(definitions)
            }),
            MetricSource::User => &self.user_metrics,
        }
    }

    /// lspmu's own come first.
    pub(crate) fn metric_definitions(&self) -> impl Iterator<Item = &Arc<Definition>> {
        [MetricSource::BuiltIn, MetricSource::Vendor, MetricSource::User]
            .into_iter()
            .flat_map(|source| self.metric_set(source).listed())
    }

    /// On a hybrid CPU a metric is one for all core types if it has the same formula on each, and
    /// each has all its events. Otherwise each kind has its own.
    fn own_definitions(&self) -> Vec<Definition> {
        let mut cores = self.pmu_set.cores_or_stand_in();
        // The performance cores have the lowest numbers.
        sort_by_key(&mut cores, |core| core.cpus().and_then(|cpus| cpus.iter().next()));
        let mut by_core: Vec<_> = cores.iter().map(|core| built_in_definitions(core)).collect();
        if by_core.len() <= 1 {
            return by_core.pop().unwrap_or_default();
        }
        let mut definitions = Vec::new();
        for position in 0..by_core[0].len() {
            let first = &by_core[0][position];
            let is_like_first = |own: &Vec<Definition>| {
                (&own[position].formula.text, &own[position].unmeasurable) == (&first.formula.text, &first.unmeasurable)
            };
            if by_core.iter().all(is_like_first)
                && first.level.is_none_or(|level| level == 1)
                && self.is_same_on_all_cores(first)
            {
                definitions.push(first.clone());
                continue;
            }
            let of_core = |(core, own): (&&Arc<PmuView>, &Vec<Definition>)| Definition {
                core: Some(core.name.clone()),
                ..own[position].clone()
            };
            definitions.extend(cores.iter().zip(&by_core).map(of_core));
        }
        definitions
    }

    /// False if the formula uses a part, whose name is no event, or an event that a core type lacks.
    fn is_same_on_all_cores(&self, definition: &Definition) -> bool {
        let no_parts = MetricSet::default();
        let Ok(needs) = Binder::new(self).needs_among(&no_parts, definition, &definition.formula, Watching::TASKS)
        else {
            return true;
        };
        needs
            .events
            .iter()
            .all(|event| event.resolved.as_ref().is_ok_and(|event| event.portability().left_out_cores.is_empty()))
    }

    pub(super) fn imported(&self, row: &MetricRow<'_>) -> Definition {
        // A kernel that is older than a hybrid CPU has one core PMU, and the tables still have two.
        let is_core_type = |view: &Arc<PmuView>| view.name == row.pmu && self.core_views().nth(1).is_some();
        let is_for_core = row.pmu.starts_with("cpu_") || self.core_views().any(is_core_type);
        let is_latency = is_retirement_latency(row.name);
        Definition {
            name: row.name.to_owned(),
            source: MetricSource::Vendor,
            core: is_for_core.then(|| row.pmu.to_owned()),
            groups: row.groups.split(';').map(str::trim).filter(|group| !group.is_empty()).map(Into::into).collect(),
            description: row.brief.to_owned(),
            long_description: row.long.to_owned(),
            scale_unit: row.scale_unit.to_owned(),
            formula: row.formula.into(),
            threshold: (!row.threshold.is_empty()).then(|| row.threshold.into()),
            grouping: Grouping::of_constraint(row.constraint),
            is_part: is_latency,
            caveats: if is_latency { vec![TYPICAL_LATENCIES.to_owned()] } else { Vec::new() },
            ..Definition::default()
        }
    }
}
