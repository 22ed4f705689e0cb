//! Tries one event: the attempts to open it, and the verdict that they lead to.

mod attempts;

mod carried;
mod check;

mod features;
mod filter;
mod glance;
mod implemented;
mod judge;
mod memory;
mod precise;

mod scheduling;

mod verify;

pub(super) use check::{Depth, incomplete};
pub(super) use memory::Memory;
pub(super) use verify::cpu_forbidden;
