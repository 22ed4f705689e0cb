//! Splits a formula into its words and signs.

use std::ops::Range;

use crate::text::excerpt;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(f64),
    /// An event, a metric or a keyword, with its backslashes still in it.
    Word(&'a str),
    /// What follows a `#`.
    Constant(&'a str),
    Sign(char),
}

/// What is wrong with a formula.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mistake {
    pub problem: String,
    /// The bytes that are to blame.
    pub span: Range<usize>,
}

/// Says whether a word with dashes in it is a name.
pub(crate) type IsName<'a> = &'a dyn Fn(&str) -> bool;

/// The most dashes that a name has, as `L1-dcache-load-misses` has three.
const MOST_DASHES: usize = 8;

/// Each token, after its span. Without `is_name`, a dash that has no backslash is always a minus, as in perf.
pub(super) fn tokens<'a>(
    formula: &'a str,
    is_name: Option<IsName<'_>>,
) -> Result<Vec<(Range<usize>, Token<'a>)>, Mistake> {
    let mut tokens = Vec::with_capacity(formula.len() / 4);
    let mut rest = formula.trim_ascii_start();
    while let Some(first) = rest.chars().next() {
        let position = formula.len() - rest.len();
        let (number, word) =
            ((first == '.' || first.is_ascii_digit()).then(|| leading_number(rest)).flatten(), word_length(rest));
        let (token, length) = match (first, number) {
            ('#', _) => {
                let length = word_length(&rest[1..]);
                (Token::Constant(&rest[1..=length]), length + 1)
            }
            // `1e3` is a number, and `4k_hits` and `0x41` are words.
            (_, Some((value, length))) if length >= word => (Token::Number(value), length),
            _ if word > 0 => {
                let length = is_name.and_then(|is_name| longest_dashed_name(rest, is_name)).unwrap_or(word);
                (Token::Word(&rest[..length]), length)
            }
            _ if "|^&<>+-*/%(),".contains(first) => (Token::Sign(first), 1),
            _ => {
                let span = position..position + first.len_utf8();
                let problem =
                    format!("`{}` makes no sense at column {}", excerpt(&formula[span.clone()]), position + 1);
                return Err(Mistake { problem, span });
            }
        };
        tokens.push((position..position + length, token));
        rest = rest[length..].trim_ascii_start();
    }
    Ok(tokens)
}

/// The length of the longest run of words and dashes at the start of `text` that is a name.
fn longest_dashed_name(text: &str, is_name: IsName<'_>) -> Option<usize> {
    let next_end = |&end: &usize| {
        let length = word_length(text[end..].strip_prefix('-')?);
        (length > 0).then_some(end + 1 + length)
    };
    let ends = std::iter::successors(Some(word_length(text)), next_end).skip(1).take(MOST_DASHES);
    ends.filter(|&end| is_name(&plain_name(&text[..end]))).last()
}

/// The decimal number that `text` starts with, and its length. It has no sign.
pub(super) fn leading_number(text: &str) -> Option<(f64, usize)> {
    let digits_from = |start: usize| start + text[start..].bytes().take_while(u8::is_ascii_digit).count();
    let mut end = digits_from(0);
    if text[end..].starts_with('.') {
        end = digits_from(end + 1);
    }
    if text[end..].starts_with(['e', 'E']) {
        let exponent = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        if digits_from(exponent) > exponent {
            end = digits_from(exponent);
        }
    }
    Some((text[..end].parse().ok()?, end))
}

/// In a word, a backslash takes the meaning from the `-` or `,` after it. An `=` may have one too. Between two `@`,
/// as among terms, a comma needs none.
fn word_length(text: &str) -> usize {
    let (mut length, mut is_among_terms) = (0, false);
    loop {
        match text.as_bytes()[length..] {
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b':' | b'?' | b'=', ..] => length += 1,
            [b'\\', b'-' | b',' | b'=', ..] => length += 2,
            [b'@', ..] => (length, is_among_terms) = (length + 1, !is_among_terms),
            [b',', ..] if is_among_terms => length += 1,
            _ => return length,
        }
    }
}

/// A word as it is written outside a formula, where `/` need not hide behind `@`.
pub(super) fn plain_name(word: &str) -> String {
    if memchr::memchr2(b'\\', b'@', word.as_bytes()).is_some() {
        word.replace('\\', "").replace('@', "/")
    } else {
        word.to_owned()
    }
}
