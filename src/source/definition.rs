//! An event as its source gives it.

use super::note::Note;
use super::vocabulary::Generic;
use crate::bits::{Definition, Words};
use crate::name::UsedParts;
use crate::pmu::PmuView;
use crate::tables::{Caveat, PfmModifiers};

/// Where an event's bits come from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum DefinedBy {
    Generic(Generic),
    Sysfs,
    /// The architecture gives every core the event, and neither sysfs nor perf names it on this one.
    Architecture,
    Vendor,
    Libpfm,
    /// The bits were given as a number.
    #[default]
    Number,
}

/// An event before the user's terms and modifiers.
#[derive(Clone, Debug, Default)]
pub(crate) struct EventDef {
    /// As lspmu prints it, less the PMU.
    pub name: String,
    pub defined_by: DefinedBy,
    pub definition: Definition,
    pub scale: Option<f64>,
    pub unit: Option<String>,
    /// Its value is a level, such as a temperature, and not a running total.
    pub is_level: bool,
    pub default_period: Option<u64>,
    pub notes: Vec<Note>,
    pub obstacle: Option<Obstacle>,
    /// `None` unless it was found by a name of libpfm's.
    pub libpfm_modifiers: Option<PfmModifiers>,
    /// Where the vendor's row with the same bits is among the [PMU's](PmuView::rows), if that is known already.
    pub same_as_row: Option<usize>,
    /// Its name must be printed with libpfm's PMU, because with any other it stands for other bits.
    pub needs_libpfm_prefix: bool,
    /// Its bits are the same whatever fields the PMU has.
    pub needs_no_layout: bool,
}

impl EventDef {
    pub fn raw(name: String, config: u64) -> Self {
        Self::with_words(name, [config, 0, 0, 0, 0])
    }

    pub fn with_words(name: String, words: Words) -> Self {
        Self { name, definition: Definition { words, ..Definition::default() }, ..Self::default() }
    }

    pub fn add_caveats(&mut self, caveats: impl Iterator<Item = Caveat>) {
        for Caveat { sentence, is_uncountable } in caveats {
            if is_uncountable {
                self.obstacle = Some(Obstacle::BeyondDriver(sentence));
            } else {
                self.notes.push(Note::Caveat(sentence));
            }
        }
    }

    pub fn is_generic_of_type(&self, type_id: u32) -> bool {
        matches!(self.defined_by, DefinedBy::Generic(generic) if generic.type_id == type_id)
    }

    /// All that a user should know about its bits. With a view, also what holds for that whole PMU.
    pub fn all_notes(&self, view: Option<&PmuView>) -> Vec<String> {
        let of_pmu = view.filter(|_| !self.needs_no_layout).and_then(Note::for_pmu);
        let mut notes = Vec::with_capacity(self.notes.len() + usize::from(of_pmu.is_some()));
        for note in &self.notes {
            notes.push(note.to_string());
        }
        if let Some(sentence) = of_pmu {
            notes.push(sentence.to_owned());
        }
        if let Some(Obstacle::BeyondDriver(problem)) = &self.obstacle {
            notes.push(Obstacle::beyond_driver(problem));
        }
        notes
    }
}

/// Why an event that has bits cannot be opened as it is.
#[derive(Clone, Debug)]
pub(crate) enum Obstacle {
    /// These fields must be given a value.
    NeedsParameters(Vec<String>),
    /// The driver would drop some of the bits, and so count something else.
    BeyondDriver(String),
    /// The hardware has no such counter, as this sentence says.
    NoSuchCounter(String),
}

impl Obstacle {
    pub fn beyond_driver(problem: &str) -> String {
        Note::BeyondDriver(problem.to_owned()).to_string()
    }

    pub fn asking_for(parameters: &[String]) -> String {
        format!("the event needs a value for `{}`", parameters.join("` and `"))
    }
}

/// An event that was found, and the parts of the name that led to it.
#[derive(Clone)]
pub(crate) struct NameMatch {
    /// Boxed, since it is handed up through many layers.
    pub event: Box<EventDef>,
    pub used: UsedParts,
}

impl NameMatch {
    #[inline]
    pub fn new(event: EventDef, used: UsedParts) -> Self {
        Self { event: Box::new(event), used }
    }
}

impl From<EventDef> for NameMatch {
    /// For an event whose name is a single part.
    fn from(event: EventDef) -> Self {
        Self::new(event, UsedParts::FIRST)
    }
}
