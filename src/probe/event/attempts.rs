//! Opens an event in as many ways as it takes, and in none that its driver cannot accept.

use smallvec::SmallVec;

use crate::pmu::Support;
use crate::probe::candidate::{Candidate, Way};
use crate::probe::kernel::{Answer, Kernel, OpenGroup};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Attempt {
    pub way: Way,
    pub answer: Answer,
}

impl Attempt {
    pub fn opened(&self) -> bool {
        self.answer == Answer::Opened
    }

    pub fn errno(&self) -> Option<i32> {
        if let Answer::Refused(errno) = self.answer { Some(errno) } else { None }
    }

    /// Why a recording does not say how it would have gone.
    pub fn why_unknown(&self) -> Option<&'static str> {
        if let Answer::NotRecorded(why) = self.answer { Some(why) } else { None }
    }

    pub fn lacked_privilege(&self) -> bool {
        matches!(self.errno(), Some(libc::EACCES | libc::EPERM))
    }
}

/// Within each scope, the way that asks for most comes first.
#[derive(Clone, Debug, Default)]
pub(super) struct Attempts(pub SmallVec<[Attempt; 2]>);

impl Attempts {
    /// `attempt` tries one way. Whatever can be sampled can be counted, so after that counting is
    /// tried only with `both_purposes`.
    pub fn make(candidate: &Candidate<'_>, both_purposes: bool, mut attempt: impl FnMut(Way) -> Attempt) -> Self {
        let mut attempts = Self::default();
        let modes: &[bool] = if candidate.may_leave_out_kernel() { &[false, true] } else { &[false] };
        for cpu_wide in [false, true] {
            for &user_only in modes {
                let mut has_sampled = false;
                for sample in [true, false] {
                    let way = Way { cpu_wide, user_only, sample, host_only: false };
                    if candidate.support_for(way) == Support::No || has_sampled && !both_purposes {
                        continue;
                    }
                    let result = attempt(way);
                    has_sampled |= sample && result.opened();
                    attempts.0.push(result);
                    if attempts.pmu_lacks_event(candidate) || attempts.core_refuses_event(candidate) {
                        return attempts;
                    }
                }
                if has_sampled {
                    break;
                }
            }
        }
        attempts
    }

    /// ENOENT is final, unless it came for a purpose that the driver may not serve.
    pub fn pmu_lacks_event(&self, candidate: &Candidate<'_>) -> bool {
        let is_final = |attempt: &Attempt| {
            attempt.errno() == Some(libc::ENOENT) && candidate.support_for_purpose(attempt.way) == Support::Yes
        };
        self.0.iter().any(is_final) && !self.any_opened()
    }

    /// A core's driver that will not even count an event for a task takes it in no other way.
    fn core_refuses_event(&self, candidate: &Candidate<'_>) -> bool {
        let is_final = |attempt: &Attempt| {
            matches!(attempt.errno(), Some(libc::EINVAL | libc::EOPNOTSUPP))
                && !attempt.way.sample
                && candidate.support_for(attempt.way) == Support::Yes
        };
        candidate.encoding.is_core() && self.0.iter().any(is_final) && !self.any_opened()
    }

    pub fn any_opened(&self) -> bool {
        self.0.iter().any(Attempt::opened)
    }

    pub fn successes(&self) -> impl Iterator<Item = Way> + Clone {
        self.0.iter().filter(|attempt| attempt.opened()).map(|attempt| attempt.way)
    }

    /// The first refusal that had one of `errnos`.
    pub fn refusal_with(&self, errnos: &[i32]) -> Option<i32> {
        self.0.iter().filter_map(Attempt::errno).find(|errno| errnos.contains(errno))
    }
}

/// Makes the attempts on one event.
pub(super) struct Opener<'a> {
    kernel: &'a dyn Kernel,
    /// The first open of an event that is cheaper to open again while it is held.
    held: Option<Box<dyn OpenGroup>>,
}

impl<'a> Opener<'a> {
    pub fn new(kernel: &'a dyn Kernel) -> Self {
        Self { kernel, held: None }
    }

    pub fn attempt(&mut self, candidate: &Candidate<'_>, way: Way) -> Attempt {
        let attempt = self.open_once(candidate, way);
        if attempt.errno() != Some(libc::EOPNOTSUPP) || way.host_only || !candidate.may_leave_out_guests() {
            return attempt;
        }
        let without_guests = self.open_once(candidate, Way { host_only: true, ..way });
        if without_guests.opened() || without_guests.lacked_privilege() { without_guests } else { attempt }
    }

    fn open_once(&mut self, candidate: &Candidate<'_>, way: Way) -> Attempt {
        Attempt { way, answer: self.kernel.attempt(candidate, way, &mut self.held) }
    }
}
