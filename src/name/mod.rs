//! Both grammars, from text to a parsed name. Every part is a slice of the input, so that a
//! refusal can point at it.

mod divided;
mod error;
mod foreign;
mod glob;
mod modifiers;
mod parse;
mod parts;
mod printed;
pub(crate) mod suggest;
mod term;

pub use divided::{DividedName, items_of_list};
pub(crate) use error::{Fault, Hints, Parsed};
pub use error::{NameError, NameErrorKind};
pub(crate) use foreign::{probe_to_make, respell, respell_for_certain};
pub(crate) use glob::Glob;
pub(crate) use modifiers::{LIBPFM_MODIFIERS, Modifiers, PERF_TERMS, is_perf_modifiers};
pub(crate) use parse::{Form, Item, Name, parse, split_pmu};
pub(crate) use parts::{UsedParts, parts};
pub(crate) use printed::{dotted_name, printed_name, without_pmu};
pub use term::Term;
pub(crate) use term::{fits_a_perf_value, is_plain, number, raw_code};

/// perf's names for the elapsed time, and for CPU time in user and in kernel mode.
pub(crate) const TIMES: [&str; 3] = ["duration_time", "user_time", "system_time"];
