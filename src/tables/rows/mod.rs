//! Compiles the events of a PMU into rows that need no parsing, and reads them.
//!
//! `build.rs` compiles the built-in tables with this code, so it uses little of the rest. Imported tables go
//! through it too.

mod compile;
mod draft;
pub(super) mod index;
mod row;

pub(crate) use compile::{Context, compile};
pub(crate) use draft::{Draft, Origin, drafts_in, merged, sections_in};
pub(crate) use row::{Heading, LibpfmName, Row, Rows, sections_at};
