//! One CPU model's vendor events, merged from its layers.

use std::sync::Arc;

use super::caveats::{self, Caveat};
use super::index;
use super::index::Span;
use super::layer::{Layer, Table};
use crate::machine::is_instance_suffix;
use crate::text::{Cut, before, first_line, setting};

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
    span: Span,
    from_intel: bool,
    is_built_in: bool,
}

/// Where a row is, so that it can be read again with no search.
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
    /// The flags of the layer that gives the bits, then the kernel's, since Intel's files have no scales.
    flags: [&'a str; 2],
    pub description: &'a str,
    pub topic: &'a str,
    /// The flags of the built-in row, if the terms are that row's.
    built_in_flags: Option<&'a str>,
    from_intel: bool,
}

impl<'a> VendorEvent<'a> {
    #[inline]
    pub fn has(&self, flag: &str) -> bool {
        let flags = self.flags[0];
        flags.len() >= flag.len() && flags.pieces(b' ').any(|word| word == flag)
    }

    pub fn value(&self, key: &str) -> Option<&'a str> {
        self.flags.iter().filter(|flags| !flags.is_empty()).find_map(|flags| setting(flags, key))
    }

    pub fn caveats(&self) -> impl Iterator<Item = Caveat> {
        caveats::in_flags(self.built_in_flags.unwrap_or_default())
    }

    /// Whether only an imported kernel table vouches for the terms.
    pub fn is_from_kernel_import(&self) -> bool {
        self.built_in_flags.is_none() && !self.from_intel
    }

    /// Whether this is a built-in row that has these terms, or that corrects them.
    fn supersedes(&self, terms: &str) -> bool {
        let Some(flags) = self.built_in_flags else { return false };
        self.terms == terms || flags.split(' ').any(|flag| flag.strip_prefix("was=") == Some(terms))
    }

    pub fn sets(&self, field: &str) -> bool {
        self.terms.pieces(b',').any(|term| term.strip_prefix(field).is_some_and(|rest| rest.starts_with('=')))
    }
}

impl Model {
    /// Whether a list of models in a file of `data/` has this one, by its name or as `@vendor`.
    pub fn is_among(&self, models: &str) -> bool {
        models.pieces(b' ').any(|name| name == self.name || name.strip_prefix('@') == Some(&self.vendor))
    }

    /// `layers` has the highest rank first. `None` if there are none.
    pub(super) fn new(layers: Vec<(&Layer, Table)>) -> Option<Self> {
        let first = layers.first()?.0;
        let vendor = match first.architecture() {
            "x86" if first.cpu_ids().any(|id| id.contains("Intel")) => "intel",
            "x86" => "amd",
            "arm64" => "arm",
            other => other,
        };
        let mut sections = Vec::new();
        for (layer, table) in layers {
            let (table, from_intel, is_built_in) = (Arc::new(table), layer.is_from_intel(), !layer.is_imported());
            for span in index::spans(&table.index) {
                add_part(&mut sections, Part { table: Arc::clone(&table), span, from_intel, is_built_in });
            }
        }
        let sections = sections.into_iter().map(Arc::new).collect();
        Some(Self { name: first.model().to_owned(), vendor: vendor.to_owned(), sections })
    }
}

/// Adds the part to the section that its heading names, which is made if it is new.
fn add_part(sections: &mut Vec<Section>, part: Part) {
    let heading = before(&part.table.text[part.span.text.clone()], b'\n');
    let pmu = heading.pieces(b'\t').nth(1).unwrap_or_default();
    let setting = |key| heading.pieces(b'\t').find_map(|column| setting(column, key));
    let compat = setting("compat");
    let known = sections.iter().position(|section| section.pmu == pmu && section.compat.as_deref() == compat);
    let index = known.unwrap_or(sections.len());
    if known.is_none() {
        sections.push(Section { pmu: pmu.to_owned(), compat: compat.map(str::to_owned), ..Section::default() });
    }
    let section = &mut sections[index];
    let count = |key| setting(key).and_then(|count| count.parse().ok());
    section.general_counters = section.general_counters.or(count("counters"));
    section.fixed_counters = section.fixed_counters.or(count("fixed"));
    section.parts.push(part);
}

impl Part {
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn text_from(&self, start: u32) -> &str {
        &self.table.text[start as usize..]
    }

    fn name(&self, row: u32) -> &str {
        before(self.text_from(row), b'\t')
    }

    /// The rows from the first whose name is not less than `name`.
    fn rows_from(&self, name: &str) -> &[u32] {
        let (rows, text) = (&self.table.index[self.span.rows.clone()], self.table.text.as_bytes());
        // The tab that ends a name is less than any of its letters, so it need not be looked for.
        &rows[rows.partition_point(|&row| &text[row as usize..] < name.as_bytes())..]
    }

    fn find(&self, name: &str) -> Option<u32> {
        self.rows_from(name).first().copied().filter(|&row| self.name(row) == name)
    }

