//! The text of `lspmu resolve`.

use std::io;

use lspmu::{Catalog, Resolved};

use super::attr::encoding_text;
use super::words::{count_of, gather, note, write_notes_of};
use super::{machine, messages};
use crate::render::report::{Answer, Answers, Spelled, Spelling};
use crate::render::styled::{Text, style};
use crate::render::terminal::{Out, Terminal};

pub fn write(terminal: &mut Terminal, catalog: &Catalog, answers: Answers<Spelled>) -> io::Result<()> {
    for answer in answers {
        match answer {
            Answer::Found(Spelled { event, spelling: None }) => describe(&mut terminal.out, &event, "")?,
            Answer::Found(Spelled { event, spelling: Some(spelling) }) => write_spelling(terminal, &event, &spelling)?,
            Answer::Refused(refusal) => messages::refusal(terminal, &refusal)?,
        }
    }
    machine::heading_if_recorded(terminal, catalog)
}

/// The spelling is for another program to read, so the notes go to standard error.
pub fn write_spelling(terminal: &mut Terminal, event: &Resolved, spelling: &Spelling) -> io::Result<()> {
    match spelling {
        Spelling::Name(name) => terminal.out.argument(name)?,
        Spelling::Code(code) => code.lines().try_for_each(|line| terminal.out.line(&Text::from(line)))?,
    }
    let sums = event.quantities().into_iter().filter(|event| event.is_sum());
    let members = event.events();
    let notes = sums.chain(members.iter().copied());
    let notes = notes.flat_map(|event| event.notes.iter().map(|text| (event.name.as_str(), text)));
    for (names, text) in gather(notes, |text| text) {
        let is_on_whole_pmu = members.iter().any(|member| member.is_note_on_whole_pmu(text));
        if is_on_whole_pmu && !terminal.err.is_news(text) {
            continue;
        }
        let holds_for_all = is_on_whole_pmu || names.len() == members.len() || names == [&event.name];
        let subject = if holds_for_all { String::new() } else { format!("{}: ", names.join(", ")) };
        note(terminal.messages()?, "", &format!("{subject}{text}"))?;
    }
    Ok(())
}

fn weight_in_words(weight: f64) -> String {
    if (0.0..1.0).contains(&weight) { format!("1/{}", weight.recip().round()) } else { weight.to_string() }
}

fn describe(out: &mut Out, event: &Resolved, indent: &str) -> io::Result<()> {
    let inner = format!("{indent}  ");
    if event.members().is_empty() {
        let weight = event.weight.map(|weight| format!(", weight {}", weight_in_words(weight))).unwrap_or_default();
        out.line(&Text::from(indent).and(&event.name, style::STRONG).and(weight, style::FAINT))?;
    } else {
        let size = event.members().len();
        let what = match (event.is_group(), event.is_sum()) {
            (true, _) => format!("a group of {size}"),
            (_, true) => format!("worked out from {}", count_of(size, "event")),
            _ => format!("a list of {size}"),
        };
        out.line(&Text::from(indent).and(&event.input, style::STRONG).and(format!(": {what}"), style::FAINT))?;
    }
    let width = event.encodings.iter().map(|encoding| encoding.pmu.len()).max().unwrap_or(0);
    for encoding in &event.encodings {
        out.hanging(&Text::styled(format!("{inner}{:width$}  ", encoding.pmu), style::CODE), &encoding_text(encoding))?;
    }
    event.members().iter().try_for_each(|member| describe(out, member, &inner))?;
    write_notes_of(out, &inner, event)
}
