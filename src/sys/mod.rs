//! The system calls of perf_events, and the reads that need none: the crate's only `unsafe`.
#![allow(unsafe_code)]

mod control_page;
mod mapping;
mod registers;

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, RawFd};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use perf_event_open_sys::bindings::{self, perf_event_attr, perf_event_mmap_page};
use perf_event_open_sys::ioctls;

pub(crate) use control_page::{ControlPage, ControlPages, current_cpu};
use mapping::{Mapping, page_size};

pub(crate) fn bytes_of(attr: &perf_event_attr) -> Vec<u8> {
    // SAFETY: the struct has no padding, and `Default` zeroes its unions in full.
    unsafe { std::slice::from_raw_parts(ptr::from_ref(attr).cast::<u8>(), size_of_val(attr)) }.to_vec()
}

/// What an event watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// A thread id, 0 for the calling thread, or `None` for everything on `cpu`.
    pub thread: Option<i32>,
    pub cpu: Option<u32>,
    /// With no thread, the open folder of the cgroup whose tasks alone are watched.
    pub cgroup: Option<RawFd>,
}

impl Place {
    pub const THIS_THREAD: Self = Self { thread: Some(0), cpu: None, cgroup: None };

    pub fn whole_cpu(cpu: u32) -> Self {
        Self { thread: None, cpu: Some(cpu), cgroup: None }
    }

    /// The `pid`, `cpu` and `flags` for `perf_event_open`.
    pub fn arguments(self) -> (i32, i32, libc::c_ulong) {
        let cgroup_flag = if self.cgroup.is_some() { bindings::PERF_FLAG_PID_CGROUP } else { 0 };
        let flags = (bindings::PERF_FLAG_FD_CLOEXEC | cgroup_flag).into();
        (self.cgroup.or(self.thread).unwrap_or(-1), self.cpu.map_or(-1, |cpu| cpu as i32), flags)
    }
}

/// An open event, closed on drop.
#[derive(Debug)]
pub(crate) struct Descriptor(File);

impl Descriptor {
    pub fn open(mut attr: perf_event_attr, place: Place, leader: Option<&Self>) -> io::Result<Self> {
        let (thread, cpu, flags) = place.arguments();
        let leader = leader.map_or(-1, |leader| leader.0.as_raw_fd());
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

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// The user and the system time of the children that this process has waited for.
pub(crate) fn children_times() -> (Duration, Duration) {
    // SAFETY: zeroes make a valid `rusage`, and the kernel writes nothing but that struct.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    (duration(usage.ru_utime), duration(usage.ru_stime))
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// The buffer that an event writes its samples or its trace to, mapped only to see whether it does.
pub(crate) struct RecordBuffer {
    trace: Option<Mapping>,
    /// Starts with the control page.
    records: Mapping,
}

impl RecordBuffer {
    /// Enough for the largest tracepoint record, and for the start of a trace.
    const PAGES: usize = 4;

    pub fn for_samples(event: &Descriptor) -> io::Result<Self> {
        Ok(Self { trace: None, records: Mapping::new(event, 0, page_size() * (1 + Self::PAGES))? })
    }

    /// With an AUX area, without which the kernel never schedules a trace.
    pub fn for_trace(event: &Descriptor) -> io::Result<Self> {
        let mut buffer = Self::for_samples(event)?;
        let (offset, length) = (buffer.records.length, page_size() * Self::PAGES);
        // SAFETY: the control page is mapped for writing, and these two members are the user's to set.
        unsafe {
            (*buffer.control_page()).aux_offset = offset as u64;
            (*buffer.control_page()).aux_size = length as u64;
        }
        buffer.trace = Some(Mapping::new(event, offset, length)?);
        Ok(buffer)
    }

    /// With no side-band records asked for, the kernel writes only because of a sample or a trace.
    pub fn has_record(&self) -> bool {
        let page = self.control_page();
        // SAFETY: both heads are aligned, live as long as the mapping, and are only read atomically.
        let head = unsafe {
            AtomicU64::from_ptr(if self.trace.is_some() {
                &raw mut (*page).aux_head
            } else {
                &raw mut (*page).data_head
            })
        };
        head.load(Ordering::Acquire) != 0
    }

    fn control_page(&self) -> *mut perf_event_mmap_page {
        self.records.start.as_ptr().cast()
    }
}
