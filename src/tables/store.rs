//! The files that hold imported tables: a version line, an index, a blank line, then the tables.
//! `data/README.md` describes each version.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use super::layer::{Body, Kind, Layer};
use super::stored::{Store, Stored};
use crate::error::Error;
use crate::text::Cut;
use crate::{file, limits};

pub(super) const LINUX_FILE: &str = "linux.tables";
pub(super) const PERFMON_FILE: &str = "perfmon.tables";
pub(super) const PERF_LIST_FILE: &str = "perf-list.tables";
const MAGIC: &str = "lspmu-tables ";
const VERSION: u32 = 2;
const NOT_TABLES: &str = "damaged, or not a file of lspmu's tables";
const INDEX_BYTES: u64 = 4 << 20;

/// Reads only the index. A missing file holds no tables.
pub(super) fn read(path: &Path) -> Result<Vec<Layer>, Error> {
    let file = match file::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        // A service's `HOME` is often `/dev/null`, or another user's folder. Nothing was imported there.
        Err(_) if !path.parent().is_some_and(Path::is_dir) => return Ok(Vec::new()),
        other => other.map_err(Error::io(path))?,
    };
    let store = Arc::new(Store { path: path.to_owned(), file });
    let head = read_head(&store.file).map_err(Error::io(path))?;
    let mut offset = head.len() as u64;
    let head = String::from_utf8(head).map_err(|_| store.damaged(NOT_TABLES))?;
    let (version, index) = index_of(&head, &store)?;

    let mut layers = Vec::new();
    for (number, line) in index.lines().enumerate() {
        let layer = parse_index_line(line, version, &store, &mut offset);
        layers.push(layer.ok_or_else(|| store.damaged(&format!("row {} of its index is damaged", number + 1)))?);
    }
    if store.file.metadata().map_err(Error::io(path))?.len() != offset {
        return Err(store.damaged("it is damaged: its length does not agree with its index"));
    }
    Ok(layers)
}

/// All that comes before the tables, with the blank line.
fn read_head(file: &File) -> std::io::Result<Vec<u8>> {
    let (mut reader, mut head) = (BufReader::with_capacity(16 << 10, file.take(INDEX_BYTES)), Vec::new());
    while reader.read_until(b'\n', &mut head)? > 1 {}
    Ok(head)
}

/// The file's version, and the lines of its index.
fn index_of<'a>(head: &'a str, store: &Store) -> Result<(u32, &'a str), Error> {
    let (first_line, rest) = head.cut(b'\n').unwrap_or((head, ""));
    let rest = rest.strip_suffix('\n').unwrap_or(rest);
    match first_line.strip_prefix(MAGIC).and_then(|version| version.parse().ok()) {
        Some(1) => Ok((1, rest)),
        Some(VERSION) => match rest.cut(b'\n') {
            Some((line, index)) if line == checksum_line(index) => Ok((VERSION, index)),
            _ => Err(store.damaged("its index is damaged: the checksum does not match")),
        },
        Some(version) if version > VERSION => {
            let message = format!(
                "has format version {version}, and this lspmu reads up to {VERSION}; \
                 upgrade lspmu, or remove the file and import again"
            );
            Err(Error::invalid(&store.path, message))
        }
        _ => Err(store.damaged(NOT_TABLES)),
    }
}

fn checksum_line(index: &str) -> String {
    format!("crc32 {:08x}", crc32fast::hash(index.as_bytes()))
}

/// `offset` is where the line's table starts, and is moved to its end.
fn parse_index_line(line: &str, version: u32, store: &Arc<Store>, offset: &mut u64) -> Option<Layer> {
    let (length, mut row) = line.cut(b'\t')?;
    let length = length.parse().ok().filter(|&length| length as u64 <= limits::TABLE_BYTES)?;
    let (mut kind, mut checksum) = (Kind::Events, None);
    if version > 1 {
        let (digits, rest) = row.cut(b'\t')?;
        let (word, rest) = rest.cut(b'\t')?;
        checksum = Some(u32::from_str_radix(digits, 16).ok()?);
        kind = [Kind::Events, Kind::Metrics].into_iter().find(|kind| kind.word() == word)?;
        row = rest;
    }
    let stored = Stored { store: Arc::clone(store), offset: *offset, length, checksum };
    *offset += length as u64;
    Layer::from_index_row(kind, row, Body::Stored(stored))
}

/// Puts `layers` in the file, in place of any for the same models. Either all is written or nothing.
pub(super) fn add(folder: &Path, file_name: &str, mut layers: Vec<Layer>) -> Result<(), Error> {
    fs::create_dir_all(folder).map_err(Error::io(folder))?;
    // Of two imports at once, the second must see what the first wrote.
    let lock = File::open(folder).map_err(Error::io(folder))?;
    lock.lock().map_err(Error::io(folder))?;
    let path = folder.join(file_name);
    let mut kept = read(&path)?;
    kept.retain(|old| !layers.iter().any(|new| new.kind == old.kind && new.model() == old.model()));
    layers.append(&mut kept);
    let bodies = layers.iter().map(Layer::text).collect::<Result<Vec<_>, _>>()?;
    let mut index = String::new();
    for (layer, body) in layers.iter().zip(&bodies) {
        let checksum = crc32fast::hash(body.as_bytes());
        let _ = writeln!(index, "{}\t{checksum:08x}\t{}\t{}", body.len(), layer.kind.word(), layer.index_row());
    }
    let head = format!("{MAGIC}{VERSION}\n{}\n{index}\n", checksum_line(&index));
    if head.len() as u64 > INDEX_BYTES {
        return Err(Error::invalid(&path, format!("its index would pass the limit of {} MiB", INDEX_BYTES >> 20)));
    }

    let contents: String = [head.as_str()].into_iter().chain(bodies.iter().map(|body| &**body)).collect();
    let write = || {
        file::remove_drafts_in(folder)?;
        file::put_at(&path, contents.as_bytes())?;
        lock.sync_all()
    };
    write().map_err(Error::io(&path))
}
