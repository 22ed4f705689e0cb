//! Turns what a builder was given into events for the kernel, and times that are read from elsewhere.

use super::times::TimeEvent;
use crate::encoding::{Expansion, Resolved, Shape};
use crate::error::Error;
use crate::limits::{NAME_EVENTS, at_most};
use crate::name::{self, Item, Name};
use crate::probe::{Demand, Prober};
use crate::text::excerpt;
use crate::verdict::{Status, Verdict};

/// An event, a group or a list, as the caller gave it.
#[derive(Clone, Debug)]
pub(super) enum Given {
    Text(String),
    Resolved(Box<Resolved>),
}

/// What is to be opened for one name.
pub(super) struct Wanted {
    /// It has no encodings if it is unreadable.
    pub resolved: Resolved,
    /// For what may be a tracepoint, why tracepoints cannot be read.
    pub unreadable: Option<Verdict>,
}

/// A time that was asked for as if it were an event.
pub(super) struct NamedTime {
    /// Its position among the readings.
    pub position: usize,
    pub input: String,
    pub event: TimeEvent,
}

pub(super) struct Names<'a> {
    prober: &'a Prober<'a>,
    demand: Demand,
    expansion: Expansion,
    /// How many readings `events` have.
    quantities: usize,
    pub events: Vec<Wanted>,
    pub times: Vec<NamedTime>,
}

impl<'a> Names<'a> {
    pub fn resolve(all: &[Given], prober: &'a Prober<'a>, demand: Demand) -> Result<Self, Error> {
        let (expansion, events, times) = Default::default();
        let mut names = Self { prober, demand, expansion, quantities: 0, events, times };
        for given in all {
            match given {
                Given::Text(text) => names.add_text(text)?,
                Given::Resolved(resolved) => {
                    check_nesting(resolved)?;
                    names.add_resolved((**resolved).clone())?;
                }
            }
        }
        Ok(names)
    }

    /// How many readings the names so far have.
    pub fn readings(&self) -> usize {
        self.quantities + self.times.len()
    }

    pub fn add_resolved(&mut self, resolved: Resolved) -> Result<(), Error> {
        self.add(Wanted { resolved, unreadable: None })
    }

    fn add_text(&mut self, text: &str) -> Result<(), Error> {
        let items = name::parse(text).unwrap_or_default();
        if !items.iter().any(has_a_time) {
            return self.add(self.named(text, text)?);
        }
        for item in &items {
            match item {
                Item::Event(name) => match TimeEvent::named(name.text) {
                    Some(event) => self.add_time(name, event, 0)?,
                    None => self.add(self.named(name.text, text)?)?,
                },
                Item::Group { members, modifiers, .. } if has_a_time(item) => {
                    self.add_group(members, modifiers, text)?
                }
                Item::Group { text: group, .. } => self.add(self.named(group, text)?)?,
            }
        }
        Ok(())
    }

    /// A time needs no counter, so it leaves its group. Its reading stays where it was written.
    fn add_group(&mut self, members: &[Name<'_>], modifiers: &str, whole: &str) -> Result<(), Error> {
        let (mut events, mut quantities_before) = (Vec::new(), 0);
        for member in members {
            if let Some(event) = TimeEvent::named(member.text) {
                self.add_time(member, event, quantities_before)?;
            } else {
                quantities_before += self.named(member.text, whole)?.resolved.quantities().len();
                events.push(member.text);
            }
        }
        if events.is_empty() {
            return Ok(());
        }
        let colon = if modifiers.is_empty() { "" } else { ":" };
        self.add(self.named(&format!("{{{}}}{colon}{modifiers}", events.join(",")), whole)?)
    }

    /// Resolves `part` of the text `whole`, into which an error points.
    fn named(&self, part: &str, whole: &str) -> Result<Wanted, Error> {
        let mut error = match self.prober.catalog.resolve_with_unmeasurable(part) {
            Ok(resolved) => return Ok(Wanted { resolved, unreadable: None }),
            Err(error) => error,
        };
        match self.prober.explain(part, &error, &self.demand) {
            Some(verdict) if verdict.status != Status::Incomplete => {
                let resolved = Resolved { input: part.to_owned(), name: part.to_owned(), ..Resolved::default() };
                Ok(Wanted { resolved, unreadable: Some(verdict) })
            }
            _ => {
                error.span = match whole.find(part) {
                    Some(start) => start + error.span.start..start + error.span.end,
                    None => 0..whole.len(),
                };
                Err(error.into())
            }
        }
    }

    fn add(&mut self, named: Wanted) -> Result<(), Error> {
        self.expansion.add(&named.resolved).map_err(too_many)?;
        self.quantities += named.resolved.quantities().len();
        self.events.push(named);
        Ok(())
    }

    /// `later_quantities` come before it, and have not been added yet.
    fn add_time(&mut self, name: &Name<'_>, event: TimeEvent, later_quantities: usize) -> Result<(), Error> {
        let position = self.readings() + later_quantities;
        self.times.push(NamedTime { position, input: name.text.to_owned(), event });
        at_most(NAME_EVENTS, self.times.len(), "events").map_err(too_many)
    }
}

fn has_a_time(item: &Item<'_>) -> bool {
    let names = match item {
        Item::Event(name) => std::slice::from_ref(name),
        Item::Group { members, .. } => members,
    };
    names.iter().any(|name| TimeEvent::named(name.text).is_some())
}

fn too_many(excess: String) -> Error {
    Error::Argument(format!("the names stand for {excess}"))
}

/// A caller can put members together in ways that no name can, such as a group within a group.
fn check_nesting(resolved: &Resolved) -> Result<(), Error> {
    let is_single = |event: &Resolved| matches!(event.shape, Shape::Event | Shape::Unmeasurable(_));
    let is_made_of = |whole: &Resolved, is_part: &dyn Fn(&Resolved) -> bool| {
        !whole.members().is_empty() && whole.members().iter().all(is_part)
    };
    let is_quantity = |event: &Resolved| is_single(event) || event.is_sum() && is_made_of(event, &is_single);
    match resolved
        .units()
        .into_iter()
        .find(|unit| !(is_quantity(unit) || unit.is_group() && is_made_of(unit, &is_quantity)))
    {
        Some(unit) => {
            Err(Error::Argument(format!("`{}` is not an event, a sum or a group of those", excerpt(&unit.input))))
        }
        None => Ok(()),
    }
}
