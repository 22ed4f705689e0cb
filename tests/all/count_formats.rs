//! The reports of `lspmu count`: their formats, their intervals and their file.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::count::value;
use crate::support::*;

/// The rows of `-x` without repeats, with `9` for each run of digits and no prefix before `/sec`.
fn shapes(report: &str) -> Vec<String> {
    let (digits, prefix) = (regex::Regex::new(r"\d+").unwrap(), regex::Regex::new("[KMG]/sec").unwrap());
    let shape = |row| prefix.replace(&digits.replace_all(row, "9"), "/sec").into_owned();
    let mut rows: Vec<_> = report.lines().map(shape).collect();
    rows.dedup();
    rows
}

#[test]
fn separated_columns_are_those_of_perf() {
    require!(can_watch_cpus() && works(&["perf", "stat", "-a", "-e", "faults", "true"]), "a perf that watches CPUs");
    for options in [
        "-x; -e task-clock,faults,duration_time",
        r"-x\t -e faults/name=mine/",
        "-x, -r 3 -e task-clock,faults",
        "-x, -a -A -e cpu-clock,faults",
        "-x, -a -A -r 2 -e faults",
        "-x, -a --per-socket -e cpu-clock,faults",
        "-x, -a -I 10 -e cpu-clock",
        "-x, -a -I 10 -A -e cpu-clock",
        "-x, -a -I 10 --per-socket -e cpu-clock",
    ] {
        let args: Vec<_> = options.split(' ').chain(["--", "sleep", "0.03"]).collect();
        let (ours, perfs) = (run(lspmu(&["count"]).args(&args)), run(program("perf").arg("stat").args(&args)));
        // Releases of perf differ in the figure that they derive, which is in the last two columns. Old ones pad the time.
        let without_figure = |report: &str| {
            let cut = |row: &str| row.rsplitn(3, [',', ';', '\t']).last().unwrap().to_owned();
            shapes(&report.lines().map(cut).collect::<Vec<_>>().join("\n"))
        };
        assert_eq!(without_figure(&ours.err), without_figure(&perfs.err.replace("     ", "")), "{options}");
    }
}

#[test]
fn separated_columns_have_perfs_words() {
    require!(can_count(), "perf events allowed");
    let ran = run(&mut lspmu(&["count", "-x", "|", "-e", "task-clock:u,faults:u,cs:u", "true"]));
    let expected = [
        "9.9|msec|task-clock:u|9|9.9|9.9|CPUs utilized",
        "9||faults:u|9|9.9|9.9|/sec",
        "<not supported>||cs:u|9|9.9||",
    ];
    assert_eq!(shapes(&ran.err), expected);
    assert_refused(&mut lspmu(&["--json", "count", "-x,", "true"]), 2, &["-x or --json"]);
}

#[test]
fn intervals_come_while_the_command_runs() {
    require!(can_count(), "perf events allowed");
    for format in [&[][..], &["--csv"], &["--json"], &["-x,"]] {
        let mut command = Command::new(LSPMU);
        command.args(["count", "-I", "10", "-e", "faults"]).args(format).args(["sh", "-c", "read line; exit 3"]);
        let mut lspmu = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(lspmu.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.by_ref().filter(|line| line.contains("faults")).take(3).count(), 3);
        drop(lspmu.stdin.take());
        let last = lines.last().unwrap();
        assert!(last.contains("faults") && lspmu.wait().unwrap().code() == Some(3), "{last}");
    }
}

#[test]
fn intervals_add_up_to_the_whole() {
    require!(can_count(), "perf events allowed");
    let args = ["-e", "faults", "sh", "-c", "for _ in $(seq 50); do env true; done; sleep 0.05"];
    let ran = run(lspmu(&["count", "--json", "-I", "5"]).args(args));
    let intervals: Vec<Value> = ran.err.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (last, whole) = (intervals.last().unwrap(), value(&crate::count::report(&args).1, 0));
    let faults: f64 = intervals.iter().map(|interval| value(interval, 0)).sum();
    let seconds: f64 = intervals.iter().map(|interval| interval["elapsed"].as_f64().unwrap()).sum();
    assert!(intervals.len() > 1 && (faults / whole - 1.0).abs() < 0.03, "{faults} against {whole}");
    assert!((seconds - last["time"].as_f64().unwrap()).abs() < 1e-6 && last["exit_status"] == 0);
}

