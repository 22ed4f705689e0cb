//! Who refuses: the paranoid level, a missing capability, seccomp, a security module or tracefs.

use super::commands::{as_root, on_host};
use super::container;
use super::resources::{busy, no_descriptors};
use crate::machine::{Host, Machine, NoTracefs, USUAL_MOUNT};
use crate::probe::candidate::MAINLINE_STRICTEST;
use crate::verdict::{Capability, Cause, Remedy, Status, Verdict};

/// What Android's init sets when `security.perf_harden` is 0.
const ANDROID_UNHARDENED: i32 = 1;
const HYPERVISOR_CONSENT: &str =
    "switch on \"Enable Performance Information Collection\" for this partition, in the HMC";

/// What is known of an event that more privilege would open.
pub(crate) struct Shortfall {
    pub errno: i32,
    /// For each way that was refused, the highest paranoid level at which it would be allowed.
    pub levels: Vec<i32>,
    /// The errno with which the kernel refuses even the most harmless event, if it does.
    pub blanket_refusal: Option<i32>,
    /// Kernel mode is needed only because the event happens there.
    pub is_kernel_only: bool,
    /// Its samples are to carry physical addresses.
    pub shows_physical_addresses: bool,
    /// The highest level that the driver allows for this event, in whatever way.
    pub drivers_level: i32,
    /// One that the driver wants at any paranoid level.
    pub capability: Option<Capability>,
    pub needs_hypervisor_consent: bool,
}

pub(crate) fn lack_of_privilege(shortfall: &Shortfall, machine: &Machine, host: &Host) -> Verdict {
    if let Some(verdict) = shortfall.blanket_refusal.and_then(|errno| blanket_refusal(host, errno)) {
        return verdict;
    }
    // What is left of blanket refusals is a distribution's paranoid level.
    let is_shut_out = shortfall.blanket_refusal.is_some();
    let verdict = match (shortfall.capability, level_needed(shortfall, host)) {
        (Some(capability), _) if !host.has_right_of(capability) => missing_capability(capability, is_shut_out, host),
        (_, Some(level)) if shortfall.needs_hypervisor_consent && lacks_hypervisor_consent(machine) => {
            let mut verdict = too_paranoid(shortfall, level, host).guessed(true);
            if let Some(remedy) = &mut verdict.remedy {
                remedy.message += &format!("; some of these events also need you to {HYPERVISOR_CONSENT}");
            }
            verdict
        }
        (_, Some(level)) => too_paranoid(shortfall, level, host),
        (_, None) if shortfall.needs_hypervisor_consent => {
            Verdict::denied(Cause::Hypervisor, "the hypervisor keeps this event from the partition, even from root")
                .with_remedy(Remedy::in_words(HYPERVISOR_CONSENT))
        }
        (_, None) if shortfall.errno == libc::EPERM => {
            Verdict::unsupported(Cause::Rejected, "the kernel refuses this event even with enough privilege")
        }
        (_, None) => security_module(shortfall.errno),
    };
    verdict.answered(Some(shortfall.errno))
}

/// The highest paranoid level that would let the event open. `None` if the level is not at fault.
fn level_needed(shortfall: &Shortfall, host: &Host) -> Option<i32> {
    if host.is_privileged() {
        // CAP_PERFMON passes every check but a distribution's own.
        return shortfall.blanket_refusal.map(|_| MAINLINE_STRICTEST);
    }
    shortfall.levels.iter().copied().filter(|&level| level < level_in_force(shortfall, host)).max()
}

fn level_in_force(shortfall: &Shortfall, host: &Host) -> i32 {
    let setting = host.paranoid.unwrap_or(MAINLINE_STRICTEST);
    if shortfall.blanket_refusal.is_some() { setting } else { setting.min(MAINLINE_STRICTEST) }
}

fn lacks_hypervisor_consent(machine: &Machine) -> bool {
    machine.pmu("hv_gpci").and_then(|pmu| pmu.text("interface/collect_privileged")).is_some_and(|flag| flag == "0")
}

