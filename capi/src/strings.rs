//! The strings that clients are given.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::sync::{Mutex, PoisonError};

/// A C string that lasts as long as the process. Each text is kept once.
///
/// Most of libpfm's strings are static, so a client may use one during or after `pfm_terminate`.
pub fn keep(text: &str) -> &'static CStr {
    static KEPT: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());

    let text = CString::new(text.replace('\0', " ")).unwrap_or_default();
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = kept.get(text.as_c_str()) {
        return known;
    }
    let new = Box::leak(text.into_boxed_c_str());
    kept.insert(new);
    new
}
