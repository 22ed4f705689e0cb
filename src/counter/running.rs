//! The open groups, each at one place, and the clocks that tell absence from multiplexing.

use std::io;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::meter::{Meter, Sum, Totals};
use crate::probe::{Condition, GroupTotals, OpenGroup, PlannedGroup};
use crate::sys::Place;

/// How long a read waits for a thread to let go of a torn copy of a group: while opening, and while counting.
const SHORT_PATIENCE: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_micros(100);
/// How many nanoseconds a clock may run before and after its group in any case, if they are started by hand.
const LONGEST_LEAD: u64 = 1_000_000;

/// Every descriptor of some counters.
#[derive(Debug, Default)]
pub(super) struct OpenGroups {
    /// In the order in which they start.
    pub groups: Vec<RunningGroup>,
    /// They count nothing, and give the time that a thread or a cgroup spends on some CPUs, or that a CPU is watched.
    pub clocks: Vec<RunningGroup>,
    /// For each scope, the clocks that between them have all its time, if that is kept.
    pub followers: Vec<Option<Range<usize>>>,
    /// They never run, and are only held open.
    pub anchors: Vec<Box<dyn OpenGroup>>,
    /// If a cgroup is on a CPU when its first event starts there, its time stands still until the CPU goes to another
    /// cgroup, and then leaps. Enabling any event brings the time up to date. These dummies, one on each CPU, are
    /// enabled for that, and take the leap.
    pub cgroup_time_refreshers: Vec<Box<dyn OpenGroup>>,
    /// Groups that start at an `exec` are never disabled, since the next `exec` would enable them all the same, and
    /// enabling them would count the opening thread. What they count while this is set is left out instead.
    is_paused: bool,
    /// How long it has taken to start and stop the groups, and to read them last. Only then can a clock run without them.
    switching: Duration,
    reading: Duration,
}

#[derive(Debug)]
pub(super) struct RunningGroup {
    pub events: Box<dyn OpenGroup>,
    pub place: Place,
    /// The PMU instance whose counters it takes, if it takes any.
    pub pmu: Option<String>,
    pub members: Box<[Member]>,
    /// The last read.
    totals: GroupTotals,
    pub condition: Condition,
    /// Its time enabled may stop while its tasks run.
    pub may_lose_time: bool,
    /// Before Linux 6.2, a task's counters and its clocks are switched one after the other, so their times drift apart,
    /// unless the clocks were opened beside the counters.
    pub has_own_time: bool,
    starts_at_exec: bool,
    /// Where a task's event can run on some CPUs only, the kernel's time enabled includes the time
    /// on the others. The running time of these clocks, one on each of its CPUs, does not.
    pub clocks: Range<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Member {
    /// The positions in the plan of the events that it adds to.
    pub serves: Vec<usize>,
    pub meter: Meter,
    /// What it gave to the last readings.
    pub shown: Sum,
}

impl OpenGroups {
    /// The clocks start first and stop last, so that no event counts the calls for them.
    pub fn start(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_paused)
            && self.clocks.iter().chain(&self.groups).any(|group| group.starts_at_exec)
        {
            self.refresh()?;
            let (mut open_interval, lead) =
                (|member: &mut Member, now| member.meter.open_interval(now), self.longest_lead());
            for group in self.groups.iter_mut().filter(|group| group.starts_at_exec) {
                group.visit_members(&self.clocks, lead, &mut open_interval);
            }
            self.clocks.iter_mut().for_each(|clock| clock.visit_members(&[], 0, &mut open_interval));
        }
        self.refresh_cgroup_time()?;
        let began = self.time_if_clocked();
        let mut by_hand = self.clocks.iter_mut().chain(&mut self.groups).filter(|group| !group.starts_at_exec);
        by_hand.try_for_each(|group| group.events.enable())?;
        self.switching += began.map(|began| began.elapsed()).unwrap_or_default();
        Ok(())
    }

    pub fn disable(&mut self) -> io::Result<()> {
        self.refresh_cgroup_time()?;
        let began = self.time_if_clocked();
        let mut by_hand = self.clocks.iter_mut().chain(&mut self.groups).rev().filter(|group| !group.starts_at_exec);
        by_hand.try_for_each(|group| group.events.disable())?;
        self.switching += began.map(|began| began.elapsed()).unwrap_or_default();
        Ok(())
    }

    fn time_if_clocked(&self) -> Option<Instant> {
        (!self.clocks.is_empty()).then(Instant::now)
    }

    /// The most nanoseconds that the clocks can have run without their groups, on all their CPUs together.
    fn longest_lead(&self) -> u64 {
        (self.switching + self.reading).as_nanos() as u64 * self.clocks.len() as u64
    }

    /// Takes the counts of groups that have just been disabled.
    pub fn close_interval(&mut self) -> io::Result<()> {
        self.read(|member, now| member.meter.close_interval(now))?;
        self.is_paused = true;
        Ok(())
    }

