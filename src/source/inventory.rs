//! Every event of a PMU, once, as a view that borrows its row. Nothing is encoded or described until it is asked for.
//!
//! An entry is defined by the code that resolves names, so a listing and `resolve` cannot differ.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashSet;
use tiny_sort::stable::sort_by;

use super::definition::EventDef;
use super::vendor::PlainBits;
use super::{disputes, sysfs, vendor};
use crate::attr::Attr;
use crate::bits::{Field, Words};
use crate::name::{Hints, Term, printed_name};
use crate::pmu::{PmuView, Slot, SlotAlias};
use crate::tables::{LibpfmName, Row};

/// One event of a PMU.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'v> {
    pub view: &'v PmuView,
    slot: &'v Slot,
    /// Empty if only sysfs has the event.
    pub row: Row<'v>,
}

impl Slot {
    fn row(&self) -> Option<usize> {
        self.row.map(|row| row as usize)
    }

    fn alias(&self) -> Option<&str> {
        self.alias.as_ref().map(|alias| alias.name.as_str())
    }

    fn synonyms(&self) -> &[usize] {
        self.alias.as_ref().map_or(&[], |alias| &alias.synonyms)
    }
}

impl PmuView {
    /// Its events, sorted by their dotted names.
    fn slots(&self) -> &[Slot] {
        self.slots.get_or_init(|| self.make_slots())
    }

    fn make_slots(&self) -> Vec<Slot> {
        let rows = self.rows();
        let mut slots: Vec<_> = (0..rows.len() as u32).map(|row| Slot { row: Some(row), alias: None }).collect();
        let mut only_in_sysfs = Vec::new();
        for name in sysfs::names(self) {
            let alias = Some(Box::new(SlotAlias { name: name.to_owned(), synonyms: Vec::new() }));
            match rows.position_of(name) {
                Some(row) => slots[row].alias = alias,
                None => only_in_sysfs.push(Slot { row: None, alias }),
            }
        }
        sort_by(&mut only_in_sysfs, |a, b| a.alias().cmp(&b.alias()));
        only_in_sysfs.dedup_by(|a, b| a.alias() == b.alias());
        slots.append(&mut only_in_sysfs);
        self.give_synonyms_to_sysfs(&mut slots);
        for position in slots.partition_point(|slot| slot.row.is_some())..slots.len() {
            let name = self.name_in(&slots[position]);
            let place = slots[..position].partition_point(|slot| self.name_in(slot) < name);
            slots[place..=position].rotate_right(1);
        }
        slots
    }

    /// An event that only libpfm's table has goes by the name that sysfs has for its bits, where no vendor's table
    /// could name it: on a PMU that has none, and for the top-down shares.
    fn give_synonyms_to_sysfs(&self, slots: &mut Vec<Slot>) {
        let rows = self.rows();
        for position in (0..rows.len()).rev().filter(|&position| rows.is_libpfm_only(position)) {
            let Some(name) = rows.libpfm_names(position).next().filter(|_| slots[position].alias.is_none()) else {
                continue;
            };
            let has_bits = |slot: &Slot| {
                slot.alias()
                    .and_then(|alias| self.alias(alias))
                    .is_some_and(|alias| alias.definition.words == name.words)
            };
            let may_be_in_sysfs = self.sections.is_empty() || self.is_top_down_share(&Attr::new(None, name.words));
            let owner = if may_be_in_sysfs { slots.iter().position(has_bits) } else { None };
            if let Some(alias) = owner.and_then(|owner| slots[owner].alias.as_mut()) {
                alias.synonyms.push(position);
            }
            // The architectural events are all that a core with no table has.
            if owner.is_some()
                || self.libpfm()[name.pmu].only_adds_names() && !(self.is_core && self.sections.is_empty())
            {
                slots.remove(position);
            }
        }
    }

    fn name_in<'v>(&'v self, slot: &'v Slot) -> &'v str {
        slot.alias().or_else(|| Some(self.rows().name(slot.row()?))).unwrap_or_default()
    }

