//! `lspmu resolve`

use clap::ValueEnum;
use lspmu::{Catalog, NameError, Resolved};

use crate::failure::{Exit, answer};
use crate::inputs::{self, EVENT};
use crate::render::{Answer, CodeWriter, Output, Report, Spelled, Spelling, Stream};

#[derive(clap::Args)]
pub struct Args {
    /// perf's or libpfm's names; - reads one per line from standard input
    #[arg(value_name = EVENT, required = true)]
    events: Vec<String>,

    /// Prints each in another tool's words, or as code
    #[arg(long = "as", value_name = "FORM")]
    form: Option<Form>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Form {
    /// A string for perf stat -e
    Perf,
    /// A name for libpfm
    Libpfm,
    /// Whole config words, as perf takes them
    Raw,
    /// A struct perf_event_attr
    C,
    /// A function that makes perf-event-open-sys's attr
    Rust,
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    let names = inputs::gather(&args.events)?;
    let mut all_resolved = true;
    let mut code = CodeWriter::default();
    let mut answers = names.iter().map(|name| {
        let result = catalog.resolve(name).and_then(|event| {
            Ok(Spelled { spelling: args.form.map(|form| form.spell(&event, &mut code)).transpose()?, event })
        });
        all_resolved &= result.is_ok();
        Answer::new(name, result)
    });
    output.print(Report::Resolve { catalog, results: Stream::of(&mut answers) })?;
    answer(all_resolved)
}

impl Form {
    pub fn spell(self, event: &Resolved, code: &mut CodeWriter) -> Result<Spelling, NameError> {
        Ok(match self {
            Self::Perf => Spelling::Name(event.to_perf_labelled()),
            Self::Raw => Spelling::Name(event.to_raw()),
            Self::Libpfm => Spelling::Name(event.to_libpfm()?),
            Self::C => Spelling::Code(code.c(event)),
            Self::Rust => Spelling::Code(code.rust(event)),
        })
    }
}
