//! An event as one line of a listing shows it.

use serde::{Serialize, Serializer};

use crate::catalog::event::{DescriptionSource, Event};
use crate::source::{FamilyEntry, PlainBits};
use crate::text::Cut;

/// One of [`Catalog::lines`](crate::Catalog::lines). Most only point to their rows, and no [`Event`] is made for them.
pub struct Line(pub(crate) Listed);

pub(crate) enum Listed {
    /// A vendor's event with no more to it than its bits, its name and its description.
    Row(FamilyEntry, PlainBits),
    /// It may have only [a line's members](crate::catalog::event::Extent::Line).
    Brief(Box<Event>),
    Whole(Box<Event>),
}

/// What a [`Line`] says.
#[derive(Debug)]
pub struct LineText<'a> {
    /// As [`Event::pmu`].
    pub pmu: &'a str,
    /// [`Event::name`], in pieces.
    pub name: [&'a str; 5],
    /// [`Event::description`], in pieces.
    pub description: [&'a str; 2],
    /// Whether that was derived from the name.
    pub is_derived: bool,
    /// As [`Event::deprecated`].
    pub deprecated: bool,
    /// As [`Event::instances`].
    pub instances: usize,
}

impl Line {
    /// What it says: for a row, what `Catalog::listed_event` would put in its event.
    pub fn text(&self) -> LineText<'_> {
        match &self.0 {
            Listed::Row(listed, _) => {
                let (pmu, (name, description, has_vendors_words)) = (listed.view.family.as_str(), listed.wording());
                let name = match name.cut(b'.') {
                    Some((event, umask)) => [pmu, "::", event, ":", umask],
                    None => [pmu, "::", name, "", ""],
                };
                let (is_derived, instances) = (!has_vendors_words, listed.instances);
                LineText { pmu, name, description, is_derived, deprecated: false, instances }
            }
            Listed::Brief(event) | Listed::Whole(event) => LineText {
                pmu: &event.pmu,
                name: [&event.name, "", "", "", ""],
                description: [&event.description, ""],
                is_derived: event.description_source == DescriptionSource::Derived,
                deprecated: event.deprecated,
                instances: event.instances,
            },
        }
    }

    /// The event, if it was made whole. It always is where that was asked for, or where the query has a pattern.
    pub fn event(&self) -> Option<&Event> {
        if let Listed::Whole(event) = &self.0 { Some(event) } else { None }
    }

    /// The same, by value.
    pub fn into_event(self) -> Option<Event> {
        if let Listed::Whole(event) = self.0 { Some(*event) } else { None }
    }
}

impl From<Event> for Line {
    fn from(event: Event) -> Self {
        Self(Listed::Whole(Box::new(event)))
    }
}

impl Serialize for Line {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.event().serialize(serializer)
    }
}
