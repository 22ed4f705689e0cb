//! The real kernel, behind the [`Kernel`] trait.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::exec_watch::ExecWatch;
use super::kernel::{Behaviour, Condition, Experiment, GroupTotals, Kernel, Observation, OpenGroup, Refusal, Work};
use super::own_reads::OwnReads;
use super::workload;
use crate::attr::Attr;
use crate::cpu_list::CpuList;
use crate::machine::{is_own_thread, move_to, on_own_thread};
use crate::sys::{Descriptor, Place, RecordBuffer};

/// Long enough for a few turns of the kernel's rotation, in case others hold the counters.
const WAIT_FOR_A_COUNTER: Duration = Duration::from_millis(20);
const WAIT_FOR_A_SAMPLE: Duration = Duration::from_millis(250);

pub(super) struct Linux;

/// The leader comes first. There is always one.
#[derive(Debug)]
struct Descriptors(SmallVec<[Descriptor; 4]>);

#[derive(Debug)]
struct Group {
    descriptors: Descriptors,
    own_reads: Option<OwnReads>,
}

impl Kernel for Linux {
    fn open(&self, group: &[Attr], place: Place, behaviour: Behaviour) -> Result<Box<dyn OpenGroup>, Refusal> {
        Ok(Box::new(Group { descriptors: Descriptors::open(group, place, behaviour)?, own_reads: None }))
    }

    fn open_and_close(&self, group: &[Attr], place: Place) -> Result<(), Refusal> {
        Descriptors::open(group, place, Behaviour::default()).map(drop)
    }

    fn open_own(&self, group: &[Attr], place: Place, only_on: Option<&CpuList>) -> Result<Box<dyn OpenGroup>, Refusal> {
        let descriptors = Descriptors::open(group, place, Behaviour::default())?;
        Ok(Box::new(Group { own_reads: OwnReads::new(group, &descriptors.0, only_on), descriptors }))
    }

    fn open_clock_beside(
        &self,
        hardware: Attr,
        place: Place,
        behaviour: Behaviour,
    ) -> Result<Box<dyn OpenGroup>, Refusal> {
        // Pinned, it takes no turn in the rotation of the events that share the counters.
        let descriptors = Descriptors::open(&[Attr { pinned: true, ..Attr::dummy() }], place, behaviour)?;
        // A hardware member moves its leader to the hardware events (`move_group`), where it stays when that is closed.
        if let Some(member) = behaviour.of_member(hardware, 1, 1).to_raw() {
            drop(Descriptor::open(member, place, descriptors.0.first()));
        }
        Ok(Box::new(Group { descriptors, own_reads: None }))
    }

    fn watch_execs(&self, threads: &[i32], cpus: &CpuList, inherit: bool) -> Option<ExecWatch> {
        ExecWatch::start(threads, cpus, inherit)
    }

    fn run(&self, experiment: &Experiment<'_>) -> Result<Observation, Refusal> {
        let pinned_run = || {
            let is_pinned = experiment.work_cpu.is_none_or(move_to);
            let group = Descriptors::open(experiment.group, experiment.place, Behaviour::default())?;
            if !is_pinned && experiment.place.thread.is_some() {
                return Ok(Observation::CpuForbidden);
            }
            group.observe(experiment).map_err(refusal_of(0))
        };
        if experiment.work.is_over_at_once() && (experiment.work_cpu.is_none() || is_own_thread()) {
            return pinned_run();
        }
        let mut observed = Ok(Observation::NeverScheduled);
        on_own_thread(&mut || observed = pinned_run()).map_err(refusal_of(0))?;
        observed
    }
}

impl OpenGroup for Group {
    fn enable(&mut self) -> io::Result<()> {
        self.descriptors.0[0].enable()?;
        self.own_reads.iter_mut().for_each(|reads| reads.set_enabled(true));
        Ok(())
    }

    fn disable(&mut self) -> io::Result<()> {
        self.descriptors.0[0].disable()?;
        self.own_reads.iter_mut().for_each(|reads| reads.set_enabled(false));
        Ok(())
    }

    fn read(&mut self, totals: &mut GroupTotals) -> io::Result<Condition> {
        let leader = &self.descriptors.0[0];
        let words = match &mut self.own_reads {
            Some(reads) => reads.read(leader, totals)?,
            None => leader.read(&mut totals.0)?,
        };
        match words {
            0 => Ok(Condition::Evicted),
            _ if words == totals.0.len() => Ok(Condition::Intact),
            _ => self.descriptors.read_apart(totals).map(|()| Condition::Split),
        }
    }

    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.descriptors.0.iter().map(AsFd::as_fd).collect()
    }
}

impl Descriptors {
    fn open(group: &[Attr], place: Place, behaviour: Behaviour) -> Result<Self, Refusal> {
        let mut descriptors = SmallVec::new();
        for (member, attr) in group.iter().enumerate() {
            let attr = behaviour.of_member(*attr, member, group.len());
            let raw = attr.to_raw().ok_or(Refusal { member, errno: libc::ENOENT })?;
            descriptors.push(Descriptor::open(raw, place, descriptors.first()).map_err(refusal_of(member))?);
        }
        Ok(Self(descriptors))
    }

    /// Each member of a group that has been taken apart is a group of one.
    fn read_apart(&self, totals: &mut GroupTotals) -> io::Result<()> {
        let mut size_times_and_count = vec![0; totals.0.len().max(4)];
        for (member, count) in self.0.iter().zip(totals.counts_mut()) {
            // Linux 6.1 answers for a member with the size of its old group and the leader's count. Its last count then stands.
            if member.read(&mut size_times_and_count)? == 4 {
                *count = size_times_and_count[3];
            }
        }
        Ok(())
    }

    fn observe(&self, experiment: &Experiment<'_>) -> io::Result<Observation> {
        let buffer = match experiment.tracing_member {
            Some(member) => match RecordBuffer::for_trace(&self.0[member]) {
                Ok(buffer) => Some(buffer),
                Err(_) => return Ok(Observation::NoTraceBuffer),
            },
            // Mapping fails at the limit on locked memory, which says nothing about the event.
            None if experiment.work == Work::UntilSampled => RecordBuffer::for_samples(&self.0[self.0.len() - 1]).ok(),
            None => None,
        };
        let start = Instant::now();
        self.0[0].enable()?;
        loop {
            match experiment.work {
                Work::Least | Work::Momentary => {}
                Work::Brief => workload::run_briefly(),
                Work::Varied | Work::UntilSampled => workload::run(),
            }
            // The clock is read first, so that a long preemption still ends in a fresh reading.
            let waited = start.elapsed();
            let recorded = buffer.as_ref().map(RecordBuffer::has_record);
            let awaits_sample = experiment.work == Work::UntilSampled && recorded == Some(false);
            match self.last_count()? {
                Some(_) if awaits_sample && waited < WAIT_FOR_A_SAMPLE => {}
                Some(count) => return Ok(Observation::Ran { count, recorded }),
                None if waited < WAIT_FOR_A_COUNTER && !experiment.work.is_over_at_once() => {}
                None => return Ok(Observation::NeverScheduled),
            }
        }
    }

    /// The last member's count. `None` if the group has not run yet.
    fn last_count(&self) -> io::Result<Option<u64>> {
        let mut totals = GroupTotals::for_members(self.0.len());
        self.0[0].read(&mut totals.0)?;
        Ok(totals.counts().last().copied().filter(|_| totals.time_running() > 0))
    }
}

fn refusal_of(member: usize) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal { member, errno: error.raw_os_error().unwrap_or(libc::EINVAL) }
}
