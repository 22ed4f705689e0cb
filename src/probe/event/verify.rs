//! Watches an event that opens, to see whether it counts.

use crate::attr::Attr;
use crate::pmu::Support;
use crate::probe::candidate::Candidate;
use crate::probe::demand::Demand;
use crate::probe::explain;
use crate::probe::kernel::{Experiment, Observation, Refusal, Work};
use crate::probe::prober::Prober;
use crate::source::Generic;
use crate::verdict::{Cause, Evidence, Note, Opened, Outcome, Verdict, Verified};

/// Above the least period that any core PMU takes: 128 on Broadwell.
const LEAST_HARDWARE_PERIOD: u64 = 256;
/// The kernel's timers fire at most every 10 microseconds.
const LEAST_CLOCK_PERIOD: u64 = 10_000;
const SAMPLES_PER_RUN: u64 = 20;

impl Prober<'_> {
    pub(super) fn verify(&self, candidate: &Candidate<'_>, demand: &Demand, verdict: Verdict) -> Verdict {
        let Some(opened) = verdict.opened else { return verdict };
        // With no count to look at, only a record shows that the event works.
        let has_count = candidate.quirks.counts != Support::No;
        let work = if has_count { Work::Varied } else { Work::UntilSampled };
        let (count, recorded) = match self.watch(candidate, &opened, work) {
            Ok(Observation::Ran { count, recorded }) => (count, recorded),
            Ok(Observation::NotRecorded) => {
                return explain::not_recorded("a snapshot runs no workload, so the event was not seen counting");
            }
            Ok(Observation::NoTraceBuffer) => return verdict.with_note(Note::TraceNotVerified),
            Ok(Observation::CpuForbidden) => return observed(Outcome::NeverScheduled, None, cpu_forbidden(candidate)),
            Ok(Observation::NeverScheduled) => {
                let competes = candidate.view().is_some_and(|view| view.competes_with_watchdog(&opened.attr));
                let busy = explain::never_scheduled(candidate.host, competes);
                return observed(Outcome::NeverScheduled, None, busy);
            }
            Err(refusal) => return explain::late_refusal(refusal.errno, false, candidate.host),
        };
        let counted = |verdict| Verdict { evidence: Evidence::Counted, may_be_filtered: false, ..verdict };
        if recorded == Some(true) {
            return observed(Outcome::Counted, recorded, counted(verdict));
        }
        if count == 0 || !has_count {
            return observed(Outcome::Zero, None, verdict);
        }
        if !demand.needs_sampling() {
            return observed(Outcome::Counted, None, counted(verdict));
        }
        match self.delivers_samples(candidate, opened, count) {
            Some(false) => {
                let message = "the event counts, but no sample arrived: some virtual PMUs deliver none";
                observed(Outcome::Counted, Some(false), counted(Verdict::unsupported(Cause::NoSampling, message)))
            }
            sampled => observed(Outcome::Counted, sampled, counted(verdict)),
        }
    }

    /// `count` is what one run of the workload gave. `None` if the event is too rare to tell.
    fn delivers_samples(&self, candidate: &Candidate<'_>, mut opened: Opened, count: u64) -> Option<bool> {
        let least_period = match Generic::of(&opened.attr) {
            Some(generic) if generic.is_clock() => LEAST_CLOCK_PERIOD,
            _ if candidate.view().is_some() => LEAST_HARDWARE_PERIOD,
            _ => 1,
        };
        // A period that this workload is sure to pass, whatever the user's would be.
        let period = (count / SAMPLES_PER_RUN).max(least_period);
        (opened.attr.sample_period, opened.attr.freq) = (period, false);
        let Ok(Observation::Ran { count, recorded }) = self.watch(candidate, &opened, Work::UntilSampled) else {
            return None;
        };
        let was_due = count >= SAMPLES_PER_RUN * period;
        recorded.filter(|&arrived| arrived || was_due)
    }

    fn watch(&self, candidate: &Candidate<'_>, opened: &Opened, work: Work) -> Result<Observation, Refusal> {
        self.kernel.run(&experiment_on(candidate, opened, &opened.group(), work))
    }
}

/// `group` is that of `opened`.
pub(super) fn experiment_on<'a>(
    candidate: &Candidate<'_>,
    opened: &Opened,
    group: &'a [Attr],
    work: Work,
) -> Experiment<'a> {
    let is_tied_to_cpus = candidate.encoding.cpus.is_some();
    Experiment {
        group,
        place: opened.place(),
        work_cpu: opened.cpu.or_else(|| candidate.cpu().filter(|_| is_tied_to_cpus)),
        work,
        tracing_member: candidate.quirks.traces.then_some(group.len() - 1),
        stands_in_for: None,
    }
}

/// For an event that cannot be seen to run, since this process may not go where it counts.
pub(crate) fn cpu_forbidden(candidate: &Candidate<'_>) -> Verdict {
    explain::outside_cpuset(&candidate.cpus_covering(&candidate.host.online_cpus))
}

fn observed(outcome: Outcome, sampled: Option<bool>, verdict: Verdict) -> Verdict {
    Verdict { verified: Some(Verified { outcome, sampled }), ..verdict }
}
