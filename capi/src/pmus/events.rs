//! The events of each PMU: their names, and their indices.
//!
//! An event here is a name without unit masks. Those that libpfm knows come first, so that finding one of them
//! reads neither sysfs nor the vendor's table.

use std::sync::{Arc, OnceLock};

use lspmu::Attr;
use lspmu::internal::{LibpfmEvent, LibpfmPmu, PmuOutline};

use super::details::Details;
use super::generic::{self, GenericEvent};
use super::numbers::EVENT_BITS;
use super::pmu::{KeptBits, Pmu, Source};
use super::set::Pmus;
use super::traits::{PmuType, Traits};
use crate::error::{Error, Result};
use crate::modifiers::{Interface, Modifier};

/// What stands for every raw code, and for any other event that is given by its bits.
const RAW_EVENT: &str = "r0000";
/// lspmu takes these wherever the driver has such a field, and libpfm only where its table says.
const LIBPFM_FIELDS: [&str; 8] = ["c", "i", "e", "t", "intx", "intxcp", "ldlat", "fe_thres"];

#[derive(Clone, Copy)]
pub struct Event<'p> {
    pub pmus: &'p Pmus,
    pub pmu: &'p Pmu,
    pub(super) position: usize,
}

/// What a name stands for, before its modifiers.
#[derive(Clone, Copy)]
pub struct Bits {
    /// The listed event's index.
    pub event: i32,
    /// The number of the PMU whose rules the modifiers follow.
    pub pmu: u32,
    pub attr: Attr,
    /// The CPU that perf's `cpu=` term names.
    pub cpu_term: Option<u32>,
}

pub fn event_index(pmu_number: u32, position: usize) -> i32 {
    (pmu_number << EVENT_BITS | position as u32) as i32
}

