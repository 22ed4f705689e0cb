//! Whether a reading is a number, an estimate or absent. That is decided here alone, from what its descriptors saw.

use std::time::Duration;

use super::reading::Reading;
use crate::metric::Input;
use crate::verdict::Cause;

/// Above this share of its time an event ran throughout: a clock and a counter are never read at the same instant.
const RAN_THROUGHOUT: f64 = 0.999;

/// How far a count can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It was counted throughout.
    Exact,
    /// It was multiplexed, and is scaled up from the time in which it had a counter.
    Estimate,
    /// There is no count.
    Absent(Absence),
}

/// Why an event has no count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Absence {
    /// It could not be opened, for the reason in [`Reading::missing`].
    NotOpened,
    /// Other events held the counters for as long as it could have run.
    NoCounter,
    /// The target was never on a CPU where it counts.
    Elsewhere,
    /// The kernel closed its counter as the program started, as it does for a setuid one.
    Stopped,
    /// It was open, and did not run.
    NotStarted,
}

/// What the descriptors of one reading add up to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Seen {
    pub raw: u64,
    /// `raw`, corrected for multiplexing. `None` if no descriptor ran.
    pub scaled: Option<u64>,
    pub enabled: Duration,
    pub running: Duration,
    pub descriptors: u32,
}

impl Standing {
    /// For a value whose events had a counter for this share of their time.
    pub fn of_share(running: f64) -> Self {
        if running < RAN_THROUGHOUT { Self::Estimate } else { Self::Exact }
    }
}

impl Reading {
    /// Takes what was seen. `has_started` is that the counters were on for some time, with a target to watch.
    pub(super) fn settle(&mut self, seen: Seen, has_started: bool) {
        (self.raw, self.count, self.descriptors) = (seen.raw, seen.scaled, seen.descriptors);
        (self.time_enabled, self.time_running) = (seen.enabled, seen.running);
        // Nothing happens to a target that sleeps throughout, and that is a count of 0.
        if has_started && self.count.is_none() && self.missed_target() && self.only_on().is_none() {
            self.count = Some(0);
        }
    }

    /// Takes away a count that covers only the first microseconds of a program, and notes the reason.
    #[doc(hidden)]
    pub fn mark_stopped(&mut self, reason: &str) {
        self.settle(Seen { descriptors: self.descriptors, ..Seen::default() }, false);
        self.is_stopped = true;
        self.notes.push(reason.to_owned());
    }

    /// Whether its count is exact, an estimate or absent.
    pub fn standing(&self) -> Standing {
        Standing::Absent(match self.count {
            Some(_) => return Standing::of_share(self.running()),
            None if self.missing.is_some() => Absence::NotOpened,
            None if self.is_stopped => Absence::Stopped,
            None if !self.time_enabled.is_zero() => Absence::NoCounter,
            None if self.missed_target() && self.only_on().is_some() => Absence::Elsewhere,
            None => Absence::NotStarted,
        })
    }

    /// Whether it was open, and had no time at all. A pinned event looks the same when it has lost its counter.
    fn missed_target(&self) -> bool {
        self.missing.is_none() && !self.system_wide && !self.is_pinned && self.time_enabled.is_zero()
    }

    /// What it gives to a formula or a mean, where `value` is what it has of the quantity that is wanted.
    pub(super) fn as_input(&self, value: Option<f64>) -> Input {
        let is_on_other_cpus = match &self.missing {
            Some(verdict) => verdict.cause() == Some(Cause::OutsideTarget),
            None => self.descriptors == 0 && !self.pmus().is_empty(),
        };
        match (value, self.standing()) {
            (Some(value), _) => Input::Value(value),
            (None, Standing::Absent(Absence::Elsewhere)) => Input::Elsewhere,
            (None, _) if is_on_other_cpus => Input::Elsewhere,
            (None, _) => Input::Missing,
        }
    }

    /// What its [notes](Self::notes) leave unsaid: why it has no count although it was opened, or why its 0 says little.
    pub fn explanation(&self) -> Option<String> {
        Some(match self.standing() {
            Standing::Absent(Absence::NoCounter) => {
                "it never got a counter, since other events held them; `lspmu fit` finds groups that run".to_owned()
            }
            Standing::Absent(Absence::Elsewhere) => format!(
                "the target was never on a CPU where `{}` counts it; to keep it there, run it with `taskset -c {}`",
                self.pmus().join("` or `"),
                self.only_on()?
            ),
            Standing::Absent(Absence::NotStarted) if self.notes.is_empty() => "the kernel never started it".to_owned(),
            _ if self.count != Some(0) => return None,
            _ if self.time_enabled.is_zero() => "the target did not run while it was watched".to_owned(),
            _ => self.doubt_about_zero()?.to_owned(),
        })
    }

    /// If its count is 0 and a hypervisor may be why, a note that says so.
    pub(super) fn doubt_about_zero(&self) -> Option<&'static str> {
        let is_in_doubt = self.may_be_filtered && self.count == Some(0) && !self.time_enabled.is_zero();
        is_in_doubt.then_some("its 0 may be false: nothing shows whether the hypervisor lets this event count")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_that_the_kernel_stopped_is_not_blamed_on_the_core_type() {
        let mut reading = Reading { count: Some(9), descriptors: 1, ..Reading::default() };
        reading.coverage.only_on = "4-7".parse().ok();
        reading.mark_stopped("it is setuid");
        assert_eq!((reading.standing(), reading.explanation()), (Standing::Absent(Absence::Stopped), None));
        assert!(matches!(reading.as_input(None), Input::Missing));
    }
}
