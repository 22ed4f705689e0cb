//! The modifiers that say how to count an event, and not which event it is. lspmu reads all the others.
//!
//! They are read here because libpfm's rules for them differ from `resolve`'s, and depend on the interface.

use std::ffi::CStr;

use crate::error::{Error, Result};

/// What a name is encoded for: libpfm's `pfm_os_t`.
#[derive(Clone, Copy, PartialEq)]
pub enum Interface {
    /// The PMU's own registers.
    Registers,
    /// `perf_event_attr`, with the modifiers for privilege levels.
    Perf,
    /// `perf_event_attr`, with every modifier.
    PerfExtended,
}

impl Interface {
    pub fn numbered(number: u32) -> Option<Self> {
        [Self::Registers, Self::Perf, Self::PerfExtended].get(number as usize).copied()
    }
}

/// A set of privilege levels, as libpfm's `PFM_PLM` bits.
#[derive(Clone, Copy, PartialEq)]
pub struct Levels(pub u8);

impl Levels {
    pub const NONE: Self = Self(0);
    pub const KERNEL: Self = Self(0x01);
    pub const USER: Self = Self(0x08);
    pub const HYPERVISOR: Self = Self(0x10);
    pub const USER_AND_KERNEL: Self = Self(Self::USER.0 | Self::KERNEL.0);
    pub const ALL: Self = Self(Self::USER_AND_KERNEL.0 | Self::HYPERVISOR.0);

    pub fn has(self, level: Self) -> bool {
        self.0 & level.0 != 0
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Modifier {
    User,
    Kernel,
    Hypervisor,
    /// What Arm's PMUs call `Hypervisor` among their registers' bits.
    ArmHypervisor,
    /// A bit of AMD's register. It has no effect on an attr.
    AmdGuest,
    Period,
    Frequency,
    Precise,
    Exclusive,
    Guest,
    Host,
    Cpu,
    Pinned,
    HardwareSampling,
}

/// In the order of `Modifier`'s variants.
const MODIFIERS: [(Modifier, &CStr, &CStr); 14] = [
    (Modifier::User, c"u", c"Count in user mode"),
    (Modifier::Kernel, c"k", c"Count in kernel mode"),
    (Modifier::Hypervisor, c"h", c"Count in the hypervisor"),
    (Modifier::ArmHypervisor, c"hv", c"Count in the hypervisor"),
    (Modifier::AmdGuest, c"g", c"Set the register's bit for counting in guests"),
    (Modifier::Period, c"period", c"Take a sample after this many events"),
    (Modifier::Frequency, c"freq", c"Take this many samples a second"),
    (Modifier::Precise, c"precise", c"How little a sample's address may skid, from 0 to 3"),
    (Modifier::Exclusive, c"excl", c"Keep other groups off the PMU"),
    (Modifier::Guest, c"mg", c"Count inside guests"),
    (Modifier::Host, c"mh", c"Count outside guests"),
    (Modifier::Cpu, c"cpu", c"The CPU to open the event on"),
    (Modifier::Pinned, c"pinned", c"Keep the event on the PMU at all times"),
    (Modifier::HardwareSampling, c"hw_smpl", c"Let the hardware record the samples"),
];

const MOST_PRECISE: u64 = 3;

impl Modifier {
    pub fn all() -> impl Iterator<Item = Self> {
        MODIFIERS.iter().map(|(modifier, ..)| *modifier)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|modifier| modifier.c_name().to_bytes().eq_ignore_ascii_case(name.as_bytes()))
    }

    pub fn name(self) -> &'static str {
        self.c_name().to_str().unwrap_or_default()
    }