fn too_paranoid(shortfall: &Shortfall, level: i32, host: &Host) -> Verdict {
    let is_shut_out = shortfall.blanket_refusal.is_some();
    let setting =
        host.paranoid.map_or("perf_event_paranoid".to_owned(), |level| format!("perf_event_paranoid={level}"));
    let limit = match level {
        _ if is_shut_out => format!("{setting} on this kernel shuts out everyone without CAP_SYS_ADMIN"),
        _ if level == shortfall.drivers_level => {
            format!("{setting} forbids this event, which shows more than your own user-mode code")
        }
        1 if shortfall.shows_physical_addresses => format!("{setting} forbids seeing physical addresses"),
        1 => format!("{setting} forbids counting in kernel mode"),
        0 => format!("{setting} forbids watching a whole CPU"),
        _ => format!("{setting} forbids reading a tracepoint's records"),
    };
    let (cause, aside) = if seems_privileged_in_user_namespace(host) {
        (Cause::UserNamespace, "; capabilities within a user namespace do not count")
    } else if host.root && !host.cap_perfmon {
        (Cause::Capability, "; this process is root, but its capabilities were dropped")
    } else if host.root {
        (Cause::Capability, "")
    } else {
        (Cause::Paranoid, "")
    };
    let verdict = if shortfall.is_kernel_only && level == 1 && !is_shut_out {
        Verdict::denied(Cause::KernelOnly, format!("the event happens only in kernel mode, and {limit}{aside}"))
    } else {
        Verdict::denied(cause, format!("{limit}{aside}"))
    };
    // A way that the level allows was refused too, so lowering it may not be the whole story.
    let allowed_way_failed = shortfall.levels.iter().any(|&level| level >= level_in_force(shortfall, host));
    verdict.guessed(host.paranoid.is_none() || allowed_way_failed).with_remedy(lower_paranoid(host, level, is_shut_out))
}

fn seems_privileged_in_user_namespace(host: &Host) -> bool {
    host.user_namespace && (host.root || host.cap_perfmon || host.cap_sys_admin)
}

fn missing_capability(needed: Capability, is_shut_out: bool, host: &Host) -> Verdict {
    let message = format!("this event needs {needed}, whatever the paranoid level");
    let Some(capability) = capability_to_ask_for(host, is_shut_out || needed == Capability::SysAdmin) else {
        let message = format!("{message}, and capabilities within a user namespace do not count");
        let remedy = Remedy::in_words("run as root on the host, outside the user namespace");
        return Verdict::denied(Cause::UserNamespace, message).with_remedy(remedy);
    };
    let remedy = with_capability(Remedy::in_words(format!("run with {capability}")), capability, host);
    Verdict::denied(Cause::Capability, message).with_remedy(remedy)
}

/// `None` if no capability would count.
fn capability_to_ask_for(host: &Host, needs_sys_admin: bool) -> Option<Capability> {
    // CAP_PERFMON came with Linux 5.8.
    let is_perfmon_enough = !needs_sys_admin && host.kernel_is_at_least(5, 8);
    (!host.user_namespace).then_some(if is_perfmon_enough { Capability::Perfmon } else { Capability::SysAdmin })
}

fn with_capability(remedy: Remedy, capability: Capability, host: &Host) -> Remedy {
    // An added capability reaches only the container's root.
    container::adding(Remedy { capability: Some(capability), ..remedy }, &[capability], !host.root, host)
}

/// `is_shut_out` is that a distribution's level refuses everything, to all without CAP_SYS_ADMIN.
pub(crate) fn lower_paranoid(host: &Host, level: i32, is_shut_out: bool) -> Remedy {
    if host.android && level >= ANDROID_UNHARDENED {
        return Remedy {
            paranoid: Some(ANDROID_UNHARDENED),
            commands: vec!["adb shell setprop security.perf_harden 0".to_owned()],
            ..Remedy::in_words("switch off Android's security.perf_harden, which lowers perf_event_paranoid to 1")
        };
    }
    let mut remedy = Remedy {
        paranoid: Some(level),
        commands: vec![as_root(host, &format!("sysctl -w kernel.perf_event_paranoid={level}"))],
        ..Remedy::in_words(format!("lower perf_event_paranoid to {level}{}", on_host(host)))
    };
    match capability_to_ask_for(host, is_shut_out).filter(|&capability| !host.has_right_of(capability)) {
        Some(capability) => {
            remedy.message += &format!(", or run with {capability}");
            with_capability(remedy, capability, host)
        }
        None => remedy,
    }
}

/// Why even the most harmless event is refused. `None` if it is a distribution's paranoid level.
fn blanket_refusal(host: &Host, errno: i32) -> Option<Verdict> {
    let is_too_paranoid = host.paranoid.is_some_and(|level| level > MAINLINE_STRICTEST);
    // A kernel that has the paranoid setting has the system call.
    let has_system_call = host.paranoid.is_some();
    Some(match errno {
        libc::EACCES if is_too_paranoid && !host.has_right_of(Capability::SysAdmin) => return None,
        libc::EMFILE | libc::ENFILE => no_descriptors(errno),
        libc::EPERM | libc::EACCES if host.seccomp => seccomp(host, errno),
        libc::ENOSYS if host.seccomp && has_system_call => seccomp(host, errno),
        libc::EPERM | libc::EACCES => security_module(errno),
        _ => Verdict::unsupported(Cause::NoPerfEvents, "this kernel has no perf events")
            .answered(Some(errno))
            .guessed(errno != libc::ENOSYS),
    })
}

