//! Other machines' sysfs, and tracefs, mounted in a namespace of their own.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::dump;
use crate::support::{Client, assert_answers, output_of, require, require_headers, rows, succeeds, write};

const MOUNT: &str = r#"mount --bind "$0/devices" /sys/bus/event_source/devices &&
    mount --bind "$0/cpuinfo" /proc/cpuinfo && exec "$@""#;

fn can_mount() -> bool {
    succeeds("unshare", &["--mount", "mount", "--bind", "/proc/version", "/proc/cpuinfo"])
}

/// `lister`, with one of `tests/machines` and an Intel CPU of this family and model.
fn lister_on(machine: &str, family: u32, model: u32) -> Client {
    let lister = Client::named("lister");
    for (pmu, file, text) in dump::read(machine).1 {
        write(&lister.folder.path().join("devices").join(pmu).join(file), &text);
    }
    let cpuinfo = format!("vendor_id : GenuineIntel\ncpu family : {family}\nmodel : {model}\nstepping : 2\n");
    write(&lister.folder.path().join("cpuinfo"), &cpuinfo);
    lister
}

fn mounted(client: &Client) -> Command {
    client.command_under(&["unshare", "--mount", "sh", "-c", MOUNT, client.folder.path().to_str().unwrap()])
}

#[test]
fn a_hybrid_cpu_has_one_core_pmu_and_the_other_kind_by_name() {
    require_headers!();
    require!(can_mount(), "a mount namespace");
    let lister = lister_on("hybrid", 6, 0x97);
    let output = output_of(mounted(&lister).arg("--no-open"));
    let type_and_default = |name| rows(&output, "pmu").iter().find(|pmu| pmu[0] == name).unwrap()[2..4].join(" ");
    assert_eq!([type_and_default("adl_glc"), type_and_default("adl_grt")], ["1 1", "3 0"]);
    let cases = [
        ("BR_INST_RETIRED:COND", "4 11c4 0 100021 adl_glc::BR_INST_RETIRED"),
        ("adl_grt::BR_INST_RETIRED:COND", "8 7ec4 0 100021 adl_grt::BR_INST_RETIRED"),
        ("cpu_atom/br_inst_retired.cond/", "8 7ec4 0 100021 adl_grt::BR_INST_RETIRED"),
        ("ix86arch::LLC_MISSES", "4 412e 0 100021 ix86arch::LLC_MISSES"),
        ("cycles", "0 0 0 100021 perf::PERF_COUNT_HW_CPU_CYCLES"),
        ("cpu_atom::cycles", "0 800000000 0 100021 perf::PERF_COUNT_HW_CPU_CYCLES"),
        // It would count on one core type, and pass for the whole.
        ("portable::conditional-branches", "-6"),
        ("portable::conditional-branches:cpu_core", "4 11c4 0 100021 portable::conditional-branches"),
        ("portable::conditional-branches:cpu_atom:k", "8 7ec4 0 100011 portable::conditional-branches"),
    ];
    assert_answers(&mut mounted(&lister), &cases);
}

