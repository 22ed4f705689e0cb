//! How `lspmu count` starts its command, and what becomes of signals.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;
use tempfile::TempDir;

use crate::count::value;
use crate::support::*;

const SIGNALS: [Signal; 4] = [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP];

/// Starts lspmu in a process group of its own, and calls `act` once the command has printed a line. Gives the exit
/// status, the rest of the command's output, and the report.
fn interrupted(args: &[&str], act: impl FnOnce(Pid)) -> (i32, String, Value) {
    let mut command = Command::new("env");
    command.args(["--default-signal", LSPMU, "count", "--json", "-e", "faults"]).args(args).process_group(0);
    let mut lspmu = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut out, mut said) = (BufReader::new(lspmu.stdout.take().unwrap()), String::new());
    out.read_line(&mut String::new()).unwrap();
    act(Pid::from_child(&lspmu));
    out.read_to_string(&mut said).unwrap();
    let output = lspmu.wait_with_output().unwrap();
    (output.status.code().unwrap(), said, serde_json::from_slice(&output.stderr).unwrap())
}

fn can_set_signals() -> bool {
    can_count() && works(&["env", "--block-signal=CHLD", "true"])
}

#[test]
fn the_command_gets_each_signal_once() {
    require!(can_set_signals() && works(&["python3", "-V"]), "perf events allowed, GNU env and Python");
    // lspmu is stopped until the command has taken the group's signal, so that a second could not merge with it.
    let listener = "
import os, signal
ending = [signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP]
signal.pthread_sigmask(signal.SIG_BLOCK, ending)
print(flush=True)
patience = 60
while got := signal.sigtimedwait(ending, patience):
    os.kill(os.getppid(), signal.SIGCONT)
    print(got.si_signo)
    patience = 0.3";
    for signal in SIGNALS {
        let to_group = |pid| kill_process(pid, Signal::STOP).and_then(|()| kill_process_group(pid, signal)).unwrap();
        let to_lspmu = |pid| kill_process(pid, signal).unwrap();
        for send in [&to_group as &dyn Fn(Pid), &to_lspmu] {
            let (code, said, report) = interrupted(&["python3", "-c", listener], send);
            assert_eq!((code, said), (0, format!("{}\n", signal.as_raw())));
            assert!(value(&report, 0) > 0.0);
        }
    }
}

#[test]
fn a_signal_that_ends_the_command_still_leaves_the_counts() {
    require!(can_set_signals(), "perf events allowed, and GNU env");
    for signal in SIGNALS {
        let args = ["-r", "9", "sh", "-c", "ulimit -c 0; echo; exec sleep 60"];
        let (code, _, report) = interrupted(&args, |pid| kill_process(pid, signal).unwrap());
        assert_eq!((code, items(&report["runs"]).len()), (128 + signal.as_raw(), 1));
        assert!(value(&report, 0) > 0.0 && report["interrupted"] == true);
    }
}

#[test]
fn a_run_that_was_cut_short_stays_out_of_the_mean() {
    require!(can_set_signals(), "perf events allowed, and GNU env");
    let folder = TempDir::new().unwrap();
    let third_hangs = format!("cd {}; mkdir 1 || mkdir 2 || {{ echo; exec sleep 60; }}", folder.path().display());
    let args = ["-r", "9", "sh", "-c", &format!("exec 2>/dev/null; {third_hangs}")];
    let (code, _, report) = interrupted(&args, |pid| kill_process_group(pid, Signal::INT).unwrap());
    let runs: Vec<_> = items(&report["runs"]).iter().map(|run| value(run, 0)).collect();
    assert_eq!((code, runs.len(), &report["interrupted"]), (130, 2, &Value::Bool(true)));
    assert_eq!(value(&report, 0), (runs[0] + runs[1]) / 2.0);
}

#[test]
fn the_command_gets_the_signals_as_lspmu_did() {
    require!(can_set_signals(), "perf events allowed, and GNU env");
    let show = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"];
    for state in ["--default-signal", "--ignore-signal=INT,QUIT,TERM,HUP,PIPE,CHLD", "--block-signal=CHLD,INT,USR1"] {
        let counted = run(program("env").args([state, LSPMU, "count", "-e", "faults"]).args(show));
        assert_eq!((counted.code, counted.out), (0, run(program("env").arg(state).args(show)).out), "{state}");
        let slow = run(program("env").args([state, LSPMU, "count", "sh", "-c", "sleep 0.1; exit 7"]));
        assert!(slow.code == 7 && slow.err.contains("page-faults"), "{state}: {}", slow.err);
    }
}

#[test]
fn under_nohup_a_hangup_ends_nothing() {
    require!(can_set_signals(), "perf events allowed, and GNU env");
    let args = ["--ignore-signal=HUP", LSPMU, "count", "-r", "3", "sh", "-c", "kill -HUP $PPID $$; echo ran"];
    let ran = run(program("env").args(args));
    assert_eq!((ran.code, ran.out.as_str()), (0, "ran\nran\nran\n"));
}