fn seccomp(host: &Host, errno: i32) -> Verdict {
    let remedy = container::past_seccomp(host);
    let message = "a seccomp filter stops the perf_event_open system call, whatever the paranoid level";
    Verdict::denied(Cause::Seccomp, message).answered(Some(errno)).guessed(errno == libc::EACCES).with_remedy(remedy)
}

/// `None` if the machine has no tracefs to open.
pub(crate) fn open_tracefs(problem: &NoTracefs, host: &Host) -> Option<Remedy> {
    let mount = as_root(host, &format!("mount -t tracefs nodev {USUAL_MOUNT}"));
    let share = as_root(host, &format!("mount -o remount,mode=750,gid=$(id -g) {USUAL_MOUNT}"));
    let (message, commands) = match problem {
        NoTracefs::NotInKernel | NoTracefs::NotDescribed => return None,
        NoTracefs::Forbidden(path) if path == USUAL_MOUNT => ("open tracefs to your group", vec![share]),
        _ if host.root && !host.user_namespace => ("mount tracefs", vec![mount]),
        _ => ("mount tracefs and open it to your group", vec![mount, share]),
    };
    Some(container::with_tracefs(Remedy { commands, ..Remedy::in_words(format!("{message}{}", on_host(host))) }, host))
}

/// `level` is the highest paranoid level at which the tracepoint would open, once it can be found.
pub(crate) fn no_tracefs(problem: &NoTracefs, host: &Host, level: i32, blanket: Option<i32>) -> Verdict {
    let Some(mut remedy) = open_tracefs(problem, host) else {
        return Verdict::unsupported(Cause::Tracefs, problem.to_string());
    };
    let is_too_paranoid =
        !host.is_privileged() && host.paranoid.is_some_and(|setting| setting.min(MAINLINE_STRICTEST) > level);
    if let Some(verdict) = blanket.and_then(|errno| blanket_refusal(host, errno)) {
        remedy.message.extend(verdict.remedy.iter().flat_map(|other| [", and ", &other.message]));
    } else if blanket.is_some() || is_too_paranoid {
        let level = if host.is_privileged() { MAINLINE_STRICTEST } else { level };
        let mut lower = lower_paranoid(host, level, blanket.is_some());
        remedy.message.extend(["; besides that, ", &lower.message]);
        remedy.commands.append(&mut lower.commands);
        if lower.pod_settings.is_empty() {
            remedy.pod_settings.clear();
        }
        remedy.pod_settings.append(&mut lower.pod_settings);
        let flags = remedy.container_flag.zip(lower.container_flag);
        remedy.container_flag = flags.map(|(volume, capability)| format!("{volume} {capability}"));
        (remedy.paranoid, remedy.capability) = (lower.paranoid, lower.capability);
    }
    Verdict::denied(Cause::Tracefs, problem.to_string()).with_remedy(remedy)
}

/// The kernel lets one watch only a process that one could debug (`perf_check_permission`).
fn other_users_process(errno: i32, host: &Host) -> Verdict {
    if host.is_privileged() {
        return security_module(errno);
    }
    let remedy = match capability_to_ask_for(host, false) {
        Some(capability) => with_capability(
            Remedy::in_words(format!("run as the process's user, or with {capability}")),
            capability,
            host,
        ),
        None => Remedy::in_words("run as the process's user, outside the user namespace"),
    };
    Verdict::denied(Cause::Capability, "this user may not watch that process").answered(Some(errno)).with_remedy(remedy)
}

fn security_module(errno: i32) -> Verdict {
    let message = "the settings allow this event, so a security module such as SELinux refuses it";
    let remedy = Remedy::in_words("look in the audit log for the denial, and have the policy allow perf events");
    Verdict::denied(Cause::SecurityModule, message).answered(Some(errno)).guessed(true).with_remedy(remedy)
}

/// For an open that fails although the probe has just found the same attr to work.
pub(crate) fn late_refusal(errno: i32, is_for_other_process: bool, host: &Host) -> Verdict {
    match errno {
        libc::EACCES | libc::EPERM if is_for_other_process => other_users_process(errno, host),
        libc::EMFILE | libc::ENFILE => no_descriptors(errno),
        libc::EBUSY | libc::ENOSPC | libc::EAGAIN => busy().answered(Some(errno)),
        libc::ECHILD => Verdict::refused(
            Status::Busy,
            Cause::Busy,
            "the process starts threads faster than a group can be opened on it",
        )
        .answered(Some(errno))
        .with_remedy(Remedy::in_words("count the events without braces")),
        libc::ESRCH => Verdict::unsupported(Cause::Rejected, "the process or thread has exited").answered(Some(errno)),
        _ => Verdict::unsupported(Cause::Rejected, "the event opens on its own, but not as it is needed here")
            .answered(Some(errno)),
    }
}
