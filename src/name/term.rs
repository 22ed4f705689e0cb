//! The pieces that both grammars are made of: words, numbers and `key=value` terms.

use std::num::IntErrorKind;

use super::error::{Fault, NameErrorKind, Parsed};
use crate::bits::parse_number;
use crate::limits;
use crate::text::Cut;

/// Whether both grammars can hold `text` as the name of one PMU, event or field.
pub(crate) fn is_plain(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'+'))
}

/// Whether a term's value may have this character, if it is in quotes. None of them starts a command in a shell.
pub(crate) fn fits_a_perf_value(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.+:,=*?[]!".contains(character)
}

/// `key` or `key=value`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term<'a> {
    /// All of it.
    pub text: &'a str,
    /// What comes before `=`.
    pub key: &'a str,
    /// What comes after `=`.
    pub value: Option<&'a str>,
}

impl<'a> Term<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let text = text.trim_ascii();
        match text.cut(b'=') {
            Some((key, value)) => Self { text, key: key.trim_ascii(), value: Some(value.trim_ascii()) },
            None => Self::word(text),
        }
    }

    /// A term with no value, from text that has no space around it.
    pub(crate) fn word(text: &'a str) -> Self {
        Self { text, key: text, value: None }
    }

    pub(crate) fn is(&self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key)
    }

    /// The value as a number. A term with no value counts as 1.
    pub(crate) fn number(&self) -> Parsed<u64> {
        match self.value {
            Some("") => Err(Fault::quoting(NameErrorKind::Syntax, self.text, "has no value")),
            Some(value) => number(value),
            None => Ok(1),
        }
    }

    /// As `number`, but libpfm also writes a flag's value as y, n, t or f.
    pub(crate) fn flag(&self) -> Parsed<u64> {
        match self.value {
            Some("y" | "Y" | "t" | "T") => Ok(1),
            Some("n" | "N" | "f" | "F") => Ok(0),
            _ => self.number(),
        }
    }
}

pub(crate) fn number(text: &str) -> Parsed<u64> {
    parse_number(text).map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow => Fault::quoting(NameErrorKind::ValueTooWide, text, "does not fit in 64 bits"),
        _ => Fault::quoting(NameErrorKind::Syntax, text, "is not a number"),
    })
}

/// The code in `r1a8` or `r0x1a8`, if `text` has that form.
pub(crate) fn raw_code(text: &str) -> Option<Parsed<u64>> {
    let digits = text.strip_prefix(['r', 'R'])?;
    let digits = digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")).unwrap_or(digits);
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| {
        u64::from_str_radix(digits, 16)
            .map_err(|_| Fault::quoting(NameErrorKind::ValueTooWide, text, "does not fit in 64 bits"))
    })
}

/// Refuses more terms than a name may have. `text` is what they were cut from.
pub(super) fn check_term_count(count: usize, text: &str) -> Parsed<()> {
    if count > limits::NAME_PARTS {
        return Err(Fault::syntax(text, format!("the name has more than the limit of {} parts", limits::NAME_PARTS)));
    }
    Ok(())
}
