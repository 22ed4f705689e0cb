//! Who refuses, and the smallest change that helps.

use super::script::{Script, Setup};
use crate::Status::*;
use crate::machine::{ContainerRuntime, Host};
use crate::verdict::Capability;
use crate::{Cause, Demand, Verdict};

#[test]
fn every_remedy_is_the_highest_level_that_works() {
    let demands =
        [Demand::new(), Demand::new().sample(true), Demand::new().kernel(true), Demand::new().system_wide(true)];
    let mut remedies = 0;
    for (machine, names) in [
        (
            "server",
            "cycles cs msr::tsc power::energy-pkg topdown-retiring cycles:k sched:sched_switch syscalls:sys_enter_read",
        ),
        ("skylake", "cpu/event=0x3c,any=1/ inst_retired.any_p:pp"),
        ("zen", "ibs_op// ibs_op//u ibs_fetch// cycles:p"),
        ("hybrid", "cycles mem-loads intel_pt//u intel_bts//u {topdown-retiring,cycles} cstate_core/c6-residency/"),
        ("power", "cycles ref-cycles"),
        ("s390", "cycles cpum_cf/cpu_cycles/"),
        ("big-little", "cycles cache-misses arm_spe//"),
    ] {
        let levels = [3, 2, 1, 0, -1].map(|level| Script::user(machine, level).build());
        let at = |level: i32| &levels[(3 - level) as usize];
        for (name, demand, level) in names
            .split(' ')
            .flat_map(|name| demands.iter().flat_map(move |demand| (0..=3).map(move |level| (name, *demand, level))))
        {
            let verdict = at(level).check_for(name, demand);
            let context = format!("{name} at {level} with {demand:?}: {verdict}");
            match verdict.remedy.and_then(|remedy| remedy.paranoid) {
                Some(enough) => {
                    assert!(at(enough).check_for(name, demand).is_usable(), "{context}");
                    assert!(!at(enough + 1).check_for(name, demand).is_usable(), "{context}");
                    remedies += 1;
                }
                None => assert_eq!(verdict.status <= Count, at(-1).check_for(name, demand).is_usable(), "{context}"),
            }
        }
    }
    assert!(remedies > 100, "only {remedies} remedies were tried");
}

#[test]
fn an_ordinary_user_is_denied_what_refuses_exclude_bits() {
    let user = Script::user("server", 2).build();
    assert_eq!(user.mark("msr::tsc"), (Denied, Some(Cause::Paranoid), Some(1)));
    assert_eq!(user.mark("unc_cha_clockticks"), (Denied, Some(Cause::Paranoid), Some(0)));
    assert_eq!(user.mark("cs"), (Denied, Some(Cause::KernelOnly), Some(1)));
    assert_eq!(user.mark("cs:u"), (Unsupported, Some(Cause::KernelOnly), None));
    assert_eq!(user.mark("msr/tsc/u"), (Unsupported, Some(Cause::Rejected), None));
}

#[test]
fn whoever_refuses_everything_is_named() {
    let refusing = |errno, change: fn(&mut Host)| {
        let verdict =
            Script { refuses_all: Some(errno), ..Script::root("server").host(change) }.build().check("cycles");
        (
            verdict.status,
            verdict.cause().unwrap(),
            verdict.reason.unwrap().guess,
            verdict.remedy.and_then(|remedy| remedy.container_flag),
        )
    };
    let in_container = |host: &mut Host| {
        (host.seccomp, host.container, host.cap_perfmon, host.cap_sys_admin) = (true, true, false, false);
    };
    let with_capabilities = |host: &mut Host| (host.seccomp, host.container) = (true, true);
    assert_eq!(refusing(libc::EPERM, with_capabilities), (Denied, Cause::Seccomp, false, None));
    assert_eq!(refusing(libc::EPERM, in_container), (Denied, Cause::Seccomp, false, Some("--cap-add PERFMON".into())));
    assert_eq!(refusing(libc::ENOSYS, |host| host.seccomp = true), (Denied, Cause::Seccomp, false, None));
    assert_eq!(refusing(libc::ENOSYS, |host| host.paranoid = None), (Unsupported, Cause::NoPerfEvents, false, None));
    assert_eq!(refusing(libc::EACCES, |_| {}), (Denied, Cause::SecurityModule, true, None));
    assert_eq!(refusing(libc::EMFILE, |_| {}), (Busy, Cause::NoDescriptors, false, None));
    assert_eq!(refusing(libc::EBUSY, |_| {}), (Busy, Cause::Busy, false, None));
}

