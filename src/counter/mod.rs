//! Counts events around code or a command: carries out an open plan, reads it, and adds up the parts.

mod builder;
mod counters;
mod descriptor;
mod formulas;
mod joining;
mod meter;
mod metric_events;
mod metrics;
mod names;
mod opening;
mod ratios;
mod reading;
mod running;
mod runs;
mod standing;
mod sum;
mod tally;
mod times;

pub use builder::CountersBuilder;
pub use counters::{Counters, Region};
pub use descriptor::CounterDescriptor;
pub use metrics::MetricValue;
pub use ratios::{Ratio, RatioKind};
pub use reading::{Reading, Readings};
pub use runs::{Runs, Summary};
pub use standing::{Absence, Standing};
