//! `lspmu browse`

use std::path::Path;

use clap::ValueHint;
use lspmu::{Catalog, Demand, Prober, Resolved};

use crate::browser::browse;
use crate::failure::{Exit, Failure, answer};
use crate::machine_args::MetricsFiles;
use crate::render::{Output, Report};

#[derive(clap::Args)]
pub struct Args {
    /// Counts this process, and not all CPUs
    #[arg(short, long, value_hint = ValueHint::Other)]
    pid: Option<u32>,

    #[command(flatten)]
    pub files: MetricsFiles,
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    if let Some(pid) = args.pid.filter(|pid| !Path::new(&format!("/proc/{pid}")).exists()) {
        return Err(Failure::Message(format!("there is no process {pid}")));
    }
    let picked = browse(catalog, args.pid, &output.terminal)?;
    let events = picked.iter().map(|event| event.name.as_str()).collect();
    output.print(Report::Picked { events, perf: for_perf(&picked, catalog).join(",") })?;
    answer(true)
}

/// A plain list, unless an event opens only under a leader, which older releases of perf do not add.
fn for_perf(events: &[Resolved], catalog: &Catalog) -> Vec<String> {
    let prober = Prober::new(catalog);
    let needs_leader = |event: &Resolved| {
        let verdict = prober.check(event, &Demand::new());
        verdict.parts.iter().chain([&verdict]).any(|part| part.opened.is_some_and(|opened| opened.leader.is_some()))
    };
    if !events.iter().any(needs_leader) {
        return events.iter().map(Resolved::to_perf_labelled).collect();
    }
    let fit = prober.fit(events);
    let left_out = events.iter().filter(|event| fit.left_out.iter().any(|left| left.input == event.input));
    fit.groups.iter().map(Resolved::to_perf).chain(left_out.map(Resolved::to_perf_labelled)).collect()
}
