//! Tells which source a folder is, reads it, and stores its tables.

use std::path::Path;

use serde::Serialize;

use super::{linux, perfmon};
use crate::error::{Error, Warning, Warnings};
use crate::file;
use crate::tables::collection::Tables;
use crate::tables::layer::{Kind, Layer};
use crate::tables::store;

/// What an import stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// What was read, such as `linux 7.3.8` or `intel/perfmon`.
    pub source: String,
    /// The file that now holds the tables.
    pub file: String,
    /// The names of the models.
    pub models: Vec<String>,
    /// How many events they have in all.
    pub events: usize,
    /// How many metrics were stored. Only the kernel's tables have any.
    pub metrics: usize,
    /// What was left out: events that Linux has no way to encode, and metrics with no name or no formula.
    pub warnings: Vec<Warning>,
}

impl Tables {
    /// Reads a kernel tree, its `pmu-events` folder or a checkout of intel/perfmon, and stores its
    /// tables in `folder` for [`Tables::load_from`]. On any failure `folder` keeps what it had.
    pub fn import(source: impl AsRef<Path>, folder: impl AsRef<Path>) -> Result<Imported, Error> {
        let (source, folder) = (source.as_ref(), folder.as_ref());
        let warnings = Warnings::default();
        let (file_name, layers) = read(source, &warnings)?;
        let Some(first) = layers.first() else {
            return Err(Error::invalid(source, "its map files name no event table"));
        };
        let of_kind = |kind| layers.iter().filter(move |layer| layer.kind == kind);
        let imported = Imported {
            source: first.source().to_owned(),
            file: folder.join(file_name).display().to_string(),
            models: of_kind(Kind::Events).map(|layer| layer.model().to_owned()).collect(),
            events: of_kind(Kind::Events).map(Layer::row_count).sum(),
            metrics: of_kind(Kind::Metrics).map(Layer::row_count).sum(),
            warnings: warnings.all(),
        };
        let save =
            || store::add(folder, file_name, layers).map(|()| Self::load_from(folder).save_compiled(&imported.models));
        file::as_owner_of(folder, save).map_err(Error::io(folder))??;
        Ok(imported)
    }
}

/// The name of the file that holds this kind of source's tables, and the tables.
fn read(source: &Path, warnings: &Warnings) -> Result<(&'static str, Vec<Layer>), Error> {
    // A folder that is missing or unreadable gets the system's own error.
    source.read_dir().map_err(Error::io(source))?;
    if let Some(architectures) = linux::find_architectures(source) {
        Ok((store::LINUX_FILE, linux::read(&architectures, warnings)?))
    } else if source.join("mapfile.csv").exists() {
        Ok((store::PERFMON_FILE, perfmon::read(source, warnings)?))
    } else {
        Err(Error::invalid(source, "not a kernel tree, a pmu-events folder or a checkout of intel/perfmon"))
    }
}
