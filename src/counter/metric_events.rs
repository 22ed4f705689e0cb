//! Adds the events of metrics to those that are to be counted.

use std::collections::{BTreeMap, HashSet};

use super::formulas::Formulas;
use super::names::Names;
use crate::catalog::{Metric, Watching};
use crate::cpu_list::CpuList;
use crate::error::Error;
use crate::probe::{Prober, Scope};

impl Formulas {
    /// `given` are the names of metrics and groups. Their events go after all that `names` has.
    pub fn plan(given: &[String], names: &mut Names<'_>, scope: &Scope, prober: &Prober<'_>) -> Result<Self, Error> {
        if !prober.catalog.machine().is_live() {
            return Err(Error::Argument("metrics are counted on this machine only".to_owned()));
        }
        let (mut metrics, mut seen) = (Vec::new(), HashSet::new());
        for name in given {
            let is_new = |metric: &Metric| seen.insert((metric.full_name.clone(), metric.pmu.clone()));
            metrics.extend(prober.catalog.resolve_metrics(name)?.into_iter().filter(is_new));
        }
        // A core type that the target leaves out has no entry, so long as another has one.
        let is_watched = |metric: &Metric| {
            let own_core = prober.catalog.core_views().find(|core| Some(&core.name) == metric.pmu.as_ref());
            own_core
                .and_then(|core| core.cpus())
                .zip(scope.cpus())
                .is_none_or(|(own, all)| !own.intersection(all).is_empty())
        };
        let watched: HashSet<_> =
            metrics.iter().filter(|metric| is_watched(metric)).map(|metric| metric.full_name.clone()).collect();
        metrics.retain(|metric| is_watched(metric) || !watched.contains(&metric.full_name));
        let plan = prober.plan_metrics(&metrics, watching(scope, prober));
        let first_reading = names.readings();
        plan.units.into_iter().try_for_each(|unit| names.add_resolved(unit))?;

        let online = &prober.host().online_cpus;
        let mut sockets = BTreeMap::<_, Vec<_>>::new();
        online.iter().for_each(|cpu| sockets.entry(prober.catalog.machine().package_of(cpu)).or_default().push(cpu));
        Ok(Self {
            metrics: plan.metrics,
            first_reading,
            watched: scope.cpus().unwrap_or(online).clone(),
            sockets: sockets.into_values().map(CpuList::from_iter).collect(),
        })
    }
}

fn watching(scope: &Scope, prober: &Prober<'_>) -> Watching {
    // A cgroup's tasks share their cores with others, and its clock runs only while they do.
    let Scope::Cpus(cpus) = scope else { return Watching::TASKS };
    let has_whole_core = |cpu| {
        let threads = prober.catalog.machine().cpus_sharing_core(cpu);
        threads.is_none_or(|threads| threads.iter().all(|thread| cpus.contains(thread)))
    };
    Watching { cpus: true, whole_cores: *cpus == prober.host().online_cpus || cpus.iter().all(has_whole_core) }
}
