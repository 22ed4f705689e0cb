//! `lspmu decode`

use lspmu::Catalog;

use crate::failure::{Exit, answer};
use crate::inputs;
use crate::render::{Answer, Output, Report, Stream};

#[derive(clap::Args)]
pub struct Args {
    /// As r01c4, 0x1c4 or pmu/terms/; - reads one per line from standard input
    #[arg(value_name = "RAW", required = true)]
    codes: Vec<String>,
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    let codes = inputs::gather(&args.codes)?;
    let mut all_named = true;
    let mut answers = codes.iter().map(|code| {
        let result = catalog.decode(code);
        all_named &= result.as_ref().is_ok_and(|decoded| !decoded.matches.is_empty());
        Answer::new(code, result)
    });
    output.print(Report::Decode { catalog, results: Stream::of(&mut answers) })?;
    answer(all_named)
}
