//! Linux performance events: which exist, what bits a name stands for, and whether *you* can
//! measure one *here*.
//!
//! From a name to a count:
//!
//! ```
//! use lspmu::{Catalog, Counters};
//!
//! let catalog = Catalog::live()?;
//! let events = ["task-clock", "page-faults", "instructions:u"];
//! let mut counters = Counters::builder().events(events).lenient(true).open(&catalog)?;
//! let (_, readings) = counters.measure(|| vec![1_u8; 1 << 20])?;
//! for reading in readings {
//!     println!("{}: {:?}", reading.name, reading.value()); // `None` where it cannot be counted
//! }
//! # Ok::<(), lspmu::Error>(())
//! ```
//!
//! Three types matter:
//!
//! - A [`Catalog`] joins a [`Machine`] with the [`Tables`] of every known CPU. It
//!   [lists](Catalog::list) events, all at once or [one at a time](Catalog::events),
//!   [resolves](Catalog::resolve) perf's and libpfm's names to an [`Attr`], and
//!   [decodes](Catalog::decode) bits. It opens nothing.
//! - A [`Prober`] opens events to see what this user can do with them. Its [`Verdict`] has a mark,
//!   a typed [`Cause`] and the smallest [`Remedy`].
//! - [`Counters`] count events around code, a command, a process or whole CPUs.
//!
//! A profiler that opens events itself gets a [`Plan`] from [`Prober::plan`]: every call of `perf_event_open`
//! that they need.
//!
//! A [`Snapshot`] takes a machine and its verdicts elsewhere. A [`Comparison`] shows how many of
//! them differ, and a [`FleetCheck`] on which of them given events work.
//!
//! What their methods return is in [`report`].
//!
//! The library prints nothing and has no global settings. Text from sysfs, tables and snapshots is
//! passed on as it is, so escape it for wherever you write it. For the library without the
//! command's dependencies, turn off the default `cli` feature.
#![deny(missing_docs)]

mod attr;
mod bits;
mod bits_as_json;
mod catalog;
mod counter;
mod cpu_list;
mod encoding;
mod error;
mod family;
mod file;
pub mod limits;
mod machine;
mod metric;
mod name;
mod pmu;
mod probe;
mod snapshot;
mod source;
mod sys;
mod tables;
mod text;
mod vendor;
mod verdict;

pub use attr::Attr;
pub use catalog::{Catalog, Event, Query, Topic};
pub use counter::{Counters, CountersBuilder, Passes, Reading, Readings, Runs};
pub use cpu_list::CpuList;
pub use encoding::{Encoding, Resolved};
pub use error::Error;
pub use machine::{Machine, MachineBuilder};
pub use name::{NameError, NameErrorKind};
/// The crate whose struct [`Attr::to_sys`] makes, at the version that lspmu uses.
#[cfg(feature = "perf-event-open-sys")]
pub use perf_event_open_sys;
pub use probe::{Demand, Effort, Plan, PlanOptions, Prober, Target};
pub use snapshot::{Comparison, FleetCheck, Snapshot};
pub use tables::Tables;
pub use verdict::{Cause, Remedy, SampleFeature, Status, Verdict};

/// The data that the library's methods return. A program reads its fields, and seldom needs to name a type.
pub mod report {
    pub use crate::bits::{Field, FieldValue};
    pub use crate::catalog::{
        Correction, DecodeMatch, Decoded, DescriptionSource, Details, Finding, FindingKind, Findings, Folded, Likeness,
        Listing, Measuring, Metric, MetricGroup, Named, PapiPreset, PapiPresets, PmuInfo, PmuInstance, PreciseSupport,
        TopDownNode, Translation, UnitMask,
    };
    pub use crate::counter::{
        Absence, Count, CounterDescriptor, MetricValue, NextStep, Ratio, RatioKind, Region, Standing, Summary,
    };
    pub use crate::encoding::Shape;
    pub use crate::error::Warning;
    pub use crate::machine::{ContainerRuntime, CoreId, CpuId, Host, Origin};
    pub use crate::metric::MetricSource;
    pub use crate::pmu::PmuKind;
    pub use crate::probe::{Fit, LeftOut, Marked, PlannedDescriptor, PlannedEvent, Survey};
    pub use crate::snapshot::{Diff, Difference, DifferenceKind, FleetAnswer, FleetFinding, MachineGroup, Side};
    pub use crate::tables::{Imported, ModelInfo};
    pub use crate::verdict::{
        Ability, AbilityKind, Capability, Diagnosis, Evidence, Facility, Fix, FreeCounters, MissingFacility, Opened,
        Outcome, Problem, Reason, Verified, VirtualMachine,
    };
}

/// What only this project's command and bindings use. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::catalog::{EventOutline, Extent, Line, LineText, PmuOutline};
    pub use crate::counter::whole_if_it_is;
    pub use crate::file::OutputFile;
    pub use crate::name::{DividedName, Term, items_of_list};
    pub use crate::probe::ForkWatch;
    pub use crate::tables::{LibpfmEvent, LibpfmPmu, Umask};
    pub use crate::vendor::Vendor;
}
