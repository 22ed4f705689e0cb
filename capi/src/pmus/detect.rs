//! Makes a PMU for each that the machine has, or for the one that is forced.

use std::sync::{Arc, OnceLock};

use lspmu::Catalog;
use lspmu::internal::{LibpfmPmu, PmuOutline};

use super::numbers::Row;
use super::pmu::{Pmu, Source};
use super::traits::{PmuType, Traits};
use crate::modifiers::Levels;

const TWINS: &str = include_str!("../../data/twins.tsv");
/// Their events are under `perf`, or have no names.
const KERNEL_PMUS: [&str; 5] = ["software", "tracepoint", "breakpoint", "kprobe", "uprobe"];
const ARCHITECTURAL: &str = "ix86arch";

/// The default core, the other core types, and then libpfm's further names for the default core.
///
/// As in libpfm, a core is present by its CPU's id even if sysfs has no PMU for it.
pub fn cores(catalog: &Catalog) -> Vec<Pmu> {
    let outlines = catalog.cores_by_speed();
    let mut pmus: Vec<Pmu> = Vec::new();
    for outline in &outlines {
        let tables: Vec<_> = outline.libpfm().into_iter().filter(|table| !table.is_shared()).collect();
        let table = own_table(catalog, outline, tables);
        let is_free = |table: &&LibpfmPmu| pmus.iter().all(|pmu| pmu.name != table.name());
        let row = table.as_ref().filter(is_free).and_then(|table| Row::named(table.name()));
        let mut pmu = of_machine(outline.clone(), table, row);
        pmu.is_other_core = !pmus.is_empty();
        pmu.is_default = pmus.is_empty() && outlines.len() > 1;
        pmus.push(pmu);
    }
    for table in outlines.first().map(PmuOutline::libpfm).unwrap_or_default() {
        if let Some(row) = table.is_shared().then(|| Row::named(table.name())).flatten() {
            let mut pmu = Pmu::known(row, Source::Table(table));
            pmu.is_default = row.name() == ARCHITECTURAL;
            pmus.push(pmu);
        }
    }
    pmus
}

/// The PMUs in sysfs that are not cores.
pub fn beside_cores(catalog: &Catalog) -> Vec<Pmu> {
    let mut outlines = catalog.outlines();
    outlines.retain(|pmu| pmu.is_in_sysfs() && !pmu.is_core() && !KERNEL_PMUS.contains(&pmu.name()));
    let to_pmu = |outline: PmuOutline| {
        let table = own_table(catalog, &outline, outline.libpfm());
        // An instance that libpfm does not know has another instance's table, but not its name.
        let row = table.as_ref().filter(|table| outline.is_all_of(table)).and_then(|table| Row::named(table.name()));
        of_machine(outline, table, row)
    };
    outlines.into_iter().map(to_pmu).collect()
}

/// Each of libpfm's PMUs that has a table, as it is on a machine that lacks it, by number.
pub fn absent(catalog: &Catalog) -> Vec<Pmu> {
    let mut pmus: Vec<Pmu> = Vec::new();
    for table in catalog.tables().libpfm_pmus().into_iter().rev() {
        // Of several tables with one name, the last stands for them all.
        let is_new = |row: &Row| pmus.last().is_none_or(|last| last.number != row.number);
        let Some(row) = Row::named(table.name()).filter(is_new) else { continue };
        let mut pmu = Pmu::absent(row, table);
        if let Some(sibling) = pmus.last().filter(|last| pmu.is_like_absent(last)) {
            pmu.details = Arc::clone(&sibling.details);
        }
        pmus.push(pmu);
    }
    pmus.sort_unstable_by_key(|pmu| pmu.number);
    pmus
}

fn own_table(catalog: &Catalog, pmu: &PmuOutline, mut tables: Vec<LibpfmPmu>) -> Option<LibpfmPmu> {
    let ids = catalog.machine().cpu_ids();
    let id = ids.iter().find(|id| id.pmu.as_deref() == Some(pmu.name())).or(ids.first()).map_or("", |id| &id.id);
    // The twin that fits the id comes first, and one that does not comes last.
    tables.sort_by_key(|table| {
        let mut twins = TWINS.lines().filter_map(|line| line.split_once('\t'));
        match twins.find(|(start, _)| table.name().starts_with(start)) {
            Some((_, part_of_id)) if id.contains(part_of_id) => 0,
            None => 1,
            Some(_) => 2,
        }
    });
    tables.into_iter().next()
}

fn of_machine(outline: PmuOutline, table: Option<LibpfmPmu>, row: Option<Row>) -> Pmu {
    let name = outline.name().to_owned();
    let source = Source::Machine { outline, table };
    match row {
        Some(row) => Pmu::known(row, source),
        None => Pmu::new(&name, source, None),
    }
}

pub fn forced(catalog: &Catalog, row: Row, table: LibpfmPmu) -> Pmu {
    match catalog.outlines_named(row.name()).into_iter().next() {
        Some(outline) if row.name() != ARCHITECTURAL => of_machine(outline, Some(table), Some(row)),
        _ => Pmu::known(row, Source::Table(table)),
    }
}

/// `perf`, `perf_raw`, and `portable` for the cores and for other PMUs. `levels` are those that the generic events can leave out.
pub fn of_kernel(levels: Levels) -> [Pmu; 4] {
    let row = |name| Row::named(name).expect("libpfm has a PMU of this name");
    let mut generic = row("perf");
    generic.traits = Traits::generic(levels);
    [
        Pmu::known(generic, Source::Generic(OnceLock::new())),
        Pmu::known(row("perf_raw"), Source::Raw),
        Pmu::new("portable", Source::Portable, Some(Traits::of_any_pmu(levels))),
        // PAPI goes by a PMU's type to choose whether to open an event for a task or for a CPU, and by the prefix to
        // choose which types to try.
        Pmu::new(
            "portable",
            Source::Portable,
            Some(Traits { kind: PmuType::Uncore, ..Traits::of_any_pmu(Levels::NONE) }),
        ),
    ]
}
