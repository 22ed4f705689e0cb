//! `lspmu info`

use lspmu::{Catalog, Demand, Prober, Resolved, Verdict};

use crate::failure::{Exit, answer};
use crate::inputs::{self, EVENT_OR_METRIC};
use crate::named;
use crate::render::{Answer, Output, Report};

#[derive(clap::Args)]
pub struct Args {
    /// An event by perf's or libpfm's name, or a metric; - reads one per line from standard input
    #[arg(value_name = EVENT_OR_METRIC)]
    event: String,
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    let names = inputs::gather(std::slice::from_ref(&args.event))?;
    let (prober, demand) = (Prober::new(catalog), Demand::new());
    let mut all_resolved = true;
    let answers = names.iter().flat_map(|name| named::answers(name, catalog, &demand, |event| event));
    let mut answers = answers.inspect(|answer| all_resolved &= matches!(answer, Answer::Found(_)));
    let probe = |event: &Resolved| without_opened_attr(prober.check(event, &demand));
    output.print(Report::Info { catalog, answers: &mut answers, probe: &probe })?;
    answer(all_resolved)
}

/// Only `check` shows the attr that opened. `info` leaves it out, and so reads the same live and from a snapshot.
fn without_opened_attr(mut verdict: Verdict) -> Verdict {
    verdict.opened = None;
    verdict.parts = std::mem::take(&mut verdict.parts).into_iter().map(without_opened_attr).collect();
    verdict
}
