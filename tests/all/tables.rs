//! The built-in tables: every event of every model, and the rule where the sources disagree.

use lspmu::report::{DescriptionSource, PreciseSupport};
use lspmu::{Prober, Query};

use crate::support::model;

#[test]
fn every_event_of_every_model_encodes_and_resolves_by_its_printed_name() {
    let models = lspmu::Tables::built_in().models();
    assert!(models.iter().map(|model| model.events).sum::<usize>() > 55_000);
    for info in models {
        let catalog = model(&info.name);
        let table =
            std::fs::read_to_string(format!("{}/data/events/{}.tsv", env!("CARGO_MANIFEST_DIR"), info.name)).unwrap();
        let events = catalog.list(&Query::new().all(true)).unwrap().events;
        for pmu in catalog.pmus() {
            let listed = events.iter().filter(|event| event.pmu == pmu.name).count();
            assert_eq!(pmu.events, Some(listed), "{}: {}", info.name, pmu.name);
        }
        let listed: std::collections::HashSet<_> =
            events.iter().map(|event| event.name.split_once("::").unwrap().1.replacen(':', ".", 1)).collect();
        for name in table.lines().filter(|row| !row.starts_with('@')).map(|row| row.split('\t').next().unwrap()) {
            assert!(listed.contains(name), "{}: {name} does not encode", info.name);
        }
        for event in events.iter().filter(|event| event.parameters.is_empty() && !event.encodings.is_empty()) {
            let resolved =
                catalog.resolve(&event.name).unwrap_or_else(|error| panic!("{}: {}: {error}", info.name, event.name));
            assert_eq!(resolved.encodings[0].attr, event.encodings[0].attr, "{}: {}", info.name, event.name);
        }
    }
}

#[test]
fn each_architectures_ids_find_their_model() {
    let catalog = model("amdzen1");
    for (id, name) in [
        ("GenuineIntel-6-55-4", Some("skylakex")),
        ("GenuineIntel-6-55-7", Some("cascadelakex")),
        ("genuineintel-6-8f", Some("sapphirerapids")),
        ("GenuineIntel-6-8F0-1", None),
        ("AuthenticAMD-25-21-0", Some("amdzen3")),
        ("AuthenticAMD-25-61-2", Some("amdzen4")),
        ("0x00000000413fd0c1", Some("neoverse-n1")),
        ("0x410fd870", None),
        ("0x004e1202", Some("power9")),
        ("0x003f0201", Some("power7")),
        ("IBM,2964", Some("cf_z13")),
        ("IBM,3931,704,A01,3.7,002f", Some("cf_z16")),
        ("0x489-0x8000000000000007-0x4210427", Some("bullet")),
    ] {
        assert_eq!(catalog.model_of(id).as_deref(), name, "{id}");
    }
}

#[test]
fn where_the_sources_disagree_a_note_says_so() {
    let catalog = model("sapphirerapids");
    for (name, config, note) in [
        ("spr::TOPDOWN:BACKEND_BOUND_SLOTS", 0x2a4, "libpfm gives config=0x200"),
        ("topdown.backend_bound_slots", 0x2a4, "libpfm gives config=0x200"),
        ("unc_cha_tor_inserts.hit", 0x1_0000_0035, "lacks the extended unit mask"),
        ("spr_unc_cha0::UNC_CHA_TOR_INSERTS:MISS", 0x2_0000_0035, "lacks the extended unit mask"),
        ("unc_m2m_imc_writes.ni", 0x1a_0000_0025, "lacks the extended unit mask"),
        ("spr::ARITH:INT_DIVIDER_ACTIVE", 0x8b0, "the vendor table has config=0x10008b0"),
    ] {
        let resolved = catalog.resolve(name).unwrap();
        assert!(resolved.encodings[0].attr.config == config && resolved.notes[0].contains(note), "{resolved:?}");
        assert_eq!(catalog.resolve(&resolved.name).unwrap().encodings[0].attr.config, config, "{}", resolved.name);
    }
}

#[test]
fn an_event_is_listed_once_with_libpfms_name_as_an_alias() {
    let catalog = model("amdzen4");
    let events = catalog.list(&Query::new().matching("^RETIRED_INSTRUCTIONS$").unwrap()).unwrap().events;
    assert_eq!(events.iter().map(|event| event.name.as_str()).collect::<Vec<_>>(), ["cpu::ex_ret_instr"]);
    assert_eq!(catalog.resolve("RETIRED_INSTRUCTIONS").unwrap().name, "cpu::ex_ret_instr");
    assert_eq!(
        catalog.resolve("RETIRED_MMX_FP_INSTRUCTIONS:X87_INSTR:SSE_INSTR").unwrap().encodings[0].attr.config,
        0x5cb
    );
}

