//! A machine's metrics: which there are (`definitions.rs`), which a name stands for (`lookup.rs`), and the
//! events that each needs there (`needs.rs`).

mod definitions;
mod imported;
mod listing;
mod lookup;
mod needs;

pub use listing::{Metric, MetricGroup};
pub(crate) use needs::{Binder, NeededEvent, Needs, NoFormula, Watching};
