//! Folds events that say nearly the same into the best of them.

use std::collections::HashMap;

use super::Measuring;
use super::findings::{Finding, FindingKind};
use super::metrics::METRIC;
use crate::metric::MetricSource;
use crate::pmu::without_numbers;

/// More unit masks of one event than this would crowd out the other answers.
const MOST_OF_ONE_EVENT: usize = 3;

/// `ranked` has the best first.
pub(super) fn fold(ranked: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let mut kept: Vec<Finding> = Vec::new();
    let mut by_likeness = HashMap::new();
    let mut by_event = HashMap::<String, Vec<usize>>::new();
    for finding in ranked {
        // A portable name for one event is as good as that event.
        let name = match finding.events.as_slice() {
            [only] if finding.kind != FindingKind::Metric => only,
            _ => &finding.event.name,
        };
        // Some PMUs have the numbers of their instances in the middle of their names.
        let (pmu, event) = name.split_once("::").unwrap_or(("", name));
        let is_uncore = finding.measuring == Measuring::WholeCpus;
        let likeness = (if is_uncore { without_numbers(pmu) } else { pmu.to_owned() }, without_numbering(event));
        // The vendor's metrics count as one event, since dozens may have the words in their descriptions.
        let is_vendors_metric = finding.metrics.iter().any(|metric| metric.source == MetricSource::Vendor);
        let event = if is_vendors_metric { METRIC } else { without_unit_mask(&finding.event.name) };
        let siblings = by_event.entry(event.to_owned()).or_default();
        match by_likeness.get(&likeness).or(siblings.get(MOST_OF_ONE_EVENT - 1)) {
            Some(&index) if kept[index].events.contains(&finding.event.name) => {}
            Some(&index) => {
                if by_likeness.contains_key(&likeness) && are_parts(&kept[index], &finding) {
                    kept[index].parts.push(finding.event.name.clone());
                }
                kept[index].similar.push(finding.event.name);
            }
            None => {
                by_likeness.insert(likeness, kept.len());
                siblings.push(kept.len());
                kept.push(finding);
            }
        }
    }
    kept
}

/// Whether two events that are alike count different parts of one thing. Those with thresholds overlap.
fn are_parts(a: &Finding, b: &Finding) -> bool {
    let is_part = |finding: &Finding| {
        let name = &finding.event.name;
        let is_threshold = name.contains("_gt_") || name.contains("_ge_");
        finding.kind == FindingKind::Event
            && finding.measuring <= Measuring::WholeCpus
            && !is_threshold
            && !finding.event.deprecated
    };
    let numbers = |finding: &Finding| finding.event.name.chars().filter(char::is_ascii_digit).collect::<String>();
    a.tier == b.tier && is_part(a) && is_part(b) && numbers(a) != numbers(b)
}

/// A tracepoint has no unit mask, though its name has a colon.
fn without_unit_mask(name: &str) -> &str {
    match name.rsplit_once(':') {
        Some((event, _)) if !event.ends_with(':') && !name.starts_with("tracepoint::") => event,
        _ => name,
    }
}

/// A name without what tells copies apart: the number of a port, a channel or a threshold, Intel's
/// `_p` for a programmable counter, and POWER's `_alt` for another code.
fn without_numbering(name: &str) -> String {
    const NUMBERED: [&str; 17] = [
        "", "alt", "chan", "mcs", "port", "ccm", "ch", "cs", "inf", "iom", "link", "mc", "part", "pch", "sch", "slot",
        "core",
    ];
    let is_numbering = |word: &str| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        matches!(word, "p" | "alt") || (letters.len() < word.len() && NUMBERED.contains(&letters))
    };
    // A vector's width is no numbering.
    let is_width =
        |word: &str| matches!(word, "128" | "256" | "512") && !name.contains("_gt_") && !name.contains("_ge_");
    name.split(['_', ':', '.']).filter(|word| is_width(word) || !is_numbering(word)).collect::<Vec<_>>().join(" ")
}
