//! Lists events.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;

use super::line::{Line, Listed};
use super::query::Query;
use crate::attr::TYPE_SOFTWARE;
use crate::catalog::base::Catalog;
use crate::catalog::event::{Event, Extent};
use crate::catalog::unknown::unknown_pmu;
use crate::encoding::{Encoding, TargetPmu, encode};
use crate::machine::{NoTracefs, Pmu};
use crate::name::NameError;
use crate::pmu::{PmuView, Presence, families};
use crate::source::{
    Entry, EventDef, FamilyEntry, Generic, Portable, count_family_entries, family_entries, family_entries_with,
};
use crate::tables::Row;
use crate::text::mentions_any;

/// The answer to a [`Query`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// The generic events, the portable ones, then each PMU's by name, then the tracepoints.
    pub events: Vec<Event>,
    /// What an overview sums up in place of listing it, and tracepoints that cannot be read.
    pub folded: Vec<Folded>,
}

/// A PMU whose events are not listed one by one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Folded {
    /// The name to give [`Query::pmu`] to see them.
    pub pmu: String,
    /// How many there are. `None` if they cannot be read.
    pub events: Option<usize>,
    /// Stands for the PMU's events. `None` for tracepoints and portable events.
    #[serde(skip)]
    pub(crate) sample: Option<Encoding>,
}

/// Events that are listed, or folded, together.
enum Batch {
    Generic {
        only_software: bool,
    },
    /// The instances of a PMU, with what to print before `::`.
    Family(Vec<Arc<PmuView>>, String),
    Portable,
    Tracepoints,
}

impl Catalog {
    /// The events that a query asks for. Opens none of them: a [`Prober`](crate::Prober) does that.
    ///
    /// Fails if the query names a PMU that there is none of.
    pub fn list(&self, query: &Query) -> Result<Listing, NameError> {
        Ok(Listing { events: self.events(query)?.collect(), folded: self.folded(query)? })
    }

