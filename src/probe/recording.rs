//! A snapshot as a kernel, which answers from what was recorded or says that it does not know.
//!
//! Each listed event was tried with no modifiers, in every way. Its verdict and the machine's settings say how those
//! attempts went, and how most others would go. The prober judges them as it does a live kernel's.

use super::candidate::{Candidate, Way};
use super::demand::Demand;
use super::kernel::{Answer, Behaviour, Experiment, Kernel, Observation, OpenGroup, Refusal};
use crate::attr::Attr;
use crate::bits::show_words;
use crate::encoding::Encoding;
use crate::pmu::{Presence, Support};
use crate::sys::Place;
use crate::verdict::{Cause, Note, Recording, Status, Verdict};

impl Kernel for Recording {
    fn open(&self, _: &[Attr], _: Place, _: Behaviour) -> Result<Box<dyn OpenGroup>, Refusal> {
        Err(Refusal { member: 0, errno: libc::ENOSYS })
    }

    fn attempt(&self, candidate: &Candidate<'_>, way: Way, _: &mut Option<Box<dyn OpenGroup>>) -> Answer {
        let plain = self.verdict_on(candidate.encoding);
        let knows_settings = candidate.host.paranoid.is_some() || self.blanket_refusal.is_some();
        match (candidate.refusal_by_settings(way, self.blanket_refusal), plain) {
            (Some(errno), _) if knows_settings => Answer::Refused(errno),
            (Some(_), _) => Answer::NotRecorded("the snapshot does not have the machine's paranoid level"),
            (None, None) => Answer::NotRecorded("only the listed events were tried, and this is none of them"),
            (None, Some(plain)) => drivers_answer(candidate, way, plain),
        }
    }

    fn blanket_refusal(&self) -> Option<i32> {
        self.blanket_refusal
    }

    fn earlier_verdict(&self, candidate: &Candidate<'_>, demand: &Demand) -> Option<Verdict> {
        let Some(plain) = self.verdict_on(candidate.encoding) else {
            let absent = candidate.view().filter(|view| matches!(view.presence, Presence::Absent))?;
            return self.refusal_of_family(&absent.family).cloned().map(Verdict::inferred);
        };
        let context = &candidate.encoding.context;
        let is_plain = !candidate.attr.has_modifiers() && !context.names_cpus && !context.most_precise;
        let holds = match plain.status {
            _ if is_plain && *demand == Demand::new() && !context.names_modes => true,
            Status::Sample | Status::Count | Status::Denied => false,
            // What no privilege mends holds however the event is asked for, unless a modifier might change it.
            _ => is_plain || plain.cause() != Some(Cause::Rejected),
        };
        holds.then(|| self.doubted_if_untested(plain.clone(), candidate.encoding.is_core()))
    }

    fn run(&self, experiment: &Experiment<'_>) -> Result<Observation, Refusal> {
        let marked = experiment.stands_in_for.and_then(|encoding| self.verdict_on(encoding));
        Ok(match marked.filter(|verdict| self.has_tested_filter() && !verdict.may_be_filtered) {
            Some(_) => Observation::Ran { count: 1, recorded: None },
            None => Observation::NotRecorded,
        })
    }
}

