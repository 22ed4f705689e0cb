//! The event that is to be translated, as its own CPU's tables have it.

use std::sync::Arc;

use tiny_sort::stable::sort_by_key;

use crate::bits::Words;
use crate::pmu::PmuView;
use crate::source::Entry;
use crate::vendor::Vendor;

/// The fields that turn a count of anything into a count of cycles or of edges. They mean the same for every event.
const CONDITIONS: [&str; 4] = ["cmask", "thresh", "inv", "edge"];

pub(in crate::catalog) struct Original {
    pub view: Arc<PmuView>,
    /// A core of its CPU, which decides the rules that hold for it. For a core's event it is `view`.
    pub core: Arc<PmuView>,
    words: Words,
    /// The dotted names that have its bits, the likeliest first. There is at least one.
    pub names: Vec<String>,
    /// The terms that were put on top of that event, such as `cmask=2`.
    pub conditions: Vec<String>,
}

impl Original {
    /// `None` if no event of `view` has these bits. `typed` is the dotted name that they were given by.
    pub fn with_bits(view: &Arc<PmuView>, core: &Arc<PmuView>, words: Words, typed: &str) -> Option<Self> {
        let core = Arc::clone(if view.is_core { view } else { core });
        let whole =
            Self { view: Arc::clone(view), core, words, names: names_of(view, words, typed), conditions: Vec::new() };
        if whole.names.is_empty() { whole.taken_apart() } else { Some(whole) }
    }

    /// The same as a plainer event with conditions on top, if it is one.
    pub fn taken_apart(&self) -> Option<Self> {
        let (mut words, mut conditions) = (self.words, Vec::new());
        for field in CONDITIONS.iter().filter_map(|name| self.view.layout().get(name)) {
            let value = field.value_in(&words);
            conditions.extend((value != 0).then(|| format!("{}={value}", field.name())));
            words[field.word] &= !field.mask();
        }
        let names = if conditions.is_empty() { Vec::new() } else { names_of(&self.view, words, "") };
        (!names.is_empty()).then(|| Self {
            view: Arc::clone(&self.view),
            core: Arc::clone(&self.core),
            words,
            names,
            conditions,
        })
    }

    /// Whether the user's conditions have a threshold above 1, which is for one width of core.
    pub fn has_threshold(&self) -> bool {
        self.conditions.iter().any(|term| !term.ends_with("=1"))
    }
}

/// The name of the table that a PMU has.
pub(in crate::catalog) fn cpu_of(view: &PmuView) -> &str {
    view.model().map_or("the other CPU", |model| &model.name)
}

fn names_of(view: &PmuView, words: Words, typed: &str) -> Vec<String> {
    // Of two events that promise different things, only the one that was named is meant.
    let is_meant = |entry: &Entry<'_>| entry.dotted_name() == typed || !entry.row.flags.contains("caveat=same-bits");
    let mut entries: Vec<_> =
        view.entries_where(|own| *own == words).map(|(entry, _)| entry).filter(is_meant).collect();
    if view.is_from(Vendor::Amd) && entries.iter().all(|entry| view.vendor_event(entry.dotted_name()).is_none()) {
        entries.extend(with_all_defined_bits(view, words));
    }
    sort_by_key(&mut entries, |entry| (entry.dotted_name() != typed, entry.row.has("deprecated")));
    entries.iter().map(|entry| entry.dotted_name().to_owned()).collect()
}

/// AMD's tables set all eight bits of a unit mask for "all", where libpfm sets only those that select something.
fn with_all_defined_bits(view: &PmuView, words: Words) -> Option<Entry<'_>> {
    let umask = view.layout().get("umask")?;
    let with_all_bits = |mut words: Words| {
        words[umask.word] |= umask.mask();
        words
    };
    let mut of_event: Vec<_> = view.entries_where(|own| with_all_bits(*own) == with_all_bits(words)).collect();
    let all = of_event.swap_remove(of_event.iter().position(|(_, own)| *own == with_all_bits(words))?).0;
    let defined = of_event.iter().fold(0, |bits, (_, own)| bits | umask.value_in(own));
    (defined != 0 && defined == umask.value_in(&words)).then_some(all)
}