    pub fn c_name(self) -> &'static CStr {
        MODIFIERS[self as usize].1
    }

    pub fn description(self) -> &'static CStr {
        MODIFIERS[self as usize].2
    }

    pub fn takes_a_number(self) -> bool {
        matches!(self, Self::Period | Self::Frequency | Self::Precise | Self::Cpu)
    }

    /// The privilege level that it asks for.
    pub fn level(self) -> Option<Levels> {
        match self {
            Self::User => Some(Levels::USER),
            Self::Kernel => Some(Levels::KERNEL),
            Self::Hypervisor | Self::ArmHypervisor => Some(Levels::HYPERVISOR),
            _ => None,
        }
    }

    /// For user or kernel mode, and for guests or the host: the one that counts the rest.
    pub fn other_mode(self) -> Option<Self> {
        match self {
            Self::User => Some(Self::Kernel),
            Self::Kernel => Some(Self::User),
            Self::Guest => Some(Self::Host),
            Self::Host => Some(Self::Guest),
            _ => None,
        }
    }

    /// perf's letter for it.
    fn letter(self) -> Option<char> {
        match self {
            Self::User => Some('u'),
            Self::Kernel => Some('k'),
            Self::Hypervisor => Some('h'),
            Self::Precise => Some('p'),
            Self::Exclusive => Some('e'),
            Self::Guest => Some('G'),
            Self::Host => Some('H'),
            Self::Pinned => Some('D'),
            _ => None,
        }
    }

    fn parse_value(self, text: Option<&str>) -> Option<u64> {
        if !self.takes_a_number() {
            return match text {
                None | Some("1" | "y" | "Y" | "t" | "T") => Some(1),
                Some("0" | "n" | "N" | "f" | "F") => Some(0),
                Some(_) => None,
            };
        }
        let allowed = match self {
            Self::Precise => 0..=MOST_PRECISE,
            Self::Cpu => 0..=i32::MAX as u64 - 1,
            _ => 1..=u64::MAX,
        };
        c_number(text?).filter(|value| allowed.contains(value))
    }
}

/// A number as C writes it: in hex after `0x`, and in octal after `0`.
pub fn c_number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

/// The modifiers of one name.
#[derive(Default)]
pub struct Modifiers {
    /// Those that were written in libpfm's way, with their values.
    pub named: Vec<(Modifier, u64)>,
    /// Those that were written as perf's letters.
    pub letters: String,
}

/// perf's letter for leaving out the idle task, which libpfm has no modifier for.
const NOT_IDLE: char = 'I';

impl Modifiers {
    pub fn are_letters(word: &str) -> bool {
        let is_letter = |letter| letter == NOT_IDLE || Modifier::all().any(|known| known.letter() == Some(letter));
        !word.is_empty() && word.chars().all(is_letter)
    }

    pub fn add(&mut self, modifier: Modifier, value: Option<&str>) -> Result<()> {
        let value = modifier.parse_value(value).ok_or(Error::AttributeValue)?;
        match self.named.iter().find(|(earlier, _)| *earlier == modifier) {
            None => self.named.push((modifier, value)),
            Some((_, earlier)) if *earlier == value => {}
            Some(_) => return Err(Error::AttributeSet),
        }
        Ok(())
    }

    pub fn add_letters(&mut self, letters: &str) -> Result<()> {
        if !Self::are_letters(letters) {
            return Err(Error::Attribute);
        }
        self.letters += letters;
        if self.get(Modifier::Precise) > Some(MOST_PRECISE) { Err(Error::AttributeValue) } else { Ok(()) }
    }

    /// `None` if it was not given.
    pub fn get(&self, modifier: Modifier) -> Option<u64> {
        if let Some((_, value)) = self.named.iter().find(|(given, _)| *given == modifier) {
            return Some(*value);
        }
        let times = self.letters.chars().filter(|&letter| Some(letter) == modifier.letter()).count();
        (times > 0).then_some(times as u64)
    }

    pub fn is_on(&self, modifier: Modifier) -> bool {
        self.get(modifier).is_some_and(|value| value != 0)
    }

    /// Whether a modifier and its [other mode](Modifier::other_mode) are both on, so that they leave nothing out.
    pub fn has_both_modes(&self, modifier: Modifier) -> bool {
        self.is_on(modifier) && modifier.other_mode().is_some_and(|other| self.is_on(other))
    }

    pub fn leave_out_idle(&self) -> bool {
        self.letters.contains(NOT_IDLE)
    }

    /// The levels to count in. Any modifier for a level, even `k=0`, takes the place of the whole default.
    pub fn levels(&self, default: Levels) -> Levels {
        let mut chosen = None;
        for (modifier, level) in Modifier::all().filter_map(|modifier| Some((modifier, modifier.level()?))) {
            if let Some(value) = self.get(modifier) {
                chosen.get_or_insert(Levels::NONE).0 |= if value == 0 { 0 } else { level.0 };
            }
        }
        chosen.unwrap_or(default)
    }
}
