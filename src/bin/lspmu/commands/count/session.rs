//! Counts for one run after another, or in intervals, and hands over what was measured.

use std::time::{Duration, Instant};

use lspmu::{Catalog, Counters, Readings, Target};

use super::args::Args;
use super::halt::Halt;
use super::input::Input;
use super::opening::Opener;
use super::program::Program;
use super::reporter::Reporter;
use super::supervisor::{Awaited, LOOK_AGAIN_AFTER, Supervisor};
use super::tasks::Task;
use crate::failure::USAGE_OR_IO;
use crate::render::{Counts, Interval, Measurement, OnMachine, Place, Report, Run, Subject, Taken, usual_status};

pub struct Session<'a> {
    pub args: &'a Args,
    pub catalog: &'a Catalog,
    pub subject: &'a Subject<'a>,
    pub program: Option<&'a Program>,
    pub tasks: &'a [Task],
    /// `user_time` or `system_time` is among the events.
    pub has_cpu_time: bool,
    pub input: Input,
    pub opener: Opener<'a>,
    pub supervisor: Supervisor,
    pub reporter: Reporter<'a>,
}

/// Counters that have been started, and what they are for.
struct Counting<'a> {
    counters: Counters,
    awaited: Awaited<'a>,
    /// Once it has ended.
    status: Option<u8>,
}

