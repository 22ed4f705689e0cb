//! What a machine has: PMUs, tracepoints, CPU ids and privileges. It comes from sysfs, procfs and
//! tracefs, from a copy of the PMUs' folders, or from a snapshot. Nothing here opens an event.

mod affinity;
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

pub(crate) use affinity::{allowed_cpus, is_own_thread, move_to, on_own_thread};
pub(crate) use cgroup::Cgroup;
pub use cpu_id::CpuId;
pub(crate) use description::MachineRecord;
pub use description::{Machine, MachineBuilder, Origin};
pub use host::Host;
pub use isolation::ContainerRuntime;
pub(crate) use pmu::Pmu;
pub use system::CoreId;
pub(crate) use system::System;
pub(crate) use tracefs::{NoTracefs, Tracefs, USUAL_MOUNT};
