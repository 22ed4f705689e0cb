//! Carries modifiers and braces over, as far as the PMUs here take them.

use crate::catalog::Catalog;
use crate::catalog::counterpart::{Counterpart, Likeness, is_same_design};
use crate::encoding::{Encoding, Resolved};
use crate::name::{Hints, without_pmu};
use crate::pmu::PmuView;
use crate::vendor::Vendor;

/// The codes of cycles and of retired ops, which AMD's driver hands to IBS when they are to be precise.
const PRECISE_ON_AMD: [u64; 2] = [0x76, 0xc1];

impl Catalog {
    /// `encoding` is the part of `there` that the answer is for.
    pub(super) fn with_modifiers(&self, mut answer: Counterpart, there: &Resolved, encoding: &Encoding) -> Counterpart {
        let here: Vec<_> = answer.names.iter().flat_map(|name| self.encodings_of(name)).collect();
        let source = encoding.view();
        if source.is_some_and(|view| view.is_core) && here.iter().any(|on| on.view().is_some_and(is_uncore)) {
            let has_modifiers = !there.modifiers_after("", encoding).is_empty();
            return if has_modifiers { answer.differing("that PMU takes none of a core's modifiers") } else { answer };
        }
        let can_be_precise = |on: &Encoding| {
            on.view().is_none_or(|view| match view.vendor() {
                _ if source.is_some_and(|source| is_same_design(source, view)) => true,
                Some(Vendor::Amd) => PRECISE_ON_AMD.contains(&on.attr.config),
                Some(Vendor::Intel) | None => true,
                Some(_) => false,
            })
        };
        let mut kept = encoding.clone();
        if kept.attr.precise_ip > 0 && !here.iter().all(can_be_precise) {
            kept.attr.precise_ip = 0;
            answer = answer.differing("it cannot be sampled precisely here, so `p` is dropped");
        }
        answer.names.iter_mut().for_each(|name| *name = there.modifiers_after(name, &kept));
        answer
    }

    /// A group matches as well as its worst member, and the reason is of those that do not match fully.
    pub(super) fn as_group(&self, members: &[(&str, Counterpart)], modifiers: &str) -> Counterpart {
        let likeness = members.iter().map(|(_, member)| member.likeness).max().unwrap_or(Likeness::None);
        let worst = members.iter().filter(|(_, member)| member.likeness == likeness);
        let why = match likeness {
            Likeness::Same => "Each member has its match".to_owned(),
            _ => worst.map(|(name, member)| format!("`{name}`: {}", member.why)).collect::<Vec<_>>().join(". "),
        };
        let mut groups: Vec<(Option<Apart>, Vec<&str>)> = Vec::new();
        for name in members.iter().flat_map(|(_, member)| for_all_core_types(&member.names)) {
            let pmu = self.own_pmu_of(name);
            match groups.iter_mut().find(|(other, _)| *other == pmu) {
                Some((_, names)) => names.push(name),
                None => groups.push((pmu, vec![name])),
            }
        }
        let braced = groups.iter().map(|(pmu, names)| {
            match modifiers.is_empty() || pmu.as_ref().is_some_and(|pmu| !pmu.is_core) {
                true => format!("{{{}}}", names.join(",")),
                false => format!("{{{}}}:{modifiers}", names.join(",")),
            }
        });
        let answer = Counterpart { likeness, names: braced.collect(), is_one_event: false, why };
        match groups.len() > 1 && likeness != Likeness::None {
            true => answer.differing("the group is split, since the kernel takes only one hardware PMU in each"),
            false => answer,
        }
    }

    /// The PMU that keeps an event out of the core's group: an uncore's, or that of one core type of several.
    fn own_pmu_of(&self, name: &str) -> Option<Apart> {
        let encodings = self.encodings_of(name);
        let view = encodings.first()?.view()?;
        let is_one_of_several = view.is_core && self.pmu_set.core_views().count() > encodings.len();
        (is_uncore(view) || is_one_of_several).then(|| Apart { family: view.family.clone(), is_core: view.is_core })
    }

    fn encodings_of(&self, name: &str) -> Vec<Encoding> {
        let resolved = self.resolve_in_formula(name, Hints::Unwanted).unwrap_or_default();
        resolved.events().into_iter().flat_map(|event| event.encodings.clone()).collect()
    }
}

/// A PMU whose events need a group of their own.
#[derive(PartialEq)]
struct Apart {
    family: String,
    is_core: bool,
}

fn is_uncore(view: &PmuView) -> bool {
    view.kind() == crate::pmu::PmuKind::Uncore
}

/// One name with no PMU, if the core types all call the event the same. It stands for a group on each.
fn for_all_core_types(names: &[String]) -> Vec<&str> {
    match names {
        [first, _, ..] if names.iter().all(|name| without_pmu(name) == without_pmu(first)) => vec![without_pmu(first)],
        _ => names.iter().map(String::as_str).collect(),
    }
}
