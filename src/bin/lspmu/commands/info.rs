//! `lspmu info`

use lspmu::{Catalog, Demand, Prober, Resolved};

use crate::failure::{Exit, answer};
use crate::inputs::{self, EVENT_OR_METRIC};
use crate::machine_args::MetricsFiles;
use crate::named;
use crate::render::{Answer, Output, Report, Stream};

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
    let examine = |event: Resolved| {
        let verdict = prober.check(&event, &demand);
        named::described(event, verdict, catalog)
    };
    let answers = names.iter().flat_map(|name| named::answers(name, catalog, &demand, examine));
    let mut answers = answers.inspect(|answer| all_resolved &= matches!(answer, Answer::Found(_)));

    output.print(Report::Info { catalog, results: Stream::of(&mut answers) })?;
    answer(all_resolved)
}