    fn get(&self, name: &str) -> Option<VendorEvent<'_>> {
        self.find(name).map(|row| self.parse(row))
    }

    fn rows_starting(&self, prefix: &str) -> impl Iterator<Item = u32> {
        self.rows_from(prefix)
            .iter()
            .copied()
            .take_while(move |&row| prefix.is_empty() || self.name(row).starts_with(prefix))
    }

    fn parse(&self, row: u32) -> VendorEvent<'_> {
        let topics = &self.table.index[self.span.topics.clone()];
        let topic = topics[..topics.partition_point(|&topic| topic < row)].last();
        let mut columns = first_line(self.text_from(row)).pieces(b'\t');
        let mut next = || columns.next().unwrap_or_default();
        let (name, terms, counters, period, flags) = (next(), next(), next(), next(), next());
        VendorEvent {
            id: RowId { part: self.address(), start: row },
            name,
            terms,
            counters,
            period,
            flags: [flags, ""],
            description: next(),
            topic: topic.map_or("", |&topic| before(self.text_from(topic), b'\n')),
            built_in_flags: self.is_built_in.then_some(flags),
            from_intel: self.from_intel,
        }
    }
}

impl Section {
    pub fn is_for_a_core(&self) -> bool {
        self.pmu == CORE || self.pmu == "cpum_cf" || self.pmu.starts_with("cpu_")
    }

    pub fn is_for(&self, name: &str) -> bool {
        is_for_pmu(&self.pmu, name)
    }

    /// `name` is in lower case.
    pub fn get(&self, name: &str) -> Option<VendorEvent<'_>> {
        self.parts.iter().enumerate().find_map(|(rank, part)| Some(self.filled_in(part.get(name)?, rank)))
    }

    pub fn has(&self, name: &str) -> bool {
        self.parts.iter().any(|part| part.find(name).is_some())
    }

    pub fn is_built_in(&self) -> bool {
        self.parts.iter().all(|part| part.is_built_in)
    }

    pub fn row(&self, id: RowId) -> Option<VendorEvent<'_>> {
        let rank = self.parts.iter().position(|part| part.address() == id.part)?;
        Some(self.filled_in(self.parts[rank].parse(id.start), rank))
    }

    pub fn name_of(&self, id: RowId) -> Option<&str> {
        self.parts.iter().find(|part| part.address() == id.part).map(|part| part.name(id.start))
    }

    /// Adds what the layers below `rank` know of an event.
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
            if lower.supersedes(event.terms) {
                (event.terms, event.built_in_flags) = (lower.terms, lower.built_in_flags);
            }
        }
        event
    }

    /// The row of each event whose name starts with `prefix`, sorted by name. It is the row of the
    /// highest layer that has the event, and comes with that layer's rank.
    fn rows_starting<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (usize, u32)> {
        let in_each_part =
            move |(rank, part): (usize, &'a Part)| part.rows_starting(prefix).map(move |row| (rank, row));
        let mut in_order = self.parts.iter().enumerate().flat_map(in_each_part);
        let mut rows = Vec::new();
        // The rows of one layer are sorted already, and a caller often wants only the first.
        if self.parts.len() > 1 {
            rows.extend(in_order.by_ref().map(|(rank, row)| (self.parts[rank].name(row), rank, row)));
            rows.sort_by_key(|(name, ..)| *name);
            rows.dedup_by_key(|(name, ..)| *name);
        }
        rows.into_iter().map(|(_, rank, row)| (rank, row)).chain(in_order)
    }

    /// The names that start with `prefix`, sorted.
    pub fn names_starting<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.rows_starting(prefix).map(|(rank, row)| self.parts[rank].name(row))
    }

    /// How many rows the layer that gives the bits has.
    pub fn row_count(&self) -> usize {
        self.parts.first().map_or(0, |part| part.span.rows.len())
    }

    /// The terms of each of [`Self::events`]. Where one layer has them, the rest of a row is not read.
    pub fn terms(&self) -> impl Iterator<Item = (RowId, &str)> {
        self.rows_starting("").map(|(rank, row)| {
            let part = &self.parts[rank];
            let terms = match self.parts.len() {
                1 => first_line(part.text_from(row)).pieces(b'\t').nth(1).unwrap_or_default(),
                _ => self.filled_in(part.parse(row), rank).terms,
            };
            (RowId { part: part.address(), start: row }, terms)
        })
    }

    /// The events, sorted by name.
    pub fn events(&self) -> impl Iterator<Item = VendorEvent<'_>> {
        self.rows_starting("").map(|(rank, row)| self.filled_in(self.parts[rank].parse(row), rank))
    }
}

/// Whether a table's name for a PMU stands for this name in sysfs, by perf's rule: the name may go on
/// with an instance number, and a comma stands for a number in the middle, as in `hisi_sccl,ddrc`.
pub(crate) fn is_for_pmu(in_table: &str, name: &str) -> bool {
    let mut rest = name;
    for piece in in_table.pieces(b',') {
        if rest.len() < name.len() {
            rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
            rest = rest.strip_prefix('_').unwrap_or(rest);
        }
        match rest.strip_prefix(piece) {
            Some(after) => rest = after,
            None => return false,
        }
    }
    let numbered = in_table.ends_with(|c: char| c.is_ascii_digit());
    rest.is_empty()
        || match rest.strip_prefix('_') {
            Some(suffix) => suffix.pieces(b'_').all(is_instance_suffix),
            None => !numbered && rest.pieces(b'_').all(|number| number.parse::<u32>().is_ok()),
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
