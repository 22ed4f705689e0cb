//! Keeps a forked child away from the mappings of events. It does not have them, and may have others at their addresses.

use std::io;
use std::mem::ManuallyDrop;

use super::mapping::{Mapping, page_size};

/// A value that only the process which made it may use or drop.
#[derive(Debug)]
pub(crate) struct Unforked<T> {
    value: ManuallyDrop<T>,
    /// A page whose first byte is 1 in that process, and 0 in a forked child. Reading it takes no system call.
    marker: Mapping,
}

// SAFETY: the marker is only read, and any thread may unmap it.
unsafe impl<T: Send> Send for Unforked<T> {}

impl<T> Unforked<T> {
    pub fn new(value: T) -> io::Result<Self> {
        let marker = Mapping::wiped_on_fork(page_size())?;
        // SAFETY: the page is mapped for writing, and nothing else refers to it.
        unsafe { marker.start.cast::<u8>().write(1) };
        Ok(Self { value: ManuallyDrop::new(value), marker })
    }

    /// `None` in a forked child.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: the page is mapped, in a forked child too.
        (unsafe { self.marker.start.cast::<u8>().read_volatile() } == 1).then_some(&self.value)
    }
}

impl<T> Drop for Unforked<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: nothing uses the value after this.
            unsafe { ManuallyDrop::drop(&mut self.value) };
        }
    }
}
