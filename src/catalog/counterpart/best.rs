//! Chooses the best of the answers for one event.

use super::answer::{Counterpart, Likeness};
use super::original::Original;
use super::{by_meaning, by_name};
use crate::pmu::PmuSet;

impl Counterpart {
    pub fn of(original: &Original, pmus: &PmuSet) -> Self {
        let whole = Self::as_it_stands(original, pmus);
        // A threshold above 1 is for the other core's width, so only the user's own is carried over.
        let plainer =
            original.taken_apart().filter(|plainer| whole.likeness == Likeness::None && !plainer.has_threshold());
        plainer
            .map(|plainer| Self::as_it_stands(&plainer, pmus))
            .filter(|answer| answer.likeness != Likeness::None)
            .unwrap_or(whole)
    }

    fn as_it_stands(original: &Original, pmus: &PmuSet) -> Self {
        let by_meaning = by_meaning::counterpart(original, pmus);
        let by_name = by_name::counterpart(original, pmus);
        let best = match (by_name, by_meaning) {
            // A vendor may keep a name for something a little different, and only a definition can say so.
            (Some(named), Some(meant)) if named.names == meant.names => meant,
            (named, meant) => named
                .into_iter()
                .chain(meant)
                .min_by_key(|answer| answer.likeness)
                .unwrap_or_else(|| Self::none("No event here is known to count the same".to_owned())),
        };
        best.with_conditions(original, pmus)
    }

    fn with_conditions(mut self, original: &Original, pmus: &PmuSet) -> Self {
        if original.conditions.is_empty() || self.likeness == Likeness::None {
            return self;
        }
        let conditions = original.conditions.join(":");
        if !self.is_one_event || self.likeness != Likeness::Same || self.names.iter().any(|name| name.contains('=')) {
            return Self::none(format!(
                "`{conditions}` acts on one event, and no one event here counts just what `{}` does",
                original.names[0]
            ));
        }
        self.names.iter_mut().for_each(|name| *name += &format!(":{conditions}"));
        self.why = format!("Both have `{conditions}` on top of an event that is the same. {}", self.why);
        let is_same_core = || pmus.core_views().all(|here| by_name::is_same_design(here, &original.view));
        match original.has_threshold() && !is_same_core() {
            true => self.differing("a threshold above 1 is chosen for a core's width, which may be another here"),
            false => self,
        }
    }
}
