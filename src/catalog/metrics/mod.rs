//! A machine's metrics: which there are (`definitions.rs`), which a name stands for (`lookup.rs`), and the
//! events that each needs there (`needs.rs`). `users.rs` takes users' own formulas, and `tree.rs` has the top-down tree.

mod definitions;
mod imported;
mod listing;
mod lookup;
mod needs;
mod tree;
mod users;

pub use listing::{Metric, MetricGroup};
pub(crate) use needs::{Binder, NeededEvent, Needs, NoFormula, Watching};
pub use tree::TopDownNode;
pub(super) use users::has_definition;
