//! Cutting and comparing short ASCII text. The standard library sets up a searcher for every piece,
//! which costs more than the piece itself when a table has thousands of rows of a few bytes a column.

pub(crate) trait Cut {
    /// As `split_once`.
    fn cut(&self, separator: u8) -> Option<(&str, &str)>;

    /// As `split`.
    fn pieces(&self, separator: u8) -> Pieces<'_>;

    /// Up to the first newline.
    fn line(&self) -> &str;
}

impl Cut for str {
    #[inline(always)]
    fn cut(&self, separator: u8) -> Option<(&str, &str)> {
        let at = find(self.as_bytes(), [separator])?;
        Some((&self[..at], &self[at + 1..]))
    }

    #[inline]
    fn pieces(&self, separator: u8) -> Pieces<'_> {
        Pieces { rest: Some(self), separator }
    }

    #[inline]
    fn line(&self) -> &str {
        &self[..memchr::memchr(b'\n', self.as_bytes()).unwrap_or(self.len())]
    }
}

/// The first of any of `wanted`. It takes eight bytes at a time, and unlike `memchr` it is inlined.
#[inline(always)]
pub(crate) fn find<const N: usize>(bytes: &[u8], wanted: [u8; N]) -> Option<usize> {
    let each = |byte| u64::from_le_bytes([byte; 8]);
    // Sets the top bit of the lowest zero byte, and of no byte below that.
    let zero_bytes = |word: u64| word.wrapping_sub(each(1)) & !word & each(0x80);
    let (words, tail) = bytes.as_chunks();
    for (index, word) in words.iter().enumerate() {
        let found = wanted.iter().fold(0, |found, &byte| found | zero_bytes(u64::from_le_bytes(*word) ^ each(byte)));
        if found != 0 {
            return Some(index * 8 + found.trailing_zeros() as usize / 8);
        }
    }
    tail.iter().position(|byte| wanted.iter().any(|wanted| wanted == byte)).map(|at| words.len() * 8 + at)
}

/// As `eq_ignore_ascii_case`, but quick to say no, and quick when the case is the same too.
#[inline]
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    let first = |name: &str| name.bytes().next().map(|byte| byte | 0x20);
    a.len() == b.len() && first(a) == first(b) && (a == b || a.eq_ignore_ascii_case(b))
}

/// As `concat`, which is slower for a few short parts.
#[inline]
pub(crate) fn concat<const N: usize>(parts: [&str; N]) -> String {
    let mut text = String::with_capacity(parts.iter().map(|part| part.len()).sum());
    parts.into_iter().for_each(|part| text += part);
    text
}

/// The value of `key=value` among words.
pub(crate) fn setting<'a>(words: &'a str, key: &str) -> Option<&'a str> {
    words.pieces(b' ').find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
}

#[derive(Clone)]
pub(crate) struct Pieces<'a> {
    rest: Option<&'a str>,
    separator: u8,
}

impl<'a> Pieces<'a> {
    /// All that has not been given yet, as one piece.
    pub fn rest(self) -> &'a str {
        self.rest.unwrap_or_default()
    }
}

impl<'a> Iterator for Pieces<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        let text = self.rest?;
        let (piece, rest) = text.cut(self.separator).map_or((text, None), |(piece, rest)| (piece, Some(rest)));
        self.rest = rest;
        Some(piece)
    }
}

/// The enums display as the words that they serialize to.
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
        fn each_agrees_with_the_standard_library(a in "[aA,+\\-\\x00\\x0c\u{ac}\u{2c00}]{0,30}", b in "[aA,\\x0c]{0,2}") {
            assert!(a.pieces(b',').eq(a.split(',')));
            let start = &a[..a.floor_char_boundary(2)];
            assert_eq!(same_name(start, &b), start.eq_ignore_ascii_case(&b));
        }
    }
}
