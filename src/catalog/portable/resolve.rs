//! Resolves a portable event: to one event, to a weighted sum, or to the reason why there is none.

use std::sync::Arc;

use super::shares::{Member, Share};
use crate::encoding::{Portability, Resolved, Shape, UserTerms};
use crate::name::{self, Fault, Modifiers, NameErrorKind, Parsed, Term, suggest};
use crate::pmu::{PmuSet, PmuView};
use crate::source::{Note, Portable};

/// `parts` is the name less `portable::`.
pub(in crate::catalog) fn by_parts<'a>(pmus: &PmuSet, parts: &[Term<'a>], terms: &UserTerms<'a>) -> Parsed<Resolved> {
    let event = Portable::named(parts[0].text).ok_or_else(|| unknown(parts[0].text))?;
    let mut terms = terms.clone();
    for part in &parts[1..] {
        terms = if !Modifiers::is_libpfm(part) && name::is_perf_modifiers(part.text) {
            terms.with_letters(part.text)?
        } else {
            terms.with_parts([part].into_iter())?
        };
    }
    if let Some(field) = terms.fields.first() {
        let problem = "is not a modifier that a portable event takes: its unit masks and fields differ by CPU";
        return Err(Fault::quoting(NameErrorKind::UnknownTerm, field.text, problem));
    }
    let mut resolved = resolve(pmus, event, &terms)?;
    if Portable::is_papi_name(parts[0].text) && resolved.why_unmeasurable().is_none() {
        resolved.add_notes(pmus.core_views().filter_map(|core| event.papi_choice_on(core)).map(Note::PapiDiffers));
    }
    Ok(resolved)
}

fn unknown(typed: &str) -> Box<Fault> {
    let refuse = |problem: &str| Fault::quoting(NameErrorKind::UnknownEvent, typed, problem);
    let closest: Vec<_> = Portable::near(typed).map(Portable::printed_name).collect();
    if !closest.is_empty() {
        let closest = closest.join("` or `");
        return refuse(&format!(
            "is not a portable event. The closest in meaning, though not the same, is `{closest}`"
        ));
    }
    // One letter turns a preset into another, so they are never offered for a slip.
    if Portable::is_papi_name(typed) {
        return refuse("is not one of PAPI's presets; `lspmu list PAPI` shows them");
    }

    let names = Portable::all().iter().map(|event| (event.name, event.printed_name()));
    refuse("is not a portable event; `lspmu list portable` shows them").suggesting(suggest::nearest(typed, names))
}

/// Where the CPU cannot measure it, the result has only a name and the reason.
pub(in crate::catalog) fn resolve(pmus: &PmuSet, event: &Portable, terms: &UserTerms<'_>) -> Parsed<Resolved> {
    resolve_on_cores(pmus, &pmus.cores_or_stand_in(), event, terms)
}

/// The same, as if the CPU had only these core types.
pub(in crate::catalog) fn resolve_on_cores(
    pmus: &PmuSet,
    cores: &[&Arc<PmuView>],
    event: &Portable,
    terms: &UserTerms<'_>,
) -> Parsed<Resolved> {
    let (mut shares, mut gaps) = (Vec::new(), Vec::new());
    for &core in cores {
        match Share::of(pmus, event, core) {
            Ok(share) if share.is_outside_cores() => {
                (shares, gaps) = (vec![share], Vec::new());
                break;
            }
            Ok(share) => shares.push(share),
            Err(reason) => gaps.push((core.name.clone(), reason)),
        }
    }
    let name = event.printed_name();
    if shares.is_empty() {
        let mut reasons: Vec<_> = gaps.into_iter().map(|(_, reason)| reason).collect();
        reasons.dedup();
        return Ok(Resolved { name, shape: Shape::Unmeasurable(reasons.join("; ")), ..Resolved::default() });
    }

    let is_one_event = shares.iter().all(|share| share.is_one_event);
    let (mut resolved, stands_for) =
        if is_one_event { as_one_event(pmus, &shares, terms)? } else { as_sum(pmus, event, &shares, terms)? };
    resolved.name = name;
    let holds_for_all = gaps.is_empty() && shares.iter().all(|share| share.caveats == shares[0].caveats);
    let left_out_cores = gaps.iter().map(|(pmu, _)| pmu.clone()).collect();
    let notes_of_bits = resolved.notes.len();
    for share in &shares {
        let pmu = (!holds_for_all).then(|| share.core.name.clone());
        resolved.add_notes(share.caveats.iter().map(|caveat| Note::Inexact { pmu: pmu.clone(), caveat }));
    }
    resolved.add_notes(gaps.into_iter().map(|(pmu, reason)| Note::CoreLeftOut { pmu, reason }));
    let caveats = resolved.notes[notes_of_bits..].to_vec();
    resolved.portable = Some(Portability { exact: caveats.is_empty(), caveats, left_out_cores, stands_for }.into());
    Ok(resolved)
}

/// Each core type has an encoding of its own event. The printed names of those come with it.
fn as_one_event(pmus: &PmuSet, shares: &[Share<'_>], terms: &UserTerms<'_>) -> Parsed<(Resolved, Vec<String>)> {
    let (mut event, mut stands_for) = (Resolved::default(), Vec::new());
    for instance in shares.iter().flat_map(|share| &share.members).flat_map(|member| &member.instances) {
        let name = instance.add_to(&mut event, pmus, terms)?;
        if !stands_for.contains(&name) {
            stands_for.push(name);
        }
    }
    Ok((event, stands_for))
}

fn as_sum(
    pmus: &PmuSet,
    event: &Portable,
    shares: &[Share<'_>],
    terms: &UserTerms<'_>,
) -> Parsed<(Resolved, Vec<String>)> {
    let mut terms = terms.clone();
    let label = terms.modifiers.label.take();
    let (mut members, mut summands, mut stands_for) = (Vec::new(), Vec::new(), Vec::new());
    for Member { summand, instances } in shares.iter().flat_map(|share| &share.members).flat_map(Member::on_each_chip) {
        let mut member = Resolved::default();
        let mut names = Vec::new();
        for instance in &instances {
            names.push(instance.add_to(&mut member, pmus, &terms)?);
        }
        // The weight is for the count, which sysfs may turn into MiB. A scale with no unit is part of the count.
        let unitless = member.encodings.first().filter(|first| first.unit.as_deref().is_none_or(str::is_empty));
        let weight = summand.weight * unitless.and_then(|first| first.scale).unwrap_or(1.0);
        member.weight = Some(weight);
        for encoding in &mut member.encodings {
            (encoding.scale, encoding.unit) = (None, None);
        }
        names.dedup();
        // Each instance of a PMU may have its own name for the event.
        member.name = names.join(",");
        let added_up = if names.len() > 1 { format!("({})", names.join(" + ")) } else { member.name.clone() };
        summands.push((weight, added_up));
        member.input = member.name.clone();
        stands_for.append(&mut names);
        members.push(member);
    }
    let mut sum =
        Resolved { label, shape: Shape::Sum { members, unit: event.unit.map(str::to_owned) }, ..Resolved::default() };
    sum.add_notes([Note::Sum(summands)]);
    Ok((sum, stands_for))
}
