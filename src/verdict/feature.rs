//! What a sample can carry besides its instruction address, thread and time.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Something for each sample to carry. [`Demand::with`](crate::Demand::with) asks for it.
///
/// It prints, parses and serializes as its [name](Self::name).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SampleFeature {
    /// The last branches that were taken: `PERF_SAMPLE_BRANCH_STACK`.
    BranchStack,
    /// The callers, as the kernel unwinds them: `PERF_SAMPLE_CALLCHAIN`.
    CallChain,
    /// The top 8 KiB of the user stack, and the registers to unwind it: `PERF_SAMPLE_STACK_USER` and
    /// `PERF_SAMPLE_REGS_USER`.
    UserStack,
    /// The general registers: `PERF_SAMPLE_REGS_INTR` and `PERF_SAMPLE_REGS_USER`.
    Registers,
    /// The virtual address of the data: `PERF_SAMPLE_ADDR`.
    Address,
    /// The physical address of the data: `PERF_SAMPLE_PHYS_ADDR`.
    PhysicalAddress,
    /// The cache or memory that had the data: `PERF_SAMPLE_DATA_SRC`.
    DataSource,
    /// What the access cost, in cycles: `PERF_SAMPLE_WEIGHT`.
    Weight,
}

impl SampleFeature {
    /// Every feature. A later release may add some.
    pub const ALL: &[Self] = &[
        Self::BranchStack,
        Self::CallChain,
        Self::UserStack,
        Self::Registers,
        Self::Address,
        Self::PhysicalAddress,
        Self::DataSource,
        Self::Weight,
    ];

    /// As `lspmu check --with` takes it, such as `call-chain`.
    pub fn name(self) -> &'static str {
        match self {
            Self::BranchStack => "branch-stack",
            Self::CallChain => "call-chain",
            Self::UserStack => "user-stack",
            Self::Registers => "registers",
            Self::Address => "address",
            Self::PhysicalAddress => "physical-address",
            Self::DataSource => "data-source",
            Self::Weight => "weight",
        }
    }
}

impl fmt::Display for SampleFeature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of features, with a bit for each.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct FeatureSet(u16);

impl FeatureSet {
    pub fn and(self, feature: SampleFeature) -> Self {
        Self(self.0 | 1 << feature as u16)
    }

    pub fn has(self, feature: SampleFeature) -> bool {
        self.and(feature) == self
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = SampleFeature> {
        SampleFeature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

impl fmt::Debug for FeatureSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
