//! What each command has to say, before it is put into any format.

use std::cell::RefCell;
use std::convert::Infallible;

use lspmu::internal::Line;
use lspmu::report::{
    Decoded, Details, Diagnosis, Diff, Findings, FleetAnswer, Folded, Imported, LeftOut, Marked, Metric, MetricGroup,
    ModelInfo, PapiPresets, PmuInfo, TopDownNode, Translation, Warning,
};
use lspmu::{Catalog, Demand, Event, NameError, Prober, Query, Resolved, Snapshot, Topic, Verdict};
use serde::Serialize;
use serde::ser::SerializeSeq;
use serde::ser::Serializer;

use super::counts::{Counts, Interval};
use super::on_machine::{OnMachine, on_machine};

/// A command's answer. Its JSON is derived from it. Its `catalog` is the machine that the answer holds for, and comes
/// last, since warnings turn up as the rest is worked out.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Report<'a> {
    List {
        #[serde(flatten)]
        listing: Listing<'a>,
        /// For someone who gave no command, on a terminal. It is then summed up.
        #[serde(skip)]
        first_screen: Option<FirstScreen>,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    Topics {
        topics: &'a [TopicSize],
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    /// The events that were picked in the browser.
    Picked {
        events: Vec<&'a str>,
        perf: String,
    },
    /// `list` was given a PMU that does not exist. Standard error has already said so.
    ListRefused {
        events: [(); 0],
        folded: [(); 0],
        error: &'a NameError,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    Find {
        #[serde(flatten)]
        findings: &'a Findings,
        command: Option<String>,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    Metrics {
        #[serde(flatten)]
        listing: MetricListing<'a>,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    Pmus {
        pmus: &'a [PmuInfo],
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    Resolve {
        results: Answers<'a, Spelled>,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    Translate {
        results: Answers<'a, Translated>,
        /// `--as` was given.
        #[serde(skip)]
        is_spelled: bool,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    Decode {
        results: Answers<'a, Decoded>,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    Info {
        results: Answers<'a, Examined>,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    Check {
        results: Answers<'a, Examined>,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    /// `check` on several snapshots, which have these labels.
    Fleet {
        machines: &'a [String],
        unread: &'a [UnreadFile],
        results: &'a [FleetAnswer],
    },
    Fit {
        planned: bool,
        runs: usize,
        groups: Vec<FittedGroup>,
        left_out: Vec<Answer<LeftOut>>,
        notes: Vec<String>,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    Doctor {
        #[serde(flatten)]
        diagnosis: &'a Diagnosis,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    Count {
        #[serde(flatten)]
        counts: &'a Counts<'a>,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    /// `count` has not started its command.
    CountRefused {
        error: Failed<'a>,
        results: Vec<Answer<Unusable<'a>>>,
        exit_status: u8,
        #[serde(flatten, serialize_with = "on_machine")]
        catalog: &'a Catalog,
    },
    /// Only the first has a catalog.
    CountInterval {
        #[serde(flatten)]
        interval: &'a Interval<'a>,
        #[serde(flatten)]
        catalog: Option<OnMachine<'a>>,
    },
    #[serde(skip)]
    Snapshot(&'a Snapshot),
    Diff {
        #[serde(flatten)]
        diff: &'a Diff,
        #[serde(skip)]
        in_full: bool,
    },
    /// The events that are usable in every snapshot.
    CommonEvents {
        common: &'a [String],
    },
    Tables(KnownTables<'a>),
    Import(&'a Imported),
    Papi(&'a PapiPresets),
    /// A shell's completion script.
    Script {
        script: &'a str,
    },
    /// The paths of the pages that were written.
    ManPages {
        files: &'a [String],
    },
}

/// Items that are worked out as they are printed, so that a long list takes little memory.
pub struct Stream<'a, T>(RefCell<&'a mut dyn Iterator<Item = T>>);

impl<'a, T> Stream<'a, T> {
    pub fn of(items: &'a mut dyn Iterator<Item = T>) -> Self {
        Self(items.into())
    }
}

impl<T> Iterator for Stream<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.get_mut().next()
    }
}

impl<T: Serialize> Serialize for Stream<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut **self.0.borrow_mut())
    }
}

/// A [`Stream`] of items that are large and many. They are lent from one list, which is filled again and again.
pub struct Batches<'a, T>(RefCell<Refill<'a, T>>);

/// Puts the next items in place of the last ones. There may be none this time; it is false once there are no more.
type Refill<'a, T> = &'a mut dyn FnMut(&mut Vec<T>) -> bool;

impl<'a, T> Batches<'a, T> {
    pub fn of(refill: Refill<'a, T>) -> Self {
        Self(refill.into())
    }

    pub fn for_each(&self, mut visit: impl FnMut(&T)) {
        let Ok(()) = self.try_for_each::<Infallible>(|item| {
            visit(item);
            Ok(())
        });
    }

    fn try_for_each<E>(&self, mut visit: impl FnMut(&T) -> Result<(), E>) -> Result<(), E> {
        let (mut refill, mut batch) = (self.0.borrow_mut(), Vec::new());
        while refill(&mut batch) {
            batch.iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }
}

impl Batches<'_, Marked<Line>> {
    /// For a listing that asked for whole events.
    pub fn for_each_whole(&self, mut visit: impl FnMut(&Event, &Verdict)) {
        self.for_each(|line| visit(line.item.event().expect("the listing is of whole events"), &line.probe));
    }
}

impl<T: Serialize> Serialize for Batches<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        self.try_for_each(|item| list.serialize_element(item))?;
        list.end()
    }
}

/// One answer for each input.
pub type Answers<'a, T> = Stream<'a, Answer<T>>;

/// What was found for one input, or why nothing was.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer<T> {
    Found(T),
    Refused(Refusal),
}

impl<T> Answer<T> {
    pub fn new(input: &str, result: Result<T, NameError>) -> Self {
        match result {
            Ok(found) => Self::Found(found),
            Err(error) => Self::Refused(Refusal::new(input, error)),
        }
    }
}

/// A name that does not resolve.
#[derive(Clone, Serialize)]
pub struct Refusal {
    pub input: String,
    pub error: NameError,
    /// Set when the machine is the cause, as when tracefs is closed to this user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe: Option<Box<Verdict>>,
}

impl Refusal {
    pub fn new(input: &str, error: NameError) -> Self {
        Self { input: input.to_owned(), error, probe: None }
    }

    /// Also asks the prober whether the machine is the cause, and which of the suggestions work on it.
    pub fn explained(input: &str, error: NameError, prober: &Prober, demand: &Demand) -> Self {
        Self {
            probe: prober.explain(input, &error, demand).map(Box::new),
            ..Self::new(input, prober.with_working_suggestions(error))
        }
    }
}

#[derive(Serialize)]
pub struct Failed<'a> {
    pub message: &'a str,
}

