//! Finds the vendor's row that lends its name to some bits, without encoding every row.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::vendor;
use crate::bits::{Field, Layout, Words, parse_number};
use crate::pmu::PmuView;
use crate::tables::{KnownPmu, RowId};
use crate::text::{Cut, before};

/// The lowest byte of `config`, which most PMUs give to the event's code.
type Code = u8;

/// A PMU's rows. Those of one code are encoded when bits with that code are first looked for.
pub(super) struct RowsByBits {
    /// In the order of their names. A row whose code shows only once it is encoded has `None`.
    rows: Vec<(Option<Code>, RowId)>,
    encoded: Mutex<HashMap<Option<Code>, HashMap<Words, NamingRow>>>,
}

#[derive(Clone, Copy)]
struct NamingRow {
    id: RowId,
    is_deprecated: bool,
}

impl RowsByBits {
    pub fn of(view: &PmuView) -> Self {
        let has_codes =
            starts_with_the_code(view.layout()) && view.known().map(KnownPmu::layout).is_none_or(starts_with_the_code);
        let terms = view.sections.iter().flat_map(|section| section.terms());
        let rows = terms.map(|(id, terms)| (code_in(terms).filter(|_| has_codes), id)).collect();
        Self { rows, encoded: Mutex::default() }
    }

    pub fn get(&self, view: &PmuView, words: &Words) -> Option<RowId> {
        let code = Some(words[0] as Code).filter(|&code| self.rows.iter().any(|(own, _)| *own == Some(code)));
        let mut encoded = self.encoded.lock().unwrap_or_else(PoisonError::into_inner);
        encoded.entry(code).or_insert_with(|| self.encode(view, code)).get(words).map(|row| row.id)
    }

    /// Of rows with the same bits the first stays, unless it is deprecated and a later one is not.
    fn encode(&self, view: &PmuView, code: Option<Code>) -> HashMap<Words, NamingRow> {
        let mut by_bits = HashMap::default();
        let candidates = self.rows.iter().filter(|(own, _)| own.is_none() || *own == code);
        for row in candidates.filter_map(|(_, id)| view.vendor_row(*id)) {
            // An event with a scale is a measure in other units, and not just a name for the bits.
            if row.value("scale").is_some() {
                continue;
            }
            let Ok((definition, _)) = vendor::encode(view, &row) else { continue };
            let new = NamingRow { id: row.id, is_deprecated: row.has("deprecated") };
            let kept = by_bits.entry(definition.words).or_insert(new);
            if kept.is_deprecated && !new.is_deprecated {
                *kept = new;
            }
        }
        by_bits
    }
}

/// Whether the field `event`, and no other, fills the lowest byte of `config`.
fn starts_with_the_code(layout: &Layout) -> bool {
    let fits = |field: &Field| {
        let in_lowest_byte = if field.word == 0 { field.mask() as Code } else { 0 };
        in_lowest_byte == if field.name().eq_ignore_ascii_case("event") { Code::MAX } else { 0 }
    };
    layout.fields().iter().all(fits)
}

/// The code of terms that start with `event=`, unless a later term could add to it.
fn code_in(terms: &str) -> Option<Code> {
    let mut terms = terms.strip_prefix("event=")?.pieces(b',');
    let code = parse_number(terms.next()?).ok()?;
    let adds_to_it = |term| {
        let key = before(term, b'=').trim_ascii();
        key.eq_ignore_ascii_case("event") || key.eq_ignore_ascii_case("config")
    };
    (!terms.any(adds_to_it)).then_some(code as Code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_taken_only_where_it_is_certain() {
        assert_eq!(code_in("event=0x1c4,umask=2,config1=3"), Some(0xc4));
        assert_eq!([code_in("config=0xc4"), code_in("event=4,config=0xc0"), code_in("umask=1,event=4")], [None; 3]);
        let layout = |event, umask| {
            Layout::new(vec![Field::parse("event", event).unwrap(), Field::parse("umask", umask).unwrap()])
        };
        assert!(starts_with_the_code(&layout("config:0-7,32-35", "config:8-15")));
        assert!(!starts_with_the_code(&layout("config:8-15", "config:0-7")));
        assert!(!starts_with_the_code(&layout("config:0-7", "config:7-15")));
    }
}
