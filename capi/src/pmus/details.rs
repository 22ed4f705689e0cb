//! What clients are told of one event: its description, its unit masks and its PMU's modifiers.

use std::borrow::Cow;
use std::ffi::CStr;

use lspmu::internal::{EventOutline, LibpfmEvent, PmuOutline, Umask, Vendor};
use lspmu::report::Field;
use lspmu::{Catalog, Resolved};

use super::generic::GenericEvent;
use super::pmu::{Pmu, Source};
use super::set::Pmus;
use crate::modifiers::{Interface, Modifier};
use crate::strings::keep;

/// libpfm's modifiers, the names that drivers give the same fields, and what they do.
const FIELDS: [(&CStr, &[&str], &CStr); 7] = [
    (c"e", &["edge"], c"Count only the moments when the condition starts to hold"),
    (c"i", &["inv"], c"Count the cycles that have fewer events than the threshold"),
    (c"c", &["cmask", "thresh"], c"Count the cycles that have at least this many events"),
    (c"intx", &["in_tx"], c"Count only inside transactions"),
    (c"intxcp", &["in_tx_cp"], c"Leave out what aborted transactions did"),
    (c"ldlat", &[], c"Count only the loads that took more than this many cycles"),
    (c"fe_thres", &[], c"Count only the gaps in the front end of at least this many cycles"),
];

/// The bits of an x86 config that hold the event's number. AMD has the upper ones, where Intel has flags.
const EVENT_SELECT: u64 = 0xf_0000_00ff;

/// Above these bits of a generic event's config, a hybrid CPU has the core PMU's type.
const GENERIC_BITS: u64 = 0xffff_ffff;

/// libpfm's `pfm_attr_t`.
#[derive(Clone, Copy, PartialEq)]
pub enum AttributeKind {
    UnitMask = 1,
    Flag = 2,
    Number = 3,
}

/// A unit mask or a modifier.
#[derive(Clone, Copy)]
pub struct Attribute {
    pub name: &'static CStr,
    pub description: &'static CStr,
    pub same_as: Option<&'static CStr>,
    pub code: u64,
    pub kind: AttributeKind,
    /// Whether it goes into a member of the attr other than the config words.
    pub is_of_kernel: bool,
    pub is_default: bool,
    pub sampling: Sampling,
}

/// What libpfm says of sampling an event or a unit mask.
#[derive(Clone, Copy, Default)]
pub struct Sampling {
    pub is_precise: bool,
    /// `None` if libpfm does not say.
    pub is_speculative: Option<bool>,
    /// The hardware records its samples even if they are not precise.
    pub is_by_hardware: bool,
}

impl Sampling {
    fn of_vendors(event: &EventOutline) -> Self {
        Self { is_precise: event.is_precise, ..Self::default() }
    }

    fn in_table(event: LibpfmEvent<'_>) -> Self {
        let is_speculative = event.has("speculative").then_some(true).or(event.has("retired").then_some(false));
        Self { is_precise: event.has("pebs"), is_speculative, is_by_hardware: event.has("hw-sampling") }
    }

    /// For a unit mask of the event that this is for.
    fn with_mask(self, mask: &Umask) -> Self {
        let takes_samples = !mask.has("no-modifiers");
        Self {
            is_precise: takes_samples && mask.has("pebs"),
            is_by_hardware: takes_samples && self.is_by_hardware,
            ..self
        }
    }

    /// `is_precise`, the two bits of `is_speculative`, and `support_hw_smpl`.
    pub fn bits(self) -> [bool; 4] {
        let mut speculative = [self.is_speculative == Some(true), self.is_speculative == Some(false)];
        if cfg!(target_endian = "big") {
            speculative.reverse();
        }
        [self.is_precise, speculative[0], speculative[1], self.is_precise || self.is_by_hardware]
    }
}

pub struct Details {
    pub name: &'static CStr,
    pub description: &'static CStr,
    pub same_as: Option<&'static CStr>,
    pub code: u64,
    pub sampling: Sampling,
    pub unit_masks: Vec<Attribute>,
    /// The modifiers that set the PMU's fields.
    fields: Vec<Attribute>,
}

impl Attribute {
    fn new(name: &str, description: &str, code: u64, kind: AttributeKind) -> Self {
        Self::with_texts(keep(name), keep(description), code, kind)
    }

    fn with_texts(name: &'static CStr, description: &'static CStr, code: u64, kind: AttributeKind) -> Self {
        Self {
            name,
            description,
            same_as: None,
            code,
            kind,
            is_of_kernel: false,
            is_default: false,
            sampling: Sampling::default(),
        }
    }

    fn unit_mask(name: &str, event: &EventOutline, code: u64) -> Self {
        Self {
            sampling: Sampling::of_vendors(event),
            ..Self::new(name, &description_of(event), code, AttributeKind::UnitMask)
        }
    }

