//! Folds events that say nearly the same into the best of them.

use std::collections::HashMap;

use super::findings::{Finding, FindingKind};
use super::metrics::METRIC;
use crate::metric::MetricSource;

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
        let likeness = without_numbering(name);
        // The vendor's metrics count as one event, since dozens may have the words in their descriptions.
        let is_vendors_metric = finding.metrics.iter().any(|metric| metric.source == MetricSource::Vendor);
        let event = if is_vendors_metric { METRIC } else { without_unit_mask(&finding.event.name) };
        let siblings = by_event.entry(event.to_owned()).or_default();
        match by_likeness.get(&likeness).or(siblings.get(MOST_OF_ONE_EVENT - 1)) {
            Some(&index) if kept[index].events.contains(&finding.event.name) => {}
            Some(&index) => kept[index].similar.push(finding.event.name),
            None => {
                by_likeness.insert(likeness, kept.len());
                siblings.push(kept.len());
                kept.push(finding);
            }
        }
    }
    kept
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
    const NUMBERED: [&str; 14] =
        ["", "alt", "ccm", "ch", "cs", "inf", "iom", "link", "mc", "part", "pch", "sch", "slot", "core"];
    let is_numbering = |word: &str| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        matches!(word, "p" | "alt") || (letters.len() < word.len() && NUMBERED.contains(&letters))
    };
    // A vector's width is no numbering.
    let is_width =
        |word: &str| matches!(word, "128" | "256" | "512") && !name.contains("_gt_") && !name.contains("_ge_");
    name.split(['_', ':', '.']).filter(|word| is_width(word) || !is_numbering(word)).collect::<Vec<_>>().join(" ")
}
