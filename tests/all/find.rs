//! Finding events by plain words.

use std::collections::HashMap;

use lspmu::report::{Finding, FindingKind, Measuring};
use lspmu::{Catalog, Error, Prober, Status, Tables, limits};
use regex::Regex;
use tempfile::TempDir;

use crate::support::{Fixture, assert_refused, can_count, items, json, live, lspmu, model, require, run, write};

fn names(catalog: &Catalog, question: &str) -> Vec<String> {
    catalog.find(question, 10).unwrap().results.into_iter().map(|finding| finding.event.name).collect()
}

fn best(catalog: &Catalog, question: &str) -> Finding {
    catalog.find(question, 1).unwrap().results.remove(0)
}

#[test]
fn questions_in_loose_words_are_answered() {
    let mut catalogs = HashMap::new();
    let (mut asked, mut first, mut missed) = (0, 0, Vec::new());
    for line in include_str!("questions.tsv").lines().filter(|line| !line.starts_with('#')) {
        let [cpu, question, answers] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let results = catalogs.entry(cpu).or_insert_with(|| model(cpu)).find(question, 5).unwrap().results;
        if answers == "-" {
            assert!(results.is_empty(), "{line}: {}", results[0].event.name);
            continue;
        }
        let pattern = Regex::new(&format!(r"^(\w+::)?({answers})$")).unwrap();
        let is_right =
            |finding: &Finding| finding.events.iter().chain([&finding.event.name]).any(|name| pattern.is_match(name));
        asked += 1;
        match results.iter().position(is_right) {
            Some(0) => first += 1,
            Some(_) => println!("not first: {line}"),
            None => missed.push(line),
        }
    }
    println!("{asked} questions: {} in the first five, {first} first; missed {missed:#?}", asked - missed.len());
    assert!(asked >= 100 && missed.len() * 100 <= asked * 5 && first * 100 >= asked * 85);
}

#[test]
fn the_commonest_questions_get_the_general_event_first() {
    let expected = [
        ("cache misses", "portable::llc-misses"),
        ("branch misses", "portable::branch-misses"),
        ("tlb misses", "portable::dtlb-walks"),
        ("cycles", "portable::cycles"),
        ("instructions", "portable::instructions"),
        ("page faults", "perf::page-faults"),
        ("memory loads", "portable::loads"),
    ];
    for cpu in ["skylakex", "icelakex", "sapphirerapids", "alderlake", "amdzen4", "neoverse-v2", "power10"] {
        let catalog = model(cpu);
        for (question, name) in expected {
            assert_eq!(best(&catalog, question).event.name, name, "{cpu}: {question}");
        }
    }
}

#[test]
fn an_uncore_event_does_not_win_by_its_name_alone() {
    assert_eq!(best(&model("sapphirerapids"), "loads from ram").event.name, "portable::local-dram-loads");
}

#[test]
fn what_only_the_machine_can_list_is_not_called_unmeasurable() {
    for (cpu, question, name) in [
        ("sapphirerapids", "dram energy", "power::energy-ram"),
        ("haswell", "energy used by the DIMMs", "power::energy-ram"),
        ("amdzen4", "iommu translation misses", "amd_iommu"),
        ("haswell", "how long are the cores asleep", "cstate_core"),
        ("amdzen4", "vm exits", "`kvm` tracepoints"),
    ] {
        let findings = model(cpu).find(question, 10).unwrap();
        assert_eq!(findings.unmeasurable, None, "{question}");
        assert!(findings.look_for.is_some_and(|names| names.contains(name)), "{question}");
    }
    assert_refused(&mut lspmu(&["find", "--cpuid", "amdzen4", "iommu"]), 1, &["look for `amd_iommu`"]);
    // A copy of sysfs does tell.
    let findings = Fixture::new("zen").catalog().find("gpu busy", 10).unwrap();
    assert_eq!((findings.look_for, findings.unmeasurable.as_deref()), (None, Some("the GPU")));
}

#[test]
fn an_answer_that_counts_something_else_too_has_a_caveat() {
    let catalog = model("amdzen4");
    let shared = best(&catalog, "false sharing");
    assert_eq!(shared.event.name, "cpu::ls_dmnd_fills_from_sys:near_cache");
    assert!(shared.caveat.unwrap().contains("ibs_op"));
    assert!(run(&mut lspmu(&["find", "--cpuid", "amdzen4", "atomic", "instructions"])).err.contains("only the rare"));
    assert_eq!(best(&catalog, "split locks").caveat, None);
}

