//! Gathers a listing's events by PMU and by mark, keeping only the text that will be printed.

use std::ops::Range;

use lspmu::internal::Line;
use lspmu::report::Marked;
use lspmu::{Event, Query, Verdict};
use tiny_sort::stable::sort_by_key;

use crate::render::report::Batches;
use crate::render::styled::{Text, style};
use crate::render::text::verdict::caveats;

#[derive(Default)]
pub struct Clustered {
    pub pmus: Vec<PmuSection>,
    /// The names and descriptions of all the rows, end to end. A listing can have tens of thousands.
    pub words: Text,
}

pub struct PmuSection {
    pub name: String,
    /// Never empty.
    pub clusters: Vec<Cluster>,
}

/// Events whose verdicts read alike, and so share a heading.
pub struct Cluster {
    pub verdict: Verdict,
    /// How many instances of the PMU have the first event.
    pub instances: usize,
    pub rows: Vec<Row>,
}

/// Where an event's text is in [`Clustered::words`].
pub struct Row {
    pub name: Range<usize>,
    pub description: Range<usize>,
    /// Whether the description was derived from the event's name.
    pub is_derived: bool,
}

impl Cluster {
    fn reads_like(&self, verdict: &Verdict) -> bool {
        let own = &self.verdict;
        own.status == verdict.status
            && own.reason.as_ref().map(|reason| &reason.message)
                == verdict.reason.as_ref().map(|reason| &reason.message)
            && (!verdict.is_usable() || own == verdict || caveats(own) == caveats(verdict))
    }
}

impl Clustered {
    pub fn new(events: &Batches<Marked<Line>>, query: &Query) -> Self {
        let mut all = Self::default();
        events.for_each(|event| all.add(&event.item, &event.probe, query));
        // What is usable comes first, at both levels. Clusters with no caveat have no heading, so they must lead.
        for pmu in &mut all.pmus {
            sort_by_key(&mut pmu.clusters, |Cluster { verdict, .. }| {
                (!verdict.is_usable(), !caveats(verdict).is_empty(), verdict.status)
            });
        }
        sort_by_key(&mut all.pmus, |pmu| !pmu.clusters[0].verdict.is_usable());
        all
    }

    pub fn clusters(&self) -> impl Iterator<Item = &Cluster> {
        self.pmus.iter().flat_map(|pmu| &pmu.clusters)
    }

    fn add(&mut self, line: &Line, verdict: &Verdict, query: &Query) {
        let (text, name_start) = (line.text(), self.words.len());
        let name_end;
        if let Some(event) = line.event() {
            push_highlighted(&mut self.words, &event.name, query);
            name_end = self.words.len();
            self.add_description(event, query);
        } else {
            self.words.push_pieces(&text.name);
            name_end = self.words.len();
            self.words.push_pieces(&text.description);
        }
        if text.deprecated {
            self.words.push(" (deprecated)", style::WARY);
        }
        let row =
            Row { name: name_start..name_end, description: name_end..self.words.len(), is_derived: text.is_derived };

        if self.pmus.last().is_none_or(|pmu| pmu.name != text.pmu) {
            self.pmus.push(PmuSection { name: text.pmu.to_owned(), clusters: Vec::new() });
        }
        let last = self.pmus.len() - 1;
        let clusters = &mut self.pmus[last].clusters;
        match clusters.iter_mut().find(|cluster| cluster.reads_like(verdict)) {
            Some(cluster) => cluster.rows.push(row),
            None => clusters.push(Cluster { verdict: verdict.clone(), instances: text.instances, rows: vec![row] }),
        }
    }

    /// Adds the description, and any alias or topic that a pattern matches, so that every match can be seen.
    fn add_description(&mut self, event: &Event, query: &Query) {
        push_highlighted(&mut self.words, &event.description, query);
        if !query.matches_all([event.name.as_str(), &event.description]) {
            let others = event.aliases.iter().chain(&event.topic);
            for other in others.filter(|other| !query.matches_in(other).is_empty()) {
                self.words.push(" [", style::FAINT);
                push_highlighted(&mut self.words, other, query);
                self.words.push("]", style::FAINT);
            }
        }
    }
}

/// The words, with what the query's patterns match in them standing out.
pub fn highlighted(words: &str, query: &Query) -> Text {
    let mut text = Text::new();
    push_highlighted(&mut text, words, query);
    text
}

fn push_highlighted(text: &mut Text, words: &str, query: &Query) {
    let mut done = 0;
    for found in query.matches_in(words) {
        text.push(&words[done..found.start], style::PLAIN);
        text.push(&words[found.clone()], style::MATCH);
        done = found.end;
    }
    text.push(&words[done..], style::PLAIN);
}
