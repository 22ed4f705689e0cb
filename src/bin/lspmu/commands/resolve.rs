//! `lspmu resolve`

use clap::ValueEnum;
use lspmu::{Catalog, NameError, Resolved};

use crate::failure::{Exit, answer};
use crate::inputs::{self, EVENT};
use crate::render::Stream;
use crate::render::{Answer, CodeWriter, Output, Report, Spelled, Spelling};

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
enum Form {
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
        let result = catalog.resolve(name).and_then(|event| spell(event, args.form, &mut code));
        all_resolved &= result.is_ok();
        Answer::new(name, result)
    });
    output.print(Report::Resolve { catalog, results: Stream::of(&mut answers) })?;
    answer(all_resolved)
}

fn spell(event: Resolved, form: Option<Form>, code: &mut CodeWriter) -> Result<Spelled, NameError> {
    let spelling = match form {
        None => None,
        Some(Form::Perf) => Some(Spelling::Name(event.to_perf_labelled())),
        Some(Form::Raw) => Some(Spelling::Name(event.to_raw())),
        Some(Form::Libpfm) => Some(Spelling::Name(event.to_libpfm()?)),
        Some(Form::C) => Some(Spelling::Code(code.c(&event))),
        Some(Form::Rust) => Some(Spelling::Code(code.rust(&event))),
    };
    Ok(Spelled { event, spelling })
}
