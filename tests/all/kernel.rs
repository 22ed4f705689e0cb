//! The real kernel, as root and as an ordinary user. No test assumes that there is a core PMU, or none.

use std::collections::BTreeMap;
use std::path::Path;

use lspmu::report::{Evidence, Outcome};
use lspmu::{Cause, Demand, Prober, Status};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::Value;

use crate::support::*;

const AS_NOBODY: [&str; 4] = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
const WITH_TRACEFS: &str = "{ [ -d /sys/kernel/tracing/events ] || mount -t tracefs nodev /sys/kernel/tracing; }";

/// As in `denied paranoid 1`, by name.
fn marks(listed: &Value) -> BTreeMap<&str, String> {
    let mark = |probe: &Value| {
        let parts = [&probe["status"], &probe["reason"]["code"], &probe["remedy"]["paranoid"]];
        let words: Vec<_> =
            parts.iter().filter(|part| !part.is_null()).map(|part| part.to_string().replace('"', "")).collect();
        words.join(" ") + if probe["reason"].is_null() && probe["kernel"] == false { " in user mode" } else { "" }
    };
    items(&listed["events"]).iter().map(|event| (event["name"].as_str().unwrap(), mark(&event["probe"]))).collect()
}

fn list_through(launcher: &[&str]) -> Value {
    let (_folder, copy) = public_copy();
    json(program(launcher[0]).args(&launcher[1..]).arg(copy).arg("list"))
}

fn assert_marks(listed: &Value, task_clock: &str, switches: &str, tsc: &str) {
    let marks = marks(listed);
    assert_eq!([&marks["perf::task-clock"], &marks["perf::context-switches"]], [task_clock, switches]);
    let devices = Path::new("/sys/bus/event_source/devices");
    assert_eq!(marks.get("msr::tsc").map(String::as_str), devices.join("msr/events/tsc").exists().then_some(tsc));
    let is_core = |pmu: std::fs::DirEntry| {
        pmu.path().join("cpus").exists() || pmu.file_name() == "cpu" || pmu.file_name() == "cpum_cf"
    };
    let has_core = devices.read_dir().unwrap().flatten().any(is_core);
    assert_eq!(marks["perf::cycles"] == "unsupported no-pmu", !has_core, "{}", marks["perf::cycles"]);
}

#[test]
fn root_can_do_everything() {
    require!(is_privileged(), "root, and perf events allowed");
    assert_marks(&json(&mut lspmu(&["list"])), "sample", "sample", "count");
}

#[test]
fn an_ordinary_user_gets_user_mode_only() {
    let launcher: &[&str] = if is_privileged() { &AS_NOBODY } else { &["env"] };
    let is_plain_user = is_privileged() || !rustix::process::geteuid().is_root();
    require!(
        is_at_paranoid_2() && is_plain_user && works(&[launcher, &["true"]].concat()),
        "an ordinary user at paranoid 2"
    );
    assert_marks(&list_through(launcher), "sample in user mode", "denied kernel-only 1", "denied paranoid 1");
}

#[test]
fn cap_perfmon_does_as_well_as_root() {
    let launcher = [&AS_NOBODY[..], &["--inh-caps=+perfmon", "--ambient-caps=+perfmon"]].concat();
    require!(
        is_at_paranoid_2() && is_privileged() && works(&[&launcher[..], &["true"]].concat()),
        "root at paranoid 2, and setpriv"
    );
    assert_marks(&list_through(&launcher), "sample", "sample", "count");
}

#[test]
fn a_user_namespaces_root_is_refused_like_anyone() {
    require!(is_at_paranoid_2() && works(&["unshare", "--map-root-user", "true"]), "paranoid 2, and user namespaces");
    let listed = list_through(&["unshare", "--map-root-user"]);
    assert_marks(&listed, "sample in user mode", "denied kernel-only 1", "denied user-namespace 1");
    assert!(items(&listed["events"]).iter().all(|event| event["probe"]["remedy"]["capability"].is_null()));
}

#[test]
fn a_real_seccomp_filter_is_named() {
    let architecture = std::env::consts::ARCH.try_into();
    require!(architecture.is_ok() && can_count(), "perf events allowed, on an architecture that seccompiler knows");
    for errno in [libc::EPERM, libc::ENOSYS] {
        let refuse = SeccompAction::Errno(errno as u32);
        let filter = SeccompFilter::new(
            [(libc::SYS_perf_event_open, vec![])].into(),
            SeccompAction::Allow,
            refuse,
            *architecture.as_ref().unwrap(),
        );
        let filter: BpfProgram = filter.unwrap().try_into().unwrap();
        // A filter holds for the thread that installs it, and for its children.
        let filtered = std::thread::spawn(move || {
            seccompiler::apply_filter(&filter).unwrap();
            (json(&mut lspmu(&["list"])), lspmu::Counters::open(["page-faults"]).unwrap_err())
        });
        let (listed, error) = filtered.join().unwrap();
        assert_marks(&listed, "denied seccomp", "denied seccomp", "denied seccomp");
        assert!(matches!(error, lspmu::Error::Unusable { verdict, .. } if verdict.cause() == Some(Cause::Seccomp)));
    }
}

