//! Resolves a portable event: to one event, to a weighted sum, or to the reason why there is none.

use std::sync::Arc;

use crate::encoding::{Portability, Resolved, Shape, TargetPmu, UserTerms};
use crate::name::{self, Fault, Modifiers, NameErrorKind, Parsed, Term, suggest};
use crate::pmu::{PmuSet, PmuView, Presence, prefer_present};
use crate::source::{Formula, NameMatch, Note, Portable, Rule, Summand, order};

/// `parts` is the name less `portable::`.
pub(super) fn by_parts<'a>(pmus: &PmuSet, parts: &[Term<'a>], terms: &UserTerms<'a>) -> Parsed<Resolved> {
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
    resolve(pmus, event, &terms)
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
        match share_of(pmus, event, core) {
            // What is counted outside the cores is counted once for them all.
            Ok(share) if share.formula.summands().all(|summand| summand.pmu.is_some()) => {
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

    let is_one_event = shares.iter().all(|share| share.formula.as_one_event().is_some());
    let (mut resolved, stands_for) =
        if is_one_event { as_one_event(pmus, &shares, terms)? } else { as_sum(pmus, event, &shares, terms)? };
    resolved.name = name;
    let holds_for_all = gaps.is_empty() && shares.iter().all(|share| share.caveat == shares[0].caveat);
    let left_out_cores = gaps.iter().map(|(pmu, _)| pmu.clone()).collect();
    let notes_of_bits = resolved.notes.len();
    for share in &shares {
        let pmu = (!holds_for_all).then(|| share.core.name.clone());
        resolved.add_notes(share.caveat.map(|caveat| Note::Inexact { pmu, caveat }));
    }
    resolved.add_notes(gaps.into_iter().map(|(pmu, reason)| Note::CoreLeftOut { pmu, reason }));
    let caveats = resolved.notes[notes_of_bits..].to_vec();
    resolved.portable = Some(Portability { exact: caveats.is_empty(), caveats, left_out_cores, stands_for }.into());
    Ok(resolved)
}

/// What one core type adds to a portable event.
struct Share<'p> {
    core: &'p PmuView,
    formula: Formula,
    caveat: Option<&'static str>,
    /// For each term of the formula, its event on each instance of its PMU.
    events: Vec<Vec<Instance>>,
}

/// An event on one PMU, with the parts of the name that found it.
struct Instance {
    view: Arc<PmuView>,
    found: NameMatch,
    parts: Vec<Term<'static>>,
}

impl Instance {
    /// Adds its encoding to `event`, and gives its own printed name.
    fn add_to(&self, event: &mut Resolved, pmus: &PmuSet, terms: &UserTerms<'_>) -> Parsed<String> {
        let terms = terms.with_parts(self.found.used.unused(&self.parts))?;
        event.add_encoding(pmus, TargetPmu::View(&self.view), self.found.event.clone(), &terms)?;
        Ok(format!("{}::{}{}", self.view.family, self.found.event.name, terms.name_suffix()))
    }
}

/// Fails with the reason why this core type cannot measure the event.
fn share_of<'p>(pmus: &PmuSet, event: &Portable, core: &'p Arc<PmuView>) -> Result<Share<'p>, String> {
    match (event.rule_for(core), core.model()) {
        (Some(Rule::Measured { formula, caveat }), _) => {
            let events = formula.summands().map(|summand| instances_of(pmus, summand, core));
            Ok(Share { core, formula, caveat, events: events.collect::<Result<_, _>>()? })
        }
        (Some(Rule::Unmeasurable(reason)), _) => Err(reason.to_owned()),
        (None, Some(model)) => {
            Err(format!("lspmu has no definition of it for the `{}` PMU of {}", core.name, model.name))
        }
        (None, None) => Err("no table knows this CPU, so lspmu has no definition of it".to_owned()),
    }
}

/// Every instance must have the event, since a part would pass for the whole.
fn instances_of(pmus: &PmuSet, summand: Summand, core: &Arc<PmuView>) -> Result<Vec<Instance>, String> {
    let views = match summand.pmu {
        Some(family) => family_views(pmus, family, core),
        None => vec![Arc::clone(core)],
    };
    let on_view = |view: Arc<PmuView>| {
        for parts in summand.names().filter_map(|name| name::parts(name).ok()) {
            if let Some(Ok(found)) = order::by_parts(&view, &parts, None) {
                return Ok(Instance { view, found, parts });
            }
        }
        let is_in_guest = !view.is_core && pmus.machine.is_virtual();
        let (name, place) =
            (summand.names().next().unwrap_or_default(), if is_in_guest { " in this virtual machine" } else { "" });
        Err(format!("it needs `{name}`, which `{}` does not have{place}", view.name))
    };
    views.into_iter().map(on_view).collect()
}

/// A PMU that only sysfs would describe gets a stand-in, so that the prober can say why it is missing.
fn family_views(pmus: &PmuSet, family: &str, core: &PmuView) -> Vec<Arc<PmuView>> {
    let mut views: Vec<_> = pmus.views().iter().filter(|view| view.family == family).cloned().collect();
    prefer_present(&mut views, |view| view);
    if views.is_empty() {
        let presence = if pmus.machine.has_sysfs { Presence::Absent } else { Presence::Assumed };
        views.push(Arc::new(PmuView::new(family, false, presence, core.cpu.clone(), Vec::new())));
    }
    views
}

/// Each core type has an encoding of its own event. The printed names of those come with it.
fn as_one_event(pmus: &PmuSet, shares: &[Share<'_>], terms: &UserTerms<'_>) -> Parsed<(Resolved, Vec<String>)> {
    let (mut event, mut stands_for) = (Resolved::default(), Vec::new());
    for instance in shares.iter().flat_map(|share| &share.events).flatten() {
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
    for (summand, instances) in shares.iter().flat_map(|share| share.formula.summands().zip(&share.events)) {
        let mut member = Resolved { weight: Some(summand.weight), ..Resolved::default() };
        let mut names = Vec::new();
        for instance in instances {
            names.push(instance.add_to(&mut member, pmus, &terms)?);
        }
        // The weight is for the raw count, which sysfs may scale to MiB.
        for encoding in &mut member.encodings {
            (encoding.scale, encoding.unit) = (None, None);
        }
        names.dedup();
        // Each instance of a PMU may have its own name for the event.
        member.name = names.join(",");
        let added_up = if names.len() > 1 { format!("({})", names.join(" + ")) } else { member.name.clone() };
        summands.push((summand.weight, added_up));
        member.input = member.name.clone();
        stands_for.append(&mut names);
        members.push(member);
    }
    let mut sum =
        Resolved { label, shape: Shape::Sum { members, unit: event.unit.map(str::to_owned) }, ..Resolved::default() };
    sum.add_notes([Note::Sum(summands)]);
    Ok((sum, stands_for))
}
