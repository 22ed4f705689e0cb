//! From a name to the metrics that it stands for.

use std::collections::HashSet;
use std::sync::Arc;

use super::listing::Metric;
use crate::catalog::base::Catalog;
use crate::limits;
use crate::metric::{Definition, MetricSource};
use crate::name::{Fault, NameError, NameErrorKind, Parsed, suggest};
use crate::verdict::Facility;

const BOTH_SOURCES: &[MetricSource] = &[MetricSource::BuiltIn, MetricSource::Vendor];

impl Catalog {
    /// The metrics that a name stands for: one, those of a group, or those of a comma list of
    /// either. On a hybrid CPU a metric may come once for each core type. Opens nothing.
    ///
    /// A name in the very same case wins, and after that lspmu's own metrics win over the vendor's.
    /// `vendor::NAME` is always the vendor's, and `metric::NAME` is `NAME`.
    pub fn resolve_metrics(&self, names: &str) -> Result<Vec<Metric>, NameError> {
        let definitions = self.definitions_named(names).map_err(|fault| fault.locate(names))?;
        Ok(self.describe_metrics(definitions.iter()))
    }

    /// Each comes once.
    fn definitions_named(&self, names: &str) -> Parsed<Vec<Arc<Definition>>> {
        if names.len() > limits::NAME_BYTES {
            return Err(Fault::syntax(
                names,
                format!("the name is longer than the limit of {} bytes", limits::NAME_BYTES),
            ));
        }
        let (mut definitions, mut asked, mut given) = (Vec::new(), HashSet::new(), HashSet::new());
        for name in names.split(',').map(str::trim).filter(|name| asked.insert(*name)) {
            let found = self.metrics_called(name).ok_or_else(|| self.unknown_metric(name))?;
            definitions.extend(found.into_iter().filter(|definition| given.insert(Arc::as_ptr(definition))));
        }
        Ok(definitions)
    }

    /// `None` if no metric and no group is called so.
    pub(in crate::catalog) fn metrics_called(&self, name: &str) -> Option<Vec<Arc<Definition>>> {
        let (sources, name) = match name.split_once("::") {
            Some(("vendor", name)) => (&[MetricSource::Vendor][..], name),
            Some(("metric", name)) => (BOTH_SOURCES, name),
            _ => (BOTH_SOURCES, name),
        };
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
