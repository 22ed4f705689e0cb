//! PAPI's presets on one CPU, for a PAPI that does not know it.

use serde::Serialize;
use tiny_sort::stable::{sort_by, sort_by_key};

use super::resolve::resolve_on_cores;
use crate::catalog::base::Catalog;
use crate::catalog::outline::PmuOutline;
use crate::encoding::{Encoding, Resolved, UserTerms};
use crate::source::Portable;

/// PAPI has room for 8 events in a preset, and for a note only beside fewer.
const MOST_EVENTS: usize = 7;
/// Every x86 core has these in libpfm.
const LISTED_MODIFIERS: [&str; 3] = ["c", "e", "i"];
/// Presets that PAPI 7.0 lacks. It has few places for names that it does not know.
const LATER_PRESETS: [&str; 2] = ["PAPI_HP_OPS", "PAPI_VEC_HP"];

/// What [`Catalog::papi_presets`] gives.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PapiPresets {
    /// The names that lspmu's libpfm may give the core PMU. PAPI chooses presets by that name.
    pub pmus: Vec<String>,
    /// On a hybrid CPU, the core type that they count on. PAPI cannot add up the counts of several.
    pub only_on: Option<String>,
    /// Those that the core has the events and the counters for.
    pub presets: Vec<PapiPreset>,
}

/// One preset, as a weighted sum.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PapiPreset {
    /// As in `PAPI_TOT_CYC`.
    pub name: String,
    /// The name of each event as PAPI takes it, with its weight. Those that are taken away come last.
    pub events: Vec<(String, f64)>,
    /// How it differs from PAPI's description.
    pub notes: Vec<String>,
}

impl Catalog {
    /// `None` if the machine has no core PMU, and no table for its CPU.
    pub fn papi_presets(&self) -> Option<PapiPresets> {
        let cores = self.cores_by_speed();
        let core = cores.first()?;
        let tables = core.libpfm().into_iter().filter(|table| !table.is_shared());
        let pmus = tables.map(|table| table.name()).chain([core.name()]).map(str::to_owned).collect();
        let mut presets = Vec::new();
        for portable in Portable::all().iter().chain(Portable::presets()) {
            let names = portable.aliases().chain([portable.name]);
            for name in names.filter(|name| Portable::is_papi_name(name) && !LATER_PRESETS.contains(name)) {
                presets.extend(self.preset_on(core, portable, name));
            }
        }
        sort_by(&mut presets, |a, b| a.name.cmp(&b.name));
        Some(PapiPresets { pmus, only_on: (cores.len() > 1).then(|| core.name().to_owned()), presets })
    }

    fn preset_on(&self, core: &PmuOutline, portable: &Portable, name: &str) -> Option<PapiPreset> {
        let resolved = resolve_on_cores(&self.pmu_set, &[&core.0], portable, &UserTerms::none("")).ok()?;
        let is_on_core = |event: &&Resolved| matches!(&event.encodings[..], [only] if only.is_core());
        let room = core.counters().0.map_or(MOST_EVENTS, |counters| MOST_EVENTS.min(counters as usize));
        let (members, facts) = (resolved.events(), resolved.portability());
        if !(1..=room).contains(&members.len()) || !members.iter().all(is_on_core) {
            return None;
        }
        let weighted = |(member, name): (&&Resolved, &String)| {
            Some((name_for_papi(name, &member.encodings[0])?, member.weight.unwrap_or(1.0)))
        };
        let events = members.iter().zip(&facts.stands_for).map(weighted).collect::<Option<_>>()?;
        let mut preset = PapiPreset { name: name.to_owned(), events, notes: facts.caveats.clone() };
        sort_by_key(&mut preset.events, |(_, weight)| *weight < 0.0);
        Some(preset)
    }
}

/// PAPI takes only the prefixes, unit masks and modifiers that libpfm lists, in the same case. With no prefix a name
/// is the default core's. One that needs more is given as a raw code, if that can say it.
fn name_for_papi(printed: &str, encoding: &Encoding) -> Option<String> {
    let parts = printed.split_once("::").map_or(printed, |(_, name)| name).split(':');
    let spell = |part: &str| match part.split_once('=') {
        Some((key, _)) => LISTED_MODIFIERS.contains(&key).then(|| part.to_owned()),
        None => Some(part.to_ascii_uppercase()),
    };
    let listed = parts.map(spell).collect::<Option<Vec<_>>>().map(|parts| parts.join(":"));
    listed.or_else(|| (encoding.attr.config1 == 0).then(|| format!("r{:x}", encoding.attr.config)))
}
