//! Finds what stands for another CPU's event on this one.
//!
//! `lists` takes a name apart, `modifiers` carries the rest of it over, and `original` says which of the other CPU's events some
//! bits are. `counterpart` chooses between the answers of `by_name`, which follows an event through its vendor's
//! tables, and of `by_meaning`, which goes by what the data files say that it counts.

mod by_meaning;
mod by_name;
mod counterpart;
mod lists;
mod modifiers;
mod original;

pub(super) use counterpart::Counterpart;
pub use counterpart::Likeness;
pub use lists::Translation;
pub(super) use original::Original;
