//! Marks, causes and remedies, as plain data. The prober makes them, and snapshots store them.

mod capability;
mod combine;
mod diagnosis;
mod feature;
mod note;
mod outcome;
mod recording;

pub use capability::Capability;
pub use diagnosis::{
    Ability, AbilityKind, Diagnosis, Facility, Fix, FreeCounters, MissingFacility, Problem, VirtualMachine,
};
pub(crate) use feature::FeatureSet;
pub use feature::SampleFeature;
pub(crate) use note::Note;
pub use outcome::{Cause, Evidence, Opened, Outcome, Reason, Remedy, Status, Verdict, Verified};
pub(crate) use recording::Recording;
