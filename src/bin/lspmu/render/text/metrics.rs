//! The text of `lspmu metrics`, and of one metric in `check` and `info`.

use std::collections::BTreeMap;
use std::io;

use lspmu::report::{Marked, Metric, MetricSource};
use lspmu::{Catalog, Query, Status, Verdict};

use super::list::{CausesGiven, highlighted};
use super::machine;
use super::verdict::{caveats, mark, mark_column, mark_style, totals_in_words, why_not};
use super::words::{count_of, fact, label, note};
use crate::render::report::{MarkedGroup, MetricAnswer, MetricListing};
use crate::render::styled::{Text, style};
use crate::render::terminal::{Out, Terminal};

/// With no pattern, more unusable metrics than this with one cause are only named, and so are the vendor's groups.
const MOST_DESCRIBED: usize = 8;
const WIDEST_NAME: usize = 30;

pub fn write(terminal: &mut Terminal, catalog: &Catalog, listing: &MetricListing) -> io::Result<()> {
    if terminal.out.width.is_none() {
        write_rows(&mut terminal.out, listing)?;
        machine::heading(terminal.messages()?, catalog)?;
        return write_totals(terminal.messages()?, catalog, listing);
    }
    let out = &mut terminal.out;
    machine::heading(out, catalog)?;
    let sections =
        [(MetricSource::BuiltIn, "built in"), (MetricSource::Vendor, "the vendor's"), (MetricSource::User, "yours")]
            .map(|(source, title)| {
                (title, clusters(listing.metrics.iter().filter(|Marked { item: metric, .. }| metric.source == source)))
            });
    let mut causes = CausesGiven::default();
    for (title, clusters) in sections.iter().filter(|(_, clusters)| !clusters.is_empty()) {
        out.blank()?;
        let size = count_of(clusters.iter().map(|cluster| cluster.metrics.len()).sum(), "metric");
        out.line(&Text::styled(title, style::STRONG).and(format!(": {size}"), style::FAINT))?;
        for cluster in clusters {
            causes.heading(out, &cluster.verdict)?;
            write_cluster(out, cluster, listing.query)?;
        }
    }
    write_groups(out, listing.groups)?;
    out.blank()?;
    write_totals(out, catalog, listing)
}

/// Metrics whose verdicts read alike, but for the event to blame.
struct Cluster<'a> {
    verdict: Verdict,
    metrics: Vec<&'a Marked<Metric>>,
}

/// What is usable comes first.
fn clusters<'a>(metrics: impl Iterator<Item = &'a Marked<Metric>>) -> Vec<Cluster<'a>> {
    let mut clusters = BTreeMap::new();
    for marked @ Marked { probe: verdict, .. } in metrics {
        let key = (verdict.status, caveats(verdict), verdict.reason.as_ref().map(|reason| &reason.message));
        let cluster = clusters.entry(key).or_insert_with(|| {
            let mut verdict = verdict.clone();
            verdict.reason.iter_mut().for_each(|reason| reason.event = None);
            Cluster { verdict, metrics: Vec::new() }
        });
        cluster.metrics.push(marked);
    }
    clusters.into_values().collect()
}

fn write_cluster(out: &mut Out, Cluster { verdict, metrics }: &Cluster, query: &Query) -> io::Result<()> {
    if query.is_overview()
        && metrics.len() > MOST_DESCRIBED
        && !verdict.is_usable()
        && verdict.status != Status::Unprobed
    {
        let mut names: Vec<_> = metrics.iter().map(|Marked { item: metric, .. }| metric.full_name.as_str()).collect();
        names.dedup();
        return out.hanging(&Text::from("    "), &Text::styled(names.join("  "), style::FAINT));
    }
    let status = mark_column(verdict.status);
    let name_width =
        metrics.iter().map(|Marked { item: metric, .. }| metric.full_name.len()).max().unwrap_or(0).min(WIDEST_NAME);
    for Marked { item: metric, probe: verdict } in metrics {
        let mut head = Text::from("    ").and(&status, mark_style(verdict.status));
        head.append(&highlighted(&metric.full_name, query));
        if metric.full_name.len() > name_width {
            out.line(&std::mem::take(&mut head))?;
        }
        head.pad_to(status.len() + name_width + 6);
        out.hanging(&head, &description(metric, verdict, query))?;
    }
    Ok(())
}

