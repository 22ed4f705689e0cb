//! Prints a listing: in sections on a terminal, and one line for each event in a pipe.

use std::collections::BTreeMap;
use std::io;

use lspmu::report::{Evidence, Folded, Marked};
use lspmu::{Catalog, Status};

use super::causes::CausesGiven;
use super::clusters::{Cluster, Clustered, PmuSection, Row};
use crate::render::report::Listing;
use crate::render::styled::{Text, style};
use crate::render::terminal::{Out, Terminal};
use crate::render::text::machine;
use crate::render::text::verdict::{caveats, is_spared, mark, mark_column, mark_style, totals_in_words};
use crate::render::text::words::{count_of, note};

/// In the overview, more unusable events than this with one cause are only named.
const MOST_DESCRIBED: usize = 8;
const NARROWEST_DESCRIPTION: usize = 30;
/// Comes before a description that was derived from the event's name.
const DERIVED: &str = "~ ";

pub fn write(terminal: &mut Terminal, catalog: &Catalog, listing: Listing) -> io::Result<()> {
    let view = View {
        events: Clustered::new(&listing.events, listing.query),
        folded: listing.folded,
        is_overview: listing.query.is_overview(),
        has_patterns: listing.has_patterns,
    };
    match terminal.out.width {
        Some(width) => view.for_terminal(&mut terminal.out, catalog, width),
        None => view.for_pipe(terminal, catalog),
    }
}

struct View {
    events: Clustered,
    folded: Vec<Marked<Folded>>,
    is_overview: bool,
    has_patterns: bool,
}

impl View {
    fn for_pipe(&self, terminal: &mut Terminal, catalog: &Catalog) -> io::Result<()> {
        for cluster in self.events.clusters() {
            let mut middle = Text::new();
            middle.tab();
            middle.append(&mark(&cluster.verdict));
            middle.tab();
            let middles = [middle.clone(), middle.and(DERIVED, style::FAINT)];
            for row in &cluster.rows {
                let middle = &middles[usize::from(row.is_derived)];
                terminal.out.write(&self.events.words, row.name.clone())?;
                terminal.out.write(middle, 0..middle.len())?;
                terminal.out.write(&self.events.words, row.description.clone())?;
                terminal.out.blank()?;
            }
        }
        let messages = terminal.messages()?;
        machine::heading(messages, catalog)?;
        self.write_folded(messages, &mut CausesGiven::default())?;
        self.write_totals(messages)
    }

    fn for_terminal(&self, out: &mut Out, catalog: &Catalog, width: usize) -> io::Result<()> {
        machine::heading(out, catalog)?;
        let mut causes = CausesGiven::default();
        for pmu in &self.events.pmus {
            out.blank()?;
            out.line(&pmu_heading(pmu))?;
            self.write_clusters(out, &pmu.clusters, width, &mut causes)?;
        }
        out.blank()?;
        self.write_folded(out, &mut causes)?;
        self.write_totals(out)
    }

