//! `lspmu completions`, and the hidden command through which its scripts complete event names.

use std::collections::BTreeSet;
use std::io::Write;

use clap::CommandFactory;
use lspmu::Query;

use crate::args::{Cli, CompleteEvent, Completions, EVENT, MachineArgs, Shell};
use crate::failure::{Exit, answer};
use crate::json::Object;
use crate::out::{Terminal, Text};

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
"#;

pub fn script(args: &Completions, terminal: &mut Terminal) -> Exit {
    let generated = |shell| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "lspmu", &mut script);
        String::from_utf8_lossy(&script).into_owned()
    };
    // clap's function handles all but event names, so ours takes its name and falls back on it.
    let wrapped =
        |shell, ours: &str| generated(shell).replacen("_lspmu() {", &format!("{ours}_lspmu_arguments() {{"), 1);
    let script = match args.shell {
        Shell::Bash => wrapped(clap_complete::Shell::Bash, BASH),
        Shell::Zsh => wrapped(clap_complete::Shell::Zsh, ZSH),
        Shell::Fish => generated(clap_complete::Shell::Fish) + FISH,
    };
    match terminal.json {
        true => Object::begin(&mut terminal.out)?.member("script", &script)?.end()?,
        false => terminal.out.raw().write_all(script.as_bytes())?,
    }
    answer(true)
}

pub fn events(args: &CompleteEvent, terminal: &mut Terminal) -> Exit {
    let Some((word, before)) = args.words.split_last() else { return answer(false) };
    let Some(machine) = machine_if_at_event(before).filter(|_| !word.starts_with('-')) else {
        return answer(false);
    };
    // Only the last of a list or a group is being typed.
    let (earlier, typed) = word.split_at(word.rfind([',', '{', '\'', '"']).map_or(0, |at| at + 1));
    let catalog = machine.catalog()?;
    let named_pmu = typed.split_once("::").map(|(pmu, _)| pmu);
    let events = catalog.events(&named_pmu.iter().fold(Query::new().all(true), |query, pmu| query.pmu(*pmu)));
    let mut names = BTreeSet::new();
    for event in events.into_iter().flatten() {
        let own = &event.name[event.pmu.len() + 2..];
        let short = [own.to_owned()].into_iter().chain(event.aliases.iter().cloned());
        let spellings: Vec<_> = match named_pmu {
            Some(pmu) => short.map(|name| format!("{pmu}::{name}")).collect(),
            None if typed.is_empty() => vec![event.name.clone()],
            None if typed.contains('.') => vec![own.replacen(':', ".", 1)],
            None => short.chain([event.name.clone()]).collect(),
        };
        // What is typed keeps its case, since a shell drops a reply that does not start with it.
        let finish = |name: &String| {
            let (start, rest) = name.split_at_checked(typed.len())?;
            start.eq_ignore_ascii_case(typed).then(|| (start != typed, format!("{earlier}{typed}{rest}")))
        };
        let finished: Vec<_> = spellings.iter().filter_map(finish).collect();
        let has_same_case = finished.iter().any(|(differs, _)| !differs);
        names.extend(finished.into_iter().filter(|(differs, _)| !differs || !has_same_case).map(|(_, name)| name));
    }
    names.iter().try_for_each(|name| terminal.out.line(&Text::from(name)))?;
    answer(true)
}

/// The machine that the words describe, if the next word is one that takes an event.
fn machine_if_at_event(words: &[String]) -> Option<MachineArgs> {
    let mut root = Cli::command();
    root.build();
    let takes_event = |arg: &clap::Arg| arg.get_value_names().is_some_and(|names| names[0] == EVENT);
    let (mut command, mut machine, mut awaited) = (&root, MachineArgs::default(), None::<&clap::Arg>);
    for word in words {
        let (flag, attached) = word.split_once('=').map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
        let is_flag = |arg: &&clap::Arg| {
            arg.get_long().is_some_and(|long| flag.strip_prefix("--") == Some(long))
                || arg.get_short().is_some_and(|short| flag == format!("-{short}"))
        };
        let option = command.get_arguments().filter(|arg| arg.get_action().takes_values()).find(is_flag);
        let (option, value) = match (awaited.take(), option, attached) {
            (Some(option), ..) => (option, word.as_str()),
            (None, Some(option), Some(value)) => (option, value),
            (None, Some(option), None) => {
                awaited = Some(option);
                continue;
            }
            _ if word == "--" => return None,
            _ => {
                command = command.find_subcommand(word).unwrap_or(command);
                continue;
            }
        };
        match option.get_id().as_str() {
            "cpuid" => machine.cpuid.push(value.to_owned()),
            "sysfs" => machine.sysfs = Some(value.into()),
            "snapshot" => machine.snapshot = Some(value.into()),
            _ => {}
        }
    }
    awaited.map_or_else(|| command.get_positionals().any(takes_event), takes_event).then_some(machine)
}
