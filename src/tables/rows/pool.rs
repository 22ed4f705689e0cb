//! The form in which rows are kept: records of numbers, which point to strings and to other records.

use std::borrow::Cow;

use foldhash::HashMap;

#[derive(Debug, Default)]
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

    #[inline(always)]
    fn span(&mut self) -> std::ops::Range<usize> {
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