impl<'a> Session<'a> {
    /// Makes every run, reports them, and returns the first exit status that was not 0.
    pub fn count_runs(&mut self) -> Result<u8, Halt> {
        let (mut runs, mut status, mut is_interrupted) = (Vec::<Run>::new(), 0, false);
        for number in 0..self.args.warmup + self.args.repeat {
            if number > 0 && self.supervisor.was_interrupted() {
                is_interrupted = true;
                break;
            }
            let (code, measurement) = match self.count_one_run(number) {
                Err(_) if number > 0 && !self.tasks.iter().all(Task::is_running) => break,
                counted => counted?,
            };
            status = if status == 0 { code } else { status };
            is_interrupted = self.is_interrupted();
            // A run that was cut short is no sample of the command. It is reported only if there is no other.
            if !is_interrupted || runs.iter().all(|run| run.is_warmup) {
                runs.push(Run::new(number < self.args.warmup && !is_interrupted, code, measurement));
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

    /// Runs the command once for each pass. Gives the first exit status that was not 0.
    fn count_one_run(&mut self, run: u32) -> Result<(u8, Measurement), Halt> {
        self.opener.follow_cpus()?;
        let (mut passes, mut statuses) = (Vec::new(), Vec::new());
        for pass in 0..self.opener.passes() {
            self.show_progress(run, pass);
            let mut counting = self.start(pass)?;
            self.wait(&mut counting, None)?;
            let readings = counting.counters.read()?.clone();
            passes.push(self.taken(readings, &counting.counters)?);
            statuses.extend(counting.status);
            if self.is_interrupted() {
                break;
            }
        }
        let usual = usual_status(&statuses);
        let is_cut_short = self.opener.passes() > 1 && self.is_interrupted();
        for (number, (pass, status)) in (1..).zip(passes.iter_mut().zip(&statuses)) {
            if *status != usual || is_cut_short && number == statuses.len() {
                pass.mark_failed();
            }
        }
        Ok((statuses.into_iter().find(|&status| status != 0).unwrap_or(0), Measurement::of_passes(&passes)))
    }

    /// Reports each interval as it ends, and returns the exit status.
    pub fn count_intervals(&mut self, length: Duration) -> Result<u8, Halt> {
        let mut counting = self.start(0)?;
        let (mut deadline, mut time, mut is_first) = (Instant::now() + length, Duration::ZERO, true);
        loop {
            self.wait(&mut counting, Some(deadline))?;
            let (readings, read_at) = (counting.counters.read_and_reset()?.clone(), Instant::now());
            time += readings.elapsed();
            let measurement = Measurement::of_passes(&[self.taken(readings, &counting.counters)?]);
            let Counting { status, awaited, .. } = &counting;
            let interval = Interval { subject: self.subject, time, is_first, measurement, status: *status };
            let report =
                Report::CountInterval { catalog: is_first.then_some(OnMachine(self.catalog)), interval: &interval };
            self.reporter.write(report, || self.supervisor.heed_signals(status.is_none().then_some(awaited)));
            match status {
                Some(status) => return Ok(*status),
                None if self.reporter.has_failed() && self.program.is_none() => return Ok(0),
                None => is_first = false,
            }
            // If the CPUs that were asked for are not all online, the old counters go on, and say what they lack.
            if self.args.watches_cpus()
                && counting.counters.have_cpus_changed()
                && let Ok(counters) = self.opener.follow_cpus().and_then(|()| self.opener.open(0))
            {
                counting.counters = counters;
                time += read_at.elapsed();
                counting.counters.start()?;
            }
            // The ends stay on multiples of the length. Those that have been missed, or nearly, are skipped.
            while deadline <= Instant::now() + length / 4 {
                deadline += length;
            }
        }
    }

    /// Starts the counters of a pass and then the command, and lets the delay go by.
    fn start(&mut self, pass: usize) -> Result<Counting<'a>, Halt> {
        let started = |mut counters: Counters| counters.start().map(|()| counters);
        self.input.rewind();
        let (awaited, counters) = match self.program {
            Some(program) if self.is_for_one_thread() => {
                let open = self.opener.for_child(pass);
                let (child, counters) = self.supervisor.start_when_ready(program, |child| started(open(child)?))?;
                (Awaited::Command(child), counters)
            }
            program => {
                let counters = started(self.opener.open(pass)?)?;
                let child = program.map(|program| self.supervisor.start(program)).transpose()?;
                (child.map_or(Awaited::Tasks(self.tasks), Awaited::Command), counters)
            }
        };
        let mut counting = Counting { counters, awaited, status: None };
        if self.args.delay > 0 {
            self.wait(&mut counting, Some(Instant::now() + Duration::from_millis(self.args.delay.into())))?;
            counting.counters.reset()?;
        }
        Ok(counting)
    }

    fn is_for_one_thread(&self) -> bool {
        self.args.no_inherit && self.subject.target == Target::NextCommand
    }

    /// Returns at the deadline, or with the counters stopped once there is an exit status.
    fn wait(&mut self, counting: &mut Counting<'_>, deadline: Option<Instant>) -> Result<(), Halt> {
        // The kernel forgets a task's CPU time with the task, so that has to be read all along.
        let must_look = self.has_cpu_time && (!self.tasks.is_empty() || self.is_for_one_thread());
        while counting.status.is_none() {
            let next_look = must_look.then(|| Instant::now() + LOOK_AGAIN_AFTER);
            let pause_ends = [deadline, next_look].into_iter().flatten().min();
            counting.status = self
                .supervisor
                .wait(&mut counting.awaited, pause_ends)
                .map_err(|error| Halt::saying(USAGE_OR_IO, format!("cannot wait for the command: {error}")))?;
            match counting.status {
                Some(_) => counting.counters.stop()?,
                None if pause_ends == deadline => break,
                None => _ = counting.counters.read()?,
            }
        }
        Ok(())
    }

    fn is_interrupted(&mut self) -> bool {
        self.program.is_some() && self.supervisor.was_interrupted()
    }

    fn show_progress(&mut self, run: u32, pass: usize) {
        let (runs, passes) = (self.args.warmup + self.args.repeat, self.opener.passes());
        if passes > 1 {
            let of_runs = if runs > 1 { format!("run {} of {runs}, ", run + 1) } else { String::new() };
            self.reporter.show_progress(&format!("lspmu: {of_runs}pass {} of {passes}", pass + 1));
        }
    }

    /// `whole` is what `counters` read last.
    fn taken(&self, whole: Readings, counters: &Counters) -> Result<Taken, Halt> {
        fn placed<P>(parts: Vec<(P, Readings)>, place_of: fn(P) -> Place) -> Vec<(Place, Readings)> {
            parts.into_iter().map(|(part, readings)| (place_of(part), readings)).collect()
        }
        let parts = match self.args {
            Args { per_cpu: true, .. } => placed(counters.by_cpu()?, Place::Cpu),
            Args { per_core: true, .. } => placed(counters.by_core()?, Place::Core),
            Args { per_socket: true, .. } => placed(counters.by_socket()?, Place::Socket),
            _ => Vec::new(),
        };
        let mut cpus_by_event = vec![Vec::new(); whole.len()];
        for descriptor in if parts.is_empty() { Vec::new() } else { counters.descriptors() } {
            descriptor.readings.iter().for_each(|&event| cpus_by_event[event].extend(descriptor.cpu));
        }
        Ok(Taken { whole, parts, cpus_by_event })
    }
}
