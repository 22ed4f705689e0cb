//! Whether events run together, and how to split them so that they do.

mod check;
mod constraints;
mod fit;
mod packer;
mod sum;
mod trial;

pub(super) use check::{sampled_member, usable_lanes};
pub use fit::{Fit, LeftOut};
pub(super) use sum::refusal_in_group;
pub(super) use trial::Trial;
