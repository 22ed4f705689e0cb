//! Lists events.

use std::sync::Arc;

use serde::Serialize;

use super::encode::Home;
use super::generic::Generic;
use super::inventory::{self, Shared};
use super::lookup::Found;
use super::site::{Presence, Site};
use super::{Catalog, Encoding, Event, Query};
use crate::NameError;
use crate::attr::TYPE_SOFTWARE;
use crate::machine::NoTracefs;

/// The answer to a [`Query`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// The generic events, then each PMU's by name, then the tracepoints.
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
    /// Stands for the PMU's events. `None` for tracepoints.
    #[serde(skip)]
    pub(crate) sample: Option<Encoding>,
}

impl Catalog {
    /// The events that a query asks for. Opens none of them: a [`Prober`](crate::Prober) does that.
    ///
    /// Fails if the query names a PMU that there is none of.
    pub fn list(&self, query: &Query) -> Result<Listing, NameError> {
        let mut listing = Listing::default();
        if query.pmus.is_empty() {
            self.list_generic(query, &mut listing, |_| true);
            self.list_sites(query, &mut listing, self.sites(), None);
            self.list_tracepoints(query, &mut listing);
        }
        for pmu in &query.pmus {
            match pmu.to_ascii_lowercase().as_str() {
                "perf" => self.list_generic(query, &mut listing, |_| true),
                "software" => self.list_generic(query, &mut listing, |generic| generic.type_id == TYPE_SOFTWARE),
                "tracepoint" => self.list_tracepoints(query, &mut listing),
                _ => {
                    let selection = self.select(pmu).ok_or_else(|| self.unknown_pmu(pmu).locate(pmu))?;
                    self.list_sites(query, &mut listing, &selection.sites, selection.prefix.as_deref());
                }
            }
        }
        if query.pmus.len() > 1 {
            let mut seen = std::collections::HashSet::new();
            listing.events.retain(|event| seen.insert((event.name.clone(), event.perf_name.clone())));
        }
        Ok(listing)
    }

    fn list_generic(&self, query: &Query, listing: &mut Listing, is_wanted: fn(&Generic) -> bool) {
        let events = Generic::all().filter(is_wanted).map(|generic| self.generic_event(generic));
        listing.events.extend(events.filter(|event| query.matches_all(event.texts())));
    }

    fn list_sites(&self, query: &Query, listing: &mut Listing, sites: &[Arc<Site>], prefix: Option<&str>) {
        for family in inventory::families(sites) {
            let (first, shared) = (&family[0], inventory::of_family(family));
            if query.is_overview() && matches!(first.presence, Presence::Absent) {
                let sample = Some(self.encoding(Home::Site(first), Found::default()));
                listing.folded.extend((!shared.is_empty()).then(|| Folded {
                    pmu: first.family.clone(),
                    events: Some(shared.len()),
                    sample,
                }));
                continue;
            }
            let event = |shared: &Shared<'_>| self.site_event(prefix.unwrap_or(&first.family), shared);
            let is_wanted =
                |event: &Event| query.matches_all(event.texts()) && !(event.deprecated && query.is_overview());

            listing.events.extend(shared.iter().map(event).filter(is_wanted));
        }
    }

    fn list_tracepoints(&self, query: &Query, listing: &mut Listing) {
        let folded = |events| Folded { pmu: "tracepoint".to_owned(), events, sample: None };
        match self.machine.tracefs() {
            Err(NoTracefs::NotDescribed) => {}
            Err(_) => listing.folded.push(folded(None)),
            Ok(tracefs) if query.is_overview() => listing.folded.push(folded(Some(tracefs.names().len()))),
            Ok(tracefs) => {
                let events = tracefs
                    .names()
                    .into_iter()
                    .map(Self::tracepoint_event)
                    .filter(|event| query.matches_all(event.texts()));
                listing.events.extend(events.filter_map(|event| self.add_tracepoint_encoding(event)));
            }
        }
    }
}
