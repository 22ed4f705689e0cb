//! What to list.

use std::ops::Range;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::literal::{Extractor, Literal};
use tiny_sort::stable::sort_by_key;

use super::topic::Topic;
use crate::catalog::event::Event;
use crate::error::Error;
use crate::limits;
use crate::text::{excerpt, mentions_any, regex_problem};

/// Chooses events for [`Catalog::list`](crate::Catalog::list).
///
/// A query with no pattern, PMU or topic, and without [`Query::all`] gives an overview: it folds the
/// portable events, the tracepoints and the PMUs that the machine lacks, and leaves out deprecated events.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Query {
    patterns: Vec<Regex>,
    /// For some of the patterns, words in lower case of which any match has one.
    required_words: Vec<Vec<String>>,
    pub(super) pmus: Vec<String>,
    topics: Vec<Topic>,
    all: bool,
    pub(super) omits_portable: bool,
}

impl Query {
    /// The overview.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the events whose name, alias, topic or description matches a regular expression,
    /// ignoring case. An event must match every pattern given.
    pub fn matching(mut self, pattern: &str) -> Result<Self, Error> {
        let refuse = |problem: &str| Error::Argument(format!("the pattern `{}` {problem}", excerpt(pattern)));
        if pattern.len() > limits::PATTERN_BYTES {
            return Err(refuse(&format!("is longer than the limit of {} bytes", limits::PATTERN_BYTES)));
        }
        let regex =
            RegexBuilder::new(pattern).case_insensitive(true).size_limit(limits::COMPILED_PATTERN_BYTES).build();
        self.patterns.push(regex.map_err(|error| match error {
            regex::Error::CompiledTooBig(limit) => {
                refuse(&format!("compiles to more than the limit of {} MiB", limit >> 20))
            }
            other => refuse(&format!("is not a regular expression: {}", regex_problem(&other))),
        })?);
        self.required_words.extend(required_words(pattern));
        Ok(self)
    }

    /// Keeps the events of a PMU, named as before `::` in an event's name. Several add up.
    pub fn pmu(mut self, name: impl Into<String>) -> Self {
        self.pmus.push(name.into());
        self
    }

    /// Keeps the events of a topic. Several add up. Unless more is asked, deprecated events are left out.
    pub fn topic(mut self, topic: Topic) -> Self {
        self.topics.push(topic);
        self
    }

    /// Whether it chooses events by more than a line of a listing shows.
    pub(super) fn needs_whole_events(&self) -> bool {
        !self.patterns.is_empty() || !self.topics.is_empty() || self.may_overlap()
    }

    /// PMUs that are named one by one may overlap. Their events are then told apart by perf's names too.
    pub(super) fn may_overlap(&self) -> bool {
        self.pmus.len() > 1
    }

    pub(super) fn hides_deprecated(&self) -> bool {
        !self.is_narrowed() && !self.all
    }

    /// Whether an event has all the patterns, and one of the topics.
    pub(super) fn wants(&self, event: &Event) -> bool {
        let has_one_of = |words: &Vec<String>| event.texts().any(|text| mentions_any(text.as_bytes(), words));
        (self.patterns.is_empty() || self.required_words.iter().all(has_one_of) && self.matches_all(event.texts()))
            && (self.topics.is_empty() || event.topics().iter().any(|topic| self.topics.contains(topic)))
    }

    /// Every event of the machine but the portable ones, which are made from the others.
    pub(crate) fn each_event_once() -> Self {
        Self { all: true, omits_portable: true, ..Self::default() }
    }

    /// Whether it has a pattern or a PMU.
    fn is_narrowed(&self) -> bool {
        !self.patterns.is_empty() || !self.pmus.is_empty()
    }

    /// Whether it asks for PAPI's presets, which would otherwise crowd out the events that they are made of.
    pub(super) fn names_papi(&self) -> bool {
        self.required_words.iter().flatten().any(|word| word.starts_with("papi"))
    }

    /// Folds nothing, and hides nothing.
    pub fn all(mut self, all: bool) -> Self {
        self.all = all;
        self
    }

    /// The parts of `text` that any pattern matches, in order and not overlapping.
    pub fn matches_in(&self, text: &str) -> Vec<Range<usize>> {
        if self.patterns.is_empty() {
            return Vec::new();
        }
        let mut ranges: Vec<_> =
            self.patterns.iter().flat_map(|pattern| pattern.find_iter(text)).map(|found| found.range()).collect();
        ranges.retain(|range| !range.is_empty());
        sort_by_key(&mut ranges, |range| range.start);
        ranges.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            kept.end = if joins { kept.end.max(next.end) } else { kept.end };
            joins
        });
        ranges
    }

    /// Whether it folds and hides: it has no pattern, PMU or topic, and is not for [all](Query::all).
    pub fn is_overview(&self) -> bool {
        !self.is_narrowed() && self.topics.is_empty() && !self.all
    }

    /// For each pattern that `names` may not match, the words of which an event's other texts must have one.
    pub(super) fn words_required_beyond(&self, names: &[&str]) -> Vec<Vec<String>> {
        self.required_words
            .iter()
            .filter(|words| !names.iter().any(|name| mentions_any(name.as_bytes(), words)))
            .cloned()
            .collect()
    }

    /// Whether every pattern matches at least one of `texts`.
    pub fn matches_all<'a>(&self, texts: impl IntoIterator<Item = &'a str> + Clone) -> bool {
        self.patterns.iter().all(|pattern| texts.clone().into_iter().any(|text| pattern.is_match(text)))
    }
}

/// The longest word of each literal that a match can start with. `None` if a match need have no word.
fn required_words(pattern: &str) -> Option<Vec<String>> {
    let starts = Extractor::new().extract(&regex_syntax::parse(pattern).ok()?);
    let longest_word = |start: &Literal| {
        let word = start
            .as_bytes()
            .split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
            .max_by_key(|word| word.len())?;
        (!word.is_empty()).then(|| String::from_utf8_lossy(word).to_ascii_lowercase())
    };
    starts.literals()?.iter().map(longest_word).collect()
}
