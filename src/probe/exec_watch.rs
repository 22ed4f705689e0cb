//! Finds the programs at which the kernel stops counting.
//!
//! A task loses its events when it runs a program that its user could not debug (`begin_new_exec`), and no count shows
//! that. The kernel's records of the task do: its `exec` is followed by its exit, with no code mapped in between.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use perf_event_open_sys::bindings::{
    PERF_RECORD_COMM, PERF_RECORD_EXIT, PERF_RECORD_FORK, PERF_RECORD_MISC_COMM_EXEC, PERF_RECORD_MMAP,
    PERF_SAMPLE_TIME,
};
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};

use crate::attr::Attr;
use crate::cpu_list::CpuList;
use crate::sys::{Descriptor, Place, RecordBuffer, spawn_without_signals};

const BUFFER_BYTES: usize = 64 << 10;
/// With less room than the longest record takes, the kernel may have dropped one.
const NEARLY_FULL: usize = BUFFER_BYTES - 2 * libc::PATH_MAX as usize;
/// The kernel maps a buffer for an inherited event only if that is on one CPU, so each thread takes one for each CPU.
const MOST_DESCRIPTORS: usize = 1024;
/// Each new task inherits all of those, which takes about this long for each.
const COST_OF_INHERITING: Duration = Duration::from_micros(2);
/// The watch ends when it has cost the target this much, and a twentieth of the elapsed time.
const ALLOWANCE: Duration = Duration::from_millis(10);

/// A program at which the kernel stopped counting.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Escape {
    pub pid: u32,
    pub program: Arc<str>,
}

/// A thread of its own empties the buffers as they fill.
#[derive(Debug)]
pub(crate) struct ExecWatch {
    findings: Arc<Mutex<Findings>>,
    /// The thread, and the descriptor that tells it to end.
    reader: Mutex<Option<(JoinHandle<()>, Arc<OwnedFd>)>>,
}

#[derive(Debug, Default)]
struct Findings {
    buffers: Vec<RecordBuffer>,
    /// Records that may yet be overtaken by earlier ones from another CPU.
    waiting: Vec<Record>,
    /// The programs that have mapped no code yet, by thread.
    starting: HashMap<u32, Arc<str>>,
    escapes: Vec<Escape>,
    new_tasks: u32,
    has_missed_some: bool,
}

#[derive(Debug)]
struct Record {
    time: u64,
    thread: u32,
    step: Step,
}

#[derive(Debug)]
enum Step {
    Fork,
    Exec(Arc<str>),
    MapsCode,
    Exit,
}

impl ExecWatch {
    /// `None` if there are too many threads. One that cannot be set up says that it has missed some.
    pub(super) fn start(threads: &[i32], cpus: &CpuList, inherit: bool) -> Option<Self> {
        (threads.len() * cpus.len() <= MOST_DESCRIPTORS.max(cpus.len())).then(|| {
            Self::open(threads, cpus, inherit).unwrap_or_else(|_| Self {
                findings: Mutex::new(Findings { has_missed_some: true, ..Findings::default() }).into(),
                reader: Mutex::default(),
            })
        })
    }

    fn open(threads: &[i32], cpus: &CpuList, inherit: bool) -> io::Result<Self> {
        let (mut descriptors, mut buffers) = (Vec::new(), Vec::new());
        for cpu in cpus.iter() {
            let first = descriptors.len();
            for &thread in threads {
                let descriptor =
                    match open_on(Place { thread: Some(thread), cpu: Some(cpu), cgroup: None }, cpus.len(), inherit) {
                        Err(error) if error.raw_os_error() == Some(libc::ESRCH) => continue,
                        opened => opened?,
                    };
                match descriptors.get(first) {
                    Some(owner) => descriptor.share_buffer_of(owner)?,
                    None => buffers.push(RecordBuffer::with_room(&descriptor, BUFFER_BYTES)?),
                }
                descriptors.push(descriptor);
            }
        }
        let findings = Arc::new(Mutex::new(Findings { buffers, ..Findings::default() }));
        let end = Arc::new(eventfd(0, EventfdFlags::CLOEXEC)?);
        let (shared, told_to_end) = (Arc::clone(&findings), Arc::clone(&end));
        let thread = spawn_without_signals(move || keep_reading(&shared, &descriptors, &told_to_end))?;
        Ok(Self { findings, reader: Some((thread, end)).into() })
    }

    /// The programs that have been found since the last call.
    pub fn take_escapes(&self) -> Vec<Escape> {
        let mut findings = lock(&self.findings);
        findings.catch_up();
        std::mem::take(&mut findings.escapes)
    }

    /// Whether some tasks went unwatched.
    pub fn has_missed_some(&self) -> bool {
        lock(&self.findings).has_missed_some
    }
}

