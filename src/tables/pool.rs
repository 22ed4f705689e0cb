//! The form in which tables are kept: records of numbers, which point to strings and to other records.

use std::borrow::Cow;

use foldhash::HashMap;

#[derive(Debug, Default, Hash)]
pub(crate) struct Pool {
    pub strings: Cow<'static, str>,
    /// A number has seven bits in each byte, the lowest first. The top bit says that more follow.
    pub records: Cow<'static, [u8]>,
}

/// A place in a record.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reader<'a> {
    strings: &'a str,
    rest: &'a [u8],
}

impl Pool {
    #[inline]
    pub fn at(&self, offset: usize) -> Reader<'_> {
        Reader { strings: &self.strings, rest: &self.records[offset..] }
    }

    /// What [`PoolWriter::add_texts`] kept.
    pub fn texts_at(&self, offset: usize) -> impl Iterator<Item = &str> {
        let mut record = self.at(offset);
        (0..record.size()).map(move |_| record.text())
    }
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn number(&mut self) -> u64 {
        let (number, rest) = match self.rest {
            [low @ ..0x80, rest @ ..] => (u64::from(*low), rest),
            [low, middle @ ..0x80, rest @ ..] => (u64::from(low & 0x7f) | u64::from(*middle) << 7, rest),
            [low, middle, high @ ..0x80, rest @ ..] => {
                (u64::from(low & 0x7f) | u64::from(middle & 0x7f) << 7 | u64::from(*high) << 14, rest)
            }
            _ => return self.long_number(),
        };
        self.rest = rest;
        number
    }

    fn long_number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        while let [byte, rest @ ..] = self.rest {
            self.rest = rest;
            number |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                break;
            }
            shift += 7;
        }
        number
    }

    #[inline(always)]
    pub fn size(&mut self) -> usize {
        self.number() as usize
    }

    #[inline]
    pub fn skip(self, bytes: usize) -> Self {
        Self { rest: &self.rest[bytes..], ..self }
    }

    /// A part that starts with its length in bytes, and what follows it.
    #[inline(always)]
    pub fn split_part(mut self) -> (Self, Self) {
        let length = self.size();
        let (part, rest) = self.rest.split_at(length);
        (Self { rest: part, ..self }, Self { rest, ..self })
    }

    #[inline]
    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline(always)]
    fn span(&mut self) -> std::ops::Range<usize> {
        // Most texts have a length of one byte, and a start of three.
        if let Some((bytes, rest)) = self.rest.split_first_chunk()
            && let both = u32::from_le_bytes(*bytes) as usize
            && both & 0x8080_8080 == 0x0080_8000
            && both & 0x7f != 0
        {
            let start = both >> 8 & 0x7f | both >> 9 & 0x7f << 7 | both >> 10 & 0x7f << 14;
            self.rest = rest;
            return start..start + (both & 0x7f);
        }
        let length = self.size();
        let start = if length == 0 { 0 } else { self.size() };
        start..start + length
    }

    #[inline(always)]
    pub fn text(&mut self) -> &'a str {
        &self.strings[self.span()]
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> &'a [u8] {
        &self.strings.as_bytes()[self.span()]
    }
}

#[derive(Default)]
pub(crate) struct PoolWriter {
    strings: String,
    records: Vec<u8>,
    /// Where each string and record is already, if equal ones are to be written once.
    known: Option<HashMap<(bool, Vec<u8>), usize>>,
}

impl PoolWriter {
    /// For many tables, which have much in common.
    #[allow(dead_code, reason = "only build.rs uses it")]
    pub fn sharing() -> Self {
        Self { known: Some(HashMap::default()), ..Self::default() }
    }

    pub fn number(&self, record: &mut Vec<u8>, mut number: u64) {
        while number >= 0x80 {
            record.push(number as u8 | 0x80);
            number >>= 7;
        }
        record.push(number as u8);
    }

    pub fn size(&self, record: &mut Vec<u8>, size: usize) {
        self.number(record, size as u64);
    }

    pub fn text(&mut self, record: &mut Vec<u8>, text: &str) {
        self.size(record, text.len());
        if !text.is_empty() {
            let offset = self.place(true, text.as_bytes(), self.strings.len());
            if offset == self.strings.len() {
                self.strings += text;
            }
            self.size(record, offset);
        }
    }

    /// Keeps a record, and gives its offset.
    pub fn add(&mut self, record: &[u8]) -> usize {
        let offset = self.place(false, record, self.records.len());
        if offset == self.records.len() {
            self.records.extend(record);
        }
        offset
    }

    /// Keeps a record that is a list of texts, and gives its offset.
    pub fn add_texts(&mut self, texts: &[impl AsRef<str>]) -> usize {
        let mut record = Vec::new();
        self.size(&mut record, texts.len());
        texts.iter().for_each(|text| self.text(&mut record, text.as_ref()));
        self.add(&record)
    }

    fn place(&mut self, is_text: bool, bytes: &[u8], end: usize) -> usize {
        self.known
            .as_mut()
            .filter(|_| !bytes.is_empty())
            .map_or(end, |known| *known.entry((is_text, bytes.to_vec())).or_insert(end))
    }

    pub fn finish(self) -> Pool {
        Pool { strings: self.strings.into(), records: self.records.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn texts_and_numbers_are_read_as_they_were_written(
            padding in 0..20_000_usize,
            pairs in proptest::collection::vec(("(|[a-z]{1,9}|[a-z]{120,135})", 0..64_u32, 0..=u64::MAX), 0..8),
        ) {
            let (mut writer, mut record) = (PoolWriter::default(), Vec::new());
            writer.text(&mut Vec::new(), &" ".repeat(padding));
            for (text, shift, number) in &pairs {
                writer.text(&mut record, text);
                writer.number(&mut record, number >> shift);
            }
            let offset = writer.add(&record);
            let pool = writer.finish();
            let mut reader = pool.at(offset);
            for (text, shift, number) in &pairs {
                assert_eq!((reader.text(), reader.number()), (text.as_str(), number >> shift));
            }
        }
    }
}
