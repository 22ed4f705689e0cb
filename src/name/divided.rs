//! The name of one event, divided for a binding that applies some of the modifiers itself.

use super::error::{Fault, NameError, Parsed};
use super::parse::{Form, Item, Items, parse};
use super::parts::each_part;
use super::term::{Term, check_term_count, raw_code};

/// The name of one event, in either grammar.
#[derive(Debug)]
pub struct DividedName<'t> {
    /// What comes before `::`.
    pub pmu: Option<&'t str>,
    /// The first word, or all of perf's `pmu/terms/`.
    pub event: &'t str,
    /// What is between perf's slashes. `None` if the name has none.
    pub terms: Option<Vec<Term<'t>>>,
    /// The unit masks and modifiers that follow, each with the `:` or `.` before it. Letters may follow a slash with none.
    pub parts: Vec<(Option<char>, Term<'t>)>,
}

/// The events and groups of a comma list, each with its number of members. A list that cannot be read is one event.
pub fn items_of_list<'t>(list: &'t str) -> Vec<(&'t str, usize)> {
    let counted = |item: &Item<'t>| match item {
        Item::Event(name) => (name.text, 1),
        Item::Group { text, members, .. } => (*text, members.len()),
    };
    parse(list).map_or_else(|_| vec![(list, 1)], |items| items.iter().map(counted).collect())
}

impl<'t> DividedName<'t> {
    /// Divides a name. A list or a group is refused.
    pub fn new(text: &'t str) -> Result<Self, NameError> {
        Self::parse(text).map_err(|fault| fault.locate(text))
    }

    fn parse(text: &'t str) -> Parsed<Self> {
        let name = match parse(text)? {
            Items { first: Item::Event(name), others } if others.is_empty() => name,
            _ => return Err(Fault::syntax(text, "this is more than one event")),
        };
        let (pmu, terms, rest) = match name.form {
            Form::Libpfm { pmu, rest } => (Some(pmu), None, rest),
            Form::Perf { terms, modifiers, .. } => (None, Some(terms), modifiers),
            Form::Breakpoint { terms, modifiers, .. } if !terms.is_empty() => (None, Some(terms), modifiers),
            Form::Breakpoint { .. } | Form::Bare => (None, None, name.text),
        };
        let before = |part: &str| &name.text[..part.as_ptr().addr() - name.text.as_ptr().addr()];
        let with_separator =
            |part: Term<'t>| (before(part.text).chars().next_back().filter(|last| matches!(last, ':' | '.')), part);
        let mut later = each_part(rest);
        let event = match terms {
            Some(_) => before(rest).trim_end_matches(':'),
            None => later.next().map_or(rest, |first| first.text),
        };
        let is_written = |(separator, part): &(Option<char>, Term<'_>)| separator.is_some() || !part.text.is_empty();
        let parts: Vec<_> = later.map(with_separator).filter(is_written).collect();
        check_term_count(1 + parts.len(), rest)?;
        Ok(Self { pmu, event, terms, parts })
    }

    /// The code, if the event is written as `r1a8`.
    pub fn raw_code(&self) -> Option<u64> {
        raw_code(self.event)?.ok()
    }
}
