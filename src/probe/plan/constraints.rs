//! Whether events can share a PMU's counters, going by the tables alone.

use std::collections::HashSet;

use crate::attr::Attr;
use crate::cpu_list::CpuList;
use crate::pmu::PmuView;
use crate::source::Generic;
use crate::vendor::Vendor;

/// General counters are bits 0 to 31 of a set, and fixed ones follow.
const FIRST_FIXED: u32 = 32;
const EVEN_COUNTERS: u64 = 0x5555_5555;
/// No PMU that the tables know has fewer on its core.
pub(crate) const ASSUMED_COUNTERS: u32 = 4;

/// What an event takes up on its PMU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Need {
    /// Any one of these. None for an event that takes no counter.
    pub counters: u64,
    /// One of Intel's few extra registers: which kind, and the value that it must hold.
    register: Option<(Register, u64)>,
    /// It takes the counter after its own too.
    is_pair: bool,
    /// The unit mask of a top-down share, which a group can have only once.
    share: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Register {
    Offcore,
    LoadLatency,
    Frontend,
}

impl Need {
    pub fn of(view: Option<&PmuView>, attr: &Attr) -> Self {
        let Some(view) = view.filter(|view| has_scarce_counters(view)) else { return Self::default() };
        let register = match attr.config & 0xff {
            0x2a | 0x2b | 0xb7 | 0xbb => Register::Offcore,
            0xcd | 0xd0 => Register::LoadLatency,
            _ => Register::Frontend,
        };
        let uses_register = view.is_from(Vendor::Intel) && view.is_core && attr.config1 != 0;
        let is_pair = takes_a_pair(view, attr);
        let counters = counters_for(view, attr) & if is_pair { EVEN_COUNTERS } else { u64::MAX };
        let share = view.is_top_down_share(attr).then_some(attr.config.to_le_bytes()[1]);
        Self { counters, register: uses_register.then_some((register, attr.config1)), is_pair, share }
    }

    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }

    /// The same, whatever its extra register must hold.
    pub fn with_any_value(self) -> Self {
        Self { register: self.register.map(|(register, _)| (register, 0)), ..self }
    }

    /// Only its extra register, with its value, if it needs one.
    pub fn register_alone(self) -> Option<Self> {
        self.register.map(|register| Self { register: Some(register), ..Self::default() })
    }
}

/// Zen's FLOP event can add more in a cycle than one counter takes, so the driver merges two for it.
fn takes_a_pair(view: &PmuView, attr: &Attr) -> bool {
    let is_zen_core = view.is_core && view.model().is_some_and(|model| model.name.starts_with("amdzen"));
    is_zen_core && attr.generic_hardware().is_none() && attr.config & 0xf_0000_00ff == 0x3
}

/// The set of the counters that can count the event.
fn counters_for(view: &PmuView, attr: &Attr) -> u64 {
    let general = general_counters(view);
    let generic = Generic::of(attr).map(Generic::name);
    let is = |name: &str, config| generic.as_deref().map_or(attr.config == config, |generic| generic == name);
    if view.is_from(Vendor::Intel) && !view.is_core && attr.config == 0xff {
        return fixed_counter(0);
    }
    if view.is_from(Vendor::Intel) && view.is_core {
        if is("instructions", 0xc0) {
            return general | fixed_counter(0);
        } else if is("cycles", 0x3c) {
            return general | fixed_counter(1);
        } else if is("ref-cycles", 0x300) {
            return fixed_counter(2);
        } else if view.is_top_down_share(attr) {
            return 0;
        }
        // Code 0 with unit mask N is fixed counter N - 1.
        let [code, umask, ..] = attr.config.to_le_bytes();
        if generic.is_none() && code == 0 && (1..=16).contains(&umask) {
            return fixed_counter(umask - 1);
        }
    }
    if view.is_from(Vendor::Arm) && view.is_core && is("cycles", 0x11) {
        return general | fixed_counter(0);
    }
    if generic.is_some() {
        return general;
    }
    // A POWER event's code names its counter, from 1, if it has only one.
    match attr.config >> 16 & 0xf {
        counter @ 1.. if view.is_from(Vendor::Power) && view.is_core => 1 << (counter - 1),
        _ => listed_counters(view, attr.config).unwrap_or(general),
    }
}

