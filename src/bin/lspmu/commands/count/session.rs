//! Counts for one run after another, or in intervals, and hands over what was measured.

use std::time::{Duration, Instant};

use lspmu::{Catalog, Counters, CountersBuilder, CpuList, Readings, Target};

use super::args::Args;
use super::program::{NotStarted, Program};
use super::reporter::Reporter;
use super::supervisor::{Awaited, LOOK_AGAIN_AFTER, Supervisor};
use super::tasks::Task;
use super::{blind_spots, opening};
use crate::failure::Failure;
use crate::render::{Block, Counts, Interval, Measurement, OnMachine, Place, Report, Run, Subject};
use crate::sys;

pub struct Session<'a> {
    pub args: &'a Args,
    pub catalog: &'a Catalog,
    pub subject: &'a Subject<'a>,
    pub program: Option<&'a Program>,
    /// Why the kernel will not count the program, if it will not.
    pub uncountable: Option<&'a str>,
    pub tasks: &'a [Task],
    pub supervisor: Supervisor,
    pub reporter: Reporter<'a>,
}

/// Why there is nothing to report.
pub enum Halt {
    NotStarted(NotStarted),
    Failed(Failure),
}

impl From<lspmu::Error> for Halt {
    fn from(error: lspmu::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl<'a> Session<'a> {
    /// Makes every run, reports them, and returns the first exit status that was not 0.
    pub fn count_runs(&mut self, builder: &CountersBuilder, first: Counters) -> Result<u8, Halt> {
        let (mut runs, mut status, mut is_interrupted) = (Vec::<Run>::new(), 0, false);
        let mut unused = Some(first);
        for number in 0..self.args.warmup + self.args.repeat {
            // Each run has new counters, so that what an earlier command left running is not counted.
            let mut counters = match unused.take().map_or_else(|| opening::open(builder, self.catalog), Ok) {
                Ok(counters) => counters,
                Err(_) if self.have_tasks_exited() => break,
                Err(error) => return Err(error.into()),
            };
            if number > 0 && self.supervisor.was_interrupted() {
                is_interrupted = true;
                break;
            }
            let (code, measurement) = self.count_one_run(&mut counters)?;
            status = if status == 0 { code } else { status };
            is_interrupted = self.program.is_some() && self.supervisor.was_interrupted();
            // A run that was cut short is no sample of the command. It is reported only if there is no other.
            if !is_interrupted || runs.iter().all(|run| run.is_warmup) {
                runs.push(Run { is_warmup: number < self.args.warmup && !is_interrupted, status: code, measurement });
            }
            if is_interrupted {
                break;
            }
        }
        let counts = Counts::new(self.subject, runs, status, is_interrupted);
        let report = Report::Count { catalog: self.catalog, counts: &counts };
        self.reporter.write(report, || self.supervisor.heed_signals(None));
        Ok(status)
    }

    /// Reports each interval as it ends, and returns the exit status.
    pub fn count_intervals(&mut self, counters: &mut Counters, length: Duration) -> Result<u8, Halt> {
        let (used_before, mut seen) = (sys::children_time(), Duration::ZERO);
        let mut deadline = Instant::now() + length;
        let mut awaited = self.start(counters)?;
        let (mut time, mut is_first) = (Duration::ZERO, true);
        loop {
            let status = self.wait(counters, &mut awaited, Some(deadline))?;
            if status.is_some() {
                counters.stop()?;
            }
            let readings = counters.read_and_reset()?.clone();
            time += readings.elapsed();
            seen += blind_spots::time_seen(&readings);
            let caution = status.and_then(|_| self.caution(seen, used_before));
            let measurement = self.measurement(readings, counters, caution)?;
            let interval = Interval { subject: self.subject, time, is_first, measurement, status };
            let report =
                Report::CountInterval { catalog: is_first.then_some(OnMachine(self.catalog)), interval: &interval };
            self.reporter.write(report, || self.supervisor.heed_signals(status.is_none().then_some(&awaited)));
            match status {
                Some(status) => return Ok(status),
                None if self.reporter.has_failed() && self.program.is_none() => return Ok(0),
                None => is_first = false,
            }
            // The ends stay on multiples of the length. Those that have been missed are skipped.
            while deadline <= Instant::now() {
                deadline += length;
            }
        }
    }

    fn count_one_run(&mut self, counters: &mut Counters) -> Result<(u8, Measurement), Halt> {
        let used_before = sys::children_time();
        let mut awaited = self.start(counters)?;
        let status = self.wait(counters, &mut awaited, None)?.unwrap_or_default();
        counters.stop()?;
        let readings = counters.read()?.clone();
        let caution = self.caution(blind_spots::time_seen(&readings), used_before);
        Ok((status, self.measurement(readings, counters, caution)?))
    }

    fn start(&mut self, counters: &mut Counters) -> Result<Awaited<'a>, Halt> {
        counters.start()?;
        match self.program {
            Some(program) => self.supervisor.start(program).map(Awaited::Command).map_err(Halt::NotStarted),
            None => Ok(Awaited::Tasks(self.tasks)),
        }
    }

    /// The exit status, or `None` if the deadline comes first.
    fn wait(
        &mut self,
        counters: &mut Counters,
        awaited: &mut Awaited<'_>,
        deadline: Option<Instant>,
    ) -> Result<Option<u8>, Halt> {
        let cannot_wait = |error| Halt::Failed(Failure::Message(format!("cannot wait for the command: {error}")));
        // The kernel forgets a task's CPU time with the task, so that has to be read all along.
        let is_cpu_time = |name: &str| ["user_time", "system_time"].contains(&name);
        if self.tasks.is_empty() || !counters.read()?.iter().any(|reading| is_cpu_time(&reading.name)) {
            return self.supervisor.wait(awaited, deadline).map_err(cannot_wait);
        }
        loop {
            let next_look = Instant::now() + LOOK_AGAIN_AFTER;
            let pause_ends = deadline.map_or(next_look, |deadline| deadline.min(next_look));
            let status = self.supervisor.wait(awaited, Some(pause_ends)).map_err(cannot_wait)?;
            if status.is_some() || Some(pause_ends) == deadline {
                return Ok(status);
            }
            counters.read()?;
        }
    }

    /// For a command that has ended. `used_before` is the CPU time of the commands before it.
    fn caution(&self, seen: Duration, used_before: Duration) -> Option<&'static str> {
        let used = sys::children_time().saturating_sub(used_before);
        blind_spots::unseen_time(seen, used).filter(|_| self.subject.target == Target::NextCommand)
    }

