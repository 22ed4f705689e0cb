//! Limits, odd files and a hostile environment.

use std::fs;
use std::os::unix::fs::symlink;

use lspmu::Query;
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
    for name in ["fifo", "loop", "endless", "dangling", "folder", "junk", r"evil\u{1b}[2J"] {
        assert!(ran.err.contains(&format!("msr/events/{name}: ")), "{name}: {}", ran.err);
    }
    assert!(run(&mut fixture.lspmu(&["pmus"])).err.contains("circle"));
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
    for command in ["list >/dev/full", "snapshot -o /dev/full", "resolve --json cs >/dev/full"] {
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
        let ran = run(&mut shell(&CAPPED, &format!("ulimit -n {limit}; lspmu list page-faults")));
        assert!(ran.out.contains("\tsample") || ran.out.contains("no-descriptors"), "{limit}: {}{}", ran.out, ran.err);
    }
}
