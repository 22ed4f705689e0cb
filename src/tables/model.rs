//! One CPU model's vendor events, merged from its layers.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use super::cpu_tables::{CpuTables, is_a_core};
use super::layer::{Layer, Table};
use super::layouts::ModelName;
use super::rows::{Draft, Heading, Origin, PoolWriter, Rows, merged, sections_in};
use crate::family::is_for_pmu;

#[derive(Debug)]
pub(crate) struct Model {
    pub tables: Arc<CpuTables>,
    pub sections: Vec<Arc<Section>>,
}

/// The events of one PMU.
#[derive(Debug)]
pub(crate) struct Section {
    pub pmu: String,
    /// A pattern for the PMU's `identifier` file, in a system-on-chip's table.
    pub compat: Option<String>,
    pub general_counters: Option<u32>,
    pub fixed_counters: Option<u32>,
    tables: Arc<CpuTables>,
    /// The layer that gives the bits comes first.
    parts: Vec<Part>,
    /// Those of the parts together, if any is imported.
    compiled: OnceLock<Rows>,
}

/// What one layer has for a section.
#[derive(Debug)]
enum Part {
    BuiltIn(Rows),
    Imported { table: Arc<String>, text: Range<usize>, origin: Origin },
}

impl Deref for Model {
    type Target = ModelName;

    fn deref(&self) -> &ModelName {
        &self.tables.model
    }
}

impl Model {
    /// `layers` has the highest rank first. `None` if there are none.
    pub(super) fn new(layers: Vec<(&Layer, Table)>) -> Option<Self> {
        let first = layers.first()?.0;
        let tables = Arc::new(CpuTables::new(first.model(), first.architecture(), first.cpu_ids()));
        let mut sections = Vec::new();
        for (layer, table) in layers {
            match table {
                Table::BuiltIn(built_in) => {
                    built_in
                        .into_iter()
                        .for_each(|(heading, rows)| add_part(&mut sections, &tables, heading, Part::BuiltIn(rows)));
                }
                Table::Imported(table) => {
                    let (table, origin) = (
                        Arc::new(table),
                        if layer.is_from_intel() { Origin::IntelImport } else { Origin::KernelImport },
                    );
                    for (heading, text) in sections_in(&table) {
                        let start = text.as_ptr().addr() - table.as_ptr().addr();
                        let part =
                            Part::Imported { table: Arc::clone(&table), text: start..start + text.len(), origin };
                        add_part(&mut sections, &tables, heading, part);
                    }
                }
            }
        }
        Some(Self { tables, sections: sections.into_iter().map(Arc::new).collect() })
    }
}

/// Adds the part to the section that its heading names, which is made if it is new.
fn add_part(sections: &mut Vec<Section>, tables: &Arc<CpuTables>, heading: Heading<'_>, part: Part) {
    let (pmu, compat) = (heading.pmu(), heading.setting("compat"));
    let known = sections.iter().position(|section| section.pmu == pmu && section.compat.as_deref() == compat);
    let index = known.unwrap_or(sections.len());
    if known.is_none() {
        let (general_counters, fixed_counters, parts, compiled) = Default::default();
        let (pmu, compat, tables) = (pmu.to_owned(), compat.map(str::to_owned), Arc::clone(tables));
        sections.push(Section { pmu, compat, general_counters, fixed_counters, tables, parts, compiled });
    }
    let section = &mut sections[index];
    let count = |key| heading.setting(key).and_then(|count| count.parse().ok());
    section.general_counters = section.general_counters.or(count("counters"));
    section.fixed_counters = section.fixed_counters.or(count("fixed"));
    section.parts.push(part);
}

impl Section {
    pub fn is_for_a_core(&self) -> bool {
        is_a_core(&self.pmu)
    }

    pub fn is_for(&self, name: &str) -> bool {
        is_for_pmu(&self.pmu, name)
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.parts[..], [Part::BuiltIn(_)])
    }

    pub fn rows(&self) -> &Rows {
        if let [Part::BuiltIn(rows)] = &self.parts[..] {
            return rows;
        }
        self.compiled.get_or_init(|| {
            let mut pool = PoolWriter::default();
            let offset = self.tables.compile_section(&mut pool, &self.pmu, &merged(self.drafts()));
            Rows::at(&pool.finish().into(), offset)
        })
    }

    /// Those of each layer, the highest first.
    pub fn drafts(&self) -> impl Iterator<Item = Draft<'_>> {
        self.parts.iter().flat_map(|part| -> Box<dyn Iterator<Item = Draft<'_>>> {
            match part {
                Part::BuiltIn(rows) => Box::new(rows.iter().map(Draft::of)),
                Part::Imported { table, text, origin } => Box::new(Draft::all_in(&table[text.clone()], *origin)),
            }
        })
    }
}
