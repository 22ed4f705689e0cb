//! What a refusal says of a name, and what it offers instead.

use lspmu::{Catalog, NameErrorKind};

use crate::support::{Fixture, model};

#[track_caller]
fn assert_refusal(catalog: &Catalog, name: &str, words: &str, suggestions: &[&str]) {
    let error = catalog.resolve(name).expect_err(name);
    assert!(error.message.contains(words), "{name}: {error}");
    assert_eq!(error.suggestions, suggestions, "{name}");
}

#[test]
fn a_well_known_pmu_that_is_missing_is_no_typing_slip() {
    let (server, zen, arm) = (Fixture::new("server"), Fixture::new("zen"), Fixture::new("big-little"));
    let (server, zen, arm) = (server.catalog(), zen.catalog(), arm.catalog());
    assert_refusal(
        &server,
        "ibs_op//",
        "AMD's instruction-based sampling of operations, which this machine's Intel",
        &[],
    );
    assert_refusal(&zen, "intel_pt/cyc/u", "Processor Trace, which this machine's AMD CPU does not have", &[]);
    assert_refusal(&zen, "uncore_imc/cas_count_read/", "Intel's memory controllers", &[]);
    assert_refusal(&arm, "cs_etm//", "it needs trace units", &[]);
    assert_refusal(
        &arm,
        "armv8_cortex_a72/br_mis_pred/",
        "kind of Arm core",
        &["armv8_cortex_a55", "armv8_cortex_a76"],
    );
    assert_refusal(&server, "cpu_core/slots/", "hybrid", &["cpu"]);
    assert_refusal(&server, "uncore_imc_99/event=1/", "which Linux calls `uncore_imc_0` to", &["uncore_imc"]);
    assert_refusal(&model("skylake"), "intel_pt//", "known only by its CPU id", &[]);
    assert_refusal(&model("skylake"), "cpu/el-capacity/", "known only by its CPU id", &[]);
}

#[test]
fn a_colon_needs_something_after_it() {
    let spr = model("sapphirerapids");
    for name in ["spr::INST_RETIRED:", "spr::INSTRUCTIONS_RETIRED:", "spr::L2_RQSTS:MISS:", "inst_retired.any:"] {
        assert_refusal(&spr, name, "is missing", &[]);
    }
}

#[test]
fn an_event_of_other_cpus_is_offered_only_what_it_became() {
    let spr = model("sapphirerapids");
    for (old, new) in [
        ("mem_load_l3_hit_retired.xsnp_hitm", "cpu::mem_load_l3_hit_retired:xsnp_fwd"),
        ("cpu/mem_load_l3_hit_retired.xsnp_hit/", "cpu::mem_load_l3_hit_retired:xsnp_no_fwd"),
        ("MEM_LOAD_UOPS_RETIRED:L1_HIT:u", "cpu::mem_load_retired:l1_hit"),
        ("br_inst_retired.conditional", "cpu::br_inst_retired:cond"),
        ("uops_dispatched_port.port_0", "cpu::uops_dispatched:port_0"),
        ("l2_rqsts.all_pf", "cpu::l2_rqsts:all_hwpf"),
    ] {
        assert_refusal(&spr, old, "other CPUs", &[new]);
    }
    assert_refusal(&model("amdzen4"), "ex_ret_cops", "amdzen2", &["cpu::ex_ret_ops"]);
    let local_dram = "ls_refills_from_sys.ls_mabresp_lcl_dram";
    assert_refusal(&model("amdzen5"), local_dram, "amdzen2", &["cpu::ls_dmnd_fills_from_sys:dram_io_near"]);
    // Its code now belongs to uops_retired.heavy, which is another thing.
    let reused = spr.resolve("uops_retired.all").unwrap_err();
    assert_eq!(reused.suggestions, ["cpu::uops_retired:slots"]);
    let in_libpfm = spr.resolve("RETIRED_INSTRUCTIONS").unwrap_err();
    assert!(in_libpfm.message.contains("amdzen") && spr.resolve(&in_libpfm.suggestions[0]).is_ok(), "{in_libpfm}");
    assert_refusal(&model("alderlake"), "cpu_atom/inst_retired.nop/", "nop", &["cpu_core::inst_retired:nop"]);
}

#[test]
fn another_word_or_number_is_no_typing_slip() {
    let spr = model("sapphirerapids");
    assert_refusal(&spr, "mem_load_retired.l4_hit", "not a unit mask", &[]);
    assert_refusal(&spr, "l2_rqsts.code_wr_hit", "not a unit mask", &[]);
    assert_refusal(&spr, "l2_rqsts.code_rd_hitt", "not a unit mask", &["l2_rqsts:code_rd_hit"]);
}

#[test]
fn only_a_name_that_could_be_a_tracepoint_gets_advice_on_tracefs() {
    let spr = model("sapphirerapids");
    for name in ["NO_SUCH_EVENT:UMASK", "no_such.event:umask", "ls_dispatch:nosuch"] {
        assert_eq!(spr.resolve(name).unwrap_err().kind, NameErrorKind::UnknownEvent, "{name}");
    }
    for name in ["sched:sched_switch", "raw_syscalls:sys_enter", "power:cpu_idle", "tlb:tlb_flush", "*:*"] {
        assert_eq!(spr.resolve(name).unwrap_err().kind, NameErrorKind::Tracefs, "{name}");
    }
}

#[test]
fn another_tools_spelling_gets_ours() {
    let (spr, zen4) = (model("sapphirerapids"), model("amdzen4"));
    for (catalog, theirs, ours) in [
        (&spr, "UOPS_ISSUED.ANY:c1:i1", "UOPS_ISSUED.ANY:c=1:i=1"),
        (&spr, "{cycles:SUP,instructions:USER}", "{cycles:k,instructions:u}"),
        (&spr, "L2_RQSTS.MISS:u0x21", "L2_RQSTS.MISS:umask=0x21"),
        (&spr, "L2_RQSTS.MISS:PMC0", "L2_RQSTS.MISS"),
        (&spr, "perf_event:::L2_RQSTS:MISS", "L2_RQSTS:MISS"),
        (&spr, r"cpu@l2_rqsts.miss\,cmask\=1@", "cpu/l2_rqsts.miss,cmask=1/"),
        (&spr, "0x1c4", "r1c4"),
        (&zen4, "PMCx1C7", "cpu/event=0x1c7/"),
        (&zen4, "df/event=1/", "amd_df"),
    ] {
        assert_eq!(catalog.resolve(theirs).unwrap_err().suggestions, [ours], "{theirs}");
    }
    assert_refusal(&spr, "NO_SUCH:c1", "not an event", &[]);
}

#[test]
fn a_portable_event_is_offered_only_for_its_own_name() {
    let spr = model("sapphirerapids");
    assert_refusal(&spr, "flops", "not an event", &["portable::flops"]);
    assert_refusal(&spr, "portable::flpos", "not a portable event", &["portable::flops"]);
    assert_refusal(&spr, "portable::l3-misses", "though not the same, is `portable::llc-misses`", &[]);
    assert_refusal(&spr, "PAPI_L4_TCA", "not one of PAPI's presets", &[]);
}

#[test]
fn an_instance_of_an_absent_pmu_has_its_familys_aliases() {
    let event = model("sapphirerapids").resolve("uncore_imc_3/cas_count_read/").unwrap();
    assert_eq!((event.encodings[0].pmu.as_str(), event.encodings[0].attr.config), ("uncore_imc_3", 0xcf05));
}
