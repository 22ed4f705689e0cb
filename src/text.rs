//! Small helpers for text.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

/// Outside text, cut to a length that a message can quote.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    shorten(text, 80)
}

/// Cuts from the middle, since a parser's message ends with the line and column.
pub(crate) fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    format!("{}...{}", &text[..head], &text[tail..]).into()
}

/// `split_once` and `split` at an ASCII byte, for the rows of tables.
///
/// The standard library sets up a searcher for every piece, which costs more than scanning a short
/// column does. By callgrind that was a quarter of the instructions of `lspmu list`.
pub(crate) trait Cut {
    fn cut(&self, separator: u8) -> Option<(&str, &str)>;

    fn pieces(&self, separator: u8) -> Pieces<'_>;
}

impl Cut for str {
    #[inline(always)]
    fn cut(&self, separator: u8) -> Option<(&str, &str)> {
        let at = position_of(separator, self.as_bytes())?;
        Some((&self[..at], &self[at + 1..]))
    }

    fn pieces(&self, separator: u8) -> Pieces<'_> {
        Pieces { rest: Some(self), separator }
    }
}

pub(crate) struct Pieces<'a> {
    rest: Option<&'a str>,
    separator: u8,
}

impl Pieces<'_> {
    /// An empty text then has no piece, in place of an empty one.
    pub fn unless_empty(self) -> Self {
        Self { rest: self.rest.filter(|text| !text.is_empty()), ..self }
    }
}

impl<'a> Iterator for Pieces<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        let text = self.rest?;
        let cut = text.cut(self.separator);
        self.rest = cut.map(|(_, after)| after);
        Some(cut.map_or(text, |(piece, _)| piece))
    }
}

#[inline(always)]
fn position_of(wanted: u8, bytes: &[u8]) -> Option<usize> {
    position_ignoring(0, wanted, bytes)
}

/// Where a byte is that differs from `wanted` in no more than some bits. Looks at eight bytes at a time.
#[inline(always)]
fn position_ignoring(bits: u8, wanted: u8, bytes: &[u8]) -> Option<usize> {
    let position_in = |word| {
        let found = alike_bytes(bits, wanted, word);
        (found != 0).then(|| found.trailing_zeros() as usize / 8)
    };
    let (words, tail) = bytes.as_chunks();
    for (index, word) in words.iter().enumerate() {
        if let Some(at) = position_in(word) {
            return Some(index * 8 + at);
        }
    }
    match bytes.last_chunk() {
        // It overlaps the last word, which has no such byte.
        Some(last) => position_in(last).map(|at| bytes.len() - 8 + at),
        None => tail.iter().position(|&byte| (byte ^ wanted) & !bits == 0),
    }
}

/// Sets the top bit of the first byte that is `wanted` but for some bits, and of no byte before it.
#[inline(always)]
fn alike_bytes(bits: u8, wanted: u8, word: &[u8; 8]) -> u64 {
    let repeated = |byte| u64::from_le_bytes([byte; 8]);
    let difference = (u64::from_le_bytes(*word) ^ repeated(wanted)) & !repeated(bits);
    difference.wrapping_sub(repeated(1)) & !difference & repeated(0x80)
}

/// Whether one of some words, none of them empty, is anywhere in `text`, in any letter case.
#[inline(always)]
pub(crate) fn mentions_any(text: &[u8], words: &[String]) -> bool {
    for word in words.iter().map(String::as_bytes) {
        if text.len() >= word.len() && has_letter(text, word[0]) && mentions(text, word) {
            return true;
        }
    }
    false
}

/// A letter's two cases differ in this bit alone.
const CASE_BIT: u8 = b'a' ^ b'A';

/// Quicker than finding where it is, since it has no branch.
#[inline(always)]
fn has_letter(text: &[u8], letter: u8) -> bool {
    let found_in = |word| alike_bytes(CASE_BIT, letter, word);
    match text.last_chunk() {
        Some(last) => {
            text[..text.len() - 1].as_chunks().0.iter().fold(found_in(last), |found, word| found | found_in(word)) != 0
        }
        None => position_ignoring(CASE_BIT, letter, text).is_some(),
    }
}

#[inline(never)]
fn mentions(mut text: &[u8], word: &[u8]) -> bool {
    while let Some(start) = position_ignoring(CASE_BIT, word[0], text) {
        if text[start..].get(..word.len()).is_some_and(|part| part.eq_ignore_ascii_case(word)) {
            return true;
        }
        text = &text[start + 1..];
    }
    false
}