/// An event or a metric that cannot be counted.
#[derive(Serialize)]
pub struct Unusable<'a> {
    pub input: &'a str,
    pub probe: &'a Verdict,
}

/// The events that `list` found.
#[derive(Serialize)]
pub struct Listing<'a> {
    #[serde(skip)]
    pub query: &'a Query,
    #[serde(skip)]
    pub has_patterns: bool,
    pub events: Batches<'a, Marked<Line>>,
    pub folded: Vec<Marked<Folded>>,
}

/// What the first screen has besides the overview.
pub struct FirstScreen {
    pub topics: Vec<TopicSize>,
    /// Whether perf is installed, and might give the descriptions that are missing.
    pub could_import_from_perf: bool,
}

#[derive(Serialize)]
pub struct TopicSize {
    pub name: Topic,
    pub description: &'static str,
    pub events: usize,
    /// `None` if nothing was tried.
    #[serde(serialize_with = "or_zero")]
    pub usable: Option<usize>,
}

fn or_zero<S: Serializer>(number: &Option<usize>, serializer: S) -> Result<S::Ok, S::Error> {
    number.unwrap_or(0).serialize(serializer)
}

/// A resolved event, with the spelling that `--as` asked for.
#[derive(Serialize)]
pub struct Spelled {
    #[serde(flatten)]
    pub event: Resolved,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spelling: Option<Spelling>,
}

