//! The events of libpfm's tables, put together from an event and its unit masks as libpfm does it.

use super::definition::{DefinedBy, EventDef, Obstacle};
use super::fields::{self, Style};
use super::note::Note;
use super::umask_faults::{conflict, named_and_raw_umask, needs_umask, stray_word, unknown_umask};
use crate::bits::{Definition, Words};
use crate::name::{self, Fault, Parsed, Term, UsedParts};
use crate::pmu::PmuView;
use crate::tables::{PfmEvent, PfmTable, Umask, UmaskProblem};
use crate::text::{before, joined};

/// What libpfm makes of an event and its unit masks.
pub(super) struct Composition<'t> {
    pub event: &'t PfmEvent,
    /// Those that were named, or that a name stood for, and then the defaults.
    pub umasks: Vec<&'t Umask>,
    /// The bits, with any filter where the driver reads it.
    pub words: Words,
    /// The bits exactly as libpfm gives them.
    pub libpfm_words: Words,
    /// A modifier that must still be given a value.
    pub needs: Option<&'static str>,
    /// A name in it stood for modifiers too, as `STALL_CYCLES` does for `ALL:c=1:i`.
    pub has_modifiers: bool,
    /// A name in it is only a synonym for others.
    pub has_synonym: bool,
    pub used: UsedParts,
}

impl Composition<'_> {
    /// For an event that was named alone and has one default unit mask, the dotted name with that
    /// unit mask. `None` if naming it would give other bits.
    pub fn name_with_default(&self) -> Option<String> {
        let [umask] = self.umasks[..] else { return None };
        if self.used != UsedParts::FIRST || self.has_synonym {
            return None;
        }
        let named = self.event.compose(&mut vec![umask]).ok()?;
        (named.words == self.libpfm_words).then(|| dotted_name(self.event, umask))
    }
}

/// An event and the unit masks that a name asks for, with synonyms replaced by what they stand for.
struct Request<'t> {
    event: &'t PfmEvent,
    umasks: Vec<&'t Umask>,
    /// The modifiers that synonyms stand for.
    modifiers: Vec<Term<'static>>,
    has_synonym: bool,
}

impl<'t> Request<'t> {
    fn for_event(table: &'t PfmTable, name: &str) -> Option<Self> {
        let named = table.get(name)?;
        let new = |event| Self { event, umasks: Vec::new(), modifiers: Vec::new(), has_synonym: false };
        let Some(same_as) = named.same_as else { return Some(new(named)) };
        // libpfm follows one step only, even where the event that it reaches stands for another.
        let parts = name::parts(same_as).ok()?;
        let mut request = new(table.get(parts[0].text)?);
        request.add_meaning_of_synonym(&parts[1..]);
        Some(request)
    }

    /// False if the event has no such unit mask.
    fn add_umask(&mut self, name: &str) -> bool {
        let Some(umask) = self.event.umask(name) else { return false };
        match umask.same_as {
            Some(same_as) => self.add_meaning_of_synonym(&name::parts(same_as).unwrap_or_default()),
            None if self.umasks.iter().any(|chosen| std::ptr::eq(*chosen, umask)) => {}
            None => self.umasks.push(umask),
        }
        true
    }

