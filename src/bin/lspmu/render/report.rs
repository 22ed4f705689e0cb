//! What each command has to say, before it is put into any format.

use lspmu::{
    Catalog, Decoded, Demand, Diagnosis, Diff, Event, Findings, Fit, FleetAnswer, Folded, Imported, Metric,
    MetricGroup, NameError, PmuInfo, Prober, Query, Resolved, Snapshot, Tables, Verdict,
};
use serde::Serialize;

use super::counts::{Counts, Interval};

/// A command's answer. Its `catalog` is the machine that the answer holds for.
pub enum Report<'a> {
    List {
        catalog: &'a Catalog,
        listing: Listing<'a>,
    },
    /// The overview for someone who gave no command. On a terminal it is summed up; elsewhere it is a `List`.
    FirstScreen {
        catalog: &'a Catalog,
        listing: Listing<'a>,
    },
    /// `list` was given a PMU that does not exist. Standard error has already said so.
    ListRefused {
        catalog: &'a Catalog,
        error: &'a NameError,
    },
    Find {
        catalog: &'a Catalog,
        findings: &'a Findings,
    },
    Metrics {
        catalog: &'a Catalog,
        listing: MetricListing<'a>,
    },
    Pmus {
        catalog: &'a Catalog,
        pmus: &'a [PmuInfo],
    },
    Resolve {
        catalog: &'a Catalog,
        answers: Answers<'a, Spelled>,
    },
    Decode {
        catalog: &'a Catalog,
        answers: Answers<'a, Decoded>,
    },
    /// The format calls `probe`, since text describes the members of a group one by one, and JSON the whole.
    Info {
        catalog: &'a Catalog,
        answers: Answers<'a, Named<Resolved>>,
        probe: Probe<'a>,
    },
    Check {
        catalog: &'a Catalog,
        answers: Answers<'a, Named<(Resolved, Verdict)>>,
    },
    /// `check` on several snapshots, which have these labels.
    Fleet {
        machines: &'a [String],
        unread: &'a [UnreadFile],
        answers: &'a [FleetAnswer],
    },
    Fit {
        catalog: &'a Catalog,
        fit: &'a Fit,
        refused: &'a [Refusal],
    },
    Doctor {
        catalog: &'a Catalog,
        diagnosis: &'a Diagnosis,
    },
    Count {
        catalog: &'a Catalog,
        counts: &'a Counts<'a>,
    },
    CountInterval {
        catalog: &'a Catalog,
        interval: &'a Interval<'a>,
    },
    Snapshot(&'a Snapshot),
    Diff {
        diff: &'a Diff,
        in_full: bool,
    },
    /// The events that are usable in every snapshot.
    CommonEvents(&'a [String]),
    Tables(&'a Tables),
    Import(&'a Imported),
    /// A shell's completion script.
    Script(&'a str),
    /// The paths of the pages that were written.
    ManPages(&'a [String]),
}

/// One answer for each input. Each is worked out when it is about to be printed, so a long list takes little memory.
pub type Answers<'a, T> = &'a mut dyn Iterator<Item = Answer<T>>;

pub type Probe<'a> = &'a dyn Fn(&Resolved) -> Verdict;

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

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Answer<U> {
        match self {
            Self::Found(found) => Answer::Found(convert(found)),
            Self::Refused(refusal) => Answer::Refused(refusal),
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

/// The events that `list` found, each with its verdict.
pub struct Listing<'a> {
    pub query: &'a Query,
    pub has_patterns: bool,
    pub events: &'a mut dyn Iterator<Item = (Event, Verdict)>,
    pub folded: Vec<(Folded, Verdict)>,
}

/// A resolved event, with the spelling that `--as` asked for.
#[derive(Serialize)]
pub struct Spelled {
    #[serde(flatten)]
    pub event: Resolved,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spelling: Option<Spelling>,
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
pub enum Named<T> {
    Event(T),
    Metric(Box<MetricAnswer>),
}

/// One of the metrics that a name stands for.
#[derive(Serialize)]
pub struct MetricAnswer {
    pub input: String,
    #[serde(flatten)]
    pub metric: Metric,
    /// The names of the events that are counted together, when the metric is counted alone.
    pub event_groups: Vec<Vec<String>>,
    pub probe: Verdict,
}

impl MetricAnswer {
    pub fn new(input: &str, metric: Metric, probe: Verdict, groups: &[Resolved]) -> Self {
        let names = |group: &Resolved| group.quantities().iter().map(|event| event.input.clone()).collect();
        Self { input: input.to_owned(), metric, probe, event_groups: groups.iter().map(names).collect() }
    }
}

/// What `metrics` found.
pub struct MetricListing<'a> {
    pub query: &'a Query,
    pub metrics: &'a [(Metric, Verdict)],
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
