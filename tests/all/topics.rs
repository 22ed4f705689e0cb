//! Topics mean the same on every CPU.

use lspmu::{Query, Tables, Topic};

use crate::support::{assert_refused, items, json, lspmu, model, run};

fn topics_of(cpu: &str, name: &str) -> Vec<&'static str> {
    let events = model(cpu).list(&Query::new().all(true)).unwrap().events;
    let event =
        events.iter().find(|event| event.name.ends_with(&format!("::{name}"))).unwrap_or_else(|| panic!("{name}"));
    event.topics().into_iter().map(Topic::name).collect()
}

#[test]
fn every_built_in_event_has_a_topic_of_its_own() {
    for info in Tables::built_in().models() {
        let others = model(&info.name).list(&Query::new().all(true).topic("other".parse().unwrap())).unwrap().events;
        assert_eq!(Vec::from_iter(others.iter().map(|event| &event.name)), [""; 0], "{}", info.name);
    }
}

#[test]
fn the_name_counts_for_more_than_the_vendors_heading() {
    for (cpu, name, topics) in [
        ("sapphirerapids", "br_misp_retired:all_branches", &["branch"][..]),
        ("sapphirerapids", "dtlb_load_misses:walk_completed", &["tlb"]),
        ("sapphirerapids", "unc_m_cas_count:rd", &["memory"]),
        ("amdzen4", "ls_l1_d_tlb_miss:all", &["tlb"]),
        ("amdzen4", "bp_l1_tlb_miss_l2_tlb_hit", &["tlb"]),
        ("neoverse-v2", "l1d_tlb_refill", &["tlb"]),
        ("neoverse-v2", "l1i_cache_refill", &["cache", "frontend"]),
        ("power10", "pm_derat_miss", &["tlb"]),
        ("power10", "pm_st_miss_l1", &["cache"]),
        ("power10", "page-faults", &["kernel"]),
    ] {
        assert_eq!(topics_of(cpu, name), topics, "{name}");
    }
}

#[test]
fn what_find_answers_is_in_the_topic() {
    let questions = [
        ("dtlb misses", "tlb"),
        ("branch mispredictions", "branch"),
        ("l2 misses", "cache"),
        ("flops", "floating-point"),
    ];
    for cpu in ["skylakex", "graniterapids", "amdzen3", "neoverse-n2", "power9"] {
        let catalog = model(cpu);
        for (question, topic) in questions {
            for found in catalog.find(question, 3).unwrap().results.iter().filter(|found| found.metrics.is_empty()) {
                assert!(found.event.topics().contains(&topic.parse().unwrap()), "{} of {cpu}", found.event.name);
            }
        }
    }
}

#[test]
fn a_topic_has_as_many_events_as_it_lists() {
    let snapshot = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/snapshot-1-root.json");
    let sizes = json(&mut lspmu(&["list", "--topics", "--snapshot", snapshot]));
    for topic in items(&sizes["topics"]) {
        let listed = json(&mut lspmu(&["list", "--topic", topic["name"].as_str().unwrap(), "--snapshot", snapshot]));
        let is_usable =
            |event: &&serde_json::Value| ["sample", "count"].contains(&event["probe"]["status"].as_str().unwrap());
        assert_eq!(topic["events"], items(&listed["events"]).len(), "{topic}");
        assert_eq!(topic["usable"], items(&listed["events"]).iter().filter(is_usable).count(), "{topic}");
    }
    assert!(
        items(&sizes["topics"]).iter().any(|topic| topic["name"] == "kernel" && topic["usable"].as_u64() > Some(10))
    );
    assert_refused(&mut lspmu(&["list", "--topic", "tbl"]), 2, &["tlb"]);
}

#[test]
fn a_note_on_the_whole_pmu_is_given_once() {
    for command in [&["resolve"][..], &["resolve", "--as", "perf"], &["info"]] {
        let ran =
            run(lspmu(command).args(["--cpuid", "skylakex", "-"]).write_stdin("l2_rqsts.miss\nl1d.replacement\n"));
        assert_eq!((ran.out + &ran.err).matches("the built-in layout").count(), 1, "{command:?}");
    }
}
