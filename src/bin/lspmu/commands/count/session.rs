//! Counts for one run after another, or in intervals, and hands over what was measured.

use std::time::{Duration, Instant};

use lspmu::{Catalog, Counters, Prober, Readings, Target};

use super::args::Args;
use super::halt::Halt;
use super::input::Input;
use super::opening::Opener;
use super::program::Program;
use super::reporter::Reporter;
use super::supervisor::{Awaited, LOOK_AGAIN_AFTER, Supervisor};
use super::tasks::Task;
use crate::failure::USAGE_OR_IO;
use crate::render::{
    Complaint, Counts, Interval, Measurement, Next, OnMachine, Place, Report, Run, Subject, Taken, usual_status,
};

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

/// The passes of one run, each with its exit status.
struct Made {
    is_warmup: bool,
    passes: Vec<(Taken, u8)>,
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
        let (mut made, mut status, mut is_interrupted, mut obstacle) = (Vec::<Made>::new(), 0, false, None);
        for number in 0..self.args.warmup + self.args.repeat {
            if number > 0 && self.supervisor.was_interrupted() {
                is_interrupted = true;
                break;
            }
            let passes = match self.count_one_run(number) {
                Err(_) if number > 0 && !self.tasks.iter().all(Task::is_running) => break,
                // The runs that were made are worth their report.
                Err(Halt { status: code, complaint: Complaint::Message(message) }) if number > self.args.warmup => {
                    (status, obstacle) = (code, Some(format!("the runs ended early: {message}")));
                    break;
                }
                counted => counted?,
            };
            status = if status == 0 { first_failure(&passes) } else { status };
            is_interrupted = self.is_interrupted();
            // A run that was cut short is no sample of the command. It is reported only if there is no other.
            if !is_interrupted || made.iter().all(|run| run.is_warmup) {
                made.push(Made { is_warmup: number < self.args.warmup && !is_interrupted, passes });
            }
            if is_interrupted {
                break;
            }
        }
        let mut counts = Counts::new(self.subject, joined(made), status, is_interrupted, obstacle);
        if self.subject.has_tree {
            if self.args.topdown > Some(2) {
                counts.notes.extend(
                    self.catalog.how_to_get_vendor_metrics().map(|advice| format!("for the deeper levels, {advice}")),
                );
            }
            let step = Prober::new(self.catalog).next_step(&counts.mean.whole.metrics);
            counts.next = Some(step.map(|step| Next::new(step, &counts)));
        }
        let report = Report::Count { catalog: self.catalog, counts: &counts };
        self.reporter.write(report, || self.supervisor.heed_signals(None));
        Ok(status)
    }

    /// Runs the command once for each pass.
    fn count_one_run(&mut self, run: u32) -> Result<Vec<(Taken, u8)>, Halt> {
        self.opener.follow_cpus()?;
        let mut passes = Vec::new();
        for pass in 0..self.opener.passes() {
            self.show_progress(run, pass);
            let mut counting = self.start(pass)?;
            self.wait(&mut counting, None)?;
            let readings = counting.counters.read()?.clone();
            let (mut taken, is_cut_short) = (self.taken(readings, &counting.counters)?, self.is_interrupted());
            if is_cut_short && self.opener.passes() > 1 {
                taken.mark_failed();
            }
            passes.push((taken, counting.status.unwrap_or(0)));
            if is_cut_short {
                break;
            }
        }
        Ok(passes)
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
            if counting.status.is_some() {
                self.reporter.show_progress("lspmu: the command ended before the delay was over");
            }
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

fn first_failure(passes: &[(Taken, u8)]) -> u8 {
    passes.iter().map(|(_, status)| *status).find(|&status| status != 0).unwrap_or(0)
}

/// Puts each run's passes together. A pass that ended otherwise than those of all runs usually do is partial.
fn joined(made: Vec<Made>) -> Vec<Run> {
    let measured = made.iter().filter(|run| !run.is_warmup).flat_map(|run| &run.passes);
    let usual = usual_status(&measured.map(|(_, status)| *status).collect::<Vec<_>>());
    let join = |Made { is_warmup, mut passes }| {
        let (status, has_several) = (first_failure(&passes), passes.len() > 1);
        passes
            .iter_mut()
            .filter(|(_, status)| has_several && !is_warmup && *status != usual)
            .for_each(|(pass, _)| pass.mark_failed());
        Run::new(
            is_warmup,
            status,
            Measurement::of_passes(&passes.into_iter().map(|(pass, _)| pass).collect::<Vec<_>>()),
        )
    };
    made.into_iter().map(join).collect()
}
