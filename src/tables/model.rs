//! One CPU model's vendor events.

use std::ops::Deref;
use std::sync::Arc;

use super::cpu_tables::{CpuTables, is_a_core};
use super::layouts::ModelName;
use super::rows::{Heading, Rows};
use crate::family::is_for_pmu;

#[derive(Debug)]
pub(crate) struct Model {
    pub tables: CpuTables,
    pub sections: Vec<Arc<Section>>,
    /// Whether an import adds to it.
    pub is_imported: bool,
}

/// The events of one PMU.
#[derive(Debug)]
pub(crate) struct Section {
    pub pmu: String,
    /// A pattern for the PMU's `identifier` file, in a system-on-chip's table.
    pub compat: Option<String>,
    pub general_counters: Option<u32>,
    pub fixed_counters: Option<u32>,
    pub rows: Rows,
}

impl Deref for Model {
    type Target = ModelName;

    fn deref(&self) -> &ModelName {
        &self.tables.model
    }
}

impl Section {
    pub(super) fn new((heading, rows): (Heading<'_>, Rows)) -> Arc<Self> {
        let [general_counters, fixed_counters] = ["counters", "fixed"].map(|key| heading.setting(key)?.parse().ok());
        let (pmu, compat) = (heading.pmu().to_owned(), heading.setting("compat").map(str::to_owned));
        Arc::new(Self { pmu, compat, general_counters, fixed_counters, rows })
    }

    pub fn is_for_a_core(&self) -> bool {
        is_a_core(&self.pmu)
    }

    pub fn is_for(&self, name: &str) -> bool {
        is_for_pmu(&self.pmu, name)
    }
}