#[test]
fn a_question_that_takes_two_events_gets_a_metric_or_counts_both() {
    for (question, events) in [
        ("ipc", "-M ipc --"),
        ("cpu frequency", "-M ghz --"),
        ("memory bandwidth", "-a -M memory-bandwidth --"),
        ("instructions", "-e portable::instructions --"),
    ] {
        let answer = json(&mut lspmu(&["find", "--cpuid", "sapphirerapids", question]));
        assert!(answer["command"].as_str().unwrap().contains(events), "{answer}");
    }
    let hybrid = json(&mut lspmu(&["find", "--cpuid", "alderlake", "-n", "1", "4k aliasing"]));
    for pmu in ["cpu_atom", "cpu_core"] {
        assert!(
            hybrid["command"].as_str().unwrap().contains(&format!("-e {pmu}::ld_blocks:address_alias")),
            "{hybrid}"
        );
    }
}

#[test]
fn plurals_and_typos_change_nothing() {
    let catalog = model("skylakex");
    let expected = names(&catalog, "branch misprediction");
    for question in ["Branches mispredicted", "brnach mispredicitons", "BRANCH-MISPREDICTIONS?"] {
        assert_eq!(names(&catalog, question)[0], expected[0], "{question}");
    }
    let findings = catalog.find("tbl misses zzyzx", 1).unwrap();
    assert_eq!(findings.corrected, [lspmu::report::Correction { typed: "tbl".into(), read: "tlb".into() }]);
    assert_eq!(findings.unknown, ["zzyzx"]);
    // Only an event's name has this word, so it is no typo.
    assert_eq!(catalog.find("maskmov", 1).unwrap().corrected, []);
}

#[test]
fn a_name_finds_its_event_however_it_is_spelled() {
    for name in ["L2_RQSTS.RFO_HIT", "cpu::l2_rqsts:rfo_hit", "l2_rqsts:rfo_hit"] {
        assert_eq!(best(&model("skylakex"), name).event.name, "cpu::l2_rqsts:rfo_hit");
    }
}

#[test]
fn the_general_event_comes_first_and_copies_are_folded() {
    let catalog = model("sapphirerapids");
    assert_eq!(best(&catalog, "machine clears").event.name, "cpu::machine_clears:count");
    assert_eq!(best(&catalog, "tor inserts").event.name, "uncore_cha::unc_cha_tor_inserts:all");
    assert!(best(&catalog, "execution ports").similar.contains(&"cpu::uops_dispatched:port_6".to_owned()));
    assert_eq!(best(&catalog, "execution port 6").event.name, "cpu::uops_dispatched:port_6");
    assert!(names(&model("power10"), "remote memory").iter().all(|name| !name.contains("_alt")));
}

#[test]
fn a_deprecated_event_follows_the_one_that_replaces_it() {
    let results = model("sapphirerapids").find("divider", 50).unwrap().results;
    let deprecated: Vec<_> = results.iter().map(|finding| finding.event.deprecated).collect();
    assert!(!deprecated[0] && !deprecated[1], "{deprecated:?}");
    assert!(best(&model("sapphirerapids"), "arith.divider_active").event.deprecated);
}

#[test]
fn an_import_adds_the_words_of_its_descriptions() {
    let folder = TempDir::new().unwrap();
    let arch = folder.path().join("linux/tools/perf/pmu-events/arch/x86");
    write(&arch.join("mapfile.csv"), "Family-model,Version,Filename,EventType\nAuthenticAMD-26-4,v1,amdzen5,core\n");
    let row = r#"[{"EventName": "ls_stlf", "EventCode": "0x35", "BriefDescription": "Marzipan parcels."}]"#;
    write(&arch.join("amdzen5/core.json"), row);
    Tables::import(folder.path().join("linux"), folder.path().join("lspmu")).unwrap();
    let ask = |question| json(lspmu(&["find", "--cpuid", "amdzen5", question]).env("XDG_DATA_HOME", folder.path()));
    assert_eq!(ask("parcel of marzipan")["results"][0]["name"], "cpu::ls_stlf");
    assert!(names(&model("amdzen5"), "parcel of marzipan").is_empty());
}

