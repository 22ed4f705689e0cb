//! Events that are given by a raw code.

use super::note::Note;
use crate::pmu::PmuView;

/// A warning for a raw code that looks like one of AMD's event numbers above 0xff.
///
/// The top digit of such a number goes in bits 32 to 35, so `r1c7` is event 0xc7 with unit mask 1.
/// There is no warning if the table has that event too, or lacks the one that seems to be meant.
pub(crate) fn misplaced_event_number(view: &PmuView, code: u64) -> Option<Note> {
    let field = view.layout().get("event").filter(|_| view.is_x86_core())?;
    let meant = field.spread(code).filter(|&meant| meant != code)?;
    let has = |is_wanted: &dyn Fn(u64) -> bool| {
        view.entries_where(|words| is_wanted(words[0])).any(|(entry, _)| entry.is_vendors())
    };
    (has(&|config| config & field.mask() == meant) && !has(&|config| config == code))
        .then_some(Note::MisplacedEventNumber { code, meant })
}
