//! Finds the PMU and the event that a name is for, and has lspmu give the bits.

use lspmu::internal::{DividedName, Umask};
use lspmu::report::Field;
use lspmu::{Attr, Encoding, Machine, NameError, NameErrorKind, Resolved};

use super::name::{divide, take_modifiers};
use crate::error::{Error, Result};
use crate::modifiers::{Interface, Levels, Modifier, Modifiers, c_number};
use crate::pmus::{Bits, Event, Pmu, PmuType, Pmus, Register, Source, Traits};

/// Few names are longer.
const USUAL_NAME_BYTES: usize = 96;

const TYPE_HARDWARE: u32 = 0;
pub(super) const TYPE_CACHE: u32 = 3;
pub(super) const TYPE_RAW: u32 = 4;
const TYPE_BREAKPOINT: u32 = 5;

/// An event's bits, and the modifiers that are yet to be applied.
pub struct Encoded<'p> {
    /// The listed event that the name is for. A name that is given by its bits has the raw event.
    pub event: Event<'p>,
    /// The PMU whose rules the modifiers follow.
    pub(super) pmu: &'p Pmu,
    pub(super) attr: Attr,
    pub(super) modifiers: Modifiers,
    /// The name with its PMU, less the modifiers.
    pub(super) bare_name: String,
    /// The CPU that perf's `cpu=` term names.
    cpu_term: Option<u32>,
}

/// The event for `pfm_find_event`, which wants no unit mask, but refuses a wrong one.
pub fn find<'p>(pmus: &'p Pmus, text: &str) -> Result<Event<'p>> {
    let name = divide(text)?;
    let (pmu, event) = locate(pmus, &name)?;
    if let Some(event) = event.filter(|_| name.parts.is_empty()) {
        return Ok(event.meaning());
    }
    match (resolve(pmus, &name, pmu, event, None), event) {
        (Err(Error::UnitMask | Error::Combination), Some(event)) => Ok(event.meaning()),
        (encoded, _) => Ok(encoded?.event),
    }
}

/// Checks that lspmu knows a listed event by `text`, even if its PMU is absent. It may need more to be encoded.
pub fn check_listed(event: Event<'_>, text: &str) -> Result<()> {
    let name = match event.pmu.source {
        Source::Portable => format!("portable::{}", event.name()),
        _ => format!("{}::{text}", event.pmu.name),
    };
    let kind = event.pmus.catalog.resolve_without_hints(&name).err().map(|error| error.kind);
    match kind {
        None | Some(NameErrorKind::NeedsUmask | NameErrorKind::NeedsParameter | NameErrorKind::Conflict) => Ok(()),
        Some(_) if event.is_tracepoint_system() && text == event.name() => Ok(()),
        Some(_) => Err(Error::NotFound),
    }
}

impl<'p> Encoded<'p> {
    pub fn new(pmus: &'p Pmus, text: &str, interface: Interface) -> Result<Self> {
        let name = divide(text)?;
        let (pmu, event) = locate(pmus, &name)?;
        let encoded = resolve(pmus, &name, pmu, event, Some(interface))?;
        let (traits, modifiers) = (encoded.traits(), &encoded.modifiers);
        let is_taken = |&(modifier, _): &(Modifier, u64)| {
            traits.offers(modifier, interface)
                || traits.only_lists(modifier, interface) && modifiers.has_both_modes(modifier)
        };
        if !modifiers.named.iter().all(is_taken) {
            return Err(Error::Attribute);
        }
        // perf's letters need not be offered, but none may go unheeded.
        let is_heeded = |letter| match letter {
            'u' | 'k' | 'h' => traits.offers(Modifier::User, interface),
            'G' | 'H' => traits.offers(Modifier::Guest, interface),
            _ => interface != Interface::Registers,
        };
        if modifiers.letters.chars().all(is_heeded) { Ok(encoded) } else { Err(Error::Attribute) }
    }

    pub(super) fn traits(&self) -> Traits {
        self.pmu.traits()
    }

    /// The CPU that the name asks for, or -1.
    pub fn cpu(&self) -> i32 {
        let cpu = self.modifiers.get(Modifier::Cpu).or(self.cpu_term.map(u64::from));
        cpu.and_then(|cpu| cpu.try_into().ok()).unwrap_or(-1)
    }

