//! `lspmu list`

use std::ffi::OsStr;
use std::io;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use lspmu::internal::{Extent, Line};
use lspmu::report::{CpuId, Folded, Marked, Origin};
use lspmu::{Catalog, Effort, Event, NameError, Prober, Query, Topic, Verdict};

use super::tables::perf;
use crate::failure::{Exit, Failure, answer};
use crate::render::{
    Batches, FirstScreen, Format, Listing, Out, Output, Progress, Refusal, Report, TopicSize, messages,
};

#[derive(clap::Args, Default)]
pub struct Args {
    /// Every one must match a name, alias, topic or description, ignoring case
    #[arg(value_name = "REGEX")]
    patterns: Vec<String>,

    /// Only this topic's events, such as tlb or branch; may be repeated
    #[arg(long, value_name = "NAME", value_parser = TopicParser, hide_possible_values = true, ignore_case = true)]
    topic: Vec<Topic>,

    /// Lists the topics in place of the events, with how many each has
    #[arg(long)]
    topics: bool,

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

/// Reads the topics only when one is given, or when their names are asked for.
#[derive(Clone)]
struct TopicParser;

impl TypedValueParser for TopicParser {
    type Value = Topic;

    fn parse_ref(&self, command: &clap::Command, arg: Option<&clap::Arg>, value: &OsStr) -> Result<Topic, clap::Error> {
        PossibleValuesParser::new(Topic::all().map(Topic::name))
            .try_map(|name| name.parse())
            .parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue>>> {
        Some(Box::new(Topic::all().map(|topic| topic.name().into())))
    }
}

impl Args {
    /// For a command line with no command.
    pub fn first_screen() -> Self {
        Self { is_first_screen: true, ..Self::default() }
    }

    fn chosen_topics(&self) -> Vec<Topic> {
        if self.topics && self.topic.is_empty() { Topic::all().collect() } else { self.topic.clone() }
    }

