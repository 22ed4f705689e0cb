//! The options of `lspmu count`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgAction, ArgGroup, ValueHint, value_parser};
use lspmu::{CpuList, Target};

use crate::inputs::{EVENT, METRIC};
use crate::machine_args::MetricsFiles;

const MOST_RUNS: i64 = 1_000_000;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("watched").multiple(true).args(["all_cpus", "cpus", "cgroup", "for_each_cgroup", "pid", "tid"]))]
pub struct Args {
    /// Events or {groups}, with commas between them; may be repeated [default: a usable few]
    #[arg(short, long = "event", value_name = EVENT)]
    pub events: Vec<String>,

    /// Metrics, groups of them or NAME=FORMULA, with commas between them; may be repeated
    #[arg(short = 'M', long = "metric", alias = "metrics", value_name = METRIC)]
    pub metrics: Vec<String>,

    #[command(flatten)]
    pub files: MetricsFiles,

    /// Shows where the core's time goes as a tree, down to LEVEL or 2, and what to sample next
    #[arg(long, value_name = "LEVEL", num_args = 0..=1, require_equals = true, default_missing_value = "2", value_parser = value_parser!(u8).range(1..))]
    pub topdown: Option<u8>,

    /// Also shows the events of metrics, and every branch of the tree
    #[arg(short, long)]
    pub verbose: bool,

    /// Adds cache events; twice, TLB events too; three times, prefetches
    #[arg(short, long, action = ArgAction::Count)]
    pub detailed: u8,

    /// Runs the command once for each set of events that fit the counters, so that none is multiplexed
    #[arg(long)]
    pub exact: bool,

    /// Runs the command N times, and shows each run and the summary
    #[arg(short, long, value_name = "N", default_value_t = 1, requires = "command", value_parser = value_parser!(u32).range(1..=MOST_RUNS))]
    pub repeat: u32,

    /// First runs it N more times, which the summary leaves out
    #[arg(long, value_name = "N", default_value_t = 0, requires = "command", value_parser = value_parser!(u32).range(0..=MOST_RUNS))]
    pub warmup: u32,

    /// Reports every MS milliseconds, as it goes
    #[arg(short = 'I', long, alias = "interval-print", value_name = "MS", conflicts_with_all = ["repeat", "warmup"], value_parser = value_parser!(u32).range(1..))]
    pub interval: Option<u32>,

    /// Leaves out the first MS milliseconds
    #[arg(short = 'D', long, value_name = "MS", default_value_t = 0, hide_default_value = true)]
    pub delay: u32,

    /// Leaves out the threads and children that are started
    #[arg(short = 'i', long)]
    pub no_inherit: bool,

    /// Counts everything on every CPU
    #[arg(short, long, alias = "system-wide")]
    all_cpus: bool,

    /// Counts everything on these CPUs, such as 0-3,8
    #[arg(short = 'C', long, alias = "cpu", value_name = "CPUS")]
    cpus: Option<CpuList>,

    /// Counts a cgroup, named as in /proc/PID/cgroup; of several, each is for the event at its position
    #[arg(short = 'G', long, value_name = "CGROUP,...", value_delimiter = ',')]
    pub cgroup: Vec<OsString>,

    /// Counts every event and metric for each of these cgroups
    #[arg(long, value_name = "CGROUP,...", value_delimiter = ',', conflicts_with_all = ["cgroup", "pid", "tid"])]
    pub for_each_cgroup: Vec<OsString>,

    /// Counts running processes, with the threads and children that they go on to start
    #[arg(short, long, value_name = "PID,...", value_delimiter = ',', conflicts_with_all = ["all_cpus", "cpus", "cgroup"])]
    pid: Vec<u32>,

    /// The same for single threads
    #[arg(short, long, value_name = "TID,...", value_delimiter = ',', conflicts_with_all = ["all_cpus", "cpus", "cgroup", "pid"])]
    tid: Vec<u32>,

    /// Reports each CPU
    #[arg(short = 'A', long, alias = "no-aggr")]
    pub per_cpu: bool,

    /// Reports each core
    #[arg(long, conflicts_with_all = ["per_cpu", "per_socket"])]
    pub per_core: bool,

    /// Reports each socket
    #[arg(long, conflicts_with = "per_cpu")]
    pub per_socket: bool,

    /// Writes the report to FILE
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,

    /// Writes the report to this open descriptor
    #[arg(long, value_name = "FD", conflicts_with = "output", value_parser = value_parser!(i32).range(0..))]
    pub log_fd: Option<i32>,

    /// Writes the report after what the file has
    #[arg(long)]
    pub append: bool,

    /// Reports as perf stat -j does, with an object for each event
    #[arg(short, long, conflicts_with_all = ["json", "csv", "field_separator"])]
    pub json_output: bool,

    /// Reports as CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,

    /// Reports in the columns of perf stat -x, with SEP between them
    #[arg(short = 'x', long, value_name = "SEP", conflicts_with_all = ["json", "csv"], value_parser = separator)]
    pub field_separator: Option<String>,

    /// Refuses to start unless every event and metric can be counted
    #[arg(long)]
    pub strict: bool,

    /// The command and its arguments
    #[arg(trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments, required_unless_present = "watched")]
    pub command: Vec<OsString>,
}

impl Args {
    /// The lists of metrics, with the tree first.
    pub fn metric_lists(&self) -> Vec<String> {
        self.topdown.map(|level| format!("topdown-l{level}")).into_iter().chain(self.metrics.iter().cloned()).collect()
    }

    pub fn target(&self) -> Target {
        match (&self.cgroup[..], &self.cpus) {
            ([path], cpus) => Target::Cgroup { path: path.into(), cpus: cpus.clone() },
            (_, Some(cpus)) => Target::Cpus(cpus.clone()),
            _ if self.all_cpus || self.has_several_cgroups() => Target::AllCpus,
            _ if !self.pid.is_empty() => Target::Processes(self.pid.clone()),
            _ if !self.tid.is_empty() => Target::Threads(self.tid.clone()),
            _ => Target::NextCommand,
        }
    }

    /// Whether cgroups are named for single events, and not as the target.
    pub fn has_several_cgroups(&self) -> bool {
        self.cgroup.len() > 1 || !self.for_each_cgroup.is_empty()
    }

    pub fn watches_cpus(&self) -> bool {
        matches!(self.target(), Target::AllCpus | Target::Cpus(_) | Target::Cgroup { .. })
    }

    /// What keeps it from being counted in several runs, if anything does.
    pub fn obstacle_to_passes(&self) -> Option<&'static str> {
        let obstacles = [
            (!self.pid.is_empty() || !self.tid.is_empty(), "a process that is running already cannot be run again"),
            (self.command.is_empty(), "there is no command"),
            (self.interval.is_some(), "the intervals of different runs do not match, so it takes no -I"),
        ];
        obstacles.into_iter().find(|(holds, _)| *holds).map(|(_, obstacle)| obstacle)
    }
}

/// As in perf, `\t` stands for a tab.
fn separator(text: &str) -> Result<String, &'static str> {
    match text {
        "" => Err("the separator is empty"),
        r"\t" => Ok("\t".to_owned()),
        _ => Ok(text.to_owned()),
    }
}
