//! `lspmu count`

mod child;
mod report;

use std::fs::File;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use lspmu::{Catalog, Counters, Demand, Error, Origin, Prober, Runs, Target};

use crate::args::Count;
use crate::failure::{Exit, Failure, answer};
use crate::out::{Out, Terminal, Text};
use crate::{inputs, show};
use child::Supervisor;
use report::Report;

/// Few enough hardware events that none is multiplexed on any common core.
const USUAL_EVENTS: [&str; 7] =
    ["context-switches", "cpu-migrations", "page-faults", "cycles", "instructions", "branches", "branch-misses"];

pub fn run(args: &Count, catalog: &Catalog, terminal: &mut Terminal) -> Exit {
    if catalog.machine().origin() != Origin::Live {
        return Err(Failure::Message("count works on this machine only, so it takes no description of another".into()));
    }
    if args.csv && terminal.json {
        return Err(Failure::Message("give --csv or --json, not both".into()));
    }
    let target = match (args.pid, &args.cpus) {
        (Some(pid), _) => Target::Process(pid),
        (_, Some(cpus)) => Target::Cpus(cpus.clone()),
        _ if args.all_cpus => Target::AllCpus,
        _ => Target::NextCommand,
    };
    let names = if args.events.is_empty() { usual_events(catalog, &target) } else { inputs::gather(&args.events)? };
    let builder = Counters::builder().events(&names).target(target).inherit(true).lenient(!args.strict);
    let Some(mut counters) = open_or_refuse(builder.open(catalog), &names, catalog, terminal)? else {
        return answer(false);
    };
    let create = |path: &std::path::PathBuf| File::create(path).map(Out::plain).map_err(Failure::of_file(path));
    let mut file = args.output.as_ref().map(create).transpose()?;

    let mut supervisor = Supervisor::new()?;
    let (mut runs, mut elapsed, mut status) = (Runs::new(), Vec::<Duration>::new(), 0);
    for run in 0..args.warmup + args.repeat {
        if run > 0 {
            // Counters that start at an exec serve one command, and closing them first frees their slots.
            drop(counters);
            counters = builder.open(catalog)?;
        }
        let start = Instant::now();
        counters.start()?;
        let ended = match args.command.split_first() {
            Some((program, arguments)) => supervisor.run(program, arguments),
            None => Ok(supervisor.wait_for(args.pid)),
        };
        counters.stop()?;
        elapsed.push(start.elapsed());
        match ended {
            Ok(code) if status == 0 => status = code,
            Ok(_) => {}
            Err((code, message)) => {
                show::error(&mut terminal.err, &Text::from(message))?;
                return Ok(code.into());
            }
        }
        // If Ctrl-C comes during the warm-up, that run is all there is to report.
        let is_warmup = run < args.warmup && !supervisor.was_interrupted();
        if is_warmup {
            runs.push_warmup(counters.read()?)
        } else {
            runs.push(counters.read()?)
        }
        if supervisor.was_interrupted() {
            break;
        }
    }

    let report = Report { args, runs, elapsed, status };
    let out = file.as_mut().unwrap_or(&mut terminal.err);
    let written = match (terminal.json, args.csv) {
        (true, _) => report.json(out, catalog),
        (_, true) => report.csv(out),
        _ => report.text(out),
    };
    match (written.and_then(|()| out.flush()), &args.output) {
        (Err(error), Some(path)) => Err(Failure::of_file(path)(error)),
        // With standard error gone there is nowhere to complain, and the command's status still counts.
        (Err(_), None) => std::process::exit(status.into()),
        (Ok(()), _) => Ok(ExitCode::from(status)),
    }
}

/// The clock always stays, so that if nothing is usable the user is told why.
fn usual_events(catalog: &Catalog, target: &Target) -> Vec<String> {
    let watches_cpus = matches!(target, Target::AllCpus | Target::Cpus(_));
    let (prober, demand) = (Prober::new(catalog), Demand::new().system_wide(watches_cpus));
    let is_usable = |name: &&str| catalog.resolve(name).is_ok_and(|event| prober.check(&event, &demand).is_usable());
    let clock = if watches_cpus { "cpu-clock" } else { "task-clock" };
    [clock].into_iter().chain(USUAL_EVENTS.into_iter().filter(is_usable)).map(str::to_owned).collect()
}

/// `None`, with the reasons given, if a name is bad or there is nothing to count.
fn open_or_refuse(
    opened: Result<Counters, Error>,
    names: &[String],
    catalog: &Catalog,
    terminal: &mut Terminal,
) -> Result<Option<Counters>, Failure> {
    let unusable = match opened {
        Ok(mut counters) => {
            let missing =
                counters.read()?.iter().map(|reading| Some((reading.input.clone(), reading.missing.clone()?)));
            match missing.collect::<Option<Vec<_>>>() {
                Some(all_missing) => all_missing,
                None => return Ok(Some(counters)),
            }
        }
        Err(Error::Unusable { event, verdict, .. }) => vec![(event, *verdict)],
        Err(Error::Name(_)) => {
            for (name, error) in names.iter().filter_map(|name| Some((name, catalog.resolve(name).err()?))) {
                show::refusal(terminal, name, &error)?;
            }
            return Ok(None);
        }
        Err(other) => return Err(other.into()),
    };
    for (event, verdict) in unusable {
        let mut line = Text::from(format!("cannot count {event}, "));
        line.append(&show::mark(&verdict));
        show::error(&mut terminal.err, &line)?;
        show::why_not(&mut terminal.err, &verdict)?;
    }
    Ok(None)
}