    fn field(name: &[u8], field: &Field) -> Self {
        let kind = if field.mask().count_ones() == 1 { AttributeKind::Flag } else { AttributeKind::Number };
        let code = field.mask().trailing_zeros().into();
        match FIELDS.iter().find(|(own, ..)| own.to_bytes() == name) {
            Some((name, _, description)) => Self::with_texts(name, description, code, kind),
            None => {
                Self::new(field.name(), &format!("Sets the bits {:#x} of {}", field.mask(), field.word()), code, kind)
            }
        }
    }

    fn modifier(modifier: Modifier, interface: Interface) -> Self {
        let kind = if modifier.takes_a_number() { AttributeKind::Number } else { AttributeKind::Flag };
        Self {
            is_of_kernel: interface != Interface::Registers && modifier != Modifier::AmdGuest,
            ..Self::with_texts(modifier.c_name(), modifier.description(), modifier as u64, kind)
        }
    }
}

impl Details {
    pub fn plain(name: &str, description: &str, code: u64) -> Self {
        let (name, description) = (keep(name), keep(description));
        Self {
            name,
            description,
            same_as: None,
            code,
            sampling: Sampling::default(),
            unit_masks: Vec::new(),
            fields: Vec::new(),
        }
    }

    pub fn attribute_count(&self, pmu: &Pmu, interface: Interface) -> usize {
        self.unit_masks.len() + self.fields.len() + modifiers_of(pmu, interface).count()
    }

    /// The unit masks come first.
    pub fn attribute(&self, pmu: &Pmu, interface: Interface, position: usize) -> Option<Attribute> {
        match position.checked_sub(self.unit_masks.len() + self.fields.len()) {
            Some(position) => Some(Attribute::modifier(modifiers_of(pmu, interface).nth(position)?, interface)),
            None => self.unit_masks.iter().chain(&self.fields).nth(position).copied(),
        }
    }

    pub(super) fn of_generic(catalog: &Catalog, generic: &GenericEvent) -> Self {
        let is_cache = generic.unit_masks().next().is_some();
        // These two unit masks add no bits.
        let resolved = resolve(catalog, &["perf::", generic.name, if is_cache { ":READ:ACCESS" } else { "" }]);
        let event = catalog.outline_of_resolved(&resolved);
        let description = if is_cache { event.description.trim_end_matches(" reads") } else { &event.description };
        let mut details = Self::plain(generic.name, description, words_of(&event).0 & GENERIC_BITS);
        details.same_as = generic.same_as.map(keep);
        // libpfm calls the cycles precise, and no other generic event.
        details.sampling.is_precise = resolved.name == "perf::cycles";
        for (name, code, is_default, description) in generic.unit_masks() {
            let mask = Attribute::new(name, description, code, AttributeKind::UnitMask);
            details.unit_masks.push(Attribute { is_default, ..mask });
        }
        details
    }

    /// `all` are the tracepoints of every system.
    pub(super) fn of_tracepoints(catalog: &Catalog, system: &str, all: &[String]) -> Self {
        let mut details = Self::plain(system, &format!("The kernel's tracepoints for {system}"), 0);
        for name in all.iter().filter_map(|name| name.strip_prefix(system)?.strip_prefix(':')) {
            let event = catalog.outline_of_resolved(&resolve(catalog, &["tracepoint::", system, ":", name]));
            if event.words.is_some() {
                details.unit_masks.push(Attribute::unit_mask(name, &event, words_of(&event).0));
            }
        }
        details
    }

    /// On a hybrid CPU an attr is for one core type, so a unit mask must say which.
    pub(super) fn of_portable(pmus: &Pmus, name: &str) -> Self {
        let resolved = resolve(&pmus.catalog, &["portable::", name]);
        let event = pmus.catalog.outline_of_resolved(&resolved);
        let mut details = Self::plain(name, &description_of(&event), words_of(&event).0 & GENERIC_BITS);
        for encoding in resolved.encodings.iter().filter(|encoding| encoding.is_core() && !pmus.has_one_core_type()) {
            let description = format!("Counts only on the cores of {}", encoding.pmu);
            details.unit_masks.push(Attribute::new(
                &encoding.pmu,
                &description,
                encoding.attr.config,
                AttributeKind::UnitMask,
            ));
        }
        details
    }

