//! The command line. Help, the man pages and the completions all come from here.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum, ValueHint};
use lspmu::{Catalog, CpuList, Machine, Tables};

use crate::failure::Failure;

/// The value name by which completion knows an argument that takes an event.
pub const EVENT: &str = "EVENT";

/// The end of a command's help, and of its man page.
macro_rules! examples {
    ($($line:literal),+ $(,)?) => {
        concat!("Examples:", $("\n  ", $line),+)
    };
}

/// Lists, resolves, probes and counts Linux performance events
///
/// With no command it lists this machine's events, each marked with what you can do with it.
///
/// The exit status is 0 for yes, 1 for no (no match, a name refused, an event not usable, machines differ), and 2
/// for a usage or I/O error.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = examples![
    "lspmu list l2 miss",
    "lspmu resolve --as perf skx::INST_RETIRED:ANY_P:u",
    "lspmu doctor",
    "lspmu count -e page-faults -- ls",
])]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Prints one JSON object
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,

    /// When to use colour; auto honours NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", help_heading = "Output")]
    pub color: ColorChoice,

    #[command(flatten)]
    pub machine: MachineArgs,
}

impl Cli {
    /// clap copies the global options into every command, which takes as long as resolving a name. So it
    /// first gets only the command that is named, and the rest if there is help or an error to print.
    pub fn from_command_line() -> Result<Self, clap::Error> {
        let all = Self::command();
        let quick = |named: &clap::Command| {
            let only = clap::Command::new("lspmu").args(all.get_arguments()).subcommand(named);
            Self::from_arg_matches_mut(&mut only.try_get_matches().ok()?).ok()
        };
        std::env::args_os()
            .nth(1)
            .and_then(|word| all.find_subcommand(word))
            .and_then(quick)
            .map_or_else(Self::try_parse, Ok)
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Another machine")]
pub struct MachineArgs {
    /// Reads the PMUs from DIR in place of /sys/bus/event_source/devices
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub sysfs: Option<PathBuf>,

    /// The CPU: an id such as GenuineIntel-6-8F-8, a table's name, or none; repeat as PMU=ID for big.LITTLE
    #[arg(long, global = true, value_name = "ID")]
    pub cpuid: Vec<String>,

    /// Answers as the machine in a snapshot did
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["sysfs", "cpuid"])]
    pub snapshot: Option<PathBuf>,
}

