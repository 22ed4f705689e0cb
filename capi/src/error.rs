//! libpfm's error codes.

use std::ffi::{CStr, c_int};

/// Each is the `PFM_ERR_` constant of its number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Error {
    NotSupported = -1,
    Invalid = -2,
    NotInitialized = -3,
    NotFound = -4,
    Combination = -5,
    UnitMask = -6,
    NoMemory = -7,
    Attribute = -8,
    AttributeValue = -9,
    AttributeSet = -10,
    TooSmall = -12,
}

pub type Result<T> = std::result::Result<T, Error>;

pub const SUCCESS: c_int = 0;

pub fn message(code: c_int) -> &'static CStr {
    match code {
        SUCCESS => c"no error",
        -1 => c"this is not supported",
        -2 => c"an argument is invalid",
        -3 => c"pfm_initialize has not been called",
        -4 => c"the event was not found",
        -5 => c"these unit masks or modifiers do not go together",
        -6 => c"a unit mask is missing or invalid",
        -7 => c"there is not enough memory",
        -8 => c"the event has no such unit mask or modifier, or needs one more",
        -9 => c"a modifier has an invalid value",
        -10 => c"a modifier already has another value",
        -11 => c"there are too many arguments",
        -12 => c"an argument is too small for the answer",
        _ => c"this is not an error code",
    }
}
