//! `lspmu check`

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use clap::ValueHint;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lspmu::report::Origin;
use lspmu::{Catalog, Demand, FleetCheck, Prober, Resolved, SampleFeature};

use crate::failure::{Exit, Failure, answer};
use crate::inputs::{self, EVENT_OR_METRIC};
use crate::machine_args::{MachineArgs, MetricsFiles};
use crate::named;
use crate::render::{Answer, EventAnswer, Examined, Out, Output, Report, Stream, UnreadFile, messages};

#[derive(clap::Args)]
pub struct Args {
    /// Events, {groups} or metrics; - reads one per line from standard input
    #[arg(value_name = EVENT_OR_METRIC, required = true)]
    events: Vec<String>,

    /// It must be possible to sample it; in a group, the leader
    #[arg(long)]
    sample: bool,

    /// Its samples must carry these features, with commas between them
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = feature_parser())]
    with: Vec<SampleFeature>,

    /// It must sample at this precise level, from 0 to 3
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=3))]
    precise: Option<u8>,

    /// It must be able to watch a whole CPU
    #[arg(long, short = 'a', alias = "all-cpus")]
    system_wide: bool,

    /// It must include kernel mode
    #[arg(long)]
    kernel: bool,

    /// Runs a short workload and reports whether it counts; with --sample, one that counts must give a sample
    #[arg(long)]
    verify: bool,

    /// Prints nothing; the exit status is the answer
    #[arg(long, short)]
    quiet: bool,

    /// Checks each of these saved machines; give it last, as in --snapshots *.json
    #[arg(long, value_name = "FILE", num_args = 1.., value_hint = ValueHint::FilePath)]
    snapshots: Vec<PathBuf>,

    #[command(flatten)]
    pub files: MetricsFiles,
}

fn feature_parser() -> impl TypedValueParser<Value = SampleFeature> {
    PossibleValuesParser::new(SampleFeature::ALL.iter().map(|feature| feature.name())).try_map(|name| name.parse())
}

impl Args {
    /// Whether the answer is for a set of machines. With `--snapshots` it is, even if a glob matches only one file.
    pub fn is_for_fleet(&self, machine: &MachineArgs) -> bool {
        machine.snapshot.len() > 1 || !self.snapshots.is_empty()
    }

    fn demand(&self) -> Demand {
        Demand::new()
            .sample(self.sample)
            .with(self.with.iter().copied())
            .precise(self.precise.unwrap_or(0))
            .system_wide(self.system_wide)
            .kernel(self.kernel)
            .verify(self.verify)
    }
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    let names = inputs::gather(&args.events)?;
    let prober = Prober::new(catalog);
    let demand = args.demand();
    let mut all_usable = true;
    let check = |event: Resolved| {
        let verdict = prober.check(&event, &demand);
        EventAnswer::new(event, verdict, &|_| None)
    };
    let mut answers = names.iter().flat_map(|name| named::answers(name, catalog, &demand, check)).inspect(|answer| {
        all_usable &= match answer {
            Answer::Found(Examined::Event(event)) => event.probe.is_usable(),
            Answer::Found(Examined::Metric(metric)) => metric.probe.is_usable(),
            Answer::Refused(_) => false,
        };
    });
    let printed =
        if args.quiet { Ok(()) } else { output.print(Report::Check { catalog, results: Stream::of(&mut answers) }) };
    // The exit status is the answer, so the rest are checked even if the reader has closed the pipe.
    answers.for_each(drop);
    outlive_closed_pipe(printed, output)?;
    // In `--snapshot *.json`, every file but the first is taken for an event.
    let is_from_glob =
        || catalog.machine().origin() == Origin::Recorded && names.iter().any(|name| Path::new(name).is_file());
    if !all_usable && !args.quiet && is_from_glob() {
        messages::hint(&mut output.terminal, "--snapshot takes one file; for several, end with --snapshots FILE...")?;
    }
    answer(all_usable)
}

pub fn run_on_fleet(args: &Args, machine: &MachineArgs, output: &mut Output) -> Exit {
    machine.refuse_parts()?;
    if !args.files.metrics_file.is_empty() {
        return Err(Failure::Message(
            "--metrics-file is for one machine; for several, give each metric as NAME=FORMULA".into(),
        ));
    }
    let mut check = FleetCheck::new(inputs::gather(&args.events)?, args.demand());
    let (mut machines, mut taken, mut unread) = (Vec::new(), HashSet::new(), Vec::new());
    for path in machine.snapshot.iter().chain(&args.snapshots) {
        // A node that was down must not hide the answer for the others.
        match add_machine(&mut check, path, &mut taken) {
            Ok(label) => machines.push(label),
            Err(Failure::Message(message)) => unread.push(UnreadFile { file: path.display().to_string(), message }),
            Err(other) => return Err(other),
        }
    }
    let mut answers = check.finish();
    // With a file unread, no name is known to be usable on all.
    answers.iter_mut().for_each(|answer| answer.is_usable &= unread.is_empty());
    if !args.quiet && !machines.is_empty() {
        let printed = output.print(Report::Fleet { machines: &machines, unread: &unread, results: &answers });
        outlive_closed_pipe(printed, output)?;
    }
    if unread.is_empty() {
        return answer(answers.iter().all(|answer| answer.is_usable));
    }
    for file in &unread {
        // The exit status tells of the failure even if this cannot be written.
        let _ = Failure::Message(file.message.clone()).report(&mut output.terminal);
    }
    let files = unread.len() + machines.len();
    Err(Failure::Message(format!("{} of {files} files could not be read, and have no answer", unread.len())))
}

/// Returns the machine's label, which is none of those `taken`.
fn add_machine(check: &mut FleetCheck, path: &Path, taken: &mut HashSet<String>) -> Result<String, Failure> {
    let snapshot = inputs::snapshot(path)?;
    let label = match snapshot.label() {
        Some(label) if taken.insert(label.to_owned()) => label.to_owned(),
        Some(label) => format!("{label} ({})", path.display()),
        None => path.display().to_string(),
    };
    check.add(&label, snapshot).map_err(|error| Failure::Message(format!("{}: {error}", path.display())))?;
    Ok(label)
}

/// A closed pipe would end the command with status 0, which here means yes.
fn outlive_closed_pipe(printed: io::Result<()>, output: &mut Output) -> Result<(), Failure> {
    match printed.and_then(|()| output.terminal.flush()).map_err(Failure::from) {
        Err(Failure::ClosedPipe) => output.terminal.out = Out::plain(io::sink()),
        other => other?,
    }
    Ok(())
}