impl MachineArgs {
    pub fn catalog(&self) -> Result<Catalog, Failure> {
        if let Some(path) = &self.snapshot {
            if self.sysfs.is_some() || !self.cpuid.is_empty() {
                return Err(Failure::Message(
                    "a snapshot is a whole machine, so it takes no --sysfs or --cpuid".into(),
                ));
            }
            return Ok(lspmu::Snapshot::read(path)?.into_catalog()?);
        }
        if self.cpuid.iter().filter(|id| !id.contains('=')).count() > 1 {
            return Err(Failure::Message(
                "a machine has one --cpuid; for several kinds of core give each as PMU=ID".into(),
            ));
        }
        let mut machine = self.sysfs.iter().fold(Machine::builder(), |machine, folder| machine.sysfs(folder));
        for id in &self.cpuid {
            machine = match id.split_once('=') {
                Some((pmu, id)) => machine.cpu_of_pmu(pmu.trim(), id.trim()),
                None if id.eq_ignore_ascii_case("none") => machine.no_cpu(),
                None => machine.cpu(id.trim()),
            };
        }
        Ok(Catalog::new(machine.build()?, Tables::load())?)
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Lists events, each marked with what you can do with it
    ///
    /// With no pattern, --pmu or --all, the tracepoints and each PMU that the machine lacks take one line each, and
    /// deprecated events are hidden. When piped, each event is one line of name, mark and description, with tabs
    /// between them, and all else goes to standard error.
    #[command(after_help = examples![
        "lspmu list --usable",
        "lspmu list tlb walk",
        "lspmu list --cpuid amdzen5 branch",
        "lspmu list --pmu perf --verify",
    ])]
    List(List),

    /// Lists the PMUs, with their type numbers, CPUs and format fields
    #[command(after_help = examples!["lspmu pmus", "lspmu pmus --cpuid sapphirerapids --json"])]
    Pmus,

    /// Turns names into perf_event_attr; opens nothing
    #[command(after_help = examples![
        "lspmu resolve cycles:u page-faults",
        "lspmu resolve --as perf spr::L2_RQSTS:MISS",
        "lspmu resolve --as c mem:0x1000/8:w",
    ])]
    Resolve(Resolve),

    /// Turns bits back into fields and names
    #[command(after_help = examples![
        "lspmu decode --cpuid skylakex r01c4",
        "lspmu decode --cpuid skylakex cpu/event=0xc0,cmask=1,inv/",
    ])]
    Decode(Decode),

    /// Shows all about one event: spellings, unit masks, modifiers, bits and verdict
    #[command(after_help = examples!["lspmu info cycles", "lspmu info --cpuid skylakex l2_rqsts.miss"])]
    Info(Info),

    /// Exits 0 only if every event or {group} is usable as asked
    ///
    /// It prints the attr that worked, or the cause and the smallest fix. A group must really run.
    #[command(after_help = examples![
        "lspmu check '{cycles,instructions}'",
        "lspmu check --sample --precise 2 cycles",
        "lspmu check --quiet --kernel --verify page-faults",
    ])]
    Check(Check),

    /// Splits events into groups that really run together, ready for perf stat -e
    ///
    /// For another machine it plans from the tables' counter constraints, and says so.
    #[command(after_help = examples![
        "lspmu fit cycles instructions branches branch-misses",
        "lspmu fit --cpuid icelake l2_rqsts.miss l1d.replacement cycles",
    ])]
    Fit(Fit),

    /// Says what blocks profiling here, and the smallest fix
    ///
    /// It exits 1 if no event at all is usable.
    #[command(after_help = examples!["lspmu doctor", "lspmu doctor --json"])]
    Doctor,

    /// Counts events for a command, a process or whole CPUs
    ///
    /// The command keeps its standard streams and its exit status; the report goes to standard error. With -a, -C or
    /// -p and no command, it counts until Ctrl-C.
    #[command(after_help = examples![
        "lspmu count -- ls",
        "lspmu count -e '{cycles,instructions}' -e page-faults -r 5 --warmup 1 -- ls",
        "lspmu count -a --csv -o counts.csv -- sleep 0.1",
    ])]
    Count(Count),

    /// Saves this machine and its verdicts as one JSON file
    ///
    /// The file has no host name, user name or time, unless --label gives one.
    #[command(after_help = examples![
        "lspmu snapshot --label node17 -o node17.json",
        "lspmu doctor --snapshot node17.json",
    ])]
    Snapshot(Snapshot),

    /// Compares snapshots: which machines are alike, and how the others differ
    #[command(after_help = examples!["lspmu diff *.json", "lspmu diff --common *.json"])]
    Diff(Diff),

    /// Lists the CPU models known, or adds newer tables and the vendors' descriptions
    #[command(after_help = examples!["lspmu tables", "lspmu tables import ~/src/linux", "lspmu tables update"])]
    Tables(TablesArgs),

    /// Prints a completion script, which completes event names too
    #[command(after_help = examples![
        "lspmu completions bash > ~/.local/share/bash-completion/completions/lspmu",
        "lspmu completions fish > ~/.config/fish/completions/lspmu.fish",
    ])]
    Completions(Completions),

    /// Writes a man page for each command
    #[command(after_help = examples!["lspmu man ~/.local/share/man/man1"])]
    Man(Man),

    /// For the completion scripts: the events that fit the last of WORDS, or exit 1 if it is no place for one
    #[command(hide = true)]
    CompleteEvent(CompleteEvent),
}

#[derive(Args, Default)]
pub struct List {
    /// Every one must match a name, alias, topic or description, ignoring case
    #[arg(value_name = "REGEX")]
    pub patterns: Vec<String>,

    /// Only this PMU's events; may be repeated
    #[arg(long, value_name = "NAME")]
    pub pmu: Vec<String>,

    /// Only the events that you can count or sample
    #[arg(long)]
    pub usable: bool,

    /// Folds and hides nothing
    #[arg(long)]
    pub all: bool,

    /// Opens nothing, and leaves the events unmarked
    #[arg(long, conflicts_with_all = ["usable", "exhaustive", "verify"])]
    pub no_probe: bool,

    /// Opens every tracepoint that matches, in place of one of each kind; all of them take minutes
    #[arg(long)]
    pub exhaustive: bool,

    /// Runs a short workload for each event, to see whether it counts
    #[arg(long)]
    pub verify: bool,
}

#[derive(Args)]
pub struct Resolve {
    /// perf's or libpfm's names; - reads one per line from standard input
    #[arg(value_name = EVENT, required = true)]
    pub events: Vec<String>,

