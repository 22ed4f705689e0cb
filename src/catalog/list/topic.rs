//! The topics that events and metrics are sorted into. The rules are in `data/topics.tsv`.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};

use crate::catalog::event::Event;
use crate::error::Error;
use crate::name::without_pmu;
use crate::text::excerpt;

const RULES: &str = include_str!("../../../data/topics.tsv");

/// PMUs that are not the core PMU, and yet count what a core does.
const CORES_OWN_PMUS: [&str; 4] = ["msr", "ibs_fetch", "pai_crypto", "pai_ext"];

/// What events are about, such as `tlb`. The topics are the same on every CPU, and an event may be in several.
///
/// ```
/// use lspmu::{Catalog, Machine, Query, Tables};
///
/// let catalog = Catalog::new(Machine::builder().cpu("power10").build()?, Tables::built_in())?;
/// let listing = catalog.list(&Query::new().topic("tlb".parse()?))?;
/// assert!(listing.events.iter().any(|event| event.name == "cpu::pm_derat_miss"));
/// # Ok::<(), lspmu::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Topic {
    name: &'static str,
    description: &'static str,
    is_only_for_cores: bool,
}

/// One row of the data.
struct Rule {
    topic: Topic,
    /// It is tried only if no rule of a lower rank fits. One that has none keeps events out.
    rank: Option<u8>,
}

impl Topic {
    /// Every topic, in the order in which they are shown.
    pub fn all() -> impl Iterator<Item = Self> {
        rows().filter_map(|(kind, rest)| Self::of_row(kind, rest))
    }

    /// As in `floating-point`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// What it is about.
    pub fn description(self) -> &'static str {
        self.description
    }

    fn of_row(kind: &str, rest: &'static str) -> Option<Self> {
        let (name, description) = rest.split_once('\t').filter(|_| kind.ends_with("topic"))?;
        Some(Self { name, description, is_only_for_cores: kind == "core-topic" })
    }

    /// Never empty. `heading` is the vendor's.
    pub(crate) fn of(pmu: &str, heading: &str, name: &str, is_of_a_core: bool) -> Vec<Self> {
        static COMPILED: LazyLock<(Vec<Rule>, RegexSet)> = LazyLock::new(compile);
        let (rules, patterns) = &*COMPILED;
        let gaps = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric(), " ");
        let text = format!("{pmu}\n{}\n {} ", gaps(heading), gaps(name)).to_ascii_lowercase();
        let fitting = patterns.matches(text.as_bytes()).into_iter().map(|index| &rules[index]);
        let (barring, mut fitting): (Vec<&Rule>, Vec<_>) = fitting.partition(|rule| rule.rank.is_none());
        fitting.retain(|rule| {
            (is_of_a_core || !rule.topic.is_only_for_cores) && barring.iter().all(|bar| bar.topic != rule.topic)
        });
        let Some(best) = fitting.iter().map(|rule| rule.rank).min() else { return Vec::from_iter(Self::all().last()) };
        let mut topics: Vec<_> = fitting.iter().filter(|rule| rule.rank == best).map(|rule| rule.topic).collect();
        topics.dedup();
        topics
    }
}

fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    RULES.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('\t'))
}

/// The patterns are for three lines: the PMU, the heading, and the name's words with a blank around each.
fn compile() -> (Vec<Rule>, RegexSet) {
    let (mut rules, mut patterns, mut topic) = (Vec::new(), Vec::new(), None);
    for (kind, rest) in rows() {
        topic = Topic::of_row(kind, rest).or(topic);
        let choices = rest.replace(' ', "|");
        let spaced = choices.replace('_', " ");
        patterns.push(match kind.rsplit('-').next() {
            Some("pmus") => format!(r"\A(?:{choices})\n"),
            Some("headings") => format!(r"\n(?:{spaced})\n"),
            Some("words") => format!(r" (?:{spaced}) .*\z"),
            _ => continue,
        });
        let rank = match kind {
            "not-words" => None,
            "else-words" => Some(1),
            "else-headings" => Some(2),
            _ => Some(0),
        };
        rules.extend(topic.map(|topic| Rule { topic, rank }));
    }
    (rules, RegexSetBuilder::new(patterns).unicode(false).build().expect("a test compiles the topics"))
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl FromStr for Topic {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::all().find(|topic| topic.name.eq_ignore_ascii_case(&text.replace([' ', '_'], "-"))).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            Error::Argument(format!("`{}` is not a topic; these are: {}", excerpt(text), names.join(", ")))
        })
    }
}

impl serde::Serialize for Topic {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl Event {
    /// What it is about: at least one topic.
    pub fn topics(&self) -> Vec<Topic> {
        if self.pmu == "tracepoint" {
            return Topic::of(&format!("tracepoint:{}", self.base_name), "", "", true);
        }
        let view = self.encodings.first().and_then(|encoding| encoding.view());

        let heading = self.topic.as_deref().unwrap_or_default();
        let is_of_a_core = view.is_none_or(|view| view.is_core || CORES_OWN_PMUS.contains(&view.name.as_str()));
        let name = if heading == "software" { "" } else { without_pmu(&self.name) };
        Topic::of(view.map_or(&self.pmu, |view| &view.family), heading, name, is_of_a_core)
    }
}
