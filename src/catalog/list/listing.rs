//! Lists events.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;

use super::line::{Line, Listed};
use super::query::{Query, has_any};
use crate::attr::TYPE_SOFTWARE;
use crate::catalog::base::Catalog;
use crate::catalog::event::{Event, Extent};
use crate::catalog::unknown::unknown_pmu;
use crate::encoding::{Encoding, TargetPmu, encode};
use crate::machine::{NoTracefs, Pmu};
use crate::name::NameError;
use crate::pmu::{PmuView, Presence, families};
use crate::source::{EventDef, FamilyEntry, Generic, Portable, count_family_entries, family_entries};
use crate::tables::Row;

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
                Box::new(generics.map(move |generic| self.generic_event(generic, extent)).filter(is_wanted).map(line))
            }
            Batch::Family(views, prefix) => {
                let required = early_query.words_required_beyond([&prefix, &views[0].family]).into_iter();
                let mut required: Vec<_> =
                    required.map(|words| Required { words, lacking: Default::default() }).collect();
                if let Some(pmu) = views[0].sysfs().filter(|_| required.is_empty() && views[0].is_sound()) {
                    pmu.read_aliases();
                }
                let hides_deprecated = early_query.hides_deprecated();
                let may_be_rows = extent == Extent::Line && prefix == views[0].family;
                let if_wanted = move |listed: FamilyEntry| {
                    if !required.iter_mut().all(|required| required.may_be_in(&listed)) {
                        return None;
                    }
                    let entry = listed.entry();
                    let is_deprecated = entry.row.has("deprecated");
                    if hides_deprecated && is_deprecated {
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
                Box::new(family_entries(&views).into_iter().filter_map(if_wanted))
            }
            Batch::Portable => {
                let presets = if early_query.names_papi() { Portable::presets() } else { &[] };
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
                Some(Folded { pmu: Portable::PMU.to_owned(), events: Some(Portable::count()), sample: None })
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

/// Words of which an event must have one, if it is to match a pattern.
struct Required {
    words: Vec<String>,
    /// Where the last topic and start of a description are that had none. Neighbouring rows share those.
    lacking: [(usize, usize); 2],
}

impl Required {
    /// Whether the event of an entry could match, going by what the entry borrows.
    fn may_be_in(&mut self, listed: &FamilyEntry) -> bool {
        if let Some(texts) = listed.only_texts() {
            return self.is_in(texts);
        }
        let entry = listed.entry();
        let Row { name, topic, description: [start, end], .. } = entry.row;
        let aliases = entry.aliases().map(|name| name.parts(entry.view.libpfm()));
        let mut parts = aliases.flat_map(|(event, umask)| [event, umask.unwrap_or_default()]);
        // What only sysfs has is described when it is listed.
        name.is_empty()
            || self.is_in([name, topic, start, end].map(str::as_bytes))
            || parts.any(|part| has_any(part.as_bytes(), &self.words))
    }

    fn is_in(&mut self, [name, topic, start, end]: [&[u8]; 4]) -> bool {
        let has_word = |text| has_any(text, &self.words);
        let is_in_shared = [topic, start].into_iter().zip(&mut self.lacking).any(|(text, lacking)| {
            let place = (text.as_ptr().addr(), text.len());
            let has_it = place != *lacking && has_word(text);
            *lacking = if has_it { *lacking } else { place };
            has_it
        });
        is_in_shared || has_word(name) || has_word(end)
    }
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
