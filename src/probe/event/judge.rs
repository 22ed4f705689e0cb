//! From attempts to a verdict. The order in which causes are considered is decided here.

use super::attempts::{Attempt, Attempts};
use super::implemented;
use crate::attr::{Attr, TYPE_BREAKPOINT};
use crate::pmu::{Presence, Support};
use crate::probe::candidate::{Candidate, Way};
use crate::probe::demand::Demand;
use crate::probe::explain::{self, Shortfall};
use crate::source::{Generic, Obstacle};
use crate::verdict::{Cause, Evidence, Facility, Opened, SampleFeature, Status, Verdict};

/// What rules an event out before any attempt, since an open would succeed and mislead, or is
/// not possible.
pub(super) fn ruled_out(candidate: &Candidate<'_>, demand: &Demand) -> Option<Verdict> {
    let Candidate { encoding, machine, host, .. } = *candidate;
    if let Some(Obstacle::NoSuchCounter(message)) = &encoding.context.obstacle {
        return Some(Verdict::unsupported(Cause::NotImplemented, message.clone()));
    }
    if let Some(view) = candidate.view() {
        // With no core PMU at all, nothing can mistake the bits, so the kernel is asked.
        let is_safe_to_ask = view.is_core && candidate.attr.type_id.is_some() && machine.core_pmus().next().is_none();
        match view.presence {
            Presence::OtherCpu => return Some(explain::other_cpu(view)),
            Presence::Absent if !is_safe_to_ask => return Some(explain::missing_pmu(view, machine, host)),
            _ => {}
        }
    }
    if implemented::arm_core_lacks_code(candidate) {
        let message = "this core reports the event as not implemented, so it would only count 0";
        let on_bare_metal = || Verdict::unsupported(Cause::NotImplemented, message);
        return Some(if host.virtual_machine { explain::not_listed_for_guest() } else { on_bare_metal() });
    }
    if host.virtual_machine
        && candidate.view().is_some_and(|view| view.needs_missing_top_down_register(&candidate.attr))
    {
        return Some(explain::needs_hidden(Facility::TopDownRegister));
    }
    if let Some(revision) = implemented::revision_with_erratum(candidate) {
        let message = format!("the kernel's driver blacklists the event on this revision of the CPU, {revision}");
        return Some(Verdict::unsupported(Cause::NotImplemented, message));
    }
    if candidate.attr.is(TYPE_BREAKPOINT) && machine.pmu("software").is_some() && machine.pmu("breakpoint").is_none() {
        return Some(explain::no_breakpoints());
    }
    if let Some(verdict) = without_cpu(candidate) {
        return Some(verdict);
    }
    if candidate.is_kernel_only() && candidate.attr.exclude_kernel {
        return Some(explain::kernel_mode_left_out());
    }
    if let (Some(Obstacle::BeyondDriver(problem)), Some(view)) = (&encoding.context.obstacle, candidate.view()) {
        return Some(explain::beyond_driver(Obstacle::beyond_driver(problem), view, &candidate.attr, machine, host));
    }
    (demand.counting && candidate.quirks.counts == Support::No).then(explain::no_counting)
}

fn without_cpu(candidate: &Candidate<'_>) -> Option<Verdict> {
    let listed = candidate.encoding.cpus.as_ref()?;
    let (machine, host, own_cpus) = (candidate.machine, candidate.host, candidate.pmus_own_cpus());
    if host.offline_cpus.is_empty() && candidate.view().is_some_and(|view| view.has_no_cpus()) {
        return Some(explain::no_such_cores());
    }
    if own_cpus.is_empty() {
        return Some(explain::offline(candidate.view().and_then(|view| view.cpus()).unwrap_or(listed), machine, host));
    }
    if !candidate.encoding.context.names_cpus {
        return None;
    }
    if candidate.cpus_asked_for(&host.online_cpus).is_empty() {
        return Some(explain::offline(listed, machine, host));
    }
    candidate.cpu().is_none().then(|| explain::outside_target(&candidate.encoding.pmu, &own_cpus))
}

/// `blanket_refusal` gives the errno with which the kernel refuses even the most harmless event, if it does.
pub(super) fn verdict(
    candidate: &Candidate<'_>,
    attempts: &Attempts,
    demand: &Demand,
    blanket_refusal: impl FnOnce() -> Option<i32>,
) -> Verdict {
    let successes = attempts.successes();
    let fitting = successes.clone().filter(|&way| candidate.meets(demand, way));
    let task = Some(successes.clone().any(|way| !way.cpu_wide));
    let cpu_wide = Some(successes.clone().any(|way| way.cpu_wide));
    let kernel = Some(successes.clone().any(|way| candidate.includes_kernel(way)));
    if let Some(samples) = fitting.map(|way| way.sample).max() {
        let status = if samples { Status::Sample } else { Status::Count };
        return Verdict { status, evidence: Evidence::Opened, task, cpu_wide, kernel, ..Verdict::default() };
    }
    let refused = Refused { candidate, attempts, demand };
    if let Some(why) = refused.fitting().find_map(Attempt::why_unknown) {
        return explain::not_recorded(why);
    }
    // In a way that was not recorded, the driver might have had objections of its own.
    if attempts.0.iter().any(|attempt| attempt.why_unknown().is_some()) {
        return refused.verdict(blanket_refusal).guessed(true);
    }
    Verdict { task, cpu_wide, kernel, ..refused.verdict(blanket_refusal) }
}

