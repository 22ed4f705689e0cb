//! Counts events around code or a command: carries out an open plan, reads it, and adds up the parts.
//!
//! The `builder`'s names become a `request`, whose `passes` are opened as `counters`. The `tally` adds up what each
//! descriptor saw, `coverage` decides what that is worth, and the `layout` makes the readings that were asked for.

mod accounts;
mod bottleneck;
mod builder;
mod count;
mod counters;
mod coverage;
mod cpu_time;
mod descriptor;
mod hotplug;
mod joining;
mod layout;
mod lookout;
mod meter;
mod metric_value;
mod metrics;
mod opening;
mod passes;
mod ratios;
mod reading;
mod readings;
mod request;
mod running;
mod runs;
mod seen;
mod setup;
mod stopwatch;
mod tally;

pub use bottleneck::NextStep;
pub use builder::CountersBuilder;
pub use count::{Count, whole_if_it_is};
pub use counters::{Counters, Region};
pub use coverage::{Absence, Standing};
pub use descriptor::CounterDescriptor;
pub use metric_value::MetricValue;
pub use passes::Passes;
pub use ratios::{Ratio, RatioKind};
pub use reading::Reading;
pub use readings::Readings;
pub use runs::{Runs, Summary};
