//! The answer to a question in plain words.

use serde::Serialize;
use serde::ser::Serializer;

use crate::catalog::event::{DescriptionSource, Event, PreciseSupport};
use crate::catalog::metrics::Metric;
use crate::encoding::Encoding;
use crate::pmu::Support;
use crate::verdict::Verdict;

/// What [`Catalog::find`](crate::Catalog::find) and [`Prober::find`](crate::Prober::find) give.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Findings {
    /// The answers, the best first.
    pub results: Vec<Finding>,
    /// What was asked for, such as `4K aliasing`, if it was understood and no event here measures it.
    pub unmeasurable: Option<String>,
    /// If nothing answers and only the machine's CPU is known: what to look for on the machine itself, in words.
    pub look_for: Option<String>,
    /// The words that were taken for typos.
    pub corrected: Vec<Correction>,
    /// The words that neither the vocabulary nor any event has.
    pub unknown: Vec<String>,
    /// If a tracepoint might answer better and none can be read, the cause and its fix. Only a prober gives it.
    pub unread_tracepoints: Option<Verdict>,
    #[serde(skip)]
    pub(crate) may_need_tracepoints: bool,
}

/// A word that was taken for a typo.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Correction {
    /// The word in the question.
    pub typed: String,
    /// The word that was read in its place.
    pub read: String,
}

/// One answer.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The event, as a listing has it. For a metric it has only the name and the description.
    #[serde(flatten, serialize_with = "heading")]
    pub event: Event,
    /// What kind of name it has.
    pub kind: FindingKind,
    /// The printed names of the events that it stands for here. For an ordinary event, its own.
    pub events: Vec<String>,
    /// For a metric or a group of them, those that this CPU has the events for.
    #[serde(skip)]
    pub metrics: Vec<Metric>,
    /// The names of the near-duplicates and refinements that were folded into it.
    pub similar: Vec<String>,
    /// Those of them that count its other channels, ports or links. The whole is their sum with it.
    pub parts: Vec<String>,
    /// What to know before taking it for an answer to this question.
    pub caveat: Option<String>,
    /// The event to count along with it, if the question takes two, as instructions per cycle does. On a hybrid
    /// CPU, the same event of another core type.
    pub partner: Option<String>,
    /// How to measure it.
    pub measuring: Measuring,
    /// Its mark. It is [unprobed](crate::Status::Unprobed) unless a prober did the finding.
    #[serde(rename = "probe")]
    pub verdict: Verdict,
    /// Answers of one tier are about as good, so their marks may reorder them. The best tier is 0.
    #[serde(skip)]
    pub(crate) tier: usize,
    /// The question is its name.
    #[serde(skip)]
    pub(crate) is_named: bool,
}

fn heading<S: Serializer>(event: &Event, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Heading<'a> {
        name: &'a str,
        description: &'a str,
        description_source: DescriptionSource,
        deprecated: bool,
    }
    let Event { ref name, ref description, description_source, deprecated, .. } = *event;
    Heading { name, description, description_source, deprecated }.serialize(serializer)
}

/// What a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// An event of a PMU or of the kernel.
    Event,
    /// A name that means the same on every CPU.
    Portable,
    /// A formula over events, or a group of those.
    Metric,
}

/// How an event is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Measuring {
    /// It is counted, and can follow a task.
    Task,
    /// It is counted for whole CPUs only.
    WholeCpus,
    /// It means something only when it is sampled precisely.
    PreciseSamples,
    /// Its PMU gives samples or a trace, and no count.
    Recording,
}

impl Measuring {
    pub(super) fn of(event: &Event) -> Self {
        // Intel's load latency events say nothing without the samples, though the newer tables do not tell.
        let mut fields = event.encodings.iter().flat_map(Encoding::fields);
        if event.precise == Some(PreciseSupport::Required)
            || fields.any(|field| field.field.name() == "ldlat" && field.value != 0)
        {
            return Self::PreciseSamples;
        }
        let members = event.without_bits.iter().flat_map(|sum| sum.members());
        Self::of_encodings(event.encodings.iter().chain(members.flat_map(|member| &member.encodings)))
    }

    pub(super) fn of_encodings<'a>(encodings: impl Iterator<Item = &'a Encoding>) -> Self {
        let on_each_pmu = encodings.filter_map(Encoding::view).map(|view| {
            match (view.quirks().counts, view.quirks().follows_tasks) {
                (Support::No, _) => Self::Recording,
                (_, Support::No) => Self::WholeCpus,
                _ => Self::Task,
            }
        });
        on_each_pmu.max().unwrap_or(Self::Task)
    }
}
