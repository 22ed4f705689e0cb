//! Writes a resolved event in perf's grammar.

use super::letters::{BREAKPOINT_ACCESSES, included, modes, period_term};
use super::on_pmu::{Encoding, by_family};
use super::resolved::Resolved;
use crate::attr::{Attr, TYPE_BREAKPOINT, TYPE_RAW};
use crate::bits::{show_words, upper_word_terms};
use crate::name::{dotted_name, fits_a_perf_value, is_plain, without_pmu};
use crate::source::{Generic, default_words};

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    /// Only what selects the event, with no modifiers.
    Bits,
    /// With the names of events and fields.
    Named,
    /// With whole config words.
    Raw,
}

/// How a generic event of one core type is written.
#[derive(Clone, Copy, PartialEq)]
enum GenericAs {
    /// With no PMU, which stands for every core type.
    Bare,
    /// By a name on its PMU. That may be the alias in sysfs, which has the bits that the driver counts for it.
    Name,
    /// As the very same attr. Where sysfs has taken its names, that needs a term which older releases of perf lack.
    SameAttr,
}

/// What selects an event in perf's grammar.
struct Selector {
    /// A PMU, or an event.
    head: String,
    terms: Vec<String>,
    /// A PMU needs its slashes even with no terms.
    is_pmu: bool,
}

impl Resolved {
    /// A string for `perf stat -e` that opens the same attr. It needs none of perf's tables.
    ///
    /// It has nothing that starts a command in a shell. In a label, what perf does not take becomes `_`, and a
    /// character outside ASCII its number: `_ue9_` for `é`.
    pub fn to_perf(&self) -> String {
        self.for_perf(Detail::Named)
    }

    /// As [`Resolved::to_perf`], with a `name=` term wherever bits take the place of an event's name,
    /// so that perf still shows that name.
    pub fn to_perf_labelled(&self) -> String {
        let mut labelled = self.clone();
        labelled.add_labels();
        labelled.to_perf()
    }

    fn add_labels(&mut self) {
        self.shape.members_mut().into_iter().flatten().for_each(Self::add_labels);
        let is_spelled_as_bits = |encoding: &Encoding| {
            encoding.view().is_some()
                && generic_known_to_perf(&encoding.attr).is_none()
                && sysfs_name(encoding).is_none()
        };
        let Some(first) = self.encodings.iter().find(|encoding| is_spelled_as_bits(encoding)) else { return };
        if self.has_own_name && self.label.is_none() {
            let mut label = dotted_name(without_pmu(&self.name));
            let letters = perf_letters(first);
            if !letters.is_empty() {
                label += &format!(":{letters}");
            }
            // perf's parser takes no other characters in a name, even in quotes.
            let is_writable = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:=".contains(&byte));
            self.label = is_writable.then_some(label);
        }
    }

    /// As [`Resolved::to_perf`], with whole config words in place of names and fields: `r1c4`.
    pub fn to_raw(&self) -> String {
        self.for_perf(Detail::Raw)
    }

    /// Another event's name, with the modifiers that this one has on `encoding`.
    pub(crate) fn modifiers_after(&self, name: &str, encoding: &Encoding) -> String {
        let (terms, letters) = (self.modifier_terms(encoding).join(","), perf_letters(encoding) + &self.tool_letters);
        match (terms.is_empty(), letters.is_empty()) {
            (true, true) => name.to_owned(),
            (true, false) => format!("{name}:{letters}"),
            (false, _) => format!("{name}/{terms}/{letters}"),
        }
    }

    /// A name for an event that was given by its bits.
    pub(crate) fn spell_bits(&self) -> String {
        self.for_perf(Detail::Bits)
    }

    fn for_perf(&self, detail: Detail) -> String {
        let list = self.without_helper(detail);
        match self.missing_helper().filter(|_| detail != Detail::Bits) {
            Some(helper) => {
                let rest = list.strip_prefix('{').map_or_else(|| format!("{list}}}"), str::to_owned);
                format!("{{{},{rest}", helper.without_helper(detail))
            }
            None => list,
        }
    }

