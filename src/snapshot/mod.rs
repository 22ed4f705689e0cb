//! Machines saved as files, and the questions about many of them.
//!
//! `saved.rs` takes, writes and reads one. `diff.rs` finds how machines differ, and `fleet.rs` where given events
//! work. Both take one snapshot at a time.

mod diff;
mod difference;
mod fleet;
mod metric_diff;

mod saved;

pub use diff::{Comparison, Diff, MachineGroup};
pub use difference::{Difference, DifferenceKind, Side};
pub use fleet::{FleetAnswer, FleetCheck, FleetFinding};
pub use saved::Snapshot;