    /// Reads every group, and visits each member with its totals.
    pub fn read(&mut self, visit: impl FnMut(&mut Member, Totals)) -> io::Result<()> {
        self.refresh()?;
        self.visit(visit);
        Ok(())
    }

    /// Visits each member with its totals as of the last refresh.
    pub fn visit(&mut self, mut visit: impl FnMut(&mut Member, Totals)) {
        let lead = self.longest_lead();
        self.groups.iter_mut().for_each(|group| group.visit_members(&self.clocks, lead, &mut visit));
        self.clocks.iter_mut().for_each(|clock| clock.visit_members(&[], 0, &mut visit));
    }

    /// Whether they count commands, and have seen none yet.
    pub fn await_first_exec(&self) -> bool {
        let mut at_exec = self.clocks.iter().chain(&self.groups).filter(|group| group.starts_at_exec).peekable();
        at_exec.peek().is_some() && at_exec.all(|group| group.totals.time_enabled() == 0)
    }

    fn refresh_cgroup_time(&mut self) -> io::Result<()> {
        self.cgroup_time_refreshers.iter_mut().try_for_each(|dummy| dummy.disable().and_then(|()| dummy.enable()))
    }

    pub fn refresh(&mut self) -> io::Result<()> {
        self.refresh_cgroup_time()?;
        let began = self.time_if_clocked();
        let all = self.groups.iter_mut().chain(&mut self.clocks);
        all.filter(|group| !(self.is_paused && group.starts_at_exec)).try_for_each(|group| group.refresh(PATIENCE))?;
        self.reading = began.map(|began| began.elapsed()).unwrap_or_default();
        Ok(())
    }
}

impl RunningGroup {
    pub fn new(events: Box<dyn OpenGroup>, planned: &PlannedGroup, starts_at_exec: bool) -> Self {
        Self {
            events,
            place: planned.place,
            pmu: planned.pmu.clone(),
            members: planned
                .members
                .iter()
                .map(|own| Member { serves: own.serves.clone(), ..Member::default() })
                .collect(),
            totals: GroupTotals::for_members(planned.members.len()),
            condition: Condition::Intact,
            may_lose_time: false,
            has_own_time: false,
            starts_at_exec,
            clocks: 0..0,
        }
    }

    /// Whether it counts only on the CPUs that were online when it was opened.
    pub fn is_tied_to_cpus(&self) -> bool {
        self.place.cpu.is_some() || !self.clocks.is_empty() && !self.may_lose_time
    }

    /// Stops adding to the readings that `is_wanted` refuses. False if that leaves none.
    pub fn keep_serving(&mut self, is_wanted: impl Fn(usize) -> bool) -> bool {
        self.members.iter_mut().for_each(|member| member.serves.retain(|&position| is_wanted(position)));
        self.members.iter().any(|member| !member.serves.is_empty())
    }

    /// Whether a thread that is in no hurry to exit has inherited only some of the members.
    pub fn stays_torn(&mut self) -> bool {
        is_torn(&self.refresh(SHORT_PATIENCE))
    }

    /// Any thread's copy of a group is torn for a moment while the thread starts or exits.
    fn refresh(&mut self, patience: Duration) -> io::Result<()> {
        let mut waited = Duration::ZERO;
        loop {
            let result = self.events.read(&mut self.totals).map(|condition| self.condition = condition);
            if !is_torn(&result) || waited >= patience {
                return result;
            }
            std::thread::sleep(PAUSE);
            waited += PAUSE;
        }
    }

    /// Visits each member with its totals as of the last refresh.
    fn visit_members(&mut self, clocks: &[Self], longest_lead: u64, mut visit: impl FnMut(&mut Member, Totals)) {
        let (enabled, running) = (self.totals.time_enabled(), self.totals.time_running());
        let own = || clocks[self.clocks.clone()].iter().map(|clock| &clock.totals);
        let (enabled, lead) = match own().map(GroupTotals::time_enabled).max() {
            Some(longest) => (own().map(GroupTotals::time_running).sum(), longest.saturating_sub(enabled)),
            None => (enabled, 0),
        };
        // The rest of the difference is time that the kernel lost, as it does for a task that exits while its copy of the
        // group has no counters.
        let always_ran = running > 0 && running == self.totals.time_enabled() && !self.may_lose_time;
        let lead = match (self.has_own_time && always_ran, self.starts_at_exec) {
            (true, _) => lead,
            (false, true) => lead.min(longest_lead),
            (false, false) => lead.min(longest_lead.max(LONGEST_LEAD)),
        };
        for (member, &count) in self.members.iter_mut().zip(self.totals.counts()) {
            visit(member, Totals { count, enabled, running, lead, is_stale: self.condition == Condition::Evicted });
        }
    }
}

fn is_torn(read: &io::Result<()>) -> bool {
    read.as_ref().is_err_and(|error| error.raw_os_error() == Some(libc::ECHILD))
}
