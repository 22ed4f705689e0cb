//! An event as a listing shows it.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;

use super::base::Catalog;
use crate::attr::{TYPE_SOFTWARE, TYPE_TRACEPOINT};
use crate::encoding::{Encoding, Resolved, TargetPmu, encode, field_terms, generic_for_perf};
use crate::name::without_pmu;
use crate::pmu::PmuView;
use crate::source::{DefinedBy, Entry, EventDef, Generic, Tracepoint, sysfs};
use crate::tables::Row;
use crate::text::{Cut, joined};

/// One event, with all that the tables say of it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// `pmu::event[:umask]`.
    pub name: String,
    /// The part of the name before `::`.
    pub pmu: String,
    /// The event without its PMU and unit mask, such as `l2_rqsts`. For a tracepoint it is the subsystem.
    pub base_name: String,
    /// The unit mask's name, such as `miss`, if it has one. For a tracepoint it is the name within the subsystem.
    pub umask: Option<String>,
    /// A spelling that perf accepts.
    pub perf_name: String,
    /// Its other names: libpfm's, and perf's abbreviations.
    pub aliases: Vec<String>,
    /// The table's heading for it, such as `cache`.
    pub topic: Option<String>,
    /// What it counts.
    pub description: String,
    /// Who wrote the description.
    pub description_source: DescriptionSource,
    /// How many PMU instances, or core types, have it.
    pub instances: usize,
    /// For the first instance of each PMU family that has it. A portable event has none if it is a
    /// sum, or cannot be measured.
    pub encodings: Vec<Encoding>,
    /// The fields that must be given a value.
    pub parameters: Vec<String>,
    /// Whether the vendor advises against it.
    pub deprecated: bool,
    /// Whether the vendor has not validated it.
    pub experimental: bool,
    /// The counters that can count it, such as `0-3` or `fixed1`.
    pub counters: Option<String>,
    /// Whether the table says that it can be sampled precisely. Newer Intel tables do not say.
    pub precise: Option<PreciseSupport>,
    /// The vendor's suggested sampling period.
    pub default_period: Option<u64>,
    /// The ids of the vendor's errata that concern it.
    pub errata: Vec<String>,
    /// What the user should know about its bits.
    pub notes: Vec<String>,
    /// For a portable event, the printed names of the events that it is made of on this CPU.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stands_for: Vec<String>,
    /// For a portable event that can be measured, whether it counts just what its description says.
    #[serde(rename = "exact", skip_serializing_if = "Option::is_none")]
    pub is_exact: Option<bool>,
    /// What the prober goes by for a portable event that has no encodings.
    #[serde(skip)]
    pub(crate) without_bits: Option<Box<Resolved>>,
}

/// Where a description comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DescriptionSource {
    /// Derived from the event's name, word by word.
    #[default]
    Derived,
    /// Written for lspmu.
    BuiltIn,
    /// The vendor's text, from an imported table.
    Vendor,
}

/// What a vendor's table says of precise sampling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PreciseSupport {
    /// The event can be sampled precisely.
    Supported,
    /// It counts correctly only when sampled precisely.
    Required,
}

/// How much of an [`Event`] is worked out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// Every member.
    Whole,
    /// Its name, PMU, description, instances and encodings, and whether it is deprecated.
    Line,
}

impl Event {
    /// An event of which only the name is known. `name` is `event[:umask]`.
    pub(super) fn named(pmu: &str, name: &str) -> Self {
        let mut event = Self { name: joined([pmu, "::", name]), pmu: pmu.to_owned(), ..Self::default() };
        event.divide_name();
        event
    }

    fn divide_name(&mut self) {
        let name = &self.name[self.pmu.len() + "::".len()..];
        let (base_name, umask) = name.cut(b':').map_or((name, None), |(base, umask)| (base, Some(umask)));
        (self.base_name, self.umask) = (base_name.to_owned(), umask.map(str::to_owned));
    }

    /// The parts of its name, and perf's and libpfm's names. It has its encoding and its parameters.
    fn add_other_names(&mut self, entry: &Entry<'_>, defined_by: DefinedBy) {
        let (view, dotted) = (entry.view, entry.dotted_name());
        let terms = match defined_by {
            DefinedBy::Sysfs if !self.parameters.is_empty() => {
                format!("{dotted},{}=?", self.parameters.join("=?,")).into()
            }
            DefinedBy::Sysfs | DefinedBy::Vendor => Cow::from(dotted),
            _ => field_terms(&self.encodings[0]).join(",").into(),
        };
        self.perf_name = joined([if self.pmu == view.name { &view.name } else { &view.family }, "/", &terms, "/"]);
        self.aliases = aliases_of(entry);
        self.divide_name();
    }

    fn add_vendors_facts(&mut self, row: &Row<'_>) {
        let unless_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        (self.topic, self.counters) = (unless_empty(row.topic), unless_empty(row.counters));
        self.default_period = (row.period != 0).then_some(row.period);
        for flag in row.flags() {
            match flag {
                ("experimental", _) => self.experimental = true,
                ("errata", ids) => self.errata.extend(ids.split(',').map(str::to_owned)),
                _ => {}
            }
        }
        self.precise = precise_support(row);
    }