impl Pmus {
    pub fn event_at(&self, index: i32) -> Result<Event<'_>> {
        let index = u32::try_from(index).map_err(|_| Error::Invalid)?;
        let pmu = self.numbered(index >> EVENT_BITS).map_err(|_| Error::Invalid)?;
        self.nth_event(pmu, index as usize % (1 << EVENT_BITS)).ok_or(Error::Invalid)
    }

    pub fn nth_event<'p>(&'p self, pmu: &'p Pmu, position: usize) -> Option<Event<'p>> {
        (position < self.event_count(pmu)).then_some(Event { pmus: self, pmu, position })
    }

    pub fn raw_event(&self) -> Event<'_> {
        Event { pmus: self, pmu: self.raw(), position: 0 }
    }

    pub fn event_count(&self, pmu: &Pmu) -> usize {
        (self.known_count(pmu) + self.further_names(pmu).len()).min(1 << EVENT_BITS)
    }

    /// The event of this name among those that libpfm knows.
    pub fn known_event<'p>(&'p self, pmu: &'p Pmu, name: &str) -> Option<Event<'p>> {
        let position = match table_of(pmu) {
            Some(table) => table.position_of(name),
            None => self.generic_events(pmu).iter().position(|own| own.name.eq_ignore_ascii_case(name)),
        };
        Some(Event { pmus: self, pmu, position: position? })
    }

    pub fn event<'p>(&'p self, pmu: &'p Pmu, name: &str) -> Option<Event<'p>> {
        self.known_event(pmu, name).or_else(|| {
            let position = self.further_names(pmu).iter().position(|own| own.eq_ignore_ascii_case(name))?;
            Some(Event { pmus: self, pmu, position: self.known_count(pmu) + position })
        })
    }

    fn known_count(&self, pmu: &Pmu) -> usize {
        table_of(pmu).map_or_else(|| self.generic_events(pmu).len(), LibpfmPmu::event_count)
    }

    fn generic_events<'p>(&self, pmu: &'p Pmu) -> &'p [GenericEvent] {
        match &pmu.source {
            Source::Generic(events) => events.get_or_init(generic::list),
            _ => &[],
        }
    }

    fn further_names<'p>(&self, pmu: &'p Pmu) -> &'p [String] {
        let of_earlier_instance = || {
            let outline = pmu.outline().filter(|outline| !outline.is_core())?;
            let mut earlier = self.of_machine().take_while(|other| !std::ptr::eq(*other, pmu));
            let alike = earlier.find(|other| other.outline().is_some_and(|other| other.has_same_events_as(outline)))?;
            alike.further_names.get().map(Arc::clone)
        };
        pmu.further_names.get_or_init(|| of_earlier_instance().unwrap_or_else(|| self.find_further_names(pmu).into()))
    }

    fn find_further_names(&self, pmu: &Pmu) -> Vec<String> {
        match &pmu.source {
            Source::Machine { outline, table } if table_of(pmu).is_none() => {
                let shared = table.iter().flat_map(|table| self.shared_names(table));
                shared.chain(machine_names(outline, None)).collect()
            }
            Source::Machine { outline, table } => machine_names(outline, table.as_ref()),
            Source::Table(_) => Vec::new(),
            Source::Generic(_) => {
                let mut systems: Vec<_> = self.tracepoints().iter().map(|name| before(name, ':')).collect();
                systems.dedup();
                systems.into_iter().map(str::to_owned).collect()
            }
            Source::Raw => vec![RAW_EVENT.to_owned()],
            Source::Portable => {
                let is_uncore = pmu.traits().kind == PmuType::Uncore;
                self.portable_names()
                    .iter()
                    .filter(|(_, own)| *own == is_uncore)
                    .map(|(name, _)| (*name).to_owned())
                    .collect()
            }
        }
    }

    /// RAPL's table has every energy counter of any CPU.
    fn shared_names(&self, table: &LibpfmPmu) -> impl Iterator<Item = String> {
        table.event_names().filter(|name| self.catalog.has_energy_counter(name)).map(str::to_owned)
    }

    /// Those that are one event on each core type, or on one other PMU here. The latter come with `true`.
    fn portable_names(&self) -> &[(&'static str, bool)] {
        let listed = |(name, pmus): (_, Vec<PmuOutline>)| {
            let is_uncore = !pmus[0].is_core();
            (pmus.iter().any(|pmu| self.with_outline(pmu).is_some()) && (!is_uncore || pmus.len() == 1))
                .then_some((name, is_uncore))
        };
        self.portable.get_or_init(|| self.catalog.single_portable_events().into_iter().filter_map(listed).collect())
    }
}

/// The table whose events come first.
fn table_of(pmu: &Pmu) -> Option<&LibpfmPmu> {
    match &pmu.source {
        Source::Machine { outline, table } => {
            table.as_ref().filter(|table| !table.is_shared() || outline.is_core() || !outline.is_in_sysfs())
        }
        Source::Table(table) => Some(table),
        _ => None,
    }
}

/// The events of sysfs and the vendor's table that `table` lacks.
fn machine_names(pmu: &PmuOutline, table: Option<&LibpfmPmu>) -> Vec<String> {
    let names =
        pmu.event_names().into_iter().filter(|name| table.is_none_or(|table| table.position_of(name).is_none()));
    // Vendors, and so libpfm, write names in capitals. Drivers do not.
    let has_capitals =
        |name: &str| !name.contains('-') && (pmu.is_core() || table.is_some() || name.starts_with("unc_"));
    let spell = |name: &str| if has_capitals(name) { name.to_ascii_uppercase() } else { name.to_owned() };
    names.map(spell).collect()
}

fn before(name: &str, separator: char) -> &str {
    name.split_once(separator).map_or(name, |(start, _)| start)
}

impl<'p> Event<'p> {
    pub fn index(self) -> i32 {
        event_index(self.pmu.number, self.position)
    }

    pub fn next(self) -> Option<Self> {
        self.pmus.nth_event(self.pmu, self.position + 1)
    }