    fn query(&self) -> Result<Query, Failure> {
        let is_narrowed = !self.patterns.is_empty() || !self.topic.is_empty() || !self.pmu.is_empty();
        // The overview folds the tracepoints, which would leave `--exhaustive` nothing to open.
        let mut query = Query::new().all(self.all || (self.exhaustive && !is_narrowed));
        query = self.chosen_topics().into_iter().fold(query, Query::topic);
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
    let is_summed_up = args.is_first_screen && output.format == Format::Text && output.terminal.out.width.is_some();
    let (query, is_slow) = (args.query()?, args.exhaustive || args.verify);
    let needs_whole_events = output.format != Format::Text || args.topics || is_summed_up || is_slow;
    let extent = if needs_whole_events { Extent::Whole } else { Extent::Line };
    let (mut lines, mut folded) = match (catalog.lines(&query, extent), catalog.folded(&query)) {
        (Ok(lines), Ok(folded)) => (lines.fuse(), folded),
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
    // A slow listing and the first screen mark every event first, which leaves `lines` empty. Any other marks them as
    // they are printed.
    let mut all_events = || lines.by_ref().filter_map(Line::into_event).collect();
    let marked_first = if is_slow {
        mark_with_progress(&prober, all_events(), effort, &mut output.terminal.err)?
    } else if is_summed_up {
        prober.marked_events(all_events(), effort, |_| {})
    } else {
        Vec::new()
    };
    let more = if is_summed_up { Some(first_screen(&marked_first, catalog)?) } else { None };

    let mut marked_lines = marked_first.into_iter().map(|Marked { item, probe }| Marked { item: item.into(), probe });
    let (mut survey, mut found_any, mut left_out) = (prober.survey(effort), false, 0);
    let mut next_batch = |batch: &mut Vec<_>| {
        survey.mark_next(&mut lines, batch);
        batch.extend(&mut marked_lines);
        let listed = batch.len();
        batch.retain(|event| event.probe.is_usable() || !args.usable);
        left_out += listed - batch.len();
        found_any |= !batch.is_empty();
        listed > 0
    };
    let events = Batches::of(&mut next_batch);
    if args.topics {
        let was_tried = !args.no_probe && catalog.machine().host().is_some();
        let mut sizes = TopicSizes::new(args.chosen_topics(), was_tried);
        events.for_each_whole(|event, verdict| sizes.add(event, verdict));
        let topics = sizes.finish();
        output.print(Report::Topics { topics: &topics, catalog })?;
        return answer(topics.iter().any(|topic| topic.events > 0));
    }
    let has_patterns = !args.patterns.is_empty() || !args.topic.is_empty();
    let listing = Listing { query: &query, has_patterns, events, folded };
    output.print(Report::List { catalog, listing, first_screen: more })?;
    if !found_any && left_out > 0 && catalog.machine().host().is_some() {
        let advice = format!("--usable left out every match, {left_out} in all; without it, the listing says why");
        messages::hint(&mut output.terminal, &advice)?;
    }
    if args.usable {
        messages::hint_if_nothing_is_tried(&mut output.terminal, catalog)?;
    }
    answer(found_any)
}

/// How many events each of some topics has.
struct TopicSizes(Vec<TopicSize>);

impl TopicSizes {
    fn new(topics: Vec<Topic>, was_tried: bool) -> Self {
        let usable = was_tried.then_some(0);
        Self(
            topics
                .into_iter()
                .map(|name| TopicSize { name, description: name.description(), events: 0, usable })
                .collect(),
        )
    }

    fn add(&mut self, event: &Event, verdict: &Verdict) {
        let own = event.topics();
        for size in self.0.iter_mut().filter(|size| own.contains(&size.name)) {
            size.events += 1;
            size.usable = size.usable.map(|usable| usable + usize::from(verdict.is_usable()));
        }
    }

    fn finish(mut self) -> Vec<TopicSize> {
        // The last is for what fits no other, and is mostly empty.
        self.0.pop_if(|size| size.events == 0 && Some(size.name) == Topic::all().last());
        self.0
    }
}

/// The overview folds the portable events, and a topic has them.
fn first_screen(overview: &[Marked<Event>], catalog: &Catalog) -> Result<FirstScreen, lspmu::Error> {
    let portable = catalog.events(&Query::new().pmu("portable"))?;
    let portable = Prober::new(catalog).marked_events(portable.collect(), Effort::new(), |_| {});
    let is_known_and_bare =
        |cpu: &CpuId| catalog.model_of(&cpu.id).is_some_and(|model| !catalog.tables().has_import_for(&model));
    let machine = catalog.machine();
    let mut sizes = TopicSizes::new(Topic::all().collect(), machine.host().is_some());
    overview.iter().chain(&portable).for_each(|event| sizes.add(&event.item, &event.probe));
    Ok(FirstScreen {
        topics: sizes.finish(),
        could_import_from_perf: machine.origin() == Origin::Live
            && machine.cpu_ids().iter().any(is_known_and_bare)
            && perf::is_installed(),
    })
}

/// This can take minutes. All events are marked before any is printed, so that no output mixes with the progress line.
fn mark_with_progress(
    prober: &Prober,
    events: Vec<Event>,
    effort: Effort,
    err: &mut Out,
) -> io::Result<Vec<Marked<Event>>> {
    let mut progress = Progress::new(events.len());
    let marked = prober.marked_events(events, effort, |done| progress.draw(err, done));
    progress.erase(err)?;
    Ok(marked)
}

/// Reports the first `--pmu` that the catalog does not know.
fn refuse_pmu(args: &Args, catalog: &Catalog, output: &mut Output, error: NameError) -> Exit {
    let is_unknown = |pmu: &&String| catalog.events(&Query::new().pmu(*pmu)).is_err();
    let refusal = Refusal::new(args.pmu.iter().find(is_unknown).map_or("", String::as_str), error);
    messages::refusal(&mut output.terminal, &refusal)?;
    output.print(Report::ListRefused { events: [], folded: [], catalog, error: &refusal.error })?;
    answer(false)
}
