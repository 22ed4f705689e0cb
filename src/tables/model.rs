//! One CPU model's vendor events, merged from its layers.

use std::sync::Arc;

use super::index::{self, Place};
use super::layer::{Layer, Table};
use crate::machine::is_instance_suffix;
use crate::text::Cut;

/// The section of a table that is for the core PMU, whatever sysfs calls it.
pub(crate) const CORE: &str = "core";

#[derive(Debug)]
pub(crate) struct Model {
    pub name: String,
    /// `intel`, `amd`, `arm`, `powerpc`, `s390` or `riscv`.
    pub vendor: String,
    pub sections: Vec<Arc<Section>>,
}

/// The events of one PMU.
#[derive(Debug, Default)]
pub(crate) struct Section {
    pub pmu: String,
    /// A pattern for the PMU's `identifier` file, in a system-on-chip's table.
    pub compat: Option<String>,
    pub general_counters: Option<u32>,
    pub fixed_counters: Option<u32>,
    /// The layer that gives the bits comes first.
    parts: Vec<Part>,
}

/// One layer's rows for a section. A row is known by where it starts in the table.
#[derive(Debug)]
struct Part {
    table: Arc<Table>,
    place: Place,
    from_intel: bool,
}

/// Finds a row again, with no search.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowId {
    /// The part's address, which stays the same once its model is made.
    part: usize,
    start: u32,
}

/// One row of a table.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct VendorEvent<'a> {
    pub id: RowId,
    pub name: &'a str,
    pub terms: &'a str,
    pub counters: &'a str,
    pub period: &'a str,
    /// From the layer that gives the bits, then from the one that is known to have scales.
    flags: [&'a str; 2],
    pub description: &'a str,
    pub topic: &'a str,
    pub from_intel: bool,
}

impl<'a> VendorEvent<'a> {
    pub fn has(&self, flag: &str) -> bool {
        self.flags[0].len() >= flag.len() && self.flags[0].pieces(b' ').any(|word| word == flag)
    }

    pub fn value(&self, key: &str) -> Option<&'a str> {
        self.flags.iter().filter(|flags| flags.cut(b'=').is_some()).find_map(|flags| setting(flags, key))
    }

    pub fn sets(&self, field: &str) -> bool {
        self.terms.pieces(b',').any(|term| term.strip_prefix(field).is_some_and(|rest| rest.starts_with('=')))
    }
}

/// The value of `key=value` among words.
pub(super) fn setting<'a>(words: &'a str, key: &str) -> Option<&'a str> {
    words.pieces(b' ').find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
}

impl Model {
    /// `layers` has the highest rank first, and is not empty.
    pub(super) fn new(layers: Vec<(&Layer, Table)>) -> Self {
        let first = layers[0].0;
        let vendor = match first.architecture() {
            "x86" if first.cpu_ids().any(|id| id.contains("Intel")) => "intel",
            "x86" => "amd",
            "arm64" => "arm",
            other => other,
        };
        let mut sections: Vec<Section> = Vec::new();
        for (layer, table) in layers {
            let (table, from_intel) = (Arc::new(table), layer.is_from_intel());
            for place in index::places(&table.index) {
                let heading = table.text[place.text.clone()].line();
                let pmu = heading.pieces(b'\t').nth(1).unwrap_or_default();
                let setting = |key| heading.pieces(b'\t').find_map(|column| setting(column, key));
                let compat = setting("compat");
                let known =
                    sections.iter().position(|section| section.pmu == pmu && section.compat.as_deref() == compat);
                let index = known.unwrap_or_else(|| {
                    sections.push(Section {
                        pmu: pmu.to_owned(),
                        compat: compat.map(str::to_owned),
                        ..Section::default()
                    });
                    sections.len() - 1
                });
                let section = &mut sections[index];
                let count = |key| setting(key).and_then(|count| count.parse().ok());
                section.general_counters = section.general_counters.or(count("counters"));
                section.fixed_counters = section.fixed_counters.or(count("fixed"));
                section.parts.push(Part { table: Arc::clone(&table), place, from_intel });
            }
        }
        Self {
            name: first.model().to_owned(),
            vendor: vendor.to_owned(),
            sections: sections.into_iter().map(Arc::new).collect(),
        }
    }
}

impl Part {
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn text_from(&self, start: u32) -> &str {
        &self.table.text[start as usize..]
    }

    fn name(&self, row: u32) -> Option<&str> {
        self.text_from(row).cut(b'\t').map(|(name, _)| name)
    }

    /// The rows from the first whose name is not less than `name`.
    fn rows_from(&self, name: &str) -> &[u32] {
        let (rows, text) = (&self.table.index[self.place.rows.clone()], self.table.text.as_bytes());
        // The tab that ends a name is less than any of its letters, so it need not be looked for.
        &rows[rows.partition_point(|&row| &text[row as usize..] < name.as_bytes())..]
    }

