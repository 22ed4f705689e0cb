//! `lspmu decode`

use std::io;

use lspmu::{Catalog, Decoded};

use crate::args::Decode;
use crate::failure::{Exit, answer};
use crate::json::{Answer, Object};
use crate::out::{Out, Terminal, Text, style};
use crate::show::label;
use crate::{inputs, show};

pub fn run(args: &Decode, catalog: &Catalog, terminal: &mut Terminal) -> Exit {
    let codes = inputs::gather(&args.codes)?;
    let mut all_named = true;
    let results = codes.iter().map(|code| {
        let result = catalog.decode(code);
        all_named &= result.as_ref().is_ok_and(|decoded| !decoded.matches.is_empty());
        (code, result)
    });
    if terminal.json {
        Object::begin(&mut terminal.out)?
            .list("results", results.map(|(code, result)| Answer::new(code, result)))?
            .end_about(catalog)?;
        return answer(all_named);
    }
    for (code, result) in results {
        match result {
            Ok(decoded) => describe(&mut terminal.out, &decoded)?,
            Err(error) => show::refusal(terminal, code, &error)?,
        }
    }
    show::if_recording(terminal, catalog)?;
    answer(all_named)
}

fn describe(out: &mut Out, decoded: &Decoded) -> io::Result<()> {
    let fields: Vec<_> = decoded.fields.iter().map(ToString::to_string).collect();
    out.line(&Text::styled(&decoded.input, style::STRONG))?;
    out.hanging(&label("fields"), &Text::from(format!("{}/{}/", decoded.pmu, fields.join(","))))?;
    for found in &decoded.matches {
        let mut text = Text::styled(&found.name, style::CODE);
        match &found.difference {
            Some(difference) => text.push(format!(" with {difference}"), style::PLAIN),
            None if found.aliases.is_empty() => {}
            None => text.push(format!(" (also {})", found.aliases.join(", ")), style::FAINT),
        }
        out.hanging(&label(if found.exact { "is" } else { "nearest" }), &text)?;
    }
    if decoded.matches.is_empty() {
        out.hanging(&label("is"), &Text::from("no event that the tables or sysfs have"))?;
    }
    decoded.notes.iter().try_for_each(|note| show::note(out, "  ", note))
}
