//! The system calls of perf_events: the crate's only `unsafe`.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering};

use perf_event_open_sys::bindings::{self, perf_event_attr, perf_event_mmap_page};
use perf_event_open_sys::ioctls;

pub(crate) fn bytes_of(attr: &perf_event_attr) -> Vec<u8> {
    // SAFETY: the struct has no padding, and `Default` zeroes its unions in full.
    unsafe { std::slice::from_raw_parts(ptr::from_ref(attr).cast::<u8>(), size_of_val(attr)) }.to_vec()
}

/// What an event watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// A thread id, 0 for the calling thread, or `None` for everything on `cpu`.
    pub thread: Option<i32>,
    pub cpu: Option<u32>,
}

/// An open event, closed on drop.
#[derive(Debug)]
pub(crate) struct Descriptor(File);

impl Descriptor {
    pub fn open(mut attr: perf_event_attr, place: Place, leader: Option<&Self>) -> io::Result<Self> {
        let thread = place.thread.unwrap_or(-1);
        let cpu = place.cpu.map_or(-1, |cpu| cpu as i32);
        let leader = leader.map_or(-1, |leader| leader.0.as_raw_fd());
        let flags = bindings::PERF_FLAG_FD_CLOEXEC.into();
        // SAFETY: `attr` is valid for the `size` that it states. Where a config word is a pointer,
        // as for kprobes, the kernel checks it and only reads through it.
        let fd = unsafe { perf_event_open_sys::perf_event_open(&mut attr, thread, cpu, leader, flags) };
        // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
        checked(fd).map(|fd| Self(unsafe { File::from_raw_fd(fd) }))
    }

    /// Starts a leader, and with it the members of its group, which are opened enabled.
    pub fn enable(&self) -> io::Result<()> {
        // SAFETY: the request takes no pointer.
        checked(unsafe { ioctls::ENABLE(self.0.as_raw_fd(), 0) }).map(drop)
    }

    pub fn disable(&self) -> io::Result<()> {
        // SAFETY: the request takes no pointer.
        checked(unsafe { ioctls::DISABLE(self.0.as_raw_fd(), 0) }).map(drop)
    }

    /// Leaves `words` as they are if the kernel gives nothing.
    #[inline]
    pub fn read(&self, words: &mut [u64]) -> io::Result<()> {
        // SAFETY: any bytes make valid words, and the slice covers exactly the same memory.
        let bytes = unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) };
        (&self.0).read(bytes).map(drop)
    }
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// The buffer that a sampling event writes to, mapped only to see whether it does.
pub(crate) struct SampleBuffer {
    start: NonNull<perf_event_mmap_page>,
    length: usize,
}

impl SampleBuffer {
    pub fn map(event: &Descriptor) -> io::Result<Self> {
        // SAFETY: the call has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        // One page of control, and enough of data for the largest tracepoint record.
        let length = page * (1 + 4);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new shared mapping at an address of the kernel's choice disturbs nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED, event.0.as_raw_fd(), 0) };
        match NonNull::new(start.cast()) {
            Some(mapped) if start != libc::MAP_FAILED => Ok(Self { start: mapped, length }),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// With no side-band records asked for, the kernel writes only because of a sample.
    pub fn has_sample(&self) -> bool {
        // SAFETY: `data_head` is aligned, lives as long as the mapping, and is only read atomically.
        let head = unsafe { AtomicU64::from_ptr(&raw mut (*self.start.as_ptr()).data_head) };
        head.load(Ordering::Acquire) != 0
    }
}

impl Drop for SampleBuffer {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `map` made, and no reference into it is left.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.length) };
    }
}
