//! What the machine, its kernel or a driver does not have.

use super::commands::{as_root, on_host};
use super::hypervisor::fuller_pmu;
use crate::attr::{Attr, TYPE_CACHE};
use crate::family::family_of;
use crate::machine::{Host, Machine};
use crate::pmu::{PmuView, Quirks, Support};
use crate::source::Generic;
use crate::verdict::{Cause, Remedy, Status, Verdict};

/// The release whose drivers the built-in layouts and maps come from.
const NEWEST_RELEASE: (u32, u32) = (7, 3);
/// The release that gave IBS its `swfilt`.
const IBS_FILTER_RELEASE: (u32, u32) = (6, 14);

pub(crate) fn missing_pmu(view: &PmuView, machine: &Machine, host: &Host) -> Verdict {
    let pmu = if view.is_core && machine.core_pmus().next().is_none() { "core PMU" } else { "such PMU" };
    let no_pmu = |message: String| Verdict::unsupported(Cause::NoPmu, message);
    if host.is_wsl() {
        return no_pmu(format!("under WSL2 this machine has no {pmu}, since Windows passes none through"));
    }
    if host.virtual_machine {
        return no_pmu(format!("this virtual machine has no {pmu}, since its hypervisor passes none through"))
            .with_remedy(fuller_pmu());
    }
    missing_driver(view, machine, host).unwrap_or_else(|| no_pmu(format!("this machine has no {pmu}")))
}

/// `None` if the PMU's driver is not at fault.
fn missing_driver(view: &PmuView, machine: &Machine, host: &Host) -> Option<Verdict> {
    let driver = view.driver()?;
    let is_unnamed = is_among_unnamed_boxes(view, machine);
    if has_pmu_named(machine, driver.pmus) && !is_unnamed {
        return None;
    }
    let is_sure = machine.has_generic_core_driver() || is_unnamed;
    let is_too_old = driver.since.is_some_and(|(major, minor)| !host.kernel_is_at_least(major, minor));
    if is_sure || is_too_old && !view.is_core {
        let message = "this kernel is older than the CPU, and has no driver for the PMU";
        // Distributions add drivers to old kernels, so the release alone proves nothing.
        return Some(newer_kernel(message, driver.since.filter(|_| is_too_old)).guessed(!is_sure));
    }
    if machine.is_live() && driver.pci_device.is_some_and(|device| machine.system.lacks_pci_device(device)) {
        let message = "the firmware hides the PCI device through which the driver finds this PMU";
        return Some(Verdict::unsupported(Cause::NoPmu, message));
    }
    let module = driver.module?;
    if is_loaded(module, machine) {
        return None;
    }
    let remedy = Remedy {
        commands: vec![as_root(host, &format!("modprobe {module}"))],
        ..Remedy::in_words(format!("load the {module} module{}", on_host(host)))
    };
    let verdict = Verdict::unsupported(Cause::NoDriver, "this CPU should have the PMU, but its driver is not loaded");
    Some(verdict.guessed(true).with_remedy(remedy))
}

/// Intel's uncore driver gives a number, in place of a name, to a kind of box that it does not know. On a CPU that
/// it does not know, that is every kind.
fn is_among_unnamed_boxes(view: &PmuView, machine: &Machine) -> bool {
    let boxes = || machine.pmus.iter().filter(|pmu| pmu.name.starts_with("uncore_"));
    let own_number = view.known().and_then(|known| known.setting("unnamed"));
    let are_all_unnamed = boxes().next().is_some() && boxes().all(|pmu| pmu.is_unnamed_box());
    view.name.starts_with("uncore_") && (are_all_unnamed || boxes().any(|pmu| Some(family_of(&pmu.name)) == own_number))
}

pub(crate) fn no_such_cores() -> Verdict {
    Verdict::unsupported(
        Cause::NoPmu,
        "this machine has no cores of this kind: the chip has none, or the firmware has switched them off",
    )
}

pub(crate) fn no_breakpoints() -> Verdict {
    Verdict::unsupported(
        Cause::NoPmu,
        "this kernel has no breakpoint PMU, since it was built without hardware breakpoints",
    )
}

/// A driver that is built into the kernel is not among the modules, but its other PMUs show it.
fn is_loaded(module: &str, machine: &Machine) -> bool {
    let its_pmus: &[&str] = match module {
        "intel-uncore" => &["uncore"],
        "intel-cstate" => &["cstate_"],
        "amd-uncore" => &["amd_df", "amd_l3", "amd_umc"],
        "rapl" => &["power"],
        _ => &[],
    };
    its_pmus.iter().any(|start| has_pmu_named(machine, start)) || machine.is_live() && machine.system.has_module(module)
}

fn has_pmu_named(machine: &Machine, start: &str) -> bool {
    machine.pmus.iter().any(|pmu| pmu.name.starts_with(start))
}