#[test]
fn tracepoints_are_found_and_a_few_are_opened() {
    let private = ["unshare", "--mount", "sh", "-c"];
    require!(is_privileged() && works(&[&private[..], &[WITH_TRACEFS]].concat()), "root, and tracefs");
    let evidence = |flag| {
        let ran = run(&mut shell(&private, &format!("{WITH_TRACEFS} && lspmu list --json {flag} '^sched:sched_wak'")));
        let listed: Value = serde_json::from_str(&ran.out).unwrap();
        assert!(marks(&listed).len() >= 3 && marks(&listed).values().all(|mark| mark == "sample"));
        items(&listed["events"]).iter().filter(|event| event["probe"]["evidence"] == "inferred").count()
    };
    assert!(evidence("") >= 2 && evidence("--exhaustive") == 0);
    let ran = run(&mut shell(
        &private,
        &format!("{WITH_TRACEFS} && lspmu resolve --as perf 'SCHED:Sched_Switch:k,sched:sched_wakeu?'"),
    ));
    assert_eq!(ran.out, "sched:sched_switch:k,sched:sched_wakeup\n");
}

#[test]
fn unmounted_tracefs_is_told_from_forbidden() {
    let private = ["unshare", "--mount", "sh", "-c"];
    let hide = "umount -qal -t tracefs,debugfs; mount -t tmpfs -o mode=700 none /sys/kernel/tracing";
    require!(
        is_privileged() && works(&[&private[..], &[hide]].concat()) && works(&[&AS_NOBODY[..], &["true"]].concat()),
        "root, and mount namespaces"
    );
    let (_folder, copy) = public_copy();
    for (launcher, word) in [(String::new(), "unmounted"), (AS_NOBODY.join(" "), "forbidden")] {
        let ran = run(&mut shell(&private, &format!("{hide}; {launcher} {} list --json", copy.display())));
        let listed: Value = serde_json::from_str(&ran.out).unwrap();
        let reason = &items(&listed["folded"]).last().unwrap()["probe"]["reason"];
        assert!(
            ran.code == 0 && reason["code"] == "tracefs" && reason["message"].as_str().unwrap().contains(word),
            "{reason}"
        );
    }
}

#[test]
fn probing_leaks_no_descriptor() {
    require!(can_count(), "perf events allowed");
    // With room for a few descriptors only, a leak would run out of them within these 300 probes.
    let ran = run(shell(&["sh", "-c"], "ulimit -n 12 && lspmu check -")
        .write_stdin("page-faults\n{task-clock,faults}\n".repeat(150)));
    assert_eq!(ran.code, 0, "{}{}", ran.out, ran.err);
}

#[test]
fn verifying_tells_what_counts_from_what_stays_at_zero() {
    require!(can_count(), "perf events allowed");
    let catalog = live();
    let verify =
        |name| Prober::new(&catalog).check(&catalog.resolve(name).unwrap(), &Demand::new().sample(true).verify(true));
    let (faults, dummy) = (verify("page-faults"), verify("dummy"));
    assert_eq!((faults.evidence, faults.verified.unwrap().sampled), (Evidence::Counted, Some(true)));
    assert_eq!(
        (dummy.status, dummy.evidence, dummy.verified.unwrap().outcome),
        (Status::Sample, Evidence::Opened, Outcome::Zero)
    );
}

#[test]
fn check_answers_with_its_exit_status() {
    require!(can_count(), "perf events allowed");
    let quietly = |names: &[&str]| {
        let ran = run(lspmu(&["check", "--quiet"]).args(names));
        assert_eq!(ran.out + &ran.err, "");
        ran.code
    };
    assert_eq!(
        [quietly(&["faults", "{task-clock,faults}"]), quietly(&["faults,cs:u"]), quietly(&["no_such"])],
        [0, 1, 1]
    );
    let checked = json(&mut lspmu(&["check", "--sample", "faults:u", "power10::PM_CYC"]));
    assert_eq!(
        (
            &checked["results"][0]["probe"]["attr"]["exclude_kernel"],
            &checked["results"][0]["probe"]["attr"]["sample_period"]
        ),
        (&true.into(), &1.into())
    );
    assert!(cfg!(target_arch = "powerpc64") || checked["results"][1]["probe"]["reason"]["code"] == "other-cpu");
}

#[test]
fn a_real_sysfs_elsewhere_is_this_machine() {
    require!(Path::new("/sys/bus/event_source/devices").exists(), "sysfs");
    assert_eq!(
        json(&mut lspmu(&["pmus", "--sysfs", "/sys/bus/event_source/../event_source/devices"]))["machine"]["origin"],
        "live"
    );
}

#[test]
fn the_doctor_survives_a_seccomp_filter_that_kills() {
    let architecture = std::env::consts::ARCH.try_into();
    require!(architecture.is_ok(), "an architecture that seccompiler knows");
    let calls = [(libc::SYS_perf_event_open, Vec::new())].into();
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, SeccompAction::KillProcess, architecture.unwrap());
    let filter: BpfProgram = filter.unwrap().try_into().unwrap();
    let under_filter = std::thread::spawn(move || {
        seccompiler::apply_filter(&filter).unwrap();
        assert_refused(&mut lspmu(&["doctor"]), 1, &["a seccomp filter kills", "SystemCallFilter"]);
    });
    under_filter.join().unwrap();
}
