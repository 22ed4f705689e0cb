//! A small profiler: it gets an open plan, opens it with bare system calls, maps the buffers and receives samples.
//!
//! Usage: `receive_samples [EVENT [FEATURE...]]`, as in `receive_samples cycles call-chain`. It runs a thread on each
//! CPU in turn, and prints how many samples each gave.
#![allow(unsafe_code, reason = "a profiler makes its own system calls")]

use std::collections::BTreeMap;
use std::error::Error;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use lspmu::perf_event_open_sys::bindings::{PERF_RECORD_SAMPLE, perf_event_header, perf_event_mmap_page};
use lspmu::perf_event_open_sys::ioctls;
use lspmu::{Catalog, Demand, Plan, PlanOptions, Prober, SampleFeature};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

const BUFFER_PAGES: usize = 64;
const WORK_ON_EACH_CPU: Duration = Duration::from_millis(100);

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().unwrap_or("cpu-clock".to_owned());
    let features = arguments.map(|word| word.parse()).collect::<Result<Vec<SampleFeature>, _>>()?;

    let catalog = Catalog::live()?;
    let options = PlanOptions::new().demand(Demand::new().frequency(499).with(features)).inherit(true);
    let plan = Prober::new(&catalog).plan(&[catalog.resolve(&name)?], &options)?;

    let files = open(&plan)?;
    let mut buffers = Vec::new();
    for (planned, file) in plan.descriptors.iter().zip(&files) {
        if planned.attr.sample_period != 0 {
            buffers.push((&plan.events[planned.serves[0]].event.name, planned.cpu, Buffer::map(file)?));
        }
    }
    for (_, leader) in plan.descriptors.iter().zip(&files).filter(|(planned, _)| planned.leader.is_none()) {
        // SAFETY: the request takes no pointer.
        checked(unsafe { ioctls::ENABLE(leader.as_raw_fd(), 0) })?;
    }

    let mut samples = BTreeMap::<_, Vec<u64>>::new();
    let allowed = sched_getaffinity(None)?;
    for cpu in (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)) {
        thread::spawn(move || work_on(cpu)).join().expect("the work does not panic")?;
        for (name, cpu, buffer) in &mut buffers {
            buffer.drain(|address| samples.entry((*name, *cpu)).or_default().push(address));
        }
    }
    for ((name, cpu), addresses) in &samples {
        println!("{name} on CPU {cpu}: {} samples, the first at {:#x}", addresses.len(), addresses[0]);
    }
    if samples.is_empty() { Err("no sample arrived".into()) } else { Ok(()) }
}

/// A file for each of the plan's descriptors.
fn open(plan: &Plan) -> io::Result<Vec<OwnedFd>> {
    let mut files: Vec<OwnedFd> = Vec::new();
    for planned in &plan.descriptors {
        let mut attr = planned.attr.to_sys().expect("a planned attr has a type");
        // A profiler adds what else it wants: here, records of the threads that start and end.
        attr.set_task((planned.attr.sample_period != 0).into());
        let leader = planned.leader.map_or(-1, |leader| files[leader].as_raw_fd());
        // SAFETY: `attr` is valid for the size that it states.
        let fd = unsafe {
            libc::syscall(libc::SYS_perf_event_open, &raw mut attr, planned.pid, planned.cpu, leader, planned.flags)
        };
        // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
        files.push(checked(fd as i32).map(|fd| unsafe { OwnedFd::from_raw_fd(fd) })?);
    }
    Ok(files)
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn work_on(cpu: usize) -> io::Result<()> {
    let mut only = CpuSet::new();
    only.set(cpu);
    sched_setaffinity(None, &only)?;
    let start = Instant::now();
    while start.elapsed() < WORK_ON_EACH_CPU {
        std::hint::black_box((0..10_000_u64).map(std::hint::black_box).sum::<u64>());
    }
    Ok(())
}

/// A ring buffer: a control page, and then the records. It stays mapped until the program ends.
struct Buffer {
    control: *mut perf_event_mmap_page,
}

impl Buffer {
    fn map(event: &OwnedFd) -> io::Result<Self> {
        // SAFETY: a new shared mapping at an address of the kernel's choice disturbs nothing.
        let start = unsafe {
            let length = libc::sysconf(libc::_SC_PAGESIZE) as usize * (1 + BUFFER_PAGES);
            let access = libc::PROT_READ | libc::PROT_WRITE;
            libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED, event.as_raw_fd(), 0)
        };
        if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(Self { control: start.cast() }) }
    }

    /// Passes on the instruction address of each new sample, and hands the space back to the kernel.
    fn drain(&mut self, mut receive: impl FnMut(u64)) {
        // SAFETY: the page is mapped, and both sides use the head and the tail only atomically.
        let (head, tail) = unsafe {
            (
                AtomicU64::from_ptr(&raw mut (*self.control).data_head),
                AtomicU64::from_ptr(&raw mut (*self.control).data_tail),
            )
        };
        let (mut at, end) = (tail.load(Ordering::Relaxed), head.load(Ordering::Acquire));
        while at < end {
            let header: perf_event_header = self.word_at(at);
            if header.type_ == PERF_RECORD_SAMPLE {
                receive(self.word_at(at + 8));
            }
            at += u64::from(header.size);
        }
        tail.store(at, Ordering::Release);
    }

    /// `T` is eight bytes of plain numbers. Records are made of such words, so none is split where the ring wraps.
    fn word_at<T>(&self, position: u64) -> T {
        // SAFETY: the offset is aligned and within the mapping, and the kernel leaves it alone until the tail passes.
        unsafe {
            let offset = (*self.control).data_offset + position % (*self.control).data_size;
            self.control.byte_add(offset as usize).cast::<T>().read()
        }
    }
}