    pub(super) fn of_hardware(catalog: &Catalog, pmu: &Pmu, name: &str, in_table: Option<LibpfmEvent<'_>>) -> Self {
        let Some(outline) = pmu.any_outline(catalog) else { return Self::plain(name, name, 0) };
        let event_with = |mask: &str| catalog.outline_of_event(&outline, name, mask);
        let alone = event_with("");
        let mut details = Self::plain(name, &description_of(&alone), 0);
        let sampling = in_table.map(Sampling::in_table);
        for mask in in_table.iter().flat_map(LibpfmEvent::unit_masks) {
            details.unit_masks.push(Attribute {
                sampling: sampling.unwrap_or_default().with_mask(mask),
                same_as: mask.same_as.map(keep),
                is_default: mask.default,
                ..Attribute::unit_mask(mask.name, &event_with(mask.name), unit_mask_code(mask.config, mask.config1))
            });
        }
        let mut samples = vec![alone];
        if matches!(pmu.source, Source::Machine { .. }) {
            for mut mask in outline.unit_masks_of(name) {
                if details.unit_masks.iter().any(|own| own.name.to_bytes().eq_ignore_ascii_case(mask.as_bytes())) {
                    continue;
                }
                let event = event_with(&mask);
                let (config, config1) = words_of(&event);
                if !name.bytes().any(|letter| letter.is_ascii_lowercase()) {
                    mask.make_ascii_uppercase();
                }
                details.unit_masks.push(Attribute::unit_mask(&mask, &event, unit_mask_code(config, config1)));
                samples.push(event);
            }
        }
        let of_vendors = samples.iter().map(Sampling::of_vendors).find(|sampling| sampling.is_precise);
        details.sampling = sampling.or(of_vendors).unwrap_or_default();
        // Vendors describe each unit mask, and never the event as a whole.
        let is_typical = |mask: &&Attribute| {
            mask.is_default || details.unit_masks.len() == 1 || [c"ALL", c"ANY"].contains(&mask.name)
        };
        if !samples[0].is_described_by_vendor
            && let Some(mask) = details
                .unit_masks
                .iter()
                .find(is_typical)
                .or(details.unit_masks.first())
                .map(|mask| mask.name.to_string_lossy())
            && let Some(words) = catalog.vendors_words_for(&outline, name, &mask)
        {
            details.description = keep(&format!("{}. {mask}: {words}", details.description.to_string_lossy()));
        }
        match in_table {
            Some(event) => {
                details.code = event_code(event.config(), &outline);
                details.same_as = event.same_as().map(keep);
                details.fields =
                    event.modifiers().map(|field| Attribute::field(field.name().as_bytes(), field)).collect();
            }
            None => details.code = event_code(config_of(catalog, pmu, name, &samples), &outline),
        }
        if in_table.is_none() || pmu.has_shared_table() {
            details.fields = fields_of(&outline, &samples);
        }
        details
    }
}

/// The name comes in pieces. One that is refused has no encodings.
fn resolve(catalog: &Catalog, name: &[&str]) -> Resolved {
    catalog.resolve_without_hints(&name.concat()).unwrap_or_default()
}

fn modifiers_of(pmu: &Pmu, interface: Interface) -> impl Iterator<Item = Modifier> {
    let traits = pmu.traits();
    Modifier::all().filter(move |modifier| traits.offers(*modifier, interface))
}

/// A client has nowhere else to learn that, for example, the driver cannot count an event.
fn description_of(event: &EventOutline) -> Cow<'_, str> {
    event.notes.iter().fold(Cow::from(&event.description), |text, note| format!("{text} ({note})").into())
}

fn words_of(event: &EventOutline) -> (u64, u64) {
    event.words.map_or((0, 0), |words| (words[0], words[1]))
}

/// The config of an event that is not in libpfm's table. `samples` are the event alone, then with each unit mask.
fn config_of(catalog: &Catalog, pmu: &Pmu, name: &str, samples: &[EventOutline]) -> u64 {
    match samples {
        [alone, ..] if alone.words.is_some() => words_of(alone).0,
        [_, with_mask, ..] => words_of(with_mask).0 & EVENT_SELECT,
        _ => resolve(catalog, &[&pmu.name, "::", name]).encodings.first().map_or(0, |encoding| encoding.attr.config),
    }
}

/// An event's code is its config, but on AMD it is the event's number, whose bits the config splits.
fn event_code(config: u64, pmu: &PmuOutline) -> u64 {
    if pmu.is_core() && pmu.vendor() == Some(Vendor::Amd) { config & 0xff | config >> 32 << 8 } else { config }
}

/// A unit mask's code is its bits of config less the event's byte, or else its bits of config1.
fn unit_mask_code(config: u64, config1: u64) -> u64 {
    if config >> 8 == 0 { config1 } else { config >> 8 }
}

/// The modifiers of an event that libpfm does not know. They go by libpfm's names where it has them.
fn fields_of(pmu: &PmuOutline, samples: &[EventOutline]) -> Vec<Attribute> {
    // Most fields in config1 of a core are for a few events only.
    let is_used = |field: &Field| samples.iter().any(|event| event.fields.contains(field));
    let mut attributes = Vec::new();
    for field in pmu.fields().iter().filter(|field| !matches!(field.name(), "event" | "umask")) {
        match FIELDS.iter().find(|(_, drivers_names, _)| drivers_names.contains(&field.name())) {
            Some((name, ..)) => attributes.push(Attribute::field(name.to_bytes(), field)),
            None if Modifier::named(field.name()).is_some() => {}
            None if !pmu.is_core() || is_used(field) => {
                attributes.push(Attribute::field(field.name().as_bytes(), field))
            }
            None => {}
        }
    }
    attributes
}
