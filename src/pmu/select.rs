//! Which PMUs a name, a prefix or a glob stands for.

use std::sync::Arc;

use super::pairing::views_of_other_cpu;
use super::view::{PmuView, Presence};
use crate::family::{family_of, is_instance_suffix};
use crate::machine::Pmu;
use crate::name::Glob;
use crate::tables::{Model, PfmPmu, Tables};

/// The PMUs that a name stands for.
#[derive(Debug)]
pub(crate) struct Selection {
    /// Never empty.
    pub views: Vec<Arc<PmuView>>,
    /// The PMU of libpfm's that was named, if any.
    pub libpfm: Option<PfmPmu>,
    /// What to print before `::`, where the family's name would stand for other PMUs.
    pub prefix: Option<String>,
}

/// `name` is in lower case. The machine's PMUs come first, then libpfm's, then the names of tables.
pub(super) fn select(views: &[Arc<PmuView>], tables: &Tables, name: &str) -> Option<Selection> {
    select_own(views, name).or_else(|| select_libpfm(views, tables, name)).or_else(|| select_model(views, tables, name))
}

fn select_own(views: &[Arc<PmuView>], name: &str) -> Option<Selection> {
    let views = views_by_perf_name(views, name)?;
    let has_whole_families =
        views.chunk_by(|a, b| a.family == b.family).all(|family| family.len() >= family[0].family_size);
    let prefix = match &views[..] {
        _ if has_whole_families => None,
        [view] => Some(view.name.clone()),
        _ => Some(name.to_owned()),
    };
    Some(Selection { views, libpfm: None, prefix })
}

fn select_libpfm(views: &[Arc<PmuView>], tables: &Tables, name: &str) -> Option<Selection> {
    let pmus = PfmPmu::named(name);
    for pmu in &pmus {
        // RAPL's codes are the driver's own, and the same on every CPU.
        let is_for = |view: &&Arc<PmuView>| {
            view.name == "power"
                || view.model().is_some_and(|model| pmu.models().any(|name| name == model.name))
                || view.is_core && view.libpfm().iter().any(|own| own.name == pmu.name && own.only_adds_names())
        };
        let candidates: Vec<_> = views.iter().filter(is_for).cloned().collect();
        if let Some(views) = views_for_libpfm(&candidates, pmu) {
            let prefix = (views[0].family_size > 1).then(|| views[0].name.clone());
            return Some(Selection { views, libpfm: Some(pmu.clone()), prefix });
        }
    }
    let pmu = pmus.last()?;
    let other_cpu = views_of_other_cpu(tables.model(pmu.models().next()?)?);
    let views = views_for_libpfm(&other_cpu, pmu)?;
    Some(Selection { views, libpfm: Some(pmu.clone()), prefix: Some(name.to_owned()) })
}

/// Selects every PMU of a CPU model, as in `amdzen5::ex_ret_instr`.
fn select_model(views: &[Arc<PmuView>], tables: &Tables, name: &str) -> Option<Selection> {
    let model = tables.model(name)?;
    let is_own = |view: &&Arc<PmuView>| view.model().is_some_and(|own| own.name == model.name);
    let own: Vec<_> = views.iter().filter(is_own).cloned().collect();
    if !own.is_empty() {
        return Some(Selection { views: own, libpfm: None, prefix: None });
    }
    let views = views_of_other_cpu(model);
    (!views.is_empty()).then(|| Selection { views, libpfm: None, prefix: Some(name.to_owned()) })
}

fn views_for_libpfm(views: &[Arc<PmuView>], pmu: &PfmPmu) -> Option<Vec<Arc<PmuView>>> {
    let name = pmu.sysfs_name;
    if name.is_empty() {
        return views_where(views, |view| view.is_core);
    }
    // Where a CPU has one box of a kind, sysfs gives it no number.
    let is_only_instance = |view: &PmuView| view.sysfs().is_some() && name.strip_suffix("_0") == Some(&view.name);
    let found = views_where(views, |view| view.name == name)
        .or_else(|| views_where(views, |view| view.family == name))
        .or_else(|| views_where(views, is_only_instance));
    if found.is_some() {
        return found;
    }
    let is_sibling = |view: &&Arc<PmuView>| {
        view.family == family_of(name) || view.sections.iter().any(|section| section.is_for(name))
    };
    Some(vec![Arc::new(views.iter().find(is_sibling)?.missing_instance(name))])
}