    /// The event that the driver wants in the group of a precise `mem-loads`, and that perf does not add.
    fn missing_helper(&self) -> Option<Self> {
        let encodings = || self.events().into_iter().flat_map(|event| &event.encodings);
        let is_helper =
            |encoding: &Encoding, attr: &Attr| encoding.view().is_some_and(|view| view.is_load_helper(attr));
        if !(self.is_group() || self.members().is_empty())
            || encodings().any(|encoding| is_helper(encoding, &encoding.attr))
        {
            return None;
        }
        let helper_of = |encoding: &Encoding| {
            let attr = encoding.view()?.leader_for(&encoding.attr).filter(|leader| is_helper(encoding, leader))?;
            Some(Encoding { attr, ..encoding.clone() })
        };
        Some(Self { encodings: vec![encodings().find_map(helper_of)?], ..Self::default() })
    }

    fn without_helper(&self, detail: Detail) -> String {
        if !self.members().is_empty() {
            return self.members_for_perf(detail);
        }
        // perf spreads a generic name over the core types, so one name stands for them all.
        if detail == Detail::Named
            && self.name.starts_with("perf::")
            && self.encodings.iter().all(|encoding| generic_known_to_perf(&encoding.attr).is_some())
            && let Some(first) = self.encodings.first()
        {
            return self.with_modifiers(selector(first, first.family(), detail, GenericAs::Bare), first, detail);
        }
        let generic_as =
            if self.has_own_name && detail == Detail::Named { GenericAs::Name } else { GenericAs::SameAttr };
        let mut spellings = Vec::new();
        let mut add = |encoding: &Encoding, pmu: &str| {
            spellings.push(self.with_modifiers(selector(encoding, pmu, detail, generic_as), encoding, detail));
        };
        for family in by_family(&self.encodings) {
            // perf also spreads a family's name over its instances.
            let first = &family[0];
            let is_whole = first.view().is_none_or(|view| view.family_size == family.len());
            if is_whole && family.iter().all(|other| other.attr.words() == first.attr.words()) {
                add(first, first.family());
            } else {
                family.iter().for_each(|encoding| add(encoding, &encoding.pmu));
            }
        }
        spellings.join(",")
    }

    fn members_for_perf(&self, detail: Detail) -> String {
        let spell = if self.is_group() { Self::without_helper } else { Self::for_perf };
        let list = self.members().iter().map(|member| spell(member, detail)).collect::<Vec<_>>().join(",");
        match self.tool_letters.as_str() {
            _ if !self.is_group() => list,
            "" => format!("{{{list}}}"),
            letters => format!("{{{list}}}:{letters}"),
        }
    }

    fn with_modifiers(&self, selector: Selector, encoding: &Encoding, detail: Detail) -> String {
        let Selector { head, mut terms, is_pmu } = selector;
        // A snapshot's tables can call a PMU anything.
        let head =
            head.replace(|character: char| !character.is_ascii_alphanumeric() && !"_-.+:/".contains(character), "_");
        let mut letters = String::new();
        if detail != Detail::Bits {
            terms.extend(self.modifier_terms(encoding));
            letters = perf_letters(encoding) + &self.tool_letters;
        }
        if is_pmu || !terms.is_empty() {
            format!("{head}/{}/{letters}", terms.join(","))
        } else if letters.is_empty() {
            head
        } else {
            format!("{head}:{letters}")
        }
    }

    fn modifier_terms(&self, encoding: &Encoding) -> Vec<String> {
        let mut terms = Vec::new();
        if encoding.attr.sample_period != 0 {
            terms.push(period_term(&encoding.attr));
        }
        if let Some(cpus) = encoding.cpus.as_ref().filter(|_| encoding.context.names_cpus) {
            terms.extend(cpus.to_string().split(',').map(|range| format!("cpu={range}")));
        }
        if let Some(label) = &self.label {
            let spelled = |character: char| match character {
                _ if fits_a_perf_value(character) => character.to_string(),
                _ if character.is_ascii() => "_".to_owned(),
                _ => format!("_u{:x}_", u32::from(character)),
            };
            let label: String = label.chars().map(spelled).collect();
            terms.push(if is_plain(&label) { format!("name={label}") } else { format!("name='{label}'") });
        }
        terms.extend(self.tool_terms.iter().cloned());
        terms
    }
}

fn generic_known_to_perf(attr: &Attr) -> Option<Generic> {
    Generic::of(attr).filter(|generic| generic.is_known_to_other_tools())
}

