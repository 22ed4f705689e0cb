//! `lspmu count`: opens the counters, runs the command as often as asked, and reports.
//!
//! `events` and `opening` make the counters. `session` has the loop over runs, passes or intervals. `supervisor` starts
//! the `program` and waits for it or for `tasks`, and `reporter` writes what was measured, to a file or a `stream`.

mod args;
mod events;
mod halt;
mod input;
mod opening;
mod program;
mod reporter;
mod session;
mod stream;
mod supervisor;
mod tasks;
pub mod witness;

use std::time::Duration;

pub use args::Args;
use halt::Halt;
use input::Input;
use lspmu::report::Origin;
use lspmu::{Catalog, Target};
use opening::Opener;
use program::Program;
use reporter::Reporter;
use session::Session;
use supervisor::Supervisor;
use tasks::Task;
use witness::Witness;

use crate::failure::{Exit, Failure, NO, USAGE_OR_IO};
use crate::render::{Format, Output, Subject};

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    output.format = format(args, output.format)?;
    count(args, catalog, output).unwrap_or_else(|halt| halt.report(catalog, output))
}

fn count(args: &Args, catalog: &Catalog, output: &mut Output) -> Result<Exit, Halt> {
    let refuse = |message: &str| Halt::saying(USAGE_OR_IO, message.to_owned());
    let refuse_passes = |obstacle| refuse(&format!("--exact runs the command once for each pass, but {obstacle}"));
    if catalog.machine().origin() != Origin::Live {
        return Err(refuse("count works on this machine only, so it takes no description of another"));
    }
    if let Some(obstacle) = args.obstacle_to_passes().filter(|_| args.exact) {
        return Err(refuse_passes(obstacle));
    }
    if let Some(level) = args.topdown.and(args.command.first()).and_then(|word| word.to_str()?.parse::<u8>().ok()) {
        return Err(refuse(&format!("a level goes after `=`, as in --topdown={level}")));
    }
    let reporter = Reporter::new(output, args)?;
    let subject = Subject {
        command: &args.command,
        target: args.target(),
        has_several_cgroups: args.has_several_cgroups(),
        separator: args.field_separator.as_deref(),
        has_tree: args.topdown.is_some(),
        is_verbose: args.verbose,
        has_heading: !reporter.follows_earlier_report,
        could_be_exact: !args.exact && args.obstacle_to_passes().is_none(),
    };
    let program = Program::find(&args.command);
    let witness = program.as_ref().and_then(|_| Witness::start().ok());
    let tasks = Task::all_of(&subject.target);

    let names = events::names(args, catalog)?;
    let (opener, readings) = Opener::new(events::builder(args, &names)?, &names, &args.metric_lists(), catalog)?;
    let follows_program = subject.target == Target::NextCommand
        && readings.iter().any(|reading| !reading.system_wide && !reading.pmus().is_empty());
    if let Some(reason) = program.as_ref().filter(|_| args.strict && follows_program).and_then(Program::why_uncountable)
    {
        return Err(Halt::saying(NO, reason));
    }
    let input = if args.exact { Input::for_passes(opener.passes()) } else { Some(Input::default()) };
    let input = input.ok_or_else(|| {
        refuse_passes(
            "its standard input is a pipe, which can be read only once; redirect it from a file, or from /dev/null",
        )
    })?;

    let mut session = Session {
        args,
        catalog,
        subject: &subject,
        program: program.as_ref(),
        tasks: &tasks,
        has_cpu_time: readings.iter().any(|reading| ["user_time", "system_time"].contains(&reading.name.as_str())),
        input,
        opener,
        supervisor: Supervisor::new(program.is_some(), witness),
        reporter,
    };
    let counted = match args.interval {
        Some(milliseconds) => session.count_intervals(Duration::from_millis(milliseconds.into())),
        None => session.count_runs(),
    };
    if counted.is_err() || session.reporter.has_failed() {
        session.supervisor.stop_holding_signals();
    }
    Ok(session.reporter.finish(counted?))
}

/// clap sees a conflict with `--json` only when that comes after `count`.
fn format(args: &Args, given: Format) -> Result<Format, Failure> {
    let (option, format) = match (args.csv, &args.field_separator, args.json_output) {
        (true, ..) => ("--csv", Format::Csv),
        (_, Some(_), _) => ("-x", Format::PerfColumns),
        (.., true) => ("-j", Format::PerfJson),
        _ => return Ok(given),
    };
    if given == Format::Json { Err(Failure::Message(format!("give {option} or --json, not both"))) } else { Ok(format) }
}
