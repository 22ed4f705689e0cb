//! `tables import` of the output of `perf list -j`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{assert_refused, items, json as answer, lspmu, run, write};

fn with_data(folder: &Path, args: &[&str]) -> Command {
    let mut command = lspmu(args);
    command.env("XDG_DATA_HOME", folder);
    command
}

fn entry(unit: &str, name: &str, words: &str) -> Value {
    json!({"Unit": unit, "Topic": "cache", "EventName": name, "BriefDescription": words, "Encoding": "cpu/event=0x99/"})
}

fn listing() -> String {
    let list = json!([
        entry("cpu_core", "longest_lat_cache.miss", "Of the large core"),
        entry("cpu_atom", "cpu_atom/longest_lat_cache.miss/", "Of the small core"),
        entry("uncore_imc_free_running", "unc_mc0_rdcas_count_freerun", "Reads. Unit: uncore_imc_free_running"),
        entry("cpu_core", "l1d.hwpf_miss", "L1D.HWPF_MISS"),
        entry("cpu_core", "no_such.event", "Nothing"),
        {"Unit": "tracepoint", "EventName": "sched:sched_switch"},
        {"MetricName": "m", "MetricExpr": "1"},
    ]);
    list.to_string()
}

fn events(folder: &Path) -> Vec<Value> {
    items(&answer(&mut with_data(folder, &["list", "--all", "--cpuid", "alderlake"]))["events"]).to_vec()
}

fn vendors_words(events: &[Value]) -> Vec<String> {
    let theirs = events.iter().filter(|event| event["description_source"] == "vendor");
    theirs
        .map(|event| format!("{} {}", event["pmu"].as_str().unwrap(), event["description"].as_str().unwrap()))
        .collect()
}

const WORDS: [&str; 3] = ["cpu_atom Of the small core", "cpu_core Of the large core", "uncore_imc_free_running Reads"];

#[test]
fn it_adds_words_and_changes_nothing_else() {
    let data = TempDir::new().unwrap();
    let before = events(data.path());
    let ran = run(with_data(data.path(), &["tables", "import", "-", "--cpuid", "alderlake"]).write_stdin(listing()));
    assert!(ran.code == 0 && ran.err.contains("lacks 1 of its events"), "{}", ran.err);
    let after = events(data.path());
    assert_eq!(vendors_words(&after), WORDS);
    let without_words = |mut events: Vec<Value>| {
        events
            .iter_mut()
            .for_each(|event| event.as_object_mut().unwrap().retain(|key, _| !key.starts_with("description")));
        events
    };
    assert!(without_words(before) == without_words(after));

    let saved = data.path().join("saved.json");
    assert_eq!(run(with_data(data.path(), &["snapshot", "--cpuid", "alderlake", "-o"]).arg(&saved)).code, 0);
    assert_eq!(vendors_words(items(&answer(lspmu(&["list", "--all", "--snapshot"]).arg(&saved))["events"])), WORDS);
}

#[test]
fn stored_words_still_open() {
    let tables = lspmu::Tables::load_from(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/tables-2-perf-list"));
    let catalog = lspmu::Catalog::new(lspmu::Machine::builder().cpu("amdzen4").build().unwrap(), tables).unwrap();
    let details = catalog.details(&catalog.resolve("ex_ret_instr").unwrap());
    assert_eq!(details[0].event.as_ref().unwrap().description, "Words for a test");
}

#[test]
fn a_listing_that_is_of_no_use_is_refused_and_nothing_is_stored() {
    let data = TempDir::new().unwrap();
    let of_zen4 = crate::support::model("amdzen4").list(&lspmu::Query::new().pmu("cpu")).unwrap();
    let of_zen4: Value = of_zen4.events.iter().map(|event| entry("cpu", &event.perf_name, "Words")).collect();
    for (cpu, text, words) in [
        ("amdzen5", of_zen4.to_string(), "the events of amdzen4, and not those of amdzen5"),
        ("amdzen4", listing(), "5 of its 5 events are not amdzen4's"),
        ("none", listing(), "this CPU has none"),
        ("alderlake", "[]".to_owned(), "describes no event of alderlake"),
        ("alderlake", listing()[..100].to_owned(), "line 1 column 100"),
        ("alderlake", "List of pre-defined events".to_owned(), "not the output of `perf list -j`"),
    ] {
        assert_refused(
            with_data(data.path(), &["tables", "import", "-", "--cpuid", cpu]).write_stdin(text),
            2,
            &["standard input", words],
        );
    }
    assert_eq!(fs::read_dir(data.path()).unwrap().count(), 0);
}

#[test]
fn it_runs_the_installed_perf() {
    let data = TempDir::new().unwrap();
    let (script, perf) = (data.path().join("script"), data.path().join("perf"));
    let with_perf = |body: &str| {
        write(&script, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&script, Permissions::from_mode(0o755)).unwrap();
        // By another process, so that no child of another test holds it open for writing.
        assert!(crate::support::works(&["cp", script.to_str().unwrap(), perf.to_str().unwrap()]));
    };
    let import = || {
        let mut command = with_data(data.path(), &["tables", "import", "--from-perf", "--cpuid", "alderlake"]);
        command.env("PATH", data.path());
        command
    };
    assert_refused(&mut import(), 2, &["cannot run perf"]);
    with_perf("echo 'Error: unknown switch' >&2; exit 129");
    assert_refused(&mut import(), 2, &["perf 6.2 or later", "unknown switch"]);
    with_perf(&format!("[ \"$1 $2\" = 'list -j' ] && echo '{}'", listing()));
    assert_eq!(run(&mut import()).code, 0);
    assert_eq!(vendors_words(&events(data.path())), WORDS);
}
