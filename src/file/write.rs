//! Writes a file so that an older one stays whole if that fails, and keeps its owner, mode, ACL and other names.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};
use tempfile::NamedTempFile;

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;
/// The kernel's limit on an extended attribute, and on the list of a file's.
const ATTRIBUTE_BYTES: usize = 64 << 10;
const DRAFT_PREFIX: &str = ".lspmu-draft-";

/// A place to write to, which has been found to be writable and has not been touched yet.
#[derive(Debug)]
pub struct OutputFile(Destination);

#[derive(Debug)]
enum Destination {
    /// A terminal, a pipe, a device, or a file that this process was given open.
    Stream(File),
    /// A regular file, which may not exist yet. The path is not a symbolic link.
    File(PathBuf),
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
                return draft_for(&target, 0o666).map(|_| Self(Destination::File(target)));
            }
            Err(error) => return Err(error),
        };
        let is_stream = is_descriptor || !old.metadata()?.is_file();
        Ok(Self(if is_stream { Destination::Stream(old) } else { Destination::File(target) }))
    }

    /// The stream, if that is what it is. Writing to one can stall, and there is nothing in it to replace.
    pub fn into_stream(self) -> Result<File, Self> {
        match self.0 {
            Destination::Stream(stream) => Ok(stream),
            file => Err(Self(file)),
        }
    }

    /// Opens it to write after what it has.
    pub fn into_end(self) -> io::Result<File> {
        match self.0 {
            Destination::Stream(stream) => Ok(stream),
            Destination::File(path) => File::options().append(true).create(true).open(path),
        }
    }

    /// Puts `contents` in the old file's place, and returns the file, in case more is to follow.
    pub fn replace(self, contents: &[u8]) -> io::Result<File> {
        match self.0 {
            Destination::Stream(mut stream) => stream.write_all(contents).map(|()| stream),
            Destination::File(path) => replace_file(&path, contents),
        }
    }
}

/// Goes by what is at `path` now, since a counted command may have removed or replaced what was there before.
fn replace_file(path: &Path, contents: &[u8]) -> io::Result<File> {
    if !path.symlink_metadata().is_ok_and(|old| old.is_file()) {
        return put_at(path, contents);
    }
    let old = File::options().write(true).custom_flags(libc::O_NOFOLLOW).open(path)?;
    // A mount point cannot be renamed over.
    let renamed = twin_of(&old, path)
        .map(|draft| filled(draft, contents))
        .transpose()?
        .and_then(|draft| draft.persist(path).ok());
    renamed.map_or_else(|| rewrite(old, path, contents), Ok)
}

/// Gives the name `path` to a new file. Whatever had the name is neither followed nor written to, so this is for the
/// files that lspmu names itself.
pub(crate) fn put_at(path: &Path, contents: &[u8]) -> io::Result<File> {
    Ok(filled(draft_for(path, 0o666)?, contents)?.persist(path)?)
}

fn filled(mut draft: NamedTempFile, contents: &[u8]) -> io::Result<NamedTempFile> {
    draft.as_file_mut().write_all(contents).and_then(|()| draft.as_file().sync_all()).map(|()| draft)
}

/// Writes over a file that cannot be replaced without loss. What makes it longer is written first, so that a full disk
/// is met before any of the old contents is touched.
fn rewrite(mut file: File, path: &Path, contents: &[u8]) -> io::Result<File> {
    let old_length = file.metadata()?.len();
    let (head, tail) = contents.split_at(contents.len().min(old_length.try_into().unwrap_or(usize::MAX)));
    let mut old_head = Vec::new();
    // A file that may not be read cannot be put back either.
    let _ = File::open(path).and_then(|old| old.take(head.len() as u64).read_to_end(&mut old_head));
    let write = |bytes, offset| file.write_all_at(bytes, offset).and_then(|()| file.sync_data());
    let written = write(tail, old_length).and_then(|()| write(head, 0).inspect_err(|_| drop(write(&old_head, 0))));
    file.set_len(if written.is_ok() { contents.len() as u64 } else { old_length })?;
    written.and_then(|()| file.seek(SeekFrom::End(0))).map(|_| file)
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

/// An empty file beside `path`, under a name that nothing had before.
fn draft_for(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let create = |name: &Path| File::options().write(true).create_new(true).mode(mode).open(name);
    tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(path.parent().unwrap_or(path), create)
}

/// A draft that can take the place of `old` with nothing lost. `None` if `old` has other names or is mounted from
/// another file system, or if the draft cannot be given its owner, its mode and its extended attributes.
fn twin_of(old: &File, path: &Path) -> Option<NamedTempFile> {
    let metadata = old.metadata().ok().filter(|metadata| metadata.nlink() == 1)?;
    let draft = draft_for(path, 0o600).ok()?;
    let (new, attributes) = (draft.as_file(), attributes_of(old)?);
    fchown(new, Some(metadata.uid()), Some(metadata.gid())).ok()?;
    new.set_permissions(metadata.permissions()).ok()?;
    for (name, value) in &attributes {
        // A security label may not be set, and need not be if it is the same.
        let _ = fsetxattr(new, name.as_slice(), value, XattrFlags::empty());
    }
    (new.metadata().ok()?.dev() == metadata.dev() && attributes_of(new)? == attributes).then_some(draft)
}

/// A file's extended attributes, among which is its ACL.
fn attributes_of(file: &File) -> Option<BTreeMap<Vec<u8>, Vec<u8>>> {
    let (mut names, mut value) = (vec![0; ATTRIBUTE_BYTES], vec![0; ATTRIBUTE_BYTES]);
    // Some file systems have none.
    let length = flistxattr(file, &mut names[..]).unwrap_or(0);
    let names = names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty());
    names
        .map(|name| fgetxattr(file, name, &mut value[..]).ok().map(|length| (name.to_vec(), value[..length].to_vec())))
        .collect()
}

/// Removes what writers that were killed have left in a folder. No other may be writing there.
pub(crate) fn remove_drafts_in(folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
    Ok(())
}
