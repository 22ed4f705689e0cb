//! `lspmu snapshot`, `--snapshot` and `lspmu diff`

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

/// A virtual machine with no core PMU, as root and as an ordinary user. Every release must open these.
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/snapshot-1-root.json");
pub const USER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/snapshot-1-user.json");

#[test]
fn a_recording_answers_as_the_machine_did() {
    let work = TempDir::new().unwrap();
    assert_eq!(run(lspmu(&["snapshot", "-o", "here.json"]).current_dir(&work)).code, 0);
    for args in [
        &["list"][..],
        &["list", "--all"],
        &["pmus"],
        &["resolve", "cycles:u", "spr::ARITH:DIV_ACTIVE"],
        &["decode", "rc0"],
        &["info", "faults"],
        &["doctor"],
    ] {
        let (mut live, replayed) =
            (json(&mut lspmu(args)), json(lspmu(args).args(["--snapshot", "here.json"]).current_dir(&work)));
        live["machine"]["origin"] = "recorded".into();
        // Free counters are measured, and other tests may be using some.
        live["counters"] = replayed["counters"].clone();
        assert!(live.as_object().unwrap().iter().all(|(key, value)| replayed[key] == *value), "{args:?}");
        let ran = run(lspmu(args).args(["--snapshot", "here.json"]).current_dir(&work));
        assert!((ran.out + &ran.err).contains("A recording of"), "{args:?}");
    }
}

#[test]
fn a_snapshot_names_no_host_unless_it_is_labelled() {
    let taken = json(&mut lspmu(&["snapshot"]));
    let host_name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    assert!(taken["label"].is_null() && !taken.to_string().contains(&format!("\"{host_name}\"")));
    assert_eq!(json(&mut lspmu(&["snapshot", "--label", "node 7"]))["label"], "node 7");
}

#[test]
fn version_1_snapshots_open() {
    let checked = json(&mut lspmu(&["info", "msr::tsc", "--snapshot", USER]));
    let probe = &checked["results"][0]["probe"];
    assert_eq!(
        [&probe["status"], &probe["reason"]["code"], &probe["remedy"]["paranoid"]],
        [&json!("denied"), &json!("paranoid"), &json!(1)]
    );
    let listed = json(&mut lspmu(&["list", "--all", "--usable", "--snapshot", ROOT]));
    assert_eq!(items(&listed["events"]).len(), 13 + 3);
    assert_eq!(
        json(&mut lspmu(&["resolve", "sched:sched_switch", "--snapshot", ROOT]))["results"][0]["encodings"][0]["type"],
        2
    );
}

#[test]
fn a_recording_is_never_opened_here() {
    let checked = json(&mut lspmu(&["check", "faults:D", "--snapshot", ROOT]));
    assert_eq!(checked["results"][0]["probe"]["status"], "unprobed");
    assert_refused(&mut lspmu(&["count", "--snapshot", ROOT, "--", "true"]), 2, &["this machine only"]);
}

#[test]
fn a_guests_snapshot_from_before_the_test_for_filters_claims_no_more_than_it_knew() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/snapshot-1-with-metrics.json");
    let mut snapshot: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    for is_virtual in [false, true] {
        snapshot["machine"]["host"]["virtual_machine"] = is_virtual.into();
        let mut check = lspmu(&["check", "cycles", "cycles:u", "ipc", "task-clock", "--snapshot", "-"]);
        let checked = json(check.write_stdin(snapshot.to_string()));
        let doubted: Vec<_> =
            items(&checked["results"]).iter().map(|one| one["probe"]["may_be_filtered"] == true).collect();
        assert_eq!(doubted, [is_virtual, is_virtual, is_virtual, false]);
    }
}

#[test]
fn a_guest_with_no_pmu_is_named_when_top_down_is_refused() {
    let ran = run(&mut lspmu(&["check", "TopdownL1", "--snapshot", ROOT]));
    assert!(
        ran.err.contains("the core PMU, which this virtual machine lacks") && !ran.err.contains("did you mean"),
        "{}",
        ran.err
    );
}

