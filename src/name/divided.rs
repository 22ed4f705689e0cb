//! The name of one event, divided for a binding that applies some of the modifiers itself.

use super::error::{Fault, NameError, Parsed};
use super::parse::{Form, Item, parse};
use super::parts::parts;
use super::term::{Term, raw_code};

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
pub fn items_of_list(list: &str) -> Vec<(&str, usize)> {
    let counted = |item| match item {
        Item::Event(name) => (name.text, 1),
        Item::Group { text, members, .. } => (text, members.len()),
    };
    parse(list).map_or_else(|_| vec![(list, 1)], |items| items.into_iter().map(counted).collect())
}

impl<'t> DividedName<'t> {
    /// Divides a name. A list or a group is refused.
    pub fn new(text: &'t str) -> Result<Self, NameError> {
        Self::parse(text).map_err(|fault| fault.locate(text))
    }

    fn parse(text: &'t str) -> Parsed<Self> {
        let Ok([Item::Event(name)]) = <[_; 1]>::try_from(parse(text)?) else {
            return Err(Fault::syntax(text, "this is more than one event"));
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
        let all = parts(rest)?;
        let (event, later) = match terms {
            Some(_) => (before(rest).trim_end_matches(':'), &all[..]),
            None => (all[0].text, &all[1..]),
        };
        let is_written = |(separator, part): &(Option<char>, Term<'_>)| separator.is_some() || !part.text.is_empty();
        let parts = later.iter().copied().map(with_separator).filter(is_written).collect();
        Ok(Self { pmu, event, terms, parts })
    }

    /// The code, if the event is written as `r1a8`.
    pub fn raw_code(&self) -> Option<u64> {
        raw_code(self.event)?.ok()
    }
}
