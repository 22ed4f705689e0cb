//! One row of the browser: an event or a metric.

use lspmu::report::{DescriptionSource, Metric};
use lspmu::{Catalog, Event, Query, Resolved, Topic};

pub struct Item {
    pub subject: Subject,
    pub topics: Vec<Topic>,
}

pub enum Subject {
    Event(Box<Event>),
    Metric(Box<Metric>),
}

impl Item {
    pub fn all(catalog: &Catalog) -> Vec<Self> {
        let everything = Query::new().all(true);
        let of_event = |event: Event| Self { topics: event.topics(), subject: Subject::Event(event.into()) };
        let of_metric = |metric: Metric| Self { topics: metric.topics(), subject: Subject::Metric(metric.into()) };
        let events = catalog.events(&everything).into_iter().flatten().map(of_event);
        events.chain(catalog.metrics(&everything).into_iter().map(of_metric)).collect()
    }

    pub fn event(&self) -> Option<&Event> {
        if let Subject::Event(event) = &self.subject { Some(event) } else { None }
    }

    pub fn name(&self) -> &str {
        match &self.subject {
            Subject::Event(event) => &event.name,
            Subject::Metric(metric) => &metric.full_name,
        }
    }

    pub fn description(&self) -> String {
        match &self.subject {
            Subject::Event(event) if event.description_source == DescriptionSource::Derived => {
                format!("~ {}", event.description)
            }
            Subject::Event(event) => event.description.clone(),
            Subject::Metric(metric) => {
                let core_type = metric.pmu.as_ref().map(|pmu| format!(" on {pmu}")).unwrap_or_default();
                format!("metric{core_type}: {}", metric.description)
            }
        }
    }

    pub fn is_tracepoint(&self) -> bool {
        self.event().is_some_and(|event| event.pmu == "tracepoint")
    }

    pub fn matches(&self, query: &Query) -> bool {
        match &self.subject {
            Subject::Event(event) => query.matches_all(event.texts()),
            Subject::Metric(metric) => query.matches_all([metric.full_name.as_str(), &metric.description]),
        }
    }

    /// The single events that it takes to count all of `items`, each once.
    pub fn events_of<'a>(items: impl Iterator<Item = &'a Self>, catalog: &Catalog) -> Vec<Resolved> {
        let names = items.flat_map(|item| match &item.subject {
            Subject::Event(event) => std::slice::from_ref(&event.name),
            Subject::Metric(metric) => &metric.events,
        });
        let mut events: Vec<Resolved> = Vec::new();
        for whole in names.filter_map(|name| catalog.resolve(name).ok()) {
            for event in whole.events().into_iter().filter(|event| !event.encodings.is_empty()) {
                if events.iter().all(|known| known.to_raw() != event.to_raw()) {
                    events.push(event.clone());
                }
            }
        }
        events
    }
}
