//! `lspmu browse`, on a pseudo-terminal.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use rustix::process::Signal;

use crate::support::{Fixture, LSPMU, assert_refused, can_count, lspmu, require, write};
use crate::terminal::FullScreen;

const ROOT_SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/snapshot-1-root.json");

/// Ends the test if there are no pseudo-terminals.
macro_rules! browse {
    ($args:expr) => {
        browse!($args, "")
    };
    ($args:expr, $no_color:expr) => {{
        // The tests may run under `nohup`, and a signal that is ignored stays so.
        let mut command = Command::new("env");
        command.args(["--default-signal", LSPMU, "browse"]).args($args).env("NO_COLOR", $no_color);
        let screen = FullScreen::start(&mut command);
        require!(screen.is_some(), "a pseudo-terminal");
        let mut screen = screen.unwrap();
        screen.press("", &["q quit", "all: "]);
        screen
    }};
}

#[test]
fn with_no_terminal_it_says_so() {
    assert_refused(&mut lspmu(&["browse"]), 2, &["needs a terminal"]);
    assert_refused(&mut lspmu(&["browse", "-p", "4294967295"]), 2, &["no process 4294967295"]);
}

#[test]
fn topics_lead_to_events_and_their_details() {
    let mut screen = browse!(["--cpuid", "skylakex"]);
    screen.press("hjjjj", &["tlb: ", "perf::dTLB-loads"]);
    screen.press("l\x1b[B", &["PERF_COUNT_HW_CACHE_DTLB:READ:MISS"]);
    screen.press("?", &["Picks it for the set"]);
    screen.press("xc", &["Only this machine can be counted"]);
    screen.press("q", &[]);
    let (status, printed) = screen.end();
    assert_eq!((status.code(), printed.as_str()), (Some(0), ""));
}

#[test]
fn a_search_takes_words_or_patterns() {
    let mut screen = browse!(["--cpuid", "skylakex"]);
    screen.press("/4k aliasing", &["cpu::ld_blocks_partial:address_alias"]);
    screen.press("\x15^itlb.*(2m|4k)", &["/^itlb.*(2m|4k): 2", "itlb_misses:walk_completed_4k"]);
    screen.press("\x15[[", &["/[[: 0", "Nothing matches"]);
}

#[test]
fn picks_show_whether_they_fit_and_are_printed_for_perf() {
    let mut screen = browse!(["--cpuid", "skylakex"]);
    screen.press("/^cpu::mem_load_retired:l[123]_\r j j j ", &["Set of 4: fits the counters at once, by the tables"]);
    screen.press("j ", &["Set of 5: does not fit at once", "2 groups"]);
    screen.press(" k k q", &[]);
    let names = ["umask=0x1,name=mem_load_retired.l1_hit", "umask=0x8,name=mem_load_retired.l1_miss"];
    assert_eq!(screen.end().1, names.map(|terms| format!("cpu/event=0xd1,{terms}/")).join(",") + "\n");
}

#[test]
fn keys_that_are_typed_ahead_act_on_the_answers() {
    let mut screen = browse!(["--cpuid", "skylakex"]);
    screen.press("/tlb\r\x1b/4k aliasing\r q", &[]);
    assert_eq!(screen.end().1, "cpu/event=0x7,umask=0x1,name=ld_blocks_partial.address_alias/\n");
}

#[test]
fn a_pick_that_its_machine_refuses_does_not_fit() {
    let mut screen = browse!(["--snapshot", ROOT_SNAPSHOT]);
    screen.press("/^perf::cycles$\r ", &["perf::cycles cannot be counted here (unsupported)"]);
}

#[test]
fn it_draws_anew_after_a_stop_that_it_cannot_catch() {
    let mut screen = browse!(["--cpuid", "skylakex"]);
    screen.signal(Signal::STOP);
    screen.signal(Signal::CONT);
    // Keys may overtake the signal.
    let is_taken_again = (0..500).any(|_| {
        screen.press("?", &["Picks it for the set"]);
        screen.press("x", &["all: "]);
        screen.sent.windows(8).filter(|bytes| bytes == b"\x1b[?1049h").count() == 2
    });
    assert!(is_taken_again);
}

#[test]
fn a_snapshot_has_marks_and_a_key_shows_the_usable() {
    let mut screen = browse!(["--snapshot", ROOT_SNAPSHOT]);
    screen.press(
        "/^perf::(cycles|page-faults)$\r",
        &["$: 2", "unsupported perf::cycles", "sample      perf::page-faults"],
    );
    screen.press("u", &["usable, /^perf::(cycles|page-faults)$: 1"]);
}

#[test]
fn nothing_is_counted_until_a_key_asks() {
    require!(can_count(), "perf events allowed");
    let mut faulting =
        Command::new("sh").args(["-c", "while :; do /bin/true; done"]).stdin(Stdio::null()).spawn().unwrap();
    let ending = Ending(&mut faulting);
    let mut screen = browse!(["-p", &ending.0.id().to_string()]);
    screen.press("/^perf::page-faults\r", &["faults: 1", "Page faults of every kind"]);
    assert!(!screen.sent.windows(4).any(|bytes| bytes == b"Live"));
    screen.press("c", &["Live, process", "/s", "█"]);
    drop(ending);
    screen.press("", &["has ended"]);
}

struct Ending<'a>(&'a mut std::process::Child);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn it_follows_the_size_of_the_terminal() {
    let mut screen = browse!(["--cpuid", "amdzen4"]);
    for (columns, rows) in [(1, 1), (20, 3), (160, 50)] {
        screen.resize(columns, rows);
        screen.press("jc ", &[]);
    }
    screen.wait_until("three columns", |screen| {
        let rows: Vec<_> = screen.rows(0, 160).collect();
        rows[1].contains("Live") && rows[49].contains("q quit")
    });
}

#[test]
fn a_signal_gives_the_terminal_back() {
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let screen = browse!(["--cpuid", "amdzen4"]);
        screen.signal(signal);
        assert_eq!(screen.end().0.signal(), Some(signal.as_raw()));
    }
    let mut screen = browse!(["--cpuid", "amdzen4"]);
    screen.press(" \x03", &[]);
    let (status, printed) = screen.end();
    assert_eq!((status.signal(), printed.as_str()), (Some(Signal::INT.as_raw()), ""));
}

#[test]
fn no_color_is_honoured() {
    for (no_color, has_colour) in [("", true), ("1", false)] {
        let mut screen = browse!(["--snapshot", ROOT_SNAPSHOT], no_color);
        screen.press("u", &["sample      perf::page-faults"]);
        assert_eq!(screen.sent.windows(4).any(|bytes| bytes == b"38;5"), has_colour);
    }
}

#[test]
fn a_description_stays_text() {
    let fixture = Fixture::new("skylake");
    let metric = serde_json::json!([{"MetricName": "mine", "MetricExpr": "1", "BriefDescription": "a\u{202e}b"}]);
    write(&fixture.path("mine.json"), metric.to_string());
    let mut screen = browse!(["--cpuid", "skylakex", "--metrics-file", fixture.path("mine.json").to_str().unwrap()]);
    screen.press("/^mine", &["gives       a\\u{202e}b"]);
    assert!(!String::from_utf8_lossy(&screen.sent).contains('\u{202e}'));
}
