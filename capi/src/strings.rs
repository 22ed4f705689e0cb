//! The strings that clients are given.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use foldhash::fast::FixedState;

/// A C string that lasts as long as the process. Each text is kept once.
///
/// Most of libpfm's strings are static, so a client may use one during or after `pfm_terminate`.
pub fn keep(text: &str) -> &'static CStr {
    // By hash, and of two texts with one hash the second is under the next number. A leak checker would take a hash
    // table for a leak.
    static KEPT: Mutex<BTreeMap<u64, &'static CStr>> = Mutex::new(BTreeMap::new());

    let text = text.split_once('\0').map_or(text, |(start, _)| start);
    let (mut kept, mut key) =
        (KEPT.lock().unwrap_or_else(PoisonError::into_inner), FixedState::default().hash_one(text));
    loop {
        let known =
            *kept.entry(key).or_insert_with(|| Box::leak(CString::new(text).unwrap_or_default().into_boxed_c_str()));
        if known.to_bytes() == text.as_bytes() {
            return known;
        }
        key = key.wrapping_add(1);
    }
}
