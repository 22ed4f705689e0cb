//! Whether a reading is a number, an estimate or absent. That is decided here alone, from what its descriptors saw.

use super::reading::Reading;
use super::seen::{Omission, Seen};
use crate::metric::Input;
use crate::verdict::Cause;

/// Above this share of its time an event ran throughout: a clock and a counter are never read at the same instant.
pub(super) const RAN_THROUGHOUT: f64 = 0.999;

/// How far a count can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It was counted throughout.
    Exact,
    /// It was multiplexed, and is scaled up from the time in which it had a counter. Or it is a CPU time that goes by
    /// too few of the kernel's ticks.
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
    /// A part of the target went uncounted, and cannot be estimated. [`Reading::at_least`] has the rest.
    Partial,
    /// It was open, and did not run.
    NotStarted,
}

impl Standing {
    /// For a value whose events had a counter for this share of their time.
    pub fn of_share(running: f64) -> Self {
        if running < RAN_THROUGHOUT { Self::Estimate } else { Self::Exact }
    }
}

impl Reading {
    pub(super) fn settle(&mut self, seen: Seen) {
        (self.raw, self.time_enabled, self.time_running) = (seen.raw, seen.enabled, seen.running);
        self.seen = seen;
        // Nothing happens to a target that sleeps throughout, and that is a count of 0.
        let has_slept = self.seen.has_started && self.missed_target() && self.only_on().is_none();
        self.count = self.seen.scaled.or(has_slept.then_some(0)).filter(|_| self.seen.omission.is_none());
    }

    /// Whether its count is exact, an estimate or absent.
    pub fn standing(&self) -> Standing {
        let has_no_counter = !self.time_enabled.is_zero() && self.time_running.is_zero();
        Standing::Absent(match (self.count, &self.seen.omission) {
            (Some(_), _) if self.seen.is_rough || self.is_multiplexed() => return Standing::Estimate,
            (Some(_), _) => return Standing::Exact,
            _ if self.missing.is_some() => Absence::NotOpened,
            (_, None | Some(Omission::NoCounterOn(_))) if has_no_counter => Absence::NoCounter,
            (_, Some(Omission::Evicted)) if self.raw == 0 => Absence::NoCounter,
            (_, Some(_)) => Absence::Partial,
            _ if self.seen.has_started && self.missed_target() => Absence::Elsewhere,
            _ => Absence::NotStarted,
        })
    }

    /// Whether it had to take turns with other events on the counters.
    pub fn is_multiplexed(&self) -> bool {
        // Among many CPUs, the only busy one may be a small part of the time.
        let is_scaled_up = |count: u64| (self.raw as f64) < RAN_THROUGHOUT * count as f64;
        !self.time_enabled.is_zero() && (self.running() < RAN_THROUGHOUT || self.count.is_some_and(is_scaled_up))
    }

    /// For a [partial](Absence::Partial) count, what was seen, in its unit.
    pub fn at_least(&self) -> Option<f64> {
        (self.standing() == Standing::Absent(Absence::Partial)).then(|| self.in_unit(self.raw))
    }

    /// What a sum lacks, if this member of it never got a counter.
    pub(super) fn lack_of_counter(&self) -> Option<Omission> {
        (self.standing() == Standing::Absent(Absence::NoCounter))
            .then(|| Omission::NoCounterOn(format!("`{}`", self.pmus().join("` or `"))))
    }

    /// Whether it was open, and had no time at all.
    fn missed_target(&self) -> bool {
        self.missing.is_none() && !self.system_wide && self.time_enabled.is_zero()
    }

    /// What it gives to a formula or a mean, where `value` is what it has of the quantity that is wanted.
    pub(super) fn as_input(&self, value: Option<f64>) -> Input {
        let is_on_other_cpus =
            self.missing.as_ref().is_some_and(|verdict| verdict.cause() == Some(Cause::OutsideTarget));
        match value {
            Some(value) => Input::Value(value),
            None if is_on_other_cpus || self.standing() == Standing::Absent(Absence::Elsewhere) => Input::Elsewhere,
            None => Input::Missing,
        }
    }

    /// What its [notes](Self::notes) leave unsaid: why it has no count although it was opened, or why its count says
    /// little.
    pub fn explanation(&self) -> Option<String> {
        Some(match self.standing() {
            Standing::Absent(Absence::NotOpened) => return None,
            Standing::Absent(Absence::NoCounter) => {
                "it never got a counter, since other events held them; `lspmu fit` finds groups that run".to_owned()
            }
            Standing::Absent(Absence::Elsewhere) => format!(
                "the target was never on a CPU where `{}` counts it; to keep it there, run it with `taskset -c {}`",
                self.pmus().join("` or `"),
                self.only_on()?
            ),
            Standing::Absent(Absence::Partial) => format!("only a part was counted: {}", self.seen.omission.as_ref()?),
            Standing::Absent(Absence::NotStarted) => "counting never started".to_owned(),
            _ if self.seen.is_rough => {
                "it is an estimate, since the kernel tells the modes apart in ticks of 10 ms".to_owned()
            }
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

/// A formula's value in percent, if a share can have it. One that is just outside is put at the end of the range.
pub(super) fn as_share(percent: f64) -> Option<f64> {
    const LEEWAY: f64 = 1.0;
    (-LEEWAY..=100.0 + LEEWAY).contains(&percent).then(|| percent.clamp(0.0, 100.0))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_count_that_the_kernel_stopped_is_not_blamed_on_the_core_type() {
        let mut reading = Reading::default();
        reading.coverage.only_on = "4-7".parse().ok();
        reading.settle(Seen { has_started: true, omission: Some(Omission::Escaped("su".into())), ..Seen::default() });
        assert_eq!((reading.standing(), reading.at_least()), (Standing::Absent(Absence::Partial), Some(0.0)));
        assert_eq!(reading.as_input(None), Input::Missing);
    }

    #[test]
    fn a_thousandth_of_the_time_may_be_missing_from_an_exact_value() {
        use Standing::{Estimate, Exact};
        assert_eq!([0.5, 0.9989, 0.999, 1.0].map(Standing::of_share), [Estimate, Estimate, Exact, Exact]);
    }

    #[test]
    fn only_a_zero_that_ran_behind_a_possible_filter_is_doubted() {
        let is_doubted = |(may_be_filtered, count, seconds)| {
            let (mut reading, time) = (Reading { may_be_filtered, ..Reading::default() }, Duration::from_secs(seconds));
            reading.settle(Seen { raw: count, scaled: Some(count), enabled: time, running: time, ..Seen::default() });
            reading.doubt_about_zero().is_some()
        };
        let cases = [(true, 0, 1), (false, 0, 1), (true, 5, 1), (true, 0, 0)];
        assert_eq!(cases.map(is_doubted), [true, false, false, false]);
    }

    #[test]
    fn a_share_is_from_0_to_100() {
        assert_eq!([-15.0, -0.2, 40.0, 100.5, 130.0].map(as_share), [None, Some(0.0), Some(40.0), Some(100.0), None]);
    }
}
