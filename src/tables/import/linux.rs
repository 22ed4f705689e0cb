//! Reads the kernel's `tools/perf/pmu-events`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::draft::{Draft, Heading, add_layer};
use super::entry::{Entry, read_entries};
use super::files::{json_files, read_text};
use super::map_file::read_map;
use super::metrics::MetricDraft;
use super::row::Row;
use crate::error::{Error, Warnings};
use crate::limits;
use crate::tables::collection::Tables;
use crate::tables::layer::Layer;
use crate::tables::metrics::COMMON;
use crate::tables::model::Model;
use crate::text::excerpt;

const ARCHITECTURES: [&str; 5] = ["x86", "arm64", "powerpc", "s390", "riscv"];

/// An architecture's standard events and metrics, by lower-case name.
type StandardEvents<'a> = BTreeMap<String, Entry<'a>>;

/// The folder that has a subfolder for each architecture.
pub(super) fn find_architectures(source: &Path) -> Option<PathBuf> {
    let has_tables = |folder: &PathBuf| ARCHITECTURES.iter().any(|name| folder.join(name).join("mapfile.csv").exists());
    ["tools/perf/pmu-events/arch", "arch", ""].iter().map(|below| source.join(below)).find(has_tables)
}

pub(super) fn read(architectures: &Path, warnings: &Warnings) -> Result<Vec<Layer>, Error> {
    let source = kernel_version(architectures).map_or("linux".to_owned(), |version| format!("linux {version}"));
    let built_in = Tables::built_in();
    let mut layers = Vec::new();
    for architecture in ARCHITECTURES {
        let folder = architectures.join(architecture);
        if !folder.join("mapfile.csv").exists() {
            continue;
        }
        let standard_files = json_files(&folder)?.entries;
        let standard = read_standard_events(&standard_files)?;
        for (path, heading) in find_models(&folder, architecture, &source)? {
            let newer = if heading.is_older_than_built_in() { built_in.model(&heading.model) } else { None };
            let (events, metrics) = read_model(&path, &standard, newer.as_deref(), warnings)?;
            let events = events.into_layer(&heading, &path)?;
            let has_events = events.row_count() > 0;
            if has_events {
                add_layer(&mut layers, events, architectures)?;
            }
            // A table with no metrics is stored too: it tells this import from one made before metrics were.
            if has_events || !metrics.is_empty() {
                add_layer(&mut layers, metrics.into_layer(&heading, &path)?, architectures)?;
            }
        }
    }
    if let Some(common) = read_common_metrics(architectures, &source, warnings)? {
        add_layer(&mut layers, common, architectures)?;
    }
    Ok(layers)
}

/// The metrics for every CPU, which newer kernels have. The events beside them are the generic ones.
fn read_common_metrics(architectures: &Path, source: &str, warnings: &Warnings) -> Result<Option<Layer>, Error> {
    let folder = architectures.join(COMMON).join(COMMON);
    if !folder.is_dir() {
        return Ok(None);
    }
    let (files, mut metrics) = (json_files(&folder)?, MetricDraft::default());
    for file in &files.entries {
        read_entries(file)?.iter().try_for_each(|entry| metrics.add(entry, file, warnings))?;
    }
    files.groups.iter().try_for_each(|file| metrics.add_groups(file))?;
    let (model, version) = (COMMON.to_owned(), "v1".to_owned());
    metrics
        .into_layer(&Heading { model, architecture: COMMON, source, version, cpu_ids: Vec::new() }, &folder)
        .map(Some)
}

fn read_standard_events(files: &[PathBuf]) -> Result<StandardEvents<'_>, Error> {
    let mut standard = StandardEvents::new();
    for file in files {
        for entry in read_entries(file)? {
            if let Some(name) = entry.get("EventName").or(entry.get("MetricName")) {
                standard.insert(name.to_ascii_lowercase(), entry);
            }
        }
        limits::at_most(limits::JSON_OBJECTS, standard.len(), "standard events")
            .map_err(|problem| Error::invalid(file, problem))?;
    }
    Ok(standard)
}

