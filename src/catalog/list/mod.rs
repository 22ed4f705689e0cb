//! Lists of a machine's events and of its PMUs.

mod line;
mod listing;
mod pmus;
mod query;
mod topic;

pub(crate) use line::Listed;
pub use line::{Line, LineText};
pub use listing::{Folded, Listing};
pub use pmus::{PmuInfo, PmuInstance};
pub use query::Query;
pub use topic::Topic;
