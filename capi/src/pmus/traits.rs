//! What libpfm says of a PMU besides its events.

use lspmu::internal::{PmuOutline, Vendor};
use lspmu::report::PmuKind;

use crate::modifiers::{Interface, Levels, Modifier};

/// libpfm's `pfm_pmu_type_t`.
#[derive(Clone, Copy, PartialEq)]
pub enum PmuType {
    Core = 1,
    Uncore = 2,
    /// libpfm has it for the kernel's own events. Here it is also for other PMUs that tell user mode from the kernel.
    Generic = 3,
}

/// How the PMU's control register differs from `config`.
#[derive(Clone, Copy, PartialEq)]
pub enum Register {
    Intel,
    Amd,
    Arm,
    /// It does not.
    Plain,
}

#[derive(Clone, Copy)]
pub struct Traits {
    pub kind: PmuType,
    pub counters: i32,
    pub fixed_counters: i32,
    /// The most register values that one event takes.
    pub most_codes: i32,
    /// The privilege levels that it can leave out.
    pub levels: Levels,
    pub register: Register,
    pub takes_period: bool,
    /// It can leave out no mode, and libpfm's full name lists each as counted.
    pub lists_modes: bool,
}

/// `config` to `config4`.
const CONFIG_WORDS: i32 = 5;

/// Every core has at least this many general counters.
const FEWEST_CORE_COUNTERS: u32 = 2;

impl Traits {
    /// For the kernel's own events.
    pub fn generic(levels: Levels) -> Self {
        Self {
            kind: PmuType::Generic,
            counters: 0,
            fixed_counters: 0,
            most_codes: 1,
            levels,
            register: Register::Plain,
            takes_period: true,
            lists_modes: false,
        }
    }

    /// For names that stand for the events of any PMU.
    pub fn of_any_pmu(levels: Levels) -> Self {
        Self { most_codes: CONFIG_WORDS, ..Self::generic(levels) }
    }

    /// For a PMU that libpfm does not know. A core is like those that libpfm has from the same vendor.
    pub fn of(pmu: &PmuOutline) -> Self {
        let (register, levels) = match pmu.vendor().filter(|_| pmu.is_core()) {
            Some(Vendor::Intel) => (Register::Intel, Levels::USER_AND_KERNEL),
            Some(Vendor::Amd) => (Register::Amd, Levels::ALL),
            Some(Vendor::Arm) => (Register::Arm, Levels::ALL),
            _ if pmu.takes_exclude_bits() => (Register::Plain, Levels::ALL),
            _ => (Register::Plain, Levels::NONE),
        };
        let kind = match pmu.kind() {
            PmuKind::Core => PmuType::Core,
            // PAPI sets exclude bits on the events of every other type, and `msr` and IBS would refuse them.
            _ if levels == Levels::NONE => PmuType::Uncore,
            _ => PmuType::Generic,
        };
        let count = |counters: Option<u32>| counters.and_then(|count| count.try_into().ok()).unwrap_or(0);
        let (counters, fixed) = pmu.counters();
        Self {
            kind,
            // PAPI samples nothing on a core that has no counters.
            counters: count(counters.or(pmu.is_core().then_some(FEWEST_CORE_COUNTERS))),
            fixed_counters: count(fixed),
            most_codes: CONFIG_WORDS,
            levels,
            register,
            takes_period: pmu.kind() != PmuKind::Uncore,
            lists_modes: false,
        }
    }

    /// Whether a modifier that it does not [offer](Self::offers) is in the full name all the same.
    pub fn only_lists(&self, modifier: Modifier, interface: Interface) -> bool {
        self.lists_modes && interface != Interface::Registers && modifier.other_mode().is_some()
    }

    /// Whether the PMU's events take a modifier in this interface.
    pub fn offers(&self, modifier: Modifier, interface: Interface) -> bool {
        let has_levels = self.levels != Levels::NONE;
        let has_hypervisor = self.levels.has(Levels::HYPERVISOR);
        match (modifier, interface) {
            (Modifier::AmdGuest, _) => self.register == Register::Amd && has_hypervisor,
            (Modifier::ArmHypervisor, _) => self.register == Register::Arm && interface == Interface::Registers,
            (Modifier::User | Modifier::Kernel, Interface::Registers) => has_levels && self.register != Register::Plain,
            (Modifier::Hypervisor, Interface::Registers) => self.register == Register::Amd && has_hypervisor,
            (_, Interface::Registers) => false,
            (Modifier::User | Modifier::Kernel | Modifier::Guest | Modifier::Host, _) => has_levels,
            (Modifier::Hypervisor, _) => has_hypervisor,
            (_, Interface::Perf) => false,
            (Modifier::Period | Modifier::Frequency, _) => self.takes_period,
            (Modifier::Precise, _) => {
                self.kind != PmuType::Uncore && !matches!(self.register, Register::Amd | Register::Arm)
            }
            (Modifier::HardwareSampling, _) => has_levels && self.register == Register::Intel,
            (Modifier::Exclusive | Modifier::Cpu | Modifier::Pinned, _) => true,
        }
    }
}
