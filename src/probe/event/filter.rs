//! Whether a hypervisor lets an event count.
//!
//! KVM's event filter never makes an open fail: a denied event gets a counter, runs, and stays at 0
//! (`reprogram_counter` in `arch/x86/kvm/pmu.c`). Nothing here is done on bare metal.

use super::glance::{CYCLES, Glance, IN_EVERY_CYCLE, INSTRUCTIONS};
use super::verify::experiment_on;
use crate::attr::Attr;
use crate::pmu::{PmuView, Support};
use crate::probe::candidate::{Candidate, Way};
use crate::probe::explain;
use crate::probe::kernel::{Observation, Work};
use crate::probe::prober::Prober;
use crate::source::Portable;
use crate::verdict::{Facility, Opened, Status, Verdict};

/// Instructions, cycles and reference cycles, which Intel's driver puts on a fixed counter if nothing is added to them.
const FIXED_COUNTER_CODES: [u64; 3] = [0xc0, 0x3c, 0x13c];
/// The platform's energy, in the `power` PMU.
const PLATFORM_ENERGY: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Passage {
    Passes,
    Filtered,
    Unknown,
}

impl Prober<'_> {
    /// `try_opening` gives the verdict that would hold on bare metal. No privilege gets an event through a filter, so
    /// that comes before a denial.
    pub(super) fn past_hypervisor(&self, candidate: &Candidate<'_>, try_opening: impl FnOnce() -> Verdict) -> Verdict {
        let Some(view) = candidate.view().filter(|view| candidate.host.virtual_machine && view.sysfs().is_some())
        else {
            return try_opening();
        };
        if view.name == "power" {
            return self.with_energy_checked(candidate, try_opening());
        }
        if !view.is_core || candidate.quirks.counts == Support::No || view.is_firmware_event(&candidate.attr) {
            return try_opening();
        }
        let is_zero = |config| self.glance_at_generic(candidate, config) == Glance::Zero;
        let counts_nothing = || is_zero(CYCLES) && is_zero(INSTRUCTIONS);
        let passage =
            if view.is_x86_core() { self.passage_on_x86(candidate, view) } else { passage_by_sysfs(candidate) };
        if passage == Passage::Filtered {
            // The trials have opened it already.
            return if counts_nothing() { explain::pmu_counts_nothing() } else { explain::filtered() }.answered(None);
        }
        let verdict = try_opening();
        let was_seen_counting = view.is_x86_core() && passage == Passage::Passes;
        if was_seen_counting || !might_count(&verdict) {
            verdict
        } else if counts_nothing() {
            explain::pmu_counts_nothing()
        } else {
            Verdict { may_be_filtered: passage == Passage::Unknown, ..verdict }
        }
    }

    /// The filter sees only the event code and the unit mask. So with [`IN_EVERY_CYCLE`] an event counts cycles if it
    /// is allowed, however rare it is. A few events ignore the count mask, so a zero holds only if the plain event
    /// gives none either.
    fn passage_on_x86(&self, candidate: &Candidate<'_>, view: &PmuView) -> Passage {
        let attr = &candidate.attr;
        let slots = view.leader_for(attr).filter(|_| view.is_top_down_share(attr));
        let Some(config) = slots.map(|slots| slots.config).or_else(|| candidate.own_config(view)) else {
            return if self.glance(candidate, attr) == Glance::Counted { Passage::Passes } else { Passage::Unknown };
        };
        let mask_of = |field| view.layout().get(field).map_or(0, |field| field.mask());
        let code = config & (mask_of("event") | mask_of("umask"));
        let with_config = |config| Attr::new(view.type_id(), [config, 0, 0, 0, 0]);
        let plain = if attr.generic_hardware().is_some() { *attr } else { with_config(code) };
        let in_every_cycle = with_config(code | IN_EVERY_CYCLE);
        // Fixed counters have a filter of their own and no count mask. Their events are never rare.
        let has_fixed_counters = !view.counts_cycles_on_general_counter();
        let trials = match has_fixed_counters && (code & 0xff == 0 || FIXED_COUNTER_CODES.contains(&code)) {
            true if code & 0xff == 0 || config == code => &[plain][..],
            true => &[in_every_cycle],
            false => &[in_every_cycle, plain],
        };
        let mut passage = Passage::Filtered;
        for trial in trials {
            match self.glance(candidate, trial) {
                Glance::Counted => {
                    let twin = offcore_twin(view, code).map(|twin| with_config(twin | IN_EVERY_CYCLE));
                    let may_be_moved = twin.is_some_and(|twin| self.glance(candidate, &twin) == Glance::Zero);
                    return if may_be_moved { Passage::Unknown } else { Passage::Passes };
                }
                Glance::Zero => {}
                Glance::NoCounter | Glance::NotRun => passage = Passage::Unknown,
            }
        }
        passage
    }

    /// The driver lists an energy counter only if its register is not 0, but on server CPUs it lists the platform's
    /// unchecked (`intel_rapl_spr_msrs`). That one is then all that a virtual machine has.
    fn with_energy_checked(&self, candidate: &Candidate<'_>, verdict: Verdict) -> Verdict {
        if candidate.attr.config != PLATFORM_ENERGY
            || !might_count(&verdict)
            || !self.catalog.is_hidden(Facility::Energy)
        {
            return verdict;
        }
        let watch = |opened: Opened| self.kernel.run(&experiment_on(candidate, &opened, &opened.group(), Work::Varied));
        let on_a_cpu = candidate.opened(Way { cpu_wide: true, ..Way::default() });
        match on_a_cpu.filter(|_| verdict.is_usable()).map(watch) {
            Some(Ok(Observation::Ran { count: 0, .. })) => explain::energy_stays_at_zero().answered(None),
            Some(Ok(Observation::Ran { .. } | Observation::NotRecorded)) => verdict,
            _ => explain::energy_stays_at_zero().guessed(true),
        }
    }
}

fn might_count(verdict: &Verdict) -> bool {
    verdict.is_usable() || verdict.status == Status::Denied
}

/// Intel's offcore response events have a code for each of two registers. The driver gives an event the other code
/// while its own register is taken (`intel_fixup_er`), and a filter may allow only one of them.
fn offcore_twin(view: &PmuView, code: u64) -> Option<u64> {
    view.layout().get("offcore_rsp")?;
    let pairs =
        if Portable::is_among(view, "ATOM") { &[[0x1b7, 0x2b7]][..] } else { &[[0x1b7, 0x1bb], [0x12a, 0x12b]] };
    pairs.iter().find(|pair| pair.contains(&code))?.iter().copied().find(|&other| other != code)
}

/// Arm has no count mask. KVM takes the common events that it filters out of the registers from which sysfs lists
/// them (`kvm_pmu_get_pmceid`), and gives no sign of the others. On other architectures it has no filter.
fn passage_by_sysfs(candidate: &Candidate<'_>) -> Passage {
    let Some(view) = candidate.view().filter(|view| view.has_pmuv3_name()) else { return Passage::Passes };
    let listed = candidate.own_config(view).and_then(|config| view.alias_with_code(config & 0xffff));
    if listed.is_some() { Passage::Passes } else { Passage::Unknown }
}
