//! What a name says besides which event it is.

use crate::name::{Fault, Hints, Modifiers, NameErrorKind, Parsed, Term};
use crate::pmu::PmuSet;
use crate::source::{Style, fields};

/// The terms and modifiers that the user added to an event's name.
#[derive(Clone)]
pub(crate) struct UserTerms<'a> {
    /// The whole name, which a refusal points at when no one part is at fault.
    pub text: &'a str,
    /// The terms that set the PMU's fields.
    pub fields: Vec<Term<'a>>,
    pub style: Style,
    pub modifiers: Modifiers,
    pub hints: Hints,
}

impl<'a> UserTerms<'a> {
    pub fn none(text: &'a str) -> Self {
        Self { text, fields: Vec::new(), style: Style::Perf, modifiers: Modifiers::default(), hints: Hints::Wanted }
    }

    /// Reads perf's terms and modifier letters.
    pub fn perf(pmus: &PmuSet, text: &'a str, terms: &[Term<'a>], letters: &str) -> Parsed<Self> {
        let mut all = Self::none(text);
        for term in terms {
            if let Some(pmu) = term.value.filter(|value| term.is("cpu") && value.starts_with(char::is_alphabetic)) {
                all.add_cpus_of(pmus, pmu)?;
            } else if !all.modifiers.add_perf_term(term)? {
                all.fields.push(*term);
            }
        }
        all.modifiers.add_perf_letters(letters)?;
        Ok(all)
    }

    /// `cpu=PMU` stands for the CPUs of that PMU.
    fn add_cpus_of(&mut self, pmus: &PmuSet, pmu: &str) -> Parsed<()> {
        let selection = pmus.select(pmu).ok_or_else(|| {
            Fault::quoting(NameErrorKind::UnknownPmu, pmu, "is neither a list of CPUs nor a PMU of this machine")
        })?;
        for view in &selection.views {
            match view.cpus() {
                Some(cpus) => self.modifiers.add_cpus(cpus),
                // The only core PMU is for every CPU.
                None if view.is_core && pmus.core_views().count() == 1 => {}
                None => return Err(Fault::quoting(NameErrorKind::UnknownTerm, pmu, "has no list of CPUs in sysfs")),
            }
        }
        Ok(())
    }

    /// Adds perf's modifier letters.
    pub fn with_letters(&self, letters: &str) -> Parsed<Self> {
        let mut all = self.clone();
        all.modifiers.add_perf_letters(letters)?;
        Ok(all)
    }

    /// Adds the parts of a libpfm-style name that were not its event and unit masks.
    pub fn with_parts<'p>(&self, parts: impl Iterator<Item = &'p Term<'a>>) -> Parsed<Self>
    where
        'a: 'p,
    {
        let mut all = self.clone();
        for part in parts {
            if Modifiers::is_libpfm(part) {
                all.modifiers.add_libpfm(part)?;
            } else {
                all.fields.push(*part);
                all.style = Style::Libpfm;
            }
        }
        Ok(all)
    }

    /// The fields as the end of a libpfm-style name.
    pub fn name_suffix(&self) -> String {
        let mut suffix = String::new();
        for term in &self.fields {
            suffix.extend([":", term.key]);
            suffix.extend(
                term.value.or((!fields::is_raw_umask(term)).then_some("1")).into_iter().flat_map(|value| ["=", value]),
            );
        }
        suffix.make_ascii_lowercase();
        suffix
    }
}
