//! Each PMU of a machine joined with the tables that apply to it: its kind, fields and instances,
//! its driver's quirks, and which PMUs a name stands for.

mod driver;
mod hidden;
mod kind;
mod pairing;
mod quirks;
mod select;
mod set;
mod view;

pub use kind::PmuKind;
pub(crate) use pairing::views_of_other_cpu;
pub(crate) use quirks::{Hazard, Quirks, Support};
pub(crate) use select::{Selection, prefer_present, without_numbers};
pub(crate) use set::{PmuSet, alike, families};
pub(crate) use view::{PmuView, Presence, Slot, SlotAlias};
