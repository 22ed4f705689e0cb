//! The parts of a CPU's monitoring hardware that a hypervisor may leave out whole.

use super::kind::PmuKind;
use super::set::PmuSet;
use super::view::PmuView;
use crate::vendor::Vendor;
use crate::verdict::Facility;

impl Facility {
    pub(crate) const ALL: [Self; 7] =
        [Self::CorePmu, Self::TopDownRegister, Self::Pebs, Self::Ibs, Self::BranchRecords, Self::Uncore, Self::Energy];

    /// The one without which the driver does not list an event of this lower-case name.
    pub(crate) fn behind_alias(name: &str) -> Option<Self> {
        match name {
            "slots"
            | "topdown-retiring"
            | "topdown-bad-spec"
            | "topdown-fe-bound"
            | "topdown-be-bound"
            | "topdown-heavy-ops"
            | "topdown-br-mispredict"
            | "topdown-fetch-lat"
            | "topdown-mem-bound" => Some(Self::TopDownRegister),
            "mem-loads" | "mem-stores" => Some(Self::Pebs),
            _ => None,
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::CorePmu => "the core PMU",
            Self::TopDownRegister => "the top-down register",
            Self::Pebs => "precise sampling (PEBS)",
            Self::Ibs => "precise sampling (IBS)",
            Self::BranchRecords => "branch records (LBR)",
            Self::Uncore => "the uncore PMUs",
            Self::Energy => "the energy counters",
            Self::Unknown => "a facility",
        }
    }

    /// As in "it needs ...".
    pub(crate) fn as_lacking(self) -> String {
        format!("{}, which this virtual machine lacks", self.description())
    }
}

impl PmuView {
    /// Whether it is a core that the tables give a top-down register, and sysfs does not.
    pub(crate) fn lacks_top_down_register(&self) -> bool {
        self.sysfs().is_some() && self.vendor_event("topdown.slots").is_some() && self.alias("slots").is_none()
    }

    pub(crate) fn lacks_pebs(&self) -> bool {
        self.is_from(Vendor::Intel) && self.capability("max_precise").is_some_and(|level| level == "0")
    }

    /// The text of a file in the PMU's `caps` folder.
    pub(crate) fn capability(&self, name: &str) -> Option<String> {
        self.sysfs()?.text(&format!("caps/{name}"))
    }
}

impl PmuSet {
    /// Whether the machine is virtual, and lacks what its CPU has on bare metal.
    pub fn is_hidden(&self, facility: Facility) -> bool {
        if !self.machine.is_virtual() {
            return false;
        }
        let present = || self.views().iter().filter(|view| view.sysfs().is_some());
        let cores = || present().filter(|view| view.is_core);
        let is_energy = |view: &PmuView| view.name.starts_with("power");
        match facility {
            Facility::Unknown => false,
            Facility::CorePmu => cores().next().is_none(),
            Facility::TopDownRegister => cores().any(|core| core.lacks_top_down_register()),
            Facility::Pebs => cores().any(|core| core.lacks_pebs()),
            Facility::Ibs => cores().any(|core| core.is_from(Vendor::Amd)) && self.machine.pmu("ibs_op").is_none(),
            Facility::BranchRecords => cores().any(|core| {
                core.is_from(Vendor::Intel) && core.capability("branches").is_none_or(|depth| depth == "0")
            }),
            Facility::Uncore => {
                matches!(self.vendor(), Some(Vendor::Intel | Vendor::Amd | Vendor::Arm))
                    && !present().any(|view| view.kind() == PmuKind::Uncore && !is_energy(view))
            }
            Facility::Energy => {
                matches!(self.vendor(), Some(Vendor::Intel | Vendor::Amd))
                    && !present().any(|view| is_energy(view) && view.alias("energy-pkg").is_some())
            }
        }
    }
}
