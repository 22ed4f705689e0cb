//! Reading files that come from outside: bounded, and without waiting on a FIFO.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::BorrowedFd;
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, openat};

use crate::limits;

pub(crate) fn open(path: &Path) -> io::Result<File> {
    open_in(CWD, path)
}

fn open_in(folder: BorrowedFd<'_>, path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(openat(folder, path, flags, Mode::empty())?.into())
}

fn read_up_to(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(128);
    reader.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let message = format!("larger than the limit of {} KiB", limit >> 10);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

/// The first `limit` bytes of a file.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = open(path)?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit) as usize + 1);
    file.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}

/// Reads a file that the kernel wrote, less the white space at its end.
pub(crate) fn read_kernel_file(path: &Path) -> io::Result<String> {
    trimmed_text(read_up_to(open(path)?, limits::SYSFS_FILE_BYTES)?)
}

/// The same for a file of sysfs, or a copy of one. Those give all that they have in one read, so a short
/// one needs no second read to find the end.
pub(crate) fn read_sysfs_file(folder: BorrowedFd<'_>, path: &Path) -> io::Result<String> {
    let (mut file, mut start) = (open_in(folder, path)?, [0; 256]);
    let length = file.read(&mut start)?;
    if length < start.len() {
        return trimmed_text(start[..length].to_vec());
    }
    trimmed_text(read_up_to(start.chain(file), limits::SYSFS_FILE_BYTES)?)
}

fn trimmed_text(bytes: Vec<u8>) -> io::Result<String> {
    let mut text = String::from_utf8(bytes).map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "not text"))?;
    text.truncate(text.trim_end().len());
    Ok(text)
}

/// Reads a file that a person or another program saved, in UTF-8 or with a byte order mark.
pub(crate) fn read_document(reader: impl Read, limit: u64) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_up_to(reader, limit)?).0.into_owned())
}
