//! The kernel's generic events as a source of definitions.

use super::definition::{DefinedBy, EventDef, NameMatch};
use super::umask_faults::{stray_word, unknown_umask};
use super::vocabulary::Generic;
use crate::attr::TYPE_SOFTWARE;
use crate::name::{Hints, Parsed, Term};
use crate::pmu::PmuView;

impl Generic {
    pub fn definition(self) -> EventDef {
        let mut event = EventDef::raw(self.name(), self.config);
        event.defined_by = DefinedBy::Generic(self);
        event.needs_no_layout = true;
        if self.is_clock() {
            (event.scale, event.unit) = (Some(1e-6), Some("msec".to_owned()));
        }
        event
    }
}

/// The generic event that the parts of a libpfm-style name stand for.
pub(crate) fn generic_by_parts(parts: &[Term<'_>]) -> Option<Parsed<NameMatch>> {
    Some(Generic::from_parts(parts)?.and_then(|(generic, used)| match stray_word(parts, used) {
        Some(part) => Err(unknown_umask(part, parts[0].text, std::iter::empty(), Hints::Unwanted)),
        None => Ok(NameMatch::new(generic.definition(), used)),
    }))
}

/// The same on one PMU. A core PMU has the hardware events, and `software` has the others.
pub(super) fn on_pmu(view: &PmuView, parts: &[Term<'_>]) -> Option<Parsed<NameMatch>> {
    let is_software_pmu = view.name == "software";
    if !view.is_core && !is_software_pmu {
        return None;
    }
    match generic_by_parts(parts)? {
        Ok(found) if found.event.is_generic_of_type(TYPE_SOFTWARE) != is_software_pmu => None,
        result => Some(result),
    }
}
