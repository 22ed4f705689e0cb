//! Reads compiled rows. `compile.rs` writes what is read here, in the same order.

use std::ops::Range;
use std::sync::Arc;

use super::index;
use crate::bits::{Definition, Layout, Words};
use crate::tables::caveats::{self, Caveat};
use crate::tables::data::libpfm_text;
use crate::tables::libpfm::PfmPmu;
use crate::tables::pool::{Pool, Reader};
use crate::text::{Cut, before, compare_names, has_word, joined, mentions_any, setting, strip_prefix_ignoring_case};

/// In the index, this bit is set for a row that only libpfm has.
pub(super) const LIBPFM_ONLY: u32 = 1 << 31;

// Where a record has the bits that libpfm makes of the row's own name.
pub(super) const NO_COUNTERPART: usize = 0;
pub(super) const COUNTERPART_FOLLOWS: usize = 1;
pub(super) const COUNTERPART_AS_FIRST_NAME: usize = 2;

/// The events of one PMU, sorted by name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rows {
    pool: Arc<Pool>,
    /// Where the index starts. It has four bytes for each row.
    index: usize,
    count: usize,
    /// The record that names the tables of libpfm's that are joined to the rows.
    joined_tables: usize,
    /// Where the [index](super::index) of names and of bits is.
    by_hash: Range<usize>,
    /// The [`initial_bit`] of each name. A name with no PMU is sought in dozens, and this rules most of them out.
    initials: u64,
}

/// One event.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Row<'a> {
    /// In lower case, with a dot before a unit mask.
    pub name: &'a str,
    pub topic: &'a str,
    pub counters: &'a str,
    /// The vendor's suggestion, or 0.
    pub period: u64,
    pub flags: &'a str,
    /// In two pieces, since the unit masks of one event share the first.
    pub description: [&'a str; 2],
    pub has_vendors_words: bool,
    /// The vendor's table lacks it, so its first libpfm name defines it.
    pub is_libpfm_only: bool,
    /// Whether any of its libpfm names [is an alias](LibpfmName::is_alias).
    pub has_aliases: bool,
    /// The names of its terms, with commas between them.
    fields: &'a str,
    /// Its libpfm names, libpfm's bits for its own name, and the values of its terms.
    rest: Reader<'a>,
}

/// One of libpfm's names for a row.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LibpfmName {
    /// Which of the PMUs that the rows were joined with has it.
    pub pmu: usize,
    /// Where the event is in [`libpfm_text`], and how far after it the unit mask is. That is 0 if there is none.
    pub(super) offsets: [usize; 2],
    /// It is not just the row's own name in capitals.
    pub is_alias: bool,
    /// The row says all that there is to say of it: it is the vendor's name too, or stands for `words` with no dispute.
    pub is_settled: bool,
    /// What libpfm itself makes of the name, which may not be the row's bits.
    pub words: Words,
}

/// What a table says of a PMU as a whole.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heading<'a>(pub &'a str);

impl<'a> Heading<'a> {
    pub fn pmu(self) -> &'a str {
        self.0.pieces(b'\t').nth(1).unwrap_or_default()
    }

    pub fn setting(self, key: &str) -> Option<&'a str> {
        self.0.pieces(b'\t').find_map(|column| setting(column, key))
    }
}

pub(super) fn initial_bit(name: &str) -> u64 {
    1 << (name.bytes().next().unwrap_or(0) % 64)
}

/// The heading and the rows of each section of the model whose record is at `offset`.
pub(crate) fn sections_at(pool: &Arc<Pool>, offset: usize) -> impl Iterator<Item = (Heading<'_>, Rows)> {
    let mut record = pool.at(offset);
    (0..record.size()).map(move |_| (Heading(record.text()), Rows::at(pool, record.size())))
}

