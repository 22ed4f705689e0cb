//! `lspmu translate`

use lspmu::report::{Likeness, Translation};
use lspmu::{Catalog, Demand, Machine, NameError, Prober, Tables};

use super::resolve::Form;
use crate::failure::{Exit, answer};
use crate::inputs::{self, EVENT};
use crate::render::{Answer, CodeWriter, Output, Report, Stream, Translated};

#[derive(clap::Args)]
pub struct Args {
    /// Events, lists or {groups}; - reads one per line from standard input
    #[arg(value_name = EVENT, required = true)]
    events: Vec<String>,

    /// The id or name of the CPU that they are written for
    #[arg(long, value_name = "CPU", required = true)]
    from: String,

    /// Prints each in another tool's words, or as code
    #[arg(long = "as", value_name = "FORM")]
    form: Option<Form>,
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    let from = Catalog::new(Machine::builder().cpu(args.from.trim()).build()?, Tables::load())?;
    let names = inputs::gather(&args.events)?;
    let (prober, mut code, mut all_match) = (Prober::new(catalog), CodeWriter::default(), true);
    let mut mark = |translation: Translation| -> Result<_, NameError> {
        let event = translation.resolved.as_ref();
        let spelling = args.form.zip(event).map(|(form, event)| form.spell(event, &mut code)).transpose();
        // The span of such a refusal is in the translated name.
        let spelling = spelling.map_err(|mut error| {
            error.span = 0..translation.input.len();
            error
        })?;
        let probe = event.map(|event| prober.check(event, &Demand::new()));
        Ok(Translated { translation, spelling, probe })
    };
    let mut answers = names.iter().flat_map(|name| catalog.translate(&from, name)).map(|(input, translation)| {
        let translated = translation.and_then(&mut mark);
        all_match &= translated.as_ref().is_ok_and(|translated| translated.translation.likeness != Likeness::None);
        Answer::new(input, translated)
    });
    output.print(Report::Translate { catalog, results: Stream::of(&mut answers), is_spelled: args.form.is_some() })?;
    answer(all_match)
}
