//! PMUs and the names of their events, for a caller that builds its own listing a little at a time.

use std::cmp::Reverse;
use std::sync::Arc;

use super::base::Catalog;
use super::event::{description_of, precise_support};
use crate::attr::Attr;
use crate::bits::Field;
use crate::cpu_list::CpuList;
use crate::encoding::{Context, Encoding, Resolved};
use crate::machine::Tracefs;
use crate::pmu::{PmuKind, PmuView, Presence, Support};
use crate::source::{EnergyDomain, Generic, Portable, order, sysfs};
use crate::tables::{LibpfmPmu, Row};
use crate::text::{before, joined};
use crate::vendor::Vendor;

/// One instance of a PMU. Unlike a [`PmuInfo`](crate::report::PmuInfo) it reads no file, and encodes no event, until asked.
///
/// Two are equal if they are the same instance in the same catalog.
///
/// ```
/// # use lspmu::{Catalog, Machine, Tables};
/// let catalog = Catalog::new(Machine::builder().cpu("amdzen4").build()?, Tables::built_in())?;
/// let core = &catalog.outlines()[0];
/// assert_eq!(core.libpfm()[0].name(), "amd64_fam19h_zen4");
/// assert!(core.event_names().contains(&"ex_ret_instr"));
/// assert_eq!(catalog.outline_of_event(core, "ex_ret_instr", "").words, Some([0xc0, 0, 0, 0, 0]));
/// # Ok::<(), lspmu::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PmuOutline(pub(super) Arc<PmuView>);

impl PartialEq for PmuOutline {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for PmuOutline {}

impl PmuOutline {
    /// Its name in sysfs.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What it watches.
    pub fn kind(&self) -> PmuKind {
        self.0.kind()
    }

    /// Whether its [kind](Self::kind) is [`PmuKind::Core`]. This reads no file.
    pub fn is_core(&self) -> bool {
        self.0.is_core
    }

    /// Whether sysfs has it.
    pub fn is_in_sysfs(&self) -> bool {
        matches!(self.0.presence, Presence::InSysfs(_))
    }

    /// Whether it belongs to another CPU than the machine's.
    pub fn is_of_other_cpu(&self) -> bool {
        self.0.is_of_other_cpu()
    }

    /// Its type number, if that is fixed or sysfs has it.
    pub fn type_id(&self) -> Option<u32> {
        self.0.type_id()
    }

    /// Its `cpus` or `cpumask`.
    pub fn cpus(&self) -> Option<&CpuList> {
        self.0.cpus()
    }

    /// The name of the table that its events come from.
    pub fn model(&self) -> Option<&str> {
        self.0.model().map(|model| model.name.as_str())
    }

    /// Who designed the CPU.
    pub fn vendor(&self) -> Option<Vendor> {
        self.0.vendor()
    }

    /// Its general-purpose and its fixed-function counters, where a table says, or else as many as its events name.
    pub fn counters(&self) -> (Option<u32>, Option<u32>) {
        let named = |prefix: &str| {
            let last_of =
                |row: Row<'_>| row.counters.strip_prefix(prefix)?.rsplit([',', '-']).next()?.parse::<u32>().ok();
            self.0.vendor_events().filter_map(last_of).max().map(|last| last + 1)
        };
        match self.0.counters() {
            (None, _) if self.0.is_core => (named(""), named("fixed")),
            stated => stated,
        }
    }

    /// Its format fields.
    pub fn fields(&self) -> &[Field] {
        self.0.layout().fields()
    }

    /// Whether its driver is known to take the exclude bits as they are. Most others refuse an attr that has any.
    pub fn takes_exclude_bits(&self) -> bool {
        // IBS takes them only together with its software filter.
        self.0.quirks().tells_modes == Support::Yes && !self.0.name.starts_with("ibs_")
    }

    /// libpfm's PMUs whose events it has. The [shared](LibpfmPmu::is_shared) ones come last.
    ///
    /// An instance that libpfm has no name for gets the PMU of another instance.
    pub fn libpfm(&self) -> Vec<LibpfmPmu> {
        self.0.libpfm().iter().cloned().map(LibpfmPmu).collect()
    }

