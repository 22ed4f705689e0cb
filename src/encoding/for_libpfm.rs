//! Writes a resolved event in libpfm's grammar.

use super::letters::{included, modes, period_term};
use super::on_pmu::Encoding;
use super::resolved::Resolved;
use crate::attr::{TYPE_RAW, TYPE_SOFTWARE};
use crate::bits::Words;
use crate::name::{Fault, NameError, NameErrorKind};
use crate::pmu::PmuView;
use crate::source::{Generic, LIBPFM_FIELDS};
use crate::tables::{LibpfmName, PfmPmu};
use crate::text::excerpt;
use crate::vendor::Vendor;

impl Resolved {
    /// Names that libpfm turns into the same bits, with commas between them. It has one for each instance of a PMU.
    ///
    /// Fails if libpfm has no name for the bits and cannot take them raw.
    pub fn to_libpfm(&self) -> Result<String, NameError> {
        let encodings = self.events().into_iter().flat_map(|event| &event.encodings);
        let mut names: Vec<_> = encodings.map(for_libpfm).collect::<Option<_>>().ok_or_else(|| {
            let message = format!("libpfm has no way to write `{}`", excerpt(&self.input));
            Fault::new(NameErrorKind::NoSpelling, "", message).locate(&self.input)
        })?;
        names.dedup();
        Ok(names.join(","))
    }
}

fn for_libpfm(encoding: &Encoding) -> Option<String> {
    let attr = &encoding.attr;
    if attr.exclude_idle || encoding.context.has_own_core_type && attr.config >> 32 != 0 {
        return None;
    }
    let mut parts = vec![event_name(encoding)?];
    parts.extend(modes(attr).map(str::to_owned));
    parts.extend(included([(attr.exclude_host, "mh"), (attr.exclude_guest, "mg")]).map(str::to_owned));
    parts.extend((attr.sample_period != 0).then(|| period_term(attr)));
    parts.extend((attr.precise_ip != 0).then(|| format!("precise={}", attr.precise_ip)));
    parts.extend(attr.pinned.then(|| "pinned".to_owned()));
    parts.extend(attr.exclusive.then(|| "excl".to_owned()));
    let name = parts.join(":");
    let Some((view, (_, event))) =
        encoding.view().filter(|view| stands_for_all_instances(view)).zip(name.split_once("::"))
    else {
        return Some(name);
    };
    let instances = view.model()?.tables.libpfm().iter().filter(|pmu| pmu.family == view.family);
    Some(instances.map(|pmu| format!("{}::{event}", pmu.name)).collect::<Vec<_>>().join(","))
}

/// Without sysfs, one view stands for a whole family.
fn stands_for_all_instances(view: &PmuView) -> bool {
    let is_numbered = |pmu: &PfmPmu| pmu.sysfs_name != view.name;
    !view.is_core && view.sysfs().is_none() && view.name == view.family && view.libpfm().iter().any(is_numbered)
}

fn event_name(encoding: &Encoding) -> Option<String> {
    let attr = &encoding.attr;
    let has_only_config = attr.words()[1..] == [0; 4];
    if let Some(generic) = Generic::of(attr) {
        // libpfm has no names for the software events from `alignment-faults` to `bpf-output`.
        let is_left_out = generic.type_id == TYPE_SOFTWARE && (7..=10).contains(&generic.config);
        let has_name = generic.is_known_to_other_tools() && !is_left_out;
        return (has_name && has_only_config).then(|| format!("perf::{}", generic.libpfm_name()));
    }
    if let Some(tracepoint) = &encoding.context.tracepoint {
        return Some(format!("perf::{}", tracepoint.name));
    }
    if let Some(name) = name_in_table(encoding) {
        return Some(name);
    }
    let takes_raw_codes = attr.is(TYPE_RAW) || encoding.is_core() && encoding.view()?.is_from(Vendor::Arm);
    (takes_raw_codes && has_only_config).then(|| format!("perf_raw::r{:x}", attr.config))
}

/// A name with exactly these bits in libpfm's own table, if need be with modifiers on top.
fn name_in_table(encoding: &Encoding) -> Option<String> {
    let (view, wanted) = (encoding.view()?, encoding.attr.words());
    let mut candidates = Vec::new();
    for (entry, _) in view.entries() {
        for name in entry.libpfm_names().filter(|name| name.words[0] & 0xffff == wanted[0] & 0xffff) {
            let Some(text) = spelled_to_match(view, &name, &wanted) else { continue };
            // The best needs no modifiers, is of the CPU's own table, and is the name that is listed.
            let drawbacks = (name.words != wanted, view.libpfm()[name.pmu].only_adds_names(), name.is_alias);
            candidates.push((drawbacks, text));
        }
    }
    candidates.into_iter().min_by_key(|(drawbacks, _)| *drawbacks).map(|(_, text)| text)
}

/// `name` with its PMU, and the modifiers that turn its bits into `wanted`. `None` if none do.
fn spelled_to_match(view: &PmuView, name: &LibpfmName, wanted: &Words) -> Option<String> {
    let pmu = &view.libpfm()[name.pmu];
    let event = pmu.table.get(name.parts().0)?;
    let (mut words, mut text) = (name.words, format!("{}::{}", pmu.name, name.text()));
    for modifier in LIBPFM_FIELDS.iter().map(|(name, _)| *name).chain(["ldlat"]) {
        let Some((field, _)) = event.modifiers.get(modifier) else { continue };
        let (has, needs) = (field.value_in(&words), field.value_in(wanted));
        // libpfm will not change a value that a unit mask sets, except for the default latency.
        let may_change = if modifier == "ldlat" { has != 0 } else { has == 0 };
        if has != needs && may_change {
            words[field.word] = words[field.word] & !field.mask() | field.spread(needs)?;
            text += &format!(":{modifier}={needs}");
        }
    }
    let is_this_instance =
        view.is_core || stands_for_all_instances(view) || pmu.sysfs_name == view.name || view.family_size == 1;
    (words == *wanted && is_this_instance).then_some(text)
}
