//! The parts of a libpfm-style name: an event, then unit masks and modifiers in any order.

use super::error::Parsed;
use super::term::{Term, check_term_count};

/// Splits `event:umask.modifier=value` at its colons and dots. There is always at least one part.
pub(crate) fn parts(text: &str) -> Parsed<Vec<Term<'_>>> {
    let mut parts = Vec::with_capacity(4);
    each_part(text).for_each(|part| parts.push(part));
    check_term_count(parts.len(), text)?;
    Ok(parts)
}

/// The same, with no limit on their number.
#[inline]
pub(super) fn each_part(text: &str) -> impl Iterator<Item = Term<'_>> {
    let (ends, mut start) = (memchr::memchr2_iter(b':', b'.', text.as_bytes()).chain([text.len()]), 0);
    ends.map(move |end| Term::new(&text[std::mem::replace(&mut start, end + 1)..end]))
}

/// Which parts of a name say what event it is. The others are modifiers, or mistakes.
///
/// It has a bit for each position, which the limit on a name's parts allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct UsedParts(u64);

impl UsedParts {
    /// The event's own name, with no unit mask.
    pub const FIRST: Self = Self(1);

    pub fn add(&mut self, position: usize) {
        self.0 |= 1 << position;
    }

    pub fn used<'a, 'b>(self, parts: &'a [Term<'b>]) -> impl Iterator<Item = &'a Term<'b>> {
        parts.iter().enumerate().filter(move |(position, _)| self.contains(*position)).map(|(_, part)| part)
    }

    pub fn unused<'a, 'b>(self, parts: &'a [Term<'b>]) -> impl Iterator<Item = &'a Term<'b>> {
        parts.iter().enumerate().filter(move |(position, _)| !self.contains(*position)).map(|(_, part)| part)
    }

    pub fn are_all_of(self, parts: &[Term<'_>]) -> bool {
        self.0.trailing_ones() as usize >= parts.len()
    }

    fn contains(self, position: usize) -> bool {
        self.0 >> position & 1 == 1
    }
}