impl Rows {
    /// The rows whose record is at `offset`.
    pub fn at(pool: &Arc<Pool>, offset: usize) -> Self {
        let mut record = pool.at(offset);
        let (index, count, joined_tables) = (record.size(), record.size(), record.size());
        let by_hash = record.size()..record.size();
        Self { pool: Arc::clone(pool), index, count, joined_tables, by_hash, initials: record.number() }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether they were joined with the tables of just these PMUs.
    pub fn are_joined_with(&self, libpfm: &[PfmPmu]) -> bool {
        self.pool.texts_at(self.joined_tables).eq(libpfm.iter().map(|pmu| pmu.table.name))
    }

    #[inline]
    fn index(&self) -> &[[u8; 4]] {
        &self.pool.records[self.index..].as_chunks().0[..self.count]
    }

    #[inline]
    fn record(&self, entry: [u8; 4]) -> Reader<'_> {
        self.pool.at((u32::from_le_bytes(entry) & !LIBPFM_ONLY) as usize)
    }

    #[inline]
    pub fn name(&self, position: usize) -> &str {
        self.record(self.index()[position]).text()
    }

    #[inline]
    pub fn is_libpfm_only(&self, position: usize) -> bool {
        u32::from_le_bytes(self.index()[position]) & LIBPFM_ONLY != 0
    }

