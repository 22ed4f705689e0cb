//! The one way to read a file that comes from outside, and the one way to write a file.

mod owner;
mod read;
mod write;

pub(crate) use owner::as_owner_of;
pub(crate) use read::{open, read_bytes, read_document, read_kernel_file, read_sysfs_file};
pub use write::OutputFile;
pub(crate) use write::{put_at, remove_drafts_in};
