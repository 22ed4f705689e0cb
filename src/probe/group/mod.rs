//! Whether events run together, and how to split them so that they do.

mod check;

mod fit;
mod packer;
mod passes;

mod trial;

pub(super) use check::{members_of, refusal_to_sample};
pub use fit::{Fit, LeftOut};
pub(super) use packer::{Bundle, Packer};
pub(crate) use passes::Together;
pub(super) use trial::Trial;
