//! Events translated between CPUs.

use lspmu::report::{Likeness, Translation};
use serde_json::json;

use crate::support::{Fixture, assert_refused, items, json, lspmu, model, run};

fn translated(from: &str, to: &str, name: &str) -> Translation {
    let mut answers = model(to).translate(&model(from), name);
    assert_eq!(answers.len(), 1, "{name}");
    answers.remove(0).1.unwrap()
}

#[test]
fn an_event_goes_by_what_it_counts() {
    use Likeness::{Close, None, Same};
    for (from, to, input, likeness, name, why) in [
        (
            "skylakex",
            "amdzen4",
            "br_misp_retired.all_branches",
            Same,
            "cpu::ex_ret_brn_misp",
            "portable::branch-misses",
        ),
        (
            "skylakex",
            "amdzen4",
            "cycle_activity.stalls_l3_miss",
            Close,
            "cpu::ex_no_retire:load_not_complete",
            "every load",
        ),
        ("skylakex", "amdzen4", "unc_m_cas_count.rd", Same, "amd_umc::umc_cas_cmd:rd", "read from DRAM"),
        ("skylakex", "amdzen4", "l2_rqsts.miss", Same, "portable::l2-misses", "portable::l2-misses"),
        ("skylakex", "amdzen4", "lsd.uops", None, "", "No event"),
        ("amdzen3", "neoverse-v1", "ex_ret_instr", Same, "armv8_pmuv3::inst_retired", "portable::instructions"),
        ("neoverse-n1", "ampereone", "l1d_tlb_refill", Same, "armv8_pmuv3::l1d_tlb_refill", "TLB"),
        ("skylakex", "spr", "uops_retired.retire_slots", Same, "cpu::uops_retired:slots", ""),
        (
            "skylakex",
            "spr",
            "mem_load_l3_hit_retired.xsnp_hitm",
            Close,
            "cpu::mem_load_l3_hit_retired:xsnp_fwd",
            "clean lines",
        ),
        ("skylakex", "sierraforest", "machine_clears.smc", Close, "cpu::machine_clears:smc", "another design"),
        (
            "skylakex",
            "lunarlake",
            "br_inst_retired.conditional",
            Same,
            "cpu_atom::br_inst_retired:cond,cpu_core::br_inst_retired:cond",
            "",
        ),
        ("skylakex", "haswell", "portable::flops", None, "", "Haswell has no"),
        ("skylakex", "amdzen4", "page-faults:u", Same, "page-faults:u", "kernel"),
        ("skylakex", "amdzen4", "cycles", Same, "perf::cycles", "portable::cycles"),
        // The generic event is the L3's misses on one, and the L2's on the other.
        ("skylakex", "amdzen4", "cache-misses", Close, "amd_l3::l3_lookup_state:l3_miss", "own PMU"),
    ] {
        let answer = translated(from, to, input);
        assert_eq!(
            (answer.likeness, answer.name.as_deref().unwrap_or_default()),
            (likeness, name),
            "{input}: {}",
            answer.why
        );
        assert!(answer.why.contains(why) && answer.events.is_empty() == (likeness == None), "{answer:?}");
    }
}

#[test]
fn the_same_bits_or_a_like_name_are_no_match() {
    // Zen has an event with each of these codes, and the two Arm cores give one code to different events.
    for (from, to, input) in
        [("skylakex", "amdzen4", "r0187"), ("skylakex", "spr", "core_power.throttle"), ("a64fx", "ampereone", "r108")]
    {
        assert_eq!(translated(from, to, input).likeness, Likeness::None, "{input}");
    }
}