impl Drop for ExecWatch {
    fn drop(&mut self) {
        if let Some((thread, end)) = lock(&self.reader).take() {
            let _ = rustix::io::write(end, &1_u64.to_ne_bytes());
            let _ = thread.join();
        }
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn open_on(place: Place, cpus: usize, inherit: bool) -> io::Result<Descriptor> {
    let attr = Attr { inherit, sample_type: PERF_SAMPLE_TIME.into(), ..Attr::dummy() };
    let mut attr = attr.to_raw().ok_or(io::ErrorKind::InvalidInput)?;
    attr.set_comm(1);
    attr.set_mmap(1);
    attr.set_task(1);
    attr.set_sample_id_all(1);
    attr.set_use_clockid(1);
    attr.clockid = libc::CLOCK_MONOTONIC;
    attr.set_watermark(1);
    // The more a new task costs, the sooner the reader must hear of it.
    attr.wakeup_watermark = (BUFFER_BYTES / 4 / cpus).max(1) as u32;
    Descriptor::open(attr, place, None)
}

/// Ends early, and closes the descriptors, if the target starts so many tasks that they would slow it down.
fn keep_reading(findings: &Mutex<Findings>, descriptors: &[Descriptor], told_to_end: &OwnedFd) {
    let started = Instant::now();
    let mut waits = vec![PollFd::new(told_to_end, PollFlags::IN)];
    waits.extend(descriptors.iter().map(|descriptor| PollFd::new(descriptor, PollFlags::IN)));
    while rustix::io::retry_on_intr(|| poll(&mut waits, None)).is_ok() && waits[0].revents().is_empty() {
        waits.retain(|wait| !wait.revents().intersects(PollFlags::HUP | PollFlags::ERR));
        let mut findings = lock(findings);
        findings.catch_up();
        let inherited = findings.new_tasks.saturating_mul(findings.buffers.len() as u32);
        if COST_OF_INHERITING * inherited > ALLOWANCE + started.elapsed() / 20 {
            (findings.buffers, findings.has_missed_some) = (Vec::new(), true);
            return;
        }
    }
}

impl Findings {
    /// Each buffer is read twice. Whatever came before a record of the first round is then there, on whichever CPU.
    fn catch_up(&mut self) {
        let mut has_overflowed = self.read_buffers();
        let settled = self.waiting.iter().map(|record| record.time).max().unwrap_or(0);
        has_overflowed |= self.read_buffers();
        if has_overflowed {
            (self.waiting, self.starting, self.has_missed_some) = (Vec::new(), HashMap::new(), true);
        }
        self.waiting.sort_by_key(|record| record.time);
        let later = self.waiting.split_off(self.waiting.partition_point(|record| record.time <= settled));
        std::mem::replace(&mut self.waiting, later).into_iter().for_each(|record| self.follow(record));
    }

    /// Gives whether one of them may have overflowed.
    fn read_buffers(&mut self) -> bool {
        let mut has_overflowed = false;
        for bytes in self.buffers.iter_mut().map(RecordBuffer::take_records) {
            has_overflowed |= bytes.len() > NEARLY_FULL;
            let mut rest = &bytes[..];
            while let [_, _, _, _, _, _, first, second, ..] = *rest
                && let Some((record, after)) = rest.split_at_checked(u16::from_ne_bytes([first, second]).max(8).into())
            {
                self.waiting.extend(Record::parse(record));
                rest = after;
            }
        }
        has_overflowed
    }

    fn follow(&mut self, Record { thread, step, .. }: Record) {
        let was_starting = self.starting.remove(&thread);
        match step {
            Step::Fork => self.new_tasks = self.new_tasks.saturating_add(1),
            Step::Exec(program) => drop(self.starting.insert(thread, program)),
            Step::MapsCode => {}
            Step::Exit => self.escapes.extend(was_starting.map(|program| Escape { pid: thread, program })),
        }
    }
}

impl Record {
    /// perf_event_open(2) has the layouts. Each starts with a header of two words, and ends with the time.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let (body, time) = bytes.split_last_chunk()?;
        let word = |index: usize| body.as_chunks().0.get(index).copied().map(u32::from_ne_bytes);
        let flags = u32::from(u16::from_ne_bytes(*body.get(4..)?.first_chunk()?));
        let (thread, step) = match word(0)? {
            PERF_RECORD_FORK => (word(4)?, Step::Fork),
            PERF_RECORD_COMM if flags & PERF_RECORD_MISC_COMM_EXEC != 0 => {
                let name = body.get(16..)?.split(|&byte| byte == 0).next()?;
                (word(3)?, Step::Exec(String::from_utf8_lossy(name).into()))
            }
            PERF_RECORD_MMAP => (word(3)?, Step::MapsCode),
            PERF_RECORD_EXIT => (word(4)?, Step::Exit),
            _ => return None,
        };
        Some(Self { time: u64::from_ne_bytes(*time), thread, step })
    }
}
