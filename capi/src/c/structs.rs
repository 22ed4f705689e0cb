//! libpfm's structs and constants. `tests/libpfm/layout.rs` holds them against its headers.

use std::ffi::{c_char, c_int, c_uint};
use std::mem::offset_of;

/// A struct with a `size` member. Each still has the size of the first ABI.
pub trait Versioned: Sized {
    const SIZE_OFFSET: usize;
}

/// `pfm_pmu_info_t`
#[repr(C)]
pub struct PmuInfo {
    pub name: *const c_char,
    pub desc: *const c_char,
    pub size: usize,
    pub pmu: c_uint,
    pub kind: c_uint,
    pub nevents: c_int,
    pub first_event: c_int,
    pub max_encoding: c_int,
    pub num_cntrs: c_int,
    pub num_fixed_cntrs: c_int,
    /// `is_present` and `is_dfl`.
    pub flags: c_uint,
}

/// `pfm_event_info_t`
#[repr(C)]
pub struct EventInfo {
    pub name: *const c_char,
    pub desc: *const c_char,
    pub equiv: *const c_char,
    pub size: usize,
    pub code: u64,
    pub pmu: c_uint,
    pub dtype: c_uint,
    pub idx: c_int,
    pub nattrs: c_int,
    pub reserved: c_int,
    /// `is_precise`, two bits of `is_speculative`, and `support_hw_smpl`.
    pub flags: c_uint,
}

/// `pfm_event_attr_info_t`
#[repr(C)]
pub struct AttributeInfo {
    pub name: *const c_char,
    pub desc: *const c_char,
    pub equiv: *const c_char,
    pub size: usize,
    pub code: u64,
    pub kind: c_uint,
    pub idx: c_int,
    pub ctrl: c_uint,
    /// `is_dfl`, and then an event's flags.
    pub flags: c_uint,
    pub default_value: u64,
}

/// `pfm_pmu_encode_arg_t`
#[repr(C)]
pub struct RegisterArguments {
    pub codes: *mut u64,
    pub fstr: *mut *mut c_char,
    pub size: usize,
    pub count: c_int,
    pub idx: c_int,
}

/// `pfm_perf_encode_arg_t`
#[repr(C)]
pub struct PerfArguments {
    pub attr: *mut u8,
    pub fstr: *mut *mut c_char,
    pub size: usize,
    pub idx: c_int,
    pub cpu: c_int,
    pub flags: c_int,
    pub padding: c_int,
}

macro_rules! versioned {
    ($($name:ty),*) => {$(
        impl Versioned for $name {
            const SIZE_OFFSET: usize = offset_of!($name, size);
        }
    )*};
}
versioned!(PmuInfo, EventInfo, AttributeInfo, RegisterArguments, PerfArguments);

pub const VERSION: c_int = 4 << 16;
pub const DATA_TYPE_UINT64: c_uint = 1;
pub const CONTROLLED_BY_PMU: c_uint = 1;
pub const CONTROLLED_BY_KERNEL: c_uint = 2;

/// A word of one-bit C bit-fields, in the order in which they are declared.
pub fn bit_fields(bits: impl IntoIterator<Item = bool>) -> c_uint {
    let word: c_uint = bits.into_iter().enumerate().map(|(position, bit)| c_uint::from(bit) << position).sum();
    if cfg!(target_endian = "big") { word.reverse_bits() } else { word }
}
