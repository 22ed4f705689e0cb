//! The functions that encode a name. A call that fails writes nothing.

use std::ffi::{c_char, c_int, c_uint, c_void};

use super::memory::{Allocation, check_size, event_name};
use super::state::with_pmus;
use super::structs::{PerfArguments, RegisterArguments};
use crate::encode::{AttrBytes, Encoded};
use crate::error::{Error, Result, SUCCESS};
use crate::modifiers::{Interface, Levels};
use crate::pmus::Pmus;

/// `PFM_PLM0` to `PFM_PLM3`, and `PFM_PLMH`.
const LEVEL_BITS: u8 = 0x1f;
const ATTR_SIZE_OFFSET: usize = 4;

fn default_levels(bits: c_int) -> Result<Levels> {
    u8::try_from(bits).ok().filter(|bits| bits & !LEVEL_BITS == 0).map(Levels).ok_or(Error::Invalid)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pfm_get_os_event_encoding(
    name: *const c_char,
    levels: c_int,
    os: c_uint,
    arguments: *mut c_void,
) -> c_int {
    with_pmus(|pmus| {
        if name.is_null() || arguments.is_null() {
            return Err(Error::Invalid);
        }
        let levels = default_levels(levels)?;
        // SAFETY: the client's pointers are valid, and `os` says which struct `arguments` is.
        unsafe {
            match Interface::numbered(os).ok_or(Error::NotSupported)? {
                Interface::Registers => encode_registers(pmus, event_name(name)?, levels, arguments.cast()),
                interface => encode_attr(pmus, event_name(name)?, levels, interface, arguments.cast()),
            }
        }
    })
}

/// The deprecated call for `PFM_OS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pfm_get_event_encoding(
    name: *const c_char,
    levels: c_int,
    fstr: *mut *mut c_char,
    index: *mut c_int,
    codes: *mut *mut u64,
    count: *mut c_int,
) -> c_int {
    // SAFETY: the client's pointers are null or valid.
    unsafe {
        if name.is_null() || codes.is_null() || count.is_null() || (*codes).is_null() != (*count == 0) {
            return Error::Invalid as c_int;
        }
        let mut arguments = RegisterArguments { codes: *codes, fstr, size: 0, count: *count, idx: 0 };
        let code = pfm_get_os_event_encoding(name, levels, Interface::Registers as c_uint, (&raw mut arguments).cast());
        if code == SUCCESS {
            (*codes, *count) = (arguments.codes, arguments.count);
            write_unless_null(index, arguments.idx);
        }
        code
    }
}

/// The deprecated call for `PFM_OS_PERF_EVENT_EXT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pfm_get_perf_event_encoding(
    name: *const c_char,
    levels: c_int,
    attr: *mut u8,
    fstr: *mut *mut c_char,
    index: *mut c_int,
) -> c_int {
    let mut arguments = PerfArguments { attr, fstr, size: 0, idx: 0, cpu: 0, flags: 0, padding: 0 };
    // SAFETY: the client's pointers are null or valid.
    unsafe {
        let code =
            pfm_get_os_event_encoding(name, levels, Interface::PerfExtended as c_uint, (&raw mut arguments).cast());
        if code == SUCCESS {
            write_unless_null(index, arguments.idx);
        }
        code
    }
}

/// # Safety
/// `arguments` is valid, and so is each pointer in it that is not null.
unsafe fn encode_registers(
    pmus: &Pmus,
    name: &str,
    levels: Levels,
    arguments: *mut RegisterArguments,
) -> Result<c_int> {
    // SAFETY: as the caller promised. `count` says how many codes there is room for.
    unsafe {
        check_size(arguments)?;
        let encoded = Encoded::new(pmus, name, Interface::Registers)?;
        let codes = encoded.registers(levels);
        let count = codes.len() as c_int;
        let full_name = full_name_for((*arguments).fstr, || encoded.full_name(levels, Interface::Registers, None))?;
        if (*arguments).codes.is_null() {
            (*arguments).codes = Allocation::copy_of(&codes)?.hand_over();
        } else if (*arguments).count < count {
            return Err(Error::TooSmall);
        } else {
            (*arguments).codes.copy_from_nonoverlapping(codes.as_ptr(), codes.len());
        }
        ((*arguments).count, (*arguments).idx) = (count, encoded.event.index());
        if let Some(text) = full_name {
            (*arguments).fstr.write(text.hand_over().cast());
        }
    }
    Ok(SUCCESS)
}

/// # Safety
/// `arguments` is valid, and so is each pointer in it that is not null.
unsafe fn encode_attr(
    pmus: &Pmus,
    name: &str,
    levels: Levels,
    interface: Interface,
    arguments: *mut PerfArguments,
) -> Result<c_int> {
    // SAFETY: as the caller promised. The attr's own `size` says how many bytes it has.
    unsafe {
        check_size(arguments)?;
        let attr = (*arguments).attr;
        if attr.is_null() {
            return Err(Error::Invalid);
        }
        let length = AttrBytes::length_for(attr.add(ATTR_SIZE_OFFSET).cast::<u32>().read_unaligned());
        let mut merged = AttrBytes::new(std::slice::from_raw_parts(attr, length));
        let encoded = Encoded::new(pmus, name, interface)?;
        encoded.merge_into(&mut merged, levels)?;
        let bytes = merged.for_client()?;
        if let Some(text) = full_name_for((*arguments).fstr, || encoded.full_name(levels, interface, Some(&merged)))? {
            (*arguments).fstr.write(text.hand_over().cast());
        }
        attr.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        ((*arguments).idx, (*arguments).cpu) = (encoded.event.index(), encoded.cpu());
    }
    Ok(SUCCESS)
}

/// The event's full name, if the client has a place for it.
fn full_name_for(place: *mut *mut c_char, spell: impl FnOnce() -> String) -> Result<Option<Allocation<u8>>> {
    (!place.is_null()).then(|| Allocation::c_string(spell())).transpose()
}

/// # Safety
/// `place` is null or valid.
unsafe fn write_unless_null(place: *mut c_int, value: c_int) {
    if !place.is_null() {
        // SAFETY: as the caller promised.
        unsafe { place.write(value) };
    }
}
