//! A model's table while it is being imported, held within the limits on size.

use std::collections::BTreeMap;
use std::path::Path;

use tiny_sort::stable::sort_by;

use super::row::Row;
use crate::error::Error;
use crate::limits;
use crate::tables::layer::{Body, Kind, Layer};

#[derive(Default)]
pub(super) struct Draft {
    rows: Vec<Row>,
    bytes: usize,
    /// How many general and fixed counters each PMU has.
    pub counters: BTreeMap<String, (u64, u64)>,
}

/// What the index says of a table.
pub(super) struct Heading<'a> {
    pub model: String,
    pub architecture: &'a str,
    pub source: &'a str,
    pub version: String,
    pub cpu_ids: Vec<String>,
}

impl Heading<'_> {
    /// `path` is where the table came from, for errors.
    pub fn to_layer(&self, kind: Kind, rows: usize, text: String, path: &Path) -> Result<Layer, Error> {
        let Self { model, architecture, source, version, cpu_ids } = self;
        let mut index_row = format!("{model}\t{architecture}\t{source}\t{version}\t{rows}");
        index_row.extend(cpu_ids.iter().flat_map(|id| ["\t", id]));
        let layer = Layer::from_index_row(kind, &index_row, Body::Text(text)).filter(|layer| layer.model() == model);
        layer.ok_or_else(|| Error::invalid(path, "this cannot be the name of a model"))
    }

    /// Whether the built-in table of the same model will give the bits.
    pub fn is_older_than_built_in(&self) -> bool {
        let Ok(own) = self.to_layer(Kind::Events, 0, String::new(), Path::new("")) else { return false };
        Layer::built_in().iter().any(|built_in| built_in.model() == self.model && built_in.rank() > own.rank())
    }
}

impl Draft {
    /// `path` is the file that the row is from, for errors.
    pub fn add(&mut self, row: Row, path: &Path) -> Result<(), Error> {
        self.bytes += row.name.len() + row.columns.len();
        self.rows.push(row);
        limits::at_most(limits::TABLE_EVENTS, self.rows.len(), "events for one model")
            .map_err(|problem| Error::invalid(path, problem))?;
        check_table_size(self.bytes, path)
    }

    /// `path` is where the table came from, for errors.
    pub fn into_layer(mut self, heading: &Heading<'_>, path: &Path) -> Result<Layer, Error> {
        // Of two rows with one name, the first stays.
        sort_by(&mut self.rows, |a, b| (&a.pmu, &a.compat, &a.name).cmp(&(&b.pmu, &b.compat, &b.name)));
        self.rows.dedup_by(|a, b| (&a.pmu, &a.compat, &a.name) == (&b.pmu, &b.compat, &b.name));
        sort_by(&mut self.rows, |a, b| (&a.pmu, &a.compat, &a.topic).cmp(&(&b.pmu, &b.compat, &b.topic)));

        let sections: Vec<_> = self.rows.chunk_by(|a, b| (&a.pmu, &a.compat) == (&b.pmu, &b.compat)).collect();
        limits::at_most(limits::TABLE_PMUS, sections.len(), "PMUs").map_err(|problem| Error::invalid(path, problem))?;
        let text: String = sections.into_iter().map(|rows| self.section_text(rows)).collect();
        check_table_size(text.len(), path)?;
        heading.to_layer(Kind::Events, self.rows.len(), text, path)
    }

    /// `rows` are those of one PMU, sorted by topic.
    fn section_text(&self, rows: &[Row]) -> String {
        let mut text = format!("@pmu\t{}", rows[0].pmu);
        if let Some(compat) = &rows[0].compat {
            text.extend(["\tcompat=", compat]);
        }
        if let Some((general, fixed)) = self.counters.get(&rows[0].pmu) {
            text += &format!("\tcounters={general}\tfixed={fixed}");
        }
        text.push('\n');
        for topic in rows.chunk_by(|a, b| a.topic == b.topic) {
            text.extend(["@topic\t", &topic[0].topic, "\n"]);
            for row in topic {
                text.extend([&row.name, "\t", row.columns.trim_end(), "\n"]);
            }
        }
        text
    }
}

pub(super) fn check_table_size(bytes: usize, path: &Path) -> Result<(), Error> {
    if bytes as u64 > limits::TABLE_BYTES {
        let problem = format!("its table is larger than the limit of {} MiB", limits::TABLE_BYTES >> 20);
        return Err(Error::invalid(path, problem));
    }
    Ok(())
}

/// Adds one model's table to those of an import.
pub(super) fn add_layer(layers: &mut Vec<Layer>, layer: Layer, source: &Path) -> Result<(), Error> {
    layers.push(layer);
    if layers.iter().map(Layer::bytes_held).sum::<usize>() as u64 > limits::IMPORT_BYTES {
        let problem = format!("its tables are larger than the limit of {} MiB", limits::IMPORT_BYTES >> 20);
        return Err(Error::invalid(source, problem));
    }
    Ok(())
}
