//! Portable events as a listing and `details` show them.

use super::resolve::resolve as resolve_portable;
use super::shares::views_that_list;
use crate::catalog::base::Catalog;
use crate::catalog::event::{DescriptionSource, Event};
use crate::catalog::outline::PmuOutline;
use crate::encoding::{UserTerms, one_per_family};
use crate::source::{Portable, Rule};

impl Catalog {
    /// What is the same on every CPU, which is all that a search looks at.
    pub(in crate::catalog) fn portable_heading(portable: &Portable) -> Event {
        Event {
            aliases: portable.aliases().map(str::to_owned).collect(),
            description: portable.description.to_owned(),
            description_source: DescriptionSource::BuiltIn,
            ..Event::named(Portable::PMU, portable.name)
        }
    }

    /// The portable events that are one event on each core type that has them, or on other PMUs, with those PMUs.
    #[doc(hidden)]
    pub fn single_portable_events(&self) -> Vec<(&'static str, Vec<PmuOutline>)> {
        let (pmus, cores) = (&self.pmu_set, self.pmu_set.cores_or_stand_in());
        // Finding a sum's events may read the files of many PMUs.
        let may_be_single = |event: &&Portable| {
            let mut rules = cores.iter().flat_map(|core| event.rules_for(core));
            rules.any(|rule| matches!(rule, Rule::Measured { formula, .. } if formula.is_one_event()))
        };
        let with_pmus = |event: &'static Portable| {
            let by_name = if let [core] = cores[..] { views_that_list(pmus, event, core) } else { None };
            let views = by_name.or_else(|| {
                let resolved = resolve_portable(pmus, event, &UserTerms::none("")).ok()?;
                resolved.encodings.into_iter().map(|encoding| encoding.context.view).collect()
            })?;
            (!views.is_empty()).then(|| (event.name, views.into_iter().map(PmuOutline).collect()))
        };
        Portable::all().iter().filter(may_be_single).filter_map(with_pmus).collect()
    }

    pub(in crate::catalog) fn portable_event(&self, portable: &Portable) -> Event {
        let heading = Self::portable_heading(portable);
        // Only a user's modifiers can be refused, and there are none.
        let Ok(resolved) = resolve_portable(&self.pmu_set, portable, &UserTerms::none("")) else { return heading };
        // A listing shows no notes, so the description must say that there is more to know.
        let remark = match (&resolved.portability().left_out_cores[..], resolved.is_exact()) {
            ([], Some(false)) => " (not exact)".to_owned(),
            ([], _) => String::new(),
            (cores, _) => format!(" (not on {})", cores.join(" or ")),
        };
        Event {
            description: format!("{}{remark}", portable.description),
            perf_name: resolved.to_perf(),
            instances: resolved.encodings.len(),
            encodings: one_per_family(&resolved.encodings).cloned().collect(),
            notes: resolved.portability().caveats.clone(),
            stands_for: resolved.portability().stands_for.clone(),
            is_exact: resolved.is_exact(),
            without_bits: resolved.encodings.is_empty().then(|| Box::new(resolved)),
            ..heading
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Machine, Tables};

    #[test]
    fn the_single_events_are_those_that_resolve_to_one() {
        for model in Tables::built_in().model_names() {
            let catalog = Catalog::new(Machine::builder().cpu(model).build().unwrap(), Tables::built_in()).unwrap();
            let by_resolving = Portable::all().iter().filter_map(|event| {
                let encodings = catalog.resolve(&event.printed_name()).ok()?.encodings;
                (!encodings.is_empty()).then(|| (event.name, Vec::from_iter(encodings.into_iter().map(|on| on.pmu))))
            });
            let with_names = |(name, pmus): (_, Vec<PmuOutline>)| {
                (name, Vec::from_iter(pmus.iter().map(|pmu| pmu.name().to_owned())))
            };
            let listed = catalog.single_portable_events().into_iter().map(with_names);
            assert_eq!(Vec::from_iter(listed), Vec::from_iter(by_resolving), "{model}");
        }
    }
}
