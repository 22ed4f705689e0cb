//! Runs the commands that the manual shows, so that they cannot go stale.
//!
//! Every `lspmu` line of a `console` block is run. It must exit 0 or 1, and refuse no name unless
//! the block shows that. Where the output cannot depend on the machine, the lines shown must be in it.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::support::{can_count, lspmu, run, shell};

fn pages() -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.chain([root.join("README.md")]).map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn try_command(command: &str, shown: &[&str], work: &TempDir) {
    if command.contains("lspmu count") && !can_count() {
        return crate::support::say_skipped("perf events allowed, for the commands that count");
    }
    let ran = run(shell(&["bash", "-o", "pipefail", "-c"], command).current_dir(work).env("HOME", work.path()));
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let printed = squeeze(&(ran.out + &ran.err));
    let is_about_this_machine = printed.contains("tracefs") || printed.contains("error: cannot count");
    let shows_error = shown.iter().any(|line| line.starts_with("error:"));
    assert!(
        ran.code <= 1 && (printed.contains("error:") == shows_error || is_about_this_machine),
        "{command}: {printed}"
    );
    if command.contains("--cpuid") && !command.contains("lspmu list") {
        assert!(
            shown.iter().all(|line| printed.contains(&squeeze(line)) || line.trim() == "..."),
            "{command}: {printed}"
        );
    }
}

#[test]
fn the_documented_commands_run() {
    let mut tried = 0;
    for page in pages() {
        let work = TempDir::new().unwrap();
        for block in page.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            for (command, shown) in
                format!("\n{block}").split("\n$ ").skip(1).map(|entry| entry.split_once('\n').unwrap_or((entry, "")))
            {
                try_command(command, &shown.lines().collect::<Vec<_>>(), &work);
                tried += 1;
            }
        }
    }
    assert!(tried > 20, "only {tried} commands were found");
}

#[test]
fn the_examples_in_the_help_run() {
    let work = TempDir::new().unwrap();
    for command in
        ["", "list", "pmus", "resolve", "decode", "info", "check", "fit", "doctor", "count", "snapshot", "diff", "man"]
    {
        let help = run(lspmu(&[]).args(command.split_terminator(' ')).arg("--help")).out;
        help.split_once("Examples:\n").unwrap().1.lines().for_each(|example| try_command(example, &[], &work));
    }
}
