//! What an event needs and cannot get just now: a counter, a descriptor or a CPU.

use super::commands::{as_root, on_host};
use crate::cpu_list::CpuList;
use crate::machine::{Host, Machine};
use crate::verdict::{Cause, Remedy, Status, Verdict};

pub(crate) fn busy() -> Verdict {
    Verdict::refused(Status::Busy, Cause::Busy, "something else holds the hardware that this needs")
        .with_remedy(Remedy::in_words("stop the profiler, debugger or virtual machine that uses it"))
}

/// For an event or a group that opened and never ran. The check at open does not know of the
/// counter that the NMI watchdog has.
pub(crate) fn never_scheduled(host: &Host, competes_with_watchdog: bool) -> Verdict {
    if competes_with_watchdog && host.nmi_watchdog == Some(true) {
        let verdict = Verdict::refused(Status::Busy, Cause::Busy, "the NMI watchdog holds a counter that this needs");
        return verdict.answered(None).guessed(true).with_remedy(stop_watchdog(host));
    }
    busy().answered(None)
}

pub(crate) fn stop_watchdog(host: &Host) -> Remedy {
    let commands = vec![as_root(host, "sysctl -w kernel.nmi_watchdog=0")];
    Remedy { commands, ..Remedy::in_words(format!("switch the NMI watchdog off{}", on_host(host))) }
}

pub(crate) fn no_descriptors(errno: i32) -> Verdict {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let (owner, message, commands) = match errno {
        libc::ENFILE => ("the system", "raise fs.file-max", Vec::new()),
        _ if limit.current == limit.maximum => {
            ("this process", "raise the hard limit on open files (`ulimit -Hn`), which takes root", Vec::new())
        }
        _ => ("this process", "raise the limit on open files", vec!["ulimit -n $(ulimit -Hn)".to_owned()]),
    };
    Verdict::refused(Status::Busy, Cause::NoDescriptors, format!("{owner} has no file descriptors left"))
        .answered(Some(errno))
        .with_remedy(Remedy { commands, ..Remedy::in_words(message) })
}

/// None of `cpus` is online. A PMU may list only its online CPUs, and then `cpus` is empty.
pub(crate) fn offline(cpus: &CpuList, machine: &Machine, host: &Host) -> Verdict {
    let switched_off = &host.offline_cpus;
    // One of the event's own is enough. Otherwise there is no telling which of them it needs.
    let wanted: CpuList = match cpus.is_empty() {
        true => switched_off.clone(),
        false => cpus.intersection(switched_off).iter().take(1).collect(),
    };
    let verdict = Verdict::unsupported(Cause::Offline, "none of the event's CPUs is online");
    if wanted.is_empty() {
        return verdict;
    }
    let numbers: Vec<_> = wanted.iter().map(|cpu| cpu.to_string()).collect();
    let switch_on = |cpu: &str| format!("echo 1 > /sys/devices/system/cpu/cpu{cpu}/online");
    let (which, script) = match &numbers[..] {
        [cpu] => (format!("CPU {cpu}"), switch_on(cpu)),
        _ => (format!("CPUs {wanted}"), format!("for n in {}; do {}; done", numbers.join(" "), switch_on("$n"))),
    };
    let commands = vec![as_root(host, &format!("sh -c '{script}'"))];
    let smt = match machine.system.is_smt_off() {
        true => "; SMT is off, so a core's second thread also needs `on` in /sys/devices/system/cpu/smt/control",
        false => "",
    };
    verdict.with_remedy(Remedy { commands, ..Remedy::in_words(format!("bring {which} online{}{smt}", on_host(host))) })
}

/// The PMU counts on `cpus`, and the name or the target has none of them.
pub(crate) fn outside_target(pmu: &str, cpus: &CpuList) -> Verdict {
    let message = format!("on `{pmu}` the event counts only on {}, and other CPUs were asked for", described(cpus));
    Verdict::unsupported(Cause::OutsideTarget, message)
        .with_remedy(Remedy::in_words(format!("ask for {}", described(cpus))))
}

pub(crate) fn outside_cpuset(cpus: &CpuList) -> Verdict {
    let message = format!("the event counts only on {}, where this process may not run", described(cpus));
    Verdict::unsupported(Cause::OutsideTarget, message)
        .answered(None)
        .with_remedy(Remedy::in_words(format!("add {} to the process's cpuset", described(cpus))))
}

fn described(cpus: &CpuList) -> String {
    format!("{} {cpus}", if cpus.len() == 1 { "CPU" } else { "CPUs" })
}