    /// `whole` is what `counters` read last.
    fn measurement(&self, whole: Readings, counters: &Counters, caution: Option<&str>) -> Result<Measurement, Halt> {
        let (place_of, parts): (fn(u32) -> Place, _) = match (self.args.per_cpu, self.args.per_socket) {
            (true, _) => (Place::Cpu, counters.by_cpu()?),
            (_, true) => (Place::Socket, counters.by_socket()?),
            _ => (Place::Cpu, Vec::new()),
        };
        let cpus_by_event = if self.args.per_socket { cpus_by_event(counters, whole.len()) } else { Vec::new() };
        let block = |place, mut readings| {
            match (self.uncountable, caution) {
                (Some(reason), _) => blind_spots::discard(&mut readings, reason),
                (None, Some(caution)) => blind_spots::add_caution(&mut readings, caution),
                (None, None) => {}
            }
            Block::new(place, readings)
        };
        Ok(Measurement {
            whole: block(Place::Whole, whole),
            parts: parts.into_iter().map(|(number, readings)| block(place_of(number), readings)).collect(),
            cpus_by_event,
            caution: self.uncountable.or(caution).map(str::to_owned),
        })
    }

    fn have_tasks_exited(&self) -> bool {
        !self.tasks.iter().all(Task::is_running)
    }
}

fn cpus_by_event(counters: &Counters, events: usize) -> Vec<CpuList> {
    let mut cpus = vec![Vec::new(); events];
    for descriptor in counters.descriptors() {
        descriptor.readings.iter().for_each(|&event| cpus[event].extend(descriptor.cpu));
    }
    cpus.into_iter().map(CpuList::from_iter).collect()
}
