//! One PMU, present or not, with the tables that apply to it.

use std::any::Any;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashMapExt};

use crate::bits::Layout;
use crate::cpu_list::CpuList;
use crate::machine::{Alias, Pmu, family_of};
use crate::tables;
use crate::tables::{CORE, Glossary, KnownPmu, Model, PfmPmu, RowId, Section, VendorEvent};
use crate::text::Cut;

/// All that the tables hold for one kind of core.
pub(crate) struct CpuTables {
    pub model: Arc<Model>,
    pub libpfm: Vec<PfmPmu>,
    renames: Vec<(&'static str, &'static str)>,
    glossary: OnceLock<Glossary>,
}

impl CpuTables {
    pub fn new(model: Arc<Model>) -> Arc<Self> {
        Arc::new(Self {
            libpfm: PfmPmu::of_model(&model.name),
            renames: KnownPmu::renames(&model),
            model,
            glossary: OnceLock::new(),
        })
    }

    /// The driver's name for a section's PMU, if it is not the table's.
    pub fn name_in_sysfs(&self, section: &Section) -> Option<&'static str> {
        self.renames.iter().find(|(table_name, _)| *table_name == section.pmu).map(|(_, name)| *name)
    }

    /// Whether any kernel has a section's events on PMUs of this family, which is not the table's name for them.
    pub fn is_renamed_to(&self, section: &Section, family: &str) -> bool {
        self.renames.iter().any(|&(table_name, name)| table_name == section.pmu && name == family)
    }

    pub fn glossary(&self) -> &Glossary {
        self.glossary.get_or_init(|| Glossary::for_vendor(&self.model.vendor))
    }
}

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

/// What [`PmuView::attachment`] can keep. The bounds are those of the public types that hold a view.
pub(crate) trait Attachment: Any + Send + Sync + UnwindSafe + RefUnwindSafe {}

/// A PMU as sysfs describes it, joined with what the tables know of it.
pub(crate) struct PmuView {
    pub name: String,
    /// The name less any instance number.
    pub family: String,
    /// How many instances the family has.
    pub family_size: usize,
    pub is_core: bool,
    pub presence: Presence,
    pub cpu: Option<Arc<CpuTables>>,
    /// The parts of the vendor's table that are for this PMU.
    pub sections: Vec<Arc<Section>>,
    /// For a core of a CPU that no table knows, the vendor that its id names.
    pub unlisted_vendor: Option<&'static str>,
    /// The note on where its layout comes from, once that has been worded.
    pub layout_note: OnceLock<Option<Arc<str>>>,
    known: OnceLock<Option<KnownPmu>>,
    libpfm: OnceLock<Vec<PfmPmu>>,
    usual_aliases: OnceLock<Vec<(&'static str, Alias)>>,
    /// For each first term of a vendor's row, such as `event=0xb7`, the other fields that such rows set.
    fields_by_code: OnceLock<HashMap<String, Vec<String>>>,
    attachment: OnceLock<Box<dyn Attachment>>,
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
        cpu: Option<Arc<CpuTables>>,
        sections: Vec<Arc<Section>>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            // `armv8_cortex_a53` and `armv8_pmuv3_1` are kinds of core, not instances of one.
            family: if is_core { name } else { family_of(name) }.to_owned(),
            family_size: 1,
            is_core,
            presence,
            cpu,
            sections,
            unlisted_vendor: None,
            layout_note: OnceLock::new(),
            known: OnceLock::new(),
            libpfm: OnceLock::new(),
            usual_aliases: OnceLock::new(),
            fields_by_code: OnceLock::new(),
            attachment: OnceLock::new(),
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

    /// Whether it is a kind of core of which the machine has none online.
    pub fn has_no_cpus(&self) -> bool {
        self.sysfs().is_some_and(Pmu::has_no_cpus)
    }

    pub fn is_of_other_cpu(&self) -> bool {
        matches!(self.presence, Presence::OtherCpu)
    }

    pub fn model(&self) -> Option<&Model> {
        self.cpu.as_ref().map(|cpu| &*cpu.model)
    }

    pub fn is_from(&self, vendor: &str) -> bool {
        self.model().is_some_and(|model| model.vendor == vendor) || self.unlisted_vendor == Some(vendor)
    }

    /// This goes by the format fields, so that it also holds for a CPU that no table knows.
    pub fn is_x86_core(&self) -> bool {
        self.is_core && self.layout().get("cmask").is_some()
    }

    /// Likewise by the format fields.
    pub fn is_riscv_core(&self) -> bool {
        self.is_core && self.layout().get("firmware").is_some()
    }

    /// Whether it is a core of Arm's standard driver, and sysfs lists the common events that it implements.
    pub fn is_arm_core(&self) -> bool {
        self.has_pmuv3_name() && self.alias_names().next().is_some()
    }

    pub fn has_pmuv3_name(&self) -> bool {
        self.is_core && self.name.starts_with("armv") && !self.name.starts_with("armv7")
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
            None if self.name == "cpu" || self.name == "cpu_core" => self.known()?.type_id,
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

    pub fn vendor_event(&self, name: &str) -> Option<VendorEvent<'_>> {
        self.sections.iter().find_map(|section| section.get(name))
    }

    /// Whether sysfs or the vendor's table has this lower-case, dotted name.
    pub fn has_event(&self, name: &str) -> bool {
        self.sections.iter().any(|section| section.has(name)) || self.alias(name).is_some()
    }

    /// Whether it is an instance of the same family with the same names and tables. It reads no event's file.
    pub fn has_same_events_as(&self, other: &Self) -> bool {
        let table = |pmu: &PfmPmu| Arc::as_ptr(&pmu.table);
        self.family == other.family
            && self.sections.iter().map(Arc::as_ptr).eq(other.sections.iter().map(Arc::as_ptr))
            && self.alias_names().eq(other.alias_names())
            && self.libpfm().iter().map(table).eq(other.libpfm().iter().map(table))
    }

    pub fn vendor_row(&self, id: RowId) -> Option<VendorEvent<'_>> {
        self.sections.iter().find_map(|section| section.row(id))
    }

