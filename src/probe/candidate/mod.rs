//! An event that is about to be tried: the ways to open it, and the attr and the privilege that each takes.

mod feature_bits;
mod opening;
pub(super) mod tracepoint;
mod way;

pub(crate) use opening::{Candidate, MAINLINE_STRICTEST};
pub(crate) use way::Way;