    /// The events of [`Catalog::list`], one at a time. A server has thousands, and it is quicker not
    /// to hold them all: a PMU's files and tables are read when its turn comes.
    ///
    /// Fails as that does.
    pub fn events(&self, query: &Query) -> Result<impl Iterator<Item = Event> + Send + use<'_>, NameError> {
        Ok(self.lines(query, Extent::Whole)?.filter_map(Line::into_event))
    }

    /// The events of [`Catalog::events`], for a caller that shows a line for each.
    /// They are whole, whatever `extent` says, if the query has to look at all of each.
    #[doc(hidden)]
    pub fn lines(
        &self,
        query: &Query,
        extent: Extent,
    ) -> Result<impl Iterator<Item = Line> + Send + use<'_>, NameError> {
        let extent = if query.needs_whole_events() { Extent::Whole } else { extent };
        let (batches, query) = (self.batches(query)?, Arc::new(query.clone()));
        let mut seen = query.may_overlap().then(HashSet::new);
        let is_new = move |line: &Line| match (&mut seen, line.event()) {
            (Some(seen), Some(event)) => seen.insert((event.name.clone(), event.perf_name.clone())),
            _ => true,
        };
        Ok(batches.into_iter().flat_map(move |batch| self.lines_in(batch, Arc::clone(&query), extent)).filter(is_new))
    }

    /// What [`Catalog::list`] folds. Fails as that does.
    pub fn folded(&self, query: &Query) -> Result<Vec<Folded>, NameError> {
        Ok(self.batches(query)?.iter().filter_map(|batch| self.fold(batch, query)).collect())
    }

    fn batches(&self, query: &Query) -> Result<Vec<Batch>, NameError> {
        let batches_of = |views: &[Arc<PmuView>], prefix: Option<&str>| {
            let batch = |family: &[Arc<PmuView>]| {
                Batch::Family(family.to_vec(), prefix.unwrap_or(&family[0].family).to_owned())
            };
            families(views).map(batch).collect::<Vec<_>>()
        };
        let mut batches = Vec::new();
        if query.pmus.is_empty() {
            batches.push(Batch::Generic { only_software: false });
            batches.extend((!query.omits_portable).then_some(Batch::Portable));
            let has_no_events = |view: &PmuView| view.sysfs().is_some_and(Pmu::is_kernels_own);
            let mut own = batches_of(self.views(), None);
            own.retain(|batch| !matches!(batch, Batch::Family(views, _) if has_no_events(&views[0])));
            batches.append(&mut own);
            batches.push(Batch::Tracepoints);
        }
        for pmu in &query.pmus {
            match pmu.to_ascii_lowercase().as_str() {
                "perf" => batches.push(Batch::Generic { only_software: false }),
                "software" => batches.push(Batch::Generic { only_software: true }),
                Portable::PMU => batches.push(Batch::Portable),
                "tracepoint" => batches.push(Batch::Tracepoints),
                _ => {
                    let selection =
                        self.pmu_set.select(pmu).ok_or_else(|| unknown_pmu(&self.pmu_set, pmu).locate(pmu))?;
                    batches.extend(batches_of(&selection.views, selection.prefix.as_deref()));
                }
            }
        }
        Ok(batches)
    }

    fn lines_in(&self, batch: Batch, query: Arc<Query>, extent: Extent) -> Box<dyn Iterator<Item = Line> + Send + '_> {
        if batch.is_folded(&query) {
            return Box::new(std::iter::empty());
        }
        let early_query = Arc::clone(&query);
        let line = move |event: Event| {
            if extent == Extent::Whole { Line::from(event) } else { Line(Listed::Brief(event.into())) }
        };
        let is_wanted = move |event: &Event| query.wants(event);
        match batch {
            Batch::Generic { only_software } => {
                let generics = Generic::all().filter(move |generic| !only_software || generic.type_id == TYPE_SOFTWARE);
                let required = early_query.words_required_beyond(&["perf"]);
                let generics = generics.filter(move |generic| required.iter().all(|words| generic.may_mention(words)));
                Box::new(generics.map(move |generic| self.generic_event(generic, extent)).filter(is_wanted).map(line))
            }
            Batch::Family(views, prefix) => {
                let required = early_query.words_required_beyond(&[&prefix, &views[0].family]);
                if let Some(pmu) = views[0].sysfs().filter(|_| required.is_empty() && views[0].is_sound()) {
                    pmu.read_aliases();
                }
                let hides_deprecated = early_query.hides_deprecated();
                let may_be_rows = extent == Extent::Line && prefix == views[0].family;
                let entries =
                    required.first().map_or_else(|| family_entries(&views), |words| family_entries_with(&views, words));
                let if_wanted = move |listed: FamilyEntry| {
                    let entry = listed.entry();
                    let is_deprecated = entry.row.has("deprecated");
                    if hides_deprecated && is_deprecated || !required.iter().all(|words| may_mention(&entry, words)) {
                        return None;
                    }
                    if may_be_rows
                        && !is_deprecated
                        && let Some(bits) = entry.plain_bits()
                    {
                        return Some(Line(Listed::Row(listed, bits)));
                    }
                    let event = self.listed_event(&prefix, &listed.view, &entry, listed.instances, extent)?;
                    is_wanted(&event).then(|| line(event))
                };
                Box::new(entries.into_iter().filter_map(if_wanted))
            }
            Batch::Portable => {
                let presets = if early_query.names_papi() { Portable::presets() } else { &[] };
                let is_in_one = |words: &Vec<_>| Portable::headings().any(|text| mentions_any(text.as_bytes(), words));
                if presets.is_empty() && !early_query.words_required_beyond(&[Portable::PMU]).iter().all(is_in_one) {
                    return Box::new(std::iter::empty());
                }
                let wanted = Portable::all()
                    .iter()
                    .chain(presets)
                    .filter(move |portable| is_wanted(&Self::portable_heading(portable)));
                Box::new(wanted.map(|portable| self.portable_event(portable).into()))
            }
            Batch::Tracepoints => {
                let events = self.tracepoint_names().into_iter().map(Self::tracepoint_event).filter(is_wanted);
                Box::new(events.filter_map(|event| self.with_tracepoint_encoding(event)).map(Line::from))
            }
        }
    }

    /// An event of the PMU with no bits set.
    pub(crate) fn blank_encoding(&self, view: &Arc<PmuView>) -> Encoding {
        encode(&self.pmu_set, TargetPmu::View(view), EventDef::default())
    }

    fn fold(&self, batch: &Batch, query: &Query) -> Option<Folded> {
        match batch {
            Batch::Family(views, _) if batch.is_folded(query) => {
                let events = count_family_entries(views);
                (events > 0).then(|| Folded {
                    pmu: views[0].family.clone(),
                    events: Some(events),
                    sample: Some(self.blank_encoding(&views[0])),
                })
            }
            Batch::Portable if batch.is_folded(query) => {
                Some(Folded { pmu: Portable::PMU.to_owned(), events: Some(Portable::headings().count()), sample: None })
            }
            Batch::Tracepoints => {
                let events = match self.machine().tracefs() {
                    Ok(tracefs) if batch.is_folded(query) => Some(tracefs.names().len()),
                    Ok(_) | Err(NoTracefs::NotDescribed) => return None,
                    Err(_) => None,
                };
                Some(Folded { pmu: "tracepoint".to_owned(), events, sample: None })
            }
            _ => None,
        }
    }
}