    /// Whether libpfm's PMU stands for this instance, and no other. Where a CPU has one, either may lack its number.
    pub fn is_all_of(&self, pmu: &LibpfmPmu) -> bool {
        let (view, name) = (&self.0, pmu.0.sysfs_name);
        name == view.name || name.strip_suffix("_0") == Some(&view.name) || name == view.family && view.family_size == 1
    }

    /// Whether it is an instance of the same family, with the same [names](Self::event_names) and tables.
    pub fn has_same_events_as(&self, other: &Self) -> bool {
        // Intel's driver gives every box of a type the one `events` folder (`uncore_type_init`).
        match self.0.name.starts_with("uncore_") {
            true => self.0.has_same_tables_as(&other.0),
            false => self.0.has_same_events_as(&other.0),
        }
    }

    /// The events of sysfs and the vendor's table, sorted. They are in lower case, and have no unit masks.
    pub fn event_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for name in self.0.sections.iter().flat_map(|section| section.rows.names()).chain(sysfs::names(&self.0)) {
            let has_last = |last: &&str| name.strip_prefix(*last).is_some_and(|rest| rest.starts_with('.'));
            if !names.last().is_some_and(has_last) {
                names.push(before(name, b'.'));
            }
        }
        sorted_once_each(names)
    }

    /// The unit masks that those have for an event, sorted and in lower case.
    pub fn unit_masks_of(&self, event: &str) -> Vec<String> {
        let mut prefix = joined([event, "."]);
        prefix.make_ascii_lowercase();
        let masks = sorted_once_each(self.0.names_starting(&prefix).map(|name| &name[prefix.len()..]).collect());
        masks.into_iter().map(str::to_owned).collect()
    }
}

/// The row that has the bits of libpfm's `EVENT[:UMASK]`.
fn row_of_libpfm_name<'v>(view: &'v PmuView, event: &str, umask: &str) -> Option<Row<'v>> {
    let (rows, libpfm) = ((!view.sections.is_empty()).then(|| view.rows())?, view.libpfm());
    let (position, _) = libpfm.iter().find_map(|table| rows.with_libpfm_name(libpfm, table, event, umask))?;
    Some(rows.get(position))
}

fn sorted_once_each(mut names: Vec<&str>) -> Vec<&str> {
    names.sort_unstable();
    names.dedup();
    names
}

/// What a listing says of an event, without the names and the encodings of an [`Event`](crate::Event).
#[derive(Default)]
pub struct EventOutline {
    /// What it counts.
    pub description: String,
    /// Whether the vendor wrote that of this very name.
    pub is_described_by_vendor: bool,
    /// What the user should know about its bits.
    pub notes: Vec<String>,
    /// Whether the table says that it can be sampled precisely.
    pub is_precise: bool,
    /// `config` to `config4`. `None` if the name needs more to be encoded.
    pub words: Option<[u64; 5]>,
    /// For an event of a core that has bits in `config1`, the fields that its bits are divided among.
    pub fields: Vec<Field>,
}

#[doc(hidden)]
impl Encoding {
    /// The PMU that it is for. `None` for software events, tracepoints and breakpoints.
    pub fn outline(&self) -> Option<PmuOutline> {
        self.context.view.clone().map(PmuOutline)
    }

    /// The event that the driver wants as the leader of this one's group, if any.
    pub fn needed_leader(&self) -> Option<Attr> {
        self.view()?.leader_for(&self.attr)
    }
}

#[doc(hidden)]
impl Catalog {
    /// Each PMU in sysfs, core PMUs first, and then those that only the CPU's tables know.
    pub fn outlines(&self) -> Vec<PmuOutline> {
        self.views().iter().cloned().map(PmuOutline).collect()
    }

    /// The PMUs that a name stands for before `::`. None if it is no PMU's.
    pub fn outlines_named(&self, name: &str) -> Vec<PmuOutline> {
        let Some(selection) = self.pmu_set.select(name) else { return Vec::new() };
        selection.views.iter().cloned().map(PmuOutline).collect()
    }