    fn add_meaning_of_synonym(&mut self, parts: &[Term<'static>]) {
        self.has_synonym = true;
        for part in parts {
            if !self.add_umask(part.text) {
                self.modifiers.push(*part);
            }
        }
    }

    fn compose(mut self, view: &PmuView, parts: &[Term<'_>], used: UsedParts) -> Parsed<Composition<'t>> {
        let event = self.event;
        if let Some(part) = stray_word(parts, used) {
            return Err(unknown_umask(part, event.name, event.umasks.iter().map(|umask| umask.name)));
        }
        if let Some(fault) = named_and_raw_umask(parts, used) {
            return Err(fault);
        }
        let bits = if has_raw_umask(parts) {
            event.without_umasks()
        } else {
            event.compose(&mut self.umasks).map_err(|problem| explain(&problem, event, parts, used))?
        };
        let mut definition = Definition { words: bits.words, ..Definition::default() };
        if event.unfiltered != 0 && bits.words[1] >> 32 == 0 && !parts.iter().any(|part| sets_filter(event, part)) {
            definition.words[1] |= event.unfiltered;
        }
        if !self.modifiers.is_empty() {
            fields::set(&mut definition, Some(view), event.modifiers, &self.modifiers, Style::Libpfm)?;
        }
        Ok(Composition {
            event,
            umasks: self.umasks,
            words: event.for_driver(definition.words),
            libpfm_words: definition.words,
            needs: bits.needs.filter(|needed| !self.modifiers.iter().any(|modifier| modifier.is(needed))),
            has_modifiers: !self.modifiers.is_empty(),
            has_synonym: self.has_synonym,
            used,
        })
    }
}

/// Whether the part is a modifier that goes in the filter, which is the upper half of config1.
fn sets_filter(event: &PfmEvent, part: &Term<'_>) -> bool {
    event.modifiers.get(part.key).is_some_and(|(field, _)| field.word == 1 && field.mask() >> 32 != 0)
}

fn explain(problem: &UmaskProblem, event: &PfmEvent, parts: &[Term<'_>], used: UsedParts) -> Box<Fault> {
    match *problem {
        UmaskProblem::Conflict(first, second) => {
            let blamed = parts.iter().rfind(|part| part.is(second)).unwrap_or(&parts[0]);
            conflict(blamed.text, first)
        }
        UmaskProblem::NeedsUmask(group) => {
            let choices = event.umasks.iter().filter(|umask| umask.group == group).map(|umask| umask.name);
            needs_umask(parts[0].text, &written_name(parts, used, ":"), choices)
        }
    }
}

pub(super) fn has_raw_umask(parts: &[Term<'_>]) -> bool {
    parts[1..].iter().any(fields::is_raw_umask)
}

/// Reads the parts of a name against a table. `None` if the table has no such event.
pub(super) fn compose<'t>(view: &PmuView, table: &'t PfmTable, parts: &[Term<'_>]) -> Option<Parsed<Composition<'t>>> {
    let mut request = Request::for_event(table, parts[0].text)?;
    let mut used = UsedParts::FIRST;
    for (position, part) in parts.iter().enumerate().skip(1) {
        if request.add_umask(part.text) {
            used.add(position);
        }
    }
    Some(request.compose(view, parts, used))
}

/// What libpfm makes of a vendor event's dotted name, if it knows it.
pub(super) fn counterpart<'v>(view: &'v PmuView, name: &str) -> Option<Composition<'v>> {
    let table = &view.libpfm().first()?.table;
    let mut request = Request::for_event(table, before(name, b'.'))?;
    let parts = name::parts(name).ok()?;
    let mut used = UsedParts::FIRST;
    for (position, part) in parts.iter().enumerate().skip(1) {
        if !request.add_umask(part.text) {
            return None;
        }
        used.add(position);
    }
    request.compose(view, &parts, used).ok()
}

/// The name that the vendor's table would have for an event with a unit mask.
pub(super) fn dotted_name(event: &PfmEvent, umask: &Umask) -> String {
    let mut name = joined([event.name, ".", umask.name]);
    name.make_ascii_lowercase();
    name
}

/// The event and its unit masks as they were written, in lower case.
pub(super) fn written_name(parts: &[Term<'_>], used: UsedParts, separator: &str) -> String {
    let mut name = String::with_capacity(parts.iter().map(|part| part.text.len() + separator.len()).sum());
    for (index, part) in used.used(parts).enumerate() {
        name += if index > 0 { separator } else { "" };
        name += part.text;
    }
    name.make_ascii_lowercase();
    name
}

/// The event as libpfm alone defines it. `name` is dotted.
pub(super) fn define(view: &PmuView, name: &str, composition: &Composition<'_>) -> EventDef {
    // The x86 driver silently drops the bits that it has no field for.
    let loses_bits = view.is_core
        && view.sysfs().is_some()
        && view.layout().get("umask").is_some()
        && view.layout().stray_bits(&composition.words) != [0; 5];
    let parameters = composition.needs.into_iter().map(str::to_owned).collect();
    let mut event = EventDef {
        name: name.replace('.', ":"),
        defined_by: DefinedBy::Libpfm,
        definition: Definition { words: composition.words, parameters, period: 0 },
        obstacle: loses_bits.then(|| Obstacle::BeyondDriver("the PMU has no field for some of its bits".to_owned())),
        libpfm_modifiers: composition.event.modifiers,
        ..EventDef::default()
    };
    if composition.words != composition.libpfm_words {
        event.notes.push(Note::FilterMoved(composition.libpfm_words));
    }
    event.add_caveats(composition.event.caveats(&composition.umasks));
    event
}
