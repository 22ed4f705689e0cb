//! One CPU model's vendor events, merged from its layers and indexed on first use.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::layer::{Layer, PERFMON};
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
    rows: OnceLock<Vec<Row>>,
    /// The first row of each name.
    by_name: OnceLock<HashTable<usize>>,
}

#[derive(Debug)]
struct Part {
    text: Arc<Cow<'static, str>>,
    range: Range<usize>,
    from_intel: bool,
}

#[derive(Debug)]
struct Row {
    part: usize,
    name: Range<usize>,
    end: usize,
    topic: Range<usize>,
}

/// One row of a table.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct VendorEvent<'a> {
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
        self.flags[0].pieces(b' ').any(|word| word == flag)
    }

    pub fn value(&self, key: &str) -> Option<&'a str> {
        self.flags.iter().filter(|flags| flags.bytes().any(|byte| byte == b'=')).find_map(|flags| setting(flags, key))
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
    pub(super) fn new(layers: Vec<(&Layer, Cow<'static, str>)>) -> Self {
        let first = layers[0].0;
        let vendor = match first.architecture.as_str() {
            "x86" if first.cpu_ids.iter().any(|id| id.contains("Intel")) => "intel",
            "x86" => "amd",
            "arm64" => "arm",
            other => other,
        };
        let mut sections: Vec<Section> = Vec::new();
        for (layer, text) in layers {
            let text = Arc::new(text);
            let starts: Vec<_> = memchr::memmem::find_iter(text.as_bytes(), "@pmu\t")
                .filter(|&start| start == 0 || text.as_bytes()[start - 1] == b'\n')
                .chain([text.len()])
                .collect();
            for bounds in starts.windows(2) {
                let heading = text[bounds[0]..bounds[1]].pieces(b'\n').next().unwrap_or_default();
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
                section.parts.push(Part {
                    text: Arc::clone(&text),
                    range: bounds[0]..bounds[1],
                    from_intel: layer.source == PERFMON,
                });
            }
        }
        Self {
            name: first.model.clone(),
            vendor: vendor.to_owned(),
            sections: sections.into_iter().map(Arc::new).collect(),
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

    fn rows(&self) -> &[Row] {
        self.rows.get_or_init(|| {
            let mut rows = Vec::new();
            for (index, part) in self.parts.iter().enumerate() {
                let (mut start, mut topic) = (part.range.start, 0..0);
                for line in part.text[part.range.clone()].pieces(b'\n') {
                    let end = start + line.len();
                    match line.cut(b'\t') {
                        Some(("@topic", name)) => topic = end - name.len()..end,
                        Some((name, _)) if !name.starts_with('@') => {
                            rows.push(Row { part: index, name: start..start + name.len(), end, topic: topic.clone() });
                        }
                        _ => {}
                    }
                    start = end + 1;
                }
            }
            // Stable, so that of the rows with one name the first is from the highest layer.
            rows.sort_by(|a, b| self.name_of(a).cmp(self.name_of(b)));
            rows
        })
    }

    fn name_of(&self, row: &Row) -> &str {
        &self.parts[row.part].text[row.name.clone()]
    }

    /// The rows from the first whose name is not less than `name`.
    fn rows_from(&self, name: &str) -> &[Row] {
        let rows = self.rows();
        &rows[rows.partition_point(|row| self.name_of(row) < name)..]
    }

    /// Merges the rows at the start of `rows` that share a name.
    fn merge(&self, rows: &[Row]) -> VendorEvent<'_> {
        let mut event = self.parse(&rows[0]);
        let rows = if self.parts.len() == 1 { &rows[..1] } else { rows };
        for lower in rows[1..].iter().take_while(|row| self.name_of(row) == event.name).map(|row| self.parse(row)) {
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

    fn parse(&self, row: &Row) -> VendorEvent<'_> {
        let part = &self.parts[row.part];
        let mut columns = part.text[row.name.end + 1..row.end].pieces(b'\t');
        let mut next = || columns.next().unwrap_or_default();
        VendorEvent {
            name: self.name_of(row),
            terms: next(),
            counters: next(),
            period: next(),
            flags: [next(), ""],
            description: columns.rest(),
            topic: &part.text[row.topic.clone()],
            from_intel: part.from_intel,
        }
    }

    /// `name` is in lower case.
    pub fn get(&self, name: &str) -> Option<VendorEvent<'_>> {
        let rows = self.rows();
        let hash = |name: &str| FxBuildHasher.hash_one(name);
        let by_name = self.by_name.get_or_init(|| {
            let mut table = HashTable::with_capacity(rows.len());
            for first in
                (0..rows.len()).filter(|&row| row == 0 || self.name_of(&rows[row - 1]) != self.name_of(&rows[row]))
            {
                table.insert_unique(hash(self.name_of(&rows[first])), first, |&row| hash(self.name_of(&rows[row])));
            }
            table
        });
        by_name.find(hash(name), |&row| self.name_of(&rows[row]) == name).map(|&first| self.merge(&rows[first..]))
    }

    pub fn names_starting<'a>(&'a self, prefix: &str) -> impl Iterator<Item = &'a str> {
        self.rows_from(prefix).iter().map(|row| self.name_of(row)).take_while(move |name| name.starts_with(prefix))
    }

    pub fn len(&self) -> usize {
        self.rows().len()
    }

    /// Sorted by name.
    pub fn events(&self) -> impl Iterator<Item = VendorEvent<'_>> {
        self.rows().chunk_by(|a, b| self.name_of(a) == self.name_of(b)).map(|rows| self.merge(rows))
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
