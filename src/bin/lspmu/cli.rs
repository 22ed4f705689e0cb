//! The commands and the options that they share. Help, the man pages and the completions all come from here.

use std::path::PathBuf;

use clap::{ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand};
use lspmu::Catalog;

use crate::commands::{
    browse, check, complete_event, completions, count, decode, diff, doctor, find, fit, info, list, man, metrics, pmus,
    resolve, snapshot, tables, translate,
};
use crate::descriptor_limit;
use crate::failure::{Exit, Failure};
use crate::machine_args::MachineArgs;
use crate::render::{Format, Output, Terminal, messages};

const WIDEST_HELP: usize = 100;

/// The end of a command's help, and of its man page: any remarks, then examples.
///
/// The remarks are not in the doc comment, since a second paragraph there makes `--help` spend three lines on each option.
macro_rules! examples {
    (remarks: $remarks:literal, $($line:literal),+ $(,)?) => {
        concat!($remarks, "\n\n", examples![$($line),+])
    };
    ($($line:literal),+ $(,)?) => {
        concat!("Examples:", $("\n  ", $line),+)
    };
}

/// Lists, resolves, probes and counts Linux performance events
#[derive(Parser)]
#[command(version, help_template = "{about}\n{usage-heading} {usage}\n\n{all-args}{after-help}", max_term_width = WIDEST_HELP, next_display_order = 100, after_help = concat!(
    "With no command it sums up this machine. Exit status: 0 yes, 1 no, 2 error.\n",
    examples!["lspmu find cache misses; lspmu count -e page-faults -- ls"]
))]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    /// Prints one JSON object
    #[arg(long, global = true)]
    json: bool,

    /// When to colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", hide_default_value = true)]
    color: ColorChoice,

    #[command(flatten)]
    machine: MachineArgs,
}

impl Cli {
    /// Parses this process's command line.
    pub fn read() -> Result<Self, clap::Error> {
        let mut cli = Self::from_arg_matches_mut(&mut Self::parser().try_get_matches()?)?;
        if !cli.machine.snapshot.is_empty() || cli.machine.cpuid.iter().any(|id| id.contains('=')) {
            // With no command known, clap reads only the options before the command's name.
            let options = Self::command().get_arguments().cloned().collect::<Vec<_>>();
            let before =
                clap::Command::new("lspmu").args(options).allow_external_subcommands(true).try_get_matches()?;
            let is_check = matches!(cli.command, Some(Command::Check(_)));
            cli.machine.add_earlier(MachineArgs::from_arg_matches(&before)?, is_check);
        }
        Ok(cli)
    }

    /// clap copies the shared options to every command. So where the first word is a command, the others are left out.
    fn parser() -> clap::Command {
        let whole = Self::command();
        let Some(own) = std::env::args_os().nth(1).and_then(|word| whole.find_subcommand(word)) else { return whole };
        clap::Command::new("lspmu").max_term_width(WIDEST_HELP).args(whole.get_arguments()).subcommand(own)
    }

    pub fn output(&self) -> Output {
        let format = if self.json { Format::Json } else { Format::Text };
        Output { format, terminal: Terminal::new(self.color) }
    }

    pub fn run(self, output: &mut Output) -> Exit {
        let machine = &self.machine;
        match &self.command.unwrap_or(Command::List(list::Args::first_screen())) {
            Command::Check(args) if args.is_for_fleet(machine) => check::run_on_fleet(args, machine, output),
            _ if machine.snapshot.len() > 1 => Err(Failure::Message(
                "only `lspmu check` takes --snapshot more than once; `lspmu diff FILE...` compares snapshots".into(),
            )),
            Command::List(args) => with_catalog(machine, output, |catalog, output| list::run(args, catalog, output)),
            Command::Browse(args) => with_metrics(machine, &args.files.metrics_file, output, |catalog, output| {
                browse::run(args, catalog, output)
            }),
            Command::Find(args) => with_catalog(machine, output, |catalog, output| find::run(args, catalog, output)),
            Command::Metrics(args) => with_metrics(machine, &args.files.metrics_file, output, |catalog, output| {
                metrics::run(args, catalog, output)
            }),
            Command::Pmus => with_catalog(machine, output, pmus::run),
            Command::Resolve(args) => {
                with_catalog(machine, output, |catalog, output| resolve::run(args, catalog, output))
            }
            Command::Translate(args) => {
                with_catalog(machine, output, |catalog, output| translate::run(args, catalog, output))
            }
            Command::Decode(args) => {
                with_catalog(machine, output, |catalog, output| decode::run(args, catalog, output))
            }
            Command::Info(args) => with_metrics(machine, &args.files.metrics_file, output, |catalog, output| {
                info::run(args, catalog, output)
            }),
            Command::Check(args) => with_metrics(machine, &args.files.metrics_file, output, |catalog, output| {
                check::run(args, catalog, output)
            }),
            Command::Fit(args) => with_catalog(machine, output, |catalog, output| fit::run(args, catalog, output)),
            Command::Doctor => with_catalog(machine, output, doctor::run),
            Command::Count(args) => with_metrics(machine, &args.files.metrics_file, output, |catalog, output| {
                count::run(args, catalog, output)
            }),
            Command::Snapshot(args) => {
                with_catalog(machine, output, |catalog, output| snapshot::run(args, catalog, output))
            }
            Command::Diff(args) => diff::run(args, output),
            Command::Tables(args) => tables::run(args, machine, output),
            Command::Completions(args) => completions::run(args, Self::command(), output),
            Command::CompleteEvent(args) => complete_event::run(args, Self::command(), output),
            Command::WitnessSignals => count::witness::run(),
            Command::Man(args) => man::run(args, Self::command(), output),
        }
    }
}

