//! Asks the kernel what this user can do with an event, judges the answers and explains them.
//!
//! `event/` tries one event, `explain/` words the causes and remedies, `plan/` works out how a set of
//! events must be opened, and `group/` sees whether they run together. All of it reaches the kernel
//! through the one trait in `kernel.rs`.

mod candidate;
mod check;
mod demand;
mod doctor;
mod event;
mod exec_watch;
mod explain;
mod find;
mod fork_watch;
mod group;
mod kernel;
mod linux;
mod metric;
mod open_plan;
mod own_reads;
mod plan;
mod prober;
mod profiler_plan;
mod recording;

mod survey;
#[cfg(test)]
mod tests;
mod workload;

pub use demand::{Demand, Effort};
pub(crate) use exec_watch::{Escape, ExecWatch};
pub(crate) use explain::late_refusal;
pub use fork_watch::ForkWatch;
pub(crate) use group::Together;
pub use group::{Fit, LeftOut};
pub(crate) use kernel::{Behaviour, Condition, GroupTotals, Kernel, OpenGroup};
pub(crate) use metric::PlannedMetric;
pub(crate) use open_plan::PlacedEvent;
pub use plan::Target;
pub(crate) use plan::{Coverage, PlannedGroup, PlannedMember, Role, Scope, anchors, event_of_hardware_set};
pub use prober::Prober;
pub use profiler_plan::{Plan, PlanOptions, PlannedDescriptor, PlannedEvent};
pub(crate) use recording::portable_bits;
pub use survey::{Marked, Survey};
