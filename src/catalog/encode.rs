//! From a found event, and what the user added to its name, to encodings.

use std::sync::Arc;

use super::encoding::{Context, Encoding, Flaw, Resolved};
use super::fields::{self, Style};
use super::found::{Found, Source};
use super::site::Site;
use super::{Catalog, libpfm};
use crate::Attr;
use crate::attr::{TYPE_BREAKPOINT, TYPE_SOFTWARE, TYPE_TRACEPOINT};
use crate::bits::word_index;
use crate::name::{Fault, Modifiers, NameErrorKind, Parsed, Term};

/// What a name says besides which event it is.
#[derive(Clone)]
pub(super) struct Extras<'a> {
    /// The whole name, which takes the blame when no one part can.
    pub text: &'a str,
    pub fields: Vec<Term<'a>>,
    pub style: Style,
    pub modifiers: Modifiers,
}

impl<'a> Extras<'a> {
    pub fn none(text: &'a str) -> Self {
        Self { text, fields: Vec::new(), style: Style::Perf, modifiers: Modifiers::default() }
    }

    pub fn perf(text: &'a str, terms: &[Term<'a>], letters: &str) -> Parsed<Self> {
        let mut extras = Self::none(text);
        for term in terms {
            if !extras.modifiers.add_perf_term(term)? {
                extras.fields.push(*term);
            }
        }
        extras.modifiers.add_perf_letters(letters)?;
        Ok(extras)
    }

    /// Adds the parts of a libpfm-style name that were not its event and unit masks.
    pub fn with_parts<'p>(&self, parts: impl Iterator<Item = &'p Term<'a>>) -> Parsed<Self>
    where
        'a: 'p,
    {
        let mut extras = self.clone();
        for part in parts {
            if Modifiers::is_libpfm(part) {
                extras.modifiers.add_libpfm(part)?;
            } else {
                extras.fields.push(*part);
                extras.style = Style::Libpfm;
            }
        }
        Ok(extras)
    }

    /// The fields as the end of a libpfm-style name.
    fn suffix(&self) -> String {
        let spell = |term: &Term<'_>| match term.value {
            None if !fields::is_raw_umask(term) => format!(":{}=1", term.key),
            None => format!(":{}", term.key),
            Some(value) => format!(":{}={value}", term.key),
        };
        self.fields.iter().map(spell).collect::<String>().to_ascii_lowercase()
    }
}

/// Where an event is counted.
#[derive(Clone, Copy)]
pub(super) enum Home<'a> {
    Site(&'a Arc<Site>),
    /// A PMU whose type is fixed, so that it needs no sysfs.
    Fixed(u32),
}

impl Catalog {
    /// Adds the event's encoding to `resolved`. The first one also gives it its name, less the PMU.
    pub(super) fn add_encoding(
        &self,
        resolved: &mut Resolved,
        home: Home<'_>,
        mut found: Box<Found>,
        extras: &Extras<'_>,
    ) -> Parsed<()> {
        let site = match home {
            Home::Site(site) => Some(&**site),
            Home::Fixed(_) => None,
        };
        match (site, found.source) {
            (Some(site), _) if extras.fields.is_empty() => libpfm::adopt_listed_name(site, &mut found),
            (_, Source::Generic(generic)) if extras.fields.iter().any(|term| word_index(term.key).is_none()) => {
                // A generic event has no fields, but the event that sysfs says it stands for has.
                let alias = |name: &String| site?.alias(name).map(|alias| Found::alias(name, alias));
                if let Some(alias) = generic.perf_names().iter().find_map(alias) {
                    found = alias;
                }
            }
            _ => {}
        }
        if !extras.fields.is_empty() {
            let with_fields = site.filter(|_| !matches!(found.source, Source::Generic(_)));
            fields::set(&mut found.definition, with_fields, found.libpfm_modifiers, &extras.fields, extras.style)?;
            found.name += &extras.suffix();
        }
        if let Some(first) = found.definition.parameters.first() {
            let message = Flaw::asking_for(&found.definition.parameters);
            let example = match extras.text.rsplit_once('/') {
                Some((start, end)) => format!("{start},{first}=N/{end}"),
                None => format!("{}:{first}=N", extras.text),
            };
            return Err(Fault::new(NameErrorKind::NeedsParameter, extras.text, message).suggesting(vec![example]));
        }
        if resolved.encodings.is_empty() {
            resolved.name = std::mem::take(&mut found.name);
            resolved.label.clone_from(&extras.modifiers.label);
            resolved.tool_terms.clone_from(&extras.modifiers.tool_terms);
            resolved.tool_letters.clone_from(&extras.modifiers.tool_letters);
            resolved.add_notes(tool_note(&extras.modifiers));
        }
        match found.take_notes(site) {
            notes if resolved.notes.is_empty() => resolved.notes = notes,
            notes => resolved.add_notes(notes),
        }
        let mut encoding = self.encoding(home, found);
        modify(&mut encoding, &extras.modifiers, true, extras.text)?;
        resolved.encodings.push(encoding);
        Ok(())
    }

