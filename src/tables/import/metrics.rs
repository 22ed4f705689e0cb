//! A model's metrics while they are being imported. Their formulas stay text.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::draft::{Heading, check_table_size};
use super::entry::{Entry, on_one_line, read_entries};
use super::files::read_json;
use crate::error::{Error, Warnings};
use crate::limits;
use crate::tables::layer::{Kind, Layer};
use crate::tables::layouts::CORE;
use crate::tables::metrics::{GROUP_MARK, METRIC_MARK, MetricRow, MetricTable};

#[derive(Default)]
pub(super) struct MetricDraft {
    text: String,
    /// The name, the PMU and the `Compat` of each metric so far.
    metrics: HashSet<[String; 3]>,
    /// The lines that describe a group or give a latency.
    other_lines: usize,
}

impl MetricDraft {
    pub fn is_empty(&self) -> bool {
        self.metrics.is_empty()
    }

    /// Adds the entry's metric, if it has one. Of two with one name for one PMU the first stays, as in perf.
    pub fn add(&mut self, entry: &Entry<'_>, path: &Path, warnings: &Warnings) -> Result<(), Error> {
        self.add_typical_latency(entry, path)?;
        let (name, formula) = match (entry.get("MetricName"), entry.get("MetricExpr")) {
            (Some(name), Some(formula)) => (name, formula),
            (Some(_), None) if entry.get("EventName").is_none() => {
                entry.warn("left out: the metric has no MetricExpr", warnings);
                return Ok(());
            }
            (None, Some(_)) if entry.get("EventName").is_none() => {
                entry.warn("left out: the metric has no MetricName", warnings);
                return Ok(());
            }
            _ => return Ok(()),
        };
        let value = |key| entry.get(key).unwrap_or_default();
        let pmu = entry.pmu()?;
        let constraint = value("MetricConstraint").to_ascii_uppercase();
        let row = MetricRow {
            name,
            formula,
            pmu: if pmu == CORE { "" } else { &pmu },
            groups: value("MetricGroup"),
            scale_unit: value("ScaleUnit"),
            threshold: value("MetricThreshold"),
            // Linux 6.1 has an older name for it.
            constraint: if constraint == "NO_NMI_WATCHDOG" { "NO_GROUP_EVENTS_NMI" } else { &constraint },
            compat: value("Compat"),
            brief: value("BriefDescription"),
            long: value("PublicDescription"),
        };
        if self.metrics.insert([row.name, row.pmu, row.compat].map(str::to_owned)) {
            self.add_line(METRIC_MARK, &row.columns(), path)?;
        }
        Ok(())
    }

    /// In a formula `EVENT:R` is the event's retirement latency. Where the vendor gives its mean, that
    /// is kept as a formula of that name. perf rounds it.
    fn add_typical_latency(&mut self, entry: &Entry<'_>, path: &Path) -> Result<(), Error> {
        let mean = entry.get("RetirementLatencyMean").and_then(|mean| mean.parse::<f64>().ok());
        let (Some(event), Some(mean)) = (entry.get("EventName"), mean) else { return Ok(()) };
        let name = match entry.pmu()? {
            pmu if pmu == CORE => format!("{event}:R"),
            pmu => format!("{pmu}/{event}/R"),
        };
        self.other_lines += 1;
        let row = MetricRow { name: &name, formula: &mean.round().to_string(), ..MetricRow::default() };
        self.add_line(METRIC_MARK, &row.columns(), path)
    }

    /// Reads a `metricgroups.json`, which is an object from each group's name to its description.
    pub fn add_groups(&mut self, path: &Path) -> Result<(), Error> {
        let groups: BTreeMap<String, Option<String>> = read_json(path)?;
        for (name, description) in groups {
            let Some(description) = description else { continue };
            self.other_lines += 1;
            self.add_line(GROUP_MARK, &[&on_one_line(&name), &on_one_line(&description)], path)?;
        }
        Ok(())
    }

    fn add_line(&mut self, mark: &str, columns: &[&str], path: &Path) -> Result<(), Error> {
        self.text.extend([mark, "\t", columns.join("\t").trim_end(), "\n"]);
        limits::at_most(
            limits::TABLE_METRICS,
            self.metrics.len() + self.other_lines,
            "metrics and groups for one model",
        )
        .map_err(|problem| Error::invalid(path, problem))?;
        check_table_size(self.text.len(), path)
    }

    /// `path` is where the metrics came from, for errors.
    pub fn into_layer(self, heading: &Heading<'_>, path: &Path) -> Result<Layer, Error> {
        heading.to_layer(Kind::Metrics, self.metrics.len(), self.text, path)
    }
}

/// A user's own file of metrics, in the JSON of the kernel's tables.
pub(crate) struct MetricFile(String);

impl MetricFile {
    /// Unlike an import, it refuses an entry that it would have to leave out.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let (mut draft, warnings) = (MetricDraft::default(), Warnings::default());
        for entry in read_entries(path)?.iter().filter(|entry| entry.get("EventName").is_none()) {
            if let Some(key) = ["MetricName", "MetricExpr"].into_iter().find(|key| entry.get(key).is_none()) {
                return Err(entry.error(&format!("it has no {key}")));
            }
            let earlier = draft.metrics.len();
            draft.add(entry, path, &warnings)?;
            if draft.metrics.len() == earlier {
                return Err(entry.error("an earlier entry has the same name"));
            }
        }
        if draft.is_empty() { Err(Error::invalid(path, "it has no metrics")) } else { Ok(Self(draft.text)) }
    }

    pub fn rows(&self) -> impl Iterator<Item = MetricRow<'_>> {
        MetricTable { model: "", text: &self.0 }.rows()
    }
}
