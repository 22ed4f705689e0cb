//! The text of `lspmu decode`.

use std::io;

use lspmu::Catalog;
use lspmu::report::Decoded;

use super::words::{fact, label, note};
use super::{machine, messages};
use crate::render::report::{Answer, Answers};
use crate::render::styled::{Text, style};
use crate::render::terminal::{Out, Terminal};

pub fn write(terminal: &mut Terminal, catalog: &Catalog, answers: Answers<Decoded>) -> io::Result<()> {
    for answer in answers {
        match answer {
            Answer::Found(decoded) => describe(&mut terminal.out, &decoded)?,
            Answer::Refused(refusal) => messages::refusal(terminal, &refusal)?,
        }
    }
    machine::heading_if_recorded(terminal, catalog)
}

fn describe(out: &mut Out, decoded: &Decoded) -> io::Result<()> {
    let fields: Vec<_> = decoded.fields.iter().map(ToString::to_string).collect();
    out.line(&Text::styled(&decoded.input, style::STRONG))?;
    fact(out, "fields", &format!("{}/{}/", decoded.pmu, fields.join(",")))?;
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
        fact(out, "is", "no event that the tables or sysfs have")?;
    }
    decoded.notes.iter().try_for_each(|text| note(out, "  ", text))
}
