//! What `build.rs` builds in: the files of `data/libpfm` by their names, and the index of the glossary.

include!(concat!(env!("OUT_DIR"), "/libpfm.rs"));

pub fn glossary_index() -> &'static [u8] {
    include_bytes!(concat!(env!("OUT_DIR"), "/glossary-index"))
}
