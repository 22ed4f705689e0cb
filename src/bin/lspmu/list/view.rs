//! A listing as text: each PMU's events, in clusters that have one mark.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use lspmu::{Catalog, DescriptionSource, Event, Evidence, Folded, Query, Remedy, Status, Verdict};

use crate::out::{Out, Terminal, Text, style};
use crate::show::{self, count_of};

/// In the overview, more unusable events than this with one cause are only named.
const MOST_DESCRIBED: usize = 8;
const NARROWEST_DESCRIPTION: usize = 30;

pub struct View<'a> {
    query: &'a Query,
    has_patterns: bool,
    pmus: Vec<Pmu>,
    folded: Vec<(Folded, Verdict)>,
    /// The names and descriptions of all the rows.
    words: Text,
    has_derived: bool,
}

struct Pmu {
    name: String,
    clusters: Vec<Cluster>,
}

/// Events whose verdicts read alike.
struct Cluster {
    verdict: Verdict,
    /// Of its first event.
    instances: usize,
    rows: Vec<Row>,
}

/// Parts of the view's words.
struct Row {
    name: Range<usize>,
    description: Range<usize>,
}

impl Cluster {
    fn takes(&self, verdict: &Verdict) -> bool {
        let own = &self.verdict;
        own.status == verdict.status
            && own.reason.as_ref().map(|reason| &reason.message)
                == verdict.reason.as_ref().map(|reason| &reason.message)
            && (!verdict.is_usable() || own == verdict || show::caveats(own) == show::caveats(verdict))
    }
}

impl<'a> View<'a> {
    pub fn new(query: &'a Query, has_patterns: bool, folded: Vec<(Folded, Verdict)>) -> Self {
        Self { query, has_patterns, pmus: Vec::new(), folded, words: Text::new(), has_derived: false }
    }

    /// Keeps only what will be printed.
    pub fn add(&mut self, event: Event, verdict: Verdict) {
        let row = Row {
            name: self.adding(|view| view.add_highlighted(&event.name)),
            description: self.adding(|view| view.add_description(&event)),
        };
        if self.pmus.last().is_none_or(|pmu| pmu.name != event.pmu) {
            self.pmus.push(Pmu { name: event.pmu, clusters: Vec::new() });
        }
        let last = self.pmus.len() - 1;
        let clusters = &mut self.pmus[last].clusters;
        match clusters.iter_mut().find(|cluster| cluster.takes(&verdict)) {
            Some(cluster) => cluster.rows.push(row),
            None => clusters.push(Cluster { verdict, instances: event.instances, rows: vec![row] }),
        }
    }

    fn adding(&mut self, add: impl FnOnce(&mut Self)) -> Range<usize> {
        let start = self.words.len();
        add(self);
        start..self.words.len()
    }

    /// With any alias or topic that a pattern matches, so that every match can be seen.
    fn add_description(&mut self, event: &Event) {
        if event.description_source == DescriptionSource::Derived {
            self.has_derived = true;
            self.words.push("~ ", style::FAINT);
        }
        self.add_highlighted(&event.description);
        if !self.query.matches_all([event.name.as_str(), &event.description]) {
            let others = event.aliases.iter().chain(&event.topic);
            for other in others.filter(|other| !self.query.matches_in(other).is_empty()) {
                self.words.push(" [", style::FAINT);
                self.add_highlighted(other);
                self.words.push("]", style::FAINT);
            }
        }
        if event.deprecated {
            self.words.push(" (deprecated)", style::WARY);
        }
    }

    fn add_highlighted(&mut self, words: &str) {
        let mut done = 0;
        for found in self.query.matches_in(words) {
            self.words.push(&words[done..found.start], style::PLAIN);
            self.words.push(&words[found.clone()], style::MATCH);
            done = found.end;
        }
        self.words.push(&words[done..], style::PLAIN);
    }