#[test]
fn a_distributions_level_wants_cap_sys_admin() {
    for level in [3, 4] {
        let verdict =
            Script::user("server", level).host(|host| host.cap_perfmon = true).build().check("power::energy-pkg");
        let remedy = verdict.remedy.unwrap();
        assert_eq!((remedy.paranoid, remedy.capability), (Some(2), Some(Capability::SysAdmin)));
    }
    let mainline = Script { is_debian: false, ..Script::user("server", 3) }.build();
    assert_eq!(mainline.mark("cycles").0, Sample);
    assert_eq!(mainline.check("msr::tsc").remedy.unwrap().capability, Some(Capability::Perfmon));
}

#[test]
fn root_without_real_capabilities_is_told_so() {
    let dropped = Script::user("server", 2).host(|host| host.root = true).build();
    assert_eq!(dropped.mark("msr::tsc"), (Denied, Some(Cause::Capability), Some(1)));
    let verdict = Script::root("server").host(|host| host.user_namespace = true).build().check("msr::tsc");
    assert_eq!((verdict.cause(), verdict.remedy.unwrap().capability), (Some(Cause::UserNamespace), None));
}

#[test]
fn fixes_come_with_the_least_privilege_first() {
    let fixes = Script::user("server", 2).build().prober().diagnose().fixes;
    assert_eq!(fixes.iter().map(|fix| fix.remedy.paranoid.unwrap()).collect::<Vec<_>>(), [1, 0, -1]);
    assert!(fixes[0].unlocks == Some(6) && fixes[1].unlocks > Some(500), "{fixes:?}");
    let shut_out = Script::user("server", 3).build().prober().diagnose().fixes;
    assert_eq!(shut_out.iter().filter_map(|fix| fix.remedy.paranoid).collect::<Vec<_>>(), [2, 1, 0, -1]);
}

#[test]
fn what_needs_cap_sys_admin_is_not_blamed_on_the_level() {
    let with_perfmon = |level| Script::user("hybrid", level).host(|host| host.cap_perfmon = true);
    for name in ["uprobe//", "mem:0xffffffff81000000:w"] {
        for script in
            [Script::user("hybrid", 3), Script::user("hybrid", 2), Script::user("hybrid", -1), with_perfmon(2)]
        {
            let verdict = script.build().check(name);
            let remedy = verdict.remedy.as_ref().unwrap();
            assert_eq!((verdict.status, verdict.cause()), (Denied, Some(Cause::Capability)), "{name}");
            assert_eq!((remedy.capability, remedy.paranoid), (Some(Capability::SysAdmin), None), "{name}");
        }
        assert!(Script::root("hybrid").build().check(name).is_usable(), "{name}");
        let in_namespace = Script::root("hybrid").host(|host| host.user_namespace = true).build().check(name);
        assert_eq!((in_namespace.cause(), in_namespace.remedy.unwrap().capability), (Some(Cause::UserNamespace), None));
    }
    assert!(Script::user("hybrid", 2).build().check("mem:0x1000:w").is_usable());
}

#[test]
fn a_container_gets_a_flag_and_its_commands_are_for_the_host() {
    let remedy = Script::user("server", 2).host(|host| host.container = true).build().check("cs").remedy.unwrap();
    assert_eq!(remedy.container_flag.as_deref(), Some("--cap-add PERFMON --user root"));
    assert_eq!(remedy.message, "lower perf_event_paranoid to 1 on the host, or run with CAP_PERFMON");
    assert_eq!(remedy.commands, ["sudo sysctl -w kernel.perf_event_paranoid=1"]);
    let before_perfmon = Script::user("server", 2).kernel("5.4.0").build().check("cs").remedy.unwrap();
    assert_eq!((before_perfmon.capability, before_perfmon.container_flag), (Some(Capability::SysAdmin), None));
}

fn advice(verdict: Verdict) -> (Cause, String) {
    let remedy = verdict.remedy.clone().unwrap_or_default();
    (verdict.cause().unwrap(), remedy.commands.into_iter().next().unwrap_or(remedy.message))
}

