//! Mapped memory.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::ptr::{self, NonNull};

/// Unmapped on drop.
#[derive(Debug)]
pub(super) struct Mapping {
    pub start: NonNull<libc::c_void>,
    pub length: usize,
}

impl Mapping {
    /// Some of an event's buffer.
    pub fn new(event: impl AsFd, offset: usize, length: usize) -> io::Result<Self> {
        let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, event.as_fd().as_raw_fd());
        // SAFETY: a new shared mapping at an address of the kernel's choice disturbs nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED, fd, offset as libc::off_t) };
        Self::owning(start, length)
    }

    /// Zeroes, which a forked child gets anew whatever was written over them.
    pub fn wiped_on_fork(length: usize) -> io::Result<Self> {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: as above.
        let mapping = Self::owning(unsafe { libc::mmap(ptr::null_mut(), length, access, kind, -1, 0) }, length)?;
        // SAFETY: the advice is about that mapping alone.
        match unsafe { libc::madvise(mapping.start.as_ptr(), length, libc::MADV_WIPEONFORK) } {
            0 => Ok(mapping),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// `start` is what `mmap` has just returned.
    fn owning(start: *mut libc::c_void, length: usize) -> io::Result<Self> {
        match NonNull::new(start) {
            Some(mapped) if start != libc::MAP_FAILED => Ok(Self { start: mapped, length }),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `mmap` made, and no reference into it is left.
        unsafe { libc::munmap(self.start.as_ptr(), self.length) };
    }
}

pub(super) fn page_size() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
