//! Follows the costliest path through the top-down tree, and finds the event to sample at its end.

use serde::Serialize;
use tiny_sort::stable::sort_by_key;

use super::metric_value::MetricValue;
use crate::encoding::Resolved;
use crate::probe::{Demand, Prober};

/// Where no node has an event that can be sampled, these still show where the time goes.
const LAST_RESORTS: [&str; 3] = ["portable::cycles", "cycles", "cpu-clock"];

/// What a top-down bottleneck means, and what to sample to find the code behind it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NextStep {
    /// What it means.
    pub message: String,
    /// The printed names of the events to sample.
    pub events: Vec<String>,
    /// Those as this user can sample them, with the highest precise level that opens, for `perf record -e`.
    pub perf: String,
}

impl Prober<'_> {
    /// The step after the [bottleneck](MetricValue::bottleneck) among `metrics`. It tries the events that it gives.
    /// `None` if nothing stands out, or nothing can be sampled.
    pub fn next_step(&self, metrics: &[MetricValue]) -> Option<NextStep> {
        let top = metrics.iter().find(|metric| metric.bottleneck)?;
        let mut path: Vec<_> =
            metrics.iter().filter(|metric| metric.bottleneck && metric.cgroup == top.cgroup).collect();
        sort_by_key(&mut path, |node| std::cmp::Reverse(node.level));
        let deepest = path[0];
        let mut message = deepest.advice.clone().unwrap_or_else(|| {
            format!("The path ends at `{}`. {}.", deepest.full_name, deepest.node.description.trim_end_matches('.'))
        });
        let demand = Demand::new().sample(true).system_wide(top.system_wide);
        let first_usable = |names: &[String]| {
            self.catalog.events_to_sample(names, top.pmu.as_deref()).find_map(|event| self.most_precise(event, &demand))
        };
        let nearest = path.iter().find_map(|node| Some((node, first_usable(&node.node.samples)?)));
        if let Some((node, _)) = nearest.as_ref().filter(|(node, _)| node.level != deepest.level) {
            message += &format!(
                " It has no event of its own that can be sampled here, so the next best is that of `{}`.",
                node.name
            );
        }
        let event = nearest.map(|(_, event)| event).or_else(|| {
            message += " No event for that can be sampled here, but a profile of time shows where to look.";
            first_usable(&LAST_RESORTS.map(str::to_owned))
        })?;
        Some(NextStep { message, perf: event.to_perf_labelled(), events: vec![event.name] })
    }

    /// The event at the highest precise level, and in all the modes, in which it can be sampled.
    fn most_precise(&self, mut event: Resolved, demand: &Demand) -> Option<Resolved> {
        let at_level = |level| (level, self.check(&event, &demand.precise(level)));
        // An event that only whole CPUs can sample is no answer for a task.
        let is_for_target = |task: Option<bool>| task != Some(false) || *demand == demand.system_wide(true);
        let (level, verdict) =
            (0..=3).rev().map(at_level).find(|(_, verdict)| verdict.is_usable() && is_for_target(verdict.task))?;
        let is_user_only = verdict.kernel == Some(false);
        for encoding in &mut event.encodings {
            let attr = &mut encoding.attr;
            (attr.precise_ip, attr.exclude_kernel, attr.exclude_hv) = (level, is_user_only, is_user_only);
        }
        Some(event)
    }
}

/// Marks one path for the target, and one for each cgroup. On a hybrid CPU it is on the core type that did most.
pub(super) fn mark_bottlenecks(metrics: &mut [MetricValue]) {
    metrics.iter_mut().for_each(|metric| metric.bottleneck = false);
    let mut cgroups: Vec<_> =
        metrics.iter().filter(|metric| metric.level == Some(1)).map(|top| top.cgroup.clone()).collect();
    cgroups.dedup();
    for cgroup in cgroups {
        let tops = metrics.iter().filter(|top| top.level == Some(1) && top.cgroup == cgroup && top.value.is_some());
        // Whole CPUs are watched for as long whether they are busy or idle.
        let work = |top: &&MetricValue| {
            if top.system_wide { top.node.largest_count.into() } else { top.time_enabled.as_nanos() }
        };
        let Some(pmu) = tops.max_by_key(work).map(|top| top.pmu.clone()) else { continue };
        let is_in_tree = |node: &MetricValue| node.level.is_some() && (&node.pmu, &node.cgroup) == (&pmu, &cgroup);
        let mut parent: Option<usize> = None;
        loop {
            let is_child = |node: &MetricValue| node.parent.as_ref() == parent.map(|parent| &metrics[parent].name);
            let children: Vec<_> = metrics
                .iter()
                .enumerate()
                .filter(|(_, node)| is_in_tree(node) && is_child(node) && !node.bottleneck)
                .collect();
            let Some(costliest) = costliest(&children, parent.and_then(|parent| metrics[parent].value)) else { break };
            (metrics[costliest].bottleneck, parent) = (true, Some(costliest));
        }
    }
}

