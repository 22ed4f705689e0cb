//! `lspmu find`

use std::num::NonZeroUsize;

use clap::ValueHint;
use lspmu::{Catalog, Prober};

use crate::failure::{Exit, answer};
use crate::render::{Output, Report, next_command};

#[derive(clap::Args)]
pub struct Args {
    /// What you want to measure, in plain words
    #[arg(value_name = "WORDS", required = true, value_hint = ValueHint::Other)]
    words: Vec<String>,

    /// The most answers to give
    #[arg(short = 'n', long, value_name = "N", default_value = "10")]
    limit: NonZeroUsize,
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    let findings = Prober::new(catalog).find(&args.words.join(" "), args.limit.get())?;
    output.print(Report::Find {
        catalog,
        findings: &findings,
        command: findings.results.first().and_then(|best| next_command(best, catalog)),
    })?;
    answer(!findings.results.is_empty())
}
