//! One table in a file of imports, read and checked when it is needed.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::error::Error;

/// A file of imports. It stays open, so an import that replaces it meanwhile does no harm.
#[derive(Debug)]
pub(crate) struct Store {
    pub path: PathBuf,
    pub file: File,
}

/// Where a table is in a file of imports.
#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub store: Arc<Store>,
    pub offset: u64,
    pub length: usize,
    /// Version 1 has none.
    pub checksum: Option<u32>,
}

impl Store {
    pub fn damaged(&self, problem: &str) -> Error {
        Error::invalid(&self.path, format!("{problem}; remove the file and import again"))
    }
}

impl Stored {
    /// `model` names the table in errors.
    pub fn read(&self, model: &str) -> Result<String, Error> {
        let mut bytes = vec![0; self.length];
        self.store.file.read_exact_at(&mut bytes, self.offset).map_err(Error::io(&self.store.path))?;
        let damaged = |sign: &str| self.store.damaged(&format!("a table of {model} is damaged: {sign}"));
        if self.checksum.is_some_and(|checksum| checksum != crc32fast::hash(&bytes)) {
            return Err(damaged("its checksum does not match"));
        }
        String::from_utf8(bytes).map_err(|_| damaged("it is not text"))
    }
}
