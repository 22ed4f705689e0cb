//! `lspmu info`

use crate::machine_args::MetricsFiles;
use lspmu::{Catalog, Demand, Prober, Resolved, Verdict};

use crate::failure::{Exit, answer};
use crate::inputs::{self, EVENT_OR_METRIC};
use crate::named;
use crate::render::Stream;
use crate::render::{Answer, Description, EventAnswer, Output, Report, Spellings};

#[derive(clap::Args)]
pub struct Args {
    /// An event by perf's or libpfm's name, or a metric; - reads one per line from standard input
    #[arg(value_name = EVENT_OR_METRIC)]
    event: String,

    #[command(flatten)]
    pub files: MetricsFiles,
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    let names = inputs::gather(std::slice::from_ref(&args.event))?;
    let (prober, demand) = (Prober::new(catalog), Demand::new());
    let mut all_resolved = true;
    let describe = |event: &Resolved| {
        let spellings = Spellings { perf: event.to_perf(), libpfm: event.to_libpfm().ok(), raw: event.to_raw() };
        Some(Description {
            spellings,
            details: (event.members().is_empty() || event.is_sum()).then(|| catalog.details(event)),
        })
    };
    let examine = |event: Resolved| {
        let verdict = without_opened_attr(prober.check(&event, &demand));
        EventAnswer::new(event, verdict, &describe)
    };
    let answers = names.iter().flat_map(|name| named::answers(name, catalog, &demand, examine));
    let mut answers = answers.inspect(|answer| all_resolved &= matches!(answer, Answer::Found(_)));

    output.print(Report::Info { catalog, results: Stream::of(&mut answers) })?;
    answer(all_resolved)
}

/// Only `check` shows the attr that opened. `info` leaves it out, and so reads the same live and from a snapshot.
fn without_opened_attr(mut verdict: Verdict) -> Verdict {
    verdict.opened = None;
    verdict.parts = std::mem::take(&mut verdict.parts).into_iter().map(without_opened_attr).collect();
    verdict
}