    /// What a search looks at. The name comes with and without its PMU, so that `^` works on both.
    #[doc(hidden)]
    pub fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        let bare_name = without_pmu(&self.name);
        let dotted = Some(self.perf_name.as_str()).filter(|name| !name.contains('='));
        let aliases = self.aliases.iter().map(String::as_str);
        [&self.name, bare_name, &self.description].into_iter().chain(dotted).chain(self.topic.as_deref()).chain(aliases)
    }
}

impl Catalog {
    pub(super) fn generic_event(&self, generic: Generic, extent: Extent) -> Event {
        let encoding = |target| encode(&self.pmu_set, target, generic.definition());
        let encodings: Vec<_> = match generic.type_id {
            TYPE_SOFTWARE => vec![encoding(TargetPmu::FixedType(TYPE_SOFTWARE))],
            _ => self.pmu_set.generic_views().into_iter().map(|view| encoding(TargetPmu::View(view))).collect(),
        };
        let mut event = Event {
            name: joined(["perf::", &generic.name()]),
            pmu: "perf".to_owned(),
            description: generic.description(),
            description_source: DescriptionSource::BuiltIn,
            instances: encodings.len(),
            encodings,
            ..Event::default()
        };
        if extent == Extent::Whole {
            event.divide_name();
            event.perf_name = generic_for_perf(generic, &event.encodings);
            event.aliases = generic.perf_names().into_iter().skip(1).chain([generic.libpfm_name()]).collect();
            event.topic = Some(generic.topic().to_owned());
        }
        event
    }

    /// A tracepoint with no encoding yet. Reading its id costs a file, so that waits until it is wanted.
    pub(super) fn tracepoint_event(name: String) -> Event {
        let named = Event::named("tracepoint", &name);
        let (system, point) = name.split_once(':').unwrap_or_default();
        Event {
            topic: Some(system.to_owned()),
            description: format!("Kernel trace: {}", point.replace('_', " ")),
            instances: 1,
            perf_name: name,
            ..named
        }
    }

    pub(super) fn with_tracepoint_encoding(&self, mut event: Event) -> Option<Event> {
        let id = self.machine().tracefs().ok()?.id(&event.perf_name)?;
        let mut encoding =
            encode(&self.pmu_set, TargetPmu::FixedType(TYPE_TRACEPOINT), EventDef::raw(String::new(), id));
        encoding.context.tracepoint = Some(Tracepoint::new(self.machine(), event.perf_name.clone()));
        event.encodings.push(encoding);
        Some(event)
    }

    /// An entry of a PMU's inventory. `prefix` is what to print before `::`. `None` if it cannot be encoded.
    pub(super) fn listed_event(
        &self,
        prefix: &str,
        view: &Arc<PmuView>,
        entry: &Entry<'_>,
        instances: usize,
        extent: Extent,
    ) -> Option<Event> {
        let (definition, row) = (entry.define()?, &entry.row);
        let (description, description_source) = description_of(view, row, entry.dotted_name());
        let mut event = Event {
            name: joined([prefix, "::", &definition.name]),
            pmu: prefix.to_owned(),
            description,
            description_source,
            instances,
            deprecated: row.has("deprecated"),
            ..Event::default()
        };
        let defined_by = definition.defined_by;
        if extent == Extent::Whole {
            event.parameters.clone_from(&definition.definition.parameters);
            // A note that holds for the whole PMU is not repeated for each of its events.
            event.notes = definition.all_notes(None);
        }
        event.encodings = vec![encode(&self.pmu_set, TargetPmu::View(view), definition)];
        if extent == Extent::Whole {
            event.add_other_names(entry, defined_by);
            event.add_vendors_facts(row);
        }
        Some(event)
    }
}

pub(super) fn precise_support(row: &Row<'_>) -> Option<PreciseSupport> {
    row.flags().fold(None, |support, (flag, _)| match flag {
        "precise-only" => Some(PreciseSupport::Required),
        "precise" | "address" => support.or(Some(PreciseSupport::Supported)),
        _ => support,
    })
}

/// libpfm's other names for an entry, sorted.
pub(super) fn aliases_of(entry: &Entry<'_>) -> Vec<String> {
    let mut aliases: Vec<_> = entry.aliases().map(|name| name.text()).collect();
    aliases.sort_unstable();
    aliases.dedup();
    aliases
}

/// `row` is the one of the event's name, or an empty one.
pub(super) fn description_of(view: &PmuView, row: &Row<'_>, dotted_name: &str) -> (String, DescriptionSource) {
    if !row.name.is_empty() {
        return (
            joined(row.description),
            if row.has_vendors_words { DescriptionSource::Vendor } else { DescriptionSource::Derived },
        );
    }
    match sysfs::whole_pmu_description(view).filter(|_| view.alias(dotted_name).is_none()) {
        Some(text) => (text.to_owned(), DescriptionSource::BuiltIn),
        None => (view.glossary().describe(dotted_name), DescriptionSource::Derived),
    }
}
