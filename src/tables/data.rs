//! What `build.rs` builds in: the tables of `data/libpfm`, and the index of the glossary.

use std::borrow::Cow;

use super::rows::Pool;

include!(concat!(env!("OUT_DIR"), "/libpfm.rs"));

static LIBPFM: Pool = Pool {
    strings: Cow::Borrowed(libpfm_text()),
    records: Cow::Borrowed(include_bytes!(concat!(env!("OUT_DIR"), "/libpfm.records"))),
};

/// A table's `@modifiers` rows, and then each event with its unit masks.
pub fn libpfm_table(name: &str) -> impl Iterator<Item = &'static str> + use<> {
    LIBPFM.texts_at(record_of_libpfm_table(name).expect("every table of the index is built in"))
}

/// The text that all of those are parts of.
pub const fn libpfm_text() -> &'static str {
    TEXT
}

static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/libpfm.strings"));

pub fn glossary_index() -> &'static [u8] {
    include_bytes!(concat!(env!("OUT_DIR"), "/glossary-index"))
}
