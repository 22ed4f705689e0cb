//! One event's reading.

use std::time::Duration;

use serde::Serialize;
use serde::ser::Serializer;

use super::seen::Seen;
use crate::cpu_list::CpuList;
use crate::encoding::Resolved;
use crate::probe::{Coverage, PlacedEvent};
use crate::source::Generic;
use crate::verdict::Verdict;

/// One event's count, summed over its threads, CPUs, PMU instances and core types.
///
/// A portable event that is a sum has one reading, with the weighted sum of its members' counts. It
/// has no count if one of them is missing or never got a counter.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reading {
    /// The event as it was written.
    pub input: String,
    /// Its own name, or the label that a `name=` term gave it.
    pub name: String,
    /// What the counters counted.
    pub raw: u64,
    /// `raw`, corrected for the time in which other events had its counter. It is 0 if the target slept throughout.
    /// Where it is `None`, [`Reading::standing`] says why.
    #[serde(skip)]
    pub count: Option<u64>,
    /// The time in which it could have counted. Time on a core type that lacks it is left out.
    #[serde(serialize_with = "in_nanoseconds")]
    pub time_enabled: Duration,
    /// The time in which it did.
    #[serde(serialize_with = "in_nanoseconds")]
    pub time_running: Duration,
    /// What to multiply `count` by to get `unit`.
    #[serde(skip)]
    pub scale: Option<f64>,
    /// The unit of [`Reading::value`].
    pub unit: Option<String>,
    /// Kernel mode is left out because it is not allowed, although the name did not ask for that.
    pub user_only: bool,
    /// It counts all that happens on its CPUs, and not only the target.
    pub system_wide: bool,
    /// It was not asked for by name, and is counted because a metric needs it.
    pub for_metrics: bool,
    /// For [exact](crate::CountersBuilder::exact) counts, the pass that counts it, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<usize>,
    /// Why it could not be opened, in lenient mode.
    #[serde(rename = "probe")]
    pub missing: Option<Verdict>,
    /// What the user should know about the count.
    #[serde(skip)]
    pub notes: Vec<String>,
    #[serde(flatten)]
    pub(super) coverage: Coverage,
    /// The name before any label.
    #[serde(skip)]
    pub(super) event: String,
    #[serde(skip)]
    pub(super) is_level: bool,
    #[serde(skip)]
    pub(super) may_be_filtered: bool,
    #[serde(skip)]
    pub(super) seen: Seen,
}

pub(super) fn in_nanoseconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(time.as_nanos() as u64)
}

impl Reading {
    pub(super) fn unopened(event: &Resolved) -> Self {
        let first = event.encodings.first();
        Self {
            input: event.input.clone(),
            name: event.label.clone().unwrap_or_else(|| event.name.clone()),
            event: event.name.clone(),
            scale: first.and_then(|encoding| encoding.scale),
            unit: event.unit().map(str::to_owned),
            is_level: first.is_some_and(|encoding| encoding.context.is_level),
            ..Self::default()
        }
    }

    /// Takes what the open plan says of the event.
    pub(super) fn describe(&mut self, event: &Resolved, placed: PlacedEvent) {
        let PlacedEvent { coverage, notes, may_be_filtered } = placed;
        let asks_for_kernel = event.encodings.iter().any(|encoding| !encoding.attr.exclude_kernel);
        // A clock counts all of a task's time; excluding a mode only drops its samples.
        let is_clock = event.encodings.iter().filter_map(|encoding| Generic::of(&encoding.attr)).any(Generic::is_clock);
        self.user_only = coverage.exclude_kernel && asks_for_kernel && !is_clock;
        self.system_wide = coverage.system_wide;
        (self.coverage, self.notes, self.may_be_filtered) = (coverage, notes, may_be_filtered);
    }

    /// The CPUs on which it counts, if the target can be on others too. On a hybrid CPU that is so
    /// for an event that only one core type has.
    pub fn only_on(&self) -> Option<&CpuList> {
        self.coverage.only_on.as_ref()
    }

    /// The cgroup to which it is limited, as that was named.
    pub fn cgroup(&self) -> Option<&str> {
        self.coverage.cgroup.as_deref()
    }

    /// Whether its value is a level, such as a cache's occupancy, and not a total that grows with time.
    pub fn is_level(&self) -> bool {
        self.is_level
    }

    /// The PMU families that count it, such as `cpu_core` and `cpu_atom`.
    pub fn pmus(&self) -> &[String] {
        &self.coverage.pmus
    }

    /// `count`, scaled to `unit`.
    pub fn value(&self) -> Option<f64> {
        self.count.map(|count| self.in_unit(count))
    }

    pub(super) fn in_unit(&self, count: u64) -> f64 {
        let (count, scale) = (count as f64, self.scale.unwrap_or(1.0));
        // 1e6 is exact as a float and 1e-6 is not, so dividing gives 0.828501 and not 0.8285009999999999.
        let divisor = scale.recip();
        if divisor.fract() == 0.0 { count / divisor } else { count * scale }
    }

    /// The wall time in which it was counted, which is what a rate goes by. Counters on many CPUs take a while to
    /// start, to stop and to read, so it differs a little from [`Readings::elapsed`](crate::Readings::elapsed).
    pub fn span(&self) -> Duration {
        self.seen.span
    }

    /// The share of the target's time that was on CPUs where it counts, from 0 to 1. It is 1 unless the event is
    /// [`only_on`](Self::only_on) some. `None` if that was not measured, as for the calling thread.
    pub fn share_of_target(&self) -> Option<f64> {
        if self.only_on().is_none() {
            return Some(1.0);
        }
        let whole = self.seen.target_time?;
        Some(if self.time_enabled < whole { self.time_enabled.div_duration_f64(whole) } else { 1.0 })
    }

    /// The share of its time in which the event had a counter, from 0 to 1.
    pub fn running(&self) -> f64 {
        match (self.time_enabled.is_zero(), self.count) {
            (false, _) => self.time_running.div_duration_f64(self.time_enabled),
            (true, Some(_)) => 1.0,
            (true, None) => 0.0,
        }
    }

    pub(super) fn is_called(&self, name: &str) -> bool {
        [&self.input, &self.name, &self.event].iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scaled_value_has_no_needless_rounding_error() {
        let value = |scale| Reading { count: Some(828_501), scale, ..Reading::default() }.value().unwrap();
        assert_eq!([Some(1e-6), Some(4.0), None].map(value), [0.828501, 3_314_004.0, 828_501.0]);
    }
}
