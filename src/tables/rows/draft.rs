//! A PMU's events before they are compiled: read from the text of a table, and merged over its sources.
//! `data/README.md` describes that text.

use std::borrow::Cow;

use super::row::{Heading, Row};
use crate::bits::parse_number;
use crate::text::{Cut, first_line};

/// Whose table a row is from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Origin {
    #[default]
    BuiltIn,
    IntelImport,
    KernelImport,
    /// Its rows have words for the events of other tables, and no terms.
    PerfList,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Draft<'a> {
    pub name: &'a str,
    pub terms: Vec<(&'a str, u64)>,
    pub counters: &'a str,
    pub period: u64,
    pub flags: Cow<'a, str>,
    pub topic: &'a str,
    /// The vendor's. Only an import has one.
    pub description: &'a str,
    /// The one that has been derived from its name already.
    pub derived: Option<[&'a str; 2]>,
    /// Who vouches for the terms.
    pub origin: Origin,
}

/// The text of each PMU's section in a table, with its heading.
pub(crate) fn sections_in(table: &str) -> impl Iterator<Item = (Heading<'_>, &str)> {
    let starts_line = |&at: &usize| at == 0 || table.as_bytes()[at - 1] == b'\n';
    let starts: Vec<_> =
        memchr::memmem::find_iter(table.as_bytes(), "@pmu\t").filter(starts_line).chain([table.len()]).collect();
    (1..starts.len())
        .map(move |next| &table[starts[next - 1]..starts[next]])
        .map(|text| (Heading(first_line(text)), text))
}

/// The rows of each section of a table's text.
pub(crate) fn drafts_in(table: &str, origin: Origin) -> impl Iterator<Item = (Heading<'_>, Vec<Draft<'_>>)> {
    sections_in(table).map(move |(heading, text)| (heading, Draft::all_in(text, origin).collect()))
}

impl<'a> Draft<'a> {
    /// The rows of a section's text. One whose terms are not numbers is left out.
    fn all_in(section: &'a str, origin: Origin) -> impl Iterator<Item = Self> {
        let mut topic = "";
        section.split('\n').filter_map(move |line| {
            // The description is last, and long.
            let (name, mut rest) = line.cut(b'\t')?;
            if name.starts_with('@') {
                topic = if name == "@topic" { rest } else { topic };
                return None;
            }
            let [terms, counters, period, flags] = std::array::from_fn(|_| {
                let column;
                (column, rest) = rest.cut(b'\t').unwrap_or((rest, ""));
                column
            });
            let terms = if origin == Origin::PerfList { Vec::new() } else { parse_terms(terms)? };
            let period = period.parse().unwrap_or(0);
            Some(Self {
                name,
                terms,
                counters,
                period,
                flags: flags.into(),
                topic,
                description: rest,
                derived: None,
                origin,
            })
        })
    }

    /// A row that has been compiled before.
    pub fn of(row: Row<'a>) -> Self {
        let Row { name, counters, period, topic, description, .. } = row;
        let (description, derived) =
            if row.has_vendors_words { (description[0], None) } else { ("", Some(description)) };
        Self {
            name,
            terms: row.terms().collect(),
            counters,
            period,
            flags: row.flags.into(),
            topic,
            description,
            derived,
            origin: Origin::BuiltIn,
        }
    }

    /// Adds what a lower source knows of the same event.
    fn fill_in(&mut self, lower: &mut Self) {
        if self.description.is_empty() {
            self.description = lower.description;
        }
        if self.topic.is_empty() {
            self.topic = lower.topic;
        }
        self.derived = self.derived.or(lower.derived);
        let corrected = || lower.flags.pieces(b' ').filter_map(|flag| parse_terms(flag.strip_prefix("was=")?));
        let is_superseded =
            lower.origin == Origin::BuiltIn && (lower.terms == self.terms || corrected().any(|was| was == self.terms));
        // Intel's files have no scales. A caveat is about the built-in terms, and comes only with those.
        let is_taken = |flag: &&str| match flag.cut(b'=') {
            Some(("caveat" | "was", _)) => is_superseded,
            Some(_) => lower.origin != Origin::IntelImport,
            None => false,
        };
        for flag in lower.flags.pieces(b' ').filter(is_taken) {
            self.flags.to_mut().extend([" ", flag]);
        }
        if is_superseded {
            (self.terms, self.origin) = (std::mem::take(&mut lower.terms), Origin::BuiltIn);
        }
    }
}

fn parse_terms(terms: &str) -> Option<Vec<(&str, u64)>> {
    let parse = |term| {
        let (field, value) = str::cut(term, b'=').unwrap_or((term, "1"));
        Some((field.trim_ascii(), parse_number(value.trim_ascii()).ok()?)).filter(|(field, _)| !field.is_empty())
    };
    terms.pieces(b',').map(parse).collect()
}

/// One draft for each name, sorted. The first that has a name gives the bits, and the others fill it in.
pub(crate) fn merged<'a>(drafts: impl Iterator<Item = Draft<'a>>) -> Vec<Draft<'a>> {
    let mut drafts: Vec<_> = drafts.collect();
    drafts.sort_by_cached_key(|draft| draft.name);
    drafts.dedup_by(|lower, kept| {
        let is_same = lower.name == kept.name;
        if is_same {
            kept.fill_in(lower);
        }
        is_same
    });
    drafts.retain(|draft| draft.origin != Origin::PerfList);
    drafts
}
