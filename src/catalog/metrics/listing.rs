//! Metrics and their groups, as a listing shows them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;

use super::needs::{Binder, Needs, NoFormula, Watching};
use crate::catalog::base::Catalog;
use crate::catalog::list::{Query, Topic};
use crate::metric::{Definition, MetricSource, built_in_groups};
use crate::text::joined;

/// A named formula over events, as it is on one machine.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Metric {
    /// The name that its author gave it.
    pub name: String,
    /// A name that stands for this metric: `vendor::NAME` where one of lspmu's own has its name, and otherwise that.
    pub full_name: String,
    /// Who wrote it.
    pub source: MetricSource,
    /// On a hybrid CPU, the core PMU that it is for. `None` if it is for all core types together.
    pub pmu: Option<String>,
    /// The groups that it is in.
    pub groups: Vec<String>,
    /// What it is.
    pub description: String,
    /// The vendor's longer account of it, if that says more.
    pub long_description: Option<String>,
    /// In perf's expression language. `None` if this CPU has none for it.
    pub formula: Option<String>,
    /// The name and the formula of each other metric that goes into it.
    #[serde(skip)]
    pub uses: Vec<(String, String)>,
    /// What the formula's value is multiplied by to get `unit`.
    pub scale: f64,
    /// The unit of its value, such as `%`.
    pub unit: Option<String>,
    /// A formula that is true where the value deserves a closer look.
    pub threshold: Option<String>,
    /// The printed names of the events that it needs to follow a task. For whole CPUs, or in a virtual machine, a
    /// formula may choose others, which [`Prober::metrics_as_counted`](crate::Prober::metrics_as_counted) gives.
    pub events: Vec<String>,
    /// How its value differs from what the description says.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(crate) definition: Arc<Definition>,
    /// For `watching`.
    #[serde(skip)]
    pub(crate) needs: Result<Needs, NoFormula>,
    #[serde(skip)]
    pub(crate) watching: Watching,
}

impl Metric {
    /// What it is about, going by its name and its groups: at least one topic.
    pub fn topics(&self) -> Vec<Topic> {
        Topic::of("", "", &format!("{} {}", self.name, self.groups.join(" ")), true)
    }
}

/// Metrics that can be asked for by one name.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MetricGroup {
    /// Its name.
    pub name: String,
    /// Who made it.
    pub source: MetricSource,
    /// What it is for, if its author says.
    pub description: Option<String>,
    /// The [full names](Metric::full_name) of its metrics.
    pub metrics: Vec<String>,
}

impl Catalog {
    /// The metrics whose name, groups or description match the query's patterns: lspmu's own, and
    /// then those that an import brought. Opens nothing: [`Prober::mark_metrics`](crate::Prober::mark_metrics) does.
    ///
    /// ```
    /// use lspmu::{Catalog, Machine, Query, Tables};
    ///
    /// let catalog = Catalog::new(Machine::builder().cpu("amdzen4").build()?, Tables::built_in())?;
    /// let metrics = catalog.metrics(&Query::new().matching("^ipc$")?);
    /// assert_eq!(metrics[0].events, ["portable::instructions", "portable::cycles"]);
    /// # Ok::<(), lspmu::Error>(())
    /// ```
    pub fn metrics(&self, query: &Query) -> Vec<Metric> {
        let is_match = |definition: &&Arc<Definition>| {
            let texts = [&definition.name, &definition.description].into_iter().chain(&definition.groups);
            query.matches_all(texts.map(String::as_str))
        };
        self.describe_metrics(self.metric_definitions().filter(is_match))
    }

    /// Every group of metrics: lspmu's own, and then the vendor's by name.
    pub fn metric_groups(&self) -> Vec<MetricGroup> {
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for definition in self.metric_definitions() {
            for group in &definition.groups {
                let key = (definition.source, group.as_str());
                members.entry(key).or_default().push(self.full_name_of(definition));
            }
        }
        let own = built_in_groups().map(|(name, text)| ((MetricSource::BuiltIn, name), text));
        let imported =
            self.metric_group_descriptions().into_iter().map(|(name, text)| ((MetricSource::Vendor, name), text));
        let descriptions: HashMap<_, _> = own.chain(imported).collect();
        let group = |(key @ (source, name), mut metrics): ((MetricSource, &str), Vec<String>)| {
            metrics.sort_unstable();
            metrics.dedup();

            MetricGroup {
                name: name.to_owned(),
                source,
                description: descriptions.get(&key).map(|&text| text.into()),
                metrics,
            }
        };
        members.into_iter().map(group).collect()
    }

    pub(crate) fn describe_metrics<'d>(&self, definitions: impl Iterator<Item = &'d Arc<Definition>>) -> Vec<Metric> {
        let mut binder = Binder::for_listing(self);
        definitions.map(|definition| self.describe_metric(definition, &mut binder, Watching::TASKS)).collect()
    }

    pub(crate) fn describe_metric(
        &self,
        definition: &Arc<Definition>,
        binder: &mut Binder<'_>,
        watching: Watching,
    ) -> Metric {
        let mut needs = binder.needs(definition, watching);
        let mut events: Vec<String> = Vec::new();
        for event in needs.iter().flat_map(|needs| &needs.events) {
            if !events.iter().any(|known| known == event.printed_name()) {
                events.push(event.printed_name().to_owned());
            }
        }
        let (scale, unit) = definition.scale_and_unit();
        let text = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        Metric {
            name: definition.name.clone(),
            full_name: self.full_name_of(definition),
            source: definition.source,
            pmu: definition.core.clone(),
            groups: definition.groups.clone(),
            description: definition.description.clone(),
            long_description: text(&definition.long_description).filter(|long| *long != definition.description),
            formula: text(&definition.formula.text),
            uses: needs.as_mut().map(|needs| std::mem::take(&mut needs.program.uses)).unwrap_or_default(),
            scale,
            unit: unit.map(str::to_owned),
            threshold: definition.threshold.as_ref().map(|threshold| threshold.text.clone()),
            events,
            notes: needs.iter().flat_map(Needs::caveats).chain(definition.fault_in_threshold()).collect(),
            definition: Arc::clone(definition),
            needs,
            watching,
        }
    }

    pub(super) fn full_name_of(&self, definition: &Definition) -> String {
        let is_taken = definition.source == MetricSource::Vendor
            && self.metric_set(MetricSource::BuiltIn).has_own(&definition.name);
        joined([if is_taken { "vendor::" } else { "" }, &definition.name])
    }
}

impl Needs {
    /// The metric's own, and those of its portable events.
    fn caveats(&self) -> Vec<String> {
        let events = self.events.iter().filter_map(|event| event.resolved.as_ref().ok());
        let of_events = events
            .flat_map(|event| event.portability().caveats.iter().map(move |text| format!("{}: {text}", event.name)));
        self.program.caveats.iter().cloned().chain(of_events).collect()
    }
}