    fn write_clusters<'v>(
        &self,
        out: &mut Out,
        clusters: &'v [Cluster],
        width: usize,
        causes: &mut CausesGiven<'v>,
    ) -> io::Result<()> {
        let described = || clusters.iter().filter(|cluster| !self.shows_only_names(cluster));
        let mark_width = described().map(|cluster| mark_column(cluster.verdict.status).len()).max().unwrap_or(0);
        let name_width = described().flat_map(|cluster| &cluster.rows).map(|row| row.name.len()).max().unwrap_or(0);
        let column = (mark_width + name_width + 6).min(width * 3 / 5).min(width.saturating_sub(NARROWEST_DESCRIPTION));
        for (position, cluster) in clusters.iter().enumerate() {
            let has_same_heading =
                |last: &Cluster| cluster.verdict.is_usable() && caveats(&last.verdict) == caveats(&cluster.verdict);
            if !clusters[..position].last().is_some_and(has_same_heading) {
                causes.heading(out, &cluster.verdict)?;
            }
            if self.shows_only_names(cluster) {
                let names: Vec<_> =
                    cluster.rows.iter().map(|row| &self.events.words.as_str()[row.name.clone()]).collect();
                out.hanging(&Text::from("    "), &Text::styled(names.join("  "), style::FAINT))?;
                continue;
            }
            for row in &cluster.rows {
                self.write_row(out, row, cluster.verdict.status, mark_width, column)?;
            }
        }
        Ok(())
    }

    fn shows_only_names(&self, Cluster { verdict, rows, .. }: &Cluster) -> bool {
        self.is_overview && rows.len() > MOST_DESCRIBED && !verdict.is_usable() && verdict.status != Status::Unprobed
    }

    /// The description starts at `column`, or on the next line if the name reaches that far.
    fn write_row(&self, out: &mut Out, row: &Row, status: Status, mark_width: usize, column: usize) -> io::Result<()> {
        let mut head = Text::from("    ").and(mark_column(status), mark_style(status));
        head.pad_to(mark_width + 4);
        head.append(&self.events.words.part(row.name.clone()));
        if head.width() + 2 > column {
            out.line(&std::mem::take(&mut head))?;
            head.pad_to(mark_width + 8);
        } else {
            head.pad_to(column);
        }
        let mut description = if row.is_derived { Text::styled(DERIVED, style::FAINT) } else { Text::new() };
        description.append(&self.events.words.part(row.description.clone()));
        out.hanging(&head, &description)
    }

    fn write_folded<'v>(&'v self, out: &mut Out, causes: &mut CausesGiven<'v>) -> io::Result<()> {
        let is_search_with_results = self.has_patterns && !self.events.pmus.is_empty();
        for same in self.folded.chunk_by(|a, b| a.probe.reason.is_some() && a.probe.reason == b.probe.reason) {
            let verdict = &same[0].probe;
            // A search that found something needs no more than a word on what it could not look through.
            if is_search_with_results && let Some(reason) = &verdict.reason {
                note(out, "", &format!("tracepoints were not searched: {reason}"))?;
                continue;
            }
            // PMUs with one cause share a heading, so that it is seen to hold for them all.
            let pmus: Vec<_> = same.iter().map(|folded| folded.item.pmu.as_str()).collect();
            let events: Option<usize> = same.iter().map(|folded| folded.item.events).sum();
            let size = events.map_or("cannot be listed".to_owned(), |events| count_of(events, "event") + ", folded");
            out.paragraph(&Text::styled(pmus.join(", "), style::STRONG).and(format!(": {size}"), style::FAINT))?;
            causes.heading(out, verdict)?;
        }
        if out.width.is_some() && !self.folded.is_empty() {
            out.blank()?;
        }
        Ok(())
    }

    fn write_totals(&self, out: &mut Out) -> io::Result<()> {
        let mut totals = BTreeMap::new();
        for cluster in self.events.clusters() {
            *totals.entry(cluster.verdict.status).or_insert(0) += cluster.rows.len();
        }

        let summary = if totals.is_empty() {
            "No event matches. `lspmu find` takes plain words, and knows metrics too.".to_owned()
        } else {
            totals_in_words(&totals, "event")
        };
        let mut hints = String::new();
        if self.events.clusters().flat_map(|cluster| &cluster.rows).any(|row| row.is_derived) {
            hints += " ~ is derived from the name.";
        }
        if self.folded.iter().any(|folded| folded.item.events.is_some()) {
            hints += " A pattern, --pmu or --all unfolds the rest.";
        }
        let is_inferred = |Cluster { verdict, .. }: &Cluster| {
            verdict.is_usable() && verdict.evidence == Evidence::Inferred && !is_spared(verdict)
        };
        if self.events.clusters().any(is_inferred) {
            hints += " --exhaustive opens the inferred ones.";
        }
        out.paragraph(&Text::styled(summary, style::STRONG).and(hints, style::FAINT))?;
        for PmuSection { name, clusters } in &self.events.pmus {
            let spared = clusters.iter().map(|cluster| &cluster.verdict).find(|verdict| is_spared(verdict));
            for text in spared.iter().flat_map(|verdict| &verdict.notes) {
                note(out, "", &format!("{name}: {text}"))?;
            }
        }
        Ok(())
    }
}

/// As in `uncore_imc: 12 events, on 8 instances`.
fn pmu_heading(PmuSection { name, clusters }: &PmuSection) -> Text {
    let events = count_of(clusters.iter().map(|cluster| cluster.rows.len()).sum(), "event");
    let instances = clusters[0].instances;
    let on_instances = if instances > 1 && name != "perf" && name != "portable" {
        format!(", on {instances} instances")
    } else {
        String::new()
    };
    Text::styled(name, style::STRONG).and(format!(": {events}{on_instances}"), style::FAINT)
}