#[test]
fn intervals_end_when_their_reader_has_gone() {
    require!(can_count(), "perf events allowed");
    let ran = run(&mut shell(&["sh", "-c"], "lspmu count -x, -I 5 -e faults -p $$ 2>&1 | head -n 2"));
    assert_eq!((ran.code, ran.out.lines().count()), (0, 2));
}

#[test]
fn csv_keeps_its_first_columns_and_has_the_elapsed_time() {
    require!(can_count(), "perf events allowed");
    let ran = run(&mut lspmu(&["count", "--csv", "-r", "2", "-e", "duration_time", "sleep", "0.01"]));
    assert!(ran.err.starts_with("run,input,name,raw,value,unit,running,std_dev,user_only,system_wide,missing,"));
    let rows: Vec<HashMap<String, String>> =
        csv::Reader::from_reader(ran.err.as_bytes()).into_deserialize().map(Result::unwrap).collect();
    assert!(rows.iter().map(|row| &row["run"]).eq(["1", "2", "mean"]));
    for row in rows {
        let [elapsed, nanoseconds] = ["elapsed", "value"].map(|column| row[column].parse::<f64>().unwrap());
        assert!(elapsed >= 0.01 && (elapsed - nanoseconds / 1e9).abs() < 1e-8, "{row:?}");
    }
}

#[test]
fn a_count_has_its_rate_and_no_share_of_time_if_it_ran_throughout() {
    require!(can_count(), "perf events allowed");
    let text = run(&mut lspmu(&["count", "-e", "task-clock,faults", "true"])).err;
    assert!(text.contains("CPUs busy") && text.contains("/sec") && !text.contains("ran "), "{text}");
    let (_, report) = crate::count::report(&["-e", "faults", "true"]);
    let by_rate = report["counts"][0]["rate"].as_f64().unwrap() * report["elapsed"].as_f64().unwrap();
    assert!((by_rate - value(&report, 0)).abs() < 1e-6, "{report}");
}

/// Runs a script in a folder that has the file `old`, and gives what it prints. `count FILE` reports to that file.
fn beside_an_old_file(script: &str) -> String {
    let folder = TempDir::new().unwrap();
    let prelude = r#"echo kept >old; count() { lspmu count -x, -e faults:u -o "$@"; }; events() { cut -d, -f3 "$@"; }"#;
    run(shell(&["sh", "-c"], &format!("{prelude}; {script}")).current_dir(&folder)).out
}

#[test]
fn a_failure_leaves_the_old_file_as_it_was() {
    require!(can_count(), "perf events allowed");
    for (failure, status) in [
        ("count old /no/such/program", 127),
        ("count old -I 10 /", 126),
        ("count old -p 4194304", 2),
        ("(trap '' XFSZ; ulimit -f 0; count old true)", 2),
        ("count no/folder touch ran", 2),
    ] {
        assert_eq!(
            beside_an_old_file(&format!("{failure}; echo $?; cat old; ls -A")),
            format!("{status}\nkept\nold\n"),
            "{failure}"
        );
    }
}

#[test]
fn the_report_goes_wherever_its_path_leads() {
    require!(can_count(), "perf events allowed");
    for (script, expected) in [
        ("chmod 640 old; count old cat old; stat -c %a old; events old", "kept\n640\nfaults:u\n"),
        ("ln -s old link; count link true; readlink link; events old", "old\nfaults:u\n"),
        ("ln -s new link; count link true; events new", "faults:u\n"),
        ("seq 1000 >old; ln old twin; count old true; events twin", "faults:u\n"),
        ("count old rm old; events old", "faults:u\n"),
        ("count new sh -c 'echo >new; ln new twin'; events twin", "faults:u\n"),
        ("count - true | events; ls", "faults:u\nold\n"),
        ("mkfifo pipe; events pipe & count pipe true; wait", "faults:u\n"),
        ("{ echo a; count /dev/stdout echo b; echo c; } >old; events old", "a\nb\nfaults:u\nc\n"),
        ("count /dev/fd/5 true 5>>old; events old", "kept\nfaults:u\n"),
        ("count old -I 5 sh -c 'until grep -q faults old; do sleep 0.01; done; echo seen'", "seen\n"),
    ] {
        assert_eq!(beside_an_old_file(script), expected, "{script}");
    }
}
