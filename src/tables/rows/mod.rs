//! Compiles the events of a PMU into rows that need no parsing, and reads them.
//!
//! `build.rs` compiles the built-in tables with this code, so it uses little of the rest. An imported table is kept as
//! text, and compiled together with the built-in one when it is first needed.

mod compile;
mod draft;
mod pool;
mod row;

pub(crate) use compile::{Context, compile};
pub(crate) use draft::{Draft, Heading, Origin, merged, sections_in};
pub(crate) use pool::{Pool, PoolWriter};
pub(crate) use row::{LibpfmName, Row, Rows};
