//! What each driver takes and refuses, and what opening its events does to the machine.
//!
//! [`DRIVERS`] has a row for each PMU that differs from the usual one of its kind. The rules that
//! depend on the event follow it. Each names the function of Linux 7.3 that it comes from.

use Support::{Doubtful, No, Yes};

use super::view::PmuView;
use crate::attr::{Attr, TYPE_HARDWARE};
use crate::machine::{Host, Machine};
use crate::verdict::Capability;

/// Whether a driver takes some way of opening an event. Of several answers, the greatest decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Support {
    Yes,
    /// It is tried, but no remedy counts on it.
    Doubtful,
    /// It is never tried, since some drivers log the attempt, and a few accept it and mislead.
    No,
}

/// What an open does besides opening. Even a refused one does it, since the driver is asked first.
/// The text ends the sentence "It is not opened, since an open ...".
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hazard {
    /// A listing does not open it. A check of that very event does.
    Noisy(&'static str),
    /// No probe opens it. Counting it does, if it can count.
    Harmful(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Quirks {
    pub follows_tasks: Support,
    pub watches_cpus: Support,
    /// Whether its count means anything.
    pub counts: Support,
    pub samples: Support,
    /// Whether it can leave out user or kernel mode.
    pub tells_modes: Support,
    /// The config2 bit with which it leaves a mode out in software, having no other way.
    pub software_filter: u64,
    /// It writes to an AUX buffer, and is not scheduled without one.
    pub traces: bool,
    /// What it has to tell is in `PERF_SAMPLE_RAW`.
    pub has_raw_samples: bool,
    /// It needs no counter, so it can be in a group with the events of any one other PMU.
    pub joins_any_group: bool,
    /// Its samples say nothing unless the precise level is above 0.
    pub needs_precise: bool,
    /// The highest paranoid level at which an ordinary user can open it in any way.
    pub highest_paranoid: i32,
    /// No paranoid level does in place of this.
    pub needs_capability: Option<Capability>,
    /// POWER's hypervisor can refuse it even to root.
    pub needs_hypervisor_consent: bool,
    pub hazard: Option<Hazard>,
}

const CORE: Quirks = Quirks {
    follows_tasks: Yes,
    watches_cpus: Yes,
    counts: Yes,
    samples: Yes,
    tells_modes: Yes,
    software_filter: 0,
    traces: false,
    has_raw_samples: false,
    joins_any_group: false,
    needs_precise: false,
    highest_paranoid: 2,
    needs_capability: None,
    needs_hypervisor_consent: false,
    hazard: None,
};
const SOFTWARE: Quirks = Quirks { joins_any_group: true, ..CORE };
/// Every PMU with a `cpumask` is like this, but for those in [`DRIVERS`].
const UNCORE: Quirks = Quirks { follows_tasks: No, samples: No, tells_modes: No, ..CORE };
/// A PMU with no `cpumask` that is not known here. Only the kernel can tell what it does.
const UNKNOWN: Quirks = Quirks { samples: Doubtful, tells_modes: Doubtful, ..SOFTWARE };
const TRACE: Quirks = Quirks { counts: No, traces: true, ..SOFTWARE };
/// A register that is read whenever the task is switched in or out.
const REGISTER: Quirks = Quirks { samples: No, tells_modes: No, ..SOFTWARE };
const PERFMON: Option<Capability> = Some(Capability::Perfmon);

/// By how the PMU's name starts.
const DRIVERS: [(&str, Quirks); 22] = [
    ("msr", REGISTER),
    ("vpa_pmu", REGISTER),
    ("intel_pt", TRACE),
    // Its records have kernel addresses, whatever is excluded (`bts_event_init`).
    ("intel_bts", Quirks { highest_paranoid: 1, ..TRACE }),
    ("cs_etm", TRACE),
    // Its `cpumask` only says which cores have it.
    ("arm_spe", TRACE),
    ("hisi_ptt", Quirks { follows_tasks: No, tells_modes: No, ..TRACE }),
    // It has no mode that only counts (`perf_ibs_init`). `ibs_quirks` adds what differs by kernel.
    ("ibs_", Quirks { counts: No, ..CORE }),
    ("kprobe", Quirks { needs_capability: PERFMON, ..SOFTWARE }),
    // `perf_uprobe_event_init`
    ("uprobe", Quirks { needs_capability: Some(Capability::SysAdmin), ..SOFTWARE }),
    // It has no `cpumask`, and accepts a period that it never acts on (`amdgpu_perf_event_init`).
    ("amdgpu", UNCORE),
    // `thread_imc_event_init` and `trace_imc_event_init`
    ("thread_imc", Quirks { watches_cpus: No, samples: No, tells_modes: No, needs_capability: PERFMON, ..CORE }),
    ("trace_imc", Quirks { counts: No, tells_modes: No, needs_capability: PERFMON, ..CORE }),
    // `h_24x7_event_init` and `h_gpci_event_init`
    ("hv_24x7", Quirks { needs_hypervisor_consent: true, ..UNCORE }),
    ("hv_gpci", Quirks { needs_hypervisor_consent: true, ..UNCORE }),
    // `vpa_dtl_mem_alloc` stores a buffer for the event's CPU, unchecked, and over any that is in use.
    (
        "vpa_dtl",
        Quirks {
            follows_tasks: No,
            tells_modes: No,
            needs_capability: PERFMON,
            hazard: Some(Hazard::Harmful("can corrupt the kernel's memory")),
            ..TRACE
        },
    ),
    // `ali_drw_pmu_event_init`
    ("ali_drw", Quirks { hazard: Some(Hazard::Harmful("resets the counters of whoever is using the PMU")), ..UNCORE }),
    // `hns3_pmu_select_filter_mode`
    (
        "hns3_pmu",
        Quirks {
            hazard: Some(Hazard::Noisy("that lacks a filter, such as global=1, is logged as an error")),
            ..UNCORE
        },
    ),
    // `xe_pmu_event_init`
    ("xe_", Quirks { hazard: Some(Hazard::Noisy("wakes the GPU if it is suspended")), ..UNCORE }),
    ("cpum_sf", Quirks { counts: No, ..CORE }),
    // It writes whole sets of counters to its samples, and has no count (`cfdiag_event_init`).
    ("cpum_cf_diag", Quirks { counts: No, tells_modes: No, has_raw_samples: true, ..SOFTWARE }),
    ("cpum_cf", Quirks { samples: No, tells_modes: No, ..CORE }),
];

/// Fields that show more than one's own task, with the highest paranoid level that allows each. `any`
/// counts the core's other thread (`intel_pmu_hw_config`), and the others record physical addresses
/// and times (`arm_spe_pmu_event_init`).
const PRIVILEGED_FIELDS: [(&str, i32); 3] = [("any", 0), ("pa_enable", 1), ("pct_enable", 1)];

/// The event and unit mask in an x86 config.
const X86_CODE: u64 = 0xffff;
/// From Haswell to Ice Lake `mem-stores` is this ordinary event.
const ALL_STORES: u64 = 0x82d0;
const PRECISE_STORES: u64 = 0x02cd;
/// The codes for load latency: Nehalem's, that of the later big cores, and Atom's.
const LOAD_LATENCY: [u64; 3] = [0x100b, 0x01cd, 0x05d0];
const AMD_CYCLES: u64 = 0x76;
const LOAD_HELPER: &str = "mem-loads-aux";
const SLOTS: u64 = 0x400;
/// IBM Z's cycles and instructions, and the two counters that have their user-mode parts.
const Z_BASIC_COUNTERS: [u64; 4] = [0, 1, 32, 33];

impl PmuView {
    /// What holds for all of the PMU's events.
    pub(crate) fn quirks(&self) -> Quirks {
        match *self.driver_row.get_or_init(|| DRIVERS.iter().position(|(start, _)| self.name.starts_with(start))) {
            Some(row) => DRIVERS[row].1,
            None if self.is_core => CORE,
            None if ["software", "tracepoint", "breakpoint"].contains(&self.name.as_str()) => SOFTWARE,
            // Those with these names all have a `cpumask`, so it need not be read.
            None if ["uncore_", "cstate_", "amd_df", "amd_l3", "amd_umc"]
                .iter()
                .any(|start| self.name.starts_with(start)) =>
            {
                UNCORE
            }
            None if self.cpus().is_some() || self.sysfs().is_none() => UNCORE,
            None => UNKNOWN,
        }
    }

    /// Whether `attr` is one of Intel's top-down shares, which the CPU works out from `slots`. They
    /// cannot sample, and open only in a group that `slots` leads (`intel_pmu_hw_config`).
    pub(crate) fn is_top_down_share(&self, attr: &Attr) -> bool {
        is_code_of_share(attr) && self.has_slots_for(attr)
    }

    /// Whether `attr` is `slots` or a share of it, on a core whose driver has found no register for them.
    pub(crate) fn needs_missing_top_down_register(&self, attr: &Attr) -> bool {
        (attr.config & X86_CODE == SLOTS || is_code_of_share(attr))
            && attr.generic_hardware().is_none()
            && self.lacks_top_down_register()
    }

    pub(crate) fn is_slots(&self, attr: &Attr) -> bool {
        attr.config == SLOTS && self.has_slots_for(attr)
    }

    fn has_slots_for(&self, attr: &Attr) -> bool {
        self.is_core && attr.generic_hardware().is_none() && self.alias("slots").is_some()
    }

    /// Whether `attr` is an event that a RISC-V machine's firmware counts, in software (`pmu_sbi_event_map`).
    pub(crate) fn is_firmware_event(&self, attr: &Attr) -> bool {
        self.is_riscv_core() && attr.generic_hardware().is_none() && attr.config >> 63 == 1
    }

    /// The name of a leader that [`leader_for`](Self::leader_for) gave.
    pub(crate) fn name_of_leader(&self, leader: &Attr) -> &'static str {
        if self.is_slots(leader) { "slots" } else { LOAD_HELPER }
    }

    pub(crate) fn is_load_helper(&self, attr: &Attr) -> bool {
        self.has_code_of(LOAD_HELPER, attr)
    }

    /// Whether `mem-stores` records a latency: on the small cores, and on the big ones from Golden Cove on.
    pub(crate) fn times_stores(&self) -> bool {
        match self.alias("mem-stores").map(|stores| stores.definition.words[0]) {
            None | Some(ALL_STORES) => false,
            // Sandy Bridge and Ivy Bridge have the same code for stores that are not timed.
            Some(PRECISE_STORES) => self.alias("slots").is_some(),
            Some(_) => true,
        }
    }

    /// The bit of `config1` that an event needs for its own thread to read its counter. Arm's driver has one, which
    /// takes a setting too, and which it may refuse beside `long` (`__armv8_pmuv3_map_event`).
    pub(crate) fn register_access_for(&self, attr: &Attr, machine: &Machine) -> u64 {
        let is_allowed =
            || machine.system.text("proc/sys/kernel/perf_user_access").is_some_and(|setting| setting == "1");
        let mask_of = |name| self.layout().get(name).map_or(0, |field| field.mask());
        if self.has_pmuv3_name() && attr.config1 & mask_of("long") == 0 && is_allowed() { mask_of("rdpmc") } else { 0 }
    }

    /// The event that must lead `attr`'s group.
    pub(crate) fn leader_for(&self, attr: &Attr) -> Option<Attr> {
        let name = if self.is_top_down_share(attr) {
            "slots"
        } else if attr.precise_ip > 0 && self.has_code_of("mem-loads", attr) {
            // A core that has this alias records its loads wrongly without it (`intel_pmu_hw_config`).
            LOAD_HELPER
        } else {
            return None;
        };
        Some(Attr::new(attr.type_id, self.alias(name)?.definition.words).with_modes_of(attr))
    }

    /// Whether `attr` could use the counter of the NMI watchdog, which counts cycles.
    pub(crate) fn competes_with_watchdog(&self, attr: &Attr) -> bool {
        let is_cycles = attr.generic_hardware() == Some((TYPE_HARDWARE, 0)) || self.has_code_of("cpu-cycles", attr);
        self.is_core && is_cycles || self.counts_cycles_on_general_counter()
    }

    /// AMD's cores have no counter that is only for cycles. Intel's and Arm's have one.
    pub(crate) fn counts_cycles_on_general_counter(&self) -> bool {
        self.is_x86_core() && self.alias("cpu-cycles").is_some_and(|cycles| cycles.definition.words[0] == AMD_CYCLES)
    }

    fn has_code_of(&self, alias: &str, attr: &Attr) -> bool {
        attr.generic_hardware().is_none()
            && self.alias(alias).is_some_and(|alias| alias.definition.words[0] == attr.config & X86_CODE)
    }

    /// These open at precise level 0, but only above it does the driver set up the recording of
    /// loads or stores (`intel_pebs_constraints`).
    fn is_memory_latency(&self, attr: &Attr) -> bool {
        // The driver hides the aliases where there is no PEBS, as in most virtual machines.
        let code = attr.config & X86_CODE;
        let of_aliases = self.memory_latency_codes.get_or_init(|| {
            let code_of = |alias| self.alias(alias).map(|alias| alias.definition.words[0]);
            [code_of("mem-loads"), code_of("mem-stores").filter(|&code| code != ALL_STORES)]
        });
        LOAD_LATENCY.contains(&code) && attr.config1 != 0
            || attr.generic_hardware().is_none() && of_aliases.contains(&Some(code))
    }

    /// The highest paranoid level that allows every field that `attr` sets.
    fn highest_paranoid_for_fields(&self, attr: &Attr) -> Option<i32> {
        let own = |&(name, level): &(&str, i32)| Some((self.layout().get(name)?.clone(), level));
        if attr.generic_hardware().is_some() {
            return None;
        }
        let fields = self.privileged_fields.get_or_init(|| PRIVILEGED_FIELDS.iter().filter_map(own).collect());
        fields.iter().filter(|(field, _)| field.value_in(&attr.words()) != 0).map(|(_, level)| *level).min()
    }
}

fn is_code_of_share(attr: &Attr) -> bool {
    matches!(attr.config & X86_CODE, 0x8000 | 0x8100 | 0x8200 | 0x8300 | 0x8400 | 0x8500 | 0x8600 | 0x8700)
}

impl Quirks {
    /// What holds for one event. `view` is `None` for a PMU that needs no sysfs, such as `software`.
    pub fn of(view: Option<&PmuView>, attr: &Attr, machine: &Machine, host: &Host) -> Self {
        let Some(view) = view else {
            // `hw_breakpoint_parse`
            return Self {
                needs_capability: attr.watches_kernel_address().then_some(Capability::SysAdmin),
                ..SOFTWARE
            };
        };
        let mut usual = view.quirks();
        if usual.follows_tasks != No {
            usual.highest_paranoid = view.highest_paranoid_for_fields(attr).unwrap_or(usual.highest_paranoid);
        }
        if view.name.starts_with("ibs_") {
            return ibs_quirks(&view.name, machine, host).unwrap_or(usual);
        }
        if !view.is_core {
            return usual;
        }
        // AMD's driver hands a precise event to IBS (`forward_event_to_ibs`).
        if attr.precise_ip > 0
            && let Some(ibs) = ibs_quirks("ibs_op", machine, host)
        {
            return ibs;
        }
        if view.is_x86_core() {
            return Self {
                samples: if view.is_top_down_share(attr) { No } else { Yes },
                needs_precise: view.is_memory_latency(attr),
                ..usual
            };
        }
        // s390 has counters of their own for user mode, and samples cycles with another PMU (`cpumf_pmu_event_init`).
        if view.name == "cpum_cf" && attr.is(TYPE_HARDWARE) {
            return Self { samples: Doubtful, ..CORE };
        }
        // The PMU's own type gets the same for those counters, and `PERF_TYPE_RAW` does not (`cpumf_pmu_event_type`).
        if view.name == "cpum_cf" && attr.type_id == view.type_id() && Z_BASIC_COUNTERS.contains(&attr.config) {
            return Self { tells_modes: Yes, ..usual };
        }
        // A few vendors' cores do both without the extension (`pmu_sbi_setup_irqs`).
        if machine.lacks_sscofpmf() {
            return Self { samples: Doubtful, tells_modes: Doubtful, ..usual };
        }
        usual
    }
}

/// IBS follows a task from Linux 6.2 on, and leaves out a mode where it has `swfilt` (`perf_ibs_init`).
fn ibs_quirks(pmu: &str, machine: &Machine, host: &Host) -> Option<Quirks> {
    let filter = machine.pmu(pmu)?.layout().get("swfilt");
    Some(Quirks {
        follows_tasks: if host.kernel_is_at_least(6, 2) { Yes } else { Doubtful },
        counts: No,
        tells_modes: if filter.is_some() { Yes } else { Doubtful },
        software_filter: filter.map_or(0, |field| field.mask()),
        ..CORE
    })
}
