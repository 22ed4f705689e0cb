//! `lspmu snapshot`

use std::io;
use std::path::{Path, PathBuf};

use clap::ValueHint;
use lspmu::internal::OutputFile;
use lspmu::{Catalog, Snapshot};

use crate::failure::{Exit, Failure, answer};
use crate::inputs::is_standard_stream;
use crate::render::{Output, Report};

#[derive(clap::Args)]
pub struct Args {
    /// A name for the machine, which diff shows
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,

    /// Writes to FILE in place of standard output
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    let mut snapshot = Snapshot::take(catalog)?;
    if let Some(label) = &args.label {
        snapshot = snapshot.with_label(label);
    }
    match args.output.as_deref().filter(|path| !is_standard_stream(path)) {
        Some(path) => save(&snapshot, path).map_err(Failure::of_file(path))?,
        None => output.print(Report::Snapshot(&snapshot))?,
    }
    answer(true)
}

fn save(snapshot: &Snapshot, path: &Path) -> io::Result<()> {
    let mut contents = Vec::new();
    snapshot.write(&mut contents)?;
    OutputFile::open(path)?.replace(&contents).map(drop)
}
