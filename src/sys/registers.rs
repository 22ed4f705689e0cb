//! The instructions with which user mode reads a performance counter and the CPU's clock.

pub(super) use arch::{clock, counter};

/// `among_unlike_cores` is that the thread may move at any moment to another core type.
pub(super) fn are_readable(among_unlike_cores: bool) -> bool {
    // On Arm any read traps on a core where the thread has no event (`armv8pmu_start`).
    cfg!(target_arch = "x86_64") || cfg!(all(target_arch = "aarch64", target_endian = "little")) && !among_unlike_cores
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use std::arch::asm;

    const FIXED: u32 = 1 << 30;
    /// Intel's top-down shares, which are fractions and no count.
    const METRICS: u32 = 1 << 29;

    /// # Safety
    ///
    /// The kernel must allow the thread to read this counter.
    #[inline]
    pub unsafe fn counter(number: u32, among_unlike_cores: bool) -> Option<u64> {
        // `rdpmc` faults on a counter that the core lacks. Every core type has six general ones, and three fixed.
        let is_on_every_core = number < 6 || (FIXED..FIXED + 3).contains(&number);
        if number & METRICS != 0 || among_unlike_cores && !is_on_every_core {
            return None;
        }
        let (low, high): (u32, u32);
        // SAFETY: the caller has the kernel's word. The fence keeps earlier instructions from being missed.
        unsafe {
            asm!("lfence", "rdpmc", in("ecx") number, out("eax") low, out("edx") high, options(nostack, preserves_flags));
        }
        Some(u64::from(high) << 32 | u64::from(low))
    }

    #[inline]
    pub fn clock() -> u64 {
        let (low, high): (u32, u32);
        // SAFETY: it only reads the time stamp counter, as `clock_gettime` does.
        unsafe { asm!("lfence", "rdtsc", out("eax") low, out("edx") high, options(nostack, preserves_flags)) };
        u64::from(high) << 32 | u64::from(low)
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use std::arch::asm;

    macro_rules! read {
        ($register:expr) => {{
            let value: u64;
            // SAFETY: see the callers. The barrier keeps earlier instructions from being missed.
            unsafe { asm!("isb", concat!("mrs {}, ", $register), out(reg) value, options(nostack, preserves_flags)) };
            value
        }};
    }

    /// # Safety
    ///
    /// The kernel must allow the thread to read this counter.
    #[inline]
    pub unsafe fn counter(number: u32, _among_unlike_cores: bool) -> Option<u64> {
        // The register's name is a part of the instruction.
        macro_rules! by_number {
            ($($general:literal)*) => {
                match number {
                    $($general => Some(read!(concat!("pmevcntr", $general, "_el0"))),)*
                    31 => Some(read!("pmccntr_el0")),
                    // `pmicntr_el0`, by the encoding that needs no newer assembler.
                    32 => Some(read!("s3_3_c9_c4_0")),
                    _ => None,
                }
            };
        }
        by_number!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30)
    }

    /// User mode may always read the virtual timer.
    #[inline]
    pub fn clock() -> u64 {
        read!("cntvct_el0")
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod arch {
    /// # Safety
    ///
    /// It reads nothing.
    pub unsafe fn counter(_: u32, _: bool) -> Option<u64> {
        None
    }

    pub fn clock() -> u64 {
        unreachable!("no control page is mapped on this architecture")
    }
}
