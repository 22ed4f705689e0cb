//! Definitions that may use each other.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet};
use smallvec::SmallVec;

use super::definition::{Definition, MetricSource};
use crate::text::Caseless;

/// The metrics of one source. Only a user's formula can use those of another.
#[derive(Debug, Default)]
pub(crate) struct MetricSet {
    definitions: Vec<Arc<Definition>>,
    /// Positions in `definitions`, by the hash of the name in any case. A hybrid CPU has several of one name.
    by_name: HashMap<u64, SmallVec<[usize; 2]>>,
    /// The names of lspmu's own metrics and groups.
    own_names: HashSet<String>,
}

impl MetricSet {
    pub fn new(definitions: Vec<Definition>) -> Self {
        let mut by_name = HashMap::<_, SmallVec<_>>::with_capacity(definitions.len());
        for (position, definition) in definitions.iter().enumerate() {
            by_name.entry(by_name.hasher().hash_one(Caseless(&definition.name))).or_default().push(position);
        }
        let listed =
            definitions.iter().filter(|definition| !definition.is_part && definition.source == MetricSource::BuiltIn);
        let own_names =
            listed.flat_map(|definition| definition.groups.iter().chain([&definition.name])).cloned().collect();
        Self { definitions: definitions.into_iter().map(Arc::new).collect(), by_name, own_names }
    }

    pub fn listed(&self) -> impl Iterator<Item = &Arc<Definition>> {
        self.definitions.iter().filter(|definition| !definition.is_part)
    }

    pub fn has_own(&self, name: &str) -> bool {
        self.own_names.contains(name)
    }

    /// In any case.
    pub fn named<'s>(&'s self, name: &str) -> impl Iterator<Item = &'s Arc<Definition>> {
        let positions = self.by_name.get(&self.by_name.hasher().hash_one(Caseless(name)));
        let alike = positions.into_iter().flatten().map(|&position| &self.definitions[position]);
        alike.filter(move |definition| definition.name.eq_ignore_ascii_case(name))
    }

    /// What `name` stands for in a formula that is for the core type `core`, or for all.
    pub fn used_as(&self, name: &str, core: Option<&str>) -> Option<&Definition> {
        let fitting = self.named(name).filter(|used| used.core.is_none() || used.core.as_deref() == core);
        fitting.min_by_key(|used| (used.core.is_none(), used.name != name)).map(Arc::as_ref)
    }
}
