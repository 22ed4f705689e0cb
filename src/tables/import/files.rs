//! Finds and reads the files of a source.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use tiny_sort::stable::sort;

use crate::error::Error;
use crate::{file, limits};

pub(super) fn read_text(path: &Path) -> Result<String, Error> {
    file::open(path).and_then(|opened| file::read_document(opened, limits::TABLE_BYTES)).map_err(Error::io(path))
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_str(&read_text(path)?).map_err(|error| Error::invalid(path, error))
}

/// The JSON files of one folder, each kind sorted by name.
#[derive(Default)]
pub(super) struct JsonFiles {
    /// Those that list events and metrics.
    pub entries: Vec<PathBuf>,
    /// Those that describe groups of metrics.
    pub groups: Vec<PathBuf>,
}

pub(super) fn json_files(folder: &Path) -> Result<JsonFiles, Error> {
    let mut files = JsonFiles::default();
    for entry in folder.read_dir().map_err(Error::io(folder))? {
        let path = entry.map_err(Error::io(folder))?.path();
        let name = path.to_string_lossy().to_ascii_lowercase();
        if name.ends_with("metricgroups.json") {
            files.groups.push(path);
        } else if name.ends_with(".json") {
            files.entries.push(path);
        }
    }
    sort(&mut files.entries);
    sort(&mut files.groups);
    Ok(files)
}