    /// The event at a position of the listing.
    #[inline]
    pub fn entry(&self, position: usize) -> Entry<'_> {
        let slot = &self.slots()[position];
        Entry { view: self, slot, row: slot.row().map(|row| self.rows().get(row)).unwrap_or_default() }
    }

    /// The bits of the event at each position, or `None` if it cannot be encoded. They are kept for the next question.
    fn bits(&self) -> &[Option<Words>] {
        self.bits_of_slots
            .get_or_init(|| (0..self.slots().len()).map(|position| self.entry(position).words()).collect())
    }

    /// The events whose bits `is_wanted` accepts, with those bits.
    pub fn entries_where(&self, is_wanted: impl Fn(&Words) -> bool) -> impl Iterator<Item = (Entry<'_>, Words)> {
        let wanted = self
            .bits()
            .iter()
            .enumerate()
            .filter_map(move |(position, words)| Some((position, words.filter(&is_wanted)?)));
        wanted.map(|(position, words)| (self.entry(position), words))
    }

    /// Each field that a row with bits beyond `config` sets, with the row's value of the field `event`.
    pub fn fields_by_code(&self, event: &Field) -> &HashSet<(u64, String)> {
        self.fields_by_code.get_or_init(|| {
            // Encoding every row would take several times as long.
            let is_upper = |field: &str| {
                !matches!(field, "event" | "umask") && self.layout().get(field).is_none_or(|field| field.word != 0)
            };
            let may_be_wide = |entry: &Entry<'_>| entry.slot.alias.is_some() || entry.row.fields().any(is_upper);
            let mut fields = HashSet::default();
            for entry in (0..self.slots().len()).map(|position| self.entry(position)).filter(may_be_wide) {
                if let Some(words) = entry.words().filter(|words| words[1..] != [0; 4]) {
                    fields.extend(entry.row.terms().map(|(field, _)| (event.value_in(&words), field.to_owned())));
                }
            }
            fields
        })
    }

    /// All that can be encoded.
    pub fn entries(&self) -> impl Iterator<Item = (Entry<'_>, Words)> {
        self.entries_where(|_| true)
    }
}

impl<'v> Entry<'v> {
    /// In lower case, with a dot before a unit mask.
    pub fn dotted_name(&self) -> &'v str {
        self.slot.alias().unwrap_or(self.row.name)
    }

    /// As lspmu prints it, less the PMU.
    pub fn name(&self) -> Cow<'v, str> {
        self.slot.alias().map_or_else(|| printed_name(self.row.name).into(), Cow::from)
    }

    /// Whether the vendor's table has it.
    pub fn is_vendors(&self) -> bool {
        self.slot.row.is_some() && !self.row.is_libpfm_only
    }

    /// Those of libpfm's names that are not just its own.
    pub fn aliases(&self) -> impl Iterator<Item = LibpfmName> + use<'v> {
        let names = (self.row.has_aliases || !self.slot.synonyms().is_empty()).then(|| self.libpfm_names());
        names.into_iter().flatten().filter(|name| name.is_alias)
    }

    pub fn libpfm_names(&self) -> impl Iterator<Item = LibpfmName> + use<'v> {
        let view = self.view;
        let synonyms = self.slot.synonyms().iter().flat_map(|&row| view.rows().libpfm_names(row));
        self.row.libpfm_names().chain(synonyms.map(|name| name.as_alias()))
    }

    /// `None` if its file in sysfs is damaged, or its terms fit no layout.
    pub fn define(&self) -> Option<EventDef> {
        let view = self.view;
        if let Some(event) = self.slot.alias().and_then(|alias| sysfs::find(view, alias)) {
            return Some(event);
        }
        if self.is_vendors() {
            return disputes::vendor_event(view, &self.row).ok();
        }
        let name = self.row.libpfm_names().next()?;
        let (event, umask) = name.parts();
        let parts = [event, umask.unwrap_or_default()].map(Term::word);
        let found = disputes::libpfm_event_by_parts(
            view,
            &view.libpfm()[name.pmu],
            &parts[..1 + usize::from(umask.is_some())],
            Hints::Unwanted,
        )?;
        Some(*found.ok()?.event)
    }

    /// `None` unless the vendor's row alone defines it, and plainly.
    pub fn plain_bits(&self) -> Option<PlainBits> {
        if self.slot.alias.is_none() && self.is_vendors() { vendor::plain_bits(self.view, &self.row) } else { None }
    }

    fn words(&self) -> Option<Words> {
        match self.slot.alias {
            None if self.is_vendors() => Some(vendor::encode(self.view, &self.row).ok()?.0.words),
            _ => Some(self.define()?.definition.words),
        }
    }
}