/// As `a.cmp(b)`. In a binary search most names differ early, and then this saves a call.
#[inline(always)]
pub(crate) fn compare_names(a: &[u8], b: &[u8]) -> Ordering {
    match (a.first_chunk(), b.first_chunk()) {
        (Some(a), Some(b)) if a != b => u64::from_be_bytes(*a).cmp(&u64::from_be_bytes(*b)),
        _ => a.cmp(b),
    }
}

/// The text before the first `separator`, or all of it if there is none.
#[inline]
pub(crate) fn before(text: &str, separator: u8) -> &str {
    text.cut(separator).map_or(text, |(start, _)| start)
}

pub(crate) fn strip_prefix_ignoring_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    (start == prefix || start.eq_ignore_ascii_case(prefix)).then_some(rest)
}

/// The text up to the first line feed, or all of it if there is none.
pub(crate) fn first_line(text: &str) -> &str {
    &text[..memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len())]
}

/// The lines of a file of `data/`, each of which ends with a line feed. It is quicker than `pieces` for long ones.
pub(crate) fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text.as_bytes()).map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// The columns of a row of `data/`. Those that it lacks are empty, and the last has all the rest, unscanned.
#[inline]
pub(crate) fn columns<const N: usize>(mut row: &str) -> [&str; N] {
    std::array::from_fn(|position| {
        let column;
        (column, row) = if position + 1 < N { row.cut(b'\t') } else { None }.unwrap_or((row, ""));
        column
    })
}

/// As `concat`, which takes twice as long for a few short pieces.
#[inline(always)]
pub(crate) fn joined<const N: usize>(pieces: [&str; N]) -> String {
    let mut text = String::with_capacity(pieces.iter().map(|piece| piece.len()).sum());
    for piece in pieces {
        text.push_str(piece);
    }
    text
}

/// A key that ignores the case of ASCII letters.
#[derive(Clone, Copy, Debug, Eq)]
pub(crate) struct Caseless<'a>(pub &'a str);

impl PartialEq for Caseless<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(other.0)
    }
}

impl Hash for Caseless<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        // A letter's two cases differ in this bit alone.
        const CASE_BIT: u8 = 0x20;
        let (words, tail) = self.0.as_bytes().as_chunks();
        for word in words {
            hasher.write_u64(u64::from_le_bytes(*word) | u64::from_le_bytes([CASE_BIT; 8]));
        }
        hasher.write_u64(tail.iter().fold(0, |word, byte| word << 8 | u64::from(byte | CASE_BIT)));
    }
}

/// Whether a list of words with spaces between them has this one.
#[inline(always)]
pub(crate) fn has_word(words: &str, wanted: &str) -> bool {
    words.len() >= wanted.len() && words.pieces(b' ').any(|word| word == wanted)
}

/// The value of `key=value` in a list of words with spaces between them.
#[inline]
pub(crate) fn setting<'a>(words: &'a str, key: &str) -> Option<&'a str> {
    // Most rows have no setting at all.
    position_of(b'=', words.as_bytes())?;
    words.pieces(b' ').find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
}

/// Why a regular expression is malformed, without the copy of it that the library prints first.
pub(crate) fn regex_problem(error: &impl std::fmt::Display) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

/// Makes enums display as the words that they serialize to.
macro_rules! display_as_serialized {
    ($($name:ty)*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )*};
}
pub(crate) use display_as_serialized;

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_word_is_found_wherever_it_is_in_either_case(
            text in "[.x]{0,40}[abAB_\\x7f1\\x11]{0,5}[.x]{0,40}",
            words in proptest::collection::vec("[ab_1]{1,3}", 0..3),
        ) {
            let has_one = words.iter().any(|word| text.to_ascii_lowercase().contains(word));
            assert_eq!(mentions_any(text.as_bytes(), &words), has_one);
        }

        #[test]
        fn pieces_are_those_of_the_standard_library(text in "[a,+\\-\\x00\u{ac}\u{2c00}]{0,30}") {
            assert!(text.pieces(b',').eq(text.split(',')));
        }

        #[test]
        fn names_compare_as_bytes_do(a in "[ab\u{e9}]{0,12}", b in "[ab\u{e9}]{0,12}") {
            assert_eq!(compare_names(a.as_bytes(), b.as_bytes()), a.cmp(&b));
        }

        #[test]
        fn a_caseless_key_is_found_in_any_case(text in "[a-zA-Z_0-9\u{e9}]{0,20}") {
            let upper = text.to_ascii_uppercase();
            assert!(std::collections::HashSet::from([Caseless(&text)]).contains(&Caseless(&upper)));
        }
    }
}
