//! The system calls of perf_events, and the reads that need none: the crate's only `unsafe`.
#![allow(unsafe_code)]

mod control_page;
mod mapping;
mod record_buffer;
mod registers;
mod unforked;

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, RawFd};
use std::ptr;
use std::thread::JoinHandle;
use std::time::Duration;

pub(crate) use control_page::{ControlPage, ControlPages, current_cpu};
use perf_event_open_sys::bindings::{self, perf_event_attr};
use perf_event_open_sys::ioctls;
pub(crate) use record_buffer::RecordBuffer;
pub(crate) use unforked::Unforked;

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

    /// Gives how many words the kernel wrote, and leaves the others as they are.
    #[inline]
    pub fn read(&self, words: &mut [u64]) -> io::Result<usize> {
        // SAFETY: any bytes make valid words, and the slice covers exactly the same memory.
        let bytes = unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) };
        (&self.0).read(bytes).map(|length| length / size_of::<u64>())
    }

    /// Sends its records to the buffer of `other`, which is on the same CPU.
    pub fn share_buffer_of(&self, other: &Self) -> io::Result<()> {
        // SAFETY: the request takes a descriptor, and no pointer.
        checked(unsafe { ioctls::SET_OUTPUT(self.0.as_raw_fd(), other.0.as_raw_fd()) }).map(drop)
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

/// Starts a thread that takes no signal, so that each still goes to one of the program's own.
pub(crate) fn spawn_without_signals(work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    // SAFETY: zeroes make a valid set, and each call only reads and writes the sets that it is given.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        let thread = std::thread::Builder::new().spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        thread
    }
}
