//! Labels, notes and numbers.

use std::collections::HashMap;
use std::hash::Hash;
use std::io;

use lspmu::{CpuList, Resolved};

use crate::render::styled::{Text, style};
use crate::render::terminal::Out;

/// `  label  `, for the head of a hanging line.
pub fn label(name: &str) -> Text {
    Text::styled(format!("  {name:<10}  "), style::FAINT)
}

/// As in `1 event` or `1,024 events`.
pub fn count_of(count: usize, thing: &str) -> String {
    format!("{} {thing}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

/// The number with commas between the thousands.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// The same for a number with a fraction.
pub fn with_commas(value: f64, decimals: usize) -> String {
    let digits = format!("{value:.decimals$}");
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    whole.parse().map_or(whole.to_owned(), grouped) + fraction
}

pub fn note(out: &mut Out, indent: &str, text: &str) -> io::Result<()> {
    out.hanging(&Text::from(indent).and("note: ", style::WARY), &Text::from(text))
}

/// An event's notes, but for one about its whole PMU that has been given before.
pub fn write_notes_of(out: &mut Out, indent: &str, event: &Resolved) -> io::Result<()> {
    for text in &event.notes {
        if !event.is_note_on_whole_pmu(text) || out.is_news(text) {
            note(out, indent, text)?;
        }
    }
    Ok(())
}

/// Prints a value under a label, or nothing if the value is empty.
pub fn fact(out: &mut Out, name: &str, value: &str) -> io::Result<()> {
    if value.is_empty() { Ok(()) } else { out.hanging(&label(name), &Text::from(value)) }
}

/// As in `CPU 3` or `CPUs 0-3`.
pub fn cpus_in_words(cpus: &CpuList) -> String {
    format!("{} {cpus}", if cpus.len() == 1 { "CPU" } else { "CPUs" })
}

/// Gathers the labels of the things that have one key, with the first such thing, so that it is said once.
pub fn gather<'a, T, K: Eq + Hash + ?Sized + 'a>(
    labelled: impl Iterator<Item = (&'a str, &'a T)>,
    key: impl Fn(&'a T) -> &'a K,
) -> Vec<(Vec<&'a str>, &'a T)> {
    let (mut gathered, mut positions) = (Vec::<(Vec<_>, _)>::new(), HashMap::new());
    for (label, thing) in labelled {
        let position = *positions.entry(key(thing)).or_insert(gathered.len());
        match gathered.get_mut(position) {
            Some((labels, _)) if labels.last() == Some(&label) => {}
            Some((labels, _)) => labels.push(label),
            None => gathered.push((vec![label], thing)),
        }
    }
    gathered
}

/// As in `a, b, c, and 12 more`.
pub fn first_few(items: impl ExactSizeIterator<Item: ToString>, most: usize) -> Text {
    let left_out = items.len().saturating_sub(most);
    let named: Vec<_> = items.take(most).map(|item| item.to_string()).collect();
    let mut text = Text::from(named.join(", "));
    if left_out > 0 {
        text.push(format!(", and {} more", grouped(left_out as u64)), style::FAINT);
    }
    text
}

/// Takes each event's label and notes. A note that several have is said once.
pub fn write_notes<'a>(out: &mut Out, by_event: impl Iterator<Item = (&'a str, Vec<String>)>) -> io::Result<()> {
    let by_event: Vec<_> = by_event.collect();
    let notes = by_event.iter().flat_map(|(label, notes)| notes.iter().map(move |text| (*label, text)));
    for (labels, text) in gather(notes, |text| text) {
        out.blank()?;
        note(out, "", &format!("{}: {text}", labels.join(", ")))?;
    }
    Ok(())
}