    #[inline]
    pub fn get(&self, position: usize) -> Row<'_> {
        let entry = self.index()[position];
        let mut rest = self.record(entry);
        let (name, description_end) = (rest.text(), rest.text());
        let mut shared = self.pool.at(rest.size());
        Row {
            name,
            description: [shared.text(), description_end],
            has_vendors_words: shared.size() == 1,
            topic: shared.text(),
            counters: shared.text(),
            period: shared.number(),
            flags: shared.text(),
            fields: shared.text(),
            is_libpfm_only: u32::from_le_bytes(entry) & LIBPFM_ONLY != 0,
            has_aliases: rest.size() == 1,
            rest,
        }
    }

    /// For each row, whether one of some words is in its name, its topic, its description or an alias. That is all that
    /// a search looks at.
    pub fn sift(&self, words: &[String]) -> Vec<bool> {
        // Neighbouring rows mostly share a record, or else its texts.
        let (mut last_shared, mut last_texts) = (None, [(&[][..], false); 2]);
        let (start, mut sifted) = (self.pool.at(0), vec![false; self.count]);
        for (&entry, has_one) in self.index().iter().zip(&mut sifted) {
            let mut rest = start.skip((u32::from_le_bytes(entry) & !LIBPFM_ONLY) as usize);
            let (name, description_end, offset) = (rest.bytes(), rest.bytes(), rest.size());
            if last_shared.replace(offset) != Some(offset) {
                let mut shared = start.skip(offset);
                let (description_start, _has_vendors_words, topic) = (shared.bytes(), shared.size(), shared.bytes());
                for (text, last) in [description_start, topic].into_iter().zip(&mut last_texts) {
                    if !std::ptr::eq(text, last.0) {
                        *last = (text, mentions_any(text, words));
                    }
                }
            }
            let [(_, is_in_start), (_, is_in_topic)] = last_texts;
            let has_aliases = rest.size() == 1;
            *has_one = is_in_start
                || is_in_topic
                || mentions_any(name, words)
                || mentions_any(description_end, words)
                || has_aliases && read_libpfm_names(rest).any(|name| name.is_alias_with_any(words));
        }
        sifted
    }

    /// A row's name, its description, and whether that [is the vendor's](Row::has_vendors_words).
    #[inline]
    pub fn wording(&self, position: usize) -> (&str, [&str; 2], bool) {
        let mut rest = self.record(self.index()[position]);
        let (name, description_end) = (rest.text(), rest.text());
        let mut shared = self.pool.at(rest.size());
        (name, [shared.text(), description_end], shared.size() == 1)
    }

    fn first_from(&self, name: &str) -> usize {
        let (start, index) = (self.pool.at(0), self.index());
        let (mut low, mut high) = (0, index.len());
        // A name with no PMU is sought in every PMU's rows, and most of those start alike. So the ends come first.
        let mut middle = 0;
        while low < high {
            let own = start.skip((u32::from_le_bytes(index[middle]) & !LIBPFM_ONLY) as usize).bytes();
            if compare_names(own, name.as_bytes()).is_lt() {
                low = middle + 1
            } else {
                high = middle
            }
            middle = if middle == 0 { high.saturating_sub(1) } else { (low + high) / 2 };
        }
        low
    }

    pub fn position_of(&self, name: &str) -> Option<usize> {
        if self.initials & initial_bit(name) == 0 {
            return None;
        }
        self.with_hash(index::hash_of_dotted_name(name)).find(|&position| self.name(position) == name)
    }

    /// Whether the vendor has a row of this name.
    pub fn has(&self, name: &str) -> bool {
        self.position_of(name).is_some_and(|position| !self.is_libpfm_only(position))
    }

    /// The vendor's row of this name.
    pub fn find(&self, name: &str) -> Option<Row<'_>> {
        self.position_of(name).filter(|&position| !self.is_libpfm_only(position)).map(|position| self.get(position))
    }

    /// The vendor's names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.count).filter(|&position| !self.is_libpfm_only(position)).map(|position| self.name(position))
    }

    /// The vendor's names that start with `prefix`.
    pub fn names_starting<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let vendors = (self.first_from(prefix)..self.count).filter(|&position| !self.is_libpfm_only(position));
        vendors.map(|position| self.name(position)).take_while(move |name| name.starts_with(prefix))
    }

    /// The vendor's rows.
    pub fn iter(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.count).filter(|&position| !self.is_libpfm_only(position)).map(|position| self.get(position))
    }

    fn with_hash(&self, hash: u32) -> impl Iterator<Item = usize> {
        index::positions(&self.pool.records[self.by_hash.clone()], self.count, hash)
    }

    /// Where the vendor's row is that lends its name to bits of libpfm's, if `layout` gives it those.
    pub fn naming(&self, words: &Words, layout: &Layout) -> Option<usize> {
        let has_bits = |&position: &usize| {
            !self.is_libpfm_only(position) && self.get(position).encode(layout).is_ok_and(|own| own.words == *words)
        };
        self.with_hash(index::hash_of_bits(words)).find(has_bits)
    }

    /// Those of [`Row::libpfm_names`], without reading the rest of the row.
    pub fn libpfm_names(&self, position: usize) -> impl Iterator<Item = LibpfmName> {
        let mut rest = self.record(self.index()[position]);
        let _passed = (rest.bytes(), rest.bytes(), rest.size(), rest.size());
        read_libpfm_names(rest)
    }

    /// Where the row is that a [settled](LibpfmName::is_settled) name of `pmu` is joined to. `umask` may be empty.
    pub fn with_libpfm_name(
        &self,
        libpfm: &[PfmPmu],
        pmu: &PfmPmu,
        event: &str,
        umask: &str,
    ) -> Option<(usize, LibpfmName)> {
        let is_at = |offset: usize, word: &str| {
            strip_prefix_ignoring_case(&libpfm_text()[offset..], word).is_some_and(|rest| rest.starts_with('\t'))
        };
        let is_meant = |name: &LibpfmName| {
            let [start, distance] = name.offsets;
            name.is_settled
                && libpfm[name.pmu].table.name == pmu.table.name
                && is_at(start, event)
                && if distance == 0 { umask.is_empty() } else { is_at(start + distance, umask) }
        };
        self.with_hash(index::hash_of_name(event, umask))
            .find_map(|position| Some((position, self.libpfm_names(position).find(is_meant)?)))
    }
}

/// The off-module register took the place of the off-core one in config1. A driver names only one of the two fields,
/// and a table may have been written for the other.
pub(super) fn encode_terms<'a>(
    mut terms: impl Iterator<Item = (&'a str, u64)>,
    layout: &Layout,
) -> Result<Definition, String> {
    let mut definition = Definition::default();
    terms.try_for_each(|(field, value)| {
        let other_name = match field {
            "offcore_rsp" => "offmodule_rsp",
            "offmodule_rsp" => "offcore_rsp",
            _ => "",
        };
        let is_renamed = !other_name.is_empty() && layout.get(field).is_none() && layout.get(other_name).is_some();
        layout.add_term(&mut definition, if is_renamed { other_name } else { field }, value)
    })?;
    Ok(definition)
}