#[test]
fn a_missing_driver_is_told_from_a_missing_pmu() {
    let (l3, upi) = ("amd_l3/event=4/", "unc_upi_clockticks");
    assert_eq!(advice(Script::root("zen").build().check(l3)), (Cause::NoDriver, "modprobe amd-uncore".into()));
    let loaded = Script { system_files: &[("sys/module/amd_uncore/refcnt", "0")], ..Script::root("zen") };
    assert_eq!(advice(loaded.build().check(l3)), (Cause::NoPmu, String::new()));
    let wsl = Script::root("zen").kernel("5.15.1-microsoft-standard-WSL2").build().check(l3);
    assert!(wsl.remedy.is_none() && wsl.reason.unwrap().message.contains("WSL2"));
    let guest = Script::root("zen").host(|host| host.virtual_machine = true).build().check(l3);
    let remedy = guest.remedy.unwrap();
    assert!(remedy.commands.is_empty() && remedy.message.contains("metal instance"), "{remedy:?}");
    assert!(guest.reason.unwrap().message.contains("hypervisor"));

    let server = |without, system_files| Script { without, system_files, ..Script::root("server") }.build().check(upi);
    let discovery = &[("proc/bus/pci/devices", "0000\t80860d57\t0\t\n0001\t808609a7\t0\t\n")];
    assert_eq!(advice(server(&[], discovery)), (Cause::NoPmu, String::new()));
    assert_eq!(advice(server(&["uncore_"], discovery)), (Cause::NoDriver, "modprobe intel-uncore".into()));
    // A distribution has added the driver to an old kernel.
    assert_eq!(Script::root("server").kernel("5.14.0").build().mark(upi).1, Some(Cause::NoPmu));
    let others = &[("proc/bus/pci/devices", "0000\t80860d57\t0\t\n0001\t102209a7\t0\t\n")];
    assert_eq!(server(&["uncore_"], &[]).cause(), Some(Cause::NoDriver), "the devices are not known");
    assert!(server(&["uncore_"], others).reason.unwrap().message.contains("firmware"));
}

#[test]
fn a_kernel_older_than_the_cpu_is_told_so() {
    let newer = |release: &str| (Cause::OldKernel, format!("run a newer kernel: Linux {release} or later"));
    let laptop = Script::user("old-kernel", 2).kernel("6.1.0").build();
    assert_eq!(advice(laptop.check("cpu_core::br_misp_retired:all_branches")), newer("6.11"));
    assert_eq!(advice(laptop.check("L1-dcache-loads")), newer("6.11"));
    assert_eq!(advice(laptop.check("power::energy-pkg")), newer("6.10"));
    // No kernel has these on this CPU.
    for name in ["stalled-cycles-backend", "iTLB-prefetches"] {
        assert_eq!(laptop.mark(name).1, Some(Cause::NotImplemented));
    }
    assert!(
        laptop
            .prober()
            .diagnose()
            .fixes
            .iter()
            .flat_map(|fix| &fix.remedy.commands)
            .all(|command| !command.contains("modprobe"))
    );

    let on_zen = |release| Script::root("zen").kernel(release).build().check("amd_umc::umc_act_cmd:all");
    assert!(on_zen("6.6.0").reason.unwrap().guess);
    assert_eq!(
        [advice(on_zen("6.6.0")), advice(on_zen("6.7.0"))],
        [newer("6.7"), (Cause::NoDriver, "modprobe amd-uncore".into())]
    );
}

#[test]
fn a_field_that_the_driver_lacks_is_blamed_on_an_old_kernel_only_on_bare_metal() {
    let cause = |script: Script| script.build().mark("frontend_retired.dsb_miss").1;
    let old = || Script::root("skylake").kernel("4.2.0");
    assert_eq!(cause(old()), Some(Cause::OldKernel));
    assert_eq!(cause(old().host(|host| host.virtual_machine = true)), Some(Cause::NotImplemented));
}

fn with_offline(machine: &'static str, online: &str, offline: &str) -> Setup {
    Script::root(machine)
        .host(|host| (host.online_cpus, host.offline_cpus) = (online.parse().unwrap(), offline.parse().unwrap()))
        .build()
}

