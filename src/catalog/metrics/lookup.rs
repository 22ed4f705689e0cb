//! From a name to the metrics that it stands for.

use std::collections::HashSet;
use std::sync::Arc;

use super::listing::Metric;
use super::users::{as_definition, items_of};
use crate::catalog::base::Catalog;
use crate::limits;
use crate::metric::{Definition, MetricSource};
use crate::name::{Fault, NameError, NameErrorKind, Parsed, suggest};
use crate::verdict::Facility;

const ALL_SOURCES: &[MetricSource] = &[MetricSource::User, MetricSource::BuiltIn, MetricSource::Vendor];

impl Catalog {
    /// The metrics that a name stands for: one, those of a group, or those of a comma list of
    /// either. On a hybrid CPU a metric may come once for each core type. Opens nothing.
    ///
    /// A name in the very same case wins, and after that the user's metrics, then lspmu's, then the vendor's.
    /// `vendor::NAME` is always the vendor's, and `metric::NAME` is `NAME`. `topdown-lN` is the top-down tree down to
    /// level N. `NAME=FORMULA` defines a metric, which the other formulas of the list may use.
    ///
    /// ```
    /// use lspmu::{Catalog, Machine, Tables};
    ///
    /// let catalog = Catalog::new(Machine::builder().cpu("amdzen4").build()?, Tables::built_in())?;
    /// let metrics = catalog.resolve_metrics("cpi=1/ipc")?;
    /// assert_eq!(metrics[0].events, ["portable::instructions", "portable::cycles"]);
    /// assert_eq!(catalog.resolve_metrics("cpi=1/ipz").unwrap_err().span, 6..9);
    /// # Ok::<(), lspmu::Error>(())
    /// ```
    pub fn resolve_metrics(&self, names: &str) -> Result<Vec<Metric>, NameError> {
        self.resolve_metric_lists(&[names]).map_err(|(_, error)| error)
    }

    /// The same for several lists, whose formulas may use each other. An error comes with the list that it is in.
    pub fn resolve_metric_lists<'n>(&self, lists: &[&'n str]) -> Result<Vec<Metric>, (&'n str, NameError)> {
        let definitions = self.definitions_named(lists).map_err(|fault| {
            let list = lists.iter().copied().find(|list| fault.is_in(list)).unwrap_or(lists[0]);
            (list, fault.locate(list))
        })?;
        Ok(self.describe_metrics(definitions.iter()))
    }

    /// Each comes once.
    fn definitions_named(&self, lists: &[&str]) -> Parsed<Vec<Arc<Definition>>> {
        if let Some(names) = lists.iter().find(|names| names.len() > limits::NAME_BYTES) {
            return Err(Fault::syntax(
                names,
                format!("the name is longer than the limit of {} bytes", limits::NAME_BYTES),
            ));
        }
        let (mut definitions, mut asked, mut given) = (Vec::new(), HashSet::new(), HashSet::new());
        let items: Vec<_> = lists.iter().flat_map(|list| items_of(list)).filter(|item| asked.insert(*item)).collect();
        let defined = self.define_all(&items)?;
        for item in items {
            let name = as_definition(item).map_or(item, |(name, _)| name);
            let found = match defined.iter().find(|own| own.name == name) {
                Some(own) => vec![Arc::clone(own)],
                None => self.metrics_called(name).ok_or_else(|| self.unknown_metric(name))?,
            };
            let found = found.into_iter().flat_map(|definition| self.for_each_core_type(definition));
            definitions.extend(found.filter(|own| given.insert((own.source, own.name.clone(), own.core.clone()))));
        }
        Ok(definitions)
    }

    /// `None` if no metric and no group is called so.
    pub(in crate::catalog) fn metrics_called(&self, name: &str) -> Option<Vec<Arc<Definition>>> {
        let (sources, name) = match name.split_once("::") {
            Some(("vendor", name)) => (&[MetricSource::Vendor][..], name),
            Some(("metric", name)) => (ALL_SOURCES, name),
            _ => (ALL_SOURCES, name),
        };
        if let Some(level) =
            name.strip_prefix("topdown-l").and_then(|level| level.parse().ok()).filter(|&level| level > 0)
        {
            return Some(self.top_down_tree(level));
        }
        let ways_to_compare: [fn(&str, &str) -> bool; 2] = [|a, b| a == b, str::eq_ignore_ascii_case];
        for is_same in ways_to_compare {
            for &source in sources {
                let is_called_so = |definition: &&Arc<Definition>| {
                    definition.groups.iter().chain([&definition.name]).any(|own| is_same(own, name))
                };
                let found: Vec<_> = self.metric_set(source).listed().filter(is_called_so).cloned().collect();
                if !found.is_empty() {
                    return Some(found);
                }
            }
        }
        let (stem, number) = name.rsplit_once('_')?;
        let general = self.metric_set(MetricSource::Vendor).named(stem).find(|general| general.has_parameter())?;
        Some(vec![general.with_parameter(number.parse().ok()?).into()])
    }

    fn unknown_metric(&self, name: &str) -> Box<Fault> {
        if name.is_empty() {
            return Fault::syntax(name, "the name of a metric is missing");
        }
        if let Some(fault) = self.hidden_top_down(name) {
            return fault;
        }
        let names = self.metric_definitions().flat_map(|definition| definition.groups.iter().chain([&definition.name]));
        let near = suggest::nearest(name.rsplit("::").next().unwrap_or(name), names.map(|name| (name, name.clone())));
        let advice = match self.how_to_get_vendor_metrics() {
            _ if self.resolve(name).is_ok() => "it is an event",
            Some(advice) if near.is_empty() => advice,
            _ => "`lspmu metrics` lists them",
        };
        let problem = format_args!("is not a metric of this CPU, nor a group of them; {advice}");
        Fault::quoting(NameErrorKind::UnknownMetric, name, problem).suggesting(near)
    }

    /// The refusal of a group of the vendor's top-down metrics, such as `TopdownL1`, that no import would make work.
    pub(in crate::catalog) fn hidden_top_down(&self, name: &str) -> Option<Box<Fault>> {
        let lower = name.rsplit("::").next()?.to_ascii_lowercase();
        ["topdownl", "tmal"].iter().find(|start| lower.starts_with(**start))?;
        self.how_to_get_vendor_metrics()?;
        let hidden = [Facility::CorePmu, Facility::TopDownRegister].into_iter().find(|&one| self.is_hidden(one))?;
        let problem = format_args!("is not a metric here: the vendor's top-down metrics need {}", hidden.as_lacking());
        let in_its_place = (hidden == Facility::TopDownRegister).then(|| "topdown".to_owned());
        Some(Fault::quoting(NameErrorKind::UnknownMetric, name, problem).suggesting(Vec::from_iter(in_its_place)))
    }

    /// What to do to get the vendor's metrics, in words. `None` if there are some already.
    pub fn how_to_get_vendor_metrics(&self) -> Option<&'static str> {
        if self.metric_set(MetricSource::Vendor).listed().next().is_some() {
            return None;
        }
        Some(match self.has_import_without_metrics() {
            true => "the imported tables have no metrics, so run `lspmu tables update`, or import the kernel's again",
            false => "`lspmu tables update` adds the vendor's metrics, where the kernel has any for this CPU",
        })
    }
}
