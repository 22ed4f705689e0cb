//! libpfm's numbers for its PMUs, and the numbers that are left for others.

use std::ffi::c_char;

use super::traits::{PmuType, Register, Traits};
use crate::modifiers::Levels;

// `ROWS` by rising number, their positions sorted `BY_NAME`, and their `TEXTS`. It has no pointer for the loader to fix.
include!(concat!(env!("OUT_DIR"), "/rows.rs"));

/// `PFM_PMU_MAX` in libpfm 4.13.0. A client that was compiled against that version asks for no higher number.
pub const OLD_LIMIT: u32 = 517;
/// An event's index has its PMU's number in the bits above these.
pub const EVENT_BITS: u32 = 21;
/// With a higher number an index would be negative.
const LIMIT: u32 = 1 << (31 - EVENT_BITS);

/// One of libpfm's PMUs.
#[derive(Clone, Copy)]
pub struct Row {
    pub number: u32,
    pub traits: Traits,
    /// `None` if lspmu has no table for it.
    pub event_count: Option<u16>,
    /// Where its name and its description start in `TEXTS`. A NUL ends each.
    starts: [u16; 2],
}

impl Row {
    /// By rising number.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        ROWS.iter().copied()
    }

    pub fn at(position: u16) -> Self {
        ROWS[usize::from(position)]
    }

    pub fn named(name: &str) -> Option<Self> {
        Some(Self::at(BY_NAME[BY_NAME.binary_search_by_key(&name, |&position| Self::at(position).name()).ok()?]))
    }

    pub fn name(self) -> &'static str {
        &TEXTS[self.starts[0].into()..usize::from(self.starts[1]) - 1]
    }

    /// Its name, and a description of its table.
    pub fn texts(self) -> [*const c_char; 2] {
        self.starts.map(|start| TEXTS.as_bytes()[start.into()..].as_ptr().cast())
    }
}

/// `PFM_PMU_MAX` in the libpfm that the table is from.
pub fn newest_limit() -> u32 {
    Row::all().next_back().map_or(OLD_LIMIT, |row| row.number + 1)
}

/// The low numbers that are of no PMU in the table. They belong to CPUs such as Itanium, SPARC and MIPS.
pub fn unused() -> impl Iterator<Item = u32> {
    let mut used = Row::all().map(|row| row.number).peekable();
    (1..OLD_LIMIT).filter(move |number| used.next_if_eq(number).is_none())
}

/// The numbers for a machine that has more PMUs than there are `unused` ones. First come those of
/// libpfm's uncore PMUs, which an old client still reaches. The caller skips any that the machine has.
pub fn spare() -> impl Iterator<Item = u32> {
    let uncore = Row::all().rev().filter(|row| row.number < OLD_LIMIT && row.traits.kind == PmuType::Uncore);
    unused().chain(uncore.map(|row| row.number)).chain(newest_limit()..LIMIT)
}
