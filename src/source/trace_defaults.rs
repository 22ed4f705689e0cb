//! The options that perf turns on for Intel's Processor Trace unless a name says otherwise.
//!
//! With none of them a trace has no time stamps, and `branch=0` has no effect.

use crate::bits::Words;
use crate::pmu::PmuView;

/// The setting that perf aims at for both `mtc_period` and `psb_period`.
const USUAL_PERIOD: u32 = 3;

/// The bits that an event of this PMU starts from. They are zero for every PMU but `intel_pt`.
pub(crate) fn default_words(view: &PmuView) -> Words {
    *view.default_words.get_or_init(|| {
        let mut words = [0; 5];
        for (name, value) in default_terms(view) {
            if let Some(field) = view.layout().get(name) {
                words[field.word] |= field.spread(value).unwrap_or(0);
            }
        }
        words
    })
}

fn default_terms(view: &PmuView) -> Vec<(&'static str, u64)> {
    if view.name != "intel_pt" || view.sysfs().is_none() {
        return Vec::new();
    }
    let capability = |name: &str| u32::from_str_radix(&view.capability(name)?, 16).ok();
    let mut terms = vec![("tsc", 1)];
    if capability("mtc") != Some(0)
        && let Some(mtc_period) = capability("mtc_periods").and_then(nearest_period)
    {
        terms.extend([("mtc", 1), ("mtc_period", mtc_period)]);
        if capability("psb_cyc") != Some(0) {
            terms.extend(capability("psb_periods").and_then(nearest_period).map(|period| ("psb_period", period)));
        }
    }
    if view.layout().get("pt").is_some() && view.layout().get("branch").is_some() {
        terms.extend([("pt", 1), ("branch", 1)]);
    }
    terms
}

/// `allowed` has a bit for each setting that the CPU takes. This is the highest up to the usual one,
/// or else the lowest.
fn nearest_period(allowed: u32) -> Option<u64> {
    let is_allowed = |period: &u32| allowed >> period & 1 == 1;
    (0..=USUAL_PERIOD).rfind(is_allowed).or_else(|| (0..u32::BITS).find(is_allowed)).map(u64::from)
}
