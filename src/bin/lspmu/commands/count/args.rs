//! The options of `lspmu count`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgGroup, ValueHint, value_parser};
use lspmu::{CpuList, Target};

use crate::inputs::{EVENT, METRIC};

const MOST_RUNS: i64 = 1_000_000;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("watched").multiple(true).args(["all_cpus", "cpus", "cgroup", "pid", "tid"]))]
pub struct Args {
    /// Events or {groups}, with commas between them; may be repeated [default: a usable few]
    #[arg(short, long = "event", value_name = EVENT)]
    pub events: Vec<String>,

    /// Metrics or groups of them, with commas between them; may be repeated
    #[arg(short = 'M', long = "metric", alias = "metrics", value_name = METRIC)]
    pub metrics: Vec<String>,

    /// Runs the command N times, and shows each run and the summary
    #[arg(short, long, value_name = "N", default_value_t = 1, requires = "command", value_parser = value_parser!(u32).range(1..=MOST_RUNS))]
    pub repeat: u32,

    /// First runs it N more times, which the summary leaves out
    #[arg(long, value_name = "N", default_value_t = 0, requires = "command", value_parser = value_parser!(u32).range(0..=MOST_RUNS))]
    pub warmup: u32,

    /// Reports every MS milliseconds, as it goes
    #[arg(short = 'I', long, alias = "interval-print", value_name = "MS", conflicts_with_all = ["repeat", "warmup"], value_parser = value_parser!(u32).range(1..))]
    pub interval: Option<u32>,

    /// Counts everything on every CPU
    #[arg(short, long)]
    all_cpus: bool,

    /// Counts everything on these CPUs, such as 0-3,8
    #[arg(short = 'C', long, value_name = "CPUS")]
    cpus: Option<CpuList>,

    /// Counts a cgroup, named as in /proc/PID/cgroup
    #[arg(short = 'G', long, value_name = "CGROUP")]
    cgroup: Option<PathBuf>,

    /// Counts running processes, with the threads and children that they go on to start
    #[arg(short, long, value_name = "PID,...", value_delimiter = ',', conflicts_with_all = ["all_cpus", "cpus", "cgroup"])]
    pid: Vec<u32>,

    /// The same for single threads
    #[arg(short, long, value_name = "TID,...", value_delimiter = ',', conflicts_with_all = ["all_cpus", "cpus", "cgroup", "pid"])]
    tid: Vec<u32>,

    /// Reports each CPU
    #[arg(short = 'A', long, alias = "no-aggr")]
    pub per_cpu: bool,

    /// Reports each socket
    #[arg(long, conflicts_with = "per_cpu")]
    pub per_socket: bool,

    /// Writes the report to FILE
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,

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
    pub fn target(&self) -> Target {
        match (&self.cgroup, &self.cpus) {
            (Some(path), cpus) => Target::Cgroup { path: path.clone(), cpus: cpus.clone() },
            (None, Some(cpus)) => Target::Cpus(cpus.clone()),
            _ if self.all_cpus => Target::AllCpus,
            _ if !self.pid.is_empty() => Target::Processes(self.pid.clone()),
            _ if !self.tid.is_empty() => Target::Threads(self.tid.clone()),
            _ => Target::NextCommand,
        }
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
