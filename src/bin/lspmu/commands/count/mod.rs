//! `lspmu count`: opens the counters, runs the command as often as asked, and reports.
//!
//! `session` has the loop over runs or intervals. `supervisor` starts the `program` and waits for it or for `tasks`,
//! and `reporter` writes what was measured, to a file or a `stream`.

mod args;
mod blind_spots;
mod opening;
mod program;
mod reporter;
mod session;
mod stream;
mod supervisor;
mod tasks;
pub mod witness;

use std::time::Duration;

use lspmu::report::Origin;
use lspmu::{Catalog, Counters, Target};

use crate::failure::{Exit, Failure, answer};
use crate::inputs;
use crate::render::{Format, Output, Subject, Text, messages};
pub use args::Args;
use program::Program;
use reporter::Reporter;
use session::{Halt, Session};

use supervisor::Supervisor;
use tasks::Task;
use witness::Witness;

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    if catalog.machine().origin() != Origin::Live {
        return Err(Failure::Message("count works on this machine only, so it takes no description of another".into()));
    }
    output.format = format(args, output.format)?;
    let reporter = Reporter::new(output, args.output.as_deref())?;
    let subject = Subject { command: &args.command, target: args.target(), separator: args.field_separator.as_deref() };
    let program = Program::find(&args.command);
    let witness = program.as_ref().and_then(|_| Witness::start().ok());
    let tasks = Task::all_of(&subject.target);

    let names = match (&args.events[..], &args.metrics[..]) {
        ([], []) => opening::usual_events(catalog, &subject.target, args.strict),
        ([], _) => Vec::new(),
        _ => inputs::gather(&args.events)?,
    };
    let builder = Counters::builder()
        .events(&names)
        .metrics(&args.metrics)
        .target(subject.target.clone())
        .inherit(true)
        .by_cpu(args.per_cpu || args.per_socket)
        .lenient(!args.strict);
    let Some(mut counters) =
        opening::open_or_refuse(&builder, &names, &args.metrics, catalog, &mut reporter.output.terminal)?
    else {
        return answer(false);
    };
    let counted_program = program.as_ref().filter(|_| subject.target == Target::NextCommand);
    let uncountable = counted_program.and_then(Program::why_uncountable);
    if let Some(reason) = &uncountable
        && args.strict
        && counters.read()?.iter().any(blind_spots::follows_tasks)
    {
        messages::error(&mut reporter.output.terminal.err, &Text::from(reason))?;
        return answer(false);
    }

    let mut session = Session {
        args,
        catalog,
        subject: &subject,
        program: program.as_ref(),
        uncountable: uncountable.as_deref(),
        tasks: &tasks,
        supervisor: Supervisor::new(program.is_some(), witness),
        reporter,
    };
    let counted = match args.interval {
        Some(milliseconds) => session.count_intervals(&mut counters, Duration::from_millis(milliseconds.into())),
        None => session.count_runs(&builder, counters),
    };
    if counted.is_err() || session.reporter.has_failed() {
        session.supervisor.stop_holding_signals();
    }
    match counted {
        Ok(status) => session.reporter.finish(status),
        Err(Halt::Failed(failure)) => Err(failure),
        Err(Halt::NotStarted(not_started)) => {
            messages::error(&mut session.reporter.output.terminal.err, &Text::from(not_started.message))?;
            Ok(not_started.status.into())
        }
    }
}

/// clap sees a conflict with `--json` only when that comes after `count`.
fn format(args: &Args, given: Format) -> Result<Format, Failure> {
    let (option, format) = match (args.csv, &args.field_separator) {
        (true, _) => ("--csv", Format::Csv),
        (_, Some(_)) => ("-x", Format::PerfColumns),
        _ => return Ok(given),
    };
    if given == Format::Json { Err(Failure::Message(format!("give {option} or --json, not both"))) } else { Ok(format) }
}
