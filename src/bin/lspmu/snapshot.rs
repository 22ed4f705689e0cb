//! `lspmu snapshot`

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use lspmu::{Catalog, Snapshot};

use crate::failure::{Exit, Failure, answer};
use crate::out::Terminal;
use crate::{args, json};

pub fn run(args: &args::Snapshot, catalog: &Catalog, terminal: &mut Terminal) -> Exit {
    let snapshot = args.label.iter().fold(Snapshot::take(catalog)?, Snapshot::with_label);
    match &args.output {
        Some(path) => save(&snapshot, path).map_err(Failure::of_file(path))?,
        None => {
            let mut text = Vec::new();
            snapshot.write(&mut text)?;
            json::pass_on(&mut terminal.out, &String::from_utf8_lossy(&text))?;
        }
    }
    answer(true)
}

/// An older file stays whole until the new one is. A device or a link is written through.
fn save(snapshot: &Snapshot, path: &Path) -> io::Result<()> {
    let write = |file: &File| {
        let mut out = BufWriter::new(file);
        snapshot.write(&mut out)?;
        out.flush()
    };
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return write(&File::create(path)?);
    }
    let draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))?;
    write(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}
