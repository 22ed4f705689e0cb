//! What is worked out once for each PMU, because it takes a pass over all its events.

use std::sync::OnceLock;

use foldhash::{HashMap, HashMapExt};

use super::definition::Entry;
use crate::bits::Words;
use crate::pmu::{Attachment, PmuView};
use crate::tables::{RowId, VendorEvent};

#[derive(Default)]
pub(super) struct Kept {
    pub inventory: OnceLock<Vec<Entry>>,
    pub rows_by_bits: OnceLock<RowsByBits>,
}

impl Attachment for Kept {}

impl Kept {
    pub fn of(view: &PmuView) -> &Self {
        view.attachment()
    }
}

/// For each encoding, the vendor's row that lends its name to it.
pub(super) struct RowsByBits(HashMap<Words, NamingRow>);

#[derive(Clone, Copy)]
struct NamingRow {
    id: RowId,
    is_deprecated: bool,
}

impl RowsByBits {
    /// An empty one, with room for the PMU's rows.
    pub fn for_pmu(view: &PmuView) -> Self {
        Self(HashMap::with_capacity(view.sections.iter().map(|section| section.row_count()).sum()))
    }

    /// Of rows with the same bits the first stays, unless it is deprecated and a later one is not.
    pub fn add(&mut self, row: &VendorEvent<'_>, words: Words) {
        // An event with a scale is a measure in other units, and not just a name for the bits.
        if row.value("scale").is_some() {
            return;
        }
        let new = NamingRow { id: row.id, is_deprecated: row.has("deprecated") };
        let kept = self.0.entry(words).or_insert(new);
        if kept.is_deprecated && !new.is_deprecated {
            *kept = new;
        }
    }

    pub fn get(&self, words: &Words) -> Option<RowId> {
        self.0.get(words).map(|row| row.id)
    }
}
