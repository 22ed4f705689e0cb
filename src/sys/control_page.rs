//! The page on which the kernel publishes an event's state, so that its own thread can read it with no system call.
//!
//! `struct perf_event_mmap_page` in `linux/perf_event.h` describes the protocol.

use std::os::fd::AsFd;
use std::sync::atomic::{Ordering, compiler_fence};
use std::thread::{self, ThreadId};

use perf_event_open_sys::bindings::perf_event_mmap_page;

use super::mapping::{Mapping, page_size};
use super::registers;
use super::unforked::Unforked;

/// The control pages of a group that follows the thread which mapped them.
#[derive(Debug)]
pub(crate) struct ControlPages {
    pages: Unforked<Vec<Mapping>>,
    thread: ThreadId,
}

// SAFETY: the pages are only read, and any thread may unmap them.
unsafe impl Send for ControlPages {}
// SAFETY: as above.
unsafe impl Sync for ControlPages {}

/// One event's page, on its own thread. What is read holds only if [`version`](Self::version) has not changed since.
#[derive(Clone, Copy)]
pub(crate) struct ControlPage<'a>(&'a Mapping);

/// Reads a member of the page, which the kernel rewrites whenever it interrupts the thread.
macro_rules! member {
    ($page:expr, $($member:ident).+) => {{
        let page = $page.0.start.as_ptr().cast::<perf_event_mmap_page>();
        // SAFETY: the page is mapped for as long as it is borrowed, and its members are plain, aligned numbers.
        unsafe { (&raw const (*page).$($member).+).read_volatile() }
    }};
}

/// Bits of `capabilities`, as a little-endian machine has them.
const CAP_USER_RDPMC: u64 = 1 << 2;
const CAP_USER_TIME: u64 = 1 << 3;
const CAP_USER_TIME_SHORT: u64 = 1 << 5;

impl ControlPages {
    /// `None` if this CPU has no way to use them, or they pass the limit on locked memory.
    pub fn map(group: &[impl AsFd], among_unlike_cores: bool) -> Option<Self> {
        if !registers::are_readable(among_unlike_cores) {
            return None;
        }
        let pages = group.iter().map(|event| Mapping::new(event, 0, page_size()).ok()).collect::<Option<_>>()?;
        Some(Self { pages: Unforked::new(pages).ok()?, thread: thread::current().id() })
    }

    /// A page for each member. `None` on any other thread, whose registers hold other counts.
    #[inline]
    pub fn on_own_thread(&self) -> Option<impl Iterator<Item = ControlPage<'_>> + Clone> {
        Some(self.pages.get().filter(|_| thread::current().id() == self.thread)?.iter().map(ControlPage))
    }
}

impl ControlPage<'_> {
    /// It grows whenever the kernel rewrites the page, as it does each time that the event is scheduled.
    #[inline]
    pub fn version(self) -> u32 {
        compiler_fence(Ordering::SeqCst);
        let version = member!(self, lock);
        compiler_fence(Ordering::SeqCst);
        version
    }

    pub fn allows_reads(self) -> bool {
        self.has(CAP_USER_RDPMC)
    }

    /// Whether the event has a counter now.
    #[inline]
    pub fn is_counting(self) -> bool {
        member!(self, index) != 0
    }

    /// The event's count. `None` unless it is in a counter that can be read. `among_unlike_cores` is that the
    /// thread may move at any moment to a core with fewer counters.
    #[inline]
    pub fn count(self, among_unlike_cores: bool) -> Option<u64> {
        let counter = member!(self, index).checked_sub(1).filter(|_| self.allows_reads())?;
        // SAFETY: this is the event's own thread, and the kernel has just said that it may read this counter.
        let register = unsafe { registers::counter(counter, among_unlike_cores) }?;
        total(member!(self, offset), register, member!(self, pmc_width))
    }

    /// The time enabled and the time running of an event that has run ever since the page was written. `None` if the
    /// kernel's clock is not the CPU's, as in most virtual machines.
    #[inline]
    pub fn times(self) -> Option<[u64; 2]> {
        if !self.has(CAP_USER_TIME) {
            return None;
        }
        let mut ticks = registers::clock();
        if self.has(CAP_USER_TIME_SHORT) {
            let epoch = member!(self, time_cycles);
            ticks = epoch.wrapping_add(ticks.wrapping_sub(epoch) & member!(self, time_mask));
        }
        let scaled =
            (u128::from(ticks) * u128::from(member!(self, time_mult))).checked_shr(member!(self, time_shift).into())?;
        let since_written = (scaled as u64).wrapping_add(member!(self, time_offset));
        Some([member!(self, time_enabled), member!(self, time_running)].map(|time| time.wrapping_add(since_written)))
    }

    #[inline]
    fn has(self, capability: u64) -> bool {
        member!(self, __bindgen_anon_1.capabilities) & capability != 0
    }
}

/// A counter of `width` bits runs up from a negative number, which `offset` makes up for. After a reset by `ioctl`
/// the offset can be wrong by the counter's whole range, and the total is then negative.
#[inline]
fn total(offset: i64, register: u64, width: u16) -> Option<u64> {
    let unused_bits = 64_u32.checked_sub(width.into())?;
    let signed = (register.checked_shl(unused_bits)? as i64) >> unused_bits;
    u64::try_from(offset.wrapping_add(signed)).ok()
}

/// The CPU that the thread is on. On x86 this takes no system call.
#[inline]
pub(crate) fn current_cpu() -> u32 {
    rustix::thread::sched_getcpu() as u32
}

#[cfg(test)]
mod tests {
    use super::total;

    #[test]
    fn a_counter_is_a_signed_number_of_its_own_width() {
        // It was set to -1000 when the count was 500, and has counted 10, or 1010 and wrapped.
        for width in [32, 48, 64] {
            let register = |value: i64| value as u64 & u64::MAX >> (64 - width);
            assert_eq!(total(1500, register(-990), width), Some(510));
            assert_eq!(total(1500, register(10), width), Some(1510));
        }
        assert_eq!(total(1500, 0xffff_0000_0000_000a, 48), Some(1510), "the bits above it mean nothing");
        assert_eq!([total(-1 << 47, 1 << 47, 48), total(0, 1, 0), total(0, 1, 65)], [None; 3]);
    }
}
