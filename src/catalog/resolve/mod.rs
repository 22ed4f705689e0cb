//! From a name to its encodings.
//!
//! `lists` takes groups and comma lists apart. `single` works out how one name is spelled, and
//! `lookup` asks the sources for it, in the order that `source::order` gives.

mod lists;
mod lookup;
mod numbers;
mod on_pmus;
mod portable;
mod shares;
mod single;
mod tracepoints;

pub(super) use portable::{resolve as resolve_portable, resolve_on_cores};
