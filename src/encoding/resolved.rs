//! What a name resolves to.

use std::fmt::Write;
use std::sync::Arc;

use serde::Serialize;

use crate::attr::Attr;
use crate::bits::{FieldValue, Layout, Words};
use crate::cpu_list::CpuList;
use crate::name::{Modifiers, Parsed};
use crate::pmu::PmuView;
use crate::source::{Note, Obstacle, Tracepoint};

/// Most notes are no longer.
const USUAL_NOTE_BYTES: usize = 128;

/// A name's meaning: encodings for one event, or members for a group, a list, a glob or a sum.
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
    /// One for each PMU instance that has the event. Empty if there are members.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub encodings: Vec<Encoding>,
    /// The parts of a group, a comma list, a tracepoint glob or a sum, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Resolved>,
    /// Whether the members are a `{group}`, which must run together. The first is the leader.
    #[serde(rename = "group", skip_serializing_if = "std::ops::Not::not")]
    pub is_group: bool,
    /// Whether it is a portable event whose value is the sum of its members' raw counts, each times its weight.
    #[serde(rename = "sum", skip_serializing_if = "std::ops::Not::not")]
    pub is_sum: bool,
    /// For a member of a sum, what its raw count is multiplied by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    /// The unit of a sum, such as `bytes`. A single event's is in its encodings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// For a portable event, whether it counts just what its description says. If not, the notes say how it differs.
    #[serde(rename = "exact", skip_serializing_if = "Option::is_none")]
    pub is_exact: Option<bool>,
    /// Those of the notes that say how a portable event differs from its description.
    #[serde(skip)]
    pub(crate) caveats: Vec<String>,
    /// The core PMUs that cannot measure a portable event which others can.
    #[serde(skip)]
    pub(crate) left_out_cores: Vec<String>,
    /// The printed names of a portable event's own events.
    #[serde(skip)]
    pub(crate) stands_for: Vec<String>,
    /// Why this CPU cannot measure a portable event. No caller is given such a value.
    #[serde(skip)]
    pub(crate) unmeasurable: Option<String>,
    /// In a group whose sums were spread out, the position of the member that the user wrote.
    #[serde(skip)]
    pub(crate) written_at: Option<usize>,
    /// Modifier letters that steer perf, kept for spelling the name back to it.
    #[serde(skip)]
    pub(crate) tool_letters: String,
    #[serde(skip)]
    pub(crate) tool_terms: Vec<String>,
    /// Whether the event was given by a name, and not by its bits.
    #[serde(skip)]
    pub(crate) has_own_name: bool,
}

impl Resolved {
    /// The single events that this stands for: itself, or those within its members.
    pub fn events(&self) -> Vec<&Self> {
        if self.members.is_empty() { vec![self] } else { self.members.iter().flat_map(Self::events).collect() }
    }

    /// The single events and sums that this stands for. Counters give one reading for each.
    pub fn quantities(&self) -> Vec<&Self> {
        if self.members.is_empty() || self.is_sum {
            vec![self]
        } else {
            self.members.iter().flat_map(Self::quantities).collect()
        }
    }

    /// The single events, sums and groups that this stands for, which are opened independently.
    pub fn units(&self) -> Vec<&Self> {
        if self.members.is_empty() || self.is_group || self.is_sum {
            vec![self]
        } else {
            self.members.iter().flat_map(Self::units).collect()
        }
    }

    /// A comma list of these members.
    pub(crate) fn list_of(members: Vec<Self>) -> Self {
        let names: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
        Self { name: names.join(","), members, ..Self::default() }
    }

    /// Adds notes that also go with its verdict and its reading.
    pub(crate) fn add_caveats(&mut self, notes: impl IntoIterator<Item = Note>) {
        let known = self.notes.len();
        self.add_notes(notes);
        self.caveats.extend_from_slice(&self.notes[known..]);
    }

    /// Words the notes, and adds those that it does not have yet.
    pub(crate) fn add_notes(&mut self, notes: impl IntoIterator<Item = Note>) {
        for note in notes {
            let mut text = String::with_capacity(USUAL_NOTE_BYTES);
            write!(text, "{note}").expect("a string takes any text");
            if !self.notes.contains(&text) {
                self.notes.push(text);
            }
        }
    }
}

