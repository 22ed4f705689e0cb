//! For a name that this CPU lacks: which CPUs have it, and what stands for it on this one.

use std::sync::Arc;

use tiny_sort::stable::sort_by_key;

use crate::catalog::counterpart::{Counterpart, Likeness, Original};
use crate::name::{Hints, Term};
use crate::pmu::{PmuSet, Selection, views_of_other_cpu};
use crate::source::order;
use crate::tables::{Model, PfmPmu};

const MOST_MODELS_NAMED: usize = 3;

pub(super) struct OnOtherCpus {
    /// The models that have it, those of this CPU's vendor first.
    models: Vec<String>,
    /// The translation from the first of those.
    counterpart: Option<Counterpart>,
}

impl OnOtherCpus {
    /// `words` are an event and its unit masks. `None` if no other CPU has them.
    pub fn find(pmus: &PmuSet, words: &[&str], selection: Option<&Selection>) -> Option<Self> {
        let dotted = words.join(".").to_ascii_lowercase();
        let views = selection.map_or(pmus.views(), |selection| &selection.views);
        let mut names = pmus.tables.models_with_event(&dotted);
        if names.is_empty() {
            names = models_where_libpfm_has(words);
        }
        let own_model = views.iter().find_map(|view| view.model());
        if own_model.is_some_and(|own| names.contains(&own.name.as_str())) {
            return None;
        }
        let mut models: Vec<_> = names.into_iter().filter_map(|name| pmus.tables.model(name)).collect();
        sort_by_key(&mut models, |model| own_model.is_none_or(|own| own.vendor != model.vendor));
        let original = original_on(models.first()?, words, &dotted);
        // The name may be for another CPU than the machine's, as in `spr::...`.
        let counterpart = original.filter(|_| !views.iter().any(|view| view.is_of_other_cpu()) && own_model.is_some());
        let counterpart = counterpart.map(|original| Counterpart::of(&original, pmus));
        Some(Self { models: models.iter().map(|model| model.name.clone()).collect(), counterpart })
    }

    pub fn sentence(&self) -> String {
        let (named, others) = self.models.split_at(self.models.len().min(MOST_MODELS_NAMED));
        let mut sentence = format!("It is an event of other CPUs: {}", named.join(", "));
        if !others.is_empty() {
            sentence += &format!(" and {} more", others.len());
        }
        let Some(Counterpart { likeness, names, why, .. }) = &self.counterpart else { return sentence };
        let names = names.join(",");
        match likeness {
            Likeness::Same => format!("{sentence}. On this one it is called `{names}`"),
            Likeness::Close => format!("{sentence}. The closest on this one is `{names}`. {why}"),
            Likeness::None => format!("{sentence}. {why}"),
        }
    }

    pub fn suggestions(&self) -> Vec<String> {
        let matching = self.counterpart.iter().filter(|counterpart| counterpart.likeness != Likeness::None);
        matching.map(|counterpart| counterpart.names.join(",")).collect()
    }
}

fn original_on(model: &Arc<Model>, words: &[&str], dotted: &str) -> Option<Original> {
    let (views, parts) = (views_of_other_cpu(Arc::clone(model)), Vec::from_iter(words.iter().copied().map(Term::word)));
    let core = views.iter().find(|view| view.is_core)?;
    let with_event = |view: &Arc<_>| {
        let event = order::by_perf_name(view, dotted)
            .and_then(Result::ok)
            .or_else(|| Some(*order::by_parts(view, &parts, None, Hints::Unwanted)?.ok()?.event))?;
        Original::with_bits(view, core, event.definition.words, dotted)
    };
    // A hybrid CPU's performance cores come after its efficient ones.
    views.iter().filter(|view| view.name == "cpu_core").chain(&views).find_map(with_event)
}

/// The models whose core has the event and its unit masks in libpfm.
fn models_where_libpfm_has(words: &[&str]) -> Vec<&'static str> {
    let mut models = Vec::new();
    for pmu in PfmPmu::all().iter().rev().filter(|pmu| pmu.is_core_of_its_models()) {
        let event = pmu.table.get(words[0]);
        if event.is_some_and(|event| words[1..].iter().all(|umask| event.umask(umask).is_some())) {
            models.extend(pmu.models().filter(|model| !models.contains(model)).collect::<Vec<_>>());
        }
    }
    models
}
