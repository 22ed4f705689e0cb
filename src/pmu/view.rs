//! One PMU, present or not, with the tables that apply to it.

use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use crate::bits::{Alias, Field, Layout, Words};
use crate::cpu_list::CpuList;
use crate::family::family_of;
use crate::machine::Pmu;
use crate::tables;
use crate::tables::{
    CORE, Context, Draft, GenericMap, Glossary, KnownPmu, Model, PfmPmu, PoolWriter, Row, Rows, Section, compile,
    merged,
};
use crate::vendor::Vendor;

/// Whether the machine has a PMU.
#[derive(Clone)]
pub(crate) enum Presence {
    InSysfs(Arc<Pmu>),
    /// The tables know it for the machine's CPU, but sysfs does not have it.
    Absent,
    /// It is for a machine known only by its CPU id.
    Assumed,
    /// It belongs to another CPU than the machine's.
    OtherCpu,
}

/// Where one of a PMU's events is: in sysfs, among its [rows](PmuView::rows), or both.
pub(crate) struct Slot {
    pub row: Option<u32>,
    /// Boxed, since a server has thousands of slots, and few have one.
    pub alias: Option<Box<SlotAlias>>,
}

pub(crate) struct SlotAlias {
    pub name: String,
    /// The rows that only libpfm has, and that have the alias's bits.
    pub synonyms: Vec<usize>,
}

/// A PMU as sysfs describes it, joined with what the tables know of it.
pub(crate) struct PmuView {
    pub name: String,
    /// The name less any instance number.
    pub family: String,
    /// How many instances the family has.
    pub family_size: usize,
    pub is_core: bool,
    pub presence: Presence,
    pub cpu: Option<Arc<Model>>,
    /// The parts of the vendor's table that are for this PMU.
    pub sections: Vec<Arc<Section>>,
    /// For a core of a CPU that no table knows, the vendor that its id names.
    pub unlisted_vendor: Option<Vendor>,
    /// The note on where its layout comes from, once that has been worded.
    pub layout_note: OnceLock<Option<String>>,
    /// The sets of cores in `data/portable.tsv` that have it. `source/portable.rs` fills them in.
    pub named_sets: OnceLock<Vec<&'static str>>,
    /// The bits that its events start from. `source/trace_defaults.rs` fills them in.
    pub default_words: OnceLock<Words>,
    /// Its row among the drivers that have quirks. `quirks.rs` fills in this and the next two.
    pub(super) driver_row: OnceLock<Option<usize>>,
    pub(super) memory_latency_codes: OnceLock<[Option<u64>; 2]>,
    pub(super) privileged_fields: OnceLock<Vec<(Field, i32)>>,
    is_x86_core: OnceLock<bool>,
    fixed_type: OnceLock<Option<u32>>,
    generic_map: OnceLock<Option<GenericMap>>,
    known: OnceLock<Option<KnownPmu>>,
    libpfm: OnceLock<Vec<PfmPmu>>,
    usual_aliases: OnceLock<Vec<(&'static str, Alias)>>,
    rows: OnceLock<Rows>,
    /// What a listing has of it, and the bits of each of those. `source/inventory.rs` fills them in.
    pub slots: OnceLock<Vec<Slot>>,
    pub bits_of_slots: OnceLock<Vec<Option<Words>>>,
    pub fields_by_code: OnceLock<foldhash::HashSet<(u64, String)>>,
}

impl fmt::Debug for PmuView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl PmuView {
    pub fn new(
        name: &str,
        is_core: bool,
        presence: Presence,
        cpu: Option<Arc<Model>>,
        sections: Vec<Arc<Section>>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            // `armv8_cortex_a53` and `armv8_pmuv3_1` are core types, not instances of one.
            family: if is_core { name } else { family_of(name) }.to_owned(),
            family_size: 1,
            is_core,
            presence,
            cpu,
            sections,
            unlisted_vendor: None,
            layout_note: OnceLock::new(),
            named_sets: OnceLock::new(),
            default_words: OnceLock::new(),
            driver_row: OnceLock::new(),
            memory_latency_codes: OnceLock::new(),
            privileged_fields: OnceLock::new(),
            is_x86_core: OnceLock::new(),
            fixed_type: OnceLock::new(),
            generic_map: OnceLock::new(),
            known: OnceLock::new(),
            libpfm: OnceLock::new(),
            usual_aliases: OnceLock::new(),
            rows: OnceLock::new(),
            slots: OnceLock::new(),
            bits_of_slots: OnceLock::new(),
            fields_by_code: OnceLock::new(),
        }
    }

    /// An instance of the same family that sysfs does not have.
    pub fn missing_instance(&self, name: &str) -> Self {
        let presence = if self.sysfs().is_some() { Presence::Absent } else { self.presence.clone() };
        Self { family_size: usize::MAX, ..Self::new(name, false, presence, self.cpu.clone(), self.sections.clone()) }
    }