fn fixed_counter(number: u8) -> u64 {
    1 << (FIRST_FIXED + u32::from(number))
}

/// Free-running boxes, RAPL, `msr` and s390's counter sets have a counter for each event.
fn has_scarce_counters(view: &PmuView) -> bool {
    (view.is_core || !view.sections.is_empty())
        && !view.is_from(Vendor::S390)
        && !view.family.ends_with("_free_running")
}

/// Whether the number of the PMU's counters is only assumed.
pub(crate) fn is_assumed(view: &PmuView) -> bool {
    has_scarce_counters(view) && known_counters(view).is_none()
}

fn known_counters(view: &PmuView) -> Option<u64> {
    let stated = view.counters().0.filter(|count| (1..FIRST_FIXED).contains(count)).map(|count| (1 << count) - 1);
    stated.or_else(|| {
        view.vendor_events().filter_map(|event| parse_counters(event.counters)).reduce(|all, some| all | some)
    })
}

fn general_counters(view: &PmuView) -> u64 {
    known_counters(view).unwrap_or((1 << ASSUMED_COUNTERS) - 1)
}

/// The counters of the table's event with this code and unit mask; thresholds make no difference.
fn listed_counters(view: &PmuView, config: u64) -> Option<u64> {
    view.entries_where(|words| (words[0] ^ config) & 0xffff == 0)
        .find_map(|(entry, _)| parse_counters(entry.row.counters))
}

fn parse_counters(text: &str) -> Option<u64> {
    let counters: CpuList = text.parse().ok()?;
    counters.iter().filter(|&counter| counter < FIRST_FIXED).map(|counter| 1 << counter).reduce(|all, one| all | one)
}

/// Whether each event can have a counter of its own, and the extra registers are enough.
pub(crate) fn fits(needs: &[Need]) -> bool {
    let has_registers = [(Register::Offcore, 2), (Register::LoadLatency, 1), (Register::Frontend, 1)].into_iter().all(
        |(kind, count)| {
            let mut values: Vec<_> = needs
                .iter()
                .filter_map(|need| need.register)
                .filter(|(own, _)| *own == kind)
                .map(|(_, value)| value)
                .collect();
            values.sort_unstable();
            values.dedup();
            values.len() <= count
        },
    );
    let mut shares = HashSet::new();
    let has_shares_once = needs.iter().filter_map(|need| need.share).all(|share| shares.insert(share));
    let second_halves =
        needs.iter().filter(|need| need.is_pair).map(|need| Need { counters: need.counters << 1, ..*need });
    let needs = &needs.iter().copied().chain(second_halves).collect::<Vec<_>>();
    let mut holders = [None; 64];
    has_registers
        && has_shares_once
        && (0..needs.len()).all(|event| needs[event].counters == 0 || find_counter(event, needs, &mut holders, &mut 0))
}

/// Finds the event a counter, moving others along if it must: an augmenting path of a matching.
fn find_counter(event: usize, needs: &[Need], holders: &mut [Option<usize>; 64], visited: &mut u64) -> bool {
    for counter in 0..holders.len() {
        if (needs[event].counters & !*visited) >> counter & 1 == 1 {
            *visited |= 1 << counter;
            if holders[counter].is_none_or(|holder| find_counter(holder, needs, holders, visited)) {
                holders[counter] = Some(event);
                return true;
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_moves_aside_for_one_with_no_choice() {
        let needs =
            |sets: &[u64]| sets.iter().map(|&counters| Need { counters, ..Need::default() }).collect::<Vec<_>>();
        assert!(fits(&needs(&[0b11, 0b01])));
        assert!(!fits(&needs(&[0b11, 0b01, 0b10])));
    }
}