/// A translation, with the spelling that `--as` asked for. One that has no match has no mark.
#[derive(Serialize)]
pub struct Translated {
    #[serde(flatten)]
    pub translation: Translation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spelling: Option<Spelling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe: Option<Verdict>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Spelling {
    /// One line, for another tool's command line.
    Name(String),
    /// Several lines of C or Rust.
    Code(String),
}

/// A file of a fleet that is not a snapshot that can be read.
#[derive(Serialize)]
pub struct UnreadFile {
    pub file: String,
    pub message: String,
}

/// What a name given to `check` or `info` turned out to be.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Examined {
    Event(Box<EventAnswer>),
    Metric(Box<MetricAnswer>),
}

/// An event, a group, a list or a sum, with its verdict.
#[derive(Serialize)]
pub struct EventAnswer {
    /// Its members have been taken out.
    #[serde(flatten)]
    pub event: Resolved,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Self>,
    /// Only `info` has it.
    #[serde(flatten)]
    pub description: Option<Description>,
    pub probe: Verdict,
}

#[derive(Serialize)]
pub struct Description {
    pub spellings: Spellings,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub topics: Vec<Topic>,
    /// A group and a list have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Vec<Details>>,
}

#[derive(Serialize)]
pub struct Spellings {
    pub perf: String,
    pub libpfm: Option<String>,
    pub raw: String,
}

impl EventAnswer {
    pub fn new(mut event: Resolved, probe: Verdict, describe: &dyn Fn(&Resolved) -> Option<Description>) -> Self {
        let description = describe(&event);
        probe.share_out(&mut event.encodings);
        let members = event.take_members().into_iter().zip(&probe.parts);
        Self {
            members: members.map(|(member, part)| Self::new(member, part.clone(), describe)).collect(),
            event,
            description,
            probe,
        }
    }

    /// The single events and sums that it stands for.
    pub fn quantities(&self) -> Vec<&Self> {
        if self.members.is_empty() || self.event.is_sum() {
            vec![self]
        } else {
            self.members.iter().flat_map(Self::quantities).collect()
        }
    }
}

/// One of the groups that `fit` found.
#[derive(Serialize)]
pub struct FittedGroup {
    pub events: Vec<String>,
    pub perf: String,
    pub members: Vec<Resolved>,
}

/// What `tables` shows.
#[derive(Serialize)]
pub struct KnownTables<'a> {
    pub models: Vec<ModelInfo>,
    /// How many were imported.
    pub metrics: Option<usize>,
    pub libpfm: &'a str,
    pub folder: Option<String>,
    pub warnings: Vec<Warning>,
}

/// One of the metrics that a name stands for.
#[derive(Serialize)]
#[serde(tag = "kind", rename = "metric")]
pub struct MetricAnswer {
    pub input: String,
    #[serde(flatten)]
    pub metric: Metric,
    pub uses: Vec<UsedMetric>,
    #[serde(flatten)]
    pub node: Option<TopDownNode>,
    /// The names of the events that are counted together, when the metric is counted alone.
    pub event_groups: Vec<Vec<String>>,
    pub probe: Verdict,
}

#[derive(Serialize)]
pub struct UsedMetric {
    pub name: String,
    pub formula: String,
}

impl MetricAnswer {
    pub fn new(input: &str, metric: Metric, node: Option<TopDownNode>, probe: Verdict, groups: &[Resolved]) -> Self {
        let names = |group: &Resolved| group.quantities().iter().map(|event| event.input.clone()).collect();
        let uses = metric.uses.iter().cloned().map(|(name, formula)| UsedMetric { name, formula }).collect();
        Self { input: input.to_owned(), metric, uses, node, probe, event_groups: groups.iter().map(names).collect() }
    }
}

/// What `metrics` found.
#[derive(Serialize)]
pub struct MetricListing<'a> {
    #[serde(skip)]
    pub query: &'a Query,
    pub metrics: &'a [Marked<Metric>],
    pub groups: &'a [MarkedGroup],
}

/// A group of metrics, with the mark of the least usable.
#[derive(Serialize)]
pub struct MarkedGroup {
    #[serde(flatten)]
    pub group: MetricGroup,
    /// How many of them are usable.
    pub usable: usize,
    pub probe: Verdict,
}
