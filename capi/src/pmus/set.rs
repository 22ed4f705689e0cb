//! All the PMUs that clients can ask for.

use std::ffi::c_char;
use std::sync::OnceLock;

use foldhash::HashSet;
use lspmu::internal::PmuOutline;
use lspmu::{Catalog, Encoding, Machine, Tables};

use super::detect;
use super::numbers::{self, Row};
use super::pmu::{Pmu, Source};
use super::settings::Settings;
use super::traits::{PmuType, Traits};
use crate::error::{Error, Result};
use crate::modifiers::Levels;

pub struct Pmus {
    pub catalog: Catalog,
    settings: Settings,
    /// The cores with the default one first, or the forced PMU.
    first: Vec<Pmu>,
    /// `perf`, `perf_raw`, and the two called `portable`. They encode even when a forced PMU makes them absent.
    of_kernel: [Pmu; 4],
    /// The machine's other PMUs. Most programs never ask for them.
    others: OnceLock<Others>,
    /// The rest of libpfm's, by number. Only a program that asks for their events needs more than their rows.
    absent: OnceLock<Vec<Pmu>>,
    tracepoints: OnceLock<Vec<String>>,
    pub(super) portable: OnceLock<Vec<(&'static str, bool)>>,
}

struct Others {
    pmus: Vec<Pmu>,
    /// By number, up to the highest that a client may ask for.
    uses: Vec<NumberUse>,
}

#[derive(Clone, Copy)]
enum NumberUse {
    /// By the PMU of libpfm's that is at this position among its rows, and is not present under that number.
    Absent(u16),
    /// By none, by an early PMU, or by one that is disabled.
    Unlisted,
    /// By the one of the others that is at this position.
    Other(u16),
}

/// What a client is told of a PMU as a whole.
pub struct PmuSummary {
    /// Its name and its description.
    pub texts: [*const c_char; 2],
    pub traits: Traits,
    pub listed_type: PmuType,
    pub event_count: usize,
    pub is_present: bool,
    pub is_default: bool,
}

impl Pmus {
    pub fn new(settings: Settings) -> Result<Self> {
        let tables = || if settings.uses_imports { Tables::load() } else { Tables::built_in() };
        let found = match &settings.forced_pmu {
            Some(name) => with_forced_pmu(name, tables),
            None => catalog_of(None, tables()).map(with_cores),
        };
        let (catalog, mut first) = found.ok_or(Error::NotSupported)?;
        first.retain(|pmu| !settings.disables(&pmu.name));
        let mut of_kernel = detect::of_kernel(generic_levels(&first));
        for pmu in &mut of_kernel {
            pmu.is_present = settings.forced_pmu.as_ref().is_none_or(|forced| *forced == pmu.name);
        }
        let unnumbered = first.iter_mut().chain(&mut of_kernel).filter(|pmu| pmu.number == 0);
        for (pmu, number) in unnumbered.zip(numbers::spare()) {
            pmu.number = number;
        }
        Ok(Self {
            catalog,
            settings,
            first,
            of_kernel,
            others: OnceLock::new(),
            absent: OnceLock::new(),
            tracepoints: OnceLock::new(),
            portable: OnceLock::new(),
        })
    }

    pub fn generic(&self) -> &Pmu {
        &self.of_kernel[0]
    }

    pub fn raw(&self) -> &Pmu {
        &self.of_kernel[1]
    }

    pub fn portable_uncore(&self) -> &Pmu {
        &self.of_kernel[3]
    }

    /// The PMUs that are known from the start.
    pub fn early(&self) -> impl Iterator<Item = &Pmu> + Clone {
        self.first.iter().chain(self.of_kernel.iter().filter(|pmu| !self.settings.disables(&pmu.name)))
    }

    /// All but those that are only in libpfm's tables.
    pub fn of_machine(&self) -> impl Iterator<Item = &Pmu> + Clone {
        self.early().chain(std::iter::once(self).flat_map(|pmus| &pmus.others().pmus))
    }

    pub fn numbered(&self, number: u32) -> Result<&Pmu> {
        self.of_machine_numbered(number).map_or_else(|| Ok(self.absent(self.absent_row(number)?)), Ok)
    }

    pub fn summary(&self, number: u32) -> Result<PmuSummary> {
        let Some(pmu) = self.of_machine_numbered(number) else {
            let row = self.absent_row(number)?;
            let (texts, traits, event_count) = (row.texts(), row.traits, row.event_count.unwrap_or(0).into());
            let listed_type = traits.kind;
            return Ok(PmuSummary { texts, traits, listed_type, event_count, is_present: false, is_default: false });
        };
        Ok(PmuSummary {
            texts: pmu.texts(),
            traits: pmu.traits(),
            listed_type: pmu.listed_type(),
            event_count: self.event_count(pmu),
            is_present: pmu.is_present,
            is_default: pmu.is_default,
        })
    }

    fn of_machine_numbered(&self, number: u32) -> Option<&Pmu> {
        let mut early = self.first.iter().chain(&self.of_kernel);
        if let Some(pmu) = early.find(|pmu| pmu.number == number && !self.settings.disables(&pmu.name)) {
            return Some(pmu);
        }
        let NumberUse::Other(position) = *self.others().uses.get(number as usize)? else { return None };
        Some(&self.others().pmus[usize::from(position)])
    }

    /// A PMU that was given a lower number than libpfm's is also absent, under libpfm's.
    fn absent_row(&self, number: u32) -> Result<Row> {
        match *self.others().uses.get(number as usize).ok_or(Error::Invalid)? {
            NumberUse::Absent(position) => Ok(Row::at(position)),
            _ => Err(Error::NotSupported),
        }
    }

