//! The text of `lspmu translate`: two lines for each answer on a terminal, and one in a pipe.

use std::io;

use lspmu::report::Likeness;
use lspmu::{Catalog, Status};

use super::resolve::write_spelling;
use super::verdict::mark;
use super::words::note;
use super::{machine, messages};
use crate::render::report::{Answer, Answers, Translated};
use crate::render::styled::{Text, style};
use crate::render::terminal::{Out, Terminal};

pub fn write(
    terminal: &mut Terminal,
    catalog: &Catalog,
    answers: Answers<Translated>,
    is_spelled: bool,
) -> io::Result<()> {
    for answer in answers {
        match answer {
            Answer::Refused(refusal) => messages::refusal(terminal, &refusal)?,
            Answer::Found(found) if is_spelled => write_spelled(terminal, &found)?,
            Answer::Found(found) if terminal.out.width.is_none() => write_row(&mut terminal.out, &found)?,
            Answer::Found(found) => write_entry(&mut terminal.out, &found)?,
        }
    }
    machine::heading_if_recorded(terminal, catalog)
}

/// The spelling is for another program to read, so what differs goes to standard error.
fn write_spelled(terminal: &mut Terminal, Translated { translation, spelling, .. }: &Translated) -> io::Result<()> {
    if let Some((event, spelling)) = translation.resolved.as_ref().zip(spelling.as_ref()) {
        write_spelling(terminal, event, spelling)?;
    }
    let how = match translation.likeness {
        Likeness::Same => return Ok(()),
        Likeness::Close => "has only a close match",
        Likeness::None => "has no match, and is left out",
    };
    note(terminal.messages()?, "", &format!("`{}` {how}. {}", translation.input, translation.why))
}

fn write_row(out: &mut Out, Translated { translation, probe, .. }: &Translated) -> io::Result<()> {
    let name = translation.name.as_deref().unwrap_or_default();
    out.cells([
        Text::from(&translation.input),
        translation.likeness.to_string().into(),
        name.into(),
        probe.as_ref().map(mark).unwrap_or_default(),
        Text::from(&translation.why),
    ])
}

fn write_entry(out: &mut Out, Translated { translation, probe, .. }: &Translated) -> io::Result<()> {
    let look = if translation.likeness == Likeness::Same { style::FAINT } else { style::WARY };
    let mut head = Text::from(&translation.input).and(format!("  {}", translation.likeness), look);
    if let Some((name, probe)) = translation.name.as_ref().zip(probe.as_ref()) {
        head = head.and("  ", style::PLAIN).and(name, style::STRONG);
        if probe.status != Status::Unprobed {
            head.push("  ", style::PLAIN);
            head.append(&mark(probe));
        }
    }
    out.paragraph(&head)?;
    out.hanging(&Text::from("    "), &Text::styled(&translation.why, style::FAINT))
}
