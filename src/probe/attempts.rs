//! Opens an event in as many ways as it takes.

use super::kernel::{Held, Kernel};
use super::rules::{Rules, Way};

#[derive(Clone, Copy, Debug)]
pub(super) struct Attempt {
    pub way: Way,
    /// `None` if it opened.
    pub errno: Option<i32>,
}

impl Attempt {
    pub fn lacked_privilege(&self) -> bool {
        matches!(self.errno, Some(libc::EACCES | libc::EPERM))
    }
}

#[derive(Default)]
pub(super) struct Attempts {
    /// The most that can be asked comes first, within each scope.
    pub tried: Vec<Attempt>,
    /// One descriptor that makes further opens of the event cheap.
    pub held: Held,
}

impl Attempts {
    /// Whatever can be sampled can be counted, so counting is tried after it only with `every_purpose`.
    pub fn make(kernel: &dyn Kernel, rules: &Rules<'_>, every_purpose: bool, hold: bool) -> Self {
        let mut attempts = Self::default();
        let modes: &[bool] = if rules.may_leave_out_kernel() { &[false, true] } else { &[false] };
        for cpu_wide in [false, true] {
            for &user_only in modes {
                let way = |sample| Way { cpu_wide, user_only, sample };
                let samples = attempts.try_way(kernel, rules, way(true), hold);
                // A name with a period asks for sampling, so counting alone would be less than it asks.
                if (!samples || every_purpose) && rules.attr.sample_period == 0 && !attempts.pmu_lacks_event(rules) {
                    attempts.try_way(kernel, rules, way(false), hold);
                }
                if attempts.pmu_lacks_event(rules) {
                    return attempts;
                }
                if samples {
                    break;
                }
            }
        }
        attempts
    }

    fn try_way(&mut self, kernel: &dyn Kernel, rules: &Rules<'_>, way: Way, hold: bool) -> bool {
        let Some(opened) = rules.opened(way) else { return false };
        let result = kernel.open(&opened.group(), opened.place());
        self.tried.push(Attempt { way, errno: result.as_ref().err().map(|refusal| refusal.errno) });
        result
            .map(|held| {
                if hold && self.held.is_empty() {
                    self.held = held;
                }
            })
            .is_ok()
    }

    /// ENOENT is final, unless the way was one that the driver does not take.
    pub fn pmu_lacks_event(&self, rules: &Rules<'_>) -> bool {
        self.tried.iter().any(|attempt| attempt.errno == Some(libc::ENOENT) && rules.is_plausible(attempt.way))
            && self.successes().next().is_none()
    }

    pub fn successes(&self) -> impl Iterator<Item = Way> + Clone {
        self.tried.iter().filter(|attempt| attempt.errno.is_none()).map(|attempt| attempt.way)
    }
}