    /// Prints each in another tool's words, or as code
    #[arg(long = "as", value_name = "FORM")]
    pub form: Option<Form>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Form {
    /// A string for perf stat -e
    Perf,
    /// A name for libpfm
    Libpfm,
    /// Whole config words, as perf takes them
    Raw,
    /// A struct perf_event_attr
    C,
    /// A function that makes perf-event-open-sys's attr
    Rust,
}

#[derive(Args)]
pub struct Decode {
    /// As r01c4, 0x1c4 or pmu/terms/; - reads one per line from standard input
    #[arg(value_name = "RAW", required = true)]
    pub codes: Vec<String>,
}

#[derive(Args)]
pub struct Info {
    /// perf's or libpfm's name; - reads one per line from standard input
    #[arg(value_name = EVENT)]
    pub event: String,
}

#[derive(Args)]
pub struct Check {
    /// Events or {groups}; - reads one per line from standard input
    #[arg(value_name = EVENT, required = true)]
    pub events: Vec<String>,

    /// It must be possible to sample it; in a group, the leader
    #[arg(long)]
    pub sample: bool,

    /// It must sample at this precise level, from 0 to 3
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=3))]
    pub precise: Option<u8>,

    /// It must be able to watch a whole CPU
    #[arg(long)]
    pub system_wide: bool,

    /// It must include kernel mode
    #[arg(long)]
    pub kernel: bool,

    /// Runs a short workload and reports whether it counts; with --sample, one that counts must give a sample
    #[arg(long)]
    pub verify: bool,

    /// Prints nothing; the exit status is the answer
    #[arg(long, short)]
    pub quiet: bool,
}

#[derive(Args)]
pub struct Fit {
    /// Events; a {group} stays together; - reads one per line from standard input
    #[arg(value_name = EVENT, required = true)]
    pub events: Vec<String>,
}

#[derive(Args)]
pub struct Count {
    /// Events or {groups}, with commas between them; may be repeated [default: a usable few]
    #[arg(short, long = "event", value_name = EVENT)]
    pub events: Vec<String>,

    /// Runs the command N times, and shows each run and the summary
    #[arg(short, long, value_name = "N", default_value_t = 1, requires = "command", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub repeat: u32,

    /// First runs it N more times, which the summary leaves out
    #[arg(long, value_name = "N", default_value_t = 0, requires = "command", value_parser = clap::value_parser!(u32).range(0..=1_000_000))]
    pub warmup: u32,

    /// Counts everything on every CPU
    #[arg(short, long)]
    pub all_cpus: bool,

    /// Counts everything on these CPUs, such as 0-3,8
    #[arg(short = 'C', long, value_name = "CPUS")]
    pub cpus: Option<CpuList>,

    /// Counts a running process, with the threads and children that it goes on to start
    #[arg(short, long, conflicts_with_all = ["all_cpus", "cpus"])]
    pub pid: Option<u32>,

    /// Writes the report to FILE
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,

    /// Reports as CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,

    /// Refuses to start unless every event can be counted
    #[arg(long)]
    pub strict: bool,

    /// The command and its arguments
    #[arg(trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments, required_unless_present_any = ["all_cpus", "cpus", "pid"])]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct Snapshot {
    /// A name for the machine, which diff shows
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,

    /// Writes to FILE in place of standard output
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Diff {
    /// Snapshots
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,

    /// Prints the events that are usable on all of them, and exits 1 only if there is none
    #[arg(long)]
    pub common: bool,

    /// Names every machine and event, in place of the first few
    #[arg(long, conflicts_with = "common")]
    pub all: bool,
}

#[derive(Args)]
pub struct TablesArgs {
    #[command(subcommand)]
    pub command: Option<TablesCommand>,
}

#[derive(Subcommand)]
pub enum TablesCommand {
    /// Adds the vendors' descriptions, and newer CPUs, from files on this machine
    ///
    /// They go to lspmu in the XDG data folder. A failed import leaves the old tables whole.
    #[command(after_help = examples!["lspmu tables import ~/src/linux", "lspmu tables import ~/src/perfmon"])]
    Import {
        /// A kernel tree, its pmu-events folder, or a checkout of intel/perfmon
        #[arg(value_hint = ValueHint::DirPath)]
        path: PathBuf,
    },

    /// Gets the kernel's pmu-events folder with git, and imports it
    #[command(after_help = examples!["lspmu tables update", "lspmu tables update --url file:///srv/git/linux.git"])]
    Update {
        /// The kernel's repository
        #[arg(long, default_value = "https://github.com/torvalds/linux.git", value_hint = ValueHint::Url)]
        url: OsString,
    },
}

#[derive(Args)]
pub struct Completions {
    /// The shell
    pub shell: Shell,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

#[derive(Args)]
pub struct Man {
    /// The folder to write them to
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub folder: PathBuf,
}

#[derive(Args)]
pub struct CompleteEvent {
    /// The command line after `lspmu`, up to the cursor
    #[arg(last = true)]
    pub words: Vec<String>,
}