    pub fn vendor_events(&self) -> impl Iterator<Item = VendorEvent<'_>> {
        self.sections.iter().flat_map(|section| section.events())
    }

    /// Whether a vendor's event with this code sets `field`.
    pub fn vendor_sets_field(&self, code: u64, field: &str) -> bool {
        let by_code = self.fields_by_code.get_or_init(|| {
            let mut by_code = HashMap::<_, Vec<String>>::new();
            for (first, others) in self.vendor_events().filter_map(|row| row.terms.cut(b',')) {
                let fields = by_code.entry(first.to_owned()).or_default();
                for (name, _) in others.pieces(b',').filter_map(|term| term.cut(b'=')) {
                    if !fields.iter().any(|known| known == name) {
                        fields.push(name.to_owned());
                    }
                }
            }
            by_code
        });
        by_code.get(&format!("event={code:#x}")).is_some_and(|fields| fields.iter().any(|known| known == field))
    }

    /// The lower-case, dotted names in sysfs and the vendor's table that start with `prefix`.
    pub fn names_starting<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let vendor = self.sections.iter().flat_map(move |section| section.names_starting(prefix));
        vendor.chain(self.alias_names().filter(move |name| name.starts_with(prefix)))
    }

    /// libpfm's PMUs for this one. Those that only add names come last.
    pub fn libpfm(&self) -> &[PfmPmu] {
        self.libpfm.get_or_init(|| {
            let Some(cpu) = self.cpu.as_ref().filter(|cpu| !cpu.libpfm.is_empty()) else {
                // Intel's architectural events are the same on every core, so they need no table of the CPU's own.
                return if self.is_core && self.is_from("intel") { PfmPmu::named("ix86arch") } else { Vec::new() };
            };
            let is_own =
                |pmu: &&PfmPmu| if pmu.sysfs_name.is_empty() { self.is_core } else { pmu.sysfs_name == self.name };
            let mut own: Vec<_> = cpu.libpfm.iter().filter(is_own).cloned().collect();
            if own.is_empty() {
                // libpfm may know fewer instances than a chip has, or number a PMU that sysfs does not.
                let is_sibling = |pmu: &&PfmPmu| {
                    pmu.sysfs_name.starts_with(&self.family) && family_of(pmu.sysfs_name) == self.family
                };
                own.extend(cpu.libpfm.iter().rfind(is_sibling).cloned());
            }
            own.sort_by_key(PfmPmu::only_adds_names);
            own
        })
    }

    /// A value that the layer above keeps with the PMU, made on first use. There is room for one type.
    pub fn attachment<T: Attachment + Default>(&self) -> &T {
        let kept: &dyn Any = self.attachment.get_or_init(|| Box::new(T::default())).as_ref();
        kept.downcast_ref().expect("a view has only one type of attachment")
    }
}
