//! Intel's architectural events, which every one of its cores has.
//!
//! libpfm's `ix86arch` table defines them. Its tables for single CPUs have other names for some, and
//! those names must not be limited to the core types that have such a table.

use super::definition::NameMatch;
use super::disputes;
use crate::name::{Hints, Parsed, Term};
use crate::pmu::PmuView;

/// Each other name, with the one in `ix86arch`.
const SYNONYMS: [(&str, &str); 3] = [
    ("INSTRUCTIONS_RETIRED", "INSTRUCTION_RETIRED"),
    ("LAST_LEVEL_CACHE_REFERENCES", "LLC_REFERENCES"),
    ("LAST_LEVEL_CACHE_MISSES", "LLC_MISSES"),
];

pub(super) fn by_synonym(view: &PmuView, parts: &[Term<'_>], hints: Hints) -> Option<Parsed<NameMatch>> {
    let (_, name) = SYNONYMS.iter().find(|(synonym, _)| parts[0].is(synonym))?;
    let pmu = view.libpfm().iter().find(|pmu| pmu.name == "ix86arch")?;
    disputes::libpfm_event_by_parts(view, pmu, &[&[Term::word(name)], &parts[1..]].concat(), hints)
}
