//! What a recorded verdict says of the same event with modifiers, or under a greater demand.
//!
//! A snapshot tried each event plainly, in every way. The attempts are worked out again from its verdict and its
//! settings, and judged as live ones are. What does not follow from them is left unprobed.

use super::attempts::{Attempt, Attempts, foreseen_attempt};
use super::candidate::Candidate;
use super::check::Depth;
use super::judge;
use super::memory::Memory;
use super::way::Way;
use crate::attr::Attr;
use crate::encoding::Encoding;
use crate::machine::Host;
use crate::pmu::{Presence, Support};
use crate::probe::demand::Demand;
use crate::probe::explain;
use crate::probe::prober::Prober;
use crate::verdict::{Cause, Evidence, Recording, Status, Verdict};

/// A kernel that lets an ordinary user open anything at all treats higher levels as this one.
const STRICTEST_PARANOID: i32 = 2;

/// The verdict where a snapshot does not hold the answer.
pub(crate) fn not_recorded(why: impl Into<String>) -> Verdict {
    Verdict::refused(Status::Unprobed, Cause::OtherMachine, why)
}

impl Prober<'_> {
    /// The verdict that a check on the recorded machine would have given, as far as that is certain.
    pub(crate) fn replay(&self, encoding: &Encoding, demand: &Demand, recording: &Recording) -> Verdict {
        self.with_features(encoding, demand, |demand| self.replay_opens(encoding, demand, recording))
    }

    fn replay_opens(&self, encoding: &Encoding, demand: &Demand, recording: &Recording) -> Verdict {
        let Some(host) = self.machine().host() else {
            return not_recorded("the snapshot is of a description, on which nothing was tried");
        };
        let host = match recording.blanket_refusal {
            Some(_) => host.clone(),
            None => Host { paranoid: host.paranoid.map(|level| level.min(STRICTEST_PARANOID)), ..host.clone() },
        };
        let plain = without_modifiers(encoding);
        let recorded = self.check_encoding(&plain, &Demand::new(), Depth::Check, &mut Memory::default());
        let replay = Replay { recorded: &recorded, blanket_refusal: recording.blanket_refusal, host_in_force: &host };
        let asked = self.candidate(encoding).as_demanded(demand);
        match recorded.status {
            Status::Unprobed => never_tried(&asked, demand, &replay, recording),
            Status::Sample | Status::Count | Status::Denied => replay.settle(&self.candidate(&plain), &asked, demand),
            _ if recorded.cause() == Some(Cause::Rejected) && asked.attr.has_modifiers() => {
                not_recorded("the driver refused the plain event, and it was not tried with modifiers")
            }
            _ => recorded,
        }
    }
}

fn without_modifiers(encoding: &Encoding) -> Encoding {
    let mut plain = encoding.clone();
    plain.attr = Attr::new(encoding.attr.type_id, encoding.attr.words());
    plain.context.names_modes = false;
    plain
}

/// Bits that are no listed event's, such as a raw code, fail for certain only where all others would.
fn never_tried(asked: &Candidate<'_>, demand: &Demand, replay: &Replay<'_>, recording: &Recording) -> Verdict {
    let refusal = match asked.view() {
        Some(view) if matches!(view.presence, Presence::OtherCpu) => Some(explain::other_cpu(view)),
        Some(view) if view.sysfs().is_none() => recording.why_missing(&view.family).cloned(),
        _ => Some(replay.verdict(asked, demand)).filter(|verdict| !verdict.is_usable()),
    };
    refusal.unwrap_or_else(|| not_recorded("only the listed events were tried, and this is none of them"))
}

struct Replay<'a> {
    /// The verdict on the plain event.
    recorded: &'a Verdict,
    blanket_refusal: Option<i32>,
    /// The host, with the paranoid level that its kernel acted on.
    host_in_force: &'a Host,
}

