//! Where the definitions of events come from.
//!
//! Each source has a file: `generic`, `sysfs`, `vendor`, `libpfm`, `architectural`, `energy`,
//! `portable` and `tracepoint`. `order` says which are asked for a name, and in what order. `disputes`
//! settles what happens where two give different bits. A new source is a new file, with a variant and
//! a place in `order`; the compiler then points to where the catalog must ask it.

mod architectural;
mod definition;
mod disputes;
mod dotted;
mod energy;
pub(crate) mod fields;
mod generic;
mod inventory;

mod libpfm;
mod listed_name;
mod mapping;
mod note;
pub(crate) mod order;
mod portable;
mod raw_code;

pub(crate) mod sysfs;
mod trace_defaults;
mod tracepoint;
mod umask_faults;
mod vendor;
mod vocabulary;

pub(crate) use definition::{DefinedBy, EventDef, NameMatch, Obstacle};
pub(crate) use energy::EnergyDomain;
pub(crate) use fields::{LIBPFM_FIELDS, Style};
pub(crate) use generic::generic_by_parts;
pub(crate) use inventory::{Entry, FamilyEntry, count_family_entries, family_entries, family_entries_with};
pub(crate) use libpfm::modifiers_of;
pub(crate) use listed_name::adopt_listed_name;
pub(crate) use mapping::Mapping;
pub(crate) use note::{Note, written_sum};
pub(crate) use portable::{Formula, Portable, Rule, Summand};
pub(crate) use raw_code::misplaced_event_number;
pub(crate) use trace_defaults::default_words;
pub(crate) use tracepoint::{Tracepoint, matching_tracepoints, split_tracepoint};
pub(crate) use vendor::PlainBits;
pub(crate) use vocabulary::Generic;