    pub fn print(mut self, terminal: &mut Terminal, catalog: &Catalog) -> io::Result<()> {
        // What is usable comes first, at both levels. A cluster with no heading must not come under another's.
        for pmu in &mut self.pmus {
            pmu.clusters.sort_by_key(|Cluster { verdict, .. }| {
                (!verdict.is_usable(), !show::caveats(verdict).is_empty(), verdict.status)
            });
        }
        self.pmus.sort_by_key(|pmu| !pmu.clusters[0].verdict.is_usable());
        match terminal.out.width {
            Some(width) => self.for_terminal(&mut terminal.out, catalog, width),
            None => self.for_pipe(terminal, catalog),
        }
    }

    fn clusters(&self) -> impl Iterator<Item = &Cluster> {
        self.pmus.iter().flat_map(|pmu| &pmu.clusters)
    }

    fn for_pipe(&self, terminal: &mut Terminal, catalog: &Catalog) -> io::Result<()> {
        for cluster in self.clusters() {
            let mut mark = Text::new();
            mark.tab();
            mark.append(&show::mark(&cluster.verdict));
            mark.tab();
            for row in &cluster.rows {
                terminal.out.write(&self.words, row.name.clone())?;
                terminal.out.write(&mark, 0..mark.len())?;
                terminal.out.write(&self.words, row.description.clone())?;
                terminal.out.blank()?;
            }
        }
        let messages = terminal.messages()?;
        show::machine(messages, catalog)?;
        self.ending(messages, &mut Said::default())
    }

    fn for_terminal(&self, out: &mut Out, catalog: &Catalog, width: usize) -> io::Result<()> {
        show::machine(out, catalog)?;
        let mut said = Said::default();
        for Pmu { name, clusters } in &self.pmus {
            let instances = clusters[0].instances;
            let instances =
                if instances > 1 && name != "perf" { format!(", on {instances} instances") } else { String::new() };
            let events = count_of(clusters.iter().map(|cluster| cluster.rows.len()).sum(), "event");
            out.blank()?;
            out.line(&Text::styled(name, style::STRONG).and(format!(": {events}{instances}"), style::FAINT))?;
            let is_brief = |Cluster { verdict, rows, .. }: &Cluster| {
                self.query.is_overview()
                    && rows.len() > MOST_DESCRIBED
                    && !verdict.is_usable()
                    && verdict.status != Status::Unprobed
            };
            let described = || clusters.iter().filter(|cluster| !is_brief(cluster));
            let mark_width = described().map(|cluster| cluster.verdict.status.to_string().len()).max().unwrap_or(0);
            let name_width = described().flat_map(|cluster| &cluster.rows).map(|row| row.name.len()).max().unwrap_or(0);
            let column =
                (mark_width + name_width + 8).min(width * 3 / 5).min(width.saturating_sub(NARROWEST_DESCRIPTION));
            for cluster in clusters {
                said.heading(out, &cluster.verdict)?;
                if is_brief(cluster) {
                    let names: Vec<_> = cluster.rows.iter().map(|row| &self.words.as_str()[row.name.clone()]).collect();
                    out.hanging(&Text::from("    "), &Text::styled(names.join("  "), style::FAINT))?;
                } else {
                    cluster
                        .rows
                        .iter()
                        .try_for_each(|row| self.row(out, row, cluster.verdict.status, mark_width, column))?;
                }
            }
        }
        out.blank()?;
        self.ending(out, &mut said)
    }

    fn row(&self, out: &mut Out, row: &Row, status: Status, mark_width: usize, column: usize) -> io::Result<()> {
        let mut head = Text::from("    ").and(status.to_string(), show::mark_style(status));
        head.pad_to(mark_width + 6);
        head.append(&self.words.part(row.name.clone()));
        if head.width() + 2 > column {
            out.line(&std::mem::take(&mut head))?;
            head.pad_to(mark_width + 10);
        } else {
            head.pad_to(column);
        }
        out.hanging(&head, &self.words.part(row.description.clone()))
    }

