//! Reads a group that follows the calling thread without a system call, whenever that gives what `read(2)` would.
//!
//! A group that is counting is read from the CPU's registers. One that is stopped, or is for CPUs that the thread is
//! not on, cannot change until the kernel schedules it, so its last `read(2)` holds until then. Anything else, such as
//! a group that waits its turn for counters, takes `read(2)`.

use std::io;
use std::time::Instant;

use super::kernel::GroupTotals;
use crate::attr::Attr;
use crate::cpu_list::CpuList;
use crate::sys::{ControlPage, ControlPages, Descriptor, current_cpu};

/// A read starts again if the thread is interrupted. Under a debugger that steps through it, it always is.
const MOST_TRIES: usize = 4;

#[derive(Debug)]
pub(super) struct OwnReads {
    pages: ControlPages,
    /// It is a dummy event, which has times and no counter.
    is_clock: bool,
    /// The CPUs on which it counts, unless that is all of them.
    only_on: Option<CpuList>,
    is_enabled: bool,
    /// What the last `read(2)` gave.
    last: GroupTotals,
    /// When that was. `None` if the group has been started or stopped since.
    last_read: Option<Moment>,
    /// What the registers gave, until it is known to be whole.
    draft: GroupTotals,
}

#[derive(Clone, Copy, Debug)]
struct Moment {
    version: u32,
    state: State,
    time: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Running,
    /// It is stopped, or the thread is on other CPUs.
    Idle,
    /// It has no counter, and its time enabled grows.
    Waiting,
}

impl OwnReads {
    /// `None` if the group can only be read with `read(2)`.
    pub fn new(group: &[Attr], descriptors: &[Descriptor], only_on: Option<&CpuList>) -> Option<Self> {
        let is_clock = group == [Attr::dummy()];
        // Intel's CPUs reload the counter of a precise event themselves, which the page does not show.
        let has_plain_counter = |attr: &Attr| !attr.is_software() && attr.precise_ip == 0;
        if !is_clock && !group.iter().all(has_plain_counter) {
            return None;
        }
        let pages = ControlPages::map(descriptors, only_on.is_some())?;
        if !is_clock && !pages.on_own_thread()?.all(ControlPage::allows_reads) {
            return None;
        }
        let [last, draft] = [group.len(); 2].map(GroupTotals::for_members);
        Some(Self { pages, is_clock, only_on: only_on.cloned(), is_enabled: false, last, last_read: None, draft })
    }

    pub fn set_enabled(&mut self, is_enabled: bool) {
        (self.is_enabled, self.last_read) = (is_enabled, None);
    }

    /// While the thread is on other CPUs, the time enabled stays as it was when that was first seen. Gives how
    /// many words it wrote.
    pub fn read(&mut self, leader: &Descriptor, totals: &mut GroupTotals) -> io::Result<usize> {
        let Some(pages) = self.pages.on_own_thread() else { return leader.read(&mut totals.0) };
        let version = || pages.clone().map(ControlPage::version).fold(0, u32::wrapping_add);
        let first = pages.clone().next().expect("a group has a leader");
        let mut seen = (0, State::Waiting);
        for _ in 0..MOST_TRIES {
            seen = (version(), self.state(first));
            let last_read = self.last_read.filter(|last| (last.version, last.state) == seen);
            let values = match seen.1 {
                State::Running => {
                    let has_counts =
                        self.is_clock || read_counts(pages.clone(), self.only_on.is_some(), self.draft.counts_mut());
                    match first.times().or_else(|| times_since(last_read?, &self.last)) {
                        Some(times) if has_counts => {
                            self.draft.set_times(times);
                            Some(&self.draft)
                        }
                        _ => None,
                    }
                }
                State::Idle => last_read.and(Some(&self.last)),
                State::Waiting => None,
            };
            // A clock's page does not change when the thread leaves its CPU, so the state is checked again too.
            if (self.state(first), version()) == (seen.1, seen.0) {
                let Some(values) = values else { break };
                totals.0.copy_from_slice(&values.0);
                return Ok(totals.0.len());
            }
        }
        let words = leader.read(&mut totals.0)?;
        self.last.0.copy_from_slice(&totals.0);
        self.last_read = (words > 0).then(|| Moment { version: seen.0, state: seen.1, time: Instant::now() });
        Ok(words)
    }

    fn state(&self, leader: ControlPage<'_>) -> State {
        let may_run = self.is_enabled && self.only_on.as_ref().is_none_or(|cpus| cpus.contains(current_cpu()));
        match (leader.is_counting() || self.is_clock && may_run, may_run) {
            (true, _) => State::Running,
            (false, true) => State::Waiting,
            (false, false) => State::Idle,
        }
    }
}

/// False if some count is not in a register that can be read.
fn read_counts<'p>(pages: impl Iterator<Item = ControlPage<'p>>, among_unlike_cores: bool, counts: &mut [u64]) -> bool {
    for (page, count) in pages.zip(counts) {
        let Some(now) = page.count(among_unlike_cores) else { return false };
        *count = now;
    }
    true
}

/// The times of a group that has run without a break since `read` gave `totals`.
fn times_since(read: Moment, totals: &GroupTotals) -> Option<[u64; 2]> {
    let since = u64::try_from(read.time.elapsed().as_nanos()).ok()?;
    Some([totals.time_enabled() + since, totals.time_running() + since])
}
