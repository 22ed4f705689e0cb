//! `lspmu complete-event`, the hidden command through which the completion scripts get the names of events and metrics.

use std::collections::BTreeSet;

use clap::Arg;
use lspmu::{Catalog, Event, Query, SampleFeature, Tables};

use crate::failure::{Exit, answer};
use crate::inputs::{EVENT, EVENT_OR_METRIC, METRIC};
use crate::machine_args::MachineArgs;
use crate::render::{Output, Text};

/// What `count` takes besides events.
const TIMES: [&str; 3] = ["duration_time", "user_time", "system_time"];

#[derive(clap::Args)]
pub struct Args {
    /// The command line after `lspmu`, up to the cursor
    #[arg(last = true)]
    words: Vec<String>,
}

pub fn run(args: &Args, cli: clap::Command, output: &mut Output) -> Exit {
    let Some((word, before)) = args.words.split_last() else { return answer(false) };
    if word.starts_with('-') {
        return answer(false);
    }
    match before.last().map(String::as_str) {
        Some("--with") => return complete_from(SampleFeature::ALL.iter().map(ToString::to_string), word, output),
        Some("--cpuid") => {
            return complete_from(Tables::load().models().into_iter().map(|model| model.name), word, output);
        }
        _ => {}
    }
    let Some((machine, wanted)) = machine_if_name_is_next(cli, before) else { return answer(false) };
    // Only the last event of a list or a group is being typed.
    let (earlier, typed) = word.split_at(word.rfind([',', '{', '\'', '"']).map_or(0, |at| at + 1));
    let mut query = Query::new().all(true);
    if let Some((pmu, _)) = typed.split_once("::") {
        query = query.pmu(pmu);
    }
    let catalog = machine.catalog()?;
    let mut replies = BTreeSet::new();
    // A PMU that the catalog does not know has no events to offer.
    let events = catalog.events(&query).into_iter().filter(|_| wanted != Wanted::Metric).flatten();
    let others = match wanted {
        Wanted::Event if before.iter().any(|word| word == "count") => TIMES.map(str::to_owned).into(),
        Wanted::Event => Vec::new(),
        Wanted::Metric | Wanted::Either => metric_names(&catalog),
    };
    for spellings in events.map(|event| spellings_like(typed, &event)).chain([others]) {
        // What was typed keeps its case, since a shell drops a reply that does not start with it.
        replies.extend(endings(typed, &spellings).iter().map(|ending| format!("{earlier}{typed}{ending}")));
    }
    for reply in &replies {
        output.terminal.out.line(&Text::from(reply))?;
    }
    answer(true)
}

/// Completes the last of a list. clap's scripts would complete only the first.
fn complete_from(values: impl Iterator<Item = String>, list: &str, output: &mut Output) -> Exit {
    let (earlier, typed) = list.split_at(list.rfind(',').map_or(0, |at| at + 1));
    for value in values.filter(|value| value.starts_with(typed)) {
        output.terminal.out.line(&Text::from(format!("{earlier}{value}")))?;
    }
    answer(true)
}

/// What an argument takes.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Event,
    Metric,
    Either,
}

fn metric_names(catalog: &Catalog) -> Vec<String> {
    let metrics = catalog.metrics(&Query::new()).into_iter().map(|metric| metric.full_name);
    metrics.chain(catalog.metric_groups().into_iter().map(|group| group.name)).collect()
}

/// The event's names in the style of what has been typed so far.
fn spellings_like(typed: &str, event: &Event) -> Vec<String> {
    let without_pmu = &event.name[event.pmu.len() + "::".len()..];
    let short_names = [without_pmu.to_owned()].into_iter().chain(event.aliases.iter().cloned());
    match typed.split_once("::") {
        Some((pmu, _)) => short_names.map(|name| format!("{pmu}::{name}")).collect(),
        None if typed.is_empty() => vec![event.name.clone()],
        None if typed.contains('.') => vec![without_pmu.replacen(':', ".", 1)],
        None => short_names.chain([event.name.clone()]).collect(),
    }
}

/// What follows `typed` in each spelling that starts with it. Case is ignored only if none matches exactly.
fn endings<'a>(typed: &str, spellings: &'a [String]) -> Vec<&'a str> {
    let exact: Vec<_> = spellings.iter().filter_map(|spelling| spelling.strip_prefix(typed)).collect();
    if !exact.is_empty() {
        return exact;
    }
    let halves = spellings.iter().filter_map(|spelling| spelling.split_at_checked(typed.len()));
    halves.filter(|(start, _)| start.eq_ignore_ascii_case(typed)).map(|(_, ending)| ending).collect()
}

/// The machine that the words describe, if the word after them is one that takes an event or a metric.
///
/// clap cannot parse an unfinished command line, so this follows the commands and options itself.
fn machine_if_name_is_next(mut cli: clap::Command, words: &[String]) -> Option<(MachineArgs, Wanted)> {
    cli.build();
    let mut command = &cli;
    let mut machine = MachineArgs::default();
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if word == "--" {
            return None;
        }
        let (flag, attached_value) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        let Some(option) = option_with_value(command, flag) else {
            command = command.find_subcommand(word).unwrap_or(command);
            continue;
        };
        let Some(value) = attached_value.or_else(|| words.next()) else {
            // The word that is being typed is this option's value.
            return Some((machine, wanted_by(option)?));
        };
        match option.get_id().as_str() {
            "cpuid" => machine.cpuid.push(value.to_owned()),
            "sysfs" => machine.sysfs = Some(value.into()),
            // Standard input is the terminal at which the user is typing.
            "snapshot" if value == "-" => return None,
            "snapshot" => machine.snapshot = vec![value.into()],
            _ => {}
        }
    }
    if command.get_name() == "metrics" {
        return Some((machine, Wanted::Metric));
    }
    Some((machine, command.get_positionals().find_map(wanted_by)?))
}

fn option_with_value<'a>(command: &'a clap::Command, flag: &str) -> Option<&'a Arg> {
    let has_flag = |arg: &Arg| {
        arg.get_long().is_some_and(|long| flag.strip_prefix("--") == Some(long))
            || arg.get_short().is_some_and(|short| flag == format!("-{short}"))
    };
    command.get_arguments().find(|arg| arg.get_action().takes_values() && has_flag(arg))
}

fn wanted_by(arg: &Arg) -> Option<Wanted> {
    match arg.get_value_names()?[0].as_str() {
        EVENT => Some(Wanted::Event),
        METRIC => Some(Wanted::Metric),
        EVENT_OR_METRIC => Some(Wanted::Either),
        _ => None,
    }
}
