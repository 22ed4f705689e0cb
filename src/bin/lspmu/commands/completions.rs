//! `lspmu completions`: clap's scripts, extended to ask `lspmu complete-event` for event names.

use clap::ValueEnum;

use crate::failure::{Exit, answer};
use crate::render::{Output, Report};

/// bash splits words at colons, so the line is split anew, and each reply cut to what bash replaces.
const BASH: &str = r#"_lspmu() {
    local line=${COMP_LINE:0:COMP_POINT} words events
    read -ra words <<<"$line"
    [[ $line != *[[:space:]] ]] || words+=("")
    if events=$(lspmu complete-event -- "${words[@]:1}" 2>/dev/null); then
        local kept=${words[-1]%"$2"}
        mapfile -t COMPREPLY < <(printf %s "$events")
        COMPREPLY=("${COMPREPLY[@]#"$kept"}")
        compopt +o default +o bashdefault 2>/dev/null
    else
        _lspmu_arguments "$@"
    fi
}

"#;

const ZSH: &str = r#"_lspmu() {
    local events
    if events=$(lspmu complete-event -- "${(@)words[2,CURRENT]}" 2>/dev/null); then
        compadd -U -Q -- ${(f)events}
    else
        _lspmu_arguments "$@"
    fi
}

"#;

const FISH: &str = r#"function __lspmu_events
    set -l current (commandline -ct)
    lspmu complete-event -- (commandline -opc)[2..] "$current" 2>/dev/null
end
complete -c lspmu -n '__lspmu_events >/dev/null' -f -a '(__lspmu_events)'
complete -c lspmu -n '__fish_seen_subcommand_from count' -s e -l event -x -a '(__lspmu_events)'
complete -c lspmu -n '__fish_seen_subcommand_from count' -s M -l metric -x -a '(__lspmu_events)'
complete -c lspmu -n '__fish_seen_subcommand_from check' -l with -x -a '(__lspmu_events)'
complete -c lspmu -l cpuid -x -a '(__lspmu_events)'
"#;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn run(args: &Args, cli: clap::Command, output: &mut Output) -> Exit {
    let script = match args.shell {
        Shell::Bash => wrap_in(BASH, &generate(clap_complete::Shell::Bash, cli)),
        Shell::Zsh => wrap_in(ZSH, &generate(clap_complete::Shell::Zsh, cli)),
        Shell::Fish => generate(clap_complete::Shell::Fish, cli) + FISH,
    };
    output.print(Report::Script { script: &script })?;
    answer(true)
}

fn generate(shell: clap_complete::Shell, cli: clap::Command) -> String {
    // clap's scripts would offer the hidden commands too.
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let options = cli.get_arguments().cloned();
    let mut cli = clap::Command::new("lspmu").version(env!("CARGO_PKG_VERSION")).args(options).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "lspmu", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// Renames clap's function, so that ours can take its name and call it for all but event names.
fn wrap_in(ours: &str, generated: &str) -> String {
    generated.replacen("_lspmu() {", &format!("{ours}_lspmu_arguments() {{"), 1)
}
