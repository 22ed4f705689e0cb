//! An event on one PMU instance.

use std::sync::Arc;

use serde::Serialize;

use crate::attr::Attr;
use crate::bits::{FieldValue, Layout, Words};
use crate::cpu_list::CpuList;
use crate::name::{Modifiers, Parsed};
use crate::pmu::PmuView;
use crate::source::{Obstacle, PlainBits, Tracepoint};
use crate::verdict::Verdict;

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
    /// The verdict on this PMU alone, where a report has one for each of an event's PMU families.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe: Option<Box<Verdict>>,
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

    /// Makes a blank encoding, or one that was given such bits before, that of a plain event of its PMU.
    pub(crate) fn set_bits(&mut self, bits: &PlainBits) {
        self.attr.set_words(bits.words);
        (self.attr.sample_period, self.context.default_period) = (bits.period, bits.default_period);
    }

    pub(crate) fn is_on(&self, view: &PmuView) -> bool {
        self.view().is_some_and(|own| std::ptr::eq(own, view))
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

    #[doc(hidden)]
    pub fn is_core(&self) -> bool {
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
    let mut aliases = view.alias_names().filter_map(|name| view.alias(name));
    if aliases.any(|alias| alias.definition.words[0] == words[0] && alias.sets(field)) {
        return true;
    }
    let Some(event) = view.layout().get("event") else { return false };
    view.fields_by_code(event).contains(&(event.value_in(words), field.to_owned()))
}

/// Divides encodings by PMU family. A verdict has one part for each.
pub(crate) fn by_family(encodings: &[Encoding]) -> impl Iterator<Item = &[Encoding]> {
    encodings.chunk_by(|a, b| a.family() == b.family())
}

/// The first instance of each family: enough to stand for them all.
pub(crate) fn one_per_family(encodings: &[Encoding]) -> impl Iterator<Item = &Encoding> {
    by_family(encodings).map(|family| &family[0])
}

impl Verdict {
    /// If it has a part for each PMU family of an event, gives each of the event's encodings its own.
    #[doc(hidden)]
    pub fn share_out(&self, encodings: &mut [Encoding]) {
        if self.parts.is_empty() {
            return;
        }
        let parts: Vec<_> = self.parts_by_encoding(encodings).cloned().collect();
        encodings.iter_mut().zip(parts).for_each(|(encoding, part)| encoding.probe = Some(part.into()));
    }

    /// The verdict for each of `encodings`, which are those of the event that this verdict is for.
    pub fn parts_by_encoding<'a>(&'a self, encodings: &'a [Encoding]) -> impl Iterator<Item = &'a Self> {
        let families = by_family(encodings).enumerate();
        families.flat_map(|(index, family)| std::iter::repeat_n(self.parts.get(index).unwrap_or(self), family.len()))
    }
}