#[test]
fn modifiers_groups_and_raw_codes_carry_over() {
    for (input, name) in [
        ("r00c5:u", "cpu::ex_ret_brn_misp:u"),
        ("BR_MISP_RETIRED:ALL_BRANCHES:k:period=7", "cpu::ex_ret_brn_misp/period=7/k"),
        ("cpu/event=0xc0,cmask=2,inv/", "cpu::ex_ret_instr:cmask=2:inv=1"),
        ("{inst_retired.any,br_misp_retired.all_branches:u}:D", "{cpu::ex_ret_instr,cpu::ex_ret_brn_misp:u}:D"),
        ("uncore_imc/cas_count_write", "amd_umc::umc_cas_cmd:wr"),
    ] {
        assert_eq!(translated("skylakex", "amdzen4", input).name.as_deref(), Some(name));
    }
    for (to, input, likeness, name) in [
        (
            "amdzen4",
            "{inst_retired.any,longest_lat_cache.miss}:u",
            Likeness::Close,
            "{cpu::ex_ret_instr}:u,{amd_l3::l3_lookup_state:l3_miss}",
        ),
        ("amdzen4", "longest_lat_cache.miss:u", Likeness::Close, "amd_l3::l3_lookup_state:l3_miss"),
        ("amdzen4", "br_misp_retired.all_branches:ppu", Likeness::Close, "cpu::ex_ret_brn_misp:u"),
        ("amdzen4", "cpu_clk_unhalted.thread_p:p", Likeness::Same, "cpu::ls_not_halted_cyc:p"),
        ("alderlake", "{inst_retired.any_p,cs}", Likeness::Same, "{inst_retired:any_p,cs}"),
        ("spr", "uops_issued.any:c=4", Likeness::Close, "cpu::uops_issued:any:cmask=4"),
        ("spr", "idq.all_dsb_cycles_4_uops", Likeness::Close, "cpu::idq:dsb_cycles_ok"),
        ("skylakex", "r7fc4:u", Likeness::Same, "r7fc4:u"),
    ] {
        let answer = translated("skylakex", to, input);
        assert_eq!((answer.likeness, answer.name.as_deref()), (likeness, Some(name)), "{}", answer.why);
    }
    let all_flops = translated("amdzen3", "amdzen5", "RETIRED_SSE_AVX_FLOPS:ANY");
    assert_eq!(all_flops.name.as_deref(), Some("cpu::fp_ret_sse_avx_ops:all"));
    // A count mask on a sum, or on an event that counts something else, would be a count of something new.
    assert_eq!(translated("skylakex", "amdzen4", "l2_rqsts.miss:c=2").likeness, Likeness::None);
    let group = translated("skylakex", "amdzen4", "{cycles,lsd.uops}");
    assert!(group.likeness == Likeness::None && group.why.starts_with("`lsd.uops`"), "{group:?}");
}

#[test]
fn every_event_is_its_own_match_and_every_answer_resolves() {
    for (from, others) in [
        ("icelake", ["amdzen5", "neoverse-n3", "arrowlake"]),
        ("amdzen3", ["graniterapids", "power10", "amdzen6"]),
        ("neoverse-v1", ["haswell", "a64fx", "cf_z16"]),
    ] {
        let (original, others) = (model(from), others.map(model));
        let listed = original.events(&lspmu::Query::new().pmu("cpu")).unwrap().filter(|event| !event.deprecated);
        for event in listed.filter(|event| !event.name.contains("::ocr:")) {
            let own = original.translate(&original, &event.name).remove(0).1.unwrap();
            let configs = |events: &[lspmu::Encoding]| {
                events.iter().map(|on| (on.attr.config, on.attr.config1)).collect::<Vec<_>>()
            };
            assert_eq!(
                (own.likeness, configs(&own.resolved.unwrap().encodings)),
                (Likeness::Same, configs(&event.encodings)),
                "{}",
                event.name
            );
            for other in &others {
                let answer = other.translate(&original, &event.name).remove(0).1.unwrap();
                assert!(!answer.why.contains("refused"), "{answer:?}");
            }
        }
    }
}

#[test]
fn the_command_gives_an_answer_for_each_item_and_exits_1_for_none() {
    let translate = |args: &[&str]| lspmu(&[&["translate", "--from", "skylakex", "--cpuid", "amdzen4"], args].concat());
    let report = json(&mut translate(&["br_misp_retired.all_branches,lsd.uops", "no_such_event"]));
    let [same, none, refused] = items(&report["results"]) else { panic!("{report}") };
    assert_eq!(
        (&same["match"], &same["events"], &same["probe"]["status"]),
        (&json!("same"), &json!(["cpu::ex_ret_brn_misp"]), &json!("unprobed"))
    );
    assert_eq!(
        (&none["match"], &none["events"], &refused["error"]["kind"]),
        (&json!("none"), &json!([]), &json!("unknown-event"))
    );
    assert_eq!(refused["error"]["message"], "`no_such_event` is not an event of skylakex");
    let spelled = run(&mut translate(&["--as", "raw", "r00c5:u", "lsd.uops"]));
    assert!(
        spelled.out == "rc3:u\n" && spelled.err.contains("`lsd.uops` has no match"),
        "{}{}",
        spelled.out,
        spelled.err
    );
    assert_refused(&mut translate(&["--as", "raw", "lsd.uops"]), 1, &["no match"]);
    assert_refused(&mut lspmu(&["translate", "--from", "skylaek", "cycles"]), 2, &["did you mean `skylake`"]);
}

#[test]
fn an_unknown_name_gets_the_same_answer() {
    let zen = Fixture::new("zen");
    let error = zen.catalog().resolve("cycle_activity.stalls_l3_miss").unwrap_err();
    assert!(
        error.suggestions == ["cpu::ex_no_retire:load_not_complete"] && error.message.contains("every load"),
        "{error:?}"
    );
    assert_eq!(zen.catalog().resolve("lsd.uops").unwrap_err().suggestions, [""; 0]);
}
