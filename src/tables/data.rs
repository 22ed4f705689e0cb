//! The files of `data/libpfm` by their names, as `build.rs` builds them in.

include!(concat!(env!("OUT_DIR"), "/libpfm.rs"));
