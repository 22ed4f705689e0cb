//! The text of `lspmu list --topics`.

use std::io;

use lspmu::{Catalog, Topic};

use super::machine;
use super::words::grouped;
use crate::render::report::TopicSize;
use crate::render::styled::{Text, style};
use crate::render::terminal::{Out, Terminal};

/// The first screen has this many columns of topics, if they fit.
const MOST_COLUMNS: usize = 4;

pub fn write(terminal: &mut Terminal, catalog: &Catalog, topics: &[TopicSize]) -> io::Result<()> {
    if terminal.out.width.is_none() {
        for topic in topics {
            let usable = topic.usable.map(|usable| usable.to_string()).unwrap_or_default();
            terminal
                .out
                .cells([topic.name.name(), &topic.events.to_string(), &usable, topic.description].map(Text::from))?;
        }
        return machine::heading(terminal.messages()?, catalog);
    }
    let has_marks = topics.iter().any(|topic| topic.usable.is_some());
    let heading = ["topic", "events"].into_iter().chain(has_marks.then_some("usable"));
    let row = |topic: &TopicSize| {
        let figures =
            [Some(topic.events), topic.usable].into_iter().flatten().map(|size| Text::from(grouped(size as u64)));
        [Text::styled(topic.name.name(), style::CODE)]
            .into_iter()
            .chain(figures)
            .chain([topic.description.into()])
            .collect()
    };
    let rows: Vec<_> = [heading.map(|word| Text::styled(word, style::STRONG)).collect()]
        .into_iter()
        .chain(topics.iter().map(row))
        .collect();
    let out = &mut terminal.out;
    machine::heading(out, catalog)?;
    out.blank()?;
    out.table(&rows, if has_marks { &[1, 2] } else { &[1] })?;
    out.blank()?;
    out.paragraph(&Text::styled("An event may be in several. `lspmu list --topic NAME` lists one.", style::FAINT))
}

/// For the first screen: each topic with its usable events, or where none was tried, with all of them.
pub fn write_in_short(out: &mut Out, topics: &[TopicSize]) -> io::Result<()> {
    let cells = |topic: &TopicSize| {
        let size = topic.usable.unwrap_or(topic.events);
        let look = if size == 0 { style::FAINT } else { style::PLAIN };
        [Text::styled(format!("  {}", topic.name), look), Text::styled(grouped(size as u64), look)]
    };
    let columns = (out.width.unwrap_or(usize::MAX) / 20).clamp(1, MOST_COLUMNS);
    let is_idle_rest = |topic: &&TopicSize| Some(topic.name) == Topic::all().last() && topic.usable == Some(0);
    let topics: Vec<_> = topics.iter().filter(|topic| !is_idle_rest(topic)).collect();
    let rows: Vec<_> = topics.chunks(columns).map(|row| row.iter().copied().flat_map(cells).collect()).collect();
    let title =
        if topics.iter().any(|topic| topic.usable.is_some()) { "Usable events by topic" } else { "Events by topic" };
    out.blank()?;
    out.line(&Text::styled(title, style::STRONG))?;
    out.table(&rows, &[1, 3, 5, 7])
}
