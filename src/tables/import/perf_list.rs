//! Takes the vendors' descriptions from the output of `perf list -j`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::draft::{Draft, Heading};
use super::entry::{Entry, entries_in};
use super::row::Row;
use crate::error::{Error, Warnings};
use crate::machine::CpuId;
use crate::tables::collection::Tables;
use crate::tables::layer::{Layer, PERF_LIST};
use crate::tables::model::{Model, Section};

/// The topics under which perf lists the events that no vendor's table has.
const PERFS_OWN_TOPICS: [&str; 6] = ["legacy cache", "legacy hardware", "software", "tool", "hwmon", "drm"];

/// Successive CPUs share most names, and not all their meanings. Versions of one CPU's table differ in fewer.
const VERSIONS_DIFFER_BY_ONE_IN: usize = 20;

/// Gives a table for each built-in model that the listing describes. Its rows have names and words, and no bits.
pub(super) fn read(text: &str, path: &Path, cpus: &[CpuId], warnings: &Warnings) -> Result<Vec<Layer>, Error> {
    let tables = Tables::built_in();
    let mut models: Vec<_> =
        cpus.iter().filter_map(|cpu| Some((cpu.pmu.as_deref(), tables.model_for(&cpu.id)?))).collect();
    let Some(cpu) = models.first().map(|(_, model)| model.name.clone()) else {
        let problem =
            "it adds words only to a built-in table, and this CPU has none; `lspmu tables update` gets newer ones";
        return Err(Error::invalid(path, problem));
    };
    models.extend(tables.soc_models().into_iter().map(|model| (None, model)));

    let (mut drafts, mut names, mut known) = (BTreeMap::<&str, Draft>::new(), Vec::new(), 0);
    for entry in entries_in(text, path)? {
        let is_perfs_own = entry.get("Topic").is_some_and(|topic| PERFS_OWN_TOPICS.contains(&topic));
        let Some((pmu, name)) = pmu_and_name(&entry).filter(|_| !is_perfs_own) else { continue };
        let mut is_known = false;
        for (_, model) in
            models.iter().filter(|(core, _)| cpus.len() < 2 || core.is_none_or(|core| pmu.is_empty() || core == pmu))
        {
            for section in sections_with(model, &pmu, &name) {
                is_known = true;
                if let Some(row) = Row::of_words(&entry, section, &name) {
                    drafts.entry(&model.name).or_default().add(row, path)?;
                }
            }
        }
        // What perf takes from sysfs has no topic.
        if is_known || entry.get("Topic").is_some() {
            known += usize::from(is_known);
            names.push(name);
        }
    }
    let unknown = names.len() - known;
    if unknown > known {
        let problem = format!("{unknown} of its {} events are not {cpu}'s; name its CPU with --cpuid", names.len());
        return Err(Error::invalid(path, problem));
    } else if let Some(other) = model_with_most(&tables, &names, known + known / VERSIONS_DIFFER_BY_ONE_IN) {
        let problem = format!("it has the events of {other}, and not those of {cpu}; name its CPU with --cpuid");
        return Err(Error::invalid(path, problem));
    } else if drafts.is_empty() {
        let problem = format!("it describes no event of {cpu}; perf lists those only where the kernel has their PMU");
        return Err(Error::invalid(path, problem));
    } else if unknown > 0 {
        warnings.add(path, format!("the table for {cpu} lacks {unknown} of its events, which are left out"));
    }

    let built_in = tables.layers.iter().filter_map(|layer| Some((layer, drafts.remove(layer.model())?)));
    let layer_of = |(layer, draft): (&Layer, Draft)| {
        let (model, cpu_ids) = (layer.model().to_owned(), layer.cpu_ids().map(str::to_owned).collect());
        let heading =
            Heading { model, architecture: layer.architecture(), source: PERF_LIST, version: "v0".into(), cpu_ids };
        draft.into_layer(&heading, path)
    };
    built_in.map(layer_of).collect()
}

/// The model that has most of the names, if that is more than `bar`.
fn model_with_most(tables: &Tables, names: &[String], bar: usize) -> Option<String> {
    let share_of = |model: Arc<Model>| {
        let has = |name: &&String| model.sections.iter().any(|section| section.rows.find(name).is_some());
        (names.iter().filter(has).count(), model.name.clone())
    };
    let models = tables.layers.iter().filter(|_| names.len() > bar).filter_map(|layer| tables.model(layer.model()));
    models.map(share_of).filter(|(count, _)| *count > bar).max().map(|(_, name)| name)
}

/// In lower case. perf writes some names as `pmu/name/`. The PMU is empty if perf gives none.
fn pmu_and_name(entry: &Entry<'_>) -> Option<(String, String)> {
    let written = entry.get("EventName")?.to_ascii_lowercase();
    let name = written.split('/').nth(1).unwrap_or(&written).to_owned();
    Some((entry.get("Unit").unwrap_or_default().to_ascii_lowercase(), name))
}

/// Tables and drivers often differ on a PMU's name. So it must match only where it tells events of one name apart: on
/// a hybrid CPU, and on a system-on-chip.
fn sections_with<'m>(model: &'m Model, pmu: &str, name: &str) -> Vec<&'m Section> {
    let needs_own_pmu =
        |section: &Section| section.compat.is_some() || section.pmu.starts_with("cpu_") && pmu.starts_with("cpu_");
    let has_it =
        |section: &&Section| section.rows.find(name).is_some() && (!needs_own_pmu(section) || section.is_for(pmu));
    model.sections.iter().map(|section| &**section).filter(has_it).collect()
}