/// The answer to a way that the settings allow. `plain` is the verdict on the event with no modifiers.
fn drivers_answer(candidate: &Candidate<'_>, way: Way, plain: &Verdict) -> Answer {
    let scope = if way.cpu_wide { plain.cpu_wide } else { plain.task };
    let opened_there = scope == Some(true) && (plain.kernel == Some(true) || !candidate.includes_kernel(way));
    // x86 opens a precise event only to sample it (`x86_pmu_hw_config`).
    let is_sampled_if_precise = way.sample || !candidate.view().is_some_and(|view| view.is_x86_core());
    let is_too_precise = candidate.attr.precise_ip > plain.max_precise.filter(|_| is_sampled_if_precise).unwrap_or(0);
    if matches!(plain.cause(), Some(Cause::SecurityModule | Cause::Hypervisor)) {
        Answer::Refused(libc::EACCES)
    } else if let Some(why) = untried_difference(candidate, plain) {
        Answer::NotRecorded(why)
    } else if !opened_there && candidate.support_for(way) == Support::Yes {
        Answer::NotRecorded("the event was not tried in this way")
    } else if !opened_there || way.sample && plain.status != Status::Sample || is_too_precise {
        Answer::Refused(libc::EINVAL)
    } else if plain.notes.contains(&Note::GuestsLeftOut.to_string()) && !way.host_only {
        Answer::Refused(libc::EOPNOTSUPP)
    } else if way.sample && !candidate.features.is_empty() {
        Answer::NotRecorded("nothing is known against it, but a snapshot does not try sample features")
    } else {
        Answer::Opened
    }
}

/// What is asked of the event that the plain one says nothing of.
fn untried_difference(candidate: &Candidate<'_>, plain: &Verdict) -> Option<&'static str> {
    let (attr, quirks) = (candidate.attr, candidate.quirks);
    let Attr { exclude_user, exclude_kernel, exclude_hv, precise_ip, .. } = attr;
    let understood =
        Attr { exclude_user, exclude_kernel, exclude_hv, precise_ip, ..Attr::new(attr.type_id, attr.words()) };
    let was_tried_in_these_modes = plain.kernel == Some(false) && !exclude_user;
    // AMD's driver hands a precise event to another PMU, which has rules of its own.
    let imprecise = candidate.at_precise_level(0).quirks;
    let has_other_rules =
        (quirks.follows_tasks, quirks.tells_modes) != (imprecise.follows_tasks, imprecise.tells_modes);
    if attr != understood || candidate.encoding.context.names_cpus {
        Some("the event was not tried with these modifiers")
    } else if attr.leaves_out_a_mode() && quirks.tells_modes != Support::Yes && !was_tried_in_these_modes {
        Some("the event was not tried with a mode left out, which its PMU may refuse")
    } else if precise_ip > 0 && (plain.max_precise.is_none() || has_other_rules) {
        Some("the event was not tried at this precise level")
    } else {
        None
    }
}

impl Recording {
    /// The verdict on the event with no modifiers, if it was tried.
    fn verdict_on(&self, encoding: &Encoding) -> Option<&Verdict> {
        let position = self.by_bits.get(&(encoding.family().to_owned(), portable_bits(encoding)))?;
        self.verdicts
            .get(*position)
            .filter(|verdict| verdict.status != Status::Unprobed && !encoding.is_for_other_cpu())
    }

    /// Why the machine had no PMU of this family. All its events were given that same verdict.
    pub(super) fn refusal_of_family(&self, family: &str) -> Option<&Verdict> {
        let of_family = self.by_bits.iter().filter(|((own, _), _)| own == family);
        of_family
            .filter_map(|(_, &index)| self.verdicts.get(index))
            .find(|verdict| verdict.status == Status::Unsupported)
    }

    /// The first release did not look for a hypervisor's filter.
    fn has_tested_filter(&self) -> bool {
        !self.is_of_guest || self.diagnosis.virtual_machine.is_some()
    }

    pub(super) fn doubted_if_untested(&self, mut verdict: Verdict, is_on_a_core: bool) -> Verdict {
        verdict.may_be_filtered |= is_on_a_core && verdict.is_usable() && !self.has_tested_filter();
        verdict
    }
}

/// What selects the event, less the numbers that change from boot to boot: a PMU's type and a tracepoint's id.
pub(crate) fn portable_bits(encoding: &Encoding) -> String {
    match (encoding.attr.generic_hardware(), &encoding.context.tracepoint) {
        (Some((type_id, config)), _) => format!("type={type_id},config={config:#x}"),
        (_, Some(tracepoint)) => tracepoint.name.clone(),
        _ => show_words(&encoding.attr.words()),
    }
}
