//! A model's built-in and imported tables, compiled together.
//!
//! An import keeps the result in a file, so that commands need not compile it again. The file only saves time: it is
//! passed over if it is damaged, or was made from other tables or by another release.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::built_in;
use super::cpu_tables::CpuTables;
use super::layer::Layer;
use super::pool::{Pool, PoolWriter};
use super::rows::{Draft, Heading, Rows, drafts_in, sections_at};
use crate::{file, limits};

const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), env!("LSPMU_TABLES_CHECKSUM"));

/// A model's layers with their text, starting with the one that gives the bits.
pub(super) struct Sources<'a>(pub Vec<(&'a Layer, String)>);

pub(super) struct Compiled {
    pool: Arc<Pool>,
    /// Where the model's record is.
    offset: usize,
}

impl Compiled {
    pub fn sections(&self) -> impl Iterator<Item = (Heading<'_>, Rows)> {
        sections_at(&self.pool, self.offset)
    }
}

impl Sources<'_> {
    pub fn cpu_tables(&self) -> CpuTables {
        let first = self.0[0].0;
        CpuTables::new(first.model(), first.architecture(), first.cpu_ids())
    }

    pub fn compile(&self, tables: &CpuTables) -> Compiled {
        let built_in: Vec<_> = built_in::sections(self.0[0].0.model()).collect();
        let mut parts = Vec::new();
        for (layer, text) in &self.0 {
            match layer.is_imported() {
                true => parts.extend(drafts_in(text, layer.origin())),
                false => parts
                    .extend(built_in.iter().map(|(heading, rows)| (*heading, rows.iter().map(Draft::of).collect()))),
            }
        }
        let mut pool = PoolWriter::default();
        let offset = tables.compile(&mut pool, parts.into_iter());
        Compiled { pool: pool.finish().into(), offset }
    }

    /// The file has the strings, the records, and then three numbers: the length of the strings, the offset of the
    /// model's record, and a checksum.
    pub fn save_in(&self, folder: &Path) -> io::Result<()> {
        let Compiled { pool, offset } = self.compile(&self.cpu_tables());
        let numbers = [pool.strings.len(), offset].map(|number| (number as u32).to_le_bytes());
        let mut bytes = [pool.strings.as_bytes(), &pool.records, numbers.as_flattened()].concat();
        bytes.extend(self.checksum_with(&bytes));
        fs::create_dir_all(folder)?;
        // Whatever has the name goes first, so that no link is followed.
        let _ = fs::remove_file(self.file_in(folder));
        fs::File::create_new(self.file_in(folder))?.write_all(&bytes)
    }

    pub fn load_from(&self, folder: &Path) -> Option<Compiled> {
        let mut bytes = file::read_bytes(&self.file_in(folder), 4 * limits::TABLE_BYTES).ok()?;
        let (checked, checksum) = bytes.split_last_chunk()?;
        let (rest, offset) = checked.split_last_chunk().filter(|_| *checksum == self.checksum_with(checked))?;
        let (body, length) = rest.split_last_chunk()?;
        let [length, offset] = [length, offset].map(|number| u32::from_le_bytes(*number) as usize);
        let records = body.get(length..)?.to_vec();
        bytes.truncate(length);
        let pool = Pool { strings: String::from_utf8(bytes).ok()?.into(), records: records.into() };
        Some(Compiled { pool: pool.into(), offset })
    }

    fn file_in(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.rows", self.0[0].0.model()))
    }

    /// Of the bytes, and of all that they were made from.
    fn checksum_with(&self, bytes: &[u8]) -> [u8; 4] {
        let mut hasher = crc32fast::Hasher::new();
        let sources = self.0.iter().flat_map(|(layer, text)| [layer.index_row(), text]);
        sources.chain([RELEASE]).map(str::as_bytes).chain([bytes]).for_each(|part| hasher.update(part));
        hasher.finalize().to_le_bytes()
    }
}