impl Replay<'_> {
    fn settle(&self, plain: &Candidate<'_>, asked: &Candidate<'_>, demand: &Demand) -> Verdict {
        let recorded = self.recorded;
        let asks_no_more =
            *demand == Demand::new() && !asked.attr.has_modifiers() && !asked.encoding.context.names_cpus;
        if asks_no_more {
            return Verdict { opened: self.verdict(plain, demand).opened, ..recorded.clone() };
        }
        if asked.is_kernel_only() && asked.attr.exclude_kernel {
            return explain::kernel_mode_left_out();
        }
        let outline = |verdict: &Verdict| (verdict.status, verdict.task, verdict.cpu_wide, verdict.kernel);
        if outline(&self.verdict(plain, &Demand::new())) != outline(recorded) {
            // Something besides the settings had a say, so nothing follows from them.
            return if recorded.is_usable() {
                not_recorded("the event was not tried in this way")
            } else {
                recorded.clone()
            };
        }
        let verdict = self.verdict(asked, demand);
        if !verdict.is_usable() {
            return verdict;
        }
        let (level, highest) = (asked.attr.precise_ip, recorded.max_precise.unwrap_or(0));
        match self.doubt(plain, asked, demand) {
            Some(why) => not_recorded(why),
            None if level > highest => Verdict::unsupported(Cause::Precise, explain::beyond_precise(level, highest)),
            None if !demand.features.is_empty() => {
                not_recorded("nothing is known against it, but a snapshot does not try sample features")
            }
            None => Verdict { max_precise: recorded.max_precise, may_be_filtered: recorded.may_be_filtered, ..verdict },
        }
    }

    /// Why an event that the settings allow may still not work as asked.
    fn doubt(&self, plain: &Candidate<'_>, asked: &Candidate<'_>, demand: &Demand) -> Option<&'static str> {
        let Attr { exclude_user, exclude_kernel, exclude_hv, precise_ip, .. } = asked.attr;
        let understood = Attr { exclude_user, exclude_kernel, exclude_hv, precise_ip, ..plain.attr };
        let was_tried_in_these_modes = self.recorded.kernel == Some(false) && !exclude_user;
        // AMD's driver hands a precise event to another PMU, which has rules of its own.
        let rules = |candidate: &Candidate<'_>| (candidate.quirks.follows_tasks, candidate.quirks.tells_modes);
        if asked.attr != understood || asked.encoding.context.names_cpus {
            Some("the event was not tried with these modifiers")
        } else if asked.attr.leaves_out_a_mode()
            && asked.quirks.tells_modes != Support::Yes
            && !was_tried_in_these_modes
        {
            Some("the event was not tried with a mode left out, which its PMU may refuse")
        } else if precise_ip > 0 && (self.recorded.max_precise.is_none() || rules(asked) != rules(plain)) {
            Some("the event was not tried at this precise level")
        } else if demand.verify {
            Some("a snapshot runs no workload, so the event was not seen counting")
        } else {
            None
        }
    }

    fn verdict(&self, candidate: &Candidate<'_>, demand: &Demand) -> Verdict {
        let attempts = Attempts::make(candidate, true, |way| self.attempt(candidate, way));
        let verdict = judge::verdict(candidate, &attempts, demand, || self.blanket_refusal);
        Verdict { evidence: Evidence::Inferred, ..verdict }.with_reason(|reason| reason.errno = None)
    }

    fn attempt(&self, candidate: &Candidate<'_>, way: Way) -> Attempt {
        let recorded = self.recorded;
        let scope = if way.cpu_wide { recorded.cpu_wide } else { recorded.task };
        let was_seen_to_open = scope == Some(true)
            && (recorded.status == Status::Sample || !way.sample)
            && (recorded.kernel == Some(true) || !candidate.includes_kernel(way));
        let may_open = was_seen_to_open || recorded.status == Status::Unprobed;
        let by_settings =
            foreseen_attempt(&Candidate { host: self.host_in_force, ..*candidate }, way, self.blanket_refusal);
        Attempt { way, errno: by_settings.errno.or((!may_open).then_some(libc::EINVAL)) }
    }
}
