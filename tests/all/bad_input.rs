//! Limits, odd files and a hostile environment.

use std::fs;
use std::os::unix::fs::symlink;

use lspmu::{Query, Snapshot, limits};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const CAPPED: [&str; 2] = ["sh", "-c"];

/// Under a cap of 1 GB of memory.
fn capped(script: &str) -> assert_cmd::Command {
    shell(&CAPPED, &format!("ulimit -v 1000000; {script}"))
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_refused(&mut capped("lspmu resolve - </dev/zero"), 2, &["standard input", "limit"]);
    assert_refused(&mut capped("yes cs | head -n 300000 | lspmu resolve -"), 2, &["limit"]);
    assert_refused(capped("lspmu resolve -").write_stdin("x".repeat(10 << 20)), 1, &["limit"]);
    assert_refused(capped("lspmu resolve -").write_stdin("{".repeat(60_000)), 1, &["another group"]);
    assert_refused(capped("lspmu resolve -").write_stdin(format!("cs{}", ":u".repeat(100))), 1, &["limit"]);
    assert_refused(capped("lspmu resolve -").write_stdin(["cs"; 20_000].join(",")), 1, &["limit"]);
    assert_refused(&mut capped("lspmu list '((\\w{99}){99}){99}'"), 2, &["limit"]);
    assert_refused(&mut capped(&format!("lspmu list {}", "x".repeat(100_000))), 2, &["limit"]);
    assert_refused(&mut capped("lspmu count -C 0-4000000000 -- true"), 2, &["limit"]);
    assert_refused(&mut capped("lspmu list --snapshot /dev/zero"), 2, &["limit"]);
}

