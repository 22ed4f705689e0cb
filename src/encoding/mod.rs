//! From a definition and the user's terms and modifiers to an attr, and from an attr back to a
//! spelling for perf or libpfm.

mod encode;
mod expansion;
mod for_libpfm;
mod for_perf;
mod letters;
mod on_pmu;
mod resolved;
mod user_terms;

pub(crate) use encode::{TargetPmu, encode};
pub(crate) use expansion::{Expansion, collect_within_limits};
pub(crate) use for_perf::{field_terms, generic_for_perf};
pub(crate) use letters::{BREAKPOINT_ACCESSES, BREAKPOINT_EXECUTE};
pub use on_pmu::Encoding;
pub(crate) use on_pmu::{Context, by_family, fields_of, one_per_family};
pub(crate) use resolved::{Identity, Portability};
pub use resolved::{Resolved, Shape};
pub(crate) use user_terms::UserTerms;
