//! What people call CPUs, and what an id says without a table, from `data/cpu_names.tsv`.

use crate::bits::parse_number;
use crate::text::{Cut, strip_prefix_ignoring_case};
use crate::vendor::Vendor;

const CPU_NAMES: &str = include_str!("../../data/cpu_names.tsv");

/// The second and third columns of the rows of one kind.
fn rows(kind: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    CPU_NAMES.pieces(b'\n').filter_map(move |row| row.strip_prefix(kind)?.strip_prefix('\t')?.cut(b'\t'))
}

/// Each name that a CPU is known by, with the name of its table.
pub(super) fn nicknames() -> impl Iterator<Item = (&'static str, &'static str)> {
    rows("names").flat_map(|(model, names)| names.pieces(b' ').map(move |name| (name, model)))
}

/// Whether two names of a CPU differ at most in letter case, spaces, hyphens and underscores.
pub(super) fn is_same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b" -_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// The vendor whose core PMU a CPU has, for an id that no table is for.
pub(crate) fn vendor_of_id(id: &str) -> Option<Vendor> {
    // RISC-V's ids start with no one number. Only they are three numbers with dashes between.
    if id.split('-').map(|part| parse_number(part).is_ok()).eq([true; 3]) {
        return Some(Vendor::RiscV);
    }
    let (_, vendor) = rows("vendor").find(|(start, _)| strip_prefix_ignoring_case(id, start).is_some())?;
    Vendor::from_key(vendor)
}

/// False for an id that fits a table's pattern, but that no known chip has.
pub(super) fn may_be_a_chip(id: &str) -> bool {
    rows("chips").all(|(start, known)| match strip_prefix_ignoring_case(id, start) {
        Some(rest) => {
            let number = |part| u32::from_str_radix(part, 16).ok();
            known.pieces(b' ').any(|part| number(part) == rest.pieces(b'-').next().and_then(number))
        }
        None => true,
    })
}

/// An x86 id whose model and stepping are read as decimal, and written in hex.
pub(super) fn from_decimal(id: &str) -> Option<String> {
    let parts: Vec<_> = id.split('-').collect();
    let [vendor, family, numbers @ ..] = &parts[..] else { return None };
    let mut in_hex = format!("{vendor}-{family}");
    for number in numbers {
        in_hex += &format!("-{:X}", number.parse::<u8>().ok()?);
    }
    Some(in_hex)
}
