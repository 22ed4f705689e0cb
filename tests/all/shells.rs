//! Help, man pages and completions.

use tempfile::TempDir;

use crate::support::{lspmu, require, run, shell, works};

#[test]
fn every_command_has_a_man_page_and_examples() {
    let work = TempDir::new().unwrap();
    let pages = run(lspmu(&["man", "."]).current_dir(&work)).out;
    assert_eq!(pages.lines().count(), 22, "{pages}");
    for page in pages.lines() {
        let command: Vec<_> = page.trim_start_matches("./").trim_end_matches(".1").split('-').skip(1).collect();
        assert!(run(lspmu(&command).arg("--help")).out.contains("Examples:\n  lspmu"), "{page}");
        assert!(std::fs::read_to_string(work.path().join(page)).unwrap().contains("Examples:"), "{page}");
    }
}

#[test]
fn bash_completes_options_and_events() {
    require!(works(&["bash", "-c", "mapfile </dev/null"]), "bash");
    let complete = |line: &str, word: &str| {
        let call = format!(
            "COMP_LINE='{line}' COMP_POINT={} COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))",
            line.len()
        );
        run(&mut shell(
            &["bash", "-c"],
            &format!("eval \"$(lspmu completions bash)\"; {call}; _lspmu lspmu '{word}' x; echo ${{COMPREPLY[*]}}"),
        ))
        .out
    };
    assert_eq!(complete("lspmu resolve perf::task-cl", "task-cl"), "task-clock\n");
    assert_eq!(complete("lspmu count -e cs,page-f", "cs,page-f"), "cs,page-faults\n");
    assert_eq!(complete("lspmu info --cpuid amdzen4 RETIRED_INSTR", "RETIRED_INSTR"), "RETIRED_INSTRUCTIONS\n");
    assert_eq!(complete("lspmu check --with weight,call", "weight,call"), "weight,call-chain\n");
    assert_eq!(complete("lspmu count -M ipc,topd", "ipc,topd"), "ipc,topdown\n");
    assert_eq!(complete("lspmu count -e dur", "dur"), "duration_time\n");
    assert_eq!(complete("lspmu metrics --cpuid sapph", "sapph"), "sapphirerapids\n");
    assert_eq!(complete("lspmu comp", "comp"), "completions\n");
    assert_eq!(complete("lspmu check --sys", "--sys"), "--sysfs --system-wide\n");
}

#[test]
fn fish_completes_options_and_events() {
    require!(works(&["fish", "--version"]), "fish");
    let script = "lspmu completions fish | source; complete -C 'lspmu check perf::task-cl'; complete -C 'lspmu count -e page-f'; complete -C 'lspmu count -M topd'; complete -C 'lspmu list --usa'";
    let out = run(&mut shell(&["fish", "--no-config", "-c"], script)).out;
    assert_eq!(
        out.lines().map(|line| line.split('\t').next().unwrap()).collect::<Vec<_>>(),
        ["perf::task-clock", "page-faults", "topdown", "--usable"]
    );
}

#[test]
fn zsh_completes_events() {
    require!(works(&["zsh", "--version"]), "zsh");
    let script = r#"compdef() { :; }; compadd() { print -l -- ${@[4,-1]}; }; eval "$(lspmu completions zsh)"
        words=(lspmu check perf::task-cl); CURRENT=3; _lspmu; (( $+functions[_lspmu_arguments] ))"#;
    let ran = run(&mut shell(&["zsh", "-fc"], script));
    assert_eq!((ran.code, ran.out.as_str()), (0, "perf::task-clock\n"));
}