    /// The folded PMUs, and the totals.
    fn ending<'v>(&'v self, out: &mut Out, said: &mut Said<'v>) -> io::Result<()> {
        for same in self.folded.chunk_by(|(_, a), (_, b)| a.reason == b.reason) {
            let verdict = &same[0].1;
            // A search that found something needs no more than a word on what it could not look through.
            if let Some(reason) = verdict.reason.as_ref().filter(|_| self.has_patterns && !self.pmus.is_empty()) {
                show::note(out, "", &format!("tracepoints were not searched: {reason}"))?;
                continue;
            }
            // PMUs with one cause share a heading, so that it is seen to hold for them all.
            let mut heading = Text::new();
            for (index, (folded, _)) in same.iter().enumerate() {
                let size = folded
                    .events
                    .map_or("cannot be listed".to_owned(), |events| count_of(events, "event") + ", folded");
                heading.push(if index == 0 { "" } else { "; " }, style::FAINT);
                heading.push(&folded.pmu, style::STRONG);
                heading.push(format!(": {size}"), style::FAINT);
            }
            out.paragraph(&heading)?;
            said.heading(out, verdict)?;
        }
        if out.width.is_some() && !self.folded.is_empty() {
            out.blank()?;
        }
        let mut totals = BTreeMap::new();
        self.clusters().for_each(|cluster| *totals.entry(cluster.verdict.status).or_insert(0) += cluster.rows.len());
        let events = totals.values().sum();
        let totals: Vec<_> =
            totals.into_iter().map(|(status, count)| format!("{} {status}", show::grouped(count as u64))).collect();
        let summary = if totals.is_empty() {
            "No event matches.".to_owned()
        } else {
            format!("{}: {}.", count_of(events, "event"), totals.join(", "))
        };
        let hints = [
            (self.has_derived, " ~ is derived from the name."),
            (
                self.folded.iter().any(|(folded, _)| folded.events.is_some()),
                " A pattern, --pmu or --all unfolds the rest.",
            ),
            (
                self.clusters()
                    .any(|Cluster { verdict, .. }| verdict.is_usable() && verdict.evidence == Evidence::Inferred),
                " --exhaustive opens the inferred ones.",
            ),
        ];
        let hints: String = hints.into_iter().filter(|(applies, _)| *applies).map(|(_, hint)| hint).collect();
        out.paragraph(&Text::styled(summary, style::STRONG).and(hints, style::FAINT))
    }
}

/// The causes and fixes that the listing has given, each of which it gives once.
#[derive(Default)]
struct Said<'v> {
    reasons: Vec<&'v str>,
    remedies: Vec<&'v Remedy>,
}

impl<'v> Said<'v> {
    /// The line above a cluster of events: what limits them, or why they are not usable.
    fn heading(&mut self, out: &mut Out, verdict: &'v Verdict) -> io::Result<()> {
        let (indent, colour) = (Text::from("  "), show::mark_style(verdict.status));
        let Some(reason) = verdict.reason.as_ref().filter(|_| verdict.status != Status::Unprobed) else {
            let caveats = show::caveats(verdict).join(", ");
            return if caveats.is_empty() { Ok(()) } else { out.hanging(&indent, &Text::from(caveats + ":")) };
        };
        let heading = Text::styled(format!("{} ({})", verdict.status, reason.code), colour);
        if self.reasons.contains(&reason.message.as_str()) {
            return out.hanging(&indent, &heading.and(", as above", style::FAINT));
        }
        self.reasons.push(&reason.message);
        out.hanging(&indent, &heading.and(format!(": {reason}"), style::PLAIN))?;
        let head = indent.and("fix: ", style::FAINT);
        match &verdict.remedy {
            Some(remedy) if self.remedies.contains(&remedy) => {
                out.hanging(&head, &Text::from(&remedy.message).and(", as above", style::FAINT))
            }
            Some(remedy) => {
                self.remedies.push(remedy);
                show::remedy(out, &head, remedy)
            }
            None => Ok(()),
        }
    }
}
