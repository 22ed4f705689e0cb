//! Counts events around code or a command: carries out an open plan, reads it, and adds up the parts.

mod builder;
mod counters;
mod meter;
mod opening;
mod ratios;
mod reading;
mod running;
mod runs;
mod sum;

pub use builder::CountersBuilder;
pub use counters::{Counters, Region};
pub use ratios::{Ratio, RatioKind};
pub use reading::{Reading, Readings};
pub use runs::{Run, Runs, Summary};