    pub(super) fn levels(&self, default: Levels) -> Levels {
        self.modifiers.levels(default)
    }
}

/// The PMU that the name has or implies, and the listed event that its first word names.
fn locate<'p>(pmus: &'p Pmus, name: &DividedName<'_>) -> Result<(Option<&'p Pmu>, Option<Event<'p>>)> {
    if name.terms.is_some() {
        return Ok((None, None));
    }
    let on = |pmu: &'p Pmu| match pmu.source {
        Source::Raw => name.raw_code().map(|_| pmus.raw_event()),
        _ => pmus.event(pmu, name.event),
    };
    if let Some(prefix) = name.pmu {
        let pmu = pmus.named(prefix)?;
        let event = pmu.and_then(on);
        // A portable event that is not a core's is listed under the second PMU of that name.
        let is_portable = pmu.is_some_and(|pmu| matches!(pmu.source, Source::Portable));
        return Ok((pmu, event.or_else(|| on(pmus.portable_uncore()).filter(|_| is_portable))));
    }
    // libpfm's names come first, so that `instructions` is the generic event, and not the one in sysfs.
    let is_searched = |pmu: &&Pmu| !matches!(pmu.source, Source::Portable) && (pmu.is_present || !pmu.is_hardware());
    let known = pmus.early().filter(is_searched).find_map(|pmu| pmus.known_event(pmu, name.event));
    let event = known.or_else(|| pmus.of_machine().filter(is_searched).find_map(on));
    Ok((event.map(|event| event.pmu), event))
}

fn resolve<'p>(
    pmus: &'p Pmus,
    name: &DividedName<'_>,
    named_pmu: Option<&'p Pmu>,
    event: Option<Event<'p>>,
    interface: Option<Interface>,
) -> Result<Encoded<'p>> {
    let is_raw = named_pmu.is_some_and(|pmu| matches!(pmu.source, Source::Raw));
    let word = event.filter(|_| !is_raw).map_or(name.event, Event::name);
    let mut bare_name = String::with_capacity(USUAL_NAME_BYTES);
    named_pmu.map(|pmu| pmu.name.as_str()).or(name.pmu).into_iter().for_each(|prefix| bare_name.extend([prefix, "::"]));
    bare_name += word;
    let start_of_parts = bare_name.len();
    let modifiers = take_modifiers(name, event, interface, &mut bare_name)?;
    let parts = &bare_name[start_of_parts..];
    if is_raw {
        let mut attr = Attr::default();
        (attr.type_id, attr.config) = (Some(TYPE_RAW), name.raw_code().ok_or(Error::NotFound)?);
        if !parts.is_empty() {
            return Err(Error::Attribute);
        }
        return Ok(Encoded { event: pmus.raw_event(), pmu: pmus.raw(), attr, modifiers, bare_name, cpu_term: None });
    }
    if parts.is_empty() && event.is_some_and(Event::is_tracepoint_system) {
        return Err(Error::UnitMask);
    }
    let ask = || bits_of(pmus, name, &bare_name, parts, named_pmu, event);
    let Bits { event, pmu, attr, cpu_term } = match event {
        Some(event) if parts.is_empty() => **event.bits_alone().get_or_init(|| ask().into()),
        _ => ask(),
    }?;
    // A disabled PMU has no number.
    let (Ok(event), Ok(pmu)) = (pmus.event_at(event), pmus.numbered(pmu)) else { return Err(Error::NotFound) };
    Ok(Encoded { event, pmu, attr, modifiers, bare_name, cpu_term })
}