/// With its core type, any group that a pattern matches, and the event that stops it.
fn description(metric: &Metric, verdict: &Verdict, query: &Query) -> Text {
    let mut text = Text::styled(metric.pmu.as_ref().map(|pmu| format!("on {pmu}: ")).unwrap_or_default(), style::CODE);
    text.append(&highlighted(&metric.description, query));
    for group in metric.groups.iter().filter(|group| !query.matches_in(group).is_empty()) {
        text.push(" [", style::FAINT);
        text.append(&highlighted(group, query));
        text.push("]", style::FAINT);
    }
    if let Some(event) = verdict.reason.as_ref().and_then(|reason| reason.event.as_ref()) {
        text.push(format!(" (needs {event})"), style::WARY);
    }
    text
}

fn write_groups(out: &mut Out, groups: &[MarkedGroup]) -> io::Result<()> {
    if groups.is_empty() {
        return Ok(());
    }
    out.blank()?;
    out.line(&Text::styled("groups", style::STRONG))?;
    let is_described =
        |marked: &&MarkedGroup| groups.len() <= MOST_DESCRIBED || marked.group.source == MetricSource::BuiltIn;
    let mark_width =
        groups.iter().filter(is_described).map(|marked| mark_column(marked.probe.status).len()).max().unwrap_or(0);
    let row = |marked: &MarkedGroup| {
        let mut head = Text::from("    ").and(mark_column(marked.probe.status), mark_style(marked.probe.status));
        head.pad_to(4 + mark_width);
        vec![head.and(&marked.group.name, style::PLAIN), group_description(marked)]
    };
    out.table(&groups.iter().filter(is_described).map(row).collect::<Vec<_>>(), &[])?;

    let mut by_status = BTreeMap::<_, Vec<_>>::new();
    for MarkedGroup { group, probe, usable } in groups.iter().filter(|marked| !is_described(marked)) {
        let is_partly = !probe.is_usable() && *usable > 0;
        let name =
            if is_partly { format!("{}({usable}/{})", group.name, group.metrics.len()) } else { group.name.clone() };
        by_status
            .entry((!probe.is_usable() && !is_partly, (!is_partly).then_some(probe.status).ok_or(())))
            .or_default()
            .push(name);
    }
    for ((_, status), names) in by_status {
        let mark = status.map_or(Text::styled("in part  ", style::WARY), |status| {
            Text::styled(mark_column(status), mark_style(status))
        });
        let mut head = Text::from("    ");
        head.append(&mark);
        out.hanging(&head, &Text::from(names.join("  ")))?;
    }
    Ok(())
}

fn group_description(MarkedGroup { group, probe, usable }: &MarkedGroup) -> Text {
    let metrics = count_of(group.metrics.len(), "metric");
    let size = if probe.is_usable() || *usable == 0 { metrics } else { format!("{usable} of {metrics} usable") };
    Text::from(group.description.as_deref().unwrap_or("A group")).and(format!(" ({size})"), style::FAINT)
}

fn write_rows(out: &mut Out, listing: &MetricListing) -> io::Result<()> {
    let metrics = listing.metrics.iter().map(|Marked { item: metric, probe: verdict }| {
        (&metric.full_name, verdict, description(metric, verdict, listing.query))
    });
    let groups = listing.groups.iter().map(|marked| (&marked.group.name, &marked.probe, group_description(marked)));
    for (name, verdict, description) in metrics.chain(groups) {
        out.cells([Text::from(name), mark(verdict), description])?;
    }
    Ok(())
}

