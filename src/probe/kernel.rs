//! The one way from the prober and the counters to a kernel: the real one, a recording of one, or a test's script.

use std::fmt::Debug;
use std::io;
use std::os::fd::BorrowedFd;
use std::panic::{RefUnwindSafe, UnwindSafe};

use perf_event_open_sys::bindings::{
    PERF_FORMAT_GROUP, PERF_FORMAT_TOTAL_TIME_ENABLED, PERF_FORMAT_TOTAL_TIME_RUNNING,
};

use super::candidate::{Candidate, Way};
use super::demand::Demand;
use super::exec_watch::ExecWatch;
use crate::attr::{Attr, TYPE_SOFTWARE};
use crate::cpu_list::CpuList;
use crate::encoding::Encoding;
use crate::sys::Place;
use crate::verdict::Verdict;

pub(crate) trait Kernel: Send + Sync {
    /// Opens a group, whose first event leads it. It is stopped, and so takes no counter yet.
    fn open(&self, group: &[Attr], place: Place, behaviour: Behaviour) -> Result<Box<dyn OpenGroup>, Refusal>;

    /// As `open`, for a group that follows only the calling thread, which will read it often. `only_on` has the
    /// CPUs on which it counts, unless that is all of them. Its time enabled may lag while the thread is on others.
    fn open_own(
        &self,
        group: &[Attr],
        place: Place,
        _only_on: Option<&CpuList>,
    ) -> Result<Box<dyn OpenGroup>, Refusal> {
        self.open(group, place, Behaviour::default())
    }

    /// Opens a dummy that keeps the same time as `_hardware` would, where a task's software events keep another. It is
    /// for the tasks that inherit it: only their copies are sure to run when the counters are taken.
    fn open_clock_beside(
        &self,
        _hardware: Attr,
        place: Place,
        behaviour: Behaviour,
    ) -> Result<Box<dyn OpenGroup>, Refusal> {
        self.open(&[Attr::dummy()], place, behaviour)
    }

    /// Tries one event in one way. `held` is given the open event if keeping it makes the next attempt cheaper.
    fn attempt(&self, candidate: &Candidate<'_>, way: Way, held: &mut Option<Box<dyn OpenGroup>>) -> Answer {
        let Some(opened) = candidate.opened(way) else { return Answer::Refused(libc::ENODEV) };
        let (group, place) = (opened.group(), opened.place());
        let outcome = match held {
            None if candidate.is_cheaper_held() => {
                self.open(&group, place, Behaviour::default()).map(|group| *held = Some(group))
            }
            _ => self.open_and_close(&group, place),
        };
        outcome.map_or_else(|refusal| Answer::Refused(refusal.errno), |()| Answer::Opened)
    }

    fn open_and_close(&self, group: &[Attr], place: Place) -> Result<(), Refusal> {
        self.open(group, place, Behaviour::default()).map(drop)
    }

    /// The errno with which it refuses even the most harmless event, if it does. Such a blanket refusal comes from
    /// seccomp, a security module or a distribution's paranoid level.
    fn blanket_refusal(&self) -> Option<i32> {
        let own_clock = Attr::of(TYPE_SOFTWARE, 0).user_only();
        self.open_and_close(&[own_clock], Place::THIS_THREAD).err().map(|refusal| refusal.errno)
    }

    /// The verdict that was reached when this was asked before, if it still holds. Only a recording has any.
    fn earlier_verdict(&self, _candidate: &Candidate<'_>, _demand: &Demand) -> Option<Verdict> {
        None
    }

    /// Looks out for the programs at which it stops counting, among those that `threads` go on to run, and with
    /// `inherit` the tasks that they start.
    fn watch_execs(&self, _threads: &[i32], _cpus: &CpuList, _inherit: bool) -> Option<ExecWatch> {
        None
    }

    /// Opens a group, and lets it count during some work.
    fn run(&self, experiment: &Experiment<'_>) -> Result<Observation, Refusal>;
}

/// What comes of an attempt to open an event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Answer {
    Opened,
    Refused(i32),
    /// A recording does not hold the answer, for this reason.
    NotRecorded(&'static str),
}

/// Events that are open, and close on drop. [`Counters`](crate::Counters) gets its auto traits from here.
pub(crate) trait OpenGroup: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    fn enable(&mut self) -> io::Result<()>;

