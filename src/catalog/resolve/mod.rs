//! From a name to its encodings.
//!
//! `lists` takes groups and comma lists apart. `single` works out how one name is spelled, and
//! `lookup` asks the sources for it, in the order that `source::order` gives.

mod lists;
mod lookup;
mod numbers;
mod on_pmus;
mod single;
mod tracepoints;
