//! The descriptors that counters lend.

use std::os::fd::{AsFd, BorrowedFd};

/// One of the descriptors that [`Counters`](crate::Counters) have open, for an `ioctl`, a BPF map or a `poll`.
///
/// The counters go on using it, so do not reset it. Its `read_format` has both times, and `PERF_FORMAT_GROUP` if
/// its group has more than one member.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CounterDescriptor<'a> {
    /// The descriptor.
    pub fd: BorrowedFd<'a>,
    /// The positions of the readings that it adds to. There are none for a leader that a driver demands.
    pub readings: Vec<usize>,
    /// The thread that it follows, with 0 for the one that opened it. `None` if it watches a CPU.
    pub thread: Option<u32>,
    /// The CPU that it counts on. `None` if it goes wherever its thread does.
    pub cpu: Option<u32>,
    /// Its position in its group, where 0 leads.
    pub member: usize,
    /// How many members its group has. Events that were given apart may share one.
    pub group_size: usize,
}

impl AsFd for CounterDescriptor<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd
    }
}