/// Whether the event of an entry could have one of the words, going by what the entry borrows.
fn may_mention(entry: &Entry<'_>, words: &[String]) -> bool {
    let Row { name, topic, description: [start, end], .. } = entry.row;
    // What only sysfs has is described when it is listed.
    name.is_empty()
        || [name, topic, start, end].iter().any(|text| mentions_any(text.as_bytes(), words))
        || entry.libpfm_names().any(|name| name.is_alias_with_any(words))
}

impl Batch {
    fn is_folded(&self, query: &Query) -> bool {
        query.is_overview()
            && match self {
                Self::Generic { .. } => false,
                Self::Family(views, _) => matches!(views[0].presence, Presence::Absent),
                Self::Portable | Self::Tracepoints => true,
            }
    }
}

#[cfg(test)]
mod tests {
    use regex::RegexBuilder;

    use super::*;
    use crate::{Machine, Tables};

    /// Among the patterns are some that match only by a topic, an alias, perf's number, the PMU, and so on.
    #[test]
    fn passing_over_rows_by_their_words_loses_no_match() {
        let patterns = "miss l2.*hit cycles|tlb pipeline hardware perf_count 3:0x ^perf:: portable:: imc any_p \
            divider_active unhalted_core cas_count branch-misses bandwidth cpu_atom retired$ x 7";
        let mut unmatched: Vec<_> = patterns.split_whitespace().collect();
        for cpu in ["sapphirerapids", "alderlake", "amdzen4", "neoverse-n1"] {
            let catalog = Catalog::new(Machine::builder().cpu(cpu).build().unwrap(), Tables::built_in()).unwrap();
            let as_searched = |event: Event| Portable::printed_as(&event.name).map_or(event, Catalog::portable_heading);
            let all: Vec<_> = catalog.events(&Query::new().all(true)).unwrap().map(as_searched).collect();
            for pattern in patterns.split_whitespace() {
                let regex = RegexBuilder::new(pattern).case_insensitive(true).build().unwrap();
                let matching = all.iter().filter(|event| event.texts().any(|text| regex.is_match(text)));
                let expected: Vec<_> = matching.map(|event| event.name.clone()).collect();
                let listed = catalog.events(&Query::new().matching(pattern).unwrap()).unwrap();
                assert_eq!(Vec::from_iter(listed.map(|event| event.name)), expected, "{cpu} {pattern}");
                unmatched.retain(|&other| other != pattern || expected.is_empty());
            }
        }
        assert_eq!(unmatched, [""; 0]);
    }
}
