//! What stands for one event, and how well.

use serde::Serialize;

/// How well a translation matches. The best is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Likeness {
    /// It counts the same thing.
    Same,
    /// It counts nearly the same, and the reason says what differs.
    Close,
    /// Nothing here counts it.
    None,
}

crate::text::display_as_serialized!(Likeness);

#[derive(Clone, Debug)]
pub(in crate::catalog) struct Counterpart {
    pub likeness: Likeness,
    /// What to count, without modifiers: an event for each core type, the terms of a sum, or a portable name.
    pub names: Vec<String>,
    /// Whether each name is the whole answer on its own PMU.
    pub is_one_event: bool,
    pub why: String,
}

impl Counterpart {
    pub fn none(why: String) -> Self {
        Self { likeness: Likeness::None, names: Vec::new(), is_one_event: false, why }
    }

    /// Makes it `close`, for this reason.
    pub fn differing(self, difference: &str) -> Self {
        Self { likeness: self.likeness.max(Likeness::Close), why: format!("{}; {difference}", self.why), ..self }
    }
}
