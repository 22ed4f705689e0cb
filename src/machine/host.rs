//! The kernel's settings and this process's privileges: what explains a refusal.

use rustix::thread::CapabilitySet;
use serde::{Deserialize, Serialize};

use super::affinity::allowed_cpus;
use super::cpu_id::CpuInfo;
use super::isolation::{self, ContainerRuntime};
use super::system::System;
use crate::cpu_list::CpuList;
use crate::verdict::Capability;

/// The kernel and the privileges that marks hold for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Host {
    /// The processor's marketing name, where the kernel gives one.
    pub cpu_name: Option<String>,
    /// The kernel's release, as `uname -r` prints it.
    pub kernel: String,
    /// The CPUs that are online.
    pub online_cpus: CpuList,
    /// The CPUs that are present, but switched off.
    pub offline_cpus: CpuList,
    /// `kernel.perf_event_paranoid`. `None` if it cannot be read.
    pub paranoid: Option<i32>,
    /// Whether the NMI watchdog is on. `None` if it cannot be read.
    pub nmi_watchdog: Option<bool>,
    /// Whether the effective user is root, in its own user namespace.
    pub root: bool,
    /// Whether the process has `CAP_PERFMON`, in its own user namespace.
    pub cap_perfmon: bool,
    /// Whether the process has `CAP_SYS_ADMIN`, in its own user namespace.
    pub cap_sys_admin: bool,
    /// Whether it is in a user namespace, where capabilities do not count for perf events.
    pub user_namespace: bool,
    /// Whether a seccomp filter is installed.
    pub seccomp: bool,
    /// Whether it seems to run in a container.
    pub container: bool,
    /// What runs the container. `None` outside one, or if a snapshot does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_runtime: Option<ContainerRuntime>,
    /// Whether the system is Android.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub android: bool,
    /// Whether the machine says that it is virtual.
    pub virtual_machine: bool,
}

impl Host {
    pub(super) fn read(system: &System, cpu: &CpuInfo) -> Self {
        let capabilities = rustix::thread::capabilities(None).map_or(CapabilitySet::empty(), |sets| sets.effective);
        let status = system.text("proc/thread-self/status").unwrap_or_default();
        let online_cpus = system.cpu_list("online").unwrap_or_else(allowed_cpus);
        let present_cpus = system.cpu_list("present").unwrap_or_default();
        let container_runtime = isolation::container_runtime(system);
        Self {
            cpu_name: cpu.name.clone(),
            kernel: rustix::system::uname().release().to_string_lossy().into_owned(),
            offline_cpus: present_cpus.iter().filter(|&cpu| !online_cpus.contains(cpu)).collect(),
            online_cpus,
            paranoid: system.text("proc/sys/kernel/perf_event_paranoid").and_then(|level| level.parse().ok()),
            nmi_watchdog: system.text("proc/sys/kernel/nmi_watchdog").map(|value| value != "0"),
            root: rustix::process::geteuid().is_root(),
            cap_perfmon: capabilities.contains(CapabilitySet::PERFMON),
            cap_sys_admin: capabilities.contains(CapabilitySet::SYS_ADMIN),
            user_namespace: isolation::is_in_user_namespace(system),
            seccomp: status.lines().any(|line| line.split_whitespace().eq(["Seccomp:", "2"])),
            container: container_runtime.is_some(),
            container_runtime,
            android: system.path("system/build.prop").exists(),
            virtual_machine: isolation::is_virtual(system, cpu),
        }
    }

    /// Whether paranoid levels up to 2 do not apply to this process.
    pub fn is_privileged(&self) -> bool {
        self.has_right_of(Capability::Perfmon)
    }

    /// Whether the kernel grants what `capability` stands for. `CAP_SYS_ADMIN` includes `CAP_PERFMON`.
    pub(crate) fn has_right_of(&self, capability: Capability) -> bool {
        !self.user_namespace && (self.cap_sys_admin || self.cap_perfmon && capability == Capability::Perfmon)
    }

    /// Who the marks hold for, in a few words: `root`, `an ordinary user` and the like.
    pub fn privilege(&self) -> &'static str {
        match (self.user_namespace, self.root, self.cap_sys_admin, self.cap_perfmon) {
            (true, true, ..) => "root in a user namespace",
            (true, false, ..) => "a user in a user namespace",
            (_, true, true, _) => "root",
            (_, false, true, _) => "a user with CAP_SYS_ADMIN",
            (_, true, _, true) => "root with CAP_PERFMON only",
            (_, false, _, true) => "a user with CAP_PERFMON",
            (_, true, ..) => "root without CAP_PERFMON",
            _ => "an ordinary user",
        }
    }

    pub(crate) fn is_wsl(&self) -> bool {
        self.kernel.to_ascii_lowercase().contains("microsoft")
    }

    pub(crate) fn kernel_is_at_least(&self, major: u32, minor: u32) -> bool {
        let mut numbers = self.kernel.split(|c: char| !c.is_ascii_digit()).map(|part| part.parse().unwrap_or(0));
        (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) >= (major, minor)
    }
}
