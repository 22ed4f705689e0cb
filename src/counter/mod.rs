//! Counts events around code or a command: carries out an open plan, reads it, and adds up the parts.

mod builder;
mod counters;
mod descriptor;
mod joining;
mod meter;
mod names;
mod opening;
mod ratios;
mod reading;
mod running;
mod runs;
mod sum;
mod tally;
mod times;

pub use builder::CountersBuilder;
pub use counters::{Counters, Region};
pub use descriptor::CounterDescriptor;
pub use ratios::{Ratio, RatioKind};
pub use reading::{Reading, Readings};
pub use runs::{Run, Runs, Summary};
