//! Portable events on one machine: what each resolves to there, and how a listing shows it.

mod listing;
mod papi;
mod resolve;
mod shares;

pub use papi::{PapiPreset, PapiPresets};
pub(super) use resolve::{by_parts, resolve as resolve_portable, resolve_on_cores};