/// How to open an event that is usable.
pub(super) fn how_to_open(candidate: &Candidate<'_>, attempts: &Attempts, demand: &Demand) -> Option<Opened> {
    let fitting = attempts.successes().filter(|&way| candidate.meets(demand, way));
    candidate.opened(best_way(fitting, candidate, demand)?)
}

/// The way that leaves least out, and adds no sampling that was not asked for.
pub(super) fn best_way(ways: impl Iterator<Item = Way>, candidate: &Candidate<'_>, demand: &Demand) -> Option<Way> {
    ways.min_by_key(|way| (way.cpu_wide, way.user_only, way.sample != candidate.wants_samples(demand)))
}

/// An event that opened in no way that meets the demand.
struct Refused<'a> {
    candidate: &'a Candidate<'a>,
    attempts: &'a Attempts,
    demand: &'a Demand,
}

impl Refused<'_> {
    fn verdict(&self, blanket_refusal: impl FnOnce() -> Option<i32>) -> Verdict {
        let Self { candidate, attempts, .. } = self;
        let pmu_lacks_event = attempts.pmu_lacks_event(candidate);
        // No setting makes up for a missing PMU, so that comes before whoever refused first.
        let sysfs_is_readable = !candidate.machine.pmus.is_empty();
        if let Some(view) = candidate.view()
            && view.sysfs().is_none()
            && (sysfs_is_readable || pmu_lacks_event)
        {
            let verdict = explain::missing_pmu(view, candidate.machine, candidate.host);
            return verdict.answered(attempts.refusal_with(&[libc::ENOENT]));
        }
        if let Some(errno) = attempts.refusal_with(&[libc::EMFILE, libc::ENFILE]) {
            return explain::no_descriptors(errno);
        }
        if pmu_lacks_event {
            return self.not_implemented().answered(Some(libc::ENOENT));
        }
        if let Some(errno) = attempts.refusal_with(&[libc::EBUSY, libc::ENOSPC]) {
            return explain::busy().answered(Some(errno));
        }
        let blanket = if attempts.any_opened() { None } else { blanket_refusal() };
        // Whoever refused first, no privilege and no modifier gives the driver an event that it does not map.
        if attempts.0.iter().all(|attempt| attempt.errno().is_some())
            && implemented::driver_maps_generic(candidate) == Some(false)
        {
            return match attempts.refusal_with(&[libc::EINVAL, libc::EOPNOTSUPP]) {
                None => self.not_implemented(),
                errno => self.not_implemented().answered(errno),
            };
        }
        self.for_lack_of_privilege(blanket).unwrap_or_else(|| self.by_the_driver())
    }

    /// The attempts that would have met the demand.
    fn fitting(&self) -> impl Iterator<Item = &Attempt> + Clone {
        self.attempts.0.iter().filter(|attempt| self.candidate.meets(self.demand, attempt.way))
    }

    fn is_generic(&self) -> bool {
        self.candidate.attr.generic_hardware().is_some()
    }

    fn not_implemented(&self) -> Verdict {
        let Candidate { attr, machine, host, .. } = self.candidate;
        match self.candidate.view().zip(Generic::of(attr)).filter(|_| self.is_generic()) {
            // A precise event is refused by IBS, which says nothing of the driver's map.
            Some(_) if attr.precise_ip > 0 => explain::no_generic_event(),
            Some((view, generic)) => explain::unmapped_generic(generic, view, machine, host),
            None => Verdict::unsupported(Cause::NotImplemented, "the kernel has no such event"),
        }
    }

    /// `None` unless privilege is all that stood in the way, as far as can be seen.
    fn for_lack_of_privilege(&self, blanket: Option<i32>) -> Option<Verdict> {
        let Self { candidate, demand, .. } = self;
        let was_stopped = |attempt: &&Attempt| blanket.is_some() || attempt.lacked_privilege();
        let stopped: Vec<_> = self
            .fitting()
            .filter(was_stopped)
            .filter(|attempt| self.could_open_with_privilege(attempt.way, blanket))
            .collect();
        let shortfall = Shortfall {
            errno: stopped.first()?.errno()?,
            levels: stopped.iter().map(|attempt| candidate.highest_paranoid(attempt.way)).collect(),
            blanket_refusal: blanket,
            is_kernel_only: candidate.is_kernel_only() && !demand.system_wide && !demand.needs_sampling(),
            shows_physical_addresses: candidate.features.has(SampleFeature::PhysicalAddress),
            drivers_level: candidate.quirks.highest_paranoid,
            capability: candidate.quirks.needs_capability,
            needs_hypervisor_consent: candidate.quirks.needs_hypervisor_consent,
        };
        // A blanket refusal comes before the driver is asked, which may have objections of its own.
        let may_be_unmapped = self.is_generic() && implemented::driver_maps_generic(candidate).is_none();
        let may_hide_more = blanket.is_some() && (may_be_unmapped || candidate.attr.precise_ip > 0);
        Some(explain::lack_of_privilege(&shortfall, candidate.machine, candidate.host).guessed(may_hide_more))
    }

    /// Whether `way` could succeed with more privilege: the driver takes it, and did not refuse the
    /// event for its own reasons in a way that asks no more.
    fn could_open_with_privilege(&self, way: Way, blanket: Option<i32>) -> bool {
        let is_supported = |way| self.candidate.support_for(way) == Support::Yes;
        let rules_it_out = |other: &Attempt| {
            let is_drivers_refusal = other.errno().is_some() && other.errno() != blanket && !other.lacked_privilege();
            let asks_no_more = other.way.sample <= way.sample && other.way.cpu_wide <= way.cpu_wide;
            is_drivers_refusal && asks_no_more && is_supported(other.way)
        };
        is_supported(way) && !self.attempts.0.iter().any(rules_it_out)
    }

    /// The driver refused the event, or is known to take it in no way that was asked for.
    fn by_the_driver(&self) -> Verdict {
        // The driver's own answer, to a way that it takes, says most.
        let rank = |attempt: &&Attempt| (attempt.lacked_privilege(), self.candidate.support_for(attempt.way));
        let errno = self.fitting().min_by_key(rank).or(self.attempts.0.last()).and_then(Attempt::errno);
        let verdict = self.drivers_objection(errno);
        if self.attempts.0.is_empty() { verdict } else { verdict.answered(errno) }
    }

    fn drivers_objection(&self, errno: Option<i32>) -> Verdict {
        let Self { candidate, attempts, demand } = self;
        let (attr, quirks) = (&candidate.attr, &candidate.quirks);
        let rejected = |message| Verdict::unsupported(Cause::Rejected, message);
        let was_counted = attempts.successes().any(|way| !way.sample);
        if demand.kernel && attr.exclude_kernel {
            return rejected("kernel mode was asked for, but the name leaves it out");
        }
        let frequency = attr.frequency().filter(|_| errno == Some(libc::EINVAL) && quirks.samples == Support::Yes);
        if let Some(verdict) =
            frequency.and_then(|asked| explain::too_frequent(asked, candidate.machine, candidate.host))
        {
            return verdict;
        }
        if candidate.wants_samples(demand) && (was_counted || quirks.samples != Support::Yes) {
            return Verdict::unsupported(Cause::NoSampling, "the event can be counted, but not sampled");
        }
        if attr.leaves_out_a_mode() && quirks.tells_modes != Support::Yes {
            return explain::modes_not_told_apart(quirks);
        }
        if demand.system_wide && quirks.watches_cpus == Support::No {
            return rejected("this PMU can only follow a task");
        }
        if attr.exclude_user && candidate.encoding.pmu == "cpum_cf" {
            return rejected("this PMU counts user mode alone or both modes, and never kernel mode alone");
        }
        if errno == Some(libc::EINVAL) && implemented::needs_its_banks_last_event(candidate) {
            return rejected("the driver takes this cache event only in a group that its bank's event for PMC4 leads");
        }
        if attr.exclude_idle {
            return rejected("this PMU cannot leave out the idle task").guessed(true);
        }
        match errno {
            Some(libc::E2BIG) => explain::newer_kernel("this kernel is too old to know config3 or config4", None),
            // x86 (`set_ext_hw_attr`), POWER (`power_pmu_event_init`) and s390 answer so in place of ENOENT.
            Some(libc::EINVAL | libc::EOPNOTSUPP) if self.is_plain_generic() => self.not_implemented(),
            _ => rejected("the driver refuses the event as it is written"),
        }
    }

    /// Whether it is a generic event with nothing added that its driver might object to, but for a precise level.
    fn is_plain_generic(&self) -> bool {
        let attr = Attr { precise_ip: 0, sample_period: 0, ..self.candidate.attr }.in_every_mode();
        self.is_generic() && !attr.has_modifiers()
    }
}
