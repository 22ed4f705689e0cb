//! What a probe is asked to do.

use crate::attr::Attr;
use crate::catalog::Watching;
use crate::verdict::{FeatureSet, SampleFeature};

/// What an event must be able to do for [`Prober::check`](crate::Prober::check) to pass it.
///
/// By default it must count in some way: if need be in user mode only, or for a whole CPU. What
/// the name itself asks for, such as `:k` or a period, is always required.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Demand {
    pub(super) sample: bool,
    pub(super) precise: u8,
    pub(super) system_wide: bool,
    pub(super) kernel: bool,
    pub(super) verify: bool,
    /// Its count is to be read, so it must have one.
    pub(super) counting: bool,
    pub(super) features: FeatureSet,
    pub(super) rate: Option<Rate>,
}

/// How often an event is sampled. Neither is ever 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rate {
    Period(u64),
    Frequency(u64),
}

impl Rate {
    pub fn set_in(self, attr: &mut Attr) {
        (attr.sample_period, attr.freq) = match self {
            Self::Period(events) => (events, false),
            Self::Frequency(per_second) => (per_second, true),
        };
    }
}

impl Demand {
    /// Counting, in any way that works.
    pub fn new() -> Self {
        Self::default()
    }

    /// It must be possible to sample it. In a group, that holds for the leader.
    pub fn sample(self, sample: bool) -> Self {
        Self { sample, ..self }
    }

    /// It must be possible to sample it at this precise level or above. 0 asks for nothing, and the
    /// kernel has no level above 3.
    pub fn precise(self, level: u8) -> Self {
        Self { precise: level, ..self }
    }

    /// It must be possible to sample it, and the samples must carry these features too. The attr that passes
    /// asks for them, at the precise level that they need.
    ///
    /// ```
    /// use lspmu::{Catalog, Demand, Prober, SampleFeature};
    ///
    /// let catalog = Catalog::live()?;
    /// let demand = Demand::new().with([SampleFeature::CallChain, SampleFeature::DataSource]);
    /// // The kernel would open this, and leave the data source empty.
    /// assert!(!Prober::new(&catalog).check(&catalog.resolve("cpu-clock")?, &demand).is_usable());
    /// # Ok::<(), lspmu::Error>(())
    /// ```
    pub fn with(self, features: impl IntoIterator<Item = SampleFeature>) -> Self {
        Self { features: features.into_iter().fold(self.features, FeatureSet::and), ..self }
    }

    /// It must be possible to sample it once in this many events, unless its name gives a period or a frequency.
    /// This replaces an earlier [`frequency`](Self::frequency), and 0 asks for nothing.
    pub fn period(self, events: u64) -> Self {
        Self { rate: (events != 0).then_some(Rate::Period(events)), ..self }
    }

    /// It must be possible to sample it this many times a second, unless its name gives a period or a frequency.
    /// This replaces an earlier [`period`](Self::period), and 0 asks for nothing.
    pub fn frequency(self, per_second: u64) -> Self {
        Self { rate: (per_second != 0).then_some(Rate::Frequency(per_second)), ..self }
    }

    /// It must be able to watch a whole CPU.
    pub fn system_wide(self, system_wide: bool) -> Self {
        Self { system_wide, ..self }
    }

    /// It must include kernel mode.
    pub fn kernel(self, kernel: bool) -> Self {
        Self { kernel, ..self }
    }

    /// Runs a short workload to see it count, and with [`Demand::sample`] to see a sample.
    pub fn verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    pub(crate) fn counting(self) -> Self {
        Self { counting: true, ..self }
    }

    pub(super) fn watching(&self) -> Watching {
        if self.system_wide { Watching::ALL_CPUS } else { Watching::TASKS }
    }

    pub(super) fn needs_sampling(&self) -> bool {
        self.sample || self.precise > 0 || !self.features.is_empty() || self.rate.is_some()
    }

    /// What is asked of a group's members, other than the one that is sampled.
    pub(super) fn without_sampling(self) -> Self {
        Self { sample: false, precise: 0, features: FeatureSet::default(), rate: None, ..self }
    }
}

/// How far [`Prober::mark_all`](crate::Prober::mark_all) or a [`Survey`](crate::report::Survey) goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Effort {
    pub(super) skip: bool,
    pub(super) exhaustive: bool,
    pub(super) verify: bool,
}

impl Effort {
    /// Opens every event but the tracepoints, of which it opens one of each kind.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens nothing, and marks events as unprobed.
    pub fn no_probe(self, skip: bool) -> Self {
        Self { skip, ..self }
    }

    /// Opens every tracepoint too. Each takes the kernel tens of milliseconds to close.
    pub fn exhaustive(self, exhaustive: bool) -> Self {
        Self { exhaustive, ..self }
    }

    /// Runs a short workload for each event that opens, to see it count.
    pub fn verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }
}
