//! What a name resolves to.

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use super::on_pmu::{Encoding, one_per_family};
use crate::attr::Attr;
use crate::cpu_list::CpuList;
use crate::source::Note;

/// A name's meaning.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Resolved {
    /// The text that was resolved.
    pub input: String,
    /// The event's own name, without modifiers such as `u` that only say how to count it.
    pub name: String,
    /// What perf's `name=` term calls it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// What the user should know about these bits, such as that libpfm gives others.
    pub notes: Vec<String>,
    /// For a single event, one for each PMU instance that has it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub encodings: Vec<Encoding>,
    /// Whether it is a single event, or made of others.
    #[serde(flatten)]
    pub shape: Shape,
    /// For a member of a sum, what its raw count is multiplied by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    #[serde(flatten)]
    pub(crate) portable: Option<Box<Portability>>,
    /// Modifier letters and terms that steer perf, kept for spelling the name back to it.
    #[serde(skip)]
    pub(crate) tool_letters: String,
    #[serde(skip)]
    pub(crate) tool_terms: Vec<String>,
    /// Whether the event was given by a name, and not by its bits.
    #[serde(skip)]
    pub(crate) has_own_name: bool,
}

/// What tells events apart, whatever their names: each encoding with its CPUs and its weight's bits.
pub(crate) type Identity = Vec<(Attr, Option<CpuList>, Option<u64>)>;

/// How well a portable event is matched on one CPU.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Portability {
    pub exact: bool,
    /// Those of the notes that say how it differs from its description.
    #[serde(skip)]
    pub caveats: Vec<String>,
    /// The core PMUs that cannot measure it, though others can.
    #[serde(skip)]
    pub left_out_cores: Vec<String>,
    /// The printed names of its own events.
    #[serde(skip)]
    pub stands_for: Vec<String>,
}

impl Resolved {
    /// The parts of a group, a list or a sum, in order. A single event has none.
    pub fn members(&self) -> &[Self] {
        match &self.shape {
            Shape::Group(members) | Shape::List(members) | Shape::Sum { members, .. } => members,
            Shape::Event | Shape::Unmeasurable(_) => &[],
        }
    }

    /// Takes the members out, and leaves all else.
    #[doc(hidden)]
    pub fn take_members(&mut self) -> Vec<Self> {
        self.shape.members_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The single events that this stands for: itself, or those within its members.
    pub fn events(&self) -> Vec<&Self> {
        self.taken_apart(|_| true)
    }

    /// One encoding of each of those events, for each PMU family that has it.
    pub(crate) fn encodings_by_family(&self) -> impl Iterator<Item = &Encoding> {
        self.events().into_iter().flat_map(|event| one_per_family(&event.encodings))
    }

    /// The single events and sums that this stands for. Counters give one reading for each.
    pub fn quantities(&self) -> Vec<&Self> {
        self.taken_apart(|whole| !whole.is_sum())
    }

    /// The single events, sums and groups that this stands for, which are opened independently.
    pub fn units(&self) -> Vec<&Self> {
        self.taken_apart(|whole| matches!(whole.shape, Shape::List(_)))
    }

    fn taken_apart(&self, is_divided: fn(&Self) -> bool) -> Vec<&Self> {
        match self.members() {
            members @ [_, ..] if is_divided(self) => {
                members.iter().flat_map(|member| member.taken_apart(is_divided)).collect()
            }
            _ => vec![self],
        }
    }

    /// Whether one of its notes holds for every event of its PMU.
    #[doc(hidden)]
    pub fn is_note_on_whole_pmu(&self, text: &str) -> bool {
        let views = self.events().into_iter().flat_map(|event| &event.encodings).filter_map(Encoding::view);
        views.filter_map(Note::for_pmu).any(|note| note == text)
    }

    /// Whether it is a [`Shape::Group`].
    pub fn is_group(&self) -> bool {
        matches!(self.shape, Shape::Group(_))
    }

    /// Whether it is a [`Shape::Sum`].
    pub fn is_sum(&self) -> bool {
        matches!(self.shape, Shape::Sum { .. })
    }

    /// The unit of its value, such as `Joules`.
    pub fn unit(&self) -> Option<&str> {
        match &self.shape {
            Shape::Sum { unit, .. } => unit.as_deref(),
            _ => self.encodings.first()?.unit.as_deref(),
        }
    }

    /// For a portable event, whether it counts just what its description says. If not, the notes say how it differs.
    pub fn is_exact(&self) -> Option<bool> {
        self.portable.as_ref().map(|portable| portable.exact)
    }

    pub(crate) fn identity(&self) -> Identity {
        let mut identity = Vec::new();
        for one in self.events() {
            identity.extend(one.encodings.iter().map(|on| (on.attr, on.cpus.clone(), one.weight.map(f64::to_bits))));
        }
        identity
    }

    pub(crate) fn portability(&self) -> &Portability {
        static PLAIN: Portability =
            Portability { exact: true, caveats: Vec::new(), left_out_cores: Vec::new(), stands_for: Vec::new() };
        self.portable.as_deref().unwrap_or(&PLAIN)
    }

    pub(crate) fn why_unmeasurable(&self) -> Option<&str> {
        if let Shape::Unmeasurable(reason) = &self.shape { Some(reason) } else { None }
    }

    pub(crate) fn list_of(members: Vec<Self>) -> Self {
        Self { name: names_of(&members), shape: Shape::List(members), ..Self::default() }
    }

    pub(crate) fn group_of(members: Vec<Self>) -> Self {
        let name = format!("{{{}}}", names_of(&members));
        Self { input: name.clone(), name, shape: Shape::Group(members), ..Self::default() }
    }

    /// Words the notes, and adds those that it does not have yet.
    pub(crate) fn add_notes(&mut self, notes: impl IntoIterator<Item = Note>) {
        for note in notes {
            self.add_sentence(note.to_string());
        }
    }

    pub(super) fn add_sentence(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

fn names_of(members: &[Resolved]) -> String {
    members.iter().map(|member| member.name.as_str()).collect::<Vec<_>>().join(",")
}

/// What a name stands for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Shape {
    /// A single event, which has the [encodings](Resolved::encodings).
    #[default]
    Event,
    /// A `{group}` of single events and sums, which must run together. The first is the leader.
    Group(Vec<Resolved>),
    /// A comma list, or the tracepoints of a glob.
    List(Vec<Resolved>),
    /// A portable event whose value is a formula: the raw counts of some events, each times its
    /// [weight](Resolved::weight), added up.
    Sum {
        /// The events.
        members: Vec<Resolved>,
        /// Such as `bytes`.
        unit: Option<String>,
    },
    /// An event that this CPU cannot measure, for this reason. [`Catalog::resolve`](crate::Catalog::resolve) refuses it.
    Unmeasurable(String),
}

impl Shape {
    pub(crate) fn members_mut(&mut self) -> Option<&mut Vec<Resolved>> {
        match self {
            Self::Group(members) | Self::List(members) | Self::Sum { members, .. } => Some(members),
            Self::Event | Self::Unmeasurable(_) => None,
        }
    }
}

impl Serialize for Shape {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        if let Self::Group(members) | Self::List(members) | Self::Sum { members, .. } = self
            && !members.is_empty()
        {
            object.serialize_entry("members", members)?;
        }
        match self {
            Self::Group(_) => object.serialize_entry("group", &true)?,
            Self::Sum { unit, .. } => {
                object.serialize_entry("sum", &true)?;
                unit.iter().try_for_each(|unit| object.serialize_entry("unit", unit))?;
            }
            Self::Event | Self::List(_) | Self::Unmeasurable(_) => {}
        }
        object.end()
    }
}
