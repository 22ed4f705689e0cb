//! Marks the answers to a question in plain words.

use tiny_sort::stable::sort_by_key;

use super::demand::Effort;
use super::prober::Prober;
use crate::catalog::{Finding, Findings, Measuring, Query};
use crate::error::Error;
use crate::verdict::{Cause, Status, Verdict};

/// How many answers past the limit may be tried, to take the place of ones that are not usable.
const SPARE_ANSWERS: usize = 20;

impl Prober<'_> {
    /// [`Catalog::find`](crate::Catalog::find) with marks. Of answers that are about as good, those
    /// that are usable here come first. Only the events that may be among the results are opened.
    pub fn find(&self, question: &str, limit: usize) -> Result<Findings, Error> {
        let mut findings = self.catalog.find(question, limit.saturating_add(SPARE_ANSWERS))?;
        let mut survey = self.survey(Effort::new());
        let mut marked: Vec<Finding> = Vec::new();
        let has_answers = !findings.results.is_empty();
        let (mut in_better_tiers, mut usable_in_tier) = (0, 0);
        for mut finding in std::mem::take(&mut findings.results) {
            if marked.last().is_some_and(|last| last.tier != finding.tier) {
                (in_better_tiers, usable_in_tier) = (marked.len(), 0);
            }
            if in_better_tiers + usable_in_tier >= limit {
                break;
            }
            // A group of metrics is worth counting if any of them is usable.
            let of_metrics =
                self.mark_metrics(&finding.metrics, Effort::new()).into_iter().min_by_key(Verdict::gravity);
            finding.verdict = of_metrics.unwrap_or_else(|| survey.mark(&finding.event));
            // What the CPU does not implement is no answer, unless it was asked for by name.
            let is_lacking = finding.verdict.cause() == Some(Cause::NotImplemented);
            if is_lacking && !finding.is_named {
                continue;
            }
            if finding.verdict.is_usable() {
                usable_in_tier += 1;
                if finding.verdict.task == Some(false) {
                    finding.measuring = finding.measuring.max(Measuring::WholeCpus);
                }
            }
            marked.push(finding);
        }
        sort_by_key(&mut marked, |finding| (finding.tier, distance_from_use(finding.verdict.status)));
        marked.truncate(limit);
        if has_answers && marked.is_empty() && limit > 0 {
            findings.unmeasurable = Some(question.trim().to_owned());
        }
        let unread_tracepoints = if findings.may_need_tracepoints { self.why_no_tracepoints() } else { None };
        Ok(Findings { results: marked, unread_tracepoints, ..findings })
    }

    fn why_no_tracepoints(&self) -> Option<Verdict> {
        let folded = self.catalog.folded(&Query::new().pmu("tracepoint")).ok()?;
        folded.first().map(|tracepoints| self.mark_folded(tracepoints, Effort::new()))
    }
}

fn distance_from_use(status: Status) -> u8 {
    match status {
        Status::Sample | Status::Count => 0,
        Status::Busy | Status::Denied | Status::Unprobed => 1,
        Status::Incomplete | Status::Unsupported => 2,
    }
}
