//! libpfm's numbers for its PMUs, and the numbers that are left for others.

use super::traits::{PmuType, Register, Traits};
use crate::modifiers::Levels;

const TABLE: &str = include_str!("../../data/pmus.tsv");

/// The uncore PMUs to which libpfm gives a core's modifiers for modes, and then ignores them.
const LIST_MODES: [&str; 3] = ["amd64_rapl", "amd64_fam19h_zen3_l3", "amd64_fam1ah_zen5_l3"];

/// `PFM_PMU_MAX` in libpfm 4.13.0. A client that was compiled against that version asks for no higher number.
pub const OLD_LIMIT: u32 = 517;
/// An event's index has its PMU's number in the bits above these.
pub const EVENT_BITS: u32 = 21;
/// With a higher number an index would be negative.
const LIMIT: u32 = 1 << (31 - EVENT_BITS);

/// One of libpfm's PMUs.
#[derive(Clone, Copy)]
pub struct Row {
    pub number: u32,
    pub name: &'static str,
    pub traits: Traits,
}

impl Row {
    /// By rising number.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        TABLE.lines().filter_map(Self::parse)
    }

    pub fn named(name: &str) -> Option<Self> {
        let at = memchr::memmem::find(TABLE.as_bytes(), format!("\t{name}\t").as_bytes())?;
        let start = TABLE[..at].rfind('\n')? + 1;
        Self::parse(TABLE[start..].lines().next()?).filter(|row| row.name == name)
    }

    /// `None` for the heading.
    fn parse(line: &'static str) -> Option<Self> {
        let mut columns = line.split_ascii_whitespace();
        let (number, name) = (columns.next()?.parse().ok()?, columns.next()?);
        // libpfm leaves the type of the PowerPC 970's core unset.
        let kind = match columns.next()? {
            "2" => PmuType::Uncore,
            "3" => PmuType::Generic,
            _ => PmuType::Core,
        };
        let (counters, fixed_counters) = (columns.next()?.parse().ok()?, columns.next()?.parse().ok()?);
        let (most_codes, levels) = (columns.next()?.parse().ok()?, Levels(columns.next()?.parse().ok()?));
        let register = match columns.next()? {
            "intel" => Register::Intel,
            "amd" => Register::Amd,
            "arm" => Register::Arm,
            _ => Register::Plain,
        };
        let takes_period = columns.next()? == "1";
        let lists_modes = LIST_MODES.contains(&name);
        let traits = Traits { kind, counters, fixed_counters, most_codes, levels, register, takes_period, lists_modes };
        Some(Self { number, name, traits })
    }
}

/// `PFM_PMU_MAX` in the libpfm that the table is from.
pub fn newest_limit() -> u32 {
    Row::all().next_back().map_or(OLD_LIMIT, |row| row.number + 1)
}

/// The low numbers that are of no PMU in the table. They belong to CPUs such as Itanium, SPARC and MIPS.
pub fn unused() -> impl Iterator<Item = u32> {
    let mut used = Row::all().map(|row| row.number).peekable();
    (1..OLD_LIMIT).filter(move |number| used.next_if_eq(number).is_none())
}

/// The numbers for a machine that has more PMUs than there are `unused` ones. First come those of
/// libpfm's uncore PMUs, which an old client still reaches. The caller skips any that the machine has.
pub fn spare() -> impl Iterator<Item = u32> {
    let uncore = Row::all().rev().filter(|row| row.number < OLD_LIMIT && row.traits.kind == PmuType::Uncore);
    unused().chain(uncore.map(|row| row.number)).chain(newest_limit()..LIMIT)
}
