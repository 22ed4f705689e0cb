//! `lspmu resolve`

use std::io;

use lspmu::{Catalog, NameError, Resolved};
use serde::Serialize;

use crate::args::{Form, Resolve};
use crate::code::Code;
use crate::failure::{Exit, answer};
use crate::json::{Answer, Object};
use crate::out::{Out, Terminal, Text, style};
use crate::{inputs, show};

#[derive(Serialize)]
struct Spelled {
    #[serde(flatten)]
    event: Resolved,
    /// What `--as` asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    spelling: Option<String>,
}

pub fn run(args: &Resolve, catalog: &Catalog, terminal: &mut Terminal) -> Exit {
    let names = inputs::gather(&args.events)?;
    let (mut all_resolved, mut code) = (true, Code::default());
    let results = names.iter().map(|name| {
        let result = catalog.resolve(name).and_then(|event| spell(event, args.form, &mut code));
        all_resolved &= result.is_ok();
        (name, result)
    });
    if terminal.json {
        Object::begin(&mut terminal.out)?
            .list("results", results.map(|(name, result)| Answer::new(name, result)))?
            .end_about(catalog)?;
        return answer(all_resolved);
    }
    for (name, result) in results {
        match result {
            Ok(Spelled { event, spelling: None }) => describe(&mut terminal.out, &event, "")?,
            Ok(Spelled { event, spelling: Some(spelling) }) => {
                let is_code = matches!(args.form, Some(Form::C | Form::Rust));
                let lines: Vec<_> = if is_code { spelling.lines().collect() } else { vec![&spelling] };
                lines.into_iter().try_for_each(|line| terminal.out.line(&Text::from(line)))?;
                for note in event.events().into_iter().flat_map(|event| &event.notes) {
                    show::note(terminal.messages()?, "", note)?;
                }
            }
            Err(error) => show::refusal(terminal, name, &error)?,
        }
    }
    show::if_recording(terminal, catalog)?;
    answer(all_resolved)
}

fn spell(event: Resolved, form: Option<Form>, code: &mut Code) -> Result<Spelled, NameError> {
    let spelling = form.map(|form| match form {
        Form::Perf => Ok(event.to_perf()),
        Form::Raw => Ok(event.to_raw()),
        Form::Libpfm => event.to_libpfm(),
        Form::C => Ok(code.c(&event)),
        Form::Rust => Ok(code.rust(&event)),
    });
    Ok(Spelled { spelling: spelling.transpose()?, event })
}

fn describe(out: &mut Out, event: &Resolved, indent: &str) -> io::Result<()> {
    let inner = format!("{indent}  ");
    if event.members.is_empty() {
        out.line(&Text::from(indent).and(&event.name, style::STRONG))?;
    } else {
        let what = if event.is_group { "a group of" } else { "a list of" };
        out.line(
            &Text::from(indent)
                .and(&event.input, style::STRONG)
                .and(format!(": {what} {}", event.members.len()), style::FAINT),
        )?;
    }
    let width = event.encodings.iter().map(|encoding| encoding.pmu.len()).max().unwrap_or(0);
    for encoding in &event.encodings {
        out.hanging(
            &Text::styled(format!("{inner}{:width$}  ", encoding.pmu), style::CODE),
            &show::encoding(encoding),
        )?;
    }
    event.members.iter().try_for_each(|member| describe(out, member, &inner))?;
    event.notes.iter().try_for_each(|note| show::note(out, &inner, note))
}
