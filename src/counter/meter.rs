//! The arithmetic of one open event: its intervals, and their scaling for multiplexing.

use super::coverage::RAN_THROUGHOUT;

/// The kernel stops a CPU's events for a moment whenever another is added there (`ctx_resched`). An interval's gaps are
/// taken for such pauses, and are not made up for, if they add up to no more than this many nanoseconds and the count
/// is exact in spite of them.
const MOST_PAUSED: u64 = 100_000;

/// Running totals, as the kernel gives them. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Totals {
    pub count: u64,
    /// The time in which it could have counted, had it had a counter.
    pub enabled: u64,
    pub running: u64,
    /// How much of `enabled` may be from before it started or after it stopped, since clocks measured that.
    pub lead: u64,
    /// The group was pinned and had lost its counter, so these are from an earlier read.
    pub is_stale: bool,
}

/// What some intervals add up to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Sum {
    pub count: u64,
    pub enabled: u64,
    pub running: u64,
    /// What multiplexing made it miss, estimated for each interval from that interval's own rate.
    missed: u64,
    /// Enabled time in intervals in which it never ran, which have no rate of their own.
    blind: u64,
    /// Some interval began or ended with stale totals.
    pub is_stale: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Meter {
    /// The totals at the start of the open interval.
    start: Totals,
    closed: Sum,
}

impl Meter {
    /// All intervals so far, the open one ending at `now`.
    #[inline]
    pub fn sum(&self, now: Totals) -> Sum {
        // What has been added to stale totals may be from before the interval.
        let count = if self.start.is_stale { 0 } else { now.count.saturating_sub(self.start.count) };
        let running = now.running.saturating_sub(self.start.running);
        let at_most = now.enabled.saturating_sub(self.start.enabled);
        let lead = now.lead.saturating_sub(self.start.lead);
        // It stays above 0, which would say that the target never ran.
        let enabled = at_most.saturating_sub(lead).max(at_most.min(1)).max(running);
        let mut sum = self.closed;
        sum.count = sum.count.saturating_add(count);
        sum.is_stale |= self.start.is_stale || now.is_stale;
        sum.enabled += enabled;
        sum.running += running;
        match running {
            0 => sum.blind += enabled,
            _ if enabled - running <= MOST_PAUSED && running as f64 >= RAN_THROUGHOUT * enabled as f64 => {}
            _ => sum.missed = sum.missed.saturating_add(in_proportion(count, enabled - running, running)),
        }
        sum
    }

    /// Leaves out what has been counted since the last interval closed.
    pub fn open_interval(&mut self, now: Totals) {
        self.start = now;
    }

    pub fn close_interval(&mut self, now: Totals) {
        *self = Self { start: now, closed: self.sum(now) };
    }

    pub fn reset(&mut self, now: Totals) {
        *self = Self { start: now, closed: Sum::default() };
    }
}

impl Sum {
    /// For a level, such as a temperature, the last value is all there is: nothing adds or scales.
    pub fn at_level(self, level: u64) -> Self {
        Self { count: level, missed: 0, blind: 0, ..self }
    }

    /// The count had it run all the time. `None` if it never ran.
    #[inline]
    pub fn estimate(&self) -> Option<u64> {
        if self.running == 0 {
            // A count shows that it ran, whatever the kernel's times say.
            return (self.count > 0).then_some(self.count);
        }
        let seen = self.count.saturating_add(self.missed);
        Some(seen.saturating_add(in_proportion(seen, self.blind, self.enabled - self.blind)))
    }
}

#[inline]
pub(super) fn in_proportion(count: u64, time: u64, counted_time: u64) -> u64 {
    if time == 0 {
        return 0;
    }
    u64::try_from(u128::from(count) * u128::from(time) / u128::from(counted_time)).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn totals(count: u64, enabled: u64, running: u64) -> Totals {
        Totals { count, enabled, running, ..Totals::default() }
    }

    #[test]
    fn each_interval_is_scaled_by_its_own_share() {
        let mut meter = Meter::default();
        meter.close_interval(totals(100, 10, 10));
        // 1,000 in a tenth of the time. Scaling the totals would give 1100 * 20 / 11 = 2,000.
        assert_eq!(meter.sum(totals(1100, 20, 11)).estimate(), Some(10_100));
    }

    #[test]
    fn the_lead_of_the_clocks_is_not_multiplexing() {
        assert_eq!(Meter::default().sum(Totals { lead: 30, ..totals(100, 40, 10) }).estimate(), Some(100));
        assert_eq!(Meter::default().sum(Totals { lead: 30, ..totals(100, 50, 10) }).estimate(), Some(200));
    }

    #[test]
    fn a_moments_pause_leaves_an_exact_count_as_it_is() {
        let estimate = |enabled, running| Meter::default().sum(totals(10_000_000, enabled, running)).estimate();
        assert_eq!(estimate(200_000_281, 200_000_000), Some(10_000_000));
        assert_eq!(estimate(200_100_000, 200_000_000), Some(10_000_000));
        assert_eq!(estimate(200_100_020, 200_000_000), Some(10_005_001));
        assert_eq!(estimate(100_200, 100_000), Some(10_020_000));
    }

    #[test]
    fn never_running_is_not_zero() {
        assert_eq!(Meter::default().sum(totals(0, 50, 0)).estimate(), None);
        assert_eq!(Meter::default().sum(totals(0, 50, 50)).estimate(), Some(0));
        assert_eq!(Meter::default().sum(totals(7, 0, 0)).estimate(), Some(7));
    }

    #[test]
    fn an_interval_without_a_counter_takes_the_rate_of_the_others() {
        let mut meter = Meter::default();
        meter.close_interval(totals(100, 10, 10));
        assert_eq!(meter.sum(totals(100, 40, 10)).estimate(), Some(400));
    }

    #[test]
    fn totals_that_step_back_give_nothing_negative() {
        let mut meter = Meter::default();
        meter.reset(totals(100, 10, 10));
        assert_eq!(meter.sum(totals(90, 9, 12)).estimate(), Some(0));
    }

    #[test]
    fn a_large_count_keeps_every_bit() {
        assert_eq!(Meter::default().sum(totals(u64::MAX - 1, 5, 5)).estimate(), Some(u64::MAX - 1));
    }
}