/// An event of a family of PMUs.
#[derive(Clone)]
pub(crate) struct FamilyEntry {
    /// The first instance that has the event.
    pub view: Arc<PmuView>,
    position: usize,
    /// How many instances have it.
    pub instances: usize,
}

impl FamilyEntry {
    #[inline]
    pub fn entry(&self) -> Entry<'_> {
        self.view.entry(self.position)
    }

    /// The [name and description](crate::tables::Rows::wording) of its row.
    #[inline]
    pub fn wording(&self) -> (&str, [&str; 2], bool) {
        self.view.slots()[self.position].row().map(|row| self.view.rows().wording(row)).unwrap_or_default()
    }

    pub fn words(&self) -> Option<Words> {
        self.view.bits()[self.position]
    }

    fn name(&self) -> &str {
        self.view.name_in(&self.view.slots()[self.position])
    }
}

/// The events of one family's instances, sorted by their dotted names.
pub(crate) fn family_entries(views: &[Arc<PmuView>]) -> Vec<FamilyEntry> {
    merged_entries(&distinct_instances(views))
}

/// The same, less most of those that have none of some lower-case words in any text.
pub(crate) fn family_entries_with(views: &[Arc<PmuView>], words: &[String]) -> Vec<FamilyEntry> {
    let distinct = distinct_instances(views);
    let [(view, instances)] = distinct[..] else { return merged_entries(&distinct) };
    let may_have = view.rows().sift(words);
    if !may_have.contains(&true) && sysfs::names(view).next().is_none() {
        return Vec::new();
    }
    let is_kept = |(_, slot): &(usize, &Slot)| slot.alias.is_some() || slot.row().is_some_and(|row| may_have[row]);
    let kept = view.slots().iter().enumerate().filter(is_kept);
    kept.map(|(position, _)| FamilyEntry { view: Arc::clone(view), position, instances }).collect()
}

/// The first of each set of instances that have the same events, with how many they are.
fn distinct_instances(views: &[Arc<PmuView>]) -> Vec<(&Arc<PmuView>, usize)> {
    let mut distinct: Vec<(&Arc<PmuView>, usize)> = Vec::new();
    for view in views.iter().filter(|view| view.is_sound()) {
        match distinct.iter_mut().find(|(first, _)| view.has_same_events_as(first)) {
            Some((_, instances)) => *instances += 1,
            None => distinct.push((view, 1)),
        }
    }
    distinct
}

fn merged_entries(distinct: &[(&Arc<PmuView>, usize)]) -> Vec<FamilyEntry> {
    let mut events = Vec::new();
    for &(view, instances) in distinct {
        events.extend((0..view.slots().len()).map(|position| FamilyEntry {
            view: Arc::clone(view),
            position,
            instances,
        }));
    }
    if distinct.len() > 1 {
        events.sort_by(|a, b| a.name().cmp(b.name()));
        events.dedup_by(|next, kept| {
            let is_same = next.name() == kept.name();
            kept.instances += if is_same { next.instances } else { 0 };
            is_same
        });
    }
    events
}

/// How many events a family has.
pub(crate) fn count_family_entries(views: &[Arc<PmuView>]) -> usize {
    match views {
        // Every built-in row encodes for the built-in layout.
        [view] if view.sysfs().is_none() && view.model().is_none_or(|model| !model.is_imported) => {
            view.slots.get().map_or_else(|| view.make_slots().len(), Vec::len)
        }
        _ => family_entries(views).iter().filter(|listed| listed.words().is_some()).count(),
    }
}
