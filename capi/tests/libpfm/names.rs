//! What names encode to, beyond those that libpfm has. `lister` asks for user mode only.

use crate::support::{Client, assert_answers, output_of, require_headers, rows};

#[test]
fn perfs_names_the_vendors_and_portable_ones_encode() {
    require_headers!();
    let cases = [
        ("br_inst_retired.cond", "4 11c4 0 100021 spr::BR_INST_RETIRED"),
        ("cpu::br_inst_retired:cond:cmask=2:k", "4 20011c4 0 100011 spr::BR_INST_RETIRED"),
        ("cpu/br_inst_retired.cond/kpp", "4 11c4 0 110011 spr::BR_INST_RETIRED"),
        ("cpu/event=0x3c,umask=1,freq=100/", "4 13c 0 100421 perf_raw::r0000"),
        ("r1a8:u:k", "4 1a8 0 100041 perf_raw::r0000"),
        ("cycles:ukDe", "0 0 0 10000d perf::PERF_COUNT_HW_CPU_CYCLES"),
        ("instructions:G", "0 1 0 80021 perf::PERF_COUNT_HW_INSTRUCTIONS"),
        ("cycles:I", "0 0 0 1000a1 perf::PERF_COUNT_HW_CPU_CYCLES"),
        ("LLC-load-misses", "3 10002 0 100021 perf::PERF_COUNT_HW_CACHE_LL"),
        ("mem:0x1000/8:w", "5 0 1000 100021 perf_raw::r0000"),
        ("portable::llc-misses", "4 412e 0 100021 portable::llc-misses"),
        // One attr cannot hold a sum.
        ("portable::flops", "-1"),
        ("portable::nothing", "-4"),
        ("skx::INST_RETIRED:ANY_P", "-4"),
        ("amdzen5::ex_ret_instr", "-4"),
        ("cpu/event=0x3c/x", "-8"),
        ("cpu/event=0x3c,cpu=0-1/", "-9"),
        ("cycles:pppp", "-9"),
        ("PERF_COUNT_HW_CACHE_LL:READ:WRITE", "-6"),
        ("BR_INST_RETIRED:COND:FAR_BRANCH", "-5"),
        ("BR_INST_RETIRED:0x100", "-8"),
        ("UOPS_EXECUTED:STALLS:i=0", "-10"),
        ("BR_INST_RETIRED:0x20:c=0x100", "-9"),
    ];
    assert_answers(&mut Client::named("lister").forced("spr"), &cases);
}

#[test]
fn a_unit_mask_wins_over_letters_of_the_same_spelling() {
    require_headers!();
    let cases = [
        ("L2_LINES_IN:I", "4 1f1 0 100021 hsw::L2_LINES_IN"),
        ("L2_LINES_IN:E:e=1:c=1", "4 10404f1 0 100021 hsw::L2_LINES_IN"),
    ];
    assert_answers(&mut Client::named("lister").forced("hsw"), &cases);
}

#[test]
fn the_architectural_events_take_the_cores_modifiers() {
    require_headers!();
    let cases = [("ix86arch::LLC_MISSES:c=2:i", "4 280412e 0 100021 ix86arch::LLC_MISSES")];
    assert_answers(&mut Client::named("lister").forced("lunarlake"), &cases);
}

#[test]
fn any_cpu_that_lspmu_knows_can_be_forced() {
    require_headers!();
    let lister = Client::named("lister");
    for (forced, present) in [
        ("lunarlake", &["cpu_core", "cpu_atom", "ix86arch"][..]),
        ("GenuineIntel-6-85-0", &["ix86arch", "knm"]),
        ("GenuineIntel-6-57-0", &["ix86arch", "knl"]),
        ("amd64_fam1ah", &["amd64_fam1ah_zen5"]),
        ("arm_n1", &["arm_n1"]),
        ("no_such_pmu", &[]),
    ] {
        let output = output_of(lister.forced(forced).arg("--no-open"));
        assert_eq!(rows(&output, "pmu").iter().map(|pmu| pmu[0]).collect::<Vec<_>>(), present, "{forced}");
        let refused: Vec<_> = rows(&output, "event").into_iter().filter(|event| event[1] != "0").collect();
        assert!(refused.is_empty(), "{refused:?}");
    }
}

#[test]
fn one_core_type_of_a_hybrid_cpu_has_its_portable_events_when_it_is_forced() {
    require_headers!();
    let name = "portable::conditional-branches";
    assert_answers(&mut Client::named("lister").forced("adl_glc"), &[(name, &format!("4 11c4 0 100021 {name}"))]);
}

#[test]
fn a_core_that_libpfm_does_not_know_has_its_counters() {
    require_headers!();
    let lister = Client::named("lister");
    for (cpu, counters) in [("meteorlake", "8"), ("lunarlake", "10"), ("sierraforest", "8"), ("amdzen6", "6")] {
        assert_eq!(rows(&output_of(lister.forced(cpu).arg("--no-open")), "pmu")[0][5], counters, "{cpu}");
    }
}

#[test]
fn absent_pmus_encode_on_request_and_disabled_ones_never() {
    require_headers!();
    let lister = Client::named("lister");
    let name = "amd64_k7::RETIRED_INSTRUCTIONS";
    assert_answers(&mut lister.command(), &[(name, "-4")]);
    let inactive = || {
        let mut command = lister.command();
        command.env("LIBPFM_ENCODE_INACTIVE", "1");
        command
    };
    assert_answers(&mut inactive(), &[(name, &format!("4 c0 0 100021 {name}"))]);
    assert_answers(inactive().env("LIBPFM_DISABLED_PMUS", "skx,_k7"), &[(name, "-4")]);
    let of_kernel = ["cs", "perf::cs", "cycles", "r12", "cpu/event=0x3c/"].map(|name| (name, "-4"));
    assert_answers(lister.forced("spr").env("LIBPFM_DISABLED_PMUS", "perf"), &of_kernel);
}
