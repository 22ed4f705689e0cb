//! Every event of a site, once, with libpfm's names for it beside it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::libpfm;
use super::lookup::{self, Found, Source, WHOLE_PMU_EVENT};
use super::site::Site;
use crate::bits::Words;
use crate::name::Term;
use crate::tables::VendorEvent;
use crate::text::Cut;

#[derive(Debug)]
pub(crate) struct Entry {
    pub found: Found,
    pub libpfm: Vec<LibpfmName>,
}

#[derive(Debug)]
pub(crate) struct LibpfmName {
    /// `EVENT:UMASK`
    pub name: String,
    /// An index into the site's libpfm PMUs.
    pub pmu: usize,
    /// What libpfm itself makes of the name, which may not be the entry's bits.
    pub words: Words,
}

impl Entry {
    /// The name that sysfs or the vendor's table has for it.
    pub fn dotted_name(&self) -> String {
        match self.found.name.cut(b':') {
            Some((event, umask)) => [event, ".", umask].concat(),
            None => self.found.name.clone(),
        }
    }
}

impl Site {
    /// It is made by the code that resolves names, so the two cannot differ.
    pub fn inventory(&self) -> &[Entry] {
        self.inventory.get_or_init(|| {
            let whole = lookup::whole_pmu_description(self).map(|_| WHOLE_PMU_EVENT);
            let in_sysfs = self.alias_names().chain(whole).filter_map(|name| lookup::by_perf_name(self, name)?.ok());
            let is_own = |row: &VendorEvent<'_>| self.alias(row.name).is_none();
            let in_table = self.vendor_events().filter(is_own).filter_map(|row| lookup::from_row(self, &row).ok());
            let mut entries = Vec::with_capacity(self.sections.iter().map(|section| section.least_len()).sum());
            entries.extend(in_sysfs.chain(in_table).map(|found| Entry { found, libpfm: Vec::new() }));
            self.add_libpfm_names(&mut entries);
            entries
        })
    }

    fn add_libpfm_names(&self, entries: &mut Vec<Entry>) {
        if self.libpfm().is_empty() {
            return;
        }
        let mut by_name: FxHashMap<_, _> =
            entries.iter().enumerate().map(|(index, entry)| (entry.found.name.clone(), index)).collect();
        for (pmu_index, pmu) in self.libpfm().iter().enumerate() {
            // Where two of libpfm's PMUs have a name, it means what the first says.
            let is_taken = |name| self.libpfm()[..pmu_index].iter().any(|earlier| earlier.table.get(name).is_some());
            for event in pmu.table.events().filter(|event| !is_taken(event.name)) {
                // Names that only stand for others come last, so that an entry has the real one.
                let (real, stand_ins): (Vec<_>, Vec<_>) =
                    event.umasks.iter().partition(|umask| umask.same_as.is_none());
                let umasks = real.into_iter().chain(stand_ins).map(|umask| Some(umask.name));
                for umask in umasks.chain(event.umasks.is_empty().then_some(None)) {
                    let parts = [Term::new(event.name), Term::new(umask.unwrap_or_default())];
                    let parts = &parts[..1 + usize::from(umask.is_some())];
                    let Some(Ok(composition)) = libpfm::compose(self, &pmu.table, parts) else { continue };
                    let name = umask.map_or_else(|| event.name.to_owned(), |umask| [event.name, ":", umask].concat());
                    let index = match by_name.get(&name.to_ascii_lowercase()) {
                        Some(&same_name) => same_name,
                        None => {
                            let Ok(mut found) = libpfm::found(self, parts, &composition) else { continue };
                            libpfm::adopt_listed_name(self, &mut found);
                            if !by_name.contains_key(&found.name)
                                && (pmu.only_adds_names() || found.source != Source::Libpfm)
                            {
                                continue;
                            }
                            *by_name.entry(found.name.clone()).or_insert_with(|| {
                                entries.push(Entry { found, libpfm: Vec::new() });
                                entries.len() - 1
                            })
                        }
                    };
                    entries[index].libpfm.reserve_exact(1);
                    entries[index].libpfm.push(LibpfmName { name, pmu: pmu_index, words: composition.words });
                }
            }
        }
    }

    /// Whether two instances have the same events, judged without reading the events' files.
    fn is_like(&self, other: &Self) -> bool {
        fn same<T>(a: &[T], b: &[T], is_same: impl Fn(&T, &T) -> bool) -> bool {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        self.alias_names().eq(other.alias_names())
            && same(&self.sections, &other.sections, Arc::ptr_eq)
            && same(self.libpfm(), other.libpfm(), |a, b| Arc::ptr_eq(&a.table, &b.table))
    }
}

/// An event of a family: on the first instance that has it, and how many do.
pub(super) struct Shared<'a> {
    pub site: &'a Arc<Site>,
    pub entry: &'a Entry,
    pub instances: usize,
}

/// The events of one family's sites, sorted by name.
pub(super) fn of_family(sites: &[Arc<Site>]) -> Vec<Shared<'_>> {
    let mut kinds: Vec<(&Arc<Site>, usize)> = Vec::new();
    for site in sites.iter().filter(|site| site.is_sound()) {
        match kinds.iter_mut().find(|(first, _)| first.is_like(site)) {
            Some((_, instances)) => *instances += 1,
            None => kinds.push((site, 1)),
        }
    }
    let mut events: Vec<_> = kinds
        .into_iter()
        .flat_map(|(site, instances)| site.inventory().iter().map(move |entry| Shared { site, entry, instances }))
        .collect();
    events.sort_by(|a, b| a.entry.found.name.cmp(&b.entry.found.name));
    events.dedup_by(|next, kept| {
        let same = next.entry.found.name == kept.entry.found.name;
        kept.instances += if same { next.instances } else { 0 };
        same
    });
    events
}

pub(super) fn families(sites: &[Arc<Site>]) -> impl Iterator<Item = &[Arc<Site>]> {
    sites.chunk_by(|a, b| a.family == b.family && a.pmu().is_some() == b.pmu().is_some())
}