/// Asks lspmu. `parts` is the end of `bare_name`.
fn bits_of<'p>(
    pmus: &'p Pmus,
    name: &DividedName<'_>,
    bare_name: &str,
    parts: &str,
    named_pmu: Option<&'p Pmu>,
    event: Option<Event<'p>>,
) -> Result<Bits> {
    let is_portable = named_pmu.is_some_and(|pmu| matches!(pmu.source, Source::Portable));
    let portable = is_portable.then(|| without_core_type(pmus, event.map_or(name.event, Event::name), parts));
    let (for_lspmu, core) = portable.as_ref().map_or((bare_name, None), |(name, core)| (name, *core));
    // A listed event's name needs no second reading.
    let (answer, text) = match named_pmu.filter(|_| event.is_some() && !is_portable) {
        Some(pmu) => {
            let rest = &bare_name[pmu.name.len() + "::".len()..];
            (pmus.catalog.resolve_after_pmu(&pmu.name, rest), rest)
        }
        None => (pmus.catalog.resolve_without_hints(for_lspmu), for_lspmu),
    };
    let resolved = answer.as_ref().map_err(|error| code_for(error, text, event))?;
    let encoding = choose_encoding(pmus, resolved, core.or(named_pmu))?;
    if let Some(event) = event {
        refuse_changes_of_fixed_fields(event, parts)?;
    }
    let pmu = pmu_of(pmus, encoding, named_pmu)?;
    Ok(Bits {
        event: event.map_or_else(|| listed_event(pmus, pmu, resolved), Event::meaning).index(),
        pmu: pmu.number,
        attr: attr_of(pmus, pmu, encoding, core.or(named_pmu).is_some_and(Pmu::is_hardware) || name.terms.is_some()),
        cpu_term: cpu_term(name, encoding)?,
    })
}

/// The portable name, and the core type that its unit mask chooses on a hybrid CPU.
fn without_core_type<'p>(pmus: &'p Pmus, word: &str, parts: &str) -> (String, Option<&'p Pmu>) {
    let is_chosen = |pmu: &&Pmu| {
        pmu.outline().is_some_and(|own| parts.get(1..).is_some_and(|mask| mask.eq_ignore_ascii_case(own.name())))
    };
    let core = pmus.early().find(is_chosen);
    (format!("portable::{word}{}", if core.is_some() { "" } else { parts }), core)
}

/// As libpfm refuses `UOPS_ISSUED:STALL_CYCLES:i=0`, which would count the opposite of what it says.
fn refuse_changes_of_fixed_fields(event: Event<'_>, parts: &str) -> Result<()> {
    let Some((event, table)) = parts.contains('=').then(|| event.in_table().zip(event.table())).flatten() else {
        return Ok(());
    };
    let is_named = |mask: &&Umask| parts.split(':').any(|part| part.eq_ignore_ascii_case(mask.name));
    let masks: Vec<_> = event.unit_masks().filter(is_named).collect();
    let value_in = |text: &str, field: &Field| {
        let mut terms = text.split(':').map(|part| part.split_once('=').unwrap_or((part, "1")));
        c_number(terms.find(|(key, _)| key.eq_ignore_ascii_case(field.name()))?.1)
    };
    let changes = |field: &Field| {
        let of_synonyms = masks
            .iter()
            .filter_map(|mask| mask.same_as)
            .chain(event.same_as())
            .filter_map(|name| value_in(name, field));
        let of_masks = masks
            .iter()
            .filter(|mask| mask.has("fixed-fields"))
            .map(|mask| field.value_in(&[mask.config, mask.config1, 0, 0, 0]));
        let given = value_in(parts, field);
        of_synonyms.chain(of_masks.filter(|&fixed| fixed != 0)).any(|fixed| given.is_some_and(|given| given != fixed))
    };
    let meant = event.same_as().and_then(|name| table.event(name.split(':').next()?)).unwrap_or(event);
    if meant.modifiers().any(changes) { Err(Error::AttributeSet) } else { Ok(()) }
}

/// One attr cannot stand for a sum, a group, or every instance of a PMU.
fn choose_encoding<'r>(pmus: &Pmus, resolved: &'r Resolved, named_pmu: Option<&Pmu>) -> Result<&'r Encoding> {
    let wanted = named_pmu.and_then(Pmu::outline);
    let on_named = resolved.encodings.iter().find(|encoding| wanted.is_some() && encoding.outline().as_ref() == wanted);
    let on_absent =
        resolved.encodings.first().filter(|_| named_pmu.is_some_and(|pmu| pmu.is_hardware() && !pmu.is_present));
    // A portable name promises the whole count, which one core type does not give.
    let is_of_cores = resolved.encodings.first().is_some_and(Encoding::is_core);
    if resolved.name.starts_with("portable::") && is_of_cores && !pmus.has_one_core_type() {
        return on_named.ok_or(Error::UnitMask);
    }
    on_named.or(on_absent).or_else(|| pmus.sole_encoding(&resolved.encodings)).ok_or(Error::NotSupported)
}