    fn disable(&mut self) -> io::Result<()>;

    fn read(&mut self, totals: &mut GroupTotals) -> io::Result<Condition>;

    /// Each member's, in order.
    fn descriptors(&self) -> Vec<BorrowedFd<'_>>;
}

/// What has become of a group, as a read shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Condition {
    #[default]
    Intact,
    /// Its CPU has gone offline, at which the kernel stops its members for good, and takes it apart.
    Split,
    /// It is pinned and has lost its counter. The read gives nothing, and the totals stay as they were.
    Evicted,
}

/// What a group has counted since it was opened, in the words that `read(2)` gives: the group's size,
/// time enabled, time running, and each count. A lone event has its count in place of the size.
#[derive(Debug)]
pub(crate) struct GroupTotals(pub(super) Box<[u64]>);

impl GroupTotals {
    pub fn for_members(members: usize) -> Self {
        Self(vec![0; if members > 1 { 3 + members } else { 3 }].into())
    }

    pub fn time_enabled(&self) -> u64 {
        self.0[1]
    }

    pub fn time_running(&self) -> u64 {
        self.0[2]
    }

    pub fn counts(&self) -> &[u64] {
        if self.0.len() > 3 { &self.0[3..] } else { &self.0[..1] }
    }

    pub(super) fn counts_mut(&mut self) -> &mut [u64] {
        if self.0.len() > 3 { &mut self.0[3..] } else { &mut self.0[..1] }
    }

    pub(super) fn set_times(&mut self, enabled_and_running: [u64; 2]) {
        self.0[1..3].copy_from_slice(&enabled_and_running);
    }
}

/// What a group that follows a task does when the task starts another, or a program.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Behaviour {
    pub inherit: bool,
    pub starts_at_exec: bool,
}

impl Behaviour {
    /// The same for a group at `place`. One that watches a CPU follows no task.
    pub fn at(self, place: Place) -> Self {
        if place.thread.is_some() { self } else { Self::default() }
    }

    /// `attr` as it is opened at `position` in a group of `size`.
    pub(super) fn of_member(self, attr: Attr, position: usize, size: usize) -> Attr {
        let times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        Attr {
            read_format: if size > 1 { times | PERF_FORMAT_GROUP } else { times }.into(),
            inherit: self.inherit,
            // Only the leader is disabled: x86 leaves a disabled member out of its check that a group fits.
            disabled: position == 0,
            enable_on_exec: position == 0 && self.starts_at_exec,
            ..attr
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Refusal {
    /// The position in the group of the event that was refused.
    pub member: usize,
    pub errno: i32,
}

pub(crate) struct Experiment<'a> {
    pub group: &'a [Attr],
    pub place: Place,
    /// Where the work must run for the group to see it.
    pub work_cpu: Option<u32>,
    pub work: Work,
    /// The position of a member that needs an AUX buffer.
    pub tracing_member: Option<usize>,
    /// The event that is being marked, if this is to see whether that one gets past a hypervisor.
    pub stands_in_for: Option<&'a Encoding>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Work {
    /// No more than it takes to see the group scheduled.
    Least,
    /// Only the cycles between two system calls. There is no wait for a counter, so the group should be pinned.
    Momentary,
    /// Likewise, with a few microseconds of loads, stores and branches.
    Brief,
    Varied,
    /// Varied, until the last member gives a sample.
    UntilSampled,
}

impl Work {
    pub fn is_over_at_once(self) -> bool {
        matches!(self, Self::Momentary | Self::Brief)
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Observation {
    Ran {
        /// The last member's.
        count: u64,
        /// Whether a sample or a trace arrived. `None` if no buffer was mapped for one.
        recorded: Option<bool>,
    },
    NeverScheduled,
    /// The process's cpuset keeps it from the work's CPU.
    CpuForbidden,
    /// A trace cannot run, since the limit on locked memory leaves no room for its buffer.
    NoTraceBuffer,
    /// The kernel is a recording, which runs nothing.
    NotRecorded,
}
