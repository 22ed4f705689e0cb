//! `lspmu list`

use std::collections::BTreeMap;
use std::io;

use indicatif::{ProgressBar, ProgressStyle};
use lspmu::{Catalog, DescriptionSource, Effort, Event, Folded, Prober, Query, Remedy, Status, Verdict};
use serde::Serialize;
use serde_json::json;

use crate::args::List;
use crate::failure::{Outcome, answer};
use crate::json::{self, Object};
use crate::out::{Out, Terminal, Text, style};
use crate::show::{self, count_of};

/// In the overview, more unusable events than this with one cause are only named.
const MOST_DESCRIBED: usize = 8;
const NARROWEST_DESCRIPTION: usize = 30;

type Marked<'a> = (&'a Event, &'a Verdict);

struct View<'a> {
    query: Query,
    has_patterns: bool,
    is_overview: bool,
    events: Vec<Marked<'a>>,
    folded: Vec<(&'a Folded, Verdict)>,
}

pub fn run(args: &List, catalog: &Catalog, terminal: &mut Terminal) -> Outcome {
    let is_narrowed = !args.patterns.is_empty() || !args.pmu.is_empty();
    // The overview folds the tracepoints, which would leave `--exhaustive` nothing to open.
    let all = args.all || args.exhaustive && !is_narrowed;
    let query = args.pmu.iter().fold(Query::new().all(all), Query::pmu);
    let query = args.patterns.iter().try_fold(query, |query, pattern| query.matching(pattern))?;
    let listing = match catalog.list(&query) {
        Ok(listing) => listing,
        Err(error) => {
            let is_refused = |pmu: &&String| catalog.list(&Query::new().pmu(*pmu)).is_err();
            show::refusal(terminal, args.pmu.iter().find(is_refused).map_or("", String::as_str), &error)?;
            if terminal.json {
                Object::begin(&mut terminal.out)?
                    .member("events", &json!([]))?
                    .member("folded", &json!([]))?
                    .member("error", &error)?
                    .end_about(catalog)?;
            }
            return answer(false);
        }
    };
    let prober = Prober::new(catalog);
    let bar = (args.exhaustive || args.verify).then(|| progress_bar(listing.events.len()));
    let effort = Effort::new().no_probe(args.no_probe).exhaustive(args.exhaustive).verify(args.verify);
    let verdicts =
        prober.mark_all(&listing.events, effort, |done| bar.iter().for_each(|bar| bar.set_position(done as u64)));
    bar.inspect(ProgressBar::finish_and_clear);

    let folded = listing.folded.iter().map(|folded| (folded, prober.mark_folded(folded, effort)));
    let view = View {
        has_patterns: !args.patterns.is_empty(),
        is_overview: !is_narrowed && !all,
        query,
        events: listing
            .events
            .iter()
            .zip(&verdicts)
            .filter(|(_, verdict)| verdict.is_usable() || !args.usable)
            .collect(),
        folded: folded.filter(|(folded, _)| folded.pmu == "tracepoint" || !args.usable).collect(),
    };
    match terminal.out.width {
        _ if terminal.json => view.json(&mut terminal.out, catalog)?,
        Some(width) => view.for_terminal(&mut terminal.out, catalog, width)?,
        None => view.for_pipe(terminal, catalog)?,
    }
    let found = !view.events.is_empty();
    // Freeing thousands of events would only delay the exit.
    std::mem::forget(view);
    std::mem::forget((listing, verdicts));
    answer(found)
}

fn progress_bar(events: usize) -> ProgressBar {
    let look = ProgressStyle::with_template("probing {bar:30} {pos}/{len} events, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(events as u64).with_style(look)
}

#[derive(Serialize)]
#[serde(untagged)]
enum Listed<'a, T> {
    Plain {
        #[serde(flatten)]
        item: &'a T,
        probe: &'a Verdict,
    },
    WithParts(serde_json::Value),
}