    /// One of a PMU's events, in any letter case. The unit mask may be empty.
    pub fn outline_of_event(&self, pmu: &PmuOutline, event: &str, umask: &str) -> EventOutline {
        let (view, mut name) = (&pmu.0, joined([event, if umask.is_empty() { "" } else { "." }, umask]));
        name.make_ascii_lowercase();
        let row = view.vendor_event(&name);
        let defined = order::by_name_or_row(view, &name, || row).and_then(Result::ok);
        let is_described_by_vendor = row.is_some_and(|row| row.has_vendors_words);
        let may_be_better =
            !is_described_by_vendor && (defined.is_none() || view.model().is_some_and(|cpu| cpu.is_imported));
        let of_same_bits = may_be_better.then(|| row_of_libpfm_name(view, event, umask)).flatten();
        let in_words = of_same_bits.filter(|other| other.has_vendors_words || defined.is_none()).or(row);
        let (row, words) = (row.unwrap_or_default(), defined.as_ref().map(|event| event.definition.words));
        let sets = |field: &str| row.sets(field) || view.alias(&name).is_some_and(|alias| alias.sets(field));
        let wide = words.filter(|words| view.is_core && words[1] != 0);
        EventOutline {
            description: description_of(view, &in_words.unwrap_or_default(), &name).0,
            is_described_by_vendor,
            notes: defined.as_ref().map(|event| event.all_notes(None)).unwrap_or_default(),
            is_precise: defined.is_some() && precise_support(&row).is_some(),
            words,
            fields: wide.iter().flat_map(|words| view.layout().split(words, sets)).map(|set| set.field).collect(),
        }
    }

    /// The same for a generic or a portable event, or a tracepoint.
    pub fn outline_of_resolved(&self, event: &Resolved) -> EventOutline {
        let first = event.encodings.first();
        let description = match (Portable::printed_as(&event.name), first) {
            (Some(portable), _) => Some(portable.description.to_owned()),
            (None, Some(Encoding { context: Context { tracepoint: Some(point), .. }, .. })) => {
                Some(Self::tracepoint_event(point.name.clone()).description)
            }
            (None, first) => first.and_then(|first| Generic::of(&first.attr)).map(Generic::description),
        };
        EventOutline {
            description: description.unwrap_or_default(),
            notes: event.portability().caveats.clone(),
            words: first.map(|first| first.attr.words()),
            ..EventOutline::default()
        }
    }

    /// The core PMUs, with the one first that takes a name with no PMU in libpfm: the fastest. Those that sysfs lacks
    /// count only if it has none.
    pub fn cores_by_speed(&self) -> Vec<PmuOutline> {
        let mut cores: Vec<_> = self.core_views().cloned().map(PmuOutline).collect();
        if cores.iter().any(PmuOutline::is_in_sysfs) {
            cores.retain(PmuOutline::is_in_sysfs);
        }
        // Arm's drivers do not say which cores are big, but the scheduler knows. Failing that, they come last.
        cores.sort_by_cached_key(|core| {
            let last_cpu = core.cpus().and_then(|cpus| cpus.iter().last());
            Reverse((core.name() == "cpu_core", last_cpu.and_then(|cpu| self.machine().capacity_of(cpu)), last_cpu))
        });
        cores
    }

    /// The vendor's words for the bits that libpfm's `EVENT[:UMASK]` has on this PMU, if they were imported.
    pub fn vendors_words_for(&self, pmu: &PmuOutline, event: &str, umask: &str) -> Option<String> {
        let view = pmu.0.model().is_some_and(|model| model.is_imported).then_some(&pmu.0)?;
        let row = row_of_libpfm_name(view, event, umask)?;
        row.has_vendors_words.then(|| row.description.concat())
    }

    /// Whether the machine has the energy counter that libpfm has this name for.
    pub fn has_energy_counter(&self, libpfm_name: &str) -> bool {
        EnergyDomain::is_listed(&self.pmu_set, libpfm_name)
    }

    /// Each tracepoint as `system:name`. None if tracefs cannot be read. A listing also reads the id of each.
    pub fn tracepoint_names(&self) -> Vec<String> {
        self.machine().tracefs().map(Tracefs::names).unwrap_or_default()
    }
}