    pub fn sysfs(&self) -> Option<&Pmu> {
        match &self.presence {
            Presence::InSysfs(pmu) => Some(pmu),
            _ => None,
        }
    }

    /// False for a PMU whose files are too damaged to use.
    pub fn is_sound(&self) -> bool {
        self.sysfs().is_none_or(|pmu| pmu.identity().is_some())
    }

    /// Whether it is a core type of which the machine has none online.
    pub fn has_no_cpus(&self) -> bool {
        self.sysfs().is_some_and(Pmu::has_no_cpus)
    }

    pub fn is_of_other_cpu(&self) -> bool {
        matches!(self.presence, Presence::OtherCpu)
    }

    pub fn model(&self) -> Option<&Model> {
        self.cpu.as_deref()
    }

    pub fn vendor(&self) -> Option<Vendor> {
        self.model().and_then(|model| model.vendor).or(self.unlisted_vendor)
    }

    pub fn is_from(&self, vendor: Vendor) -> bool {
        self.vendor() == Some(vendor)
    }

    /// This goes by the format fields, so that it also holds for a CPU that no table knows.
    pub fn is_x86_core(&self) -> bool {
        self.is_core && *self.is_x86_core.get_or_init(|| self.layout().get("cmask").is_some())
    }

    /// Likewise by the format fields.
    pub fn is_riscv_core(&self) -> bool {
        self.is_core && !self.is_x86_core() && self.layout().get("firmware").is_some()
    }

    /// Whether it is a core of Arm's standard driver, and sysfs lists the common events that it implements.
    pub fn is_arm_core(&self) -> bool {
        self.has_pmuv3_name() && self.alias_names().next().is_some()
    }

    pub fn has_pmuv3_name(&self) -> bool {
        self.is_core && self.name.starts_with("armv") && !self.name.starts_with("armv7")
    }

    /// What Linux 7.3 counts for the generic events on this core.
    pub fn generic_map(&self) -> Option<&GenericMap> {
        let find = || {
            let mut names = vec![self.name.as_str()];
            names.extend(self.has_pmuv3_name().then_some("pmuv3"));
            names.extend(self.sysfs().is_none().then_some("not-in-sysfs"));
            GenericMap::find(self.model().map(|model| &**model), &names)
        };
        self.generic_map.get_or_init(find).as_ref()
    }

    /// What `data/layouts.tsv` says of the PMU.
    pub fn known(&self) -> Option<&KnownPmu> {
        let name_in_tables = match self.sections.first() {
            _ if self.is_core => CORE,
            Some(section) => family_of(&section.pmu),
            None => &self.family,
        };
        let find = || match self.model() {
            Some(model) => KnownPmu::find(model, name_in_tables),
            None => KnownPmu::unlisted_core(self.unlisted_vendor?),
        };
        self.known.get_or_init(find).as_ref()
    }

    pub fn type_id(&self) -> Option<u32> {
        match self.sysfs() {
            Some(pmu) => pmu.identity().map(|identity| identity.type_id),
            // On a hybrid CPU only the big cores' PMU has the fixed number.
            None if self.name == "cpu" || self.name == "cpu_core" => {
                *self.fixed_type.get_or_init(|| self.known()?.number("type"))
            }
            None => None,
        }
    }

    pub fn cpus(&self) -> Option<&CpuList> {
        self.sysfs()?.identity()?.cpus.as_ref()
    }

    pub fn layout(&self) -> &Layout {
        static NO_FIELDS: Layout = Layout::EMPTY;
        self.sysfs().map(Pmu::layout).or_else(|| self.known().map(KnownPmu::layout)).unwrap_or(&NO_FIELDS)
    }

    /// General and fixed counters, where a table or a driver states them.
    pub fn counters(&self) -> (Option<u32>, Option<u32>) {
        let listed = self.sections.iter().find(|section| section.general_counters.is_some());
        match (listed, self.known().filter(|_| !self.sections.is_empty())) {
            (Some(section), _) => (section.general_counters, section.fixed_counters),
            (None, Some(known)) => (known.number("counters"), known.number("fixed")),
            (None, None) => (None, None),
        }
    }

    /// The event that sysfs lists under this lower-case name.
    pub fn alias(&self, name: &str) -> Option<&Alias> {
        let usual = || self.usual_aliases().iter().find(|(own, _)| *own == name).map(|(_, alias)| alias);
        self.sysfs().and_then(|pmu| pmu.alias(name)).or_else(usual)
    }

    /// Whether an [alias](Self::alias) is one that sysfs lists, or would if it had the PMU.
    pub fn is_in_sysfs_by_name(&self, name: &str) -> bool {
        self.unlisted_vendor.is_none() || self.sysfs().is_some_and(|pmu| pmu.alias(name).is_some())
    }

    pub fn alias_with_code(&self, code: u64) -> Option<&Alias> {
        self.alias_names().filter_map(|name| self.alias(name)).find(|alias| alias.definition.words[0] == code)
    }