#[test]
fn a_text_with_no_first_line_for_the_kernel_is_a_shell_script() {
    require!(can_count(), "perf events allowed");
    let folder = TempDir::new().unwrap();
    let make =
        r#"echo 'echo "$1"; exit 5' >bare-script; printf '\177ELF\0\0' >binary; echo '#!/no/such' >orphan; chmod +x *"#;
    let in_folder = |script: &str| {
        let mut command = shell(&["sh", "-c"], script);
        command.current_dir(&folder);
        command
    };
    assert_eq!(run(&mut in_folder(make)).code, 0);
    for script in ["lspmu count ./bare-script 'a b'", "PATH=$PATH:$PWD lspmu count bare-script 'a b'"] {
        let ran = run(&mut in_folder(script));
        assert_eq!((ran.code, ran.out.as_str()), (5, "a b\n"), "{}", ran.err);
    }
    assert_refused(&mut in_folder("lspmu count ./binary"), 126, &["Exec format error"]);
    assert_refused(&mut in_folder("lspmu count ./orphan"), 127, &["interpreter"]);
    assert_refused(&mut in_folder("lspmu count bare-script"), 127, &["command not found"]);
}

#[test]
fn lspmu_raises_its_limit_on_descriptors_and_the_command_keeps_the_old_one() {
    require!(can_count(), "perf events allowed");
    let events = ["faults"; 60].join(",");
    let ran =
        run(&mut shell(&["sh", "-c"], &format!("ulimit -Sn 32; lspmu count --strict -e {events} sh -c 'ulimit -Sn'")));
    assert_eq!((ran.code, ran.out.as_str()), (0, "32\n"), "{}", ran.err);
    // At the hard limit some events are left out, and the command still starts.
    let ran = run(&mut shell(&["sh", "-c"], &format!("ulimit -n 32; lspmu count -e {events} echo ran")));
    assert!(ran.out == "ran\n" && ran.err.contains("no-descriptors") && ran.err.contains("hard limit"), "{}", ran.err);
}

#[test]
fn a_setuid_program_has_no_count_and_the_report_says_why() {
    let folder = TempDir::new().unwrap();
    let program = folder.path().join("id").display().to_string();
    let is_made = can_count() && works(&["install", "-o", "65534", "-m", "4755", "/usr/bin/id", &program]);
    let is_dumpable = std::fs::read("/proc/sys/fs/suid_dumpable").unwrap() == b"1\n";
    let changes_user = || Command::new(&program).arg("-u").output().unwrap().stdout == b"65534\n";
    require!(is_made && changes_user() && !is_dumpable, "the right to make a setuid program");

    let ran = run(&mut lspmu(&["count", "--json", "-e", "faults,duration_time", &program, "-u"]));
    let report: Value = serde_json::from_str(&ran.err).unwrap();
    assert_eq!((ran.code, ran.out.as_str(), &report["counts"][0]["value"]), (0, "65534\n", &Value::Null));
    assert!(report["counts"][0]["notes"][0].as_str().unwrap().contains("is setuid") && value(&report, 1) > 0.0);
    for format in [&[][..], &["--csv"], &["-x,"], &["-I", "1000"]] {
        assert_refused(lspmu(&["count", "-e", "faults"]).args(format).arg(&program), 0, &["is setuid"]);
    }
    assert_refused(&mut lspmu(&["count", "--strict", &program]), 1, &["is setuid"]);

    // However little a program that the command goes on to run may do, the count lacks it.
    let (_, report) =
        crate::count::report(&["-e", "faults", "sh", "-c", &format!("sleep 0.05; {program} -u; env true")]);
    let count = &report["counts"][0];
    assert!(
        count["value"].is_null() && count["at_least"] == count["raw"] && count["raw"].as_u64() > Some(50),
        "{report}"
    );
    assert_refused(&mut lspmu(&["count", "-e", "faults", "env", &program]), 0, &["at least ", "`id`"]);

    // It is missing from the intervals in which it runs, and from no others.
    let ran = run(&mut lspmu(&[
        "count",
        "-x,",
        "-I",
        "50",
        "-e",
        "faults",
        "sh",
        "-c",
        &format!("sleep 0.2; {program}; sleep 0.2"),
    ]));
    let rows: Vec<_> =
        ran.err.lines().filter(|row| !row.starts_with('#')).map(|row| row.contains("<not counted>")).collect();
    assert!(!rows[0] && rows.contains(&true) && !rows[rows.len() - 1], "{}", ran.err);
}

/// Starting and ending programs takes CPU time that no counter sees.
#[test]
fn many_short_programs_are_not_taken_for_setuid_ones() {
    require!(can_count(), "perf events allowed");
    let script = "for _ in 1 2 3; do for _ in $(seq 300); do env true; done & done; wait";
    let (_, report) = crate::count::report(&["-e", "faults", "sh", "-c", script]);
    assert!(value(&report, 0) > 10_000.0 && !report.to_string().contains("setuid"), "{report}");
}
