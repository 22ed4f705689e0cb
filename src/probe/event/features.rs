//! The verdict on an event whose samples must carry some features, and which of them is to blame.

use super::carried::Carried;
use crate::encoding::Encoding;
use crate::probe::candidate::Candidate;
use crate::probe::demand::Demand;
use crate::probe::explain;
use crate::probe::prober::Prober;
use crate::verdict::{FeatureSet, Note, SampleFeature, Status, Verdict};

impl Candidate<'_> {
    /// The event with the precise level, rate and features of `demand`. The name's own rate comes first.
    pub(super) fn as_demanded(mut self, demand: &Demand) -> Self {
        if let Some(rate) = demand.rate.filter(|_| self.attr.sample_period == 0) {
            rate.set_in(&mut self.attr);
        }
        self.features = demand.features;
        let needs_precise = demand.features.iter().any(|feature| self.carries(feature) == Carried::IfPrecise);
        let level = demand.precise.max(needs_precise.into());
        if level > self.attr.precise_ip { self.at_precise_level(level) } else { self }
    }
}

impl Prober<'_> {
    /// `judge` gives the verdict on the event for a demand, going only by whether it opens.
    pub(super) fn with_features(
        &self,
        encoding: &Encoding,
        demand: &Demand,
        mut judge: impl FnMut(&Demand) -> Verdict,
    ) -> Verdict {
        if demand.features.is_empty() {
            return judge(demand);
        }
        let candidate = self.candidate(encoding).as_demanded(demand);
        let lacking = demand.features.iter().find_map(|feature| match candidate.carries(feature) {
            Carried::No(lack) => Some((feature, lack)),
            _ => None,
        });
        let with_only = |features| Demand { features, sample: true, verify: false, ..*demand };
        let with_all = judge(&with_only(demand.features));
        if with_all.is_usable() && lacking.is_none() {
            return with_notes(&candidate, demand, if demand.verify { judge(demand) } else { with_all });
        }
        let plain = judge(&with_only(FeatureSet::default()));
        if matches!(plain.status, Status::Unsupported | Status::Busy | Status::Incomplete) {
            return plain;
        }
        let mut judge_with = |features| judge(&with_only(features));
        if let Some((feature, lack)) = lacking {
            let alone = judge_with(FeatureSet::default().and(feature));
            return explain::not_carried(feature, lack, &alone, self.machine());
        }
        if with_all.status == Status::Unprobed {
            return with_all;
        }
        // What no privilege would mend comes before what some would.
        let each_alone =
            demand.features.iter().map(|feature| (feature, judge_with(FeatureSet::default().and(feature))));
        let is_worse = |alone: &Verdict| (alone.status, &alone.remedy) != (plain.status, &plain.remedy);
        let worse = each_alone.filter(|(_, alone)| alone.status != Status::Unprobed && is_worse(alone));
        match worse.min_by_key(|(_, alone)| alone.status != Status::Unsupported) {
            Some((feature, alone)) => explain::feature_refused(feature, alone, plain.is_usable(), candidate.view()),
            None if plain.is_usable() => first_clash(demand.features, judge_with).unwrap_or(with_all),
            None => with_all,
        }
    }
}

/// For features that each open alone, the first that does not open with those before it.
fn first_clash(features: FeatureSet, mut judge_with: impl FnMut(FeatureSet) -> Verdict) -> Option<Verdict> {
    let mut earlier = FeatureSet::default();
    for feature in features.iter() {
        let together = judge_with(earlier.and(feature));
        if !together.is_usable() {
            return Some(explain::features_clash(feature, earlier, together));
        }
        earlier = earlier.and(feature);
    }
    None
}

fn with_notes(candidate: &Candidate<'_>, demand: &Demand, mut verdict: Verdict) -> Verdict {
    let is_amd_core = candidate.view().is_some_and(|view| view.counts_cycles_on_general_counter());
    let note_on = |feature: SampleFeature| match candidate.carries(feature) {
        Carried::Noting(note) => Some(note),
        Carried::IfPrecise if is_amd_core => Some(Note::SampledByIbs),
        _ => None,
    };
    // Several features can have the same note, and no event has two.
    verdict.notes.extend(demand.features.iter().find_map(note_on).map(|note| note.to_string()));
    verdict
}