/// `release` is the first that would do, if that is known.
pub(crate) fn newer_kernel(message: impl Into<String>, release: Option<(u32, u32)>) -> Verdict {
    let remedy = match release {
        Some((major, minor)) => format!("run a newer kernel: Linux {major}.{minor} or later"),
        None => "run a newer kernel".to_owned(),
    };
    Verdict::unsupported(Cause::OldKernel, message).with_remedy(Remedy::in_words(remedy))
}

pub(crate) fn unmapped_generic(generic: Generic, view: &PmuView, machine: &Machine, host: &Host) -> Verdict {
    // On a CPU that no table has, any cache event may be one that its own driver would map.
    let may_be_any = view.model().is_none() && machine.has_generic_core_driver() && generic.type_id == TYPE_CACHE;
    let message = "this kernel is older than the CPU, and has no hardware event for this generic one";
    match older_than_driver(message, view, machine, host) {
        Some(verdict) if may_be_any => verdict.guessed(true),
        Some(verdict) if generic.is_mapped_by_newest_x86_driver(view) => verdict,
        _ => no_generic_event(),
    }
}

pub(crate) fn no_generic_event() -> Verdict {
    Verdict::unsupported(Cause::NotImplemented, "this CPU's driver has no hardware event for this generic one")
}

/// For an event with bits that the driver has no field for.
pub(crate) fn beyond_driver(message: String, view: &PmuView, attr: &Attr, machine: &Machine, host: &Host) -> Verdict {
    let newest_has_fields = view.known().is_some_and(|known| known.layout().stray_bits(&attr.words()) == [0; 5]);
    match older_than_driver(&message, view, machine, host) {
        Some(verdict) if newest_has_fields => verdict,
        _ => Verdict::unsupported(Cause::NotImplemented, message),
    }
}

/// For something that the newest driver has and this one lacks. `None` if the kernel's age is not to blame.
fn older_than_driver(message: &str, view: &PmuView, machine: &Machine, host: &Host) -> Option<Verdict> {
    if view.is_core && machine.has_generic_core_driver() {
        let release = view.driver().and_then(|driver| driver.since);
        return Some(newer_kernel(message, release.filter(|&(major, minor)| !host.kernel_is_at_least(major, minor))));
    }
    // Under a hypervisor a driver drops whatever it finds no registers for.
    let (major, minor) = NEWEST_RELEASE;
    (!host.virtual_machine && !host.kernel_is_at_least(major, minor)).then(|| newer_kernel(message, None).guessed(true))
}

pub(crate) fn modes_not_told_apart(quirks: &Quirks) -> Verdict {
    let is_ibs = quirks.tells_modes == Support::Doubtful && quirks.counts == Support::No;
    if is_ibs {
        let message = "this kernel's IBS driver cannot leave out a mode, so it takes no `u`, `k` or `h`";
        return newer_kernel(message, Some(IBS_FILTER_RELEASE));
    }
    let message = "this PMU cannot tell user mode from kernel mode, so it takes no `u`, `k` or `h`";
    Verdict::unsupported(Cause::Rejected, message)
}

pub(crate) fn no_counting() -> Verdict {
    Verdict::unsupported(Cause::NoCounting, "this PMU gives samples or a trace, and no count")
        .with_remedy(Remedy::in_words("record it with a profiler, such as `perf record`"))
}

/// For an event that a wildcard matched. `effect` is what an open does.
pub(crate) fn only_by_its_own_name(effect: &str) -> Verdict {
    Verdict::unsupported(Cause::Rejected, format!("a wildcard does not open this event, since an open {effect}"))
        .with_remedy(Remedy::in_words("name it without a wildcard"))
}

pub(crate) fn kernel_mode_left_out() -> Verdict {
    let message = "the event happens only in kernel mode, which the name leaves out, so it would only count 0";
    Verdict::unsupported(Cause::KernelOnly, message)
}

pub(crate) fn beyond_precise(asked: u8, highest: u8) -> String {
    format!("the event does not open at precise level {asked}; its highest is {highest}")
}

pub(crate) fn other_cpu(view: &PmuView) -> Verdict {
    let model = view.model().map_or("another CPU", |model| &model.name);
    Verdict::unsupported(
        Cause::OtherCpu,
        format!("this event is for {model}; here its bits would count something else"),
    )
}

pub(crate) fn other_machine() -> Verdict {
    not_recorded("this describes another machine, so nothing is opened")
}

/// The verdict where nothing can be tried, and no snapshot holds the answer.
pub(crate) fn not_recorded(why: impl Into<String>) -> Verdict {
    Verdict::refused(Status::Unprobed, Cause::OtherMachine, why)
}

pub(crate) fn needs_parameters(message: impl Into<String>) -> Verdict {
    let verdict = Verdict::refused(Status::Incomplete, Cause::NeedsParameter, message);
    Verdict { task: None, cpu_wide: None, kernel: None, ..verdict }
}
