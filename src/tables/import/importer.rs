//! Tells which source a folder is, reads it, and stores its tables.

use std::io::Read;
use std::path::Path;

use serde::Serialize;

use super::{linux, perf_list, perfmon};
use crate::error::{Error, Warning, Warnings};
use crate::machine::Machine;
use crate::tables::collection::Tables;
use crate::tables::layer::{Kind, Layer};
use crate::tables::store;
use crate::{file, limits};

/// What an import stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// What was read, such as `linux 7.3.8`, `intel/perfmon` or `perf list`.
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
        if layers.is_empty() {
            return Err(Error::invalid(source, "its map files name no event table"));
        }
        save(layers, folder, file_name, &warnings)
    }

    /// Stores the descriptions in the output of `perf list -j`, for the CPU of `machine`. They change no bits, and add no
    /// event. `name` stands for the listing in errors. On any failure `folder` keeps what it had.
    pub fn import_perf_list(
        listing: impl Read,
        name: impl AsRef<Path>,
        machine: &Machine,
        folder: impl AsRef<Path>,
    ) -> Result<Imported, Error> {
        let (name, warnings) = (name.as_ref(), Warnings::default());
        let text = file::read_document(listing, limits::TABLE_BYTES).map_err(Error::io(name))?;
        if !text.trim_start().starts_with('[') {
            return Err(Error::invalid(name, "not the output of `perf list -j`, which is a list in JSON"));
        }
        let layers = perf_list::read(&text, name, machine.cpu_ids(), &warnings)?;
        save(layers, folder.as_ref(), store::PERF_LIST_FILE, &warnings)
    }
}

/// There is at least one layer.
fn save(layers: Vec<Layer>, folder: &Path, file_name: &str, warnings: &Warnings) -> Result<Imported, Error> {
    let of_kind = |kind| layers.iter().filter(move |layer| layer.kind == kind);
    let imported = Imported {
        source: layers[0].source().to_owned(),
        file: folder.join(file_name).display().to_string(),
        models: of_kind(Kind::Events).map(|layer| layer.model().to_owned()).collect(),
        events: of_kind(Kind::Events).map(Layer::row_count).sum(),
        metrics: of_kind(Kind::Metrics).map(Layer::row_count).sum(),
        warnings: warnings.all(),
    };
    let write =
        || store::add(folder, file_name, layers).map(|()| Tables::load_from(folder).save_compiled(&imported.models));
    file::as_owner_of(folder, write).map_err(Error::io(folder))??;
    Ok(imported)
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
