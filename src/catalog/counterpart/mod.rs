//! Finds what stands for one event of another CPU on this one.
//!
//! `original` says which of the other CPU's events some bits are. `best` chooses between the answers of `by_name`, which
//! follows an event through its vendor's tables, and of `by_meaning`, which goes by what the data files say it counts.

mod answer;
mod best;
mod by_meaning;
mod by_name;
mod original;

pub(super) use answer::Counterpart;
pub use answer::Likeness;
pub(super) use by_name::{SAME_TABLE, is_same_design};
pub(super) use original::{Original, cpu_of};
