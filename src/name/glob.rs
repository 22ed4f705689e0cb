//! Shell patterns for the names of PMUs and tracepoints.

use regex::bytes::{Regex, RegexBuilder};

use crate::limits;

/// A pattern with `*`, `?` and `[...]`, which ignores letter case.
pub(crate) struct Glob(Regex);

impl Glob {
    pub fn has_wildcard(text: &str) -> bool {
        text.contains(['*', '?', '['])
    }

    /// `None` if the pattern is malformed or too long.
    pub fn new(pattern: &str) -> Option<Self> {
        if pattern.len() > limits::PATTERN_BYTES {
            return None;
        }
        let mut regex = String::from("^");
        let mut characters = pattern.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '*' => regex += ".*",
                '?' => regex += ".",
                '[' if characters.next_if_eq(&'!').is_some() => regex += "[^",
                '[' | ']' | '-' => regex.push(character),
                other => regex += &regex::escape(other.encode_utf8(&mut [0; 4])),
            }
        }
        regex.push('$');
        RegexBuilder::new(&regex).unicode(false).case_insensitive(true).build().ok().map(Self)
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name.as_bytes())
    }
}
