//! The refusals for an event or a unit mask that no source has.

use super::other_cpus::OnOtherCpus;
use crate::machine::Machine;
use crate::name::{Fault, Hints, Modifiers, NameErrorKind, Term, printed_name, suggest};
use crate::pmu::{PmuSet, Selection};
use crate::source::{Generic, Portable, order, split_tracepoint};
use crate::verdict::Facility;

/// The parts of a name that are its event and unit masks.
fn words_of<'a>(parts: &[Term<'a>]) -> Vec<&'a str> {
    let umasks = parts[1..].iter().filter(|part| part.value.is_none() && !Modifiers::is_libpfm(part));
    parts[..1].iter().chain(umasks).map(|part| part.text).collect()
}

/// `text` is the name less any PMU, and `selection` is what that PMU stands for.
pub(crate) fn unknown_event(
    pmus: &PmuSet,
    text: &str,
    parts: &[Term<'_>],
    selection: Option<&Selection>,
    hints: Hints,
) -> Box<Fault> {
    if parts[0].text.is_empty() {
        return Fault::syntax(text, "an event's name is missing");
    }
    let words = words_of(parts);
    let dotted = words.join(".").to_ascii_lowercase();
    let blamed = if words.len() == 1 { words[0] } else { text };
    let refuse = |problem: &str, suggestions| {
        Fault::quoting(NameErrorKind::UnknownEvent, blamed, problem).suggesting(suggestions)
    };
    let view = selection.map(|selection| &selection.views[0]);
    let problem = match view {
        Some(view) => format!("is not an event of the `{}` PMU", view.family),
        None => "is not an event of this machine".to_owned(),
    };
    if let Some(facility) = Facility::behind_alias(&dotted).filter(|&facility| pmus.is_hidden(facility))
        && view.is_none_or(|view| view.is_core)
    {
        // A general counter can count the slots too.
        let in_its_place = if dotted == "slots" { same_name_on_any_pmu(pmus, "topdown.slots_p") } else { Vec::new() };
        return refuse(&format!("needs {}", facility.as_lacking()), in_its_place);
    }
    if hints != Hints::Wanted {
        return refuse(&problem, Vec::new());
    }
    let on_other_pmus = same_name_on_any_pmu(pmus, &dotted);
    if !on_other_pmus.is_empty() {
        return refuse(&problem, on_other_pmus);
    }
    if let Some(others) = OnOtherCpus::find(pmus, &words, selection) {
        return refuse(&format!("{problem}. {}", others.sentence()), others.suggestions());
    }
    let mut suggestions = near_events(pmus, &dotted, selection);
    match view {
        Some(view) if view.sysfs().is_none() && suggestions.is_empty() => {
            let lack = if pmus.machine.has_sysfs { "has no such PMU" } else { "is known only by its CPU id" };
            let problem = format!(
                "is not in lspmu's tables for the `{}` PMU, and sysfs cannot name it, since this machine {lack}",
                view.family
            );
            return refuse(&problem, suggestions);
        }
        None if suggestions.is_empty() => suggestions = near_tracepoints(&pmus.machine, text),
        _ => {}
    }
    refuse(&problem, suggestions)
}

/// If other CPUs have the unit mask that `fault` refuses, says so in place of guessing at a typing slip.
pub(crate) fn explain_unknown_umask(
    pmus: &PmuSet,
    fault: &mut Fault,
    parts: &[Term<'_>],
    selection: Option<&Selection>,
) {
    let words = words_of(parts);
    let on_other_pmus = same_name_on_any_pmu(pmus, &words.join(".").to_ascii_lowercase());
    if !on_other_pmus.is_empty() {
        fault.suggestions = on_other_pmus;
    } else if let Some(others) = OnOtherCpus::find(pmus, &words, selection) {
        fault.message += &format!(" here. {}", others.sentence());
        fault.suggestions = others.suggestions();
    }
}

/// The printed names of the machine's events that are spelled as `dotted` is, whatever their PMU.
fn same_name_on_any_pmu(pmus: &PmuSet, dotted: &str) -> Vec<String> {
    let views = pmus.views().iter().filter(|view| matches!(order::by_perf_name(view, dotted), Some(Ok(_))));
    let mut names: Vec<_> = views.map(|view| format!("{}::{}", view.family, printed_name(dotted))).collect();
    names.dedup();
    // Arm's `cpu_cycles` is the generic `cpu-cycles`.
    let generic = Generic::named(&dotted.replace('_', "-"));
    names.extend(generic.map(|generic| format!("perf::{}", generic.name())));
    names.extend(Portable::named(dotted).map(Portable::printed_name));
    names
}

/// The printed names of the events that have a name near `dotted`.
fn near_events(pmus: &PmuSet, dotted: &str, selection: Option<&Selection>) -> Vec<String> {
    let mut candidates = Vec::new();
    if selection.is_none_or(|selection| selection.views[0].is_core) {
        for generic in Generic::all() {
            let names = generic.perf_names().into_iter().chain([generic.libpfm_name()]);
            candidates.extend(names.map(|name| (name, ("perf", generic.name()))));
        }
    }
    let views = selection.map_or(pmus.views(), |selection| &selection.views);
    for view in views.chunk_by(|a, b| a.family == b.family).map(|family| &family[0]) {
        let prefix = selection.and_then(|selection| selection.prefix.as_deref()).unwrap_or(&view.family);
        for (entry, _) in view.entries() {
            let printed = entry.name().into_owned();
            let names = [printed.clone()].into_iter().chain(entry.libpfm_names().map(|name| name.text()));
            candidates.extend(names.map(|name| (name, (prefix, printed.clone()))));
        }
    }
    let near = suggest::nearest(dotted, candidates.into_iter());
    near.into_iter().map(|(prefix, name)| format!("{prefix}::{name}")).collect()
}

fn near_tracepoints(machine: &Machine, text: &str) -> Vec<String> {
    let Some((name, _)) = split_tracepoint(text) else { return Vec::new() };
    let Ok(tracefs) = machine.tracefs() else { return Vec::new() };
    suggest::nearest(name, tracefs.names().into_iter().map(|name| (name.clone(), format!("tracepoint::{name}"))))
}

/// Between slashes a lone word may have been meant as an event, or as a flag such as `inv`.
pub(crate) fn unknown_event_or_term(
    pmus: &PmuSet,
    word: &str,
    parts: &[Term<'_>],
    selection: &Selection,
    is_among_terms: bool,
) -> Box<Fault> {
    let as_event = unknown_event(pmus, word, parts, Some(selection), Hints::Wanted);
    let view = &selection.views[0];
    let fields = view.layout().fields().iter().map(|field| (field.name(), field.name().to_owned()));
    let near_fields = suggest::nearest(word, fields);
    let signs_of_a_term = [is_among_terms, !near_fields.is_empty(), as_event.suggestions.is_empty()];
    if signs_of_a_term.into_iter().filter(|&sign| sign).count() < 2 {
        return as_event;
    }
    let problem = format_args!("is not a term or an event of the `{}` PMU", view.family);
    Fault::quoting(NameErrorKind::UnknownTerm, word, problem).suggesting(near_fields)
}
