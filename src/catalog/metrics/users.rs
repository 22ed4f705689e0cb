//! The metrics that a user defines: as `NAME=FORMULA`, or in a file.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::needs::{Binder, NoFormula, Watching};
use crate::catalog::base::Catalog;
use crate::error::Error;
use crate::metric::{Definition, FormulaText, MetricSet, MetricSource, correct};
use crate::name::{Fault, Hints, NameErrorKind, Parsed, TIMES, suggest};
use crate::tables::MetricFile;
use crate::text::excerpt;

impl Catalog {
    /// Adds the metrics of a file in the JSON of the kernel's tables: a list of objects, each with a `MetricName` and a
    /// `MetricExpr`. They win over any others of their names.
    ///
    /// Fails if a formula cannot be read. One whose events this machine lacks is marked so, as a vendor's is.
    pub fn with_metrics_file(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, file) = (path.as_ref(), MetricFile::read(path.as_ref())?);
        let as_users = |row| Definition { source: MetricSource::User, ..self.imported(&row) };
        let mut definitions: Vec<_> = file.rows().map(as_users).collect();
        correct(&mut definitions);
        let names: HashSet<_> = definitions.iter().map(|definition| definition.name.clone()).collect();
        let is_name = |word: &str| names.contains(word) || self.is_event_or_metric(word);
        for Definition { name, formula, threshold, .. } in &mut definitions {
            for (key, text) in [("MetricExpr", Some(formula)), ("MetricThreshold", threshold.as_mut())] {
                let Some(text) = text else { continue };
                *text = FormulaText::checked(&text.text, &is_name).map_err(|mistake| {
                    Error::invalid(
                        path,
                        format!("the {key} of `{}` cannot be read: {}", excerpt(name), mistake.problem),
                    )
                })?;
            }
        }
        let earlier = self.user_metrics.listed().filter(|earlier| !names.contains(&earlier.name));
        self.user_metrics =
            MetricSet::new(earlier.map(|one| Definition::clone(one)).chain(definitions).collect()).into();
        Ok(self)
    }

    /// The metrics that some of `items` define. A mistake in one is an error.
    pub(super) fn define_all(&self, items: &[&str]) -> Parsed<Vec<Arc<Definition>>> {
        let written: Vec<_> = items.iter().filter_map(|item| as_definition(item)).collect();
        let is_name = |word: &str| written.iter().any(|(name, _)| *name == word) || self.is_event_or_metric(word);
        let mut definitions: Vec<Definition> = Vec::new();
        for &(name, text) in &written {
            if definitions.iter().any(|earlier| earlier.name == name) {
                return Err(Fault::quoting(NameErrorKind::Conflict, name, "has two formulas"));
            }
            misplaced_equals_sign(text).map_or(Ok(()), Err)?;
            let formula = FormulaText::checked(text, &is_name).map_err(|mistake| {
                let problem = format!("the formula of `{}` cannot be read: {}", excerpt(name), mistake.problem);
                Fault::syntax(&text[mistake.span], problem)
            })?;
            let (name, description) = (name.to_owned(), text.to_owned());
            definitions.push(Definition {
                name,
                source: MetricSource::User,
                description,
                formula,
                ..Definition::default()
            });
        }
        let companions = Some(Arc::from(definitions.as_slice()));
        let with_companions = |own| Arc::new(Definition { companions: companions.clone(), ..own });
        let definitions: Vec<_> = definitions.into_iter().map(with_companions).collect();
        for (definition, (_, text)) in definitions.iter().zip(written) {
            let each = self.for_each_core_type(Arc::clone(definition));
            // A formula may be meant for one core type.
            let faults: Option<Vec<_>> = each.iter().map(|own| self.fault_in(own, text)).collect();
            faults.and_then(|faults| faults.into_iter().next()).map_or(Ok(()), Err)?;
        }
        Ok(definitions)
    }

    /// A user's formula comes once for each core type if it uses a metric that does.
    pub(super) fn for_each_core_type(&self, definition: Arc<Definition>) -> Vec<Arc<Definition>> {
        let may_differ =
            definition.source == MetricSource::User && definition.core.is_none() && self.core_views().nth(1).is_some();
        let uses_metric_of_one_type = || {
            let needs =
                Binder::new(self).needs(&definition, Watching::TASKS).into_iter().flat_map(|needs| needs.events);
            needs.filter(|event| event.resolved.is_err()).any(|event| self.is_metric(&event.written))
        };
        if !(may_differ && uses_metric_of_one_type()) {
            return vec![definition];
        }
        let on_core =
            |name: &String| Arc::new(Definition { core: Some(name.clone()), ..Definition::clone(&definition) });
        self.core_views().map(|core| on_core(&core.name)).collect()
    }

    /// A slip in a formula, and not something that the machine lacks. `text` is the formula in the user's input.
    fn fault_in(&self, definition: &Definition, text: &str) -> Option<Box<Fault>> {
        let needs = match Binder::new(self).needs(definition, Watching::TASKS) {
            Err(NoFormula::Faulty(problem)) => {
                return Some(Fault::syntax(
                    text,
                    format!("`{}` cannot be worked out: {problem}", excerpt(&definition.name)),
                ));
            }
            other => other.ok()?,
        };
        needs.events.iter().filter(|event| event.resolved.is_err()).find_map(|event| {
            let span = definition.formula.span_of(&event.written)?;
            // A slip in a name with dashes makes it a difference of its words.
            let as_whole = Some(with_dashed_words(text, span.clone())).filter(|whole| whole.len() > span.len());
            let as_whole = as_whole.and_then(|whole| Some((whole, self.resolve(whole).err()?)));
            let (part, error) = match as_whole.filter(|(_, error)| !error.suggestions.is_empty()) {
                Some(whole) => whole,
                None => (&text[span], self.resolve(&event.written).err()?),
            };
            let is_slip = !matches!(error.kind, NameErrorKind::Tracefs | NameErrorKind::Unsupported);
            let metrics = self.metric_definitions().map(|metric| (metric.name.as_str(), metric.name.clone()));
            let times = TIMES.map(|time| (time, time.to_owned()));
            let is_unknown = error.kind == NameErrorKind::UnknownEvent;
            let message =
                format!("{}{}", error.message, if is_unknown { ". No metric has that name either" } else { "" });
            let suggestions = [suggest::nearest(part, metrics.chain(times)), error.suggestions].concat();
            is_slip.then(|| Fault::new(error.kind, part, message).suggesting(suggestions))
        })
    }

    fn is_event_or_metric(&self, name: &str) -> bool {
        let is_event = self.resolve_in_formula(name, Hints::Unwanted).is_ok();
        is_event || self.is_metric(name)
    }

    fn is_metric(&self, name: &str) -> bool {
        let name = name.strip_prefix("vendor::").unwrap_or(name);
        let has_it = |source| self.metric_set(source).named(name).any(|metric| !metric.is_part);
        [MetricSource::User, MetricSource::BuiltIn, MetricSource::Vendor].into_iter().any(has_it)
    }
}

