//! The flags that `lspmu count` has from `perf stat`, and `--exact`. The guests hold them against perf itself.

use serde_json::Value;
use tempfile::TempDir;

use crate::count::{report, value};
use crate::support::{assert_refused, can_count, can_watch_cpus, items, lspmu, require, run, shell, write};

/// Many short processes fault thousands of times.
const FAULTY: &str = "for _ in $(seq 100); do env true; done";

fn in_folder(script: &str) -> (i32, String, String) {
    let folder = TempDir::new().unwrap();
    write(&folder.path().join("input"), "one\ntwo\n");
    let ran = run(shell(&["sh", "-c"], script).current_dir(&folder));
    (ran.code, ran.out, ran.err)
}

#[test]
fn stat_gives_an_object_for_each_event_as_perf_does() {
    require!(can_count(), "perf events allowed");
    let ran = run(&mut lspmu(&["stat", "-j", "-r", "2", "-e", "faults/name='a\"b'/u,cs:u", "true"]));
    assert!(ran.err.starts_with(r#"{"counter-value" : ""#), "{}", ran.err);
    let rows: Vec<Value> = ran.err.lines().map(|row| serde_json::from_str(row).unwrap()).collect();
    assert!(rows[0]["counter-value"].as_str().unwrap().parse::<f64>().unwrap() > 10.0 && rows[0]["variance"].is_f64());
    assert_eq!((&rows[0]["event"], &rows[0]["pcnt-running"]), (&Value::from("a\"b"), &Value::from(100.0)));
    assert_eq!(rows[1]["counter-value"], "<not supported>");
}

#[test]
fn the_report_goes_to_a_descriptor_or_after_an_older_one() {
    require!(can_count(), "perf events allowed");
    let count = "lspmu stat -x, -e faults:u";
    for (script, expected) in [
        (format!("{count} --log-fd 7 true 7>log; cut -d, -f3 log"), "faults:u\n"),
        (format!("{count} --log-fd 1 true | cut -d, -f3"), "faults:u\n"),
        (format!("{count} --append --log-fd 7 true 7<>input; cut -d, -f3 input"), "one\ntwo\nfaults:u\n"),
        (format!("{count} --append -o input true; cut -d, -f3 input"), "one\ntwo\nfaults:u\n"),
        (
            "for _ in 1 2; do lspmu count --csv --append -o log -e faults true; done; cut -d, -f1 log".to_owned(),
            "run\n1\n1\n",
        ),
    ] {
        assert_eq!(in_folder(&script), (0, expected.to_owned(), String::new()), "{script}");
    }
    for (redirection, cause) in [("7>&-", "Bad file descriptor"), ("7<input", "not open for writing")] {
        let (_, out, err) = in_folder(&format!("{count} --log-fd 7 echo ran {redirection}; echo $?"));
        assert!(out == "2\n" && err.contains(cause), "{err}");
    }
}

#[test]
fn each_detailed_flag_adds_perfs_events() {
    require!(can_count(), "perf events allowed");
    for (flag, events, last) in
        [("-d", 5, "LLC-load-misses"), ("-dd", 11, "iTLB-load-misses"), ("-ddd", 13, "L1-dcache-prefetch-misses")]
    {
        let (_, report) = report(&[flag, "-e", "faults", "true"]);
        assert_eq!(
            (items(&report["counts"]).len(), &report["counts"][events - 1]["input"]),
            (events, &Value::from(last))
        );
    }
}

#[test]
fn a_delay_leaves_out_the_start() {
    require!(can_count(), "perf events allowed");
    let (_, late) =
        report(&["-D", "1500", "-e", "faults", "sh", "-c", &format!("env true; env true; sleep 2; {FAULTY}")]);
    let (_, early) = report(&["-D", "500", "-e", "faults", "sh", "-c", "env true; env true; exec sleep 1"]);
    assert!(value(&late, 0) > 2000.0 && value(&early, 0) < 20.0, "{late} {early}");
    assert!(late["elapsed"].as_f64().unwrap() > 0.4);
    let (code, never) = report(&["-D", "60000", "-e", "faults,duration_time", "sh", "-c", "exit 3"]);
    assert!(code == 3 && items(&never["counts"]).iter().all(|count| count["value"].is_null()), "{never}");
}

#[test]
fn without_inheritance_only_the_commands_own_thread_is_counted() {
    require!(can_count(), "perf events allowed");
    let [all, own] = [&[][..], &["--no-inherit"]].map(|flag| {
        report(&[flag, &["-r", "2", "-e", "faults", "sh", "-c", "env true; env true; env true; exit 4"]].concat())
    });
    assert!(own.0 == 4 && (10.0..value(&all.1, 0) / 2.0).contains(&value(&own.1, 0)), "{all:?} {own:?}");
    assert_refused(&mut lspmu(&["count", "-i", "/no/such"]), 127, &["not found"]);
    assert_eq!(in_folder("echo 'echo ran' >script; chmod +x script; lspmu count -i ./script").1, "ran\n");
}

#[test]
fn the_cores_add_up_to_the_whole() {
    require!(can_watch_cpus(), "the right to watch whole CPUs");
    let (_, report) = report(&["-a", "--per-core", "-e", "faults", "true"]);
    assert_eq!(items(&report["cores"]).iter().map(|core| value(core, 0)).sum::<f64>(), value(&report, 0));
    let core_id = std::fs::read_to_string(format!(
        "/sys/devices/system/cpu/cpu{}/topology/core_id",
        report["cores"][0]["cpus"].as_str().unwrap().split([',', '-']).next().unwrap()
    ));
    assert_eq!(report["cores"][0]["core"].to_string(), core_id.unwrap().trim());
}

#[test]
fn exact_counts_refuse_what_cannot_be_run_again() {
    require!(can_count(), "perf events allowed");
    let (_, report) = report(&["--exact", "-e", "faults", "true"]);
    assert_eq!([&report["passes"], &report["counts"][0]["pass"]], [1, 0]);
    for (script, words) in [
        ("lspmu count --exact -p $$ echo ran", "running already"),
        ("lspmu count --exact -a", "no command"),
        ("lspmu count --exact -I 10 echo ran", "-I"),
        ("echo data | lspmu count --exact echo ran", "standard input"),
    ] {
        let (code, out, err) = in_folder(script);
        assert!(code == 2 && out.is_empty() && err.contains(words), "{script}: {err}");
    }
    assert_eq!(in_folder("{ read first; lspmu count --exact -r 2 cat; } <input").1, "two\ntwo\n");
}