#[test]
fn small_input_that_would_expand_past_a_limit_is_refused() {
    let work = TempDir::new().unwrap();
    let refused = |script: &str, code, words: &[&str]| {
        assert_refused(capped(script).current_dir(&work).env("XDG_DATA_HOME", work.path()), code, words);
    };
    let put = |file: &str, text: String| write(&work.path().join(file), text);

    put("tree/x86/mapfile.csv", "GenuineIntel-6-FE,v1,model,core".into());
    put("tree/x86/model/a.json", format!("[{}{{}}]", r#"{"a":"{\"{"},"#.repeat(limits::JSON_OBJECTS)));
    refused("lspmu tables import tree", 2, &["a.json", "limit", "JSON objects"]);
    let event = |pmu| json!({"EventName": "E", "Unit": format!("box{pmu}")});
    put("tree/x86/model/a.json", Value::from_iter((0..=limits::TABLE_PMUS).map(event)).to_string());
    refused("lspmu tables import tree", 2, &["model", "limit", "PMUs"]);
    put("tree/x86/mapfile.csv", "(x{100}){100},v1,model,core".into());
    refused("lspmu tables import tree", 2, &["mapfile.csv: line 1", "limit"]);
    put("tree/x86/mapfile.csv", "x,v1,model,core\n".repeat(limits::MAP_ROWS + 1));
    refused("lspmu tables import tree", 2, &["mapfile.csv", "limit", "rows"]);

    let clean = json(&mut lspmu(&["snapshot", "--cpuid", "amdzen1"]));
    let numbered =
        |count, value: Value| Value::from_iter((0..=count).map(|number| (format!("p{number}"), value.clone())));
    for (place, value, things) in [
        ("/verdicts", vec![json!([]); limits::JSON_OBJECTS + 1].into(), "JSON objects"),
        ("/machine/pmus", numbered(limits::PMUS, json!({})), "PMUs"),
        ("/machine/pmus", json!({"p": numbered(limits::SNAPSHOT_FILES, json!(""))}), "files"),
        ("/machine/cpu_ids", vec![json!({"id": "0x0"}); limits::SNAPSHOT_MODELS + 1].into(), "CPU ids"),
    ] {
        let mut snapshot = clean.clone();
        *snapshot.pointer_mut(place).unwrap() = value;
        put("large.json", snapshot.to_string());
        refused("lspmu list --snapshot large.json", 2, &["large.json", "limit", things]);
    }

    for instance in 0..100 {
        put(&format!("sysfs/box_{instance}/type"), "9".into());
    }
    put("group", format!("{{{}}}", ["box//"; 10_000].join(",")));
    refused("lspmu resolve --sysfs sysfs - <group", 1, &["limit", "encodings"]);
    put("lists", (["cs"; 10_000].join(",") + "\n").repeat(300));
    refused("lspmu fit - <lists", 2, &["limit", "events"]);
    refused("lspmu count -e - -- true <lists", 2, &["limit", "events"]);
}

#[test]
fn an_argument_is_quoted_escaped_and_only_in_part() {
    let huge = "9".repeat(60_000);
    for option in ["--snapshot", "--sysfs", "--color", "--cpus"] {
        assert_refused(&mut lspmu(&["count", option, &huge, "true"]), 2, &["99...99"]);
    }
    let ran = run(lspmu(&["count", "-C", "a\u{1b}]0;title\u{7}\u{9b}"]).env("CLICOLOR_FORCE", "1"));
    assert!(ran.code == 2 && !ran.err.contains(['\u{1b}', '\u{7}', '\u{9b}']), "{:?}", ran.err);
    let label = "a\u{9b}\u{202e}\u{7f}\n";
    let ran = run(&mut lspmu(&["snapshot", "--cpuid", "amdzen1", "--label", label]));
    assert!(ran.out.bytes().all(|byte| byte < 0x7f));
    assert_eq!(Snapshot::from_json(&ran.out).unwrap().label(), Some(label));
}

#[test]
fn usage_errors_name_their_cause() {
    assert_refused(&mut lspmu(&["list", "a(b"]), 2, &["a(b", "unclosed group"]);
    assert_refused(&mut lspmu(&["list", "--cpuid", "amdzen55"]), 2, &["amdzen55", "amdzen5`"]);
    assert_refused(&mut lspmu(&["list", "--sysfs", "/no/such"]), 2, &["/no/such"]);
    assert_refused(&mut lspmu(&["list", "--pmu", "prf"]), 1, &["prf", "perf"]);
    assert_refused(&mut lspmu(&["list", "no.such.event"]), 1, &["No event matches"]);
    assert_refused(lspmu(&["check", "-"]).write_stdin("\n"), 2, &["no name"]);
}

#[test]
fn odd_files_in_sysfs_cost_only_themselves() {
    let fixture = Fixture::new("skylake");
    let in_events = |name: &str| fixture.path("msr/events").join(name);
    assert!(works(&["mkfifo", in_events("fifo").to_str().unwrap()]));
    symlink("loop", in_events("loop")).unwrap();
    symlink("/dev/zero", in_events("endless")).unwrap();
    symlink("gone", in_events("dangling")).unwrap();
    symlink("circle", fixture.path("circle")).unwrap();
    fs::create_dir(in_events("folder")).unwrap();
    write(&in_events("junk"), [0xff, 0xfe, 0]);
    write(&in_events("evil\u{1b}[2J"), "event=1");
    write(&in_events("no_newline"), "event=0x2");
    let ran = run(&mut fixture.lspmu(&["list", "--pmu", "msr"]));
    assert_eq!(
        ran.out.lines().map(|line| line.split('\t').next().unwrap()).collect::<Vec<_>>(),
        ["msr::no_newline", "msr::tsc"]
    );
    for name in ["fifo", "loop", "endless", "folder", "junk", r"evil\u{1b}[2J"] {
        assert!(ran.err.contains(&format!("msr/events/{name}: ")), "{name}: {}", ran.err);
    }
    assert!(!ran.err.contains("dangling"));
    assert!(run(&mut fixture.lspmu(&["pmus"])).err.contains("circle"));
}

#[test]
fn dangling_links_in_a_copy_of_sysfs_cause_no_noise() {
    let fixture = Fixture::new("skylake");
    let clean = json(&mut fixture.lspmu(&["list"]));
    for link in ["gone", "cpu/subsystem", "cpu/format/gone", "cpu/events/gone", "cpu/caps/gone"] {
        fs::create_dir_all(fixture.path(link).parent().unwrap()).unwrap();
        symlink("../../../devices/gone", fixture.path(link)).unwrap();
    }
    assert_eq!(json(&mut fixture.lspmu(&["list"])), clean);

    let only_links = TempDir::new().unwrap();
    for pmu in ["cpu", "msr"] {
        symlink(format!("../../../devices/{pmu}"), only_links.path().join(pmu)).unwrap();
    }
    let listed = json(lspmu(&["pmus", "--sysfs"]).arg(only_links.path()));
    assert!(matches!(items(&listed["warnings"]), [one] if one["message"].as_str().unwrap().contains("cp -r")));
}

#[test]
fn a_home_that_is_no_folder_causes_no_noise() {
    let ran = run(lspmu(&["resolve", "cs"]).env_remove("XDG_DATA_HOME").env("HOME", "/dev/null"));
    assert_eq!((ran.code, ran.err.as_str()), (0, ""));
}

#[test]
fn the_ids_of_cores_count_on_both_sides_of_the_command() {
    let pmus = json(&mut lspmu(&["--cpuid", "little=cortex-a55", "pmus", "--cpuid", "big=cortex-a76"]));
    assert_eq!(items(&pmus["pmus"]).iter().filter(|pmu| pmu["kind"] == "core").count(), 2);
}

#[test]
fn a_pmu_that_vanishes_while_it_is_read_costs_only_itself() {
    let fixture = Fixture::new("server");
    let catalog = fixture.catalog();
    catalog.resolve("power/event=1/").unwrap();
    for pmu in ["power", "msr"] {
        fs::remove_dir_all(fixture.path(pmu)).unwrap();
    }
    let events = catalog.list(&Query::new()).unwrap().events;
    assert!(
        events.iter().any(|event| event.pmu == "uncore_imc")
            && events.iter().all(|event| event.pmu != "power" && event.pmu != "msr")
    );
    assert!(catalog.warnings().iter().any(|warning| warning.path.ends_with("msr/type")));
}

#[test]
fn a_fifo_with_no_writer_does_not_hang() {
    let work = TempDir::new().unwrap();
    let script = "mkdir p; mkfifo s p/mapfile.csv; lspmu diff s; lspmu list --sysfs s; lspmu tables import p";
    assert_refused(
        shell(&CAPPED, script).current_dir(&work),
        2,
        &["s: the file is empty", "s: Not a directory", "no event table"],
    );
}

#[test]
fn a_name_list_reads_alike_however_it_was_saved() {
    let resolve = |bytes: &[u8]| {
        let resolved = json(lspmu(&["resolve", "--cpuid", "skylake", "-"]).write_stdin(bytes));
        items(&resolved["results"])
            .iter()
            .map(|result| (result["name"].clone(), result["encodings"].clone()))
            .collect::<Vec<_>>()
    };
    let clean = resolve(b"cycles:u\ninst_retired.any_p\n");
    let utf16: Vec<_> =
        "\u{feff}cycles:u\r\ninst_retired.any_p\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(clean.len() == 2 && !clean[1].1.is_null());
    assert_eq!(resolve("\u{feff}\r\n  CYCLES:u \t\r\n\r\nInst_Retired.ANY_P".as_bytes()), clean);
    assert_eq!(resolve(&utf16), clean);
    assert_eq!(resolve(b"# ours\ncycles:u # for IPC\ninst_retired.any_p"), clean);
    assert_eq!(resolve(b"cyc\xffles\ninst_retired.any_p")[1], clean[1]);
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_an_error() {
    let ran = run(&mut shell(&["bash", "-c"], "set -o pipefail; lspmu list --cpuid sapphirerapids --all | head -1"));
    assert_eq!((ran.code, ran.out.lines().count(), ran.err.as_str()), (0, 1, ""));
    let ran =
        run(&mut shell(&["bash", "-c"], "set -o pipefail; { yes cs:u | head -2000 || :; } | lspmu check - | head -1"));
    assert_eq!((ran.code, ran.err.as_str()), (1, ""));
    for command in ["list >/dev/full", "snapshot -o /dev/full", "resolve --json cs >/dev/full", "--help >/dev/full"] {
        assert_refused(&mut shell(&CAPPED, &format!("lspmu {command}")), 2, &["No space left"]);
    }
}

#[test]
fn a_low_descriptor_limit_gives_no_false_mark() {
    require!(can_count(), "perf events allowed");
    let group = format!("{{{}}}", ["faults"; 30].join(","));
    let ran = run(&mut shell(&CAPPED, &format!("ulimit -n 16; lspmu check '{group}'")));
    assert!(ran.code == 1 && ran.out.contains("no-descriptors") && ran.out.contains("ulimit"), "{}", ran.out);
    for limit in 4..8 {
        // A test runner may have left these open, and the loader needs one.
        let ran = run(&mut shell(&CAPPED, &format!("exec 3>&- 4>&-; ulimit -n {limit}; lspmu list page-faults")));
        assert!(ran.out.contains("\tsample") || ran.out.contains("no-descriptors"), "{limit}: {}{}", ran.out, ran.err);
    }
}
