//! Which events' samples carry which features.
//!
//! An open does not tell: the kernel takes `PERF_SAMPLE_ADDR` and its kin on any event, and writes zeros where the
//! driver has nothing. So these rules come from the drivers of Linux 7.3, and each names its function.

use crate::attr::{TYPE_BREAKPOINT, TYPE_SOFTWARE};
use crate::pmu::PmuView;
use crate::probe::candidate::Candidate;
use crate::probe::explain::Lack;
use crate::vendor::Vendor;
use crate::verdict::Note;
use crate::verdict::SampleFeature::{self, Address, BranchStack, DataSource, PhysicalAddress, Weight};

/// `page-faults` is raised before the page is mapped, and `minor-faults` and `major-faults` after.
const ALL_FAULTS: u64 = 2;
const HANDLED_FAULTS: [u64; 2] = [5, 6];
/// The event and unit mask in an x86 config.
const X86_CODE: u64 = 0xffff;
/// Cycles and retired micro-ops, which AMD's driver hands to IBS if they are precise (`core_pmu_ibs_config`).
const AMD_CODES_FOR_IBS: [u64; 2] = [0x76, 0xc1];
/// `rtm_retired.aborted`, whose weight is the length of the transaction (`intel_get_tsx_weight`).
const TRANSACTION_ABORTS: u64 = 0x04c9;

/// Whether an event's samples carry a feature, given that the kernel opens it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Carried {
    Yes,
    /// Yes, though not quite as one would expect.
    Noting(Note),
    /// Only at a precise level above 0.
    IfPrecise,
    No(Lack),
}

impl Candidate<'_> {
    pub(super) fn carries(&self, feature: SampleFeature) -> Carried {
        let is_about_data = matches!(feature, Address | PhysicalAddress | DataSource | Weight);
        if self.quirks.traces {
            let is_spe = self.encoding.pmu.starts_with("arm_spe");
            return if is_spe && is_about_data {
                Carried::Noting(Note::CarriedInTrace)
            } else {
                Carried::No(Lack::Samples)
            };
        }
        match feature {
            BranchStack => self.carries_branches(),
            _ if is_about_data => self.carries_data(feature),
            // The kernel itself reads registers and stacks, for any event (`perf_prepare_sample`).
            _ => Carried::Yes,
        }
    }

    fn carries_branches(&self) -> Carried {
        let Some(view) = self.view().filter(|view| view.is_core) else { return Carried::No(Lack::CoreEvent) };
        // Linux 6.1 opens such an event, and its samples have no branches.
        if self.attr.precise_ip > 0 && view.counts_cycles_on_general_counter() {
            return Carried::No(Lack::BranchesInIbs);
        }
        let would_say = view.has_pmuv3_name() || view.capability("max_precise").is_some();
        if would_say && view.capability("branches").is_none_or(|depth| depth == "0") {
            Carried::No(Lack::BranchRecorder)
        } else {
            Carried::Yes
        }
    }

    fn carries_data(&self, feature: SampleFeature) -> Carried {
        let Some(view) = self.view().filter(|_| !self.attr.is(TYPE_SOFTWARE)) else {
            return self.kernels_event_carries(feature);
        };
        let code = self.own_config(view);
        let is_amd_core = view.counts_cycles_on_general_counter();
        if view.name == "ibs_op" || is_amd_core && self.goes_to_ibs_if_precise(code) {
            // `perf_ibs_parse_ld_st_data`
            return match (self.host.kernel_is_at_least(6, 1), view.is_core) {
                (false, _) => Carried::No(Lack::NewerIbsDriver),
                (true, true) => Carried::IfPrecise,
                (true, false) => Carried::Yes,
            };
        }
        if view.is_x86_core() && !is_amd_core && code.is_some_and(|code| pebs_records(feature, view, code & X86_CODE)) {
            return Carried::IfPrecise;
        }
        let is_power_core = view.is_core && (view.is_from(Vendor::Power) || view.layout().get("mark").is_some());
        if is_power_core { power_records(feature, view, code.unwrap_or(0)) } else { Carried::No(Lack::Data) }
    }

    /// A page fault and a breakpoint pass on their address (`perf_sw_event`, `perf_bp_event`), and no more.
    fn kernels_event_carries(&self, feature: SampleFeature) -> Carried {
        let is_software = |configs: &[u64]| self.attr.is(TYPE_SOFTWARE) && configs.contains(&self.attr.config);
        match feature {
            Address if is_software(&[ALL_FAULTS]) => Carried::Yes,
            PhysicalAddress if is_software(&[ALL_FAULTS]) => Carried::Noting(Note::FaultBeforeMapping),
            Address | PhysicalAddress if is_software(&HANDLED_FAULTS) || self.attr.is(TYPE_BREAKPOINT) => Carried::Yes,
            _ => Carried::No(Lack::Data),
        }
    }

    fn goes_to_ibs_if_precise(&self, code: Option<u64>) -> bool {
        self.machine.pmu("ibs_op").is_some() && code.is_some_and(|code| AMD_CODES_FOR_IBS.contains(&code))
    }
}

/// POWER's driver reads the address register for any event (`perf_get_data_addr`). Only an instruction that the event
/// marks has a data source. Its weight is the threshold counter, which `thresh_sel` starts (`isa207_get_mem_weight`).
fn power_records(feature: SampleFeature, view: &PmuView, config: u64) -> Carried {
    let is_set = |name| view.layout().get(name).is_some_and(|field| config & field.mask() != 0);
    match (feature, is_set("mark")) {
        (Address | PhysicalAddress, false) => Carried::Noting(Note::AddressOfUnmarkedEvent),
        (Weight, true) if !is_set("thresh_sel") => Carried::No(Lack::Data),
        (_, true) => Carried::Yes,
        (_, false) => Carried::No(Lack::Data),
    }
}

/// Whether Intel's PEBS record has the feature for this event (`intel_pebs_constraints`, `get_data_src`).
fn pebs_records(feature: SampleFeature, view: &PmuView, code: u64) -> bool {
    let is = |alias| view.alias(alias).is_some_and(|alias| alias.definition.words[0] == code);
    match feature {
        _ if is("mem-loads") => true,
        Weight if is("mem-stores") => view.times_stores(),
        _ if is("mem-stores") => true,
        Weight => code == TRANSACTION_ABORTS && view.has_event("rtm_retired.aborted"),
        Address | PhysicalAddress => table_gives_address(view, code),
        _ => false,
    }
}

fn table_gives_address(view: &PmuView, code: u64) -> bool {
    // From Haswell on all retired loads and stores have one, and some tables mark only a part of them.
    if matches!(code & 0xff, 0xd0..=0xd4) {
        return view.vendor_events().next().is_none() || view.vendor_events().any(|row| row.has("address"));
    }
    view.entries_where(|words| words[0] & X86_CODE == code).any(|(entry, _)| entry.row.has("address"))
}
