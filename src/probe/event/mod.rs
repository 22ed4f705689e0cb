//! Tries one event: the ways to open it, the attempts, and the verdict that they lead to.

mod attempts;
mod candidate;
mod carried;
mod check;
mod feature_bits;
mod features;
mod filter;
mod glance;
mod implemented;
mod judge;
mod memory;
mod precise;
mod replay;
mod scheduling;
pub(super) mod tracepoint;
mod verify;
mod way;

pub(super) use check::{Depth, incomplete};
pub(super) use memory::Memory;
pub(super) use replay::not_recorded;
pub(super) use verify::cpu_forbidden;
pub(super) use way::Way;
