//! Chooses what to count, and for whom.

use std::path::PathBuf;

use super::counters::Counters;
use super::request::Given;
use crate::encoding::Resolved;
use crate::probe::Target;

/// Chooses events and a target for [`Counters`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CountersBuilder {
    /// Each with its scope: 0 for the target, and then one for each of `cgroups`.
    pub(super) given: Vec<(usize, Given)>,
    pub(super) cgroups: Vec<PathBuf>,
    /// The scope of what is added next.
    scope: usize,
    pub(super) target: Target,
    pub(super) inherit: bool,
    pub(super) lenient: bool,
    pub(super) by_cpu: bool,
    pub(super) exact: bool,
}

impl Counters {
    /// For another target, inheritance or lenient mode.
    pub fn builder() -> CountersBuilder {
        CountersBuilder::default()
    }
}

impl CountersBuilder {
    /// Adds an event, a `{group}` or a comma list, by any name that [`Catalog::resolve`](crate::Catalog::resolve) takes.
    ///
    /// `duration_time`, `user_time` and `system_time` give the elapsed time and the target's CPU time, in nanoseconds.
    pub fn event(self, name: impl Into<String>) -> Self {
        self.events([name])
    }

    /// Adds several.
    pub fn events(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with(names.into_iter().map(|name| Given::Text(name.into())))
    }

    /// Adds an event, a group or a list that has been resolved for this machine.
    pub fn resolved(self, event: &Resolved) -> Self {
        self.with([Given::Resolved(event.clone().into())])
    }

    /// Adds a metric, a group of them or a comma list, by any name that [`Catalog::resolve_metrics`](crate::Catalog::resolve_metrics) takes.
    /// [`Readings::metrics`](crate::Readings::metrics) gives the values. Their events' readings come after the others,
    /// each once.
    ///
    /// ```
    /// use lspmu::{Catalog, Counters};
    ///
    /// let mut counters = Counters::builder().metric("ipc,cpus-utilized").lenient(true).open(&Catalog::live()?)?;
    /// let (_, readings) = counters.measure(|| vec![1_u8; 1 << 20])?;
    /// for metric in readings.metrics() {
    ///     println!("{}: {:?}", metric.name, metric.value.ok_or(metric.reason));
    /// }
    /// # Ok::<(), lspmu::Error>(())
    /// ```
    pub fn metric(self, name: impl Into<String>) -> Self {
        self.metrics([name])
    }

    /// Adds several.
    pub fn metrics(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with(names.into_iter().map(|name| Given::Metrics(name.into())))
    }

    /// Sets what is watched. The default is [`Target::ThisThread`].
    pub fn target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Also counts the threads and children that the target starts after the counters are opened.
    pub fn inherit(self, inherit: bool) -> Self {
        Self { inherit, ..self }
    }

    /// Carries on without the events and metrics that cannot be opened here, and reports them as
    /// [`missing`](crate::Reading::missing). A name that does not resolve is still an error.
    pub fn lenient(self, lenient: bool) -> Self {
        Self { lenient, ..self }
    }

    /// Counts tasks on each CPU apart, for [`Counters::by_cpu`]. That takes descriptors for each CPU.
    pub fn by_cpu(self, by_cpu: bool) -> Self {
        Self { by_cpu, ..self }
    }

    /// Counts the events and metrics that are added after this for a cgroup, on the target's CPUs. With `None` they
    /// are for the target again. The target must be CPUs.
    pub fn in_cgroup(mut self, path: Option<PathBuf>) -> Self {
        self.scope = path.map_or(0, |path| {
            let known = self.cgroups.iter().position(|known| *known == path);
            1 + known.unwrap_or_else(|| {
                self.cgroups.push(path);
                self.cgroups.len() - 1
            })
        });
        self
    }

    /// Divides the events among as many [`passes`](Self::passes) as it takes for none to be multiplexed.
    pub fn exact(self, exact: bool) -> Self {
        Self { exact, ..self }
    }

    fn with(mut self, given: impl IntoIterator<Item = Given>) -> Self {
        self.given.extend(given.into_iter().map(|given| (self.scope, given)));
        self
    }
}