/// Runs a command that is about one machine, then warns of the files that had to be left out.
fn with_catalog(machine: &MachineArgs, output: &mut Output, run: impl FnOnce(&Catalog, &mut Output) -> Exit) -> Exit {
    with_metrics(machine, &[], output, run)
}

/// The same, with the metrics of the user's own files.
fn with_metrics(
    machine: &MachineArgs,
    files: &[PathBuf],
    output: &mut Output,
    run: impl FnOnce(&Catalog, &mut Output) -> Exit,
) -> Exit {
    descriptor_limit::raise();
    let catalog = files.iter().try_fold(machine.catalog()?, Catalog::with_metrics_file)?;
    let status = run(&catalog, output)?;
    messages::warnings(&mut output.terminal, &catalog.warnings())?;
    // The process is about to end, which frees it at no cost.
    std::mem::forget(catalog);
    Ok(status)
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Lists events, each marked with what you can do with it
    #[command(after_help = examples![
        remarks: "With no pattern, --topic, --pmu or --all, the tracepoints and each PMU that the machine lacks take one line \
            each, and deprecated events are hidden. When piped, each event is one line of name, mark and \
            description, with tabs between them, and all else goes to standard error.",
        "lspmu list --usable",
        "lspmu list --topics",
        "lspmu list --topic tlb walk",
        "lspmu list --cpuid amdzen5 branch",
        "lspmu list --pmu perf --verify",
    ])]
    List(list::Args),

    /// Finds the events and metrics that answer a question in words
    #[command(after_help = examples![
        remarks: "The best comes first, and the command that counts it last. It exits 1 if no event answers. When \
            piped, each answer is one line as in list, and all else goes to standard error.",
        "lspmu find page faults",
        "lspmu find --cpuid sapphirerapids false sharing",
        "lspmu find --cpuid amdzen4 -n 3 dram bandwidth",
    ])]
    Find(find::Args),

    /// Shows events and metrics on a full screen, and counts them live
    #[command(after_help = examples![
        remarks: "? shows the keys. On leaving, it prints the events that were picked, for -e. With no terminal it exits 2.",
        "lspmu browse",
        "lspmu browse --cpuid graviton4",
        "perf stat -e \"$(lspmu browse)\" -- ls",
    ])]
    Browse(browse::Args),

    /// Lists metrics, each marked with whether you can compute it
    #[command(after_help = examples![
        remarks: "`lspmu tables update` adds the vendor's metrics to the built-in ones. When piped, each metric and \
            group is one line as in list.",
        "lspmu metrics --usable",
        "lspmu metrics --cpuid amdzen4 topdown",
    ])]
    Metrics(metrics::Args),

    /// Lists the PMUs, with their type numbers, CPUs and format fields
    #[command(after_help = examples!["lspmu pmus", "lspmu pmus --cpuid sapphirerapids --json"])]
    Pmus,

    /// Turns names into perf_event_attr; opens nothing
    #[command(after_help = examples![
        "lspmu resolve cycles:u page-faults",
        "lspmu resolve --as perf spr::L2_RQSTS:MISS",
        "lspmu resolve --as c mem:0x1000/8:w",
    ])]
    Resolve(resolve::Args),

    /// Gives what stands here for another CPU's events
    #[command(after_help = examples![
        remarks: "The answers are for this machine, or for the CPU of --cpuid. Each is `same`, `close` with what differs, \
            or `none`. It exits 1 if one has no match. When piped, each is one line of input, match, name, mark and \
            reason, with tabs between them.",
        "lspmu translate --from skylakex --cpuid amdzen4 br_misp_retired.all_branches r20d1",
        "lspmu translate --from amdzen3 --cpuid graviton4 --as perf '{ex_ret_instr,ex_ret_brn}:u'",
    ])]
    Translate(translate::Args),

    /// Turns bits back into fields and names
    #[command(after_help = examples![
        "lspmu decode --cpuid skylakex r01c4",
        "lspmu decode --cpuid skylakex cpu/event=0xc0,cmask=1,inv/",
    ])]
    Decode(decode::Args),

    /// Shows all that is known of an event or a metric
    #[command(after_help = examples!["lspmu info cycles", "lspmu info --cpuid amdzen4 retiring", "lspmu info --cpuid skylakex l2_rqsts.miss"])]
    Info(info::Args),

    /// Exits 0 only if each event, {group} or metric is usable as asked
    #[command(after_help = examples![
        remarks: "It prints the attr that worked, or the cause and the smallest fix. A group must really run. Given several \
            snapshots, it says on which machines each fails, and why.",
        "lspmu check '{cycles,instructions}'",
        "lspmu check --sample --precise 2 cycles",
        "lspmu check --sample --with call-chain,address page-faults",
        "lspmu check --quiet --kernel --verify page-faults",
        "lspmu snapshot -o node1.json; lspmu check cycles:u page-faults --snapshots node*.json",
    ])]
    Check(check::Args),

    /// Splits events into groups that run together, for perf stat -e
    #[command(after_help = examples![
        remarks: "For another machine it plans from the tables' counter constraints, and says so.",
        "lspmu fit cycles instructions branches branch-misses",
        "lspmu fit --cpuid icelake l2_rqsts.miss l1d.replacement cycles",
    ])]
    Fit(fit::Args),

    /// Says what blocks profiling here, and the smallest fix
    #[command(after_help = examples![
        remarks: "It exits 1 if no event at all is usable.",
        "lspmu doctor",
        "lspmu doctor --json",
    ])]
    Doctor,

    /// Counts events and metrics for a command or for CPUs
    #[command(visible_alias = "stat", after_help = examples![
        remarks: "The command keeps its standard streams and its exit status; the report goes to standard error. \
            With no command it counts until Ctrl-C. duration_time, user_time and system_time pass for events.",
        "lspmu count -- ls",
        "lspmu count --topdown -- ls",
        "lspmu count -M ipc,'faults_per_second=page-faults/duration_time' -- ls",
        "lspmu count -e '{cycles,instructions}' -e page-faults -r 5 --warmup 1 -- ls",
        "lspmu count --exact -M topdown,mpki -e page-faults -- ls",
        "lspmu count -a --csv -o counts.csv -- sleep 0.1",
        "lspmu count -I 100 -x, -e task-clock -- sleep 0.3",
    ])]
    Count(count::Args),

    /// Saves this machine and its verdicts as one JSON file
    #[command(after_help = examples![
        remarks: "The file has no host name, user name or time, unless --label gives one.",
        "lspmu snapshot --label node17 -o node17.json",
        "lspmu doctor --snapshot node17.json",
    ])]
    Snapshot(snapshot::Args),

    /// Compares snapshots: which machines are alike, and what differs
    #[command(after_help = examples!["lspmu diff *.json", "lspmu diff --common *.json"])]
    Diff(diff::Args),

    /// Lists the known CPUs, or adds newer tables and descriptions
    #[command(after_help = examples!["lspmu tables", "lspmu tables import ~/src/linux", "lspmu tables update"])]
    Tables(tables::Args),

    /// Prints a completion script, which completes event names too
    #[command(after_help = examples![
        "lspmu completions bash > ~/.local/share/bash-completion/completions/lspmu",
        "lspmu completions fish > ~/.config/fish/completions/lspmu.fish",
    ])]
    Completions(completions::Args),

    /// Writes a man page for each command
    #[command(after_help = examples!["lspmu man ~/.local/share/man/man1"])]
    Man(man::Args),

    /// For the completion scripts: the events that fit the last of WORDS, or exit 1 if it is no place for one
    #[command(hide = true)]
    CompleteEvent(complete_event::Args),

    /// For count: says which signals have come
    #[command(hide = true)]
    WitnessSignals,
}