impl<'a> Row<'a> {
    #[inline]
    pub fn has(&self, flag: &str) -> bool {
        has_word(self.flags, flag)
    }

    /// Each flag, and its value if it has one.
    #[inline]
    pub fn flags(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.flags.pieces(b' ').filter(|flag| !flag.is_empty()).map(|flag| flag.cut(b'=').unwrap_or((flag, "")))
    }

    pub fn value(&self, key: &str) -> Option<&'a str> {
        setting(self.flags, key)
    }

    pub fn caveats(&self) -> impl Iterator<Item = Caveat> {
        caveats::in_flags(self.flags)
    }

    pub fn libpfm_names(&self) -> impl Iterator<Item = LibpfmName> + use<'a> {
        read_libpfm_names(self.rest)
    }

    /// What follows its libpfm names.
    #[inline(always)]
    fn after_names(&self) -> Reader<'a> {
        self.rest.split_part().1
    }

    /// What libpfm makes of the row's own name, if it knows that.
    pub fn libpfm_words(&self) -> Option<Words> {
        let mut rest = self.after_names();
        match rest.size() {
            COUNTERPART_FOLLOWS => Some(read_words(&mut rest)),
            COUNTERPART_AS_FIRST_NAME => self.libpfm_names().next().map(|name| name.words),
            _ => None,
        }
    }

    pub fn terms(&self) -> impl Iterator<Item = (&'a str, u64)> + use<'a> {
        let mut values = self.after_names();
        if values.size() == COUNTERPART_FOLLOWS {
            read_words(&mut values);
        }
        self.fields().map(move |field| (field, values.number()))
    }

    /// The names of its terms.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.fields.pieces(b',').unless_empty()
    }

    pub fn sets(&self, field: &str) -> bool {
        self.fields().any(|own| own == field)
    }

    pub fn encode(&self, layout: &Layout) -> Result<Definition, String> {
        encode_terms(self.terms(), layout)
    }
}

fn read_libpfm_names(record: Reader<'_>) -> impl Iterator<Item = LibpfmName> {
    let (mut names, _) = record.split_part();
    std::iter::from_fn(move || {
        let pmu_and_flags = (!names.is_at_end()).then(|| names.size())?;
        Some(LibpfmName {
            pmu: pmu_and_flags >> 2,
            offsets: [names.size(), names.size()],
            is_alias: pmu_and_flags & 2 != 0,
            is_settled: pmu_and_flags & 1 != 0,
            words: read_words(&mut names),
        })
    })
}

/// libpfm uses no word after config2.
fn read_words(record: &mut Reader<'_>) -> Words {
    [record.number(), record.number(), record.number(), 0, 0]
}

impl LibpfmName {
    /// The event and any unit mask.
    pub fn parts(&self) -> (&'static str, Option<&'static str>) {
        let (text, distance) = (&libpfm_text()[self.offsets[0]..], self.offsets[1]);
        (before(text, b'\t'), (distance != 0).then(|| before(&text[distance..], b'\t')))
    }

    /// Whether it is an alias, and has one of some words.
    pub fn is_alias_with_any(&self, words: &[String]) -> bool {
        self.is_alias && {
            let (event, umask) = self.parts();
            [event, umask.unwrap_or_default()].iter().any(|part| mentions_any(part.as_bytes(), words))
        }
    }

    /// For an event that has another name than its row.
    pub fn as_alias(self) -> Self {
        Self { is_alias: true, ..self }
    }

    /// `EVENT:UMASK`
    pub fn text(&self) -> String {
        match self.parts() {
            (event, Some(umask)) => joined([event, ":", umask]),
            (event, None) => event.to_owned(),
        }
    }
}
