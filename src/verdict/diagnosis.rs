//! What `doctor` finds out about a machine.

use serde::{Deserialize, Serialize};

use super::outcome::{Cause, Remedy, Verdict};
use crate::text::display_as_serialized;

/// The state of profiling on a machine, for this user.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The things that profilers do, each tried with a typical event.
    pub abilities: Vec<Ability>,
    /// How many events can be counted, tracepoints included.
    pub usable: usize,
    /// How many events the machine and its CPU's tables have, less tracepoints that cannot be read.
    pub events: usize,
    /// The events that are not usable, by cause, the commonest first.
    pub problems: Vec<Problem>,
    /// What would help: the paranoid levels from the least privilege to the most, and the rest by what they unlock.
    pub fixes: Vec<Fix>,
    /// The general-purpose counters of each core type.
    pub counters: Vec<FreeCounters>,
    /// What the hypervisor lets through. `None` on bare metal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtual_machine: Option<VirtualMachine>,
}

/// What a virtual machine has of its CPU's monitoring hardware.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct VirtualMachine {
    /// How many of the core's events the hypervisor lets count, whether or not this user may open them.
    pub passed: usize,
    /// How many it keeps from counting.
    pub filtered: usize,
    /// For how many there was [no telling](Verdict::may_be_filtered).
    pub unknown: usize,
    /// What it leaves out whole.
    pub missing: Vec<MissingFacility>,
    /// What would help, if anything is filtered or missing.
    pub remedy: Option<Remedy>,
}

/// Something that the CPU has on bare metal, and the virtual machine lacks.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MissingFacility {
    /// Which it is.
    pub name: Facility,
    /// What it is, in words.
    pub description: String,
}

/// A part of a CPU's monitoring hardware that a hypervisor may leave out whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Facility {
    /// The core PMU.
    CorePmu,
    /// Intel's register of top-down shares.
    TopDownRegister,
    /// Intel's precise sampling.
    Pebs,
    /// AMD's precise sampling.
    Ibs,
    /// Intel's last branch records.
    BranchRecords,
    /// The uncore PMUs.
    Uncore,
    /// The energy counters.
    Energy,
    /// One that a later release wrote in a snapshot.
    #[serde(other)]
    Unknown,
}

/// The things that profilers do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AbilityKind {
    /// Sampling one's own processes.
    OwnProcesses,
    /// Including kernel mode.
    KernelMode,
    /// Watching whole CPUs.
    WholeCpus,
    /// Counting hardware events.
    HardwareCounting,
    /// Sampling hardware events.
    HardwareSampling,
    /// Counting tracepoints.
    TracepointCounting,
    /// Recording tracepoints.
    TracepointSampling,
    /// One that a later release wrote in a snapshot.
    #[serde(other)]
    Unknown,
}

display_as_serialized!(AbilityKind Facility);

/// Something that a profiler does, and whether it can be done.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ability {
    /// Which it is.
    pub name: AbilityKind,
    /// What it is, in words.
    pub description: String,
    /// The verdict on a typical event.
    pub probe: Verdict,
}

/// Events that are not usable for one reason.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// The cause that they share.
    pub code: Cause,
    /// How many there are.
    pub events: usize,
    /// The first of them.
    pub example: String,
    /// Its reason, in words.
    pub message: String,
}

/// A change, and what it would gain.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fix {
    /// The change.
    #[serde(flatten)]
    pub remedy: Remedy,
    /// How many more events it makes usable. `None` for opening tracefs, until which they cannot be numbered.
    pub unlocks: Option<usize>,
    /// The abilities that it gives. For tracepoints that takes tracefs too.
    pub abilities: Vec<AbilityKind>,
}

/// The general-purpose counters of one core type.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FreeCounters {
    /// The core PMU.
    pub pmu: String,
    /// How many events ran together when tried. `None` if that could not be measured.
    pub free: Option<usize>,
    /// How many it has: on x86 as many as open together, and elsewhere what the tables say.
    pub total: Option<u32>,
}

impl FreeCounters {
    /// Whether something may be holding one: fewer ran than there are, or the total is not known.
    pub fn may_be_short(&self) -> bool {
        self.free.is_some_and(|free| self.total.is_none_or(|total| free < total as usize))
    }
}