impl View<'_> {
    fn json(&self, out: &mut Out, catalog: &Catalog) -> io::Result<()> {
        let events = self.events.iter().map(|&(item, probe)| match probe.parts.is_empty() {
            true => Listed::Plain { item, probe },
            false => Listed::WithParts(json::with_probe(json!(item), &item.encodings, probe)),
        });
        let folded = self.folded.iter().map(|(item, probe)| Listed::Plain { item: *item, probe });
        Object::begin(out)?.list("events", events)?.list("folded", folded)?.end_about(catalog)
    }

    fn for_pipe(&self, terminal: &mut Terminal, catalog: &Catalog) -> io::Result<()> {
        for cluster in self.by_pmu().iter().flatten() {
            let mark = show::mark(cluster[0].1);
            for (event, _) in cluster {
                let mut line = self.highlighted(&event.name);
                line.tab();
                line.append(&mark);
                line.tab();
                line.append(&self.description(event));
                terminal.out.line(&line)?;
            }
        }
        let messages = terminal.messages()?;
        show::machine(messages, catalog)?;
        self.ending(messages, &mut Said::default())
    }

    fn for_terminal(&self, out: &mut Out, catalog: &Catalog, width: usize) -> io::Result<()> {
        show::machine(out, catalog)?;
        let mut said = Said::default();
        for clusters in self.by_pmu() {
            let (first, _) = clusters[0][0];
            let instances = Some(first.instances).filter(|&count| count > 1 && first.pmu != "perf");
            let instances = instances.map(|count| format!(", on {count} instances")).unwrap_or_default();
            let events = count_of(clusters.iter().map(Vec::len).sum(), "event");
            out.blank()?;
            out.line(&Text::styled(&first.pmu, style::STRONG).and(format!(": {events}{instances}"), style::FAINT))?;
            let is_brief = |cluster: &[Marked<'_>]| {
                self.is_overview
                    && cluster.len() > MOST_DESCRIBED
                    && !cluster[0].1.is_usable()
                    && cluster[0].1.status != Status::Unprobed
            };
            let described = || clusters.iter().filter(|cluster| !is_brief(cluster)).flatten();
            let mark_width = described().map(|(_, verdict)| verdict.status.to_string().len()).max().unwrap_or(0);
            let name_width = described().map(|(event, _)| event.name.len()).max().unwrap_or(0);
            let column =
                (mark_width + name_width + 8).min(width * 3 / 5).min(width.saturating_sub(NARROWEST_DESCRIPTION));
            for cluster in &clusters {
                said.heading(out, cluster[0].1)?;
                if is_brief(cluster) {
                    let names: Vec<_> = cluster.iter().map(|(event, _)| event.name.as_str()).collect();
                    out.hanging(&Text::from("    "), &Text::styled(names.join("  "), style::FAINT))?;
                } else {
                    cluster.iter().try_for_each(|marked| self.row(out, marked, mark_width, column))?;
                }
            }
        }
        out.blank()?;
        self.ending(out, &mut said)
    }

    fn row(&self, out: &mut Out, &(event, verdict): &Marked<'_>, mark_width: usize, column: usize) -> io::Result<()> {
        let mut head = Text::from("    ").and(verdict.status.to_string(), show::mark_style(verdict.status));
        head.pad_to(mark_width + 6);
        head.append(&self.highlighted(&event.name));
        if head.width() + 2 > column {
            out.line(&std::mem::take(&mut head))?;
            head.pad_to(mark_width + 10);
        } else {
            head.pad_to(column);
        }
        out.hanging(&head, &self.description(event))
    }

    /// The folded PMUs, and the totals.
    fn ending<'v>(&'v self, out: &mut Out, said: &mut Said<'v>) -> io::Result<()> {
        for same in self.folded.chunk_by(|(_, a), (_, b)| a.reason == b.reason) {
            let verdict = &same[0].1;
            // A search that found something needs no more than a word on what it could not look through.
            if let Some(reason) = verdict.reason.as_ref().filter(|_| self.has_patterns && !self.events.is_empty()) {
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
        self.events.iter().for_each(|(_, verdict)| *totals.entry(verdict.status).or_insert(0) += 1);
        let totals: Vec<_> =
            totals.into_iter().map(|(status, count)| format!("{} {status}", show::grouped(count))).collect();
        let summary = if totals.is_empty() {
            "No event matches.".to_owned()
        } else {
            format!("{}: {}.", count_of(self.events.len(), "event"), totals.join(", "))
        };
        let hints = [
            (
                self.events.iter().any(|(event, _)| event.description_source == DescriptionSource::Derived),
                " ~ is derived from the name.",
            ),
            (
                self.folded.iter().any(|(folded, _)| folded.events.is_some()),
                " A pattern, --pmu or --all unfolds the rest.",
            ),
            (
                self.events.iter().any(|(_, verdict)| show::caveats(verdict).contains(&"inferred")),
                " --exhaustive opens the inferred ones.",
            ),
        ];
        let hints: String = hints.into_iter().filter(|(applies, _)| *applies).map(|(_, hint)| hint).collect();
        out.paragraph(&Text::styled(summary, style::STRONG).and(hints, style::FAINT))
    }

    /// For each PMU its events in clusters of one verdict. What is usable comes first, at both levels.
    fn by_pmu(&self) -> Vec<Vec<Vec<Marked<'_>>>> {
        let mut pmus = Vec::new();
        for events in self.events.chunk_by(|(a, _), (b, _)| a.pmu == b.pmu) {
            let mut clusters: Vec<Vec<Marked<'_>>> = Vec::new();
            for &(event, verdict) in events {
                let reads_alike = |other: &Verdict| {
                    other.status == verdict.status
                        && other.reason.as_ref().map(|reason| &reason.message)
                            == verdict.reason.as_ref().map(|reason| &reason.message)
                        && (!verdict.is_usable() || other == verdict || show::caveats(other) == show::caveats(verdict))
                };
                match clusters.iter_mut().find(|cluster| reads_alike(cluster[0].1)) {
                    Some(cluster) => cluster.push((event, verdict)),
                    None => clusters.push(vec![(event, verdict)]),
                }
            }
            // A cluster with no heading must not come under another's.
            clusters.sort_by_cached_key(|cluster| {
                (!cluster[0].1.is_usable(), !show::caveats(cluster[0].1).is_empty(), cluster[0].1.status)
            });
            pmus.push(clusters);
        }
        pmus.sort_by_key(|clusters| !clusters[0][0].1.is_usable());
        pmus
    }

    /// With any alias or topic that a pattern matches, so that every match can be seen.
    fn description(&self, event: &Event) -> Text {
        let mut text =
            Text::styled(if event.description_source == DescriptionSource::Derived { "~ " } else { "" }, style::FAINT);
        text.append(&self.highlighted(&event.description));
        let others = event
            .aliases
            .iter()
            .chain(&event.topic)
            .filter(|_| self.has_patterns && !self.query.matches_all([event.name.as_str(), &event.description]));
        for other in others.filter(|other| !self.query.matches_in(other).is_empty()) {
            text.push(" [", style::FAINT);
            text.append(&self.highlighted(other));
            text.push("]", style::FAINT);
        }
        if event.deprecated {
            text.push(" (deprecated)", style::WARY);
        }
        text
    }

    fn highlighted(&self, words: &str) -> Text {
        let (mut text, mut done) = (Text::new(), 0);
        for found in self.query.matches_in(words) {
            text.push(&words[done..found.start], style::PLAIN);
            text.push(&words[found.clone()], style::MATCH);
            done = found.end;
        }
        text.and(&words[done..], style::PLAIN)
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
