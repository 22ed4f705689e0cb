//! Runs the commands that the manual shows, so that neither they nor their output can go stale.
//!
//! Every command of a `console` block is run on a terminal. If the block shows output, the command must print exactly
//! those words, where a line of `...` stands for any others. Such a command must not depend on this machine: either it
//! has `--cpuid` or `--snapshot`, or the line above the block is `<!-- Checked against tests/formats/FILE -->`.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{LSPMU, can_count, lspmu, require, run};
use crate::terminal::run_on_terminal;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A command in the manual or in the help.
#[derive(Default)]
struct Example<'a> {
    command: &'a str,
    shown: Vec<&'a str>,
    /// The recording of the machine on which the output was taken.
    snapshot: Option<&'a str>,
}

fn pages_in(root: &Path) -> impl Iterator<Item = String> {
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.chain([root.join("README.md")]).map(|path| fs::read_to_string(path).unwrap())
}

fn examples_in(page: &str) -> Vec<Example<'_>> {
    let mut examples = Vec::new();
    let mut snapshot = None;
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        if line == "```console" {
            for line in lines.by_ref().take_while(|line| *line != "```") {
                match line.strip_prefix("$ ") {
                    Some(command) => examples.push(Example { command, shown: Vec::new(), snapshot }),
                    None => examples.last_mut().unwrap().shown.push(line),
                }
            }
        }
        snapshot = line.strip_prefix("<!-- Checked against ").and_then(|rest| rest.strip_suffix(" -->"));
    }
    examples
}

/// The exit status and the output of an example, run in the folder `work`.
fn run_example(example: &Example, work: &TempDir) -> Option<(i32, String)> {
    let option = example.snapshot.map(|file| format!(r#"--snapshot "$ROOT/{file}""#)).unwrap_or_default();
    let script = format!(r#"lspmu() {{ "$LSPMU" {option} "$@"; }}; {}"#, example.command);
    let mut bash = Command::new("bash");
    bash.args(["-o", "pipefail", "-c", &script]).current_dir(work).env("HOME", work.path());
    bash.env("LSPMU", LSPMU).env("ROOT", ROOT).env("NO_COLOR", "1");
    let (status, printed) = run_on_terminal(80, bash)?;
    // The manual shows what the recorded machine itself printed.
    Some((status, if example.snapshot.is_some() { printed.replacen("A recording of ", "", 1) } else { printed }))
}

fn try_example(example: &Example, work: &TempDir) {
    let Example { command, shown, snapshot } = example;
    require!(!command.contains("lspmu count") || can_count(), "perf events allowed, for the commands that count");
    let Some((status, printed)) = run_example(example, work) else {
        return crate::support::say_skipped("a pseudo-terminal");
    };
    let is_for_another_machine = snapshot.is_some() || command.contains("--cpuid");
    if !shown.is_empty() {
        assert!(
            is_for_another_machine || command.contains("--snapshot"),
            "the output of `{command}` depends on the machine"
        );
        assert!(status <= 1 && reads_as(shown, &printed), "`{command}` exits {status} and prints:\n{printed}");
    } else if is_for_another_machine {
        assert_eq!(status, 0, "`{command}` prints:\n{printed}");
    } else {
        // This machine may lack an event, so the answer may be no. A name may not be refused for any other reason.
        let is_machines_fault = |error: &str| error.contains("tracefs") || error.contains("cannot count");
        let mut errors = printed.lines().filter(|line| line.starts_with("error:"));
        assert!(status <= 1 && errors.all(is_machines_fault), "`{command}` exits {status} and prints:\n{printed}");
    }
}

/// Whether the lines shown have the same words as the output, in the same order. Wrapping does not matter.
fn reads_as(shown: &[&str], printed: &str) -> bool {
    let words = |text: &str| text.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s+");
    let parts: Vec<_> = shown.split(|line| line.trim() == "...").map(|lines| words(&lines.join("\n"))).collect();
    let pattern = format!(r"(?s)^\s*{}\s*$", parts.join(r"(^|\s)(.*\s)?"));
    regex::Regex::new(&pattern).unwrap().is_match(printed)
}

#[test]
fn shown_output_must_be_whole_and_in_order() {
    let printed = "one\ntwo  three\nfour\n";
    for shown in [&["one two", "three four"][..], &["...", "four"], &["one", "...", "four"], &["...", "two", "..."]] {
        assert!(reads_as(shown, printed), "{shown:?}");
    }
    for shown in [
        &["one", "two three"][..],
        &["two three", "four"],
        &["one", "four"],
        &["...", "four", "...", "one", "..."],
        &["...", "thre", "..."],
        &["...", "our"],
    ] {
        assert!(!reads_as(shown, printed), "{shown:?}");
    }
}

#[test]
fn the_documented_commands_print_what_the_manual_shows() {
    let mut with_output = 0;
    for page in pages_in(Path::new(ROOT)) {
        let work = TempDir::new().unwrap();
        for example in examples_in(&page) {
            try_example(&example, &work);
            with_output += usize::from(!example.shown.is_empty());
        }
    }
    assert!(with_output > 5, "only {with_output} commands with output were found");
}

#[test]
fn the_examples_in_the_help_run() {
    let work = TempDir::new().unwrap();
    for command in
        ["", "list", "pmus", "resolve", "decode", "info", "check", "fit", "doctor", "count", "snapshot", "diff", "man"]
    {
        let help = run(lspmu(&[]).args(command.split_terminator(' ')).arg("--help")).out;
        for line in help.split_once("Examples:\n").unwrap().1.lines() {
            try_example(&Example { command: line, ..Example::default() }, &work);
        }
    }
}

/// What the commands print may change, so only their exit status is held.
#[test]
#[ignore = "needs the last release's files, which .ci/run puts in LSPMU_TESTS_RELEASED"]
fn the_commands_of_the_released_manual_still_work() {
    let released = std::env::var("LSPMU_TESTS_RELEASED").unwrap();
    let mut tried = 0;
    for page in pages_in(Path::new(&released)) {
        let work = TempDir::new().unwrap();
        for example in examples_in(&page) {
            if example.shown.is_empty() {
                try_example(&example, &work);
            } else {
                let (status, printed) = run_example(&example, &work).unwrap();
                let shows_an_error =
                    example.shown.iter().any(|line| line.starts_with("error:") || line.contains("did you mean:"));
                let is_as_shown = status <= 1 && printed.contains("error:") == shows_an_error;
                assert!(is_as_shown, "`{}` exits {status} and prints:\n{printed}", example.command);
            }
            tried += 1;
        }
    }
    let (help, work) = (fs::read_to_string(released + "/src/bin/lspmu/cli.rs").unwrap(), TempDir::new().unwrap());
    let needs_more = |command: &&str| command.starts_with("lspmu tables ") || command.starts_with("lspmu completions");
    for command in help.split('"').filter(|text| text.starts_with("lspmu ")).filter(|command| !needs_more(command)) {
        try_example(&Example { command, ..Example::default() }, &work);
        tried += 1;
    }
    assert!(tried > 60, "only {tried} commands were found");
}