    /// Whether it has an alias of this name, which may prove damaged. It reads no event's file.
    pub fn lists_alias(&self, name: &str) -> bool {
        self.alias_names().any(|own| own == name)
    }

    pub fn alias_names(&self) -> impl Iterator<Item = &str> {
        let in_sysfs = self.sysfs().into_iter().flat_map(Pmu::alias_files).map(|file| file.name.as_str());
        in_sysfs.chain(self.usual_aliases().iter().map(|(name, _)| *name))
    }

    /// What the driver would list in sysfs, for a PMU that is not there. For a core that no table knows, what all of
    /// its vendor's have.
    fn usual_aliases(&self) -> &[(&'static str, Alias)] {
        match (self.sysfs(), self.model(), self.unlisted_vendor) {
            (_, _, Some(vendor)) => {
                self.usual_aliases.get_or_init(|| tables::unlisted_aliases(vendor, || self.layout()))
            }
            (None, Some(model), _) => {
                self.usual_aliases.get_or_init(|| tables::usual_aliases(model, &self.family, || self.layout()))
            }
            _ => &[],
        }
    }

    pub fn vendor_event(&self, name: &str) -> Option<Row<'_>> {
        self.sections.iter().find_map(|section| section.rows.find(name))
    }

    pub fn has_vendor_event(&self, name: &str) -> bool {
        self.sections.iter().any(|section| section.rows.has(name))
    }

    /// Whether sysfs or the vendor's table has this lower-case, dotted name.
    pub fn has_event(&self, name: &str) -> bool {
        self.has_vendor_event(name) || self.alias(name).is_some()
    }

    /// Whether it is an instance of the same family with the same names and tables. It reads no event's file.
    pub fn has_same_events_as(&self, other: &Self) -> bool {
        self.has_same_tables_as(other) && self.alias_names().eq(other.alias_names())
    }

    pub fn has_same_tables_as(&self, other: &Self) -> bool {
        let table = |pmu: &PfmPmu| Arc::as_ptr(&pmu.table);
        self.family == other.family
            && self.sections.iter().map(Arc::as_ptr).eq(other.sections.iter().map(Arc::as_ptr))
            && self.libpfm().iter().map(table).eq(other.libpfm().iter().map(table))
    }

    pub fn vendor_events(&self) -> impl Iterator<Item = Row<'_>> {
        self.sections.iter().flat_map(|section| section.rows.iter())
    }

    /// The vendor's events and those that only libpfm has, joined with the names of [`Self::libpfm`].
    pub fn rows(&self) -> &Rows {
        self.rows.get_or_init(|| {
            if self.sections.is_empty() && self.libpfm().is_empty() {
                return Rows::default();
            }
            if let [only] = &self.sections[..]
                && only.rows.are_joined_with(self.libpfm())
            {
                return only.rows.clone();
            }
            let (mut pool, drafts) = (PoolWriter::default(), merged(self.vendor_events().map(Draft::of)));
            let context = Context {
                libpfm: self.libpfm(),
                layout: self.built_in_layout(),
                describe: &|name| self.glossary().describe(name),
            };
            let offset = compile(&mut pool, &drafts, &context);
            Rows::at(&pool.finish().into(), offset)
        })
    }

    /// Where there is none, that of sysfs.
    pub fn built_in_layout(&self) -> &Layout {
        self.known().map_or_else(|| self.layout(), KnownPmu::layout)
    }

    pub fn glossary(&self) -> &Glossary {
        static GENERAL: LazyLock<Glossary> = LazyLock::new(|| Glossary::for_vendor(None));
        self.model().map_or_else(|| &*GENERAL, |model| model.tables.glossary())
    }

    /// The lower-case, dotted names in sysfs and the vendor's table that start with `prefix`.
    pub fn names_starting<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let vendor = self.sections.iter().flat_map(move |section| section.rows.names_starting(prefix));
        let in_sysfs = self.sysfs().into_iter().flat_map(move |pmu| pmu.alias_names_starting(prefix));
        let usual = self.usual_aliases().iter().map(|(name, _)| *name).filter(move |name| name.starts_with(prefix));
        vendor.chain(in_sysfs).chain(usual)
    }

    /// libpfm's PMUs for this one. Those that only add names come last.
    pub fn libpfm(&self) -> &[PfmPmu] {
        self.libpfm.get_or_init(|| {
            let Some(all) = self.model().map(|model| model.tables.libpfm()).filter(|all| !all.is_empty()) else {
                // Intel's architectural events are the same on every core, so they need no table of the CPU's own.
                return if self.is_core && self.is_from(Vendor::Intel) {
                    PfmPmu::named("ix86arch")
                } else {
                    Vec::new()
                };
            };
            PfmPmu::for_pmu(all, &self.name, self.is_core)
        })
    }
}
