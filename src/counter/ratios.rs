//! Figures derived from two events.

use serde::Serialize;

use super::coverage::as_share;
use super::readings::Readings;
use crate::metric::{Input, Program, Scratch};
use crate::name::{dotted_name, without_pmu};
use crate::source::Portable;

/// The portable events whose ratios are worked out under any of their names.
const ROLES: [&str; 4] = ["cycles", "instructions", "branches", "branch-misses"];

/// One event's count over another's.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ratio {
    /// What sort of figure it is.
    pub kind: RatioKind,
    /// The event above the line, as it was written.
    pub numerator: String,
    /// The event below it.
    pub denominator: String,
    /// The figure. A miss rate goes from 0 to 1.
    pub value: f64,
    /// From 0 to 1, the least share of its time in which one of the events had a counter. Below 1 it is an estimate.
    pub running: f64,
    /// The positions of the two events among the readings.
    #[serde(skip)]
    pub readings: [usize; 2],
}

/// The sorts of [`Ratio`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RatioKind {
    /// Instructions over cycles.
    InstructionsPerCycle,
    /// Misses over the accesses, or branches, that they are among.
    MissRate,
    /// Misses over instructions, times 1,000.
    MissesPerThousandInstructions,
}

impl Readings {
    /// Instructions per cycle, miss rates and misses per thousand instructions, where the events allow.
    pub fn ratios(&self) -> Vec<Ratio> {
        derive(self, |[above, below]| Some([self[above].value()?, self[below].value()?]))
    }
}

/// The portable name for what an event counts if that is among `ROLES`, and otherwise its own.
pub(super) fn role_of(event: &str) -> &str {
    let name = without_pmu(event);
    let dotted = dotted_name(name);
    let is_played = |role: &&str| Portable::named(role).is_some_and(|portable| portable.is_counted_by(&dotted));
    ROLES.into_iter().find(is_played).unwrap_or(name)
}

/// The event that counts the tries of which `misses` counts the failures.
fn tries_behind(misses: &str) -> Option<String> {
    Some(match misses.strip_suffix("-misses")? {
        "branch" => "branches".to_owned(),
        "cache" => "cache-references".to_owned(),
        prefetch if prefetch.ends_with("prefetch") => format!("{prefetch}es"),
        access => format!("{access}s"),
    })
}

/// `values_of` gives the values of two readings, if both have one. The events of metrics have no ratios.
pub(super) fn derive(readings: &Readings, values_of: impl Fn([usize; 2]) -> Option<[f64; 2]>) -> Vec<Ratio> {
    let named = readings.iter().enumerate().filter(|(_, reading)| !reading.for_metrics);
    let roles: Vec<_> = named.map(|(position, reading)| (position, role_of(&reading.event))).collect();
    let mut ratios = Vec::new();
    for &(position, name) in &roles {
        let above = &readings[position];
        let mut over = |wanted: &str, kind, factor: f64| {
            let is_divisor = |&&(below, role): &&(usize, &str)| {
                role == wanted
                    && readings[below].coverage == above.coverage
                    && readings.can_compare(above, &readings[below])
            };
            ratios.extend(roles.iter().filter(is_divisor).find_map(|&(divisor, _)| {
                let (below, values) = (&readings[divisor], values_of([position, divisor])?);
                let formula = Program::ratio([&above.input, &below.input], factor);
                let value = formula.value(&mut Scratch::new(), |event| Input::Value(values[event])).ok()?;
                Some(Ratio {
                    kind,
                    numerator: above.input.clone(),
                    denominator: below.input.clone(),
                    value: if kind == RatioKind::MissRate {
                        as_share(100.0 * value).map(|_| value.min(1.0))?
                    } else {
                        value
                    },
                    running: above.running().min(below.running()),
                    readings: [position, divisor],
                })
            }));
        };
        if name == "instructions" {
            over("cycles", RatioKind::InstructionsPerCycle, 1.0);
        }
        if let Some(tries) = tries_behind(name) {
            over(&tries, RatioKind::MissRate, 1.0);
        }
        // A vendor's name ends in what it counts; `miss_pending` and the like count cycles.
        if ["misses", "miss", "refill"].iter().any(|ending| name.ends_with(ending))
            && !name.contains("cycle")
            && !name.contains("stall")
        {
            over("instructions", RatioKind::MissesPerThousandInstructions, 1000.0);
        }
    }
    ratios
}

#[cfg(test)]
mod tests {
    use super::super::reading::Reading;
    use super::*;
    use crate::probe::Coverage;

    fn ratios(counts: &[(&str, &str, u64)]) -> Vec<(RatioKind, f64)> {
        let reading = |&(event, coverage, count): &(&str, &str, u64)| Reading {
            event: event.to_owned(),
            coverage: Coverage { exclude_kernel: coverage == "user", ..Coverage::default() },
            count: Some(count),
            ..Reading::default()
        };
        Readings::of(counts.iter().map(reading).collect())
            .ratios()
            .iter()
            .map(|ratio| (ratio.kind, ratio.value))
            .collect()
    }

    #[test]
    fn generic_and_vendor_names_pair_up() {
        let counts = [
            ("perf::cycles", "", 1000),
            ("cpu::ex_ret_instr", "", 2000),
            ("perf::LLC-loads", "", 40),
            ("perf::LLC-load-misses", "", 10),
        ];
        let expected = [
            (RatioKind::InstructionsPerCycle, 2.0),
            (RatioKind::MissRate, 0.25),
            (RatioKind::MissesPerThousandInstructions, 5.0),
        ];
        assert_eq!(ratios(&counts), expected);
    }

    #[test]
    fn a_zero_divisor_or_other_modes_give_no_ratio() {
        assert_eq!(ratios(&[("perf::cycles", "", 0), ("perf::instructions", "", 5)]), []);
        assert_eq!(ratios(&[("perf::cycles", "user", 5), ("perf::instructions", "kernel", 5)]), []);
    }
}
