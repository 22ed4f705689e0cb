//! Reading from the client's memory, and allocating for it.

use std::ffi::{CStr, c_char};
use std::ptr::NonNull;

use super::structs::Versioned;
use crate::error::{Error, Result};

/// No struct will grow past this. A greater `size` is one that the client never set.
const MOST_STRUCT_BYTES: usize = 4096;

/// Checks a struct's `size` member. It may be 0 for the first ABI's, or that of a later ABI if all that is new is 0.
///
/// # Safety
/// `pointer` is null, or is valid up to the end of its `size` member and for as many bytes as that says.
pub unsafe fn check_size<T: Versioned>(pointer: *mut T) -> Result<()> {
    if pointer.is_null() {
        return Err(Error::Invalid);
    }
    let bytes = pointer.cast::<u8>();
    // SAFETY: as the caller promised. The bytes are read one by one, to stop at the first that is not 0.
    let is_usable = unsafe {
        match bytes.add(T::SIZE_OFFSET).cast::<usize>().read() {
            0 => true,
            size if size < size_of::<T>() || size > MOST_STRUCT_BYTES => false,
            size => (size_of::<T>()..size).all(|offset| bytes.add(offset).read() == 0),
        }
    };
    if is_usable { Ok(()) } else { Err(Error::Invalid) }
}

/// # Safety
/// `name` is null, or a C string that outlives the result.
pub unsafe fn event_name<'a>(name: *const c_char) -> Result<&'a str> {
    if name.is_null() {
        return Err(Error::Invalid);
    }
    // SAFETY: as the caller promised.
    unsafe { CStr::from_ptr(name) }.to_str().map_err(|_| Error::NotFound)
}

/// Memory from `malloc`, which is freed unless it is handed to the client.
pub struct Allocation<T>(NonNull<T>);

impl<T: Copy> Allocation<T> {
    /// `values` is not empty.
    pub fn copy_of(values: &[T]) -> Result<Self> {
        // SAFETY: `malloc` gives room for all of `values`, aligned for any type, or null.
        unsafe {
            let copy = NonNull::new(libc::malloc(size_of_val(values)).cast::<T>()).ok_or(Error::NoMemory)?;
            copy.as_ptr().copy_from_nonoverlapping(values.as_ptr(), values.len());
            Ok(Self(copy))
        }
    }

    pub fn hand_over(self) -> *mut T {
        std::mem::ManuallyDrop::new(self).0.as_ptr()
    }
}

impl Allocation<u8> {
    pub fn c_string(text: String) -> Result<Self> {
        Self::copy_of((text + "\0").as_bytes())
    }
}

impl<T> Drop for Allocation<T> {
    fn drop(&mut self) {
        // SAFETY: it came from `malloc`, and no one else has it.
        unsafe { libc::free(self.0.as_ptr().cast()) }
    }
}
