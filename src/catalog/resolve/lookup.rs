//! Asks the sources for a name, and encodes what one of them finds.

use std::sync::Arc;

use super::on_pmus::{NamedPmu, encode_matches, find_on_each, given_bits_on_each, of_one_kind};
use super::{numbers, tracepoints};
use crate::attr::TYPE_SOFTWARE;
use crate::catalog::portable;
use crate::catalog::unknown::explain_unknown_umask;
use crate::encoding::{Resolved, TargetPmu, UserTerms};
use crate::name::{self, Glob, Hints, NameErrorKind, Parsed, Term};
use crate::pmu::{PmuSet, PmuView, alike};
use crate::source::order::{self, Source, Spelling};
use crate::source::{EnergyDomain, Generic, NameMatch, Portable, generic_by_parts};

/// One name to look for.
pub(super) struct Lookup<'l, 'a> {
    pub pmus: &'l PmuSet,
    pub spelling: Spelling,
    /// The PMU that the name is limited to.
    pub pmu: Option<NamedPmu<'l>>,
    /// The name, less any PMU.
    pub text: &'a str,
    /// `text` in parts. There is at least one.
    pub parts: &'l [Term<'a>],
    pub terms: &'l UserTerms<'a>,
}

impl Lookup<'_, '_> {
    /// `None` if no source knows the name.
    pub fn run(&self) -> Option<Parsed<Resolved>> {
        self.spelling.ask_sources(|source| match source {
            Source::Generic => self.in_generic_events(),
            Source::Pmus => match self.pmu {
                Some(pmu) => self.on_pmus(alike(&pmu.selection.views)),
                None => self.on_pmus(self.pmus.alike_views()),
            },
            Source::CorePmus => self.on_pmus(self.pmus.core_views().map(std::slice::from_ref)),
            Source::Energy => self.in_energy_counters(),
            Source::Portable => {
                let is_meant = self.spelling == Spelling::AfterPortable || Portable::is_papi_name(self.text);
                is_meant.then(|| portable::by_parts(self.pmus, self.parts, self.terms))
            }
            Source::Tracepoint => tracepoints::resolve(self.pmus, self.spelling, self.text, self.terms),
            Source::RawCode => self.as_raw_code(),
            Source::TypeAndConfig => numbers::type_and_config(self.pmus, self.text, self.terms),
        })
    }

    fn in_generic_events(&self) -> Option<Parsed<Resolved>> {
        let found = match self.spelling {
            Spelling::PerfWord => Ok(Generic::named(self.text)?.definition().into()),
            _ => generic_by_parts(self.parts)?,
        };
        Some(found.and_then(|found| self.encode_generic(found)))
    }

    fn encode_generic(&self, NameMatch { event, used }: NameMatch) -> Parsed<Resolved> {
        let terms = self.terms.with_parts(used.unused(self.parts))?;
        let mut resolved = Resolved::default();
        let mut prefix = "perf::";
        if event.is_generic_of_type(TYPE_SOFTWARE) {
            resolved.add_encoding(self.pmus, TargetPmu::FixedType(TYPE_SOFTWARE), *event, &terms)?;
        } else {
            for view in self.pmus.generic_views() {
                let encoding = resolved.add_encoding(self.pmus, TargetPmu::View(view), (*event).clone(), &terms)?;
                // Setting a field turns a generic event into the core's own.
                if !terms.fields.is_empty() && encoding.attr.generic_hardware().is_none() {
                    prefix = "cpu::";
                }
            }
        }
        resolved.name.insert_str(0, prefix);
        Ok(resolved)
    }

    fn on_pmus<'v>(&self, views: impl Iterator<Item = &'v [Arc<PmuView>]>) -> Option<Parsed<Resolved>> {
        let matches = if self.spelling == Spelling::PerfWord {
            let name = self.text.to_ascii_lowercase();
            find_on_each(views, self.terms.hints == Hints::OnlyMarked, |view| {
                Some(order::by_perf_name(view, &name)?.map(NameMatch::from))
            })?
        } else {
            let libpfm_pmu = self.pmu.and_then(|pmu| pmu.selection.libpfm.as_ref());
            find_on_each(views, self.terms.hints == Hints::OnlyMarked, |view| {
                order::by_parts(view, self.parts, libpfm_pmu, self.terms.hints)
            })?
        };
        let is_chosen_by_glob = self.pmu.is_some_and(|pmu| Glob::has_wildcard(pmu.typed));
        let matches =
            matches.and_then(|matches| if is_chosen_by_glob { Ok(matches) } else { of_one_kind(matches, self.text) });
        let mut answer =
            matches.and_then(|matches| encode_matches(self.pmus, matches, self.pmu, self.parts, self.terms));
        if let (Err(fault), Some(pmu)) = (&mut answer, self.pmu)
            && matches!(fault.kind, NameErrorKind::NeedsUmask | NameErrorKind::UnknownUmask)
            && self.terms.hints == Hints::Wanted
        {
            fault.suggestions.iter_mut().for_each(|name| *name = format!("{}::{name}", pmu.typed));
        }
        if let Err(fault) = &mut answer
            && fault.kind == NameErrorKind::UnknownUmask
            && self.terms.hints == Hints::Wanted
        {
            explain_unknown_umask(self.pmus, fault, self.parts, self.pmu.map(|pmu| pmu.selection));
        }
        Some(answer)
    }

    fn in_energy_counters(&self) -> Option<Parsed<Resolved>> {
        let is_power = |view: &Arc<PmuView>| view.name == "power" && !view.is_of_other_cpu();
        if self.pmu.is_some_and(|pmu| !pmu.selection.views.iter().all(is_power)) {
            return None;
        }
        let (view, event) = EnergyDomain::find(self.pmus, self.parts[0].text)?;
        Some(encode_matches(self.pmus, [(view, event.into())].into(), None, self.parts, self.terms))
    }

    fn as_raw_code(&self) -> Option<Parsed<Resolved>> {
        Some(match self.pmu {
            Some(pmu) => name::raw_code(self.text)?
                .and_then(|code| given_bits_on_each(self.pmus, pmu, self.terms, |view| numbers::raw_event(view, code))),
            None => name::raw_code(self.parts[0].text)?
                .and_then(|code| numbers::raw_code(self.pmus, code, &self.terms.with_parts(self.parts[1..].iter())?)),
        })
    }
}
