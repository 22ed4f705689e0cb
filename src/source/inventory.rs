//! Every event of a PMU, once, with libpfm's names for it beside it.
//!
//! The entries are made by the code that resolves names, so a listing and `resolve` cannot differ.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::definition::{DefinedBy, Entry, EventDef, LibpfmName};
use super::kept::Kept;
use super::libpfm::Composition;
use super::listed_name::adopt_listed_name;
use super::order::{PMU_SOURCES, PmuSource};
use super::{disputes, libpfm, sysfs};
use crate::attr::Attr;
use crate::name::{Term, dotted_name};
use crate::pmu::PmuView;
use crate::tables::{PfmEvent, VendorEvent};

impl PmuView {
    /// The PMU's events. They are kept for the next question.
    pub fn inventory(&self) -> &[Entry] {
        Kept::of(self).inventory.get_or_init(|| take_inventory(self))
    }
}

fn take_inventory(view: &PmuView) -> Vec<Entry> {
    let mut entries = Vec::new();
    for source in PMU_SOURCES {
        match source {
            PmuSource::Sysfs => add_sysfs_events(view, &mut entries),
            PmuSource::Vendor => add_vendor_events(view, &mut entries),
            PmuSource::Libpfm => add_libpfm_events(view, &mut entries),
        }
    }
    entries
}

fn new_entry(view: &PmuView, event: EventDef) -> Entry {
    let row = view.vendor_event(&dotted_name(&event.name)).map(|row| row.id);
    Entry { event: Box::new(event), row, libpfm: Vec::new() }
}

fn add_sysfs_events(view: &PmuView, entries: &mut Vec<Entry>) {
    let names = sysfs::names(view).filter(|name| !PmuSource::Sysfs.is_preceded(view, name));
    entries.extend(names.filter_map(|name| sysfs::find(view, name)).map(|event| new_entry(view, event)));
}

fn add_vendor_events(view: &PmuView, entries: &mut Vec<Entry>) {
    entries.reserve(view.sections.iter().map(|section| section.row_count()).sum());
    for row in view.vendor_events() {
        let Ok(event) = disputes::vendor_event(view, &row) else { continue };
        if !PmuSource::Vendor.is_preceded(view, row.name) {
            entries.push(Entry { event: Box::new(event), row: Some(row.id), libpfm: Vec::new() });
        }
    }
}

/// Each of libpfm's names joins the entry with the same name or the same bits, or else makes a new one.
fn add_libpfm_events(view: &PmuView, entries: &mut Vec<Entry>) {
    if view.libpfm().is_empty() {
        return;
    }
    let mut by_name = HashMap::with_capacity(entries.len());
    by_name.extend(entries.iter().enumerate().map(|(index, entry)| (entry.event.name.as_str(), index)));
    let (mut joining, mut added, mut added_by_name) = (Vec::new(), Vec::new(), HashMap::new());
    let mut text = String::new();
    for (pmu, event, umask) in libpfm_names(view) {
        let parts = Parts::of(event, umask);
        let Some(Ok(composition)) = libpfm::compose(view, &view.libpfm()[pmu].table, parts.terms()) else { continue };
        let name = LibpfmName { event, umask, pmu, words: composition.libpfm_words };
        let index_of = |name: &str| by_name.get(name).or_else(|| added_by_name.get(name)).copied();
        if let Some(index) = index_of(parts.spell(':', &mut text)) {
            joining.push((index, name));
            continue;
        }
        let Some(event) = listed_event(view, parts.terms(), &composition) else { continue };
        if let Some(index) = index_of(&event.name) {
            joining.push((index, name));
        } else if makes_an_entry(view, pmu, &event) {
            added_by_name.insert(event.name.clone(), entries.len() + added.len());
            added.push(Entry { libpfm: vec![name], ..new_entry(view, event) });
        }
    }
    entries.append(&mut added);
    for (index, name) in joining {
        entries[index].libpfm.reserve_exact(1);
        entries[index].libpfm.push(name);
    }
}

/// How many events a family has.
///
/// The overview counts the events of every PMU that the machine lacks. Making their entries only to
/// count them was half the instructions of `lspmu list`, so this goes by names where it can.
pub(crate) fn count_family_entries(views: &[Arc<PmuView>]) -> usize {
    match views {
        // Every built-in row encodes for the built-in layout.
        [view] if view.sysfs().is_none() && view.sections.iter().all(|section| section.is_built_in()) => {
            let in_sysfs_only = sysfs::names(view).filter(|name| view.vendor_event(name).is_none()).count();
            let rows: usize = view.sections.iter().map(|section| section.row_count()).sum();
            in_sysfs_only + rows + count_libpfm_entries(view)
        }
        _ => family_entries_once(views).len(),
    }
}

/// How many entries [`add_libpfm_events`] makes.
fn count_libpfm_entries(view: &PmuView) -> usize {
    let (mut names, mut text) = (HashSet::new(), String::new());
    for (pmu, event, umask) in libpfm_names(view) {
        let parts = Parts::of(event, umask);
        if !view.has_event(parts.spell('.', &mut text))
            && let Some(Ok(composition)) = libpfm::compose(view, &view.libpfm()[pmu].table, parts.terms())
            && let Some(event) = listed_event(view, parts.terms(), &composition)
            && makes_an_entry(view, pmu, &event)
            && !view.has_event(&dotted_name(&event.name))
        {
            names.insert(event.name);
        }
    }
    names.len()
}

