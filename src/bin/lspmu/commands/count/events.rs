//! Chooses the events and metrics, and the cgroup that each is for.

use std::ffi::OsString;
use std::path::PathBuf;

use lspmu::internal::items_of_list;
use lspmu::{Catalog, Cause, Counters, CountersBuilder, Demand, Prober, Verdict};

use super::args::Args;
use crate::failure::Failure;
use crate::inputs;

/// Few enough hardware events that none is multiplexed on any common core.
const USUAL_EVENTS: [&str; 7] =
    ["context-switches", "cpu-migrations", "page-faults", "cycles", "instructions", "branches", "branch-misses"];
/// What each `-d` adds, as in perf.
const DETAILS: [&[&str]; 3] = [
    &["L1-dcache-loads", "L1-dcache-load-misses", "LLC-loads", "LLC-load-misses"],
    &["L1-icache-loads", "L1-icache-load-misses", "dTLB-loads", "dTLB-load-misses", "iTLB-loads", "iTLB-load-misses"],
    &["L1-dcache-prefetches", "L1-dcache-prefetch-misses"],
];

/// The names of the events. Of the usual ones it has those that are usable, the clock so that the user is told why
/// nothing is, and those that a hypervisor filters. A strict count has none that it was not given and cannot use.
pub fn names(args: &Args, catalog: &Catalog) -> Result<Vec<String>, Failure> {
    let (prober, demand) = (Prober::new(catalog), Demand::new().system_wide(args.watches_cpus()));
    let is_told_of = |verdict: Verdict| verdict.is_usable() || !args.strict && verdict.cause() == Some(Cause::Filtered);
    let is_kept = |name: &&str| catalog.resolve(name).is_ok_and(|event| is_told_of(prober.check(&event, &demand)));
    let mut names = if args.events.is_empty() { Vec::new() } else { inputs::gather(&args.events)? };
    if args.events.is_empty() && args.metric_lists().is_empty() {
        let clock = if args.watches_cpus() { "cpu-clock" } else { "task-clock" };
        names.extend([clock].into_iter().chain(USUAL_EVENTS.into_iter().filter(is_kept)).map(str::to_owned));
    }
    let details = DETAILS.into_iter().take(args.detailed.into()).flatten().copied();
    names.extend(details.filter(|name| !args.strict || is_kept(name)).map(str::to_owned));
    Ok(names)
}

pub fn builder(args: &Args, names: &[String]) -> Result<CountersBuilder, Failure> {
    let builder = Counters::builder()
        .target(args.target())
        .inherit(!args.no_inherit)
        .by_cpu(args.per_cpu || args.per_core || args.per_socket)
        .lenient(!args.strict)
        .exact(args.exact);
    let with_all = |builder: CountersBuilder| builder.events(names).metrics(args.metric_lists());
    let for_each = |builder, cgroups: &[OsString]| {
        cgroups.iter().fold(builder, |builder: CountersBuilder, name| with_all(builder.in_cgroup(cgroup_named(name))))
    };
    if !args.for_each_cgroup.is_empty() {
        return Ok(for_each(builder, &args.for_each_cgroup));
    }
    if args.cgroup.len() < 2 {
        return Ok(with_all(builder));
    }
    let items: Vec<_> = names.iter().flat_map(|list| items_of_list(list)).collect();
    // perf refuses cgroups that have no event of their own. They can only mean one thing.
    if args.events.is_empty() || items.iter().map(|(_, members)| members).sum::<usize>() < args.cgroup.len() {
        return Ok(for_each(builder, &args.cgroup));
    }
    in_turn(builder, &items, &args.cgroup).map(|builder| builder.in_cgroup(None).metrics(args.metric_lists()))
}

/// As in perf, the first cgroup is for the first event and so on. An event with none counts everything.
fn in_turn(
    mut builder: CountersBuilder,
    items: &[(&str, usize)],
    cgroups: &[OsString],
) -> Result<CountersBuilder, Failure> {
    let mut cgroups = cgroups.iter().map(cgroup_named).chain(std::iter::repeat(None));
    for &(item, members) in items {
        let mut own: Vec<_> = cgroups.by_ref().take(members).collect();
        own.dedup();
        if own.len() > 1 {
            return Err(Failure::Message(format!("-G must name the same cgroup for each member of `{item}`")));
        }
        builder = builder.in_cgroup(own.pop().flatten()).event(item);
    }
    Ok(builder)
}

fn cgroup_named(name: &OsString) -> Option<PathBuf> {
    (!name.is_empty()).then(|| name.into())
}
