//! The config words of an event, and the named fields that a PMU divides them into.

use std::fmt;

use tiny_sort::stable::sort_by_key;

use crate::text::{Cut, excerpt};

/// An attr's `config`, and `config1` to `config4`.
pub(crate) type Words = [u64; 5];
pub(crate) const WORD_NAMES: [&str; 5] = ["config", "config1", "config2", "config3", "config4"];

pub(crate) fn word_index(name: &str) -> Option<usize> {
    WORD_NAMES.iter().position(|word| word.eq_ignore_ascii_case(name))
}

/// A term for each word after the first that has any bit set, as in `config1=0x3`.
pub(crate) fn upper_word_terms(words: &Words) -> impl Iterator<Item = String> {
    WORD_NAMES.iter().zip(words).skip(1).filter(|(_, bits)| **bits != 0).map(|(name, bits)| format!("{name}={bits:#x}"))
}

/// The words as perf's terms, as in `config=0x1cd,config1=0x3`.
pub(crate) fn show_words(words: &Words) -> String {
    let mut terms = vec![format!("config={:#x}", words[0])];
    terms.extend(upper_word_terms(words));
    terms.join(",")
}

/// Reads a number in decimal, or in hexadecimal after `0x`.
pub(crate) fn parse_number(text: &str) -> Result<u64, std::num::ParseIntError> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    }
}

/// A named set of bits in one config word, such as `umask` in `config:8-15`.
///
/// It displays as sysfs writes it, without the name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    name: String,
    pub(crate) word: usize,
    mask: u64,
}

impl Field {
    pub(crate) fn parse(name: &str, text: &str) -> Result<Self, String> {
        let bad = || format!("`{}` is not a bit range such as config:0-7", excerpt(text));
        let (word, ranges) = text.cut(b':').ok_or_else(bad)?;
        let word = word_index(word.trim_ascii()).ok_or_else(bad)?;
        let mut mask = 0;
        for range in ranges.pieces(b',') {
            let (low, high) = range.cut(b'-').unwrap_or((range, range));
            match (low.trim_ascii().parse::<u32>(), high.trim_ascii().parse::<u32>()) {
                (Ok(low), Ok(high)) if low <= high && high < 64 => mask |= ones(high - low + 1) << low,
                _ => return Err(bad()),
            }
        }
        Ok(Self { name: name.to_owned(), word, mask })
    }

    pub(crate) fn whole_word(word: usize) -> Self {
        Self { name: WORD_NAMES[word].to_owned(), word, mask: u64::MAX }
    }

    /// The field's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The word that holds it: `config`, or `config1` to `config4`.
    pub fn word(&self) -> &'static str {
        WORD_NAMES[self.word]
    }

    /// Its bits in that word. A value fills them from the lowest up.
    pub fn mask(&self) -> u64 {
        self.mask
    }

    pub(crate) fn width(&self) -> u32 {
        self.mask.count_ones()
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.word == other.word && self.mask & other.mask != 0
    }

    /// Each run of adjacent bits, as its lowest bit and its length.
    fn runs(&self) -> impl Iterator<Item = (u32, u32)> {
        let mut left = self.mask;
        std::iter::from_fn(move || {
            let low = (left != 0).then(|| left.trailing_zeros())?;
            let length = (left >> low).trailing_ones();
            left &= !(ones(length) << low);
            Some((low, length))
        })
    }

    /// The value spread over the field's bits, or `None` if it is too wide.
    pub(crate) fn spread(&self, mut value: u64) -> Option<u64> {
        let mut bits = 0;
        for (low, length) in self.runs() {
            bits |= (value & ones(length)) << low;
            value = value.checked_shr(length).unwrap_or(0);
        }
        (value == 0).then_some(bits)
    }

    #[doc(hidden)]
    pub fn value_in(&self, words: &Words) -> u64 {
        let (mut value, mut filled) = (0, 0);
        for (low, length) in self.runs() {
            value |= (words[self.word] >> low & ones(length)) << filled;
            filled += length;
        }
        value
    }
}

fn ones(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())?;
        for (index, (low, length)) in self.runs().enumerate() {
            write!(f, "{}{low}", if index == 0 { ':' } else { ',' })?;
            if length > 1 {
                write!(f, "-{}", low + length - 1)?;
            }
        }
        Ok(())
    }
}

/// A field with the value that an event gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldValue {
    /// The field. Bits that no field covers come under the name of their word.
    pub field: Field,
    /// Its value.
    pub value: u64,
}

impl fmt::Display for FieldValue {
    /// Writes it as a perf term.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.field.width(), self.value) {
            (1, value) => write!(f, "{}={value}", self.field.name),
            (_, value) => write!(f, "{}={value:#x}", self.field.name),
        }
    }
}

/// All the fields of one PMU, in the order of their lowest bits.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Layout(Vec<Field>);

/// What a list of terms such as `event=0xcd,ldlat=?` comes to.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Definition {
    pub words: Words,
    /// The fields whose value is `?`, which the user must give.
    pub parameters: Vec<String>,
    pub period: u64,
}

impl Layout {
    pub const EMPTY: Self = Self(Vec::new());

    pub fn new(mut fields: Vec<Field>) -> Self {
        sort_by_key(&mut fields, |field| (field.word, field.mask.trailing_zeros(), !field.mask));
        Self(fields)
    }