    fn get(&self, name: &str) -> Option<VendorEvent<'_>> {
        let &row = self.rows_from(name).first()?;
        (self.name(row)? == name).then(|| self.parse(row))
    }

    fn names_starting<'a>(&'a self, prefix: &str) -> impl Iterator<Item = &'a str> {
        let names = self.rows_from(prefix).iter().filter_map(|&row| self.name(row));
        names.take_while(move |name| name.starts_with(prefix))
    }

    fn parse(&self, row: u32) -> VendorEvent<'_> {
        let topics = &self.table.index[self.place.topics.clone()];
        let topic = topics[..topics.partition_point(|&topic| topic < row)].last();
        let mut columns = self.text_from(row).line().pieces(b'\t');
        let mut next = || columns.next().unwrap_or_default();
        VendorEvent {
            id: RowId { part: self.address(), start: row },
            name: next(),
            terms: next(),
            counters: next(),
            period: next(),
            flags: [next(), ""],
            description: columns.rest(),
            topic: topic.map_or("", |&topic| self.text_from(topic).line()),
            from_intel: self.from_intel,
        }
    }
}

impl Section {
    /// Whether the section is for the PMU of this name, by perf's rule: the name may go on with an
    /// instance number, and a comma stands for a number in the middle, as in `hisi_sccl,ddrc`.
    pub fn is_for(&self, name: &str) -> bool {
        let mut rest = name;
        for piece in self.pmu.pieces(b',') {
            if rest.len() < name.len() {
                rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
                rest = rest.strip_prefix('_').unwrap_or(rest);
            }
            match rest.strip_prefix(piece) {
                Some(after) => rest = after,
                None => return false,
            }
        }
        let numbered = self.pmu.ends_with(|c: char| c.is_ascii_digit());
        rest.is_empty()
            || match rest.strip_prefix('_') {
                Some(suffix) => suffix.pieces(b'_').all(is_instance_suffix),
                None => !numbered && rest.pieces(b'_').all(|number| number.parse::<u32>().is_ok()),
            }
    }

    /// `name` is in lower case.
    pub fn get(&self, name: &str) -> Option<VendorEvent<'_>> {
        self.parts.iter().enumerate().find_map(|(rank, part)| Some(self.filled_in(part.get(name)?, rank)))
    }

    pub fn row(&self, id: RowId) -> Option<VendorEvent<'_>> {
        let rank = self.parts.iter().position(|part| part.address() == id.part)?;
        Some(self.filled_in(self.parts[rank].parse(id.start), rank))
    }

    pub fn name_of(&self, id: RowId) -> Option<&str> {
        self.parts.iter().find(|part| part.address() == id.part)?.name(id.start)
    }

    /// Adds what the layers below `rank` know of an event.
    #[inline]
    fn filled_in<'a>(&'a self, mut event: VendorEvent<'a>, rank: usize) -> VendorEvent<'a> {
        for lower in self.parts[rank + 1..].iter().filter_map(|part| part.get(event.name)) {
            if event.description.is_empty() {
                event.description = lower.description;
            }
            if event.topic.is_empty() {
                event.topic = lower.topic;
            }
            if !lower.from_intel {
                event.flags[1] = lower.flags[0];
            }
        }
        event
    }

    fn is_overruled(&self, name: &str, rank: usize) -> bool {
        self.parts[..rank].iter().any(|higher| higher.get(name).is_some())
    }

    /// Each once, in the order of [`Section::events`].
    pub fn names_starting<'a>(&'a self, prefix: &str) -> impl Iterator<Item = &'a str> {
        self.parts.iter().enumerate().flat_map(move |(rank, part)| {
            part.names_starting(prefix).filter(move |name| !self.is_overruled(name, rank))
        })
    }

    /// By name, and after them those that only a lower layer has.
    pub fn events(&self) -> impl Iterator<Item = VendorEvent<'_>> {
        self.parts.iter().enumerate().flat_map(move |(rank, part)| {
            let events = part.table.index[part.place.rows.clone()].iter().map(|&row| part.parse(row));
            events
                .filter(move |event| !self.is_overruled(event.name, rank))
                .map(move |event| self.filled_in(event, rank))
        })
    }

    /// No more than it has, and exact unless there are several layers.
    pub fn least_len(&self) -> usize {
        self.parts.first().map_or(0, |part| part.place.rows.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_is_for_its_own_instances_only() {
        let is_for = |pmu: &str, name| Section { pmu: pmu.to_owned(), ..Section::default() }.is_for(name);
        assert!(is_for("uncore_imc", "uncore_imc_11"));
        assert!(is_for("imx8_ddr", "imx8_ddr0"));
        assert!(is_for("hisi_sccl,ddrc", "hisi_sccl3_ddrc2"));
        assert!(is_for("hisi_sccl,l3c", "hisi_sccl3_l3c10"));
        assert!(!is_for("uncore_imc", "uncore_imc_free_running_0"));
        assert!(!is_for("uncore_cbox_1", "uncore_cbox_10"));
        assert!(!is_for("hisi_sccl,ddrc", "hisi_sccl3_hha2"));
    }
}