#[test]
fn a_cause_from_a_later_release_keeps_its_mark_and_its_words() {
    let later = std::fs::read_to_string(ROOT).unwrap().replace(r#""no-pmu""#, r#""solar-flare""#);
    let checked = json(lspmu(&["check", "cycles", "--snapshot", "-"]).write_stdin(later.clone()));
    let (probe, known) = (&checked["results"][0]["probe"], json(&mut lspmu(&["check", "cycles", "--snapshot", ROOT])));
    assert_eq!((&probe["status"], &probe["reason"]["code"]), (&json!("unsupported"), &json!("unknown")));
    assert_eq!(probe["reason"]["message"], known["results"][0]["probe"]["reason"]["message"]);
    assert_eq!(run(lspmu(&["doctor", "--snapshot", "-"]).write_stdin(later)).code, 0);
}

#[test]
fn a_file_that_is_no_good_snapshot_is_refused() {
    let (work, whole) = (TempDir::new().unwrap(), std::fs::read_to_string(ROOT).unwrap());
    let file = work.path().join("s.json");
    for (text, word) in [
        (&whole[..whole.len() / 2], "not the whole of one: EOF while parsing"),
        ("", "the file is empty"),
        (&format!("Welcome to node7\n\n{whole}"), "expected value at line 1 column 1"),
        (&format!("{whole}Connection to node7 closed.\n"), "trailing characters at line 2 column 1"),
        (r#"{"schema": 1, "events": []}"#, "not an lspmu snapshot"),
        ("[1]", "not an lspmu snapshot"),
        ("\u{0}ELF", "not an lspmu snapshot"),
        (r#"{"format": "lspmu-snapshot", "version": 2, "events": 5}"#, "version 2"),
        (&whole.replace(r#""verdicts":["#, r#""verdicts":[],"x":["#), "damaged"),
        (
            &whole.replace(r#""verdicts":["#, r#""unnamed_events":[["cpu","config=0x1",99]],"verdicts":["#),
            "the event `config=0x1` has no verdict",
        ),
    ] {
        write(&file, text);
        assert_refused(lspmu(&["list", "--snapshot"]).arg(&file), 2, &["s.json", word]);
    }
    assert_refused(&mut lspmu(&["diff", ROOT, "/dev/zero"]), 2, &["/dev/zero", "limit"]);
    let mut packed = shell(&["sh", "-c"], &format!("gzip <{ROOT} | lspmu doctor --snapshot -"));
    assert_refused(&mut packed, 2, &["standard input", "not an lspmu snapshot", "line 1 column 1"]);
}

#[test]
fn a_dash_is_standard_input_wherever_a_snapshot_is_read() {
    for args in [&["list", "--snapshot"][..], &["check", "cs", "--snapshots", ROOT], &["diff", ROOT]] {
        let piped = json(lspmu(args).arg("-").pipe_stdin(USER).unwrap());
        assert_eq!(piped, json(lspmu(args).arg(USER)), "{args:?}");
    }
    for args in [&["diff", "-", "-"][..], &["check", "cs", "-", "--snapshot", "-"]] {
        assert_refused(lspmu(args).pipe_stdin(USER).unwrap(), 2, &["standard input", "only once"]);
    }
    let through = "lspmu snapshot --cpuid amdzen1 -o - | lspmu resolve --snapshot - --as raw ex_ret_instr";
    assert_eq!(run(&mut shell(&["sh", "-c"], through)).out, "rc0\n");
}

#[test]
fn a_snapshot_that_replaces_a_file_keeps_its_mode_and_its_links() {
    let work = TempDir::new().unwrap();
    let script = "echo old >s; chmod 640 s; ln -s s link; lspmu snapshot --cpuid amdzen1 -o link; lspmu diff s >&2 && \
                  stat -c %a s; readlink link";
    assert_eq!(run(shell(&["sh", "-c"], script).current_dir(&work)).out, "640\ns\n");
}

#[test]
fn ordinary_variants_read_alike() {
    let (work, value) =
        (TempDir::new().unwrap(), serde_json::from_str::<Value>(&std::fs::read_to_string(USER).unwrap()).unwrap());
    let file = work.path().join("s.json");
    write(
        &file,
        format!("\u{feff}\r\n {}\r\n\r\n", serde_json::to_string_pretty(&value).unwrap().replace('\n', "\r\n")),
    );
    assert_eq!(json(lspmu(&["list", "--snapshot"]).arg(&file)), json(&mut lspmu(&["list", "--snapshot", USER])));
    let piped = run(&mut shell(&["bash", "-c"], &format!("lspmu diff {USER} <(sleep 0.1; cat {USER})")));
    assert_eq!(piped.code, 0, "{}", piped.err);
}

#[test]
fn a_snapshots_text_reaches_the_terminal_escaped() {
    let (work, evil) = (TempDir::new().unwrap(), r"\u001b]0;x\u0007\u009b\u202e");
    let mut text = std::fs::read_to_string(USER).unwrap();
    for key in ["label", "kernel", "cpu_name", "message", "description"] {
        text = text.replace(&format!(r#""{key}":""#), &format!(r#""{key}":"{evil}"#));
    }
    write(
        &work.path().join("s.json"),
        text.replace("sudo ", evil).replace(r#""uprobe":"#, &format!(r#""../{evil}":"#)),
    );
    for command in ["list", "pmus", "doctor", "info cs", "check cs", "list --json"]
        .map(|command| format!("{command} --snapshot s.json"))
        .into_iter()
        .chain([format!("diff s.json {ROOT}")])
    {
        let ran = run(lspmu(&command.split(' ').collect::<Vec<_>>()).current_dir(&work));
        let printed = ran.out + &ran.err;
        assert!(printed.contains("0;x") && !printed.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{command}");
    }
}

#[test]
fn diff_groups_machines_and_says_why_they_differ() {
    let diff = json(&mut lspmu(&["diff", ROOT, USER, ROOT]));
    assert_eq!(items(&diff["groups"]).iter().map(|group| items(&group["machines"]).len()).collect::<Vec<_>>(), [2, 1]);
    let tsc = items(&diff["differences"]).iter().find(|difference| difference["events"][0] == "msr::tsc").unwrap();
    assert_eq!([&tsc["kind"], &tsc["sides"][0]["status"], &tsc["sides"][1]["cause"]], ["mark", "count", "paranoid"]);
    assert_eq!([run(&mut lspmu(&["diff", ROOT, USER])).code, run(&mut lspmu(&["diff", ROOT, ROOT])).code], [1, 0]);
    let common = run(&mut lspmu(&["diff", "--common", ROOT, USER])).out;
    assert!(common.contains("perf::page-faults\n") && !common.contains("context-switches"));
}

#[test]
fn diff_gives_each_event_its_own_reason() {
    let mut changed: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(ROOT).unwrap()).unwrap();
    let names = ["perf::page-faults", "perf::task-clock"];
    for name in names {
        let reason = json!({"code": "busy", "errno": null, "message": format!("{name} is held"), "guess": false});
        let verdicts = changed["verdicts"].as_array_mut().unwrap();
        verdicts.push(json!({"status": "busy", "reason": reason}));
        let position = verdicts.len() - 1;
        changed["events"].as_array_mut().unwrap().iter_mut().find(|row| row[0] == name).unwrap()[4] = position.into();
    }
    let diff = json(lspmu(&["diff", ROOT, "-"]).write_stdin(changed.to_string()));
    for name in names {
        let own = items(&diff["differences"]).iter().find(|difference| difference["events"] == json!([name])).unwrap();
        assert_eq!(own["sides"][1]["description"], format!("busy: {name} is held"));
    }
}

#[test]
fn type_numbers_make_no_difference_but_bits_do() {
    let (work, hybrid) = (TempDir::new().unwrap(), Fixture::new("hybrid"));
    let take = |name: &str| assert_eq!(run(hybrid.lspmu(&["snapshot", "-o", name]).current_dir(&work)).code, 0);
    take("first");
    write(&hybrid.path("cpu_atom/type"), "11");
    take("rebooted");
    write(&hybrid.path("cpu_atom/events/branch-misses"), "event=0xc6");
    std::fs::remove_file(hybrid.path("cpu_core/events/topdown-be-bound")).unwrap();
    take("changed");
    let diff = json(lspmu(&["diff", "first", "rebooted", "changed"]).current_dir(&work));
    assert_eq!(diff["groups"][0]["machines"], json!(["first", "rebooted"]));
    let differences: Vec<_> = items(&diff["differences"])
        .iter()
        .map(|difference| json!([difference["kind"], difference["events"]]))
        .collect();
    assert_eq!(
        differences,
        [
            json!(["encoding", ["cpu_atom::branch-misses"]]),
            json!(["event", ["cpu_core::topdown-be-bound"]]),
            json!(["metric", []])
        ]
    );
    // The shares are worked out from the event that has gone.
    let lost = &diff["differences"][2];
    assert!(
        items(&lost["metrics"]).contains(&json!("backend-bound")) && lost["sides"][1]["status"] == "unsupported",
        "{lost}"
    );
}

#[test]
fn a_recording_passes_only_what_it_recorded() {
    let passes = |flags: &[&str]| run(lspmu(&["check", "--quiet", "faults", "--snapshot", USER]).args(flags)).code == 0;
    assert!(passes(&[]) && passes(&["--sample"]));
    assert!(!passes(&["--kernel"]) && !passes(&["--system-wide"]) && !passes(&["--verify"]));
}

#[test]
fn nothing_is_run_or_counted_on_a_recording() {
    let catalog = lspmu::Snapshot::read(ROOT).unwrap().into_catalog().unwrap();
    let group = catalog.resolve("{task-clock,page-faults}").unwrap();
    assert_eq!(lspmu::Prober::new(&catalog).check(&group, &lspmu::Demand::new()).status, lspmu::Status::Unprobed);
    assert!(lspmu::Counters::builder().event("task-clock").open(&catalog).is_err());
}
