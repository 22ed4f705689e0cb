//! From a name to an attr, or to register values.

mod lookup;
mod name;
mod perf_attr;
mod registers;
mod spelling;

pub use lookup::{Encoded, check_listed, find};
pub use perf_attr::AttrBytes;
