//! A model's table while it is being imported.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::tables::layer::{Body, Layer};
use crate::{Error, limits};

pub(super) struct Row {
    pub pmu: String,
    pub compat: Option<String>,
    pub topic: String,
    pub name: String,
    /// The columns after the name.
    pub columns: String,
}

#[derive(Default)]
pub(super) struct Draft {
    pub rows: Vec<Row>,
    /// General and fixed, by PMU.
    pub counters: BTreeMap<String, (u64, u64)>,
}

/// What a layer says of itself.
pub(super) struct Heading<'a> {
    pub model: String,
    pub architecture: &'a str,
    pub source: &'a str,
    pub version: String,
    pub cpu_ids: Vec<String>,
}

impl Draft {
    /// `path` is where the table came from, for errors.
    pub fn into_layer(mut self, heading: Heading<'_>, path: &Path) -> Result<Layer, Error> {
        let mut seen = BTreeSet::new();
        self.rows.retain(|row| seen.insert((row.pmu.clone(), row.compat.clone(), row.name.clone())));
        self.rows.sort_by(|a, b| (&a.pmu, &a.compat, &a.topic, &a.name).cmp(&(&b.pmu, &b.compat, &b.topic, &b.name)));
        let mut text = String::new();
        for section in self.rows.chunk_by(|a, b| (&a.pmu, &a.compat) == (&b.pmu, &b.compat)) {
            text.extend(["@pmu\t", &section[0].pmu]);
            if let Some(compat) = &section[0].compat {
                text.extend(["\tcompat=", compat]);
            }
            if let Some((general, fixed)) = self.counters.get(&section[0].pmu) {
                text += &format!("\tcounters={general}\tfixed={fixed}");
            }
            text.push('\n');
            for topic in section.chunk_by(|a, b| a.topic == b.topic) {
                text.extend(["@topic\t", &topic[0].topic, "\n"]);
                for row in topic {
                    text.extend([&row.name, "\t", row.columns.trim_end(), "\n"]);
                }
            }
        }

        if text.len() as u64 > limits::TABLE_BYTES {
            return Err(Error::invalid(
                path,
                format!("its table is larger than the limit of {} MiB", limits::TABLE_BYTES >> 20),
            ));
        }
        let Heading { model, architecture, source, version, cpu_ids } = heading;
        let mut row = format!("{model}\t{architecture}\t{source}\t{version}\t{}", self.rows.len());
        row.extend(cpu_ids.iter().flat_map(|id| ["\t", id]));
        Layer::from_index_row(&row, Body::Text(text))
            .filter(|layer| layer.model() == model)
            .ok_or_else(|| Error::invalid(path, "this cannot be the name of a model"))
    }
}