#[test]
fn an_offline_cpu_is_brought_online() {
    let switch_on = |cpu| (Cause::Offline, format!("sh -c 'echo 1 > /sys/devices/system/cpu/cpu{cpu}/online'"));
    let laptop = with_offline("hybrid", "0-3", "4-7");
    assert_eq!(advice(laptop.check("cpu_atom/cycles/")), switch_on(4));
    assert_eq!(advice(laptop.check("cpu-clock/cpu=6-7/")), switch_on(6));
    assert_eq!(advice(laptop.check("cpu-clock/cpu=9/")), (Cause::Offline, String::new()));
}

#[test]
fn the_watchdog_is_blamed_only_when_it_holds_a_counter() {
    let diagnose =
        |machine| Script::root(machine).host(|host| host.nmi_watchdog = Some(true)).build().prober().diagnose();
    for (machine, counters, is_advised) in [("zen", &[(5, 6)][..], true), ("hybrid", &[(6, 6), (8, 8)], false)] {
        let diagnosis = diagnose(machine);
        let measured: Vec<_> = diagnosis.counters.iter().map(|own| (own.free.unwrap(), own.total.unwrap())).collect();
        assert_eq!(measured, counters);
        assert_eq!(diagnosis.fixes.iter().any(|fix| fix.remedy.message.contains("watchdog")), is_advised);
    }
}

#[test]
fn a_seccomp_profile_is_passed_in_its_runtimes_own_terms() {
    use crate::machine::ContainerRuntime::*;
    for (runtime, has_perfmon, expected) in [
        (Docker, false, "--cap-add PERFMON"),
        // Only Docker 20.10's profile, or the user's own, still refuses.
        (Docker, true, "--cap-add SYS_ADMIN"),
        (Podman, false, "--cap-add PERFMON --cap-add SYS_ADMIN"),
        (Podman, true, "--cap-add PERFMON --cap-add SYS_ADMIN"),
        (Nerdctl, false, "--cap-add PERFMON"),
        (Containerd, false, "--cap-add CAP_PERFMON"),
        (Kubernetes, false, "securityContext: {capabilities: {add: [PERFMON]}}"),
        (Kubernetes, true, "securityContext: {seccompProfile: {type: Unconfined}}"),
        (Other, false, ""),
    ] {
        let script = Script::user("server", 2).host(|host| {
            (host.seccomp, host.container, host.cap_perfmon) = (true, true, has_perfmon);
            host.container_runtime = Some(runtime);
        });
        let remedy = Script { refuses_all: Some(libc::EPERM), ..script }.build().check("cycles").remedy.unwrap();
        assert_eq!(String::from_iter(remedy.container_flag.into_iter().chain(remedy.pod_settings)), expected);
    }
}

#[test]
fn a_pod_gets_its_capability_and_tracefs_in_its_manifest() {
    let in_pod =
        |host: &mut Host| (host.container, host.container_runtime) = (true, Some(ContainerRuntime::Kubernetes));
    let setup = Script { has_tracefs: false, ..Script::user("server", 2).host(in_pod) }.build();
    let context = "securityContext: {runAsUser: 0, capabilities: {add: [PERFMON]}}";
    let remedy = setup.check("cs").remedy.unwrap();
    assert_eq!((remedy.container_flag, remedy.pod_settings), (None, vec![context.to_owned()]));
    let error = setup.catalog.resolve("sched:sched_switch").unwrap_err();
    let remedy = setup.prober().explain("sched:sched_switch", &error, &Demand::new()).unwrap().remedy.unwrap();
    let members: Vec<_> = remedy.pod_settings.iter().map(|setting| setting.split(':').next().unwrap()).collect();
    assert_eq!(members, ["volumes", "volumeMounts", "securityContext"]);
}

#[test]
fn android_has_a_property_for_all_that_it_allows_without_root() {
    let setup = Script::user("big-little", 3).host(|host| host.android = true).build();
    for name in ["cycles", "cycles:k"] {
        assert_eq!(setup.check(name).remedy.unwrap().commands, ["adb shell setprop security.perf_harden 0"]);
    }
    let whole_cpus = setup.check_for("cycles", Demand::new().system_wide(true)).remedy.unwrap();
    assert_eq!(whole_cpus.commands, ["su 0 sysctl -w kernel.perf_event_paranoid=0"]);
}