#[test]
fn an_old_client_reaches_every_pmu_of_a_large_server() {
    require_headers!();
    require!(can_mount(), "a mount namespace");
    let lister = lister_on("server", 6, 0x8f);
    let devices = lister.folder.path().join("devices");
    for number in 0..200 {
        let pmu = devices.join(format!("uncore_new_{number}"));
        for (file, text) in [("cpumask", "0"), ("format/event", "config:0-7"), ("events/ticks", "event=1")] {
            write(&pmu.join(file), text);
        }
        write(&pmu.join("type"), &(1000 + number).to_string());
    }
    let output = output_of(mounted(&lister).arg("--no-open"));
    let pmus = rows(&output, "pmu");
    assert!(pmus.iter().all(|pmu| pmu[1].parse::<u32>().unwrap() < 517));
    let names: HashSet<_> = pmus.iter().map(|pmu| pmu[0]).collect();
    // Only `portable` is there twice, since PAPI finds its uncore events by that prefix.
    assert_eq!((pmus.iter().filter(|pmu| pmu[0] == "portable").count(), names.len() + 1), (2, pmus.len()));
    assert_eq!(names.iter().filter(|name| name.starts_with("uncore_new_")).count(), 200);
    assert!(["spr", "spr_unc_imc0", "rapl", "msr"].iter().all(|name| names.contains(name)), "{names:?}");
    let of_energy = rows(&output, "event").into_iter().map(|event| event[0]).filter(|name| name.starts_with("rapl::"));
    assert_eq!(Vec::from_iter(of_energy), ["rapl::RAPL_ENERGY_PKG", "rapl::energy-pkg"]);
    let cases = [
        // These drivers refuse every exclude bit.
        ("uncore_new_7/ticks/", "1007 1 0 1 uncore_new_7::ticks"),
        ("uncore_new_7::ticks:u", "-8"),
        // As in libpfm, a name with no PMU is for the first instance. One attr cannot be for all.
        ("ticks", "1000 1 0 1 uncore_new_0::ticks"),
        ("uncore_new::ticks", "-1"),
    ];
    assert_answers(&mut mounted(&lister), &cases);
}

#[test]
fn tracepoints_are_the_unit_masks_of_their_systems() {
    require_headers!();
    let mount = "mountpoint -q /sys/kernel/tracing || mount -t tracefs nodev /sys/kernel/tracing";
    require!(succeeds("unshare", &["--mount", "sh", "-c", mount]), "tracefs");
    let script =
        format!(r#"{mount} && printf 'id\t%x\n' "$(cat /sys/kernel/tracing/events/sched/sched_switch/id)" && "$@""#);
    let lister = Client::named("lister");
    let output = output_of(lister.command_under(&["unshare", "--mount", "sh", "-c", &script, "sh"]).arg("--no-open"));
    let events = rows(&output, "event");
    let event = events.iter().find(|event| event[0] == "perf::sched:sched_switch").unwrap();
    assert_eq!((event[2], event[3], event[7]), ("2", rows(&output, "id")[0][0], "perf::sched"));
}

#[test]
fn an_imported_cpu_has_its_events_unless_the_program_is_privileged() {
    require_headers!();
    require!(can_mount(), "a mount namespace");
    let lister = lister_on("skylake", 99, 1);
    let tree = lister.folder.path().join("pmu-events");
    write(
        &tree.join("arch/x86/mapfile.csv"),
        "Family-model,Version,Filename,EventType\nGenuineIntel-99-1,v1,newlake,core\n",
    );
    let event = r#"[{"EventName": "NEW.THING", "EventCode": "0x12", "UMask": "0x34", "BriefDescription": "New"}]"#;
    write(&tree.join("arch/x86/newlake/other.json"), event);
    lspmu::Tables::import(&tree, lister.folder.path().join("lspmu")).unwrap();
    let cases = [("NEW:THING", "4 3412 0 100021 cpu::NEW"), ("skx::L2_RQSTS:MISS", "4 3f24 0 100021 skx::L2_RQSTS")];
    assert_answers(mounted(&lister).env("LIBPFM_ENCODE_INACTIVE", "1"), &cases);

    // The kernel takes a setgid program for privileged too, and that one can still read root's files.
    std::os::unix::fs::chown(&lister.program, None, Some(12345)).unwrap();
    std::fs::set_permissions(&lister.program, PermissionsExt::from_mode(0o2755)).unwrap();
    let mut privileged = mounted(&lister);
    privileged.env("LIBPFM_ENCODE_INACTIVE", "1").env("LIBPFM_FORCE_PMU", "skx").env("LIBPFM_DISABLED_PMUS", "ix86");
    let architectural = ("LLC_MISSES", "4 412e 0 100021 ix86arch::LLC_MISSES");
    assert_answers(&mut privileged, &[(cases[0].0, "-4"), (cases[1].0, "-4"), architectural]);
}
