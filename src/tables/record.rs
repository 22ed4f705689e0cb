//! The imported tables that a snapshot carries, so that it needs no import to be read.

use serde::{Deserialize, Serialize};

use super::collection::Tables;
use super::layer::{Body, Kind, Layer};
use crate::error::Error;
use crate::limits;

/// An imported table inside a snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LayerRecord {
    pub index: String,
    pub lines: Vec<String>,
}

impl LayerRecord {
    fn of(layer: &Layer) -> Result<Self, Error> {
        Ok(Self { index: layer.index_row().to_owned(), lines: layer.text()?.split('\n').map(str::to_owned).collect() })
    }

    /// The CRC-32, in hex, of each record's index and lines with a line feed after each.
    pub fn checksum(events: &[Self], metrics: &[Self]) -> String {
        let mut hasher = crc32fast::Hasher::new();
        for line in events.iter().chain(metrics).flat_map(|record| [&record.index].into_iter().chain(&record.lines)) {
            hasher.update(line.as_bytes());
            hasher.update(b"\n");
        }
        format!("{:08x}", hasher.finalize())
    }
}

impl Tables {
    /// The imported events of these models.
    pub(crate) fn record_events(&self, models: &[&str]) -> Result<Vec<LayerRecord>, Error> {
        let is_wanted = |layer: &&Layer| layer.is_imported() && models.contains(&layer.model());
        self.layers.iter().filter(is_wanted).map(LayerRecord::of).collect()
    }

    /// The imported metrics of these models.
    pub(crate) fn record_metrics(&self, models: &[&str]) -> Result<Vec<LayerRecord>, Error> {
        let layers = self.metrics.iter().map(|metrics| &metrics.layer);
        layers.filter(|layer| models.contains(&layer.model())).map(LayerRecord::of).collect()
    }

    /// The built-in tables and those of a snapshot, or what is wrong with the latter.
    pub(crate) fn from_record(events: &[LayerRecord], metrics: &[LayerRecord]) -> Result<Self, String> {
        let mut tables = Self::built_in();
        for (kind, records) in [(Kind::Events, events), (Kind::Metrics, metrics)] {
            limits::at_most(limits::SNAPSHOT_MODELS, records.len(), "imported tables")?;
            for record in records {
                let layer = Layer::from_index_row(kind, &record.index, Body::Text(record.lines.join("\n")));
                tables.add(layer.ok_or("the snapshot is damaged: an imported table has a bad index")?);
            }
        }
        let metric_lines = metrics.iter().flat_map(|record| &record.lines).map(|text| text.lines().count());
        limits::at_most(limits::TABLE_METRICS, metric_lines.sum(), "imported metrics")?;
        Ok(tables)
    }
}
