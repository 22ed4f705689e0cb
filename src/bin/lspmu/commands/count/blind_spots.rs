//! Says when the kernel has stopped counting the command, or a part of it. The counts themselves do not show that.

use std::time::Duration;

use lspmu::{Reading, Readings};

/// Starting and ending a program takes some time that no counter sees.
const UNSEEN_ANYWAY: Duration = Duration::from_millis(20);

pub fn discard(readings: &mut Readings, reason: &str) {
    readings.iter_mut().filter(|reading| follows_tasks(reading)).for_each(|reading| reading.mark_stopped(reason));
}

/// The CPU time for which the command was watched. It is zero if no reading tells.
pub fn time_seen(readings: &Readings) -> Duration {
    let on_every_cpu = readings.iter().filter(|reading| follows_tasks(reading) && reading.only_on().is_none());
    on_every_cpu.map(|reading| reading.time_enabled).max().unwrap_or_default()
}

/// A caution if the counters have `seen` less than half of the CPU time that the command has `used`.
pub fn unseen_time(seen: Duration, used: Duration) -> Option<&'static str> {
    (!seen.is_zero() && used > 2 * seen + UNSEEN_ANYWAY).then_some(
        "most of the command's CPU time was not counted; it may have run a setuid program, at which the kernel \
         stops counting",
    )
}

pub fn add_caution(readings: &mut Readings, caution: &str) {
    readings
        .iter_mut()
        .filter(|reading| follows_tasks(reading))
        .for_each(|reading| reading.notes.push(caution.to_owned()));
}

/// `duration_time` and the like have no PMU.
pub fn follows_tasks(reading: &Reading) -> bool {
    reading.missing.is_none() && !reading.system_wide && !reading.pmus().is_empty()
}