/// Follows perf's rules: `uncore_` may be left out, and so may the instance's number.
fn views_by_perf_name(views: &[Arc<PmuView>], name: &str) -> Option<Vec<Arc<PmuView>>> {
    if Glob::has_wildcard(name) {
        let glob = Glob::new(name)?;
        let matches = |own: &str| glob.matches(own);
        return views_where(views, |view| {
            matches(&view.name) || view.name.strip_prefix("uncore_").is_some_and(matches)
        });
    }
    let is_named = |own: &str| own.eq_ignore_ascii_case(name) || own.strip_prefix("uncore_") == Some(name);
    views_where(views, |view| is_named(&view.name) || is_named(&view.family))
        .or_else(|| views_where(views, |view| is_numbered_instance(view, name)))
        .or_else(|| views_where(views, |view| view.is_core && matches!(name, "cpu" | "default_core")))
        .or_else(|| {
            views_where(views, |view| view.sections.iter().any(|section| !view.is_core && is_named(&section.pmu)))
        })
        .or_else(|| views_where(views, |view| name.contains("type_") && has_numbered_name(view, is_named)))
        .or_else(|| views_where(views, |view| !view.is_core && is_named_without_numbers(&view.name, name)))
        .or_else(|| views_where(views, |view| may_be_arm_core(view, name)))
        .or_else(|| Some(vec![assumed_instance(views, name)?]))
}

/// Some PMUs have numbers in the middle, as `hisi_sccl1_ddrc0` and `nvidia_pcie_pmu_0_rc_2` do.
fn is_named_without_numbers(own: &str, name: &str) -> bool {
    let is_start = own
        .strip_prefix(name)
        .and_then(|rest| rest.strip_prefix('_'))
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let first_letter = |name: &str| name.bytes().find(u8::is_ascii_alphabetic);
    is_start || first_letter(own) == first_letter(name) && without_numbers(own) == name
}

/// A PMU's name without the number that ends any of its words.
pub(crate) fn without_numbers(name: &str) -> String {
    let words = name.split('_').map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// Whether Linux may give this name to an Arm core that is not in sysfs: a number under ACPI, and the core's own name
/// under a device tree.
fn may_be_arm_core(view: &PmuView, name: &str) -> bool {
    let Some(core) = name.strip_prefix("armv8_").or_else(|| name.strip_prefix("armv9_")) else { return false };
    let is_of_model = |model: &Model| core.split('_').all(|word| model.name.split('-').any(|own| own == word));
    view.sysfs().is_none()
        && view.has_pmuv3_name()
        && (family_of(core) == "pmuv3" || view.model().is_some_and(is_of_model))
}

/// perf takes `uncore_type_6_0` for `uncore_imc_0`, so that a name holds on kernels that do and do not know the box.
fn has_numbered_name(view: &PmuView, is_named: impl Fn(&str) -> bool) -> bool {
    view.sysfs().and_then(Pmu::numbered_name).is_some_and(|own| is_named(&own) || is_named(family_of(&own)))
}

/// Whether the PMU's name is `name` and a number, as `imx8_ddr0` is for `imx8_ddr`.
fn is_numbered_instance(view: &PmuView, name: &str) -> bool {
    let Some(rest) = view.name.strip_prefix(name) else { return false };
    match rest.strip_prefix('_') {
        Some(suffix) => is_instance_suffix(suffix),
        None => !view.is_core && !name.ends_with(|c: char| c.is_ascii_digit()) && rest.parse::<u32>().is_ok(),
    }
}

/// For a family that is not in sysfs nothing says how many instances there are, so any may be named.
fn assumed_instance(views: &[Arc<PmuView>], name: &str) -> Option<Arc<PmuView>> {
    let (family, number) = name.split_at(family_of(name).len());
    let is_family = |view: &&Arc<PmuView>| {
        view.sysfs().is_none()
            && !view.is_core
            && view.name.trim_start_matches("uncore_") == family.trim_start_matches("uncore_")
    };
    let view = views.iter().find(is_family)?;
    Some(Arc::new(view.missing_instance(&format!("{}{number}", view.name))))
}

/// The usable views that `is_wanted` accepts. `None` if there are none.
fn views_where(views: &[Arc<PmuView>], is_wanted: impl Fn(&PmuView) -> bool) -> Option<Vec<Arc<PmuView>>> {
    let mut kept: Vec<_> = views.iter().filter(|view| is_wanted(view) && view.is_sound()).cloned().collect();
    prefer_present(&mut kept, |view| view);
    (!kept.is_empty()).then_some(kept)
}

/// Drops the candidates on PMUs that the machine lacks, or has no CPU for, if there is one on a PMU that it has.
pub(crate) fn prefer_present<T>(candidates: &mut Vec<T>, view_of: impl Fn(&T) -> &PmuView) {
    if candidates.iter().map(&view_of).any(|view| view.sysfs().is_some() && !view.has_no_cpus()) {
        candidates.retain(|candidate| {
            let view = view_of(candidate);
            !matches!(view.presence, Presence::Absent) && !view.has_no_cpus()
        });
    }
}
