//! What a machine has: PMUs, tracepoints, CPU ids and privileges. It comes from sysfs, procfs and
//! tracefs, from a copy of the PMUs' folders, or from a snapshot. Nothing here opens an event.

mod cgroup;
mod constants;
mod cpu_id;
mod description;
mod folder;
mod host;
mod isolation;
mod pmu;
mod system;
mod tracefs;

pub(crate) use cgroup::Cgroup;
pub use cpu_id::CpuId;
pub(crate) use description::MachineRecord;
pub use description::{Machine, MachineBuilder, Origin};
pub use host::Host;
pub use isolation::ContainerRuntime;
pub(crate) use pmu::Pmu;
pub use system::CoreId;
pub(crate) use system::{System, allowed_cpus};
pub(crate) use tracefs::{NoTracefs, Tracefs, USUAL_MOUNT};