#[test]
fn the_tables_facts_are_kept() {
    let event = |cpu, pattern| model(cpu).list(&Query::new().matching(pattern).unwrap()).unwrap().events.remove(0);
    let loads = event("haswell", "^mem_load_uops_retired:l2_miss$");
    assert_eq!(
        (loads.topic.as_deref(), loads.counters.as_deref(), loads.default_period),
        (Some("cache"), Some("0-3"), Some(50021))
    );
    assert_eq!(
        (loads.precise, loads.description_source),
        (Some(PreciseSupport::Supported), DescriptionSource::Derived)
    );
    assert_eq!(loads.errata, ["HSD29", "HSM30"]);
    let reads = event("skylakex", "^llc_misses:mem_read$");
    assert_eq!((reads.encodings[0].scale, reads.encodings[0].unit.as_deref()), (Some(64.0), Some("Bytes")));
    assert!(event("sapphirerapids", "^unc_cha_tor_inserts:hit$").experimental);
}

#[test]
fn plain_words_find_the_right_events() {
    let searches = ["l2 miss", "mispredict", "tlb walk", "floating.point"];
    for (cpu, expected) in [
        (
            "sapphirerapids",
            [
                "l2_rqsts:miss",
                "br_misp_retired:all_branches",
                "dtlb_load_misses:walk_completed",
                "fp_arith_inst_retired:scalar",
            ],
        ),
        (
            "amdzen5",
            [
                "l2_cache_req_stat:ls_rd_blk_c",
                "ex_ret_brn_misp",
                "ls_l1_d_tlb_miss:all_l2_miss",
                "fp_ret_sse_avx_ops:all",
            ],
        ),
        ("neoverse-v1", ["l2d_cache_refill", "br_mis_pred_retired", "dtlb_walk", "vfp_spec"]),
    ] {
        let catalog = model(cpu);
        for (search, expected) in searches.into_iter().zip(expected) {
            let query = search.split(' ').try_fold(Query::new(), Query::matching).unwrap();
            let events = catalog.list(&query).unwrap().events;
            assert!(events.iter().any(|event| event.name.ends_with(&format!("::{expected}"))), "{cpu}: {search}");
            assert!(events.iter().all(|event| !event.name.ends_with("::cycles")), "{cpu}: {search}");
        }
    }
}

#[test]
fn a_plan_follows_the_counter_constraints() {
    let catalog = model("sapphirerapids");
    let sizes = |names: &str| {
        let fit = Prober::new(&catalog).fit(&[catalog.resolve(names).unwrap()]);
        assert!(fit.planned && fit.left_out.is_empty());
        fit.groups.iter().map(|group| group.members().len()).collect::<Vec<_>>()
    };
    let times = |name: &str, count| vec![name; count].join(",");
    // Four of the eight general counters take L2 events, and cycles and instructions have fixed ones.
    assert_eq!(sizes(&times("l2_rqsts.miss", 5)), [4, 1]);
    assert_eq!(
        sizes(&format!("{},{},cycles,instructions", times("branch-misses", 4), times("l2_rqsts.miss", 4))),
        [10]
    );
    assert_eq!(sizes("frontend_retired.dsb_miss,frontend_retired.l2_miss"), [1, 1]);
    assert_eq!(sizes("topdown-retiring,unc_m_cas_count.rd").iter().sum::<usize>(), 3);
}

#[test]
fn an_answer_does_not_depend_on_what_was_asked_before() {
    let endings = ["", ":u", ":c=2", ":0x40", ":period=9", ":nosuch"];
    for (cpu, pmu, events) in [
        (
            "sapphirerapids",
            "spr",
            "L2_RQSTS L2_RQSTS:MISS ARITH:INT_DIVIDER_ACTIVE OFFCORE_RESPONSE_0:DEMAND_DATA_RD_DRAM INSTRUCTION_RETIRED",
        ),
        ("nehalemep", "nhm", "L2_LINES_IN L2_LINES_IN:E_STATE L2_LINES_IN:E_STATE:S_STATE UOPS_RETIRED:STALL_CYCLES"),
        ("haswellx", "hswep_unc_cbo0", "UNC_C_LLC_LOOKUP:ANY UNC_C_LLC_LOOKUP:ANY:nf=1 UNC_C_LLC_LOOKUP:NID"),
    ] {
        let experienced = model(cpu);
        experienced.list(&Query::new().all(true)).unwrap();
        let mut resolved = 0;
        for name in events.split(' ').flat_map(|event| endings.map(|ending| format!("{pmu}::{event}{ending}"))) {
            let answer = |catalog: &lspmu::Catalog| catalog.resolve(&name).map(|event| serde_json::json!(event));
            let fresh = answer(&model(cpu));
            assert_eq!([answer(&experienced), answer(&experienced)], [fresh.clone(), fresh.clone()], "{name}");
            resolved += usize::from(fresh.is_ok());
        }
        assert!(resolved >= 6, "{cpu}: {resolved}");
    }
}
