//! `lspmu check` on several snapshots.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::snapshots::{ROOT, USER};
use crate::support::*;

/// A folder with `a.json`, `b.json` and `c.json`: an ordinary user, root, and the user again with no `msr` PMU.
fn fleet() -> TempDir {
    let work = TempDir::new().unwrap();
    for (label, file) in [("a", USER), ("b", ROOT), ("c", USER)] {
        let mut snapshot: Value = serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
        snapshot["label"] = label.into();
        if label == "c" {
            snapshot["machine"]["pmus"].as_object_mut().unwrap().remove("msr");
        }
        write(&work.path().join(format!("{label}.json")), snapshot.to_string());
    }
    work
}

fn in_fleet(work: &TempDir, script: &str) -> assert_cmd::Command {
    let mut command = shell(&["bash", "-c"], script);
    command.current_dir(work);
    command
}

/// For each finding of the one name in `arguments`: its machines, whether it is usable, and the cause.
fn findings(arguments: &str) -> Value {
    let ran = run(&mut in_fleet(&fleet(), &format!("lspmu check --json {arguments} --snapshots *.json")));
    let checked: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(checked["machines"], json!(["a", "b", "c"]));
    assert_eq!(checked["results"][0]["usable"], ran.code == 0, "{arguments}");
    let outline = |finding: &Value| {
        let cause =
            [&finding["error"]["kind"], &finding["probe"]["reason"]["code"]].into_iter().find(|cause| !cause.is_null());
        json!([finding["machines"], finding["usable"], cause])
    };
    items(&checked["results"][0]["findings"]).iter().map(outline).collect()
}

#[test]
fn machines_that_fail_alike_are_folded() {
    assert_eq!(findings("cs"), json!([[["a", "c"], false, "kernel-only"], [["b"], true, null]]));
    assert_eq!(findings("cycles:u"), json!([[["a", "b", "c"], false, "no-pmu"]]));
}

#[test]
fn a_name_that_resolves_on_some_machines_fails_on_the_others() {
    assert_eq!(
        findings("msr/tsc/"),
        json!([[["a"], false, "paranoid"], [["b"], true, null], [["c"], false, "unknown-pmu"]])
    );
}

#[test]
fn modes_and_demands_are_settled() {
    assert_eq!(findings("faults:u"), json!([[["a", "c"], true, null], [["b"], true, null]]));
    assert_eq!(findings("cs:u"), json!([[["a", "b", "c"], false, "kernel-only"]]));
    for arguments in ["faults:k", "--kernel faults", "--system-wide faults"] {
        assert_eq!(findings(arguments), json!([[["a", "c"], false, "paranoid"], [["b"], true, null]]), "{arguments}");
    }
    assert_eq!(findings("--sample msr/tsc/")[1], json!([["b"], false, "no-sampling"]));
}

#[test]
fn what_was_never_tried_is_no_yes() {
    for arguments in
        ["faults:D", "'{faults,task-clock}'", "--verify faults", "mem:0x1000:w", "software/config=2,cpu=0/"]
    {
        assert_eq!(findings(arguments), json!([[["a", "b", "c"], null, "other-machine"]]), "{arguments}");
    }
    assert_eq!(findings("'{faults:D,cycles}'"), json!([[["a", "b", "c"], false, "no-pmu"]]));
}

#[test]
fn each_failing_member_of_a_list_is_named() {
    let checked = json(&mut in_fleet(&fleet(), "lspmu check --json cycles,faults,cs,branches --snapshots a.json"));
    let members: Vec<_> = items(&checked["results"][0]["findings"]).iter().map(|finding| &finding["members"]).collect();
    assert_eq!(json!(members), json!([["cycles", "branches"], ["cs"]]));
}

#[test]
fn the_text_folds_names_too() {
    let names = "faults task-clock cycles cs instructions msr/tsc/ '{faults,task-clock}'";
    insta::assert_snapshot!(
        "text",
        run(&mut in_fleet(&fleet(), &format!("lspmu check {names} --snapshots *.json"))).out
    );
}

#[test]
fn the_flags_and_the_exit_status_are_as_for_one_machine() {
    let work = fleet();
    for (script, code) in [
        ("lspmu check -q --snapshot a.json --snapshot b.json faults:u task-clock", 0),
        ("lspmu --snapshot a.json --snapshot b.json check -q faults cs", 1),
        ("echo faults | lspmu check -q - --snapshots *.json", 0),
        ("echo cs | lspmu check -q --snapshot a.json --snapshots b.json -- -", 1),
        ("(sleep 0.2; echo cs) | lspmu check - --snapshots *.json | true; exit ${PIPESTATUS[1]}", 1),
    ] {
        let ran = run(&mut in_fleet(&work, script));
        assert_eq!((ran.code, ran.out + &ran.err), (code, String::new()), "{script}");
    }
}

#[test]
fn mistakes_are_refused_by_name() {
    let work = fleet();
    write(&work.path().join("down"), "");
    for (script, code, word) in [
        ("lspmu check faults --snapshots a.json down", 2, "down"),
        ("lspmu --cpuid skylake check faults --snapshots a.json", 2, "--cpuid"),
        ("lspmu list --snapshot a.json --snapshot b.json", 2, "only `lspmu check`"),
        ("lspmu tables --snapshot a.json --snapshot b.json", 2, "only `lspmu check`"),
        ("lspmu check faults --snapshot *.json >/dev/null", 1, "--snapshots FILE"),
    ] {
        assert_refused(&mut in_fleet(&work, script), code, &[word]);
    }
}

#[test]
fn a_bad_file_costs_only_its_own_answer() {
    let work = fleet();
    write(&work.path().join("down"), "");
    let script = "lspmu check --json faults --snapshots down a.json missing b.json";
    assert_refused(&mut in_fleet(&work, script), 2, &["down: the file is empty", "missing: No such", "2 of 4 files"]);
    let checked = json(&mut in_fleet(&work, script));
    assert_eq!(checked["machines"], json!(["a", "b"]));
    assert_eq!([&checked["unread"][0]["file"], &checked["unread"][1]["file"]], ["down", "missing"]);
    let result = &checked["results"][0];
    assert_eq!([&result["usable"], &result["findings"][0]["usable"]], [false, true]);
}

#[test]
fn snapshots_on_both_sides_of_the_command_all_count() {
    let script = "lspmu --json --snapshot a.json --snapshot=b.json check faults --snapshot c.json";
    assert_eq!(json(&mut in_fleet(&fleet(), script))["machines"], json!(["a", "b", "c"]));
}

#[test]
fn one_snapshot_answers_as_a_fleet_of_one_does() {
    let work = fleet();
    for (file, arguments, status) in [
        ("a.json", "faults:u", "sample"),
        ("a.json", "faults:k", "denied"),
        ("b.json", "faults:k", "sample"),
        ("a.json", "cycles:u", "unsupported"),
        ("a.json", "--system-wide faults", "denied"),
        ("a.json", "'{faults:u,cycles:u}'", "unsupported"),
        ("a.json", "faults:D", "unprobed"),
    ] {
        let [alone, in_a_fleet] = ["--snapshot", "--snapshots"]
            .map(|option| json(&mut in_fleet(&work, &format!("lspmu check --json {arguments} {option} {file}"))));
        let probes = [&alone["results"][0]["probe"], &in_a_fleet["results"][0]["findings"][0]["probe"]];
        assert_eq!(probes.map(|probe| &probe["status"]), [status; 2], "{arguments}");
    }
}
