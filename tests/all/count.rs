//! `lspmu count`

use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

pub fn report(args: &[&str]) -> (i32, Value) {
    let ran = run(lspmu(&["count", "--json"]).args(args));
    (ran.code, serde_json::from_str(&ran.err).unwrap_or_else(|_| panic!("{}", ran.err)))
}

/// An event's value in a report, a run, an interval or a part.
#[track_caller]
pub fn value(block: &Value, event: usize) -> f64 {
    block["counts"][event]["value"].as_f64().unwrap_or_else(|| panic!("event {event} has no value: {block}"))
}

#[test]
fn page_faults_agree_with_perf() {
    require!(can_count() && works(&["perf", "stat", "-e", "page-faults:u", "true"]), "a perf that works");
    // Many short processes fault thousands of times whatever the size of a page.
    const FAULTY: [&str; 3] = ["sh", "-c", "for _ in $(seq 100); do env true; done"];
    let least = |counts: Vec<f64>| counts.into_iter().reduce(f64::min).unwrap();
    let ours =
        || report(&[&["-e", "page-faults:u", "--"], &FAULTY[..]].concat()).1["counts"][0]["value"].as_f64().unwrap();
    let perfs = || {
        run(program("perf").args(["stat", "-x,", "-e", "page-faults:u"]).args(FAULTY))
            .err
            .split(',')
            .next()
            .unwrap()
            .parse()
            .unwrap()
    };
    let (ours, perfs) = (least((0..3).map(|_| ours()).collect()), least((0..3).map(|_| perfs()).collect()));
    assert!(perfs > 2000.0 && (ours / perfs - 1.0).abs() < 0.01, "{ours} against {perfs}");
}

#[test]
fn the_command_keeps_its_streams_and_its_status() {
    require!(can_count(), "perf events allowed");
    let ran = run(lspmu(&["count", "--", "sh", "-c", "cat; echo said >&2; exit 7"]).write_stdin("fed"));
    assert!(
        ran.code == 7 && ran.out == "fed" && ran.err.starts_with("said\n") && ran.err.contains("page-faults"),
        "{}",
        ran.err
    );
    assert_eq!(run(&mut lspmu(&["count", "--", "sh", "-c", "kill -9 $$"])).code, 137);
    assert_refused(&mut lspmu(&["count", "--", "/no/such/program"]), 127, &["not found"]);
    assert_refused(&mut lspmu(&["count", "--", "/"]), 126, &["denied"]);
}

#[test]
fn nothing_starts_or_is_overwritten_after_a_refusal() {
    let work = TempDir::new().unwrap();
    write(&work.path().join("report"), "kept");
    for (events, word) in [
        (&["-e", "faults,cycels"][..], "perf::cycles"),
        (&["-e", "cs:u"], "kernel-only"),
        (&["--strict", "-e", "cs:u,faults"], "kernel-only"),
    ] {
        assert_refused(
            lspmu(&["count", "-o", "report"]).args(events).args(["--", "touch", "ran"]).current_dir(&work),
            1,
            &[word],
        );
        assert!(!work.path().join("ran").exists() && std::fs::read(work.path().join("report")).unwrap() == b"kept");
    }
}

#[test]
fn repeats_keep_each_run_and_leave_the_warm_up_out() {
    require!(can_count(), "perf events allowed");
    let (code, report) = report(&["-r", "3", "--warmup", "1", "-e", "faults,cs:u", "--", "true"]);
    let values: Vec<_> = items(&report["runs"]).iter().map(|run| run["counts"][0]["value"].as_f64().unwrap()).collect();
    assert!(code == 0 && values.len() == 4 && values.iter().all(|&value| value > 0.0));
    assert!((report["counts"][0]["value"].as_f64().unwrap() - values[1..].iter().sum::<f64>() / 3.0).abs() < 1e-9);
    assert!(report["counts"][1]["value"].is_null() && report["counts"][1]["probe"]["reason"]["code"] == "kernel-only");
}

#[test]
fn runs_that_failed_stay_out_of_the_mean_unless_all_did() {
    require!(can_count(), "perf events allowed");
    let folder = TempDir::new().unwrap();
    let dies_once = format!("mkdir {}/ran 2>/dev/null && kill -9 $$; true", folder.path().display());
    let (code, report) = report(&["-r", "3", "-e", "faults", "sh", "-c", &dies_once]);
    assert!(
        code == 137 && items(&report["runs"]).iter().map(|run| &run["exit_status"]).eq(&[137, 0, 0].map(Value::from))
    );
    assert!(report["counts"][0]["notes"][0].as_str().unwrap().contains("in 1 of the 3 runs"), "{report}");
    assert_eq!(value(&report, 0), (value(&report["runs"][1], 0) + value(&report["runs"][2], 0)) / 2.0);
    assert_refused(&mut lspmu(&["count", "-r", "2", "-e", "faults", "false"]), 1, &["exit status 1", "mean of 2 runs"]);
}

#[test]
fn a_refusal_is_json_too() {
    require!(can_count(), "perf events allowed");
    let (code, typo) = report(&["-e", "faults,cycels", "true"]);
    assert_eq!(
        (code, &typo["results"][0]["error"]["span"], &typo["exit_status"]),
        (1, &serde_json::json!({"start": 7, "end": 13}), &Value::from(1))
    );
    let (code, unusable) = report(&["-e", "cs:u", "true"]);
    assert_eq!((code, &unusable["results"][0]["probe"]["reason"]["code"]), (1, &Value::from("kernel-only")));
    for (args, status, words) in [(&["/no/such"][..], 127, "not found"), (&["-p", "4194304"], 2, "no process")] {
        let (code, failure) = report(args);
        assert!(code == status && failure["error"]["message"].as_str().unwrap().contains(words), "{failure}");
    }
}

#[test]
fn an_event_that_several_metrics_use_is_shown_once() {
    require!(can_count(), "perf events allowed");
    let (_, report) = report(&["-e", "task-clock", "-M", "cpus-utilized", "true"]);
    assert_eq!(items(&report["counts"]).len(), 1);
    assert!(report["metrics"][0]["value"].as_f64().unwrap() > 0.0, "{report}");
}

#[test]
fn a_label_stays_text_in_a_spreadsheet() {
    require!(can_count(), "perf events allowed");
    let ran = run(&mut lspmu(&["count", "--csv", "-e", "faults/name='=SUM(A1,\"x\")'/", "-e", "1:2", "--", "true"]));
    let rows: Vec<_> = csv::Reader::from_reader(ran.err.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!([&rows[0][2], &rows[1][1]], ["'=SUM(A1,\"x\")", "'1:2"]);
}

#[test]
fn another_process_is_counted() {
    require!(can_count(), "perf events allowed");
    let mut spinner = Command::new("sh").args(["-c", "ulimit -t 10; while :; do :; done"]).spawn().unwrap();
    let (_, report) = report(&["-e", "task-clock", "-p", &spinner.id().to_string(), "--", "sleep", "0.2"]);
    spinner.kill().and_then(|()| spinner.wait()).unwrap();
    assert!(report["counts"][0]["value"].as_f64().unwrap() > 0.0, "{report}");
    assert_refused(&mut lspmu(&["count", "-p", &spinner.id().to_string()]), 2, &["no process"]);
}
