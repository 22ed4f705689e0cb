//! Snapshots of the text, on a terminal and in a pipe. They come from recordings, so any machine can run them.

use std::fs::File;
use std::io::Read;
use std::process::Command;

use rustix::pty::{OpenptFlags, grantpt, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::snapshots::{ROOT, USER};
use crate::support::{Fixture, LSPMU, lspmu, require, run};

fn on_terminal(columns: u16, args: &[&str], no_color: bool) -> Option<String> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let screen = openpt(flags).ok()?;
    grantpt(&screen).and_then(|()| unlockpt(&screen)).ok()?;
    tcsetwinsize(&screen, Winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).ok()?;
    let terminal = ioctl_tiocgptpeer(&screen, flags).ok()?;
    let mut command = Command::new(LSPMU);
    command
        .args(args)
        .env_clear()
        .env("XDG_DATA_HOME", "/proc/none")
        .env("TERM", "xterm")
        .envs(no_color.then_some(("NO_COLOR", "1")));
    let mut child = command.stdout(terminal.try_clone().ok()?).stderr(terminal).spawn().unwrap();
    drop(command);
    let mut bytes = Vec::new();
    // A terminal gives an error, not the end of the file, once the program has closed it.
    let _ = File::from(screen).read_to_end(&mut bytes);
    child.wait().unwrap();
    Some(String::from_utf8(bytes).unwrap().replace("\r\n", "\n"))
}

#[test]
fn the_text_on_a_terminal() {
    require!(on_terminal(80, &["--version"], true).is_some(), "a pseudo-terminal");
    for (name, columns, args) in [
        ("list-80", 80, &["list", "--snapshot", USER][..]),
        ("list-160", 160, &["list", "--snapshot", ROOT]),
        ("search", 80, &["list", "switch|^cycles", "--snapshot", ROOT]),
        ("doctor", 80, &["doctor", "--snapshot", USER]),
        ("pmus", 80, &["pmus", "--snapshot", ROOT]),
        ("info", 80, &["info", "--cpuid", "haswell", "l2_lines_in.e"]),
        ("resolve", 80, &["resolve", "--cpuid", "skylake", "{cycles,INST_RETIRED:ANY_P}:u", "cpu/evnt=0x3c/"]),
        ("decode", 80, &["decode", "--cpuid", "skylake", "r01c4", "r18000c0"]),
        ("check", 80, &["check", "--snapshot", USER, "faults", "msr/tsc/", "cycles"]),
        ("diff", 80, &["diff", ROOT, USER]),
    ] {
        let text = on_terminal(columns, args, true).unwrap();
        assert!(text.lines().all(|line| line.len() <= columns.into()), "{text}");
        insta::assert_snapshot!(name, text);
    }
}

#[test]
fn matches_are_highlighted_on_a_terminal_and_on_request() {
    let args = ["list", "minor", "--snapshot", ROOT];
    let highlighted = "perf::\u{1b}[35;1;4mminor\u{1b}[0m-faults";
    assert!(run(lspmu(&args).args(["--color", "always"])).out.contains(highlighted));
    assert!(on_terminal(80, &args, false).is_none_or(|text| text.contains(highlighted)));
    assert!(
        on_terminal(80, &[&args[..], &["--color", "never"]].concat(), false)
            .is_none_or(|text| !text.contains('\u{1b}'))
    );
}

#[test]
fn a_pipe_gets_one_plain_line_for_each_event() {
    insta::assert_snapshot!("piped", run(&mut lspmu(&["list", "clock|tsc|switches", "--snapshot", USER])).out);
}

#[test]
fn fit_prints_one_group_a_line() {
    let server = Fixture::new("server");
    let ran = run(&mut server.lspmu(&["fit", "topdown-retiring", "l2_rqsts.miss", "uncore_imc::cas_count_read"]));
    assert!(ran.err.contains("plan"));
    insta::assert_snapshot!("fit", ran.out);
}
