//! All that is known of one event.

use serde::Serialize;

use super::base::Catalog;
use super::event::{Event, Extent};
use crate::bits::{FieldValue, Words};
use crate::bits_as_json::hex;
use crate::encoding::{Encoding, Resolved, by_family, fields_of};
use crate::pmu::PmuView;
use crate::source::{Entry, Generic, LIBPFM_FIELDS, Mapping, Portable};
use crate::text::before;

const COMMON_MODIFIERS: [&str; 7] = ["u", "k", "h", "period=N", "freq=N", "pinned", "excl"];
const PRECISE: &str = "precise=N";

/// What [`Catalog::details`] knows of an event on one PMU family.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Details {
    /// The PMU family.
    pub pmu: String,
    /// The listed event, before any terms were added. `None` for bits that were given raw.
    pub event: Option<Event>,
    /// The bits, field by field.
    pub fields: Vec<FieldValue>,
    /// All the unit masks of the event, the chosen one among them.
    pub umasks: Vec<UnitMask>,
    /// The modifiers and terms that the event takes. A number ends in `=N`, and a PMU's flag in `=1`.
    pub modifiers: Vec<String>,
    /// For a generic event, the vendor's events that the driver counts for it, or else their terms.
    /// For a portable event, the events that it is made of.
    pub behind: Vec<String>,
}

/// One of an event's unit masks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct UnitMask {
    /// The part of the name after the event's.
    pub name: String,
    /// The config word of the event with this unit mask.
    #[serde(serialize_with = "hex")]
    pub config: u64,
    /// Whether libpfm takes it when none is given.
    pub default: bool,
    /// Whether libpfm lets it combine with others of its group.
    pub combines: bool,
}

impl Catalog {
    /// The tables' facts about a single event, for each PMU family that has it. A sum has one entry, for `portable`.
    pub fn details(&self, event: &Resolved) -> Vec<Details> {
        match Portable::printed_as(&event.name) {
            Some(portable) => self.portable_details(portable, event),
            None => by_family(&event.encodings).map(|family| self.family_details(&event.name, family)).collect(),
        }
    }

    fn portable_details(&self, portable: &Portable, event: &Resolved) -> Vec<Details> {
        let whole = Details {
            pmu: Portable::PMU.to_owned(),
            event: Some(self.portable_event(portable)),
            fields: Vec::new(),
            umasks: Vec::new(),
            modifiers: Vec::new(),
            behind: event.portability().stands_for.clone(),
        };
        if event.is_sum() {
            return vec![whole];
        }
        let on_family = |encoding: &Encoding| {
            let is_own = |name: &&String| before(name, b':') == encoding.family();
            let modifiers = COMMON_MODIFIERS.into_iter().chain([PRECISE]).filter(|_| encoding.is_core());
            Details {
                pmu: encoding.family().to_owned(),
                fields: encoding.fields(),
                modifiers: modifiers.map(str::to_owned).collect(),
                behind: event.portability().stands_for.iter().filter(is_own).cloned().collect(),
                ..whole.clone()
            }
        };
        by_family(&event.encodings).map(|family| on_family(&family[0])).collect()
    }

    /// `family` has the event's encodings on the instances of one PMU family.
    fn family_details(&self, name: &str, family: &[Encoding]) -> Details {
        let encoding = &family[0];
        let generic = Generic::of(&encoding.attr);
        let mut details = Details {
            pmu: encoding.family().to_owned(),
            event: generic.map(|generic| self.generic_event(generic, Extent::Whole)),
            fields: encoding.fields(),
            umasks: Vec::new(),
            modifiers: COMMON_MODIFIERS.map(str::to_owned).into(),
            behind: Vec::new(),
        };
        match (&encoding.context.tracepoint, &encoding.context.view, generic) {
            (Some(tracepoint), ..) => {
                details.event = self.with_tracepoint_encoding(Self::tracepoint_event(tracepoint.name.clone()));
            }
            (None, Some(view), Some(generic)) => {
                details.modifiers.push(PRECISE.to_owned());
                details.behind = self.cores_behind(view).iter().flat_map(|core| events_behind(core, generic)).collect();
            }
            (None, Some(view), None) => {
                let (prefix, name) = name.split_once("::").unwrap_or((&view.family, name));
                details.event = listed_entry(view, name)
                    .and_then(|entry| self.listed_event(prefix, view, &entry, family.len(), Extent::Whole));
                details.umasks = umasks(view, before(name, b':'));
                details.modifiers = modifiers(view);
            }
            (None, None, _) => {}
        }
        details
    }
}

/// The entry with the longest name that `name` starts with. The rest of `name` is the user's terms.
fn listed_entry<'v>(view: &'v PmuView, name: &str) -> Option<Entry<'v>> {
    let starts_name = |own: &str| name.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'));
    view.entries()
        .map(|(entry, _)| entry)
        .filter(|entry| starts_name(&entry.name()))
        .max_by_key(|entry| entry.dotted_name().len())
}

/// The vendor's names for what the driver counts for a generic event, or else its terms.
fn events_behind(view: &PmuView, generic: Generic) -> Vec<String> {
    let Mapping::Bits(words) = generic.mapping_on(view) else { return Vec::new() };
    let same_bits = view.entries_where(|own| *own == words).filter(|(entry, _)| entry.is_vendors());
    let mut names: Vec<_> = same_bits.map(|(entry, _)| format!("{}::{}", view.family, entry.name())).collect();
    if names.is_empty() {
        let terms: Vec<_> = fields_of(view, &words).iter().map(ToString::to_string).collect();
        names.push(format!("{}/{}/", view.family, terms.join(",")));
    }
    names
}

fn umasks(view: &PmuView, event: &str) -> Vec<UnitMask> {
    let umask = |(entry, words): (Entry<'_>, Words)| {
        let name = entry.name().strip_prefix(event)?.strip_prefix(':')?.to_owned();
        let in_libpfm = entry.libpfm_names().find_map(|alias| {
            let (event, umask) = alias.parts();
            view.libpfm()[alias.pmu].table.get(event)?.umask(umask?)
        });
        Some(UnitMask {
            name,
            config: words[0],
            default: in_libpfm.is_some_and(|umask| umask.default),
            combines: in_libpfm.is_some_and(|umask| !umask.alone),
        })
    };
    view.entries().filter_map(umask).collect()
}

fn modifiers(view: &PmuView) -> Vec<String> {
    let mut modifiers = Vec::new();
    if view.is_core {
        modifiers.extend(COMMON_MODIFIERS.into_iter().chain([PRECISE]).map(str::to_owned));
    }
    for field in view.layout().fields().iter().filter(|field| !["event", "umask"].contains(&field.name())) {
        let value = if field.width() > 1 { "=N" } else { "=1" };
        modifiers.push(format!("{}{value}", field.name()));
        if let Some((in_libpfm, _)) = LIBPFM_FIELDS.iter().rfind(|(_, names)| names.contains(&field.name())) {
            modifiers.push(format!("{in_libpfm}{value}"));
        }
    }
    modifiers
}
