//! Machines saved as files, and the questions about many of them.
//!
//! `saved.rs` takes, writes and reads one. `diff.rs` finds how machines differ, and `fleet.rs` where given events
//! work. Both take one snapshot at a time.

mod diff;
mod fleet;
mod refusal;
mod saved;

pub use diff::{Comparison, Diff, Difference, DifferenceKind, MachineGroup, Side};
pub use fleet::{FleetAnswer, FleetCheck, FleetFinding};
pub use saved::Snapshot;
