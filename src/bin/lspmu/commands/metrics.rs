//! `lspmu metrics`

use foldhash::{HashMap, HashMapExt};
use lspmu::report::{Marked, Metric, MetricGroup};
use lspmu::{Catalog, Effort, Prober, Query, Verdict};

use crate::failure::{Exit, answer};
use crate::machine_args::MetricsFiles;
use crate::render::{MarkedGroup, MetricListing, Output, Report, messages};

#[derive(clap::Args)]
pub struct Args {
    /// Every one must match a name, group or description, ignoring case
    #[arg(value_name = "REGEX")]
    patterns: Vec<String>,

    /// Only the metrics that you can compute
    #[arg(long)]
    usable: bool,

    /// Opens nothing, and leaves the metrics unmarked
    #[arg(long, conflicts_with = "usable")]
    no_probe: bool,

    #[command(flatten)]
    pub files: MetricsFiles,
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    let query = args.patterns.iter().try_fold(Query::new(), |query, pattern| query.matching(pattern))?;
    let mut metrics =
        Prober::new(catalog).marked_metrics(catalog.metrics(&query), Effort::new().no_probe(args.no_probe));

    // A group is shown if its name matches, and then so do all its metrics.
    let mut groups = catalog.metric_groups();
    groups.retain(|group| query.matches_all([group.name.as_str()]));
    let mut groups = mark_groups(groups, &metrics);
    if args.usable {
        metrics.retain(|metric| metric.probe.is_usable());
        groups.retain(|group| group.probe.is_usable());
    }
    let listing = MetricListing { query: &query, metrics: &metrics, groups: &groups };
    output.print(Report::Metrics { catalog, listing })?;
    if args.usable {
        messages::hint_if_nothing_is_tried(&mut output.terminal, catalog)?;
    }
    // The process is about to end, and freeing every formula would take a twentieth of its time.
    answer(!metrics.leak().is_empty())
}

/// A metric has the worst of its marks on each core type, and a group the worst of its metrics'.
fn mark_groups(groups: Vec<MetricGroup>, metrics: &[Marked<Metric>]) -> Vec<MarkedGroup> {
    let mut by_name = HashMap::<&str, &Verdict>::with_capacity(metrics.len());
    for Marked { item: metric, probe: verdict } in metrics {
        let kept = by_name.entry(&metric.full_name).or_insert(verdict);
        *kept = std::cmp::max_by_key(verdict, *kept, |verdict| verdict.gravity());
    }
    let mark = |group: MetricGroup| {
        let verdicts = || group.metrics.iter().filter_map(|name| by_name.get(name.as_str()).copied());
        let worst = verdicts().max_by_key(|verdict| (verdict.gravity(), verdict.task == Some(false)));
        let usable = verdicts().filter(|verdict| verdict.is_usable()).count();
        MarkedGroup { probe: worst.cloned().unwrap_or_default(), usable, group }
    };
    groups.into_iter().map(mark).collect()
}

#[cfg(test)]
mod tests {
    use lspmu::{Machine, Status, Tables};

    use super::*;

    #[test]
    fn a_group_fails_with_one_metric_though_the_others_were_not_tried() {
        let catalog = Catalog::new(Machine::builder().cpu("amdzen4").build().unwrap(), Tables::built_in()).unwrap();
        let mut metrics =
            Prober::new(&catalog).marked_metrics(catalog.metrics(&Query::new()), Effort::new().no_probe(true));
        for metric in &mut metrics {
            metric.probe.status = if metric.item.name == "retiring" { Status::Denied } else { Status::Unprobed };
        }
        let groups = mark_groups(catalog.metric_groups(), &metrics);
        let top_down = groups.iter().find(|marked| marked.group.name == "topdown").unwrap();
        assert_eq!(top_down.probe.status, Status::Denied);
    }
}
