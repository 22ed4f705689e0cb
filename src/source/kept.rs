//! What is worked out once for each PMU, because it takes a pass over all its events.

use std::sync::OnceLock;

use super::definition::Entry;
use super::rows_by_bits::RowsByBits;
use crate::pmu::{Attachment, PmuView};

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