/// An event on one PMU instance.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Encoding {
    /// The PMU's name in sysfs.
    pub pmu: String,
    /// The CPUs to open it on, if it is not for all of them.
    pub cpus: Option<CpuList>,
    /// What to open.
    #[serde(flatten)]
    pub attr: Attr,
    /// What to multiply a count by to get `unit`.
    pub scale: Option<f64>,
    /// The unit of the scaled count, such as `Joules`.
    pub unit: Option<String>,
    #[serde(skip)]
    pub(crate) context: Context,
}

/// What the prober and the counters need to know beyond the bits.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    /// `None` for software events, tracepoints and breakpoints.
    pub view: Option<Arc<PmuView>>,
    /// Whether it was resolved for the machine that the program runs on.
    pub is_local: bool,
    pub obstacle: Option<Obstacle>,
    pub tracepoint: Option<Tracepoint>,
    /// The name says which modes to count in, so none may be left out to make it open.
    pub names_modes: bool,
    /// The name has a `cpu=` term.
    pub names_cpus: bool,
    /// It was given as numbers, and no generic name would give the same core type in config's upper half.
    pub has_own_core_type: bool,
    /// The name has the modifier `P`.
    pub most_precise: bool,
    /// The value is a level, and not a running total.
    pub is_level: bool,
    pub default_period: Option<u64>,
}

impl Encoding {
    /// The config words, divided among the PMU's format fields.
    ///
    /// Fields that are zero are left out, except `event`. The parts add up to the whole.
    pub fn fields(&self) -> Vec<FieldValue> {
        let words = self.attr.words();
        match self.view() {
            Some(view) if self.attr.generic_hardware().is_none() => fields_of(view, &words),
            _ => Layout::EMPTY.split(&words, |_| false),
        }
    }

    /// Applies the modifiers of an event, or those of its group. A refusal points at `text`.
    pub(crate) fn apply_modifiers(&mut self, modifiers: &Modifiers, is_leader: bool, text: &str) -> Parsed<()> {
        self.context.names_modes |= modifiers.names_modes();
        self.context.most_precise |= modifiers.most_precise;
        if let Some(cpus) = &modifiers.cpus {
            self.cpus = Some(cpus.clone());
            self.context.names_cpus = true;
        }
        modifiers.apply(&mut self.attr, is_leader, text)
    }

    pub(crate) fn view(&self) -> Option<&PmuView> {
        self.context.view.as_deref()
    }

    /// The name that the PMU shares with its other instances: `uncore_imc` for `uncore_imc_3`.
    pub fn family(&self) -> &str {
        self.view().map_or(&self.pmu, |view| &view.family)
    }

    pub(crate) fn is_for_other_cpu(&self) -> bool {
        self.view().is_some_and(PmuView::is_of_other_cpu)
    }

    pub(crate) fn is_core(&self) -> bool {
        self.view().is_some_and(|view| view.is_core)
    }
}

/// Divides the words of one of the PMU's own events among its format fields.
pub(crate) fn fields_of(view: &PmuView, words: &Words) -> Vec<FieldValue> {
    let has_upper_words = words[1..] != [0; 4];
    view.layout().split(words, |field| {
        matches!(field, "umask" | "occ_sel" | "thresh" | "edge" | "inv")
            || has_upper_words && is_used_with_code(view, field, words)
    })
}

/// Whether a known event with the same code sets `field`. That tells which is meant where several
/// fields share bits, as `ldlat` and `offcore_rsp` do.
fn is_used_with_code(view: &PmuView, field: &str, words: &Words) -> bool {
    let term = format!("{field}=");
    let mut aliases = view.alias_names().filter_map(|name| view.alias(name));
    if aliases.any(|alias| alias.definition.words[0] == words[0] && alias.terms.contains(&term)) {
        return true;
    }
    view.layout().get("event").is_some_and(|event| view.vendor_sets_field(event.value_in(words), field))
}

/// Divides encodings by PMU family. A verdict has one part for each.
pub(crate) fn by_family(encodings: &[Encoding]) -> impl Iterator<Item = &[Encoding]> {
    encodings.chunk_by(|a, b| a.family() == b.family())
}

/// The first instance of each family: enough to stand for them all.
pub(crate) fn one_per_family(encodings: &[Encoding]) -> impl Iterator<Item = &Encoding> {
    by_family(encodings).map(|family| &family[0])
}
