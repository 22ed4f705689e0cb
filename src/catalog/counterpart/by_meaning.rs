//! Pairs events that the data files define as the same thing.

use super::original::cpu_of;
use super::{Counterpart, Likeness, Original};
use crate::catalog::portable::resolve_portable;
use crate::encoding::{Resolved, UserTerms};
use crate::pmu::PmuSet;
use crate::source::{Note, Portable, Rule};

pub(super) fn counterpart(original: &Original, pmus: &PmuSet) -> Option<Counterpart> {
    let definitions = [Portable::all(), Portable::meanings(), Portable::presets()].into_iter().flatten();
    let answers = definitions.filter_map(|definition| {
        let caveat = caveat_of(original, definition)?;
        // Many presets are only loosely matched, and two loose matches make none.
        let is_too_loose = caveat.is_some() && Portable::is_papi_name(definition.name);
        let answer = (!is_too_loose).then(|| by_definition(definition, caveat, cpu_of(&original.view), pmus))?;
        Some((answer, caveat.is_some()))
    });
    let best = answers.min_by_key(|(answer, is_loose)| (answer.likeness, *is_loose, !answer.is_one_event));
    best.map(|(answer, _)| answer)
}

/// `None` unless the definition has a rule that is just this event. Then how the event differs from it, if it does.
fn caveat_of(original: &Original, definition: &Portable) -> Option<Option<&'static str>> {
    let pmu = (!original.view.is_core).then_some(original.view.family.as_str());
    definition.rules_for(&original.core).find_map(|rule| match rule {
        Rule::Measured { formula, caveat, .. } if original.names.iter().any(|name| rule.is_just(name)) => {
            formula.summands().all(|only| only.pmu == pmu).then_some(caveat)
        }
        _ => None,
    })
}

/// `caveat` says how the event of the CPU `cpu` differs from the definition.
fn by_definition(definition: &Portable, caveat: Option<&'static str>, cpu: &str, pmus: &PmuSet) -> Counterpart {
    let here = resolve_portable(pmus, definition, &UserTerms::none("")).unwrap_or_default();
    let subject = match definition.name {
        "" => format!("count {}", definition.description),
        _ => format!("are {}", definition.printed_name()),
    };
    if let Some(reason) = here.why_unmeasurable() {
        return Counterpart::none(match definition.name {
            "" if reason.starts_with("it needs") || reason.contains("no definition") => {
                format!("No event here is known to count {}", definition.description)
            }
            "" => format!("It counts {}, and here {reason}", definition.description),
            _ => format!("It is {}, which cannot be measured here: {reason}", definition.printed_name()),
        });
    }
    let has_own_name = here.is_sum() && !definition.name.is_empty();
    let names = if has_own_name { vec![definition.printed_name()] } else { here.portability().stands_for.clone() };
    let mut answer =
        Counterpart { likeness: Likeness::Same, names, is_one_event: !here.is_sum(), why: format!("Both {subject}") };
    if here.is_sum() && !has_own_name {
        answer = answer.differing(&format!("no one event here does, so work out {}", formula_of(&here)));
    }
    let (there, caveats) =
        (caveat.map(|caveat| Note::Inexact { pmu: None, caveat }.to_string()), &here.portability().caveats);
    if there.as_slice() == caveats {
        answer.why.extend(caveat.map(|caveat| format!(", except that on both {caveat}")));
        return answer;
    }
    let on_original = caveat.map(|caveat| format!("on {cpu} {caveat}"));
    let on_this =
        caveats.iter().map(|caveat| caveat.replacen("not exact: ", "here ", 1).replacen("not exact on", "on", 1));
    on_original.into_iter().chain(on_this).fold(answer, |answer, difference| answer.differing(&difference))
}

fn formula_of(sum: &Resolved) -> String {
    crate::source::written_sum(sum.members().iter().map(|member| (member.weight.unwrap_or(1.0), member.name.as_str())))
}
