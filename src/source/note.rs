//! What a user should know about an event's bits. Every such note is worded here.

use std::fmt;

use crate::bits::{Words, show_words};
use crate::name::Modifiers;
use crate::pmu::{PmuView, Presence};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Note {
    /// The vendor table's bits are used, and libpfm has these others.
    LibpfmDiffers(Words),
    /// libpfm's bits are used, and the vendor's event of this name has others.
    VendorDiffers { name: String, words: Words },
    /// libpfm has these bits, with the filter where the driver does not read it.
    FilterMoved(Words),
    /// What a row of the built-in tables says of itself, in the words of `data/caveats.tsv`.
    Caveat(String),
    /// The driver would drop some of the bits, for this reason.
    BeyondDriver(String),
    /// The driver of this core PMU has nothing to count for a generic event.
    GenericUnmapped { pmu: String },
    /// The `power` PMU has no counter for the energy of this part of the machine.
    EnergyNotMeasured { part: &'static str, machine: &'static str },
    /// Without sysfs it is not known whether it has one.
    EnergyMayBeMeasured(&'static str),
    /// A raw code seems to be an event number, whose bits would be `meant`.
    MisplacedEventNumber { code: u64, meant: u64 },
    /// The names of the two parts of an offcore response mask.
    OffcoreMask { requests: Vec<String>, responses: Vec<String> },
    /// A raw code went to one of several core types.
    RawCodeOnOneCore { pmu: String, code: u64 },
    /// The name has the modifier `P`.
    MostPrecise,
    /// The name has these terms and letters, which only perf itself acts on.
    ForPerfItself(Vec<String>),
    /// These control bits of a decoded register were ignored.
    ControlBitsIgnored(u64),
    /// Bits were decoded for a CPU that no table knows.
    DecodedWithoutTable,
    /// A portable event is these weighted events, added up.
    Sum(Vec<(f64, String)>),
    /// How a portable event differs from its description, on one core type or on all.
    Inexact { pmu: Option<String>, caveat: &'static str },
    /// The name is in another tool's spelling, and was taken for this one.
    ReadAs(String),
    /// PAPI itself counts this for the preset.
    PapiDiffers(&'static str),
    /// The vendor lists these errata for the event.
    Errata(String),
    /// One core type cannot measure a portable event that another can.
    CoreLeftOut { pmu: String, reason: String },
}

impl Note {
    /// What holds for every event of a PMU whose layout does not come from this machine's sysfs.
    pub fn for_pmu(view: &PmuView) -> Option<&str> {
        view.layout_note.get_or_init(|| why_layout_is_built_in(view)).as_deref()
    }

    /// Says which of the modifiers are not in the attr, if any.
    pub fn for_modifiers(modifiers: &Modifiers) -> Option<Self> {
        if modifiers.most_precise {
            return Some(Self::MostPrecise);
        }
        let mut names = modifiers.tool_terms.clone();
        names.extend(modifiers.tool_letters.chars().map(String::from));
        (!names.is_empty()).then_some(Self::ForPerfItself(names))
    }
}

fn why_layout_is_built_in(view: &PmuView) -> Option<String> {
    let model = match view.model() {
        Some(model) => model.name.clone(),
        None => format!("any {} core", view.unlisted_vendor?),
    };
    let pmu = &view.name;
    Some(match view.presence {
        Presence::InSysfs(_) => return None,
        Presence::Absent => {
            format!("this machine has no `{pmu}` PMU, so the bits follow the built-in layout for {model}")
        }
        Presence::Assumed => format!("the bits follow the built-in layout for {model}"),
        Presence::OtherCpu => {
            format!("this event is for {model}, not for this machine's CPU; the bits follow its built-in layout")
        }
    })
}

/// As in `64 * a - b / 4`.
pub(crate) fn written_sum<'a>(summands: impl Iterator<Item = (f64, &'a str)>) -> String {
    let term = |(weight, name): (f64, &str)| {
        let sign = if weight < 0.0 { '-' } else { '+' };
        match weight.abs() {
            1.0 => format!(" {sign} {name}"),
            size @ ..1.0 => format!(" {sign} {name} / {}", size.recip().round()),
            size => format!(" {sign} {size} * {name}"),
        }
    };
    summands.map(term).collect::<String>().trim_start_matches([' ', '+']).to_owned()
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LibpfmDiffers(words) => {
                write!(f, "libpfm gives {} for this name; these are the vendor table's bits", show_words(words))
            }
            Self::VendorDiffers { name, words } => {
                write!(f, "the vendor table has {} for `{name}`; these are libpfm's bits", show_words(words))
            }
            Self::FilterMoved(words) => write!(
                f,
                "libpfm gives {} for this name; these bits have the filter where the driver reads it",
                show_words(words)
            ),
            Self::Caveat(sentence) => f.write_str(sentence),
            Self::BeyondDriver(problem) => write!(f, "this kernel's driver cannot count it: {problem}"),
            Self::GenericUnmapped { pmu } => {
                write!(f, "the driver of `{pmu}` has no hardware event for this generic one, and refuses it")
            }
            Self::EnergyNotMeasured { part, machine } => {
                write!(f, "this is the energy of {part}, which the `power` PMU does not measure on this {machine}")
            }
            Self::EnergyMayBeMeasured(part) => write!(f, "this is the energy of {part}, which not every CPU measures"),
            Self::MisplacedEventNumber { code, meant } => write!(
                f,
                "`r{code:x}` is event {:#x} with unit mask {:#x}; event {code:#x} is `r{meant:x}`",
                code & 0xff,
                code >> 8
            ),
            Self::OffcoreMask { requests, responses } => {
                let list = |names: &[String]| if names.is_empty() { "none".to_owned() } else { names.join(" + ") };
                write!(f, "the offcore mask has the requests {}, and the responses {}", list(requests), list(responses))
            }
            Self::RawCodeOnOneCore { pmu, code } => {
                write!(f, "a raw code is for `{pmu}` only; name another core PMU as in `PMU/r{code:x}/`")
            }
            Self::MostPrecise => {
                f.write_str("`P` asks for the highest precise level that opens, which only a probe can find")
            }
            Self::ForPerfItself(names) => {
                write!(f, "`{}` is for perf itself to act on, and is not in this attr", names.join("`, `"))
            }
            Self::ControlBitsIgnored(bits) => {
                write!(f, "the control bits {bits:#x} are left out: the kernel sets those itself")
            }
            Self::Sum(summands) => {
                let formula = written_sum(summands.iter().map(|(weight, name)| (*weight, name.as_str())));
                write!(f, "its value is a weighted sum of raw counts, which other tools do not work out: {formula}")
            }
            Self::ReadAs(name) => write!(f, "it was read as `{name}`"),
            Self::PapiDiffers(choice) => write!(f, "for this preset PAPI itself counts {choice}"),
            Self::Errata(ids) => write!(f, "it may count wrongly, by the vendor's errata: {}", ids.replace(',', ", ")),
            Self::Inexact { pmu: Some(pmu), caveat } => write!(f, "not exact on `{pmu}`: {caveat}"),
            Self::Inexact { pmu: None, caveat } => write!(f, "not exact: {caveat}"),
            Self::CoreLeftOut { pmu, reason } => write!(f, "what runs on `{pmu}` is left out: {reason}"),
            Self::DecodedWithoutTable => {
                f.write_str("no table is known for this CPU, so only the names in sysfs were tried")
            }
        }
    }
}
