//! For a name that this CPU lacks: which CPUs have it, and what it became on this one.

use std::sync::Arc;

use crate::bits::Words;
use crate::name::{dotted_name, printed_name};
use crate::pmu::{PmuSet, PmuView, Selection};
use crate::tables::{Model, PfmPmu, Row, Section, names_over_time};
use crate::text::before;

const MOST_MODELS_NAMED: usize = 3;

pub(super) struct OnOtherCpus {
    /// The name as lspmu prints it, less the PMU.
    name: String,
    /// The models that have it, those of this CPU's vendor first.
    models: Vec<String>,
    /// The printed names of the same event on this CPU.
    successors: Vec<String>,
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
        let is_same_vendor = |model: &Arc<Model>| own_model.is_some_and(|own| own.vendor == model.vendor);
        models.sort_by_key(|model| !is_same_vendor(model));
        let mut successors = Vec::new();
        for section in models.iter().filter(|model| is_same_vendor(model)).flat_map(|model| &model.sections) {
            let Some(row) = section.rows.find(&dotted) else { continue };
            for view in views.chunk_by(|a, b| a.family == b.family).map(|family| &family[0]) {
                let prefix = selection.and_then(|selection| selection.prefix.as_deref()).unwrap_or(&view.family);
                successors.extend(successors_on(view, section, &row).iter().map(|name| format!("{prefix}::{name}")));
            }
        }
        successors.sort();
        successors.dedup();
        let models: Vec<_> = models.iter().map(|model| model.name.clone()).collect();
        (!models.is_empty()).then(|| Self { name: printed_name(&dotted), models, successors })
    }

    pub fn sentence(&self) -> String {
        let (named, others) = self.models.split_at(self.models.len().min(MOST_MODELS_NAMED));
        let mut sentence = format!("It is an event of other CPUs: {}", named.join(", "));
        if !others.is_empty() {
            sentence += &format!(" and {} more", others.len());
        }
        if !self.successors.is_empty() {
            sentence += &format!(". On this one it is called `{}`", self.successors.join("` or `"));
        }
        sentence
    }

    /// What the name became; failing that, how to ask for the other CPUs' event.
    pub fn suggestions(&self) -> Vec<String> {
        if !self.successors.is_empty() {
            return self.successors.clone();
        }
        self.models.iter().take(MOST_MODELS_NAMED).map(|model| format!("{model}::{}", self.name)).collect()
    }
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

/// The names on `view` for the event that is `row` in another CPU's table.
///
/// A name counts if the other table has it too, for the same bits as `row`. So does a name that has
/// those bits here, but only if it is much like the old one, since vendors reuse codes. What neither
/// rule finds is in `data/renamed.tsv`.
fn successors_on(view: &PmuView, section: &Section, row: &Row<'_>) -> Vec<String> {
    let is_same_pmu = if view.is_core { section.is_for_a_core() } else { section.is_for(&view.name) };
    if !is_same_pmu {
        return Vec::new();
    }
    let old_words = row.encode(view.layout()).ok().map(|definition| definition.words);
    let synonyms: Vec<_> = section
        .rows
        .iter()
        .filter(|other| other.terms().eq(row.terms()))
        .map(|other| printed_name(other.name))
        .collect();
    let other_names: Vec<_> = names_over_time(row.name).into_iter().map(printed_name).collect();
    let is_successor = |(name, words): &(String, Words)| {
        let has_same_bits = Some(*words) == old_words;
        let is_same_event = before(name, b':') == before(row.name, b'.');
        other_names.contains(name)
            || if synonyms.contains(name) {
                has_same_bits || is_same_event
            } else {
                has_same_bits && are_alike(row.name, &dotted_name(name))
            }
    };
    view.entries()
        .map(|(entry, words)| (entry.name().into_owned(), words))
        .filter(is_successor)
        .map(|(name, _)| name)
        .collect()
}

/// Whether the events share most of their words, and their unit masks at least half.
fn are_alike(old: &str, new: &str) -> bool {
    let (old_event, old_umask) = old.split_once('.').unwrap_or((old, ""));
    let (new_event, new_umask) = new.split_once('.').unwrap_or((new, ""));
    shared_words(old_event, new_event) > 0.5 && shared_words(old_umask, new_umask) >= 0.5
}

/// The share of the shorter name's words that the other has too.
fn shared_words(a: &str, b: &str) -> f64 {
    let (a, b): (Vec<_>, Vec<_>) = (a.split(['_', '.']).collect(), b.split(['_', '.']).collect());
    a.iter().filter(|word| b.contains(word)).count() as f64 / a.len().min(b.len()) as f64
}
