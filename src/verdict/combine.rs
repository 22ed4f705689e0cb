//! One verdict from several. Lists, groups, sums, metrics and fleets all go by these rules.

use std::cmp::Reverse;

use super::outcome::{Evidence, Status, Verdict};

impl Verdict {
    /// Orders verdicts from the most usable to the hardest to mend. One that is not known comes between those that
    /// work and those that fail. Of two denials, the graver is the one whose fix mends both.
    #[doc(hidden)]
    pub fn gravity(&self) -> impl Ord + use<> {
        let fails = !self.is_usable() && self.status != Status::Unprobed;
        let level = self.remedy.as_ref().and_then(|remedy| remedy.paranoid).unwrap_or(i32::MIN);
        (fails, self.status, self.remedy.is_none(), Reverse(level), self.evidence != Evidence::Counted)
    }

    /// The verdict on something that takes any one of `parts`, such as an event on several core types.
    pub(crate) fn best_of(mut parts: impl Iterator<Item = Self>) -> Self {
        let first = parts.next().unwrap_or_default();
        let Some(second) = parts.next() else { return first };
        let parts: Vec<_> = [first, second].into_iter().chain(parts).collect();
        let best = parts.iter().min_by_key(|part| part.gravity()).cloned().unwrap_or_default();
        Self { parts, ..best }
    }

    /// The verdict on something that takes every one of `parts`. It is that of the first of the gravest.
    pub fn all_of(parts: Vec<Self>) -> Self {
        let gravest = parts.iter().rev().max_by_key(|part| part.gravity()).cloned().unwrap_or_default();
        let mut whole = Self { opened: None, max_precise: None, verified: None, ..gravest };
        if whole.is_usable() {
            let in_all = |flag: fn(&Self) -> Option<bool>| parts.iter().map(flag).min().flatten();
            whole.task = in_all(|part| part.task);
            whole.cpu_wide = in_all(|part| part.cpu_wide);
            whole.kernel = in_all(|part| part.kernel);
            whole.may_be_filtered = parts.iter().any(|part| part.may_be_filtered);
            let mut weakest_first = [Evidence::None, Evidence::Inferred, Evidence::Opened].into_iter();
            whole.evidence = weakest_first
                .find(|&evidence| parts.iter().any(|part| part.evidence == evidence))
                .unwrap_or(Evidence::Counted);
        }
        Self { parts, ..whole }
    }

    /// The same for a formula over `parts`, which can at best be counted.
    pub(crate) fn of_formula(parts: Vec<Self>) -> Self {
        let whole = Self::all_of(parts);
        Self { status: whole.status.max(Status::Count), ..whole }
    }
}
