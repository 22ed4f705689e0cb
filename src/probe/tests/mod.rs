//! The prober and the counters against a scripted kernel, for hardware and settings that no one machine has.

mod coverage;
mod drivers;
mod events;
mod fleet;
mod groups;
mod hypervisor;
mod listing;
mod metrics;
mod open_plan;
mod other_architectures;
mod passes;
mod remedies;
mod sampling;
mod scaling;
mod script;
mod stress;
mod world;