    pub(super) fn encoding(&self, home: Home<'_>, found: Box<Found>) -> Encoding {
        let mut words = found.definition.words;
        let (pmu, type_id, site) = match (home, found.source) {
            (Home::Site(site), Source::Generic(generic)) => {
                if site.is_core && self.has_typed_cores() {
                    words[0] |= u64::from(site.type_id().unwrap_or(0)) << 32;
                }
                (site.name.as_str(), Some(generic.type_id), Some(site))
            }
            (Home::Site(site), _) => (site.name.as_str(), site.type_id(), Some(site)),
            (Home::Fixed(type_id), _) => (fixed_pmu_name(type_id), Some(type_id), None),
        };
        let mut attr = Attr::new(type_id, words);
        attr.sample_period = found.definition.period;
        let parameters = found.definition.parameters;
        Encoding {
            pmu: pmu.to_owned(),
            cpus: site.and_then(|site| site.cpus()).cloned(),
            attr,
            scale: found.scale,
            unit: found.unit,
            context: Context {
                site: site.cloned(),
                is_local: self.machine.is_live(),
                flaw: if parameters.is_empty() { found.flaw } else { Some(Flaw::NeedsParameters(parameters)) },
                is_level: found.is_level,
                default_period: found.default_period,
                ..Context::default()
            },
        }
    }
}

pub(super) fn modify(encoding: &mut Encoding, modifiers: &Modifiers, is_leader: bool, text: &str) -> Parsed<()> {
    encoding.context.names_modes |= modifiers.names_modes();
    encoding.context.most_precise |= modifiers.most_precise;
    if let Some(cpus) = &modifiers.cpus {
        (encoding.cpus, encoding.context.names_cpus) = (Some(cpus.clone()), true);
    }
    modifiers.apply(&mut encoding.attr, is_leader, text)
}

pub(super) fn tool_note(modifiers: &Modifiers) -> Option<String> {
    if modifiers.most_precise {
        return Some("`P` asks for the highest precise level that opens, which only a probe can find".to_owned());
    }
    if modifiers.tool_terms.is_empty() && modifiers.tool_letters.is_empty() {
        return None;
    }
    let letters = modifiers.tool_letters.chars().map(String::from);
    let names: Vec<_> = modifiers.tool_terms.iter().cloned().chain(letters).collect();
    Some(format!("`{}` is for perf itself to act on, and is not in this attr", names.join("`, `")))
}

fn fixed_pmu_name(type_id: u32) -> &'static str {
    match type_id {
        TYPE_SOFTWARE => "software",
        TYPE_TRACEPOINT => "tracepoint",
        TYPE_BREAKPOINT => "breakpoint",
        _ => "unknown",
    }
}
