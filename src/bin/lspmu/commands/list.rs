//! `lspmu list`

use std::io;

use lspmu::report::Folded;
use lspmu::{Catalog, Effort, Event, NameError, Prober, Query, Verdict};

use crate::failure::{Exit, Failure, answer};
use crate::render::Stream;
use crate::render::{Listing, Marked, Out, Output, Progress, Refusal, Report, messages};

#[derive(clap::Args, Default)]
pub struct Args {
    /// Every one must match a name, alias, topic or description, ignoring case
    #[arg(value_name = "REGEX")]
    patterns: Vec<String>,

    /// Only this PMU's events; may be repeated
    #[arg(long, value_name = "NAME")]
    pmu: Vec<String>,

    /// Only the events that you can count or sample
    #[arg(long)]
    usable: bool,

    /// Every event: the portable ones, the tracepoints, deprecated ones, and those of missing PMUs too
    #[arg(long)]
    all: bool,

    /// Opens nothing, and leaves the events unmarked
    #[arg(long, conflicts_with_all = ["usable", "exhaustive", "verify"])]
    no_probe: bool,

    /// Opens every tracepoint that matches, in place of one of each kind; all of them take minutes
    #[arg(long)]
    exhaustive: bool,

    /// Runs a short workload for each event, to see whether it counts
    #[arg(long)]
    verify: bool,

    #[arg(skip)]
    is_first_screen: bool,
}

impl Args {
    /// For a command line with no command.
    pub fn first_screen() -> Self {
        Self { is_first_screen: true, ..Self::default() }
    }

    fn query(&self) -> Result<Query, Failure> {
        let is_narrowed = !self.patterns.is_empty() || !self.pmu.is_empty();
        // The overview folds the tracepoints, which would leave `--exhaustive` nothing to open.
        let mut query = Query::new().all(self.all || (self.exhaustive && !is_narrowed));
        for pmu in &self.pmu {
            query = query.pmu(pmu);
        }
        for pattern in &self.patterns {
            query = query.matching(pattern)?;
        }
        Ok(query)
    }
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
    let query = args.query()?;
    let (events, mut folded) = match (catalog.events(&query), catalog.folded(&query)) {
        (Ok(events), Ok(folded)) => (events, folded),
        (Err(error), _) | (_, Err(error)) => return refuse_pmu(args, catalog, output, error),
    };
    if args.usable {
        // Every other folded PMU is one that the machine lacks, or only has other names for its events.
        folded.retain(|folded| folded.pmu == "tracepoint");
    }

    let prober = Prober::new(catalog);
    let effort = Effort::new().no_probe(args.no_probe).exhaustive(args.exhaustive).verify(args.verify);
    let mark_folded = |item: Folded| Marked { probe: prober.mark_folded(&item, effort), item };
    let folded = folded.into_iter().map(mark_folded).collect();
    let marked: Box<dyn Iterator<Item = _>> = if args.exhaustive || args.verify {
        Box::new(mark_with_progress(&prober, events.collect(), effort, &mut output.terminal.err)?.into_iter())
    } else {
        let mut survey = prober.survey(effort);
        Box::new(events.map(move |event| {
            let verdict = survey.mark(&event);
            (event, verdict)
        }))
    };

    let mut found_any = false;
    let mut events = marked.filter(|(_, verdict)| verdict.is_usable() || !args.usable).map(|(mut item, probe)| {
        found_any = true;
        probe.share_out(&mut item.encodings);
        Marked { item, probe }
    });
    let listing =
        Listing { query: &query, has_patterns: !args.patterns.is_empty(), events: Stream::of(&mut events), folded };
    output.print(Report::List { catalog, listing, is_first_screen: args.is_first_screen })?;
    if args.usable {
        messages::hint_if_nothing_is_tried(&mut output.terminal, catalog)?;
    }
    answer(found_any)
}

/// This can take minutes. All events are marked before any is printed, so that no output mixes with the progress line.
fn mark_with_progress(
    prober: &Prober,
    events: Vec<Event>,
    effort: Effort,
    err: &mut Out,
) -> io::Result<Vec<(Event, Verdict)>> {
    let mut progress = Progress::new(events.len());
    let verdicts = prober.mark_all(&events, effort, |done| progress.draw(err, done));
    progress.erase(err)?;
    Ok(events.into_iter().zip(verdicts).collect())
}

/// Reports the first `--pmu` that the catalog does not know.
fn refuse_pmu(args: &Args, catalog: &Catalog, output: &mut Output, error: NameError) -> Exit {
    let is_unknown = |pmu: &&String| catalog.events(&Query::new().pmu(*pmu)).is_err();
    let refusal = Refusal::new(args.pmu.iter().find(is_unknown).map_or("", String::as_str), error);
    messages::refusal(&mut output.terminal, &refusal)?;
    output.print(Report::ListRefused { events: [], folded: [], catalog, error: &refusal.error })?;
    answer(false)
}
