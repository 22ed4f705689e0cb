//! What to list.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use crate::error::Error;
use crate::limits;
use crate::text::{excerpt, regex_problem};

/// Chooses events for [`Catalog::list`](crate::Catalog::list).
///
/// A query with no pattern, no PMU and without [`Query::all`] gives an overview: it folds the
/// portable events, the tracepoints and the PMUs that the machine lacks, and leaves out deprecated events.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Query {
    patterns: Vec<Regex>,
    pub(super) pmus: Vec<String>,
    all: bool,
    pub(super) skips_tracepoints: bool,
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
        Ok(self)
    }

    /// Keeps the events of a PMU, named as before `::` in an event's name. Several add up.
    pub fn pmu(mut self, name: impl Into<String>) -> Self {
        self.pmus.push(name.into());
        self
    }

    /// Every event of the machine once. The portable ones are only other names for some of those.
    pub(crate) fn each_event_once() -> Self {
        Self { all: true, omits_portable: true, ..Self::default() }
    }

    /// Whether it has a pattern or a PMU.
    pub(super) fn is_narrowed(&self) -> bool {
        !self.patterns.is_empty() || !self.pmus.is_empty()
    }

    /// Folds nothing, and hides nothing.
    pub fn all(mut self, all: bool) -> Self {
        self.all = all;
        self
    }

    pub(crate) fn without_tracepoints(mut self) -> Self {
        self.skips_tracepoints = true;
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
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            kept.end = if joins { kept.end.max(next.end) } else { kept.end };
            joins
        });
        ranges
    }

    /// Whether it folds and hides: it has no pattern and no PMU, and is not for [all](Query::all).
    pub fn is_overview(&self) -> bool {
        !self.is_narrowed() && !self.all
    }

    /// Whether every pattern matches at least one of `texts`.
    pub fn matches_all<'a>(&self, texts: impl IntoIterator<Item = &'a str> + Clone) -> bool {
        self.patterns.iter().all(|pattern| texts.clone().into_iter().any(|text| pattern.is_match(text)))
    }
}
