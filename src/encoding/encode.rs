//! From an event's definition, and what the user added to its name, to encodings.

use std::sync::Arc;

use super::on_pmu::{Context, Encoding};
use super::resolved::Resolved;
use super::user_terms::UserTerms;
use crate::attr::{Attr, TYPE_BREAKPOINT, TYPE_SOFTWARE, TYPE_TRACEPOINT};
use crate::bits::{Words, word_index};
use crate::name::{Fault, NameErrorKind, Parsed};
use crate::pmu::{PmuSet, PmuView};
use crate::source::{
    DefinedBy, EventDef, Generic, Mapping, Note, Obstacle, adopt_listed_name, fields, modifiers_of, sysfs,
};

/// The PMU that an event is encoded for.
#[derive(Clone, Copy)]
pub(crate) enum TargetPmu<'a> {
    View(&'a Arc<PmuView>),
    /// A PMU whose type number is fixed, so that it needs no sysfs.
    FixedType(u32),
}

impl<'a> TargetPmu<'a> {
    fn view(self) -> Option<&'a PmuView> {
        match self {
            Self::View(view) => Some(view),
            Self::FixedType(_) => None,
        }
    }
}

impl Resolved {
    /// Adds the event's encoding on one PMU. The first one also sets the name, less the PMU.
    pub(crate) fn add_encoding(
        &mut self,
        pmus: &PmuSet,
        target: TargetPmu<'_>,
        mut event: EventDef,
        terms: &UserTerms<'_>,
    ) -> Parsed<&mut Encoding> {
        if !terms.fields.is_empty() {
            event = with_fields_set(event, target.view(), terms)?;
        } else if let Some(view) = target.view() {
            adopt_listed_name(view, &mut event);
        }
        check_parameters(&event, terms.text)?;
        if self.encodings.is_empty() {
            self.has_own_name = event.defined_by != DefinedBy::Number;
            self.name = std::mem::take(&mut event.name);
            if terms.modifiers.has_any_outside_attr() {
                self.label.clone_from(&terms.modifiers.label);
                self.tool_terms.clone_from(&terms.modifiers.tool_terms);
                self.tool_letters.clone_from(&terms.modifiers.tool_letters);
                self.add_notes(Note::for_modifiers(&terms.modifiers));
            }
        }
        match event.all_notes(target.view()) {
            notes if notes.len() == 1 && self.notes.is_empty() => self.notes = notes,
            notes => notes.into_iter().for_each(|note| self.add_sentence(note)),
        }
        if let (DefinedBy::Generic(generic), Some(view)) = (event.defined_by, target.view()) {
            let cores = pmus.cores_behind(view).into_iter();
            let lacking = cores.filter(|core| generic.mapping_on(core) == Mapping::Lacking);
            self.add_notes(lacking.map(|core| Note::GenericUnmapped { pmu: core.name.clone() }));
        }
        let mut encoding = encode(pmus, target, event);
        encoding.apply_modifiers(&terms.modifiers, true, terms.text)?;
        let index = self.encodings.len();
        // Most events have one encoding, and a first push would make room for four.
        self.encodings.reserve_exact(usize::from(index == 0));
        self.encodings.push(encoding);
        Ok(&mut self.encodings[index])
    }
}

fn with_fields_set(mut event: EventDef, view: Option<&PmuView>, terms: &UserTerms<'_>) -> Parsed<EventDef> {
    // A generic event has no fields, but the event that sysfs says it stands for has.
    if let (DefinedBy::Generic(generic), Some(view)) = (event.defined_by, view)
        && terms.fields.iter().any(|term| word_index(term.key).is_none())
        && let Some(alias) = generic.perf_names().iter().find_map(|name| sysfs::find(view, name))
    {
        event = alias;
    }
    let owner_of_fields = if matches!(event.defined_by, DefinedBy::Generic(_)) { None } else { view };
    let modifiers = view.map(|view| modifiers_of(view, &event)).unwrap_or_default();
    fields::set(&mut event.definition, owner_of_fields, &modifiers, &terms.fields, terms.style)?;
    event.name += &terms.name_suffix();
    Ok(event)
}

/// Refuses an event that still needs a value, and shows how to give it in the name `text`.
fn check_parameters(event: &EventDef, text: &str) -> Parsed<()> {
    let Some(first) = event.definition.parameters.first() else { return Ok(()) };
    let example = match text.rsplit_once('/') {
        Some((start, end)) => format!("{start},{first}=N/{end}"),
        None => format!("{text}:{first}=N"),
    };
    let message = Obstacle::asking_for(&event.definition.parameters);
    Err(Fault::new(NameErrorKind::NeedsParameter, text, message).suggesting(vec![example]))
}

/// The event on one PMU, with no modifiers.
pub(crate) fn encode(pmus: &PmuSet, target: TargetPmu<'_>, event: EventDef) -> Encoding {
    let mut words = event.definition.words;
    let (pmu, type_id, view) = match (target, event.defined_by) {
        (TargetPmu::View(view), DefinedBy::Generic(generic)) => {
            let type_id;
            (type_id, words) = generic_on_core(pmus, view, generic, words);
            (view.name.as_str(), type_id, Some(view))
        }
        (TargetPmu::View(view), _) => (view.name.as_str(), view.type_id(), Some(view)),
        (TargetPmu::FixedType(type_id), _) => (fixed_pmu_name(type_id), Some(type_id), None),
    };
    let mut attr = Attr::new(type_id, words);
    attr.sample_period = event.definition.period;
    let parameters = event.definition.parameters;
    let obstacle = if parameters.is_empty() { event.obstacle } else { Some(Obstacle::NeedsParameters(parameters)) };
    Encoding {
        pmu: pmu.to_owned(),
        cpus: view.and_then(|view| view.cpus()).cloned(),
        attr,
        scale: event.scale,
        unit: event.unit,
        probe: None,
        context: Context {
            view: view.cloned(),
            is_local: pmus.machine.is_live(),
            obstacle,
            is_level: event.is_level,
            default_period: event.default_period,
            ..Context::default()
        },
    }
}

/// The type and the words of a generic event. With several core types they say which is meant.
fn generic_on_core(pmus: &PmuSet, view: &PmuView, generic: Generic, mut words: Words) -> (Option<u32>, Words) {
    let is_one_of_several = view.name.starts_with("cpu_") || view.is_core && pmus.core_views().count() > 1;
    // Only sysfs has the type that says which core is meant. With none, the kernel would count on another.
    if is_one_of_several
        && view.type_id().is_none()
        && let Mapping::Bits(own) = generic.mapping_on(view)
    {
        return (None, own);
    }
    if !view.is_core || !pmus.has_typed_cores() {
        return (Some(generic.type_id), words);
    }
    // Before Linux 6.6 Arm's driver refuses a type in config's upper half, so it gets the core's own event.
    if view.is_arm_core()
        && pmus.machine.host().is_some_and(|host| !host.kernel_is_at_least(6, 6))
        && let Mapping::Bits([code, ..]) = generic.mapping_on(view)
    {
        words[0] = code;
        return (view.type_id(), words);
    }
    words[0] |= u64::from(view.type_id().unwrap_or(0)) << 32;
    (Some(generic.type_id), words)
}

fn fixed_pmu_name(type_id: u32) -> &'static str {
    match type_id {
        TYPE_SOFTWARE => "software",
        TYPE_TRACEPOINT => "tracepoint",
        TYPE_BREAKPOINT => "breakpoint",
        _ => "unknown",
    }
}