/// The word at `span`, with those that dashes join to it.
fn with_dashed_words(text: &str, span: Range<usize>) -> &str {
    let is_in_name = |character: char| character.is_ascii_alphanumeric() || "_-:.".contains(character);
    let start = text[..span.start].trim_end_matches(is_in_name).len();
    let end = text.len() - text[span.end..].trim_start_matches(is_in_name).len();
    text[start..end].trim_matches('-')
}

/// The refusal of `>=`, or of an event's terms between slashes.
fn misplaced_equals_sign(formula: &str) -> Option<Box<Fault>> {
    formula.match_indices('=').find_map(|(position, _)| {
        let before_term =
            formula[..position].trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
        let problem = match before_term.bytes().last()? {
            b'/' => {
                "in a formula `/` divides, so write an event's terms between two `@`, as in `cpu@event=0x3c,umask=0@`"
            }
            b'<' | b'>' | b'=' => "a formula compares only with `<` and `>`",
            _ => return None,
        };
        Some(Fault::syntax(&formula[before_term.len() - 1..=position], problem))
    })
}

/// The name and the formula, if `item` is `NAME=FORMULA`.
pub(super) fn as_definition(item: &str) -> Option<(&str, &str)> {
    let (name, formula) = item.split_once('=').map(|(name, formula)| (name.trim(), formula.trim()))?;
    let is_word = name.chars().all(|character| character.is_ascii_alphanumeric() || "_.-".contains(character));
    (is_word && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')).then_some((name, formula))
}

/// Whether a list starts with names, and goes on to define a metric.
pub(in crate::catalog) fn has_definition(list: &str) -> bool {
    items_of(list)
        .take_while(|item| as_definition(item).is_some() || !item.contains(['/', '{']))
        .any(|item| as_definition(item).is_some())
}

/// The items of a comma list. A formula keeps its own commas: in parentheses, between two `@`, or after a backslash.
pub(super) fn items_of(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_among_terms, mut previous) = (0_usize, false, ' ');
    let ends_item = move |character: char| {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '@' => is_among_terms = !is_among_terms,
            _ => {}
        }
        std::mem::replace(&mut previous, character) != '\\' && character == ',' && depth == 0 && !is_among_terms
    };
    list.split(ends_item).map(str::trim)
}
