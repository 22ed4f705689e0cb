//! The file that `-o` names. An older one stays whole until the new one has been written.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

/// A place to write to, which has been found to be writable and has not been touched yet.
pub struct OutputFile(Destination);

enum Destination {
    /// A terminal, a pipe, a device, or a file that this process was given open.
    Stream(File),
    /// A file that is new, or is replaced by renaming a draft. The path is not a symbolic link.
    Replaced(PathBuf),
    /// A file that cannot be replaced without loss: it has other names, or its folder or its owner forbids it.
    Rewritten(File),
}

impl OutputFile {
    /// Fails now if `path` cannot be written. A FIFO waits for its reader. `-` is standard output.
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.as_os_str() == "-" {
            return Ok(Self(Destination::Stream(io::stdout().as_fd().try_clone_to_owned()?.into())));
        }
        if let Some(stream) = path.metadata().ok().as_ref().and_then(standard_stream_to) {
            return Ok(Self(Destination::Stream(stream)));
        }
        let target = behind_links(path);
        let is_descriptor = target.parent().is_some_and(is_in_proc);
        let old = match File::options().write(true).append(is_descriptor).open(path) {
            Ok(old) => old,
            Err(error) if error.kind() == ErrorKind::NotFound && names_a_file(&target) => {
                return draft_for(&target).map(|_| Self(Destination::Replaced(target)));
            }
            Err(error) => return Err(error),
        };
        let metadata = old.metadata()?;
        Ok(Self(if is_descriptor || !metadata.is_file() {
            Destination::Stream(old)
        } else if metadata.nlink() == 1 && draft_for(&target).is_ok() {
            Destination::Replaced(target)
        } else {
            Destination::Rewritten(old)
        }))
    }

    /// Puts what `write` writes in the old file's place, and returns the file, in case more is to follow.
    pub fn replace(self, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<File> {
        match self.0 {
            Destination::Stream(stream) => write(&stream).map(|()| stream),
            Destination::Replaced(path) => {
                let draft = draft_for(&path)?;
                write(draft.as_file())?;
                draft.as_file().sync_all()?;
                Ok(draft.persist(path)?)
            }
            Destination::Rewritten(mut file) => {
                write(&file)?;
                let end = file.stream_position()?;
                file.set_len(end).map(|()| file)
            }
        }
    }
}

/// Standard output or error, if it leads to this file. Opened anew, the two would write over each other.
fn standard_stream_to(file: &Metadata) -> Option<File> {
    let streams = [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    let is_same = |stream: &File| stream.metadata().is_ok_and(|own| (own.dev(), own.ino()) == (file.dev(), file.ino()));
    streams.into_iter().flatten().map(File::from).find(is_same)
}

/// Where symbolic links lead, even if nothing is there yet. One in `/proc` stands for a descriptor, and is kept.
fn behind_links(path: &Path) -> PathBuf {
    let mut path = Path::new(".").join(path);
    for _ in 0..MOST_LINKS {
        match (path.parent(), path.read_link()) {
            (Some(folder), Ok(target)) if !is_in_proc(folder) => path = folder.join(target),
            _ => break,
        }
    }
    path
}

fn is_in_proc(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| folder.starts_with("/proc"))
}

fn names_a_file(path: &Path) -> bool {
    !path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// An empty file beside `path`, with the owner and the mode of the file that is there, if one is.
fn draft_for(path: &Path) -> io::Result<NamedTempFile> {
    let old = path.metadata().ok();
    let mode = if old.is_some() { 0o600 } else { 0o666 };
    let folder = path.parent().unwrap_or(path);
    let create = |name: &Path| File::options().write(true).create_new(true).mode(mode).open(name);
    let draft = tempfile::Builder::new().make_in(folder, create)?;
    if let Some(old) = old {
        fchown(draft.as_file(), Some(old.uid()), Some(old.gid()))?;
        draft.as_file().set_permissions(old.permissions())?;
    }
    Ok(draft)
}
