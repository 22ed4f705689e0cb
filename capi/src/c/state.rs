//! Starting and ending the library, and keeping panics inside it.

use std::ffi::{c_char, c_int};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once, PoisonError, RwLock};

use super::structs::VERSION;
use crate::error::{self, Error, Result, SUCCESS};
use crate::pmus::{Pmus, Settings};

/// A call holds its own reference, so `pfm_terminate` frees nothing that another thread is using.
static PMUS: RwLock<Option<Arc<Pmus>>> = RwLock::new(None);

/// libpfm runs in a thread with the smallest stack. A call from one that has less left than this gets a stack of its own.
const STACK_NEEDED: usize = 128 << 10;

/// Turns a result, or a panic, into a return code.
fn guarded(call: impl FnOnce() -> Result<c_int>) -> c_int {
    let call = || stacker::maybe_grow(STACK_NEEDED, 4 * STACK_NEEDED, call);
    let result = panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(Error::NotSupported));
    result.unwrap_or_else(|error| error as c_int)
}

/// Runs a call that needs the library to be initialised.
pub fn with_pmus(call: impl FnOnce(&Pmus) -> Result<c_int>) -> c_int {
    guarded(|| {
        let pmus = PMUS.read().unwrap_or_else(PoisonError::into_inner).clone().ok_or(Error::NotInitialized)?;
        call(&pmus)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn pfm_initialize() -> c_int {
    static SILENCE: Once = Once::new();

    guarded(|| {
        // The library has its own copy of Rust's runtime, so this does not touch a host's hook.
        SILENCE.call_once(|| panic::set_hook(Box::new(|_| {})));
        let mut pmus = PMUS.write().unwrap_or_else(PoisonError::into_inner);
        if pmus.is_none() {
            let settings = if is_privileged() { Settings::default() } else { Settings::from_environment() };
            *pmus = Some(Arc::new(Pmus::new(settings)?));
        }
        Ok(SUCCESS)
    })
}

/// Whether the program is setuid or setgid, or has file capabilities.
fn is_privileged() -> bool {
    // SAFETY: `getauxval` has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

#[unsafe(no_mangle)]
pub extern "C" fn pfm_terminate() {
    guarded(|| {
        let pmus = PMUS.write().unwrap_or_else(PoisonError::into_inner).take();
        drop(pmus);
        Ok(SUCCESS)
    });
}

/// Many clients never call `pfm_terminate`, and a leak checker takes a hash table that is left for a leak.
/// The low priority makes this run after the destructors of a program that is linked statically.
#[used]
#[unsafe(link_section = ".fini_array.00100")]
static TERMINATE_AT_EXIT: extern "C" fn() = terminate_at_exit;

extern "C" fn terminate_at_exit() {
    guarded(|| {
        // After a fork the lock may be held by a thread that is gone, so this does not wait for it.
        drop(PMUS.try_write().ok().and_then(|mut pmus| pmus.take()));
        Ok(SUCCESS)
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn pfm_get_version() -> c_int {
    VERSION
}

#[unsafe(no_mangle)]
pub extern "C" fn pfm_strerror(code: c_int) -> *const c_char {
    error::message(code).as_ptr()
}
