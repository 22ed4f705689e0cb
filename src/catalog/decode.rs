//! From bits back to names.

use std::sync::Arc;

use serde::Serialize;
use tiny_sort::stable::sort_by_key;

use super::base::Catalog;
use super::event::{Extent, aliases_of};
use super::offcore::offcore_note;
use crate::attr::{TYPE_RAW, TYPE_TRACEPOINT};
use crate::bits::{FieldValue, Words};
use crate::encoding::Encoding;
use crate::name::{Fault, NameError, raw_code};
use crate::pmu::{PmuView, families};
use crate::source::{FamilyEntry, Generic, Note, family_entries, misplaced_event_number};
use crate::text::before;

/// The user, kernel, interrupt and enable bits of x86's event select register.
/// Manuals and libpfm's raw output have them; perf_events sets them itself.
const X86_CONTROL_BITS: u64 = 0x53_0000;
const MOST_NEAR_MATCHES: usize = 5;

/// What some bits mean.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Decoded {
    /// The text that was decoded.
    pub input: String,
    /// The PMU that `fields` is for.
    pub pmu: String,
    /// The bits, field by field.
    pub fields: Vec<FieldValue>,
    /// Every event with exactly these bits; failing that, the nearest.
    pub matches: Vec<DecodeMatch>,
    /// What the user should know about the reading.
    pub notes: Vec<String>,
}

/// An event whose bits are the decoded ones, or near them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DecodeMatch {
    /// The event's name.
    pub name: String,
    /// Its other names.
    pub aliases: Vec<String>,
    /// Whether it has exactly these bits.
    pub exact: bool,
    /// The terms that turn it into these bits, such as `cmask=1, inv`.
    pub difference: Option<String>,
}

impl Catalog {
    /// Names the bits of `r01c4`, `0x1c4` or `pmu/terms/`. A bare code is tried on every core type.
    pub fn decode(&self, raw: &str) -> Result<Decoded, NameError> {
        let text = raw.trim();
        let code = text.strip_prefix(['r', 'R']).unwrap_or(text);
        let is_code = !text.contains('/') && raw_code(&format!("r{code}")).is_some();
        let name = if is_code { format!("r{code}") } else { text.to_owned() };
        let resolved = self
            .resolve(&name)
            .map_err(|error| if name == raw { error } else { NameError { span: 0..raw.len(), ..error } })?;
        let Some(first) = resolved.encodings.first() else {
            return Err(Fault::syntax(raw, "decode takes one event at a time").locate(raw));
        };
        let mut encoding = first.clone();
        // On a hybrid CPU that is known only by its id, a code resolves on a PMU that has no fields.
        if is_code && let Some(view) = self.core_views().find(|view| view.type_id() == Some(TYPE_RAW)) {
            encoding.context.view = Some(Arc::clone(view));
        }
        let mut notes = Vec::new();
        let control_bits = encoding.attr.config & X86_CONTROL_BITS;
        let is_x86_code =
            encoding.view().is_some_and(PmuView::is_x86_core) && encoding.attr.generic_hardware().is_none();
        if is_x86_code && control_bits != 0 {
            notes.push(Note::ControlBitsIgnored(control_bits));
            encoding.attr.config &= !X86_CONTROL_BITS;
        }
        let views: Vec<_> = if is_code {
            self.core_views().cloned().collect()
        } else {
            resolved.encodings.iter().filter_map(|encoding| encoding.context.view.clone()).collect()
        };
        if encoding.is_core() && views.iter().all(|view| view.is_core && view.model().is_none()) {
            notes.push(Note::DecodedWithoutTable);
        }
        if let Some(view) = encoding.view().filter(|_| is_x86_code) {
            notes.extend(offcore_note(view, &encoding.attr.words()));
            notes.extend(misplaced_event_number(view, encoding.attr.config).filter(|_| is_code));
        }
        Ok(Decoded {
            input: raw.to_owned(),
            pmu: encoding.family().to_owned(),
            fields: encoding.fields(),
            matches: self.events_with_bits(&encoding, &views, before(before(text, b'/'), b':')),
            notes: notes.iter().map(ToString::to_string).collect(),
        })
    }

    /// The events of `views` with exactly these bits, or else the nearest. Those of another CPU
    /// are printed with `typed_pmu`.
    fn events_with_bits(&self, encoding: &Encoding, views: &[Arc<PmuView>], typed_pmu: &str) -> Vec<DecodeMatch> {
        let exact = |name, aliases| DecodeMatch { name, aliases, exact: true, difference: None };
        if let Some(generic) = Generic::of(&encoding.attr) {
            let event = self.generic_event(generic, Extent::Whole);
            return vec![exact(event.name, event.aliases)];
        }
        if encoding.attr.is(TYPE_TRACEPOINT) {
            let Some(tracepoint) = &encoding.context.tracepoint else { return Vec::new() };
            return vec![exact(format!("tracepoint::{}", tracepoint.name), Vec::new())];
        }
        let words = encoding.attr.words();
        let events: Vec<_> = families(views).flat_map(family_entries).collect();
        let as_match = |listed: &FamilyEntry| {
            let prefix = if listed.view.is_of_other_cpu() { typed_pmu } else { &listed.view.family };
            exact(format!("{prefix}::{}", listed.entry().name()), aliases_of(&listed.entry()))
        };
        let matches: Vec<_> = events.iter().filter(|listed| listed.words() == Some(words)).map(as_match).collect();
        if !matches.is_empty() {
            return matches;
        }
        let mut near: Vec<_> = events.iter().filter_map(|listed| Some((difference(listed, &words)?, listed))).collect();
        let least = near.iter().map(|(difference, _)| difference.distance).min();
        near.retain(|(difference, _)| Some(difference.distance) == least);
        near.truncate(MOST_NEAR_MATCHES);
        let as_near_match = |(difference, listed): (Difference, _)| DecodeMatch {
            exact: false,
            difference: Some(difference.terms),
            ..as_match(listed)
        };
        near.into_iter().map(as_near_match).collect()
    }
}

/// How an event's bits differ from those that are being decoded.
struct Difference {
    distance: u32,
    /// The terms that turn the event into those bits.
    terms: String,
}

/// `None` if the event has another code than `words`.
fn difference(listed: &FamilyEntry, words: &Words) -> Option<Difference> {
    let (layout, own) = (listed.view.layout(), &listed.words()?);
    let code = layout.get("event")?;
    if code.value_in(own) != code.value_in(words) {
        return None;
    }
    let changed: Words = std::array::from_fn(|word| own[word] ^ words[word]);
    let row = listed.entry().row;
    let (mut distance, mut terms) = (0, Vec::new());
    for FieldValue { field, value: flipped } in layout.split(&changed, |field| row.sets(field) || field == "umask") {
        if flipped == 0 {
            continue;
        }
        // Another unit mask makes it nearly another event, so that weighs more than any other field.
        distance += if field.name() == "umask" { 100 + flipped.count_ones() } else { 2 };
        distance += u32::from(field.value_in(own) != 0);
        terms.push(match (field.name(), field.width(), field.value_in(words)) {
            (name, 1, 1) => name.to_owned(),
            (name, _, value) if value < 10 && name != "umask" || ["cmask", "thresh", "ldlat"].contains(&name) => {
                format!("{name}={value}")
            }
            (name, _, value) => format!("{name}={value:#x}"),
        });
    }
    // Terms with values go first, so that a count mask comes before the flags that act on it.
    sort_by_key(&mut terms, |term| !term.contains('='));
    Some(Difference { distance, terms: terms.join(", ") })
}
