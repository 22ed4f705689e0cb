//! Pairs a machine's PMUs with the tables that apply to them.

use std::cell::LazyCell;
use std::sync::Arc;

use tiny_sort::stable::sort_by_key;

use super::view::{PmuView, Presence};
use crate::family::family_of;
use crate::machine::{Machine, Pmu};
use crate::tables::{CORE, KnownPmu, Model, Section, Tables, matches_whole, vendor_of_id};
use crate::vendor::Vendor;

/// The tables of each core type, with the name of its PMU where each has its own CPU id.
type TablesByCore<'a> = [(Option<&'a str>, Arc<Model>)];

/// The views of a machine: its PMUs, then those that only its CPU's tables know.
pub(super) fn views_of(machine: &Machine, tables: &Tables) -> Vec<Arc<PmuView>> {
    let mut cpus = Vec::new();
    for id in machine.cpu_ids() {
        if let Some(model) = tables.model_for(&id.id) {
            cpus.push((id.pmu.as_deref(), model));
        }
    }
    let socs = LazyCell::new(|| tables.soc_models());
    let mut views = Vec::new();
    for pmu in &machine.pmus {
        let mut cpu = tables_for(pmu, machine, &cpus);
        let mut sections = cpu.as_ref().map(|cpu| sections_for(pmu, cpu)).unwrap_or_default();
        if sections.is_empty()
            && pmu.may_be_on_a_soc()
            && let Some(identifier) = pmu.text("identifier")
        {
            for soc in socs.iter() {
                if let Some(section) = soc_section_for(pmu, &identifier, soc) {
                    sections.push(Arc::clone(section));
                    cpu = Some(Arc::clone(soc));
                }
            }
        }
        views.push(PmuView::new(&pmu.name, pmu.is_core, Presence::InSysfs(Arc::clone(pmu)), cpu, sections));
    }
    let presence = if machine.has_sysfs { Presence::Absent } else { Presence::Assumed };
    for (core_name, cpu) in &cpus {
        add_missing(&mut views, cpu, *core_name, &presence);
    }
    if cpus.is_empty()
        && let Some(vendor) = machine.cpu_ids().first().and_then(|id| vendor_of_id(&id.id))
    {
        add_unlisted_cpu(&mut views, vendor, presence);
    }
    sort_by_key(&mut views[machine.pmus.len()..], |view| !view.is_core);
    with_family_sizes(views)
}

/// A CPU that no table knows still has what all cores of its vendor have.
fn add_unlisted_cpu(views: &mut Vec<PmuView>, vendor: Vendor, presence: Presence) {
    if !views.iter().any(|view| view.is_core) && KnownPmu::unlisted_core(vendor).is_some() {
        views.push(PmuView::new("cpu", true, presence, None, Vec::new()));
    }
    for view in views.iter_mut().filter(|view| view.is_core) {
        view.unlisted_vendor = Some(vendor);
    }
}

/// A core PMU has the tables of its own CPU id, or none. Every other PMU has those of the first id.
fn tables_for(pmu: &Pmu, machine: &Machine, cpus: &TablesByCore<'_>) -> Option<Arc<Model>> {
    let has_own_id = machine.cpu_ids().iter().any(|id| id.pmu.as_ref() == Some(&pmu.name));
    let wanted = has_own_id.then_some(pmu.name.as_str());
    let (_, cpu) = cpus.iter().find(|(core_name, _)| !pmu.is_core || *core_name == wanted)?;
    Some(Arc::clone(cpu))
}

fn sections_for(pmu: &Pmu, cpu: &Model) -> Vec<Arc<Section>> {
    let family = family_of(&pmu.name);
    let applies = |section: &&Arc<Section>| {
        section.pmu == CORE && pmu.is_core
            || section.is_for(&pmu.name)
            || cpu.tables.names_in_sysfs(&section.pmu).any(|name| name == family)
    };
    cpu.sections.iter().filter(applies).cloned().collect()
}

/// A system-on-chip's table goes by the PMU's `identifier` file, and not by the CPU.
fn soc_section_for<'a>(pmu: &Pmu, identifier: &str, soc: &'a Model) -> Option<&'a Arc<Section>> {
    let is_compatible = |pattern: &String| matches_whole(pattern, &[identifier]);
    soc.sections.iter().find(|section| section.is_for(&pmu.name) && section.compat.as_ref().is_some_and(is_compatible))
}

pub(crate) fn views_of_other_cpu(model: Arc<Model>) -> Vec<Arc<PmuView>> {
    let mut views = Vec::new();
    add_missing(&mut views, &model, None, &Presence::OtherCpu);
    with_family_sizes(views)
}

/// Adds a view for each PMU of `cpu`'s tables that has none yet.
fn add_missing(views: &mut Vec<PmuView>, cpu: &Arc<Model>, core_name: Option<&str>, presence: &Presence) {
    let usual_core_name = if cpu.vendor == Some(Vendor::Arm) { "armv8_pmuv3" } else { "cpu" };
    let mut add = |name: &str, is_core, sections: Vec<Arc<Section>>| {
        let covers = |view: &PmuView| match sections.first() {
            Some(section) if section.pmu == CORE && view.sysfs().is_none() => view.name == name,
            Some(section) => view.name == name || view.sections.iter().any(|own| Arc::ptr_eq(own, section)),
            None => view.family == name,
        };
        if !views.iter().any(covers) {
            views.push(PmuView::new(name, is_core, presence.clone(), Some(Arc::clone(cpu)), sections));
        }
    };
    for section in &cpu.sections {
        let name = match cpu.tables.names_in_sysfs(&section.pmu).next() {
            _ if section.pmu == CORE => core_name.unwrap_or(usual_core_name),
            Some(name) => name,
            None => &section.pmu.replace(',', "_"),
        };
        add(name, section.is_for_a_core(), vec![Arc::clone(section)]);
    }
    let mut families: Vec<_> = cpu.tables.libpfm().iter().map(|pmu| pmu.family).collect();
    families.dedup();
    // HiSilicon's names carry their instance in the middle, and its sections already cover them.
    for family in families.into_iter().filter(|family| !family.is_empty() && !family.starts_with("hisi_")) {
        add(family, false, Vec::new());
    }
}

fn with_family_sizes(mut views: Vec<PmuView>) -> Vec<Arc<PmuView>> {
    for family in views.chunk_by_mut(|a, b| a.family == b.family) {
        let size = family.len();
        family.iter_mut().for_each(|view| view.family_size = size);
    }
    views.into_iter().map(Arc::new).collect()
}
