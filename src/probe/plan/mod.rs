//! The rules for opening events together: which groups there are (`lane.rs`), on which CPUs each is
//! opened (`placement.rs`), which are merged (`top_down.rs`), and what keeps inherited ones in place
//! (`anchor.rs`).
//! `constraints.rs` has what the tables say of sharing counters.
//! `check`, `fit`, the counters and profilers all go by them, so they cannot disagree.

mod anchor;
mod constraints;
mod lane;
mod placement;
mod planned;
mod target;
mod top_down;

pub(crate) use anchor::{anchors, event_of_hardware_set};
pub(super) use constraints::{ASSUMED_COUNTERS, Need, fits, is_assumed};
pub(super) use lane::{Clash, Lane, Member, Seat, lanes, seats_of};
pub(super) use placement::Placement;
pub(crate) use planned::{Coverage, PlannedGroup, PlannedMember, Role};
pub(crate) use target::Scope;
pub use target::Target;
pub(super) use top_down::{notes_on_shares, share_slots};
