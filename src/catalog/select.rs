//! Which sites a PMU's name, prefix or glob stands for.

use std::sync::{Arc, PoisonError};

use super::site::{Presence, Site};
use super::sites::sites_of_other_cpu;
use super::{Catalog, suggest};
use crate::machine::{family_of, is_instance_suffix};
use crate::name::{Fault, NameErrorKind};
use crate::tables::{self, PfmPmu};

/// Far more than the PMU names that there are; only globs could pass it.
const MOST_REMEMBERED: usize = 4096;

#[derive(Debug)]
pub(super) struct Selection {
    pub sites: Vec<Arc<Site>>,
    pub libpfm: Option<PfmPmu>,
    /// What to print before `::`, where a family's name would stand for other sites.
    pub prefix: Option<String>,
}

impl Catalog {
    /// This machine's PMUs come first, then libpfm's names, then the tables' names for CPUs.
    pub(super) fn select(&self, typed: &str) -> Option<Arc<Selection>> {
        let mut remembered = self.selections.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(selection) = remembered.get(typed) {
            return Some(Arc::clone(selection));
        }
        let name = typed.to_ascii_lowercase();
        let selection =
            Arc::new(self.local_pmus(&name).or_else(|| self.libpfm_pmu(&name)).or_else(|| self.whole_model(&name))?);
        if remembered.len() < MOST_REMEMBERED {
            remembered.insert(typed.to_owned(), Arc::clone(&selection));
        }
        Some(selection)
    }

    pub(super) fn unknown_pmu(&self, typed: &str) -> Box<Fault> {
        let local = self.sites().iter().map(|site| site.family.as_str()).chain(["perf", "tracepoint"]);
        let libpfm: Vec<&str> = tables::libpfm_pmu_names().collect();
        let names = local.chain(libpfm).chain(self.tables.model_names());
        Fault::quoting(NameErrorKind::UnknownPmu, typed, "is not a PMU of this machine, nor one of libpfm's")
            .suggesting(suggest::nearest(typed, names.map(|name| (name, name.to_owned()))))
    }

    fn local_pmus(&self, name: &str) -> Option<Selection> {
        let sites = matching(self.sites(), name)?;
        let whole_families =
            sites.chunk_by(|a, b| a.family == b.family).all(|family| family.len() >= family[0].family_size);
        let prefix = match &sites[..] {
            _ if whole_families => None,
            [site] => Some(site.name.clone()),
            _ => Some(name.to_owned()),
        };
        Some(Selection { sites, libpfm: None, prefix })
    }

    fn libpfm_pmu(&self, name: &str) -> Option<Selection> {
        let pmus = tables::libpfm_pmus_named(name);
        for pmu in &pmus {
            // RAPL's codes are the driver's own, and the same on every CPU.
            let is_for = |site: &&Arc<Site>| {
                site.name == "power" || site.model().is_some_and(|model| pmu.models().any(|name| name == model.name))
            };
            let local: Vec<_> = self.sites().iter().filter(is_for).cloned().collect();
            if let Some(sites) = sites_for_libpfm(&local, pmu) {
                let prefix = (sites[0].family_size > 1).then(|| sites[0].name.clone());
                return Some(Selection { sites, libpfm: Some(pmu.clone()), prefix });
            }
        }
        let pmu = pmus.last()?;
        let sites = sites_of_other_cpu(self.tables.model(pmu.models().next()?)?);
        Some(Selection {
            sites: sites_for_libpfm(&sites, pmu)?,
            libpfm: Some(pmu.clone()),
            prefix: Some(name.to_owned()),
        })
    }

    /// As in `amdzen5::ex_ret_instr`.
    fn whole_model(&self, name: &str) -> Option<Selection> {
        let model = self.tables.model(name)?;
        let is_own = |site: &&Arc<Site>| site.model().is_some_and(|own| own.name == model.name);
        let sites: Vec<_> = self.sites().iter().filter(is_own).cloned().collect();
        Some(if sites.is_empty() {
            Selection { sites: sites_of_other_cpu(model), libpfm: None, prefix: Some(name.to_owned()) }
        } else {
            Selection { sites, libpfm: None, prefix: None }
        })
    }
}