/// Each of libpfm's events with each of its unit masks, after the index of its PMU.
fn libpfm_names(view: &PmuView) -> impl Iterator<Item = (usize, &'static str, Option<&'static str>)> {
    view.libpfm().iter().enumerate().flat_map(|(index, pmu)| {
        // Where two of libpfm's PMUs have a name, it means what the first says.
        let earlier = &view.libpfm()[..index];
        let events = pmu.table.events().filter(|event| earlier.iter().all(|pmu| pmu.table.get(event.name).is_none()));
        events.flat_map(names_of).map(move |(event, umask)| (index, event, umask))
    })
}

/// An event of libpfm's with one unit mask or none, as the parts of a name.
struct Parts {
    terms: [Term<'static>; 2],
    count: usize,
}

impl Parts {
    fn of(event: &'static str, umask: Option<&'static str>) -> Self {
        Self { terms: [event, umask.unwrap_or_default()].map(Term::word), count: 1 + usize::from(umask.is_some()) }
    }

    fn terms(&self) -> &[Term<'static>] {
        &self.terms[..self.count]
    }

    /// The name in lower case, written over what `text` had.
    fn spell<'t>(&self, separator: char, text: &'t mut String) -> &'t str {
        text.clear();
        text.push_str(self.terms[0].text);
        if let [_, umask] = self.terms() {
            text.push(separator);
            text.push_str(umask.text);
        }
        text.make_ascii_lowercase();
        text
    }
}

/// What libpfm made of `parts`, under the name that its bits are listed by.
fn listed_event(view: &PmuView, parts: &[Term<'_>], composition: &Composition<'_>) -> Option<EventDef> {
    let mut event = disputes::libpfm_event(view, parts, composition).ok()?;
    adopt_listed_name(view, &mut event);
    // No vendor's table has the top-down shares that libpfm calls `TOPDOWN_M`, but sysfs names them.
    let words = event.definition.words;
    if view.is_top_down_share(&Attr::new(None, words)) {
        let mut aliases = sysfs::names(view).filter_map(|name| sysfs::find(view, name));
        return aliases.find(|alias| alias.definition.words == words).or(Some(event));
    }
    Some(event)
}

/// Whether an event of the libpfm PMU with this index gets an entry, if none has its name yet.
fn makes_an_entry(view: &PmuView, pmu: usize, event: &EventDef) -> bool {
    // The architectural events are all that a core with no table has.
    let adds_events = !view.libpfm()[pmu].only_adds_names() || view.is_core && view.sections.is_empty();
    adds_events && event.defined_by == DefinedBy::Libpfm
}

/// The event with each of its unit masks, or alone if it has none. Synonyms come last, so that an
/// entry is named by the real unit mask.
fn names_of(event: &PfmEvent) -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    let umasks = |are_synonyms| event.umasks.iter().filter(move |umask| umask.same_as.is_some() == are_synonyms);
    let alone = event.umasks.is_empty().then_some((event.name, None));
    umasks(false).chain(umasks(true)).map(|umask| (event.name, Some(umask.name))).chain(alone)
}

/// An event of a family of PMUs.
#[derive(Clone)]
pub(crate) struct FamilyEntry<'a> {
    /// The first instance that has the event.
    pub view: Arc<PmuView>,
    pub entry: Cow<'a, Entry>,
    /// How many instances have it.
    pub instances: usize,
}

impl FamilyEntry<'_> {
    /// The vendor's row, or an empty one.
    pub fn row(&self) -> VendorEvent<'_> {
        self.entry.row.and_then(|id| self.view.vendor_row(id)).unwrap_or_default()
    }
}

/// The events of one family's instances, sorted by name.
pub(crate) fn family_entries(views: &[Arc<PmuView>]) -> Vec<FamilyEntry<'_>> {
    merge_instances(views, |view| view.inventory().iter().map(Cow::Borrowed))
}

/// The same, but they are not kept, so that a listing needs room for only one family at a time.
pub(crate) fn family_entries_once(views: &[Arc<PmuView>]) -> Vec<FamilyEntry<'static>> {
    merge_instances(views, |view| {
        let kept = Kept::of(view).inventory.get().cloned();
        kept.unwrap_or_else(|| take_inventory(view)).into_iter().map(Cow::Owned)
    })
}

fn merge_instances<'v, 'e, E>(views: &'v [Arc<PmuView>], entries_of: impl Fn(&'v PmuView) -> E) -> Vec<FamilyEntry<'e>>
where
    E: Iterator<Item = Cow<'e, Entry>>,
{
    // Of instances that have the same events, only the first is read.
    let mut distinct: Vec<(&Arc<PmuView>, usize)> = Vec::new();
    for view in views.iter().filter(|view| view.is_sound()) {
        match distinct.iter_mut().find(|(first, _)| view.has_same_events_as(first)) {
            Some((_, instances)) => *instances += 1,
            None => distinct.push((view, 1)),
        }
    }
    let mut events = Vec::new();
    for (view, instances) in distinct {
        events.extend(entries_of(view).map(|entry| FamilyEntry { view: Arc::clone(view), entry, instances }));
    }
    events.sort_by(|a, b| a.entry.event.name.cmp(&b.entry.event.name));
    events.dedup_by(|next, kept| {
        let is_same = next.entry.event.name == kept.entry.event.name;
        if is_same {
            kept.instances += next.instances;
        }
        is_same
    });
    events
}