#[test]
fn a_portable_name_comes_with_the_events_that_it_stands_for() {
    let catalog = model("sapphirerapids");
    let shared = best(&catalog, "false sharing");
    assert_eq!((shared.event.name.as_str(), shared.kind), ("portable::hitm-loads", FindingKind::Portable));
    assert!(shared.events.contains(&"cpu::mem_load_l3_hit_retired:xsnp_fwd".to_owned()), "{:?}", shared.events);
    let sum = best(&model("graniterapids"), "bytes read from ram");
    assert_eq!((sum.event.name.as_str(), sum.measuring), ("portable::dram-read-bytes", Measuring::WholeCpus));
    assert_eq!(best(&catalog, "PAPI_TOT_CYC").event.name, "portable::cycles");
}

#[test]
fn what_a_cpu_cannot_measure_is_said() {
    let findings = model("amdzen3").find("loads blocked by 4k aliasing", 10).unwrap();
    assert_eq!((findings.results.len(), findings.unmeasurable.as_deref()), (0, Some("4K aliasing")));
    assert_refused(
        &mut lspmu(&["find", "--cpuid", "haswell", "gflops"]),
        1,
        &["no event", "floating-point operations"],
    );
    assert_refused(&mut lspmu(&["find", "--cpuid", "haswell", "marmalade"]), 1, &["No event answers", "`marmalade`"]);
    assert_refused(&mut lspmu(&["list", "false.sharing.x"]), 1, &["lspmu find"]);
}

#[test]
fn a_question_past_the_limits_is_refused() {
    let catalog = model("skylakex");
    let refusal = |question: &str| match catalog.find(question, 10) {
        Err(Error::Argument(message)) => message,
        other => panic!("{other:?}"),
    };
    assert!(refusal(&"x".repeat(limits::QUESTION_BYTES + 1)).contains("limit of 1024 bytes"));
    assert!(refusal(&"x ".repeat(limits::QUESTION_WORDS + 1)).contains("limit of 64 words"));
    assert!(refusal(" ?! \u{1b}").contains("no words"));
    assert!(catalog.find("cycles", 0).unwrap().results.is_empty());
    assert!(Prober::new(&catalog).find("cycles", usize::MAX).unwrap().results.len() > 1);
    assert!(catalog.find("キャッシュ İß ٣", 10).unwrap().results.is_empty());
    assert_refused(&mut lspmu(&["find", "-n", "0", "cycles"]), 2, &["--limit"]);
}

#[test]
fn the_command_fits_the_event() {
    let command = |machine: &Fixture, question| json(&mut machine.lspmu(&["find", question]))["command"].clone();
    let server = Fixture::new("server");
    assert_eq!(command(&server, "4k aliasing"), "lspmu count -e cpu::ld_blocks:address_alias -- ./your-program");
    assert_eq!(command(&server, "energy-pkg"), "lspmu count -a -e power::energy-pkg -- sleep 1");
    assert_eq!(best(&server.catalog(), "slow loads").measuring, Measuring::PreciseSamples);
    assert_eq!(command(&Fixture::new("zen"), "ibs_op"), "perf record -e ibs_op// -- ./your-program");

    write(&server.path("msr/events/frobs;$(reboot)"), "event=0x9\n");
    assert!(command(&server, "frobs").is_null(), "a name that a shell would act on is no event's");
}

#[test]
fn json_and_pipes_have_a_row_for_each_answer() {
    let args = ["find", "-n", "2", "--cpuid", "skylakex", "store", "forwarding"];
    let answer = json(&mut lspmu(&args));
    let first = &answer["results"][0];
    assert_eq!((&first["kind"], &first["probe"]["status"]), (&"event".into(), &"unprobed".into()));
    assert_eq!(items(&first["events"]), ["cpu::ld_blocks:store_forward"]);
    let ran = run(&mut lspmu(&args));
    assert_eq!((ran.code, ran.out.lines().count()), (0, items(&answer["results"]).len()));
    assert!(ran.out.starts_with("cpu::ld_blocks:store_forward\tunprobed\t"), "{}", ran.out);
    assert!(ran.err.trim_end().ends_with(answer["command"].as_str().unwrap()), "{}", ran.err);
}

#[test]
fn what_is_usable_here_comes_first() {
    require!(can_count(), "perf events allowed");
    // The cycles come before the task's clock in this topic, but only where there is a PMU to count them.
    let catalog = live();
    let results = Prober::new(&catalog).find("hot spots", 10).unwrap().results;
    assert!(results[0].verdict.is_usable(), "{}", results[0].event.name);
    assert!(results.iter().all(|finding| finding.verdict.status != Status::Unprobed));
    assert_eq!(best(&catalog, "page faults").verdict.status, Status::Unprobed);
}
