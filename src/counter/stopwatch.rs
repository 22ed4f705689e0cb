//! Keeps the elapsed time of some counters, and their target's CPU time if that is asked for.

use std::time::{Duration, Instant};

use super::cpu_time::CpuTime;

#[derive(Debug)]
pub(super) struct Stopwatch {
    /// When it was last looked at. `None` while it is stopped.
    looked_at: Option<Instant>,
    elapsed: Duration,
    /// How long before the elapsed time began the counts may have begun, since reading them takes a while.
    head_start: Duration,
    pub shown_elapsed: Duration,
    /// The most wall time that the counts which are shown can be for.
    pub shown_span: Duration,
    /// For each scope.
    pub cpu_times: Vec<Option<CpuTime>>,
}

impl Stopwatch {
    pub fn new(cpu_times: Vec<Option<CpuTime>>) -> Self {
        let (elapsed, head_start, shown_elapsed, shown_span) = Default::default();
        Self { looked_at: None, elapsed, head_start, shown_elapsed, shown_span, cpu_times }
    }

    pub fn is_running(&self) -> bool {
        self.looked_at.is_some()
    }

    pub fn start(&mut self) {
        if !self.is_running() {
            self.cpu_times.iter_mut().flatten().for_each(CpuTime::start);
            self.looked_at = Some(Instant::now());
        }
    }

    pub fn stop(&mut self) {
        self.advance();
        self.looked_at = None;
    }

    /// Brings the times up to now, if it is running.
    pub fn advance(&mut self) {
        if let Some(before) = self.looked_at {
            let now = Instant::now();
            self.elapsed += now - before;
            self.looked_at = Some(now);
            self.cpu_times.iter_mut().flatten().for_each(CpuTime::advance);
        }
    }

    /// Makes the times of the last advance the ones that are shown.
    pub fn show(&mut self) {
        (self.shown_elapsed, self.shown_span) = (self.elapsed, self.elapsed + self.head_start);
        self.cpu_times.iter_mut().flatten().for_each(|cpu_time| cpu_time.show(self.elapsed));
    }

    /// Sets the times to zero as of the last advance. Counters that are running were read between `read_at` and then.
    pub fn clear(&mut self, read_at: Option<Instant>) {
        self.head_start = self.looked_at.zip(read_at).map_or(Duration::ZERO, |(after, before)| after - before);
        self.cpu_times.iter_mut().flatten().for_each(|cpu_time| cpu_time.clear(self.elapsed));
        self.elapsed = Duration::ZERO;
    }
}
