//! An event that is about to be tried: the ways to open it, and the attr and the privilege that each takes.

mod feature_bits;
pub(super) mod tracepoint;
mod ways;

pub(crate) use ways::{Candidate, MAINLINE_STRICTEST, Way};