    pub fn name(self) -> &'p str {
        if let Some(position) = self.position.checked_sub(self.pmus.known_count(self.pmu)) {
            return &self.pmus.further_names(self.pmu)[position];
        }
        match self.in_generic_events() {
            Some(event) => event.name,
            None => table_of(self.pmu).map_or("", |table| table.name_at(self.position)),
        }
    }

    /// The event that this one is another name for, or else itself. An encoding has that one's index.
    pub fn meaning(self) -> Self {
        let same_as = match self.in_generic_events() {
            Some(event) => event.same_as,
            None => self.in_table().and_then(|event| event.same_as()),
        };
        same_as.and_then(|name| self.pmus.known_event(self.pmu, before(name, ':'))).unwrap_or(self)
    }

    /// Whether it is a system of tracepoints, which are its unit masks.
    pub fn is_tracepoint_system(self) -> bool {
        matches!(self.pmu.source, Source::Generic(_)) && self.in_generic_events().is_none()
    }

    pub fn has_unit_mask(self, name: &str) -> bool {
        self.details().unit_masks.iter().any(|mask| mask.name.to_bytes().eq_ignore_ascii_case(name.as_bytes()))
    }

    /// Whether a name has a unit mask of this event that libpfm takes only together with another.
    pub fn has_mask_that_needs_another(self, name: &str) -> bool {
        let is_named = |mask: &str| name.split([':', '.']).any(|part| part.eq_ignore_ascii_case(mask));
        self.in_table()
            .is_some_and(|event| event.unit_masks().any(|mask| mask.needs_group.is_some() && is_named(mask.name)))
    }

    /// Whether `key` is one of libpfm's names for a field, and libpfm does not give this event that field.
    pub fn lacks_field(self, key: &str) -> bool {
        if !LIBPFM_FIELDS.iter().any(|field| field.eq_ignore_ascii_case(key)) || self.pmu.has_shared_table() {
            return false;
        }
        let is_lacking = match self.meaning().in_table() {
            Some(event) => !event.takes(key),
            None => self.in_generic_events().is_some(),
        };
        is_lacking && !self.has_unit_mask(key)
    }

    /// A portable event's modifiers are those of the PMU that counts it, which is not known yet.
    pub fn refuses(self, modifier: Modifier, interface: Interface) -> bool {
        let takes = |traits: Traits| traits.offers(modifier, interface) || traits.only_lists(modifier, interface);
        !matches!(self.pmu.source, Source::Portable) && !takes(self.pmu.traits())
    }

    pub fn details(self) -> &'p Details {
        let slots = || (0..self.pmus.event_count(self.pmu)).map(|_| OnceLock::new()).collect();
        self.pmu.details.get_or_init(slots)[self.position].get_or_init(|| Box::new(self.describe()))
    }

    /// Those of its name with no unit mask, which clients encode again for each thread, mode and period.
    pub fn bits_alone(self) -> &'p KeptBits {
        // The further names may take sysfs to count, so they have a list of their own.
        let known = self.pmus.known_count(self.pmu);
        let (list, position, count) = match self.position.checked_sub(known) {
            None => (0, self.position, known),
            Some(position) => (1, position, self.pmus.further_names(self.pmu).len()),
        };
        &self.pmu.bits[list].get_or_init(|| (0..count).map(|_| OnceLock::new()).collect())[position]
    }

    fn describe(self) -> Details {
        let (catalog, name) = (&self.pmus.catalog, self.name());
        match (&self.pmu.source, self.in_generic_events()) {
            (_, Some(event)) => Details::of_generic(catalog, event),
            (Source::Generic(_), None) => Details::of_tracepoints(catalog, name, self.pmus.tracepoints()),
            (Source::Raw, _) => Details::plain(name, "Any event of the core: r, and then its config in hex", 0),
            (Source::Portable, _) => Details::of_portable(self.pmus, name),
            _ => Details::of_hardware(catalog, self.pmu, name, self.in_table()),
        }
    }

    pub fn in_generic_events(self) -> Option<&'p GenericEvent> {
        self.pmus.generic_events(self.pmu).get(self.position)
    }

    pub fn in_table(self) -> Option<LibpfmEvent<'p>> {
        let table = self.table().filter(|table| self.position < table.event_count())?;
        Some(table.event_at(self.position))
    }

    pub fn table(self) -> Option<&'p LibpfmPmu> {
        table_of(self.pmu)
    }
}