    pub fn fields(&self) -> &[Field] {
        &self.0
    }

    pub fn get(&self, name: &str) -> Option<&Field> {
        let is_same = |(own, asked): (u8, u8)| own == asked || own.eq_ignore_ascii_case(&asked);
        self.0.iter().find(|field| field.name.len() == name.len() && field.name.bytes().zip(name.bytes()).all(is_same))
    }

    /// The bits of `words` that no field covers.
    pub fn stray_bits(&self, words: &Words) -> Words {
        let mut stray = *words;
        for field in &self.0 {
            stray[field.word] &= !field.mask;
        }
        stray
    }

    /// Encodes the terms of a sysfs alias.
    pub fn encode(&self, terms: &str) -> Result<Definition, String> {
        let mut definition = Definition::default();
        for term in terms.pieces(b',') {
            let (key, text) = term.cut(b'=').unwrap_or((term, "1"));
            let (key, text) = (key.trim_ascii(), text.trim_ascii());
            match (text, self.get(key)) {
                ("?", Some(field)) => definition.parameters.push(field.name.clone()),
                _ => self.add_term(
                    &mut definition,
                    key,
                    parse_number(text).map_err(|_| format!("`{}` has no number", excerpt(term)))?,
                )?,
            }
        }
        Ok(definition)
    }

    #[inline(always)]
    pub fn add_term(&self, definition: &mut Definition, key: &str, value: u64) -> Result<(), String> {
        if let Some(field) = self.get(key) {
            let too_wide = || format!("`{}={value:#x}` does not fit the field's {} bits", excerpt(key), field.width());
            definition.words[field.word] |= field.spread(value).ok_or_else(too_wide)?;
        } else if let Some(word) = word_index(key) {
            definition.words[word] |= value;
        } else if key == "period" {
            definition.period = value;
        } else {
            return Err(format!("the PMU has no field `{}`", excerpt(key)));
        }
        Ok(())
    }

    /// Divides `words` among fields that do not overlap, so that the parts add up to the whole.
    ///
    /// Where fields are alternatives, as `ldlat` and `offcore_rsp` are, only those that `wanted`
    /// accepts are used. A word that fields cannot cover comes whole.
    pub fn split(&self, words: &Words, wanted: impl Fn(&str) -> bool) -> Vec<FieldValue> {
        let mut parts = Vec::new();
        for (word, &bits) in words.iter().enumerate() {
            let mut chosen: Vec<&Field> = Vec::new();
            for field in self.0.iter().filter(|field| field.word == word) {
                let has_no_rival = || self.0.iter().filter(|other| other.overlaps(field)).count() == 1;
                let is_set = bits & field.mask != 0;
                // `wanted` comes last, since it may go through a whole table.
                let is_shown = field.name == "event" || is_set && (has_no_rival() || wanted(&field.name));
                if is_shown && !chosen.iter().any(|other| other.overlaps(field)) {
                    chosen.push(field);
                }
            }
            let uncovered = chosen.iter().fold(bits, |left, field| left & !field.mask);
            if uncovered != 0 {
                parts.push(FieldValue { field: Field::whole_word(word), value: bits });
            } else {
                let part = |field: &Field| FieldValue { field: field.clone(), value: field.value_in(words) };
                parts.extend(chosen.into_iter().map(part));
            }
        }
        parts
    }
}

/// An event that a driver names in sysfs.
#[derive(Debug)]
pub(crate) struct Alias {
    pub terms: String,
    pub definition: Definition,
    pub scale: Option<f64>,
    pub unit: Option<String>,
    /// The value is a level, such as a temperature, and not a running total.
    pub is_level: bool,
}

impl Alias {
    /// Whether one of its terms gives this field a value.
    pub fn sets(&self, field: &str) -> bool {
        self.terms.pieces(b',').any(|term| term.trim().strip_prefix(field).is_some_and(|rest| rest.starts_with('=')))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(fields: &[(&str, &str)]) -> Layout {
        Layout::new(fields.iter().map(|(name, bits)| Field::parse(name, bits).unwrap()).collect())
    }

    #[test]
    fn a_split_field_fills_from_its_lowest_bit() {
        let event = Field::parse("event", "config:32-35,0-7").unwrap();
        assert_eq!(event.spread(0x28f), Some(0x2_0000_008f));
        assert_eq!(event.spread(0x1000), None);
        assert_eq!(event.to_string(), "config:0-7,32-35");
    }

    #[test]
    fn bad_ranges_are_refused() {
        for text in ["", "config", "config:", "config:64", "config:7-3", "config5:1", "config:1,"] {
            assert!(Field::parse("f", text).is_err(), "{text}");
        }
    }

    #[test]
    fn alternatives_come_as_a_whole_word_unless_one_is_wanted() {
        let layout = layout(&[("event", "config:0-7"), ("ldlat", "config1:0-15"), ("rsp", "config1:0-63")]);
        let text = |wanted: &str| {
            let parts = layout.split(&[0xcd, 3, 0, 0, 0], |name| name == wanted);
            parts.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
        };
        assert_eq!(text(""), "event=0xcd,config1=0x3");
        assert_eq!(text("ldlat"), "event=0xcd,ldlat=0x3");
    }
}