/// Each child comes with its position. `whole` is their parent's share, and `None` at the top.
fn costliest(children: &[(usize, &MetricValue)], whole: Option<f64>) -> Option<usize> {
    let measured = || children.iter().filter_map(|&(position, node)| Some((position, node, node.value?)));
    let is_high = |node: &MetricValue| node.over_threshold == Some(true);
    // Useful work is the answer only where no loss stands out.
    let is_loss = |node: &MetricValue| !node.name.ends_with("retiring");
    let has_high_loss = measured().any(|(_, node, _)| is_loss(node) && is_high(node));
    let candidates = measured().filter(|(_, node, _)| whole.is_some() || is_loss(node) == has_high_loss);
    let (position, node, share) = candidates.max_by(|a, b| a.2.total_cmp(&b.2))?;
    let stands_out = is_high(node) || whole.map_or(has_high_loss, |whole| share >= whole / 3.0);
    // A node that has no value may have all that the others leave.
    let has_gap = measured().count() < children.len().max(if whole.is_none() { 4 } else { 0 });
    let unexplained = whole.unwrap_or(100.0) - measured().map(|(.., share)| share).sum::<f64>();
    (stands_out && !(has_gap && unexplained > share)).then_some(position)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each node is its name, its parent, its share and its threshold.
    fn path(nodes: &[(&str, &str, Option<f64>, f64)]) -> Vec<String> {
        let node = |&(name, parent, value, bound): &(&str, &str, Option<f64>, f64)| MetricValue {
            name: name.to_owned(),
            parent: (!parent.is_empty()).then(|| parent.to_owned()),
            level: Some(if parent.is_empty() { 1 } else { 2 }),
            value,
            over_threshold: value.map(|value| value > bound),
            ..MetricValue::default()
        };
        let mut metrics: Vec<_> = nodes.iter().map(node).collect();
        mark_bottlenecks(&mut metrics);
        metrics.into_iter().filter(|metric| metric.bottleneck).map(|metric| metric.name).collect()
    }

    fn tree(shares: [Option<f64>; 6]) -> Vec<String> {
        let [retiring, bad, front, back, memory, core] = shares;
        path(&[
            ("retiring", "", retiring, 70.0),
            ("bad", "", bad, 15.0),
            ("front", "", front, 15.0),
            ("back", "", back, 20.0),
            ("memory", "back", memory, 20.0),
            ("core", "back", core, 10.0),
        ])
    }

    #[test]
    fn the_path_follows_the_largest_loss() {
        assert_eq!(tree([50.0, 5.0, 16.0, 29.0, 16.0, 13.0].map(Some)), ["back", "memory"]);
        assert_eq!(tree([80.0, 5.0, 5.0, 10.0, 5.0, 5.0].map(Some)), ["retiring"]);
        assert_eq!(tree([60.0, 10.0, 12.0, 18.0, 9.0, 9.0].map(Some)), [""; 0]);
    }

    #[test]
    fn a_node_with_no_value_is_not_taken_for_zero() {
        assert_eq!(tree([Some(20.0), Some(5.0), Some(20.0), None, None, None]), [""; 0]);
        assert_eq!(tree([Some(20.0), None, Some(10.0), Some(60.0), None, Some(15.0)]), ["back"]);
        assert_eq!(tree([Some(20.0), None, Some(10.0), Some(60.0), None, Some(45.0)]), ["back", "core"]);
    }
}