/// The PMU that counts an encoding. `NotFound` if the machine lacks it.
fn pmu_of<'p>(pmus: &'p Pmus, encoding: &Encoding, named_pmu: Option<&'p Pmu>) -> Result<&'p Pmu> {
    let is_generic = encoding.attr.type_id.is_some_and(|id| id <= TYPE_CACHE || id == TYPE_BREAKPOINT);
    match (named_pmu, encoding.outline()) {
        (Some(pmu), _) if pmu.is_hardware() && !is_generic || matches!(pmu.source, Source::Generic(_)) => Ok(pmu),
        (_, Some(outline)) if outline.is_of_other_cpu() => Err(Error::NotFound),
        (_, Some(outline)) if !is_generic => pmus.with_outline(&outline).ok_or(Error::NotFound),
        _ => Ok(pmus.generic()),
    }
}

/// The attr, with the type that libpfm would give it. `names_pmu` is whether the name says which core type.
fn attr_of(pmus: &Pmus, pmu: &Pmu, encoding: &Encoding, names_pmu: bool) -> Attr {
    let mut attr = encoding.attr;
    let traits = pmu.traits();
    match attr.type_id {
        // The kernel gives a generic event with no core's type to the default core.
        Some(TYPE_HARDWARE | TYPE_CACHE) if !names_pmu => attr.config &= u64::from(u32::MAX),
        _ if traits.register == Register::Arm && pmus.has_one_core_type() => attr.type_id = Some(TYPE_RAW),
        Some(_) => {}
        // The PMU is forced, or inactive. It may still be in sysfs.
        None => {
            let type_id = Machine::live().ok().and_then(|machine| machine.type_of_pmu(&encoding.pmu));
            attr.type_id = type_id.or((traits.kind == PmuType::Core).then_some(TYPE_RAW));
        }
    }
    attr
}

/// The listed event for a name whose first word is none, such as `msr/tsc/`.
fn listed_event<'p>(pmus: &'p Pmus, pmu: &'p Pmu, resolved: &Resolved) -> Event<'p> {
    let own_name = divide(&resolved.name).ok().filter(|name| name.terms.is_none());
    own_name.and_then(|name| pmus.event(pmu, name.event)).map_or_else(|| pmus.raw_event(), Event::meaning)
}

/// A client can be told of one CPU only.
fn cpu_term(name: &DividedName<'_>, encoding: &Encoding) -> Result<Option<u32>> {
    if !name.terms.iter().flatten().any(|term| term.key == "cpu") {
        return Ok(None);
    }
    let only = encoding.cpus.as_ref().filter(|cpus| cpus.len() == 1);
    Ok(only.ok_or(Error::AttributeValue)?.iter().next())
}

/// libpfm's code for one of lspmu's refusals of `input`.
fn code_for(error: &NameError, input: &str, event: Option<Event<'_>>) -> Error {
    let blamed = input.get(error.span.clone()).unwrap_or_default();
    let is_raw_unit_mask = || {
        input.split([':', '.']).any(|part| part.starts_with("0x") || part.starts_with("0X"))
            && !input[..input.len().min(error.span.start)].ends_with('=')
    };
    match error.kind {
        NameErrorKind::NeedsUmask if event.is_some_and(|event| event.has_mask_that_needs_another(input)) => {
            Error::Combination
        }
        NameErrorKind::NeedsUmask => Error::UnitMask,
        NameErrorKind::UnknownUmask | NameErrorKind::UnknownTerm | NameErrorKind::NeedsParameter => Error::Attribute,
        NameErrorKind::ValueTooWide | NameErrorKind::Syntax | NameErrorKind::Conflict if is_raw_unit_mask() => {
            Error::Attribute
        }
        NameErrorKind::ValueTooWide => Error::AttributeValue,
        NameErrorKind::Syntax if event.is_some() => Error::AttributeValue,
        NameErrorKind::Conflict if blamed.contains('=') => Error::AttributeSet,
        NameErrorKind::Conflict if event.is_some_and(|event| !event.pmu.is_hardware()) => Error::UnitMask,
        NameErrorKind::Conflict => Error::Combination,
        _ if event.is_some() => Error::Attribute,
        _ => Error::NotFound,
    }
}