fn selector(encoding: &Encoding, pmu: &str, detail: Detail, generic_as: GenericAs) -> Selector {
    let attr = &encoding.attr;
    let upper_words: Vec<_> = upper_word_terms(&attr.words()).collect();
    let event = |head, terms| Selector { head, terms, is_pmu: false };
    let on_pmu = |terms| Selector { head: pmu.to_owned(), terms, is_pmu: true };
    if detail != Detail::Raw {
        if let Some(generic) = generic_known_to_perf(attr).filter(|_| !encoding.context.has_own_core_type) {
            if attr.config >> 32 == 0 || generic_as == GenericAs::Bare {
                return event(generic.name(), upper_words);
            }
            return on_pmu([vec![generic_on_pmu(encoding, generic, generic_as)], upper_words].concat());
        }
        if let Some(tracepoint) = &encoding.context.tracepoint {
            return event(tracepoint.name.clone(), upper_words);
        }
    }
    if attr.is(TYPE_BREAKPOINT) && attr.bp_type != 0 {
        let accesses = BREAKPOINT_ACCESSES.iter().filter(|(_, bit)| attr.bp_type & bit != 0);
        let access: String = accesses.map(|(letter, _)| letter).collect();
        return event(format!("mem:{:#x}/{}:{access}", attr.config1, attr.config2), Vec::new());
    }
    if let Some(view) = encoding.view() {
        let is_raw_code = attr.is(TYPE_RAW) && upper_words.is_empty();
        if is_raw_code && (detail == Detail::Raw || view.layout().fields().is_empty()) {
            return event(format!("r{:x}", attr.config), Vec::new());
        }
        if attr.generic_hardware().is_none()
            && (view.sysfs().is_some() || view.model().is_some() || view.known().is_some())
        {
            return on_pmu(match detail {
                Detail::Raw => vec![show_words(&attr.words())],
                Detail::Named => sysfs_name(encoding).map_or_else(|| field_terms(encoding), |name| vec![name]),
                Detail::Bits => field_terms(encoding),
            });
        }
    }
    event(format!("{}:{:#x}", attr.type_id.unwrap_or_default(), attr.config), upper_words)
}

/// A generic event's name for perf. One that perf cannot name is a number for each core type.
pub(crate) fn generic_for_perf(generic: Generic, encodings: &[Encoding]) -> String {
    if generic.is_known_to_other_tools() {
        return generic.name();
    }
    let number = |encoding: &Encoding| format!("{}:{:#x}", generic.type_id, encoding.attr.config);
    encodings.iter().map(number).collect::<Vec<_>>().join(",")
}

/// A generic event's term between slashes. There perf prefers a sysfs alias, so a name that sysfs
/// does not have comes first.
fn generic_on_pmu(encoding: &Encoding, generic: Generic, generic_as: GenericAs) -> String {
    let mut names = generic.perf_names();
    let free = names.iter().position(|name| encoding.view().is_none_or(|view| view.alias(name).is_none()));
    match free {
        Some(index) => names.swap_remove(index),
        None if generic_as == GenericAs::Name => generic.name(),
        None => format!("legacy-hardware-config={}", generic.config),
    }
}

/// The sysfs alias with the same bits, for a PMU outside the core. perf takes the scale and unit from it.
fn sysfs_name(encoding: &Encoding) -> Option<String> {
    let view = encoding.view().filter(|view| !view.is_core)?;
    let is_same = |name: &&str| {
        view.alias(name).is_some_and(|alias| {
            alias.definition.words == encoding.attr.words()
                && alias.definition.parameters.is_empty()
                && alias.scale == encoding.scale
        })
    };
    view.alias_names().find(is_same).map(str::to_owned)
}

/// The terms that give perf these bits. A field that perf would set by default is named even if it is 0.
pub(crate) fn field_terms(encoding: &Encoding) -> Vec<String> {
    let mut terms: Vec<_> = encoding.fields().iter().map(ToString::to_string).collect();
    if let Some(view) = encoding.view() {
        let (defaults, words) = (default_words(view), encoding.attr.words());
        let fields = view.layout().fields().iter().filter(|field| defaults[field.word] & field.mask() != 0);
        terms.extend(fields.filter(|field| field.value_in(&words) == 0).map(|field| format!("{}=0", field.name())));
    }
    terms
}

fn perf_letters(encoding: &Encoding) -> String {
    let attr = &encoding.attr;
    let flags =
        [(attr.exclude_idle, "I"), (encoding.context.most_precise, "P"), (attr.pinned, "D"), (attr.exclusive, "e")];
    modes(attr)
        .chain(included([(attr.exclude_host, "H"), (attr.exclude_guest, "G")]))
        .chain(std::iter::repeat_n("p", attr.precise_ip.into()))
        .chain(flags.into_iter().filter(|(set, _)| *set).map(|(_, letter)| letter))
        .collect()
}
