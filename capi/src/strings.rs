//! The strings that clients are given.

use std::ffi::{CStr, CString};
use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use foldhash::fast::FixedState;

/// A hash table with linear probing. The standard library's points into the middle of its block, and a leak checker
/// takes that for a leak.
struct Kept {
    /// Their number is a power of two, and at most half are in use.
    slots: Vec<Option<&'static CStr>>,
    count: usize,
}

const FEWEST_SLOTS: usize = 512;

/// A C string that lasts as long as the process. Each text is kept once.
///
/// Most of libpfm's strings are static, so a client may use one during or after `pfm_terminate`.
pub fn keep(text: &str) -> &'static CStr {
    static KEPT: Mutex<Kept> = Mutex::new(Kept { slots: Vec::new(), count: 0 });

    let text = &text.as_bytes()[..memchr::memchr(0, text.as_bytes()).unwrap_or(text.len())];
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if kept.count >= kept.slots.len() / 2 {
        kept.grow();
    }
    let Kept { slots, count } = &mut *kept;
    slot_for(slots, text).get_or_insert_with(|| {
        *count += 1;
        Box::leak(CString::new(text).unwrap_or_default().into_boxed_c_str())
    })
}

impl Kept {
    fn grow(&mut self) {
        let larger = vec![None; FEWEST_SLOTS.max(self.slots.len() * 4)];
        for known in std::mem::replace(&mut self.slots, larger).into_iter().flatten() {
            *slot_for(&mut self.slots, known.to_bytes()) = Some(known);
        }
    }
}

/// The slot that has the text, or the empty one where it belongs.
fn slot_for<'s>(slots: &'s mut [Option<&'static CStr>], text: &[u8]) -> &'s mut Option<&'static CStr> {
    let last = slots.len() - 1;
    let mut position = FixedState::default().hash_one(text) as usize & last;
    while slots[position].is_some_and(|known| known.to_bytes() != text) {
        position = (position + 1) & last;
    }
    &mut slots[position]
}
