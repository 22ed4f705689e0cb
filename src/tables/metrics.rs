//! The vendors' metrics as an import stored them: text, with no formula parsed.

use std::sync::OnceLock;

use super::layer::Layer;
use crate::error::Error;
use crate::text::Cut;

/// The model and the architecture of the table whose metrics are for every CPU.
pub(super) const COMMON: &str = "common";
/// The first column of a metric's line, and of a line that describes a group.
pub(super) const METRIC_MARK: &str = "metric";
pub(super) const GROUP_MARK: &str = "group";

/// One metric of the kernel's tables. What the table leaves out is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MetricRow<'a> {
    pub name: &'a str,
    /// In perf's expression language.
    pub formula: &'a str,
    /// The PMU that its events are on, such as `cpu_core` or `imx8_ddr`.
    pub pmu: &'a str,
    /// With `;` between them.
    pub groups: &'a str,
    /// A factor and then a unit, as in `100%` or `1GB/s`.
    pub scale_unit: &'a str,
    /// A formula that is true where the value is worth a look.
    pub threshold: &'a str,
    /// When its events must not be in one group, such as `NO_GROUP_EVENTS_NMI`.
    pub constraint: &'a str,
    /// A pattern for the `identifier` file of a system-on-chip's PMU.
    pub compat: &'a str,
    pub brief: &'a str,
    pub long: &'a str,
}

impl<'a> MetricRow<'a> {
    /// The columns of its line, after the mark.
    pub(super) fn columns(&self) -> [&'a str; 10] {
        let Self { name, formula, pmu, groups, scale_unit, threshold, constraint, compat, brief, long } = *self;
        [name, formula, pmu, groups, scale_unit, threshold, constraint, compat, brief, long]
    }

    fn from_columns(text: &'a str) -> Self {
        let mut columns = text.pieces(b'\t');
        let [name, formula, pmu, groups, scale_unit, threshold, constraint, compat, brief, long] =
            std::array::from_fn(|_| columns.next().unwrap_or_default());
        Self { name, formula, pmu, groups, scale_unit, threshold, constraint, compat, brief, long }
    }
}

/// One model's metrics. They are read when first asked for.
#[derive(Debug)]
pub(super) struct MetricLayer {
    pub layer: Layer,
    text: OnceLock<String>,
}

impl MetricLayer {
    pub fn new(layer: Layer) -> Self {
        Self { layer, text: OnceLock::new() }
    }

    pub fn is_common(&self) -> bool {
        self.layer.architecture() == COMMON
    }

    /// A table that cannot be read is empty, and its error goes to `warn`.
    pub fn read(&self, warn: impl FnOnce(Error)) -> MetricTable<'_> {
        let text = self.text.get_or_init(|| self.layer.text().map_err(warn).unwrap_or_default());
        MetricTable { model: self.layer.model(), text }
    }
}

/// One model's metrics, and the descriptions of their groups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MetricTable<'a> {
    pub model: &'a str,
    pub(super) text: &'a str,
}

impl<'a> MetricTable<'a> {
    pub fn rows(self) -> impl Iterator<Item = MetricRow<'a>> {
        self.lines_marked(METRIC_MARK).map(MetricRow::from_columns)
    }

    /// The name of each group that has a description, and the description.
    pub fn groups(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.lines_marked(GROUP_MARK).filter_map(|columns| columns.cut(b'\t'))
    }

    fn lines_marked(self, mark: &'static str) -> impl Iterator<Item = &'a str> {
        self.text.lines().filter_map(move |line| line.strip_prefix(mark)?.strip_prefix('\t'))
    }
}
