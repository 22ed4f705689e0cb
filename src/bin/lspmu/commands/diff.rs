//! `lspmu diff`

use std::path::PathBuf;

use clap::ValueHint;
use lspmu::Comparison;

use crate::failure::{Exit, answer};
use crate::inputs;
use crate::render::{Output, Report};

#[derive(clap::Args)]
pub struct Args {
    /// Snapshots; - is standard input
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,

    /// Prints the events that are usable on all of them, and exits 1 only if there is none
    #[arg(long)]
    common: bool,

    /// Names every machine and event, in place of the first few
    #[arg(long, conflicts_with = "common")]
    all: bool,
}

pub fn run(args: &Args, output: &mut Output) -> Exit {
    let mut comparison = Comparison::new();
    for path in &args.files {
        let snapshot = inputs::snapshot(path)?;
        comparison.add(snapshot.label().map_or_else(|| path.display().to_string(), str::to_owned), &snapshot);
    }
    let diff = comparison.finish();
    if args.common {
        output.print(Report::CommonEvents { common: &diff.common })?;
        return answer(!diff.common.is_empty());
    }
    output.print(Report::Diff { diff: &diff, in_full: args.all })?;
    answer(diff.groups.len() == 1)
}