fn sites_for_libpfm(sites: &[Arc<Site>], pmu: &PfmPmu) -> Option<Vec<Arc<Site>>> {
    let name = pmu.sysfs_name;
    if name.is_empty() {
        return filtered(sites, |site| site.is_core);
    }
    filtered(sites, |site| site.name == name)
        .or_else(|| filtered(sites, |site| site.family == name))
        // Where a CPU has one box of a kind, sysfs gives it no number.
        .or_else(|| filtered(sites, |site| site.pmu().is_some() && name.strip_suffix("_0") == Some(&site.name)))
        .or_else(|| {
            let relative = sites.iter().find(|site| {
                site.family == family_of(name) || site.sections.iter().any(|section| section.is_for(name))
            })?;
            Some(vec![Arc::new(relative.missing_instance(name))])
        })
}

/// perf's rules: `uncore_` may be left out, and so may the instance's number.
fn matching(sites: &[Arc<Site>], name: &str) -> Option<Vec<Arc<Site>>> {
    let is = |own: &str| own.eq_ignore_ascii_case(name) || own.strip_prefix("uncore_") == Some(name);
    if name.contains(['*', '?', '[']) {
        let is_match = glob(name)?;
        return filtered(sites, |site| {
            is_match(&site.name) || site.name.strip_prefix("uncore_").is_some_and(&is_match)
        });
    }
    let has_number = |site: &Site| match site.name.strip_prefix(name) {
        Some(rest) if rest.starts_with('_') => is_instance_suffix(&rest[1..]),
        Some(rest) => !site.is_core && !name.ends_with(|c: char| c.is_ascii_digit()) && rest.parse::<u32>().is_ok(),
        None => false,
    };
    filtered(sites, |site| is(&site.name) || is(&site.family))
        .or_else(|| filtered(sites, has_number))
        .or_else(|| filtered(sites, |site| site.is_core && matches!(name, "cpu" | "default_core")))
        .or_else(|| {
            // With no sysfs to say how many instances there are, any number may be one.
            let family = family_of(name);
            let is_family = |site: &&Arc<Site>| {
                site.pmu().is_none()
                    && !site.is_core
                    && site.name.trim_start_matches("uncore_") == family.trim_start_matches("uncore_")
            };
            let site = sites.iter().find(is_family)?;
            Some(vec![Arc::new(site.missing_instance(&format!("{}{}", site.name, &name[family.len()..])))])
        })
}

fn filtered(sites: &[Arc<Site>], keep: impl Fn(&Site) -> bool) -> Option<Vec<Arc<Site>>> {
    let mut kept: Vec<_> = sites.iter().filter(|site| keep(site) && site.is_sound()).cloned().collect();
    let is_meant = presence_filter(kept.iter());
    kept.retain(|site| is_meant(site));
    Some(kept).filter(|kept| !kept.is_empty())
}

/// A PMU that the machine lacks is only meant when none that it has will do.
pub(super) fn presence_filter<'a>(mut sites: impl Iterator<Item = &'a Arc<Site>>) -> fn(&Site) -> bool {
    match sites.any(|site| site.pmu().is_some()) {
        true => |site| !matches!(site.presence, Presence::Absent),
        false => |_| true,
    }
}

/// A shell pattern that ignores case.
pub(super) fn glob(pattern: &str) -> Option<impl Fn(&str) -> bool + use<>> {
    let mut regex = String::from("(?i)^");
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '*' => regex += ".*",
            '?' => regex += ".",
            '[' if characters.next_if_eq(&'!').is_some() => regex += "[^",
            '[' | ']' | '-' => regex.push(character),
            other => regex += &regex_lite::escape(other.encode_utf8(&mut [0; 4])),
        }
    }
    let regex =
        regex_lite::Regex::new(&(regex + "$")).ok().filter(|_| pattern.len() <= crate::limits::PATTERN_BYTES)?;
    Some(move |name: &str| regex.is_match(name))
}