    fn absent(&self, row: Row) -> &Pmu {
        let all = self.absent.get_or_init(|| detect::absent(&self.catalog));
        &all[all.partition_point(|pmu| pmu.number < row.number)]
    }

    /// The PMU that has this name here or in sysfs. `NotFound` if its events may not be encoded.
    pub fn named(&self, name: &str) -> Result<Option<&Pmu>> {
        let is_named = |pmu: &&Pmu| {
            pmu.name.eq_ignore_ascii_case(name)
                || pmu.outline().is_some_and(|own| own.name().eq_ignore_ascii_case(name))
        };
        let absent = || Some(self.absent(self.absent_row(Row::named(&name.to_ascii_lowercase())?.number).ok()?));
        match self.of_machine().find(is_named).or_else(absent) {
            Some(pmu) if pmu.is_present || !pmu.is_hardware() || self.settings.encodes_inactive => Ok(Some(pmu)),
            None if !self.settings.disables(&name.to_ascii_lowercase()) => Ok(None),
            _ => Err(Error::NotFound),
        }
    }

    pub fn with_outline(&self, outline: &PmuOutline) -> Option<&Pmu> {
        self.of_machine().find(|pmu| pmu.outline() == Some(outline))
    }

    /// Each as `system:name`.
    pub fn tracepoints(&self) -> &[String] {
        self.tracepoints.get_or_init(|| self.catalog.tracepoint_names())
    }

    pub fn has_one_core_type(&self) -> bool {
        self.first.iter().all(|pmu| !pmu.is_other_core)
    }

    /// The one encoding that an attr can hold: the only one, or on a hybrid CPU the default core's.
    pub fn sole_encoding<'e>(&self, encodings: &'e [Encoding]) -> Option<&'e Encoding> {
        if let [only] = encodings {
            return Some(only);
        }
        let on = |pmu: &Pmu| encodings.iter().find(|encoding| encoding.outline().as_ref() == pmu.outline());
        self.first.iter().filter(|pmu| pmu.outline().is_some()).find_map(on)
    }

    fn others(&self) -> &Others {
        self.others.get_or_init(|| {
            let is_forced = self.settings.forced_pmu.is_some();
            let mut pmus = if is_forced { Vec::new() } else { detect::beside_cores(&self.catalog) };
            let mut taken: HashSet<_> =
                self.first.iter().chain(&self.of_kernel).chain(&pmus).map(|pmu| pmu.number).collect();
            let mut spare = numbers::spare();
            for pmu in pmus.iter_mut().filter(|pmu| pmu.number == 0) {
                pmu.number = spare.find(|number| taken.insert(*number)).unwrap_or(0);
            }
            pmus.retain(|pmu| pmu.number != 0 && !self.settings.disables(&pmu.name));
            let limit = taken.iter().map(|number| number + 1).fold(numbers::newest_limit(), u32::max);
            let mut uses = vec![NumberUse::Unlisted; limit as usize];
            for (row, position) in Row::all().zip(0..) {
                if row.event_count.is_some() && !self.settings.disables(row.name()) {
                    uses[row.number as usize] = NumberUse::Absent(position);
                }
            }
            taken.iter().for_each(|&number| uses[number as usize] = NumberUse::Unlisted);
            pmus.iter().zip(0..).for_each(|(pmu, position)| uses[pmu.number as usize] = NumberUse::Other(position));
            Others { pmus, uses }
        })
    }
}

/// For the CPU that is given, or else for this machine.
fn catalog_of(cpu: Option<&str>, tables: Tables) -> Option<Catalog> {
    let machine = cpu.map_or_else(Machine::builder, |cpu| Machine::builder().cpu(cpu));
    Catalog::new(machine.build().ok()?, tables).ok()
}

fn with_cores(catalog: Catalog) -> (Catalog, Vec<Pmu>) {
    let cores = detect::cores(&catalog);
    (catalog, cores)
}

/// The name is one of libpfm's PMUs, any CPU that lspmu knows, or the start of one of libpfm's names.
fn with_forced_pmu(name: &str, tables: impl Fn() -> Tables) -> Option<(Catalog, Vec<Pmu>)> {
    let exact = Row::named(name);
    if exact.is_none()
        && let Some(catalog) = catalog_of(Some(name), tables())
    {
        return Some(with_cores(catalog));
    }
    let row = exact.or_else(|| Row::all().find(|row| row.name().starts_with(name)));
    let tables = tables();
    let Some((row, table)) = row.and_then(|row| Some((row, tables.libpfm_pmu(row.name())?))) else {
        return Some((catalog_of(None, tables)?, Vec::new()));
    };
    let catalog = catalog_of((row.traits.kind == PmuType::Core).then(|| table.model()), tables)?;
    let pmu = detect::forced(&catalog, row, table);
    Some((catalog, vec![pmu]))
}

/// The generic events leave out the levels that the core can. With no core they leave out any.
fn generic_levels(first: &[Pmu]) -> Levels {
    // A core that is only known by its id does not count, unless libpfm 4.13.0 knows it by that id too.
    let counts = |pmu: &&Pmu| match &pmu.source {
        Source::Machine { outline, .. } => outline.is_core() && (outline.is_in_sysfs() || pmu.number != 0),
        _ => false,
    };
    first.first().filter(counts).map_or(Levels::ALL, |core| core.traits().levels)
}