/// The folder and the heading of each model of one architecture.
fn find_models<'a>(
    folder: &Path,
    architecture: &'a str,
    source: &'a str,
) -> Result<Vec<(PathBuf, Heading<'a>)>, Error> {
    let folder_name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let mut models: Vec<(PathBuf, Heading<'_>)> = Vec::new();
    for row in read_map(folder)? {
        if !row.path.is_dir() {
            let name = row.path.strip_prefix(folder).unwrap_or(&row.path).to_string_lossy();
            let problem = format!("line {}: its third column, `{}`, names no folder", row.line, excerpt(&name));
            return Err(Error::invalid(&folder.join("mapfile.csv"), problem));
        }
        if let Some((_, heading)) = models.iter_mut().find(|(path, _)| *path == row.path) {
            heading.cpu_ids.push(row.cpu_id);
        } else {
            let (model, cpu_ids) = (folder_name(&row.path), vec![row.cpu_id]);
            models.push((row.path, Heading { model, architecture, source, version: row.version, cpu_ids }));
        }
    }
    // A system-on-chip's events are in a `sys` folder, which no map file names.
    for entry in WalkDir::new(folder).min_depth(2).max_depth(4).sort_by_file_name() {
        let path = entry.map_err(|error| Error::invalid(folder, error))?.into_path();
        if let Some(soc) = path.parent()
            && path.ends_with("sys")
        {
            let model = format!("{}-soc", folder_name(soc));
            models.push((path, Heading { model, architecture, source, version: "v1".to_owned(), cpu_ids: Vec::new() }));
        }
    }
    Ok(models)
}

/// `newer` is the built-in table, if it is newer than this one.
fn read_model(
    folder: &Path,
    standard: &StandardEvents<'_>,
    newer: Option<&Model>,
    warnings: &Warnings,
) -> Result<(Draft, MetricDraft), Error> {
    let (mut draft, mut metrics) = (Draft::default(), MetricDraft::default());
    let files = json_files(folder)?;
    for file in files.entries {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let topic = stem.replace(|character: char| character == '-' || character.is_control(), " ");
        for mut entry in read_entries(&file)? {
            if let Some(name) = entry.get("ArchStdEvent") {
                let unknown = || entry.error(&format!("the architecture has no standard event `{}`", excerpt(name)));
                entry.inherit(standard.get(&name.to_ascii_lowercase()).ok_or_else(unknown)?);
            }
            if entry.get("CountersNumGeneric").is_some() {
                let counters = (entry.number("CountersNumGeneric")?, entry.number("CountersNumFixed")?);
                draft.counters.insert(entry.pmu()?, counters);
                continue;
            }
            metrics.add(&entry, &file, warnings)?;
            if is_only_a_metric(&entry) {
                continue;
            }
            let Some(mut row) = Row::new(&entry, &topic, warnings)? else { continue };
            // Older kernels have the free-running counters on the wrong PMU, with code 0. On the
            // right one, the row only adds its description to the built-in row.
            if let Some(newer) = newer {
                row.move_to_known_pmu(newer);
            }
            draft.add(row, &file)?;
        }
    }
    files.groups.iter().try_for_each(|file| metrics.add_groups(file))?;
    Ok((draft, metrics))
}

/// A few entries are both an event and a metric.
fn is_only_a_metric(entry: &Entry<'_>) -> bool {
    entry.get("EventName").is_none() && (entry.get("MetricName").is_some() || entry.get("MetricExpr").is_some())
}

/// The version in the Makefile of the tree around the folder, if it is still in one.
fn kernel_version(architectures: &Path) -> Option<String> {
    let makefile = read_text(&architectures.join("../../../../Makefile")).ok()?;
    let number = |key: &str| -> Option<u32> {
        let mut assignments = makefile.lines().filter_map(|line| line.split_once('='));
        let (_, value) = assignments.find(|(name, _)| name.trim_end() == key)?;
        value.trim().parse().ok()
    };
    Some(format!("{}.{}.{}", number("VERSION")?, number("PATCHLEVEL")?, number("SUBLEVEL")?))
}