fn write_totals(out: &mut Out, catalog: &Catalog, listing: &MetricListing) -> io::Result<()> {
    let mut totals = BTreeMap::new();
    listing.metrics.iter().for_each(|Marked { probe: verdict, .. }| *totals.entry(verdict.status).or_insert(0) += 1);

    let (summary, hint) = match listing.metrics.len() {
        0 => ("No metric matches.".to_owned(), " `lspmu find` takes plain words."),
        _ => (
            totals_in_words(&totals, "metric"),
            " `lspmu info NAME` explains one, and `lspmu count -M NAME` counts it.",
        ),
    };
    out.paragraph(&Text::styled(summary, style::STRONG).and(hint, style::FAINT))?;
    catalog.how_to_get_vendor_metrics().map_or(Ok(()), |advice| note(out, "", advice))
}

/// As in `retiring on cpu_atom`.
pub fn title(name: &str, pmu: Option<&str>) -> Text {
    Text::styled(name, style::STRONG).and(pmu.map(|pmu| format!(" on {pmu}")).unwrap_or_default(), style::PLAIN)
}

pub fn write_checked(out: &mut Out, MetricAnswer { metric, probe, event_groups, .. }: &MetricAnswer) -> io::Result<()> {
    let mut line = title(&metric.full_name, metric.pmu.as_deref()).and(": ", style::PLAIN);
    line.append(&mark(probe));
    out.paragraph(&line)?;
    why_not(out, probe)?;
    if probe.is_usable() {
        write_event_groups(out, event_groups)?;
        metric.notes.iter().try_for_each(|text| note(out, "  ", text))?;
    }
    Ok(())
}

pub fn write_info(
    out: &mut Out,
    MetricAnswer { metric, node, probe, event_groups, .. }: &MetricAnswer,
) -> io::Result<()> {
    out.blank()?;
    let kind = match metric.source {
        MetricSource::BuiltIn => ", a built-in metric",
        MetricSource::User => ", a metric of yours",
        _ => ", a vendor's metric",
    };
    out.line(&title(&metric.full_name, metric.pmu.as_deref()).and(kind, style::FAINT))?;
    fact(out, "gives", metric.long_description.as_ref().unwrap_or(&metric.description))?;
    if probe.status != Status::Unprobed {
        out.hanging(&label("verdict"), &mark(probe))?;
        why_not(out, probe)?;
    }
    fact(out, "formula", metric.formula.as_deref().unwrap_or_default())?;
    for (name, formula) in &metric.uses {
        fact(out, "where", &format!("{name} = {formula}"))?;
    }
    let scaled =
        if metric.scale == 1.0 { String::new() } else { format!("(the formula's value times {})", metric.scale) };
    fact(out, "unit", format!("{} {scaled}", metric.unit.as_deref().unwrap_or_default()).trim())?;
    fact(out, "threshold", metric.threshold.as_deref().unwrap_or_default())?;
    fact(out, "in", &metric.groups.join("  "))?;
    if let Some(node) = node {
        fact(out, "top-down", &format!("level {}", node.level))?;
        fact(out, "parent", node.parent.as_deref().unwrap_or_default())?;
        fact(out, "children", &node.children.join("  "))?;
        fact(out, "to sample", node.sample_with.as_deref().unwrap_or_default())?;
    }
    fact(out, "events", &metric.events.join("  "))?;
    write_event_groups(out, event_groups)?;

    metric.notes.iter().try_for_each(|text| note(out, "  ", text))
}

fn write_event_groups(out: &mut Out, event_groups: &[Vec<String>]) -> io::Result<()> {
    for (position, group) in event_groups.iter().enumerate() {
        let events = if let [alone] = &group[..] { alone.clone() } else { format!("{{{}}}", group.join(", ")) };
        out.hanging(&label(if position == 0 { "counted as" } else { "" }), &Text::from(events))?;
    }
    Ok(())
}
