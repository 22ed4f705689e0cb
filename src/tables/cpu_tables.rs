//! What the rows of a CPU model's PMUs depend on, besides the vendor's table.

use std::sync::OnceLock;

use super::glossary::Glossary;
use super::layouts::{CORE, KnownPmu, ModelName};
use super::libpfm::PfmPmu;
use super::pool::PoolWriter;
use super::rows::{Context, Draft, Heading, compile, merged};
use crate::bits::Layout;
use crate::family::family_of;
use crate::vendor::Vendor;

#[derive(Debug)]
pub(crate) struct CpuTables {
    pub model: ModelName,
    libpfm: OnceLock<Vec<PfmPmu>>,
    renames: OnceLock<Vec<(&'static str, &'static str)>>,
    glossary: OnceLock<Glossary>,
}

impl CpuTables {
    /// The last two are from the model's row of an index.
    pub fn new<'a>(name: &str, architecture: &str, mut cpu_ids: impl Iterator<Item = &'a str>) -> Self {
        let vendor = match architecture {
            "x86" if cpu_ids.any(|id| id.contains("Intel")) => Some(Vendor::Intel),
            "x86" => Some(Vendor::Amd),
            "arm64" => Some(Vendor::Arm),
            other => Vendor::from_key(other),
        };
        let model = ModelName { name: name.to_owned(), vendor };
        Self { model, libpfm: OnceLock::new(), renames: OnceLock::new(), glossary: OnceLock::new() }
    }

    pub fn libpfm(&self) -> &[PfmPmu] {
        self.libpfm.get_or_init(|| PfmPmu::of_model(&self.model.name))
    }

    /// The drivers' names for a PMU of the table, where they are not the table's. That of today's kernels comes first.
    pub fn names_in_sysfs(&self, pmu: &str) -> impl Iterator<Item = &'static str> {
        let renames = self.renames.get_or_init(|| KnownPmu::renames(&self.model));
        renames.iter().filter(move |(in_table, _)| *in_table == pmu).map(|(_, name)| *name)
    }

    pub fn glossary(&self) -> &Glossary {
        self.glossary.get_or_init(|| Glossary::for_vendor(self.model.vendor))
    }

    /// Compiles the sections of the model's tables, of which the one that gives the bits comes first. Gives the offset of
    /// the record that [`sections_at`](super::rows::sections_at) reads.
    pub fn compile<'a>(
        &self,
        pool: &mut PoolWriter,
        parts: impl Iterator<Item = (Heading<'a>, Vec<Draft<'a>>)>,
    ) -> usize {
        let mut sections: Vec<(Heading<'_>, String, Vec<_>)> = Vec::new();
        let key = |heading: Heading<'a>| (heading.pmu(), heading.setting("compat"));
        for (heading, mut drafts) in parts {
            match sections.iter_mut().find(|(first, ..)| key(*first) == key(heading)) {
                Some((_, headings, all)) => {
                    // Of two settings with one name, the first counts.
                    headings.extend(["\t", heading.0]);
                    all.append(&mut drafts);
                }
                None => sections.push((heading, heading.0.to_owned(), drafts)),
            }
        }
        let mut record = Vec::new();
        pool.size(&mut record, sections.len());
        for (first, headings, drafts) in sections {
            let rows = self.compile_section(pool, first.pmu(), &merged(drafts.into_iter()));
            pool.text(&mut record, &headings);
            pool.size(&mut record, rows);
        }
        pool.add(&record)
    }

    /// The rows are joined with the libpfm PMUs that `pmu` usually has.
    fn compile_section(&self, pool: &mut PoolWriter, pmu: &str, drafts: &[Draft<'_>]) -> usize {
        let (is_core, name) = (is_a_core(pmu), self.names_in_sysfs(pmu).next().unwrap_or(pmu));
        let known = KnownPmu::find(&self.model, if is_core { CORE } else { family_of(pmu) });
        let (libpfm, no_fields) =
            (PfmPmu::for_pmu(self.libpfm(), if pmu == CORE { "cpu" } else { name }, is_core), Layout::EMPTY);
        let layout = known.as_ref().map_or(&no_fields, KnownPmu::layout);
        compile(pool, drafts, &Context { libpfm: &libpfm, layout, describe: &|name| self.glossary().describe(name) })
    }
}

/// Whether a table's name for a PMU is that of a core's.
pub(crate) fn is_a_core(pmu: &str) -> bool {
    pmu == CORE || pmu == "cpum_cf" || pmu.starts_with("cpu_")
}
