//! What lspmu knows of CPUs: the vendors' events and metrics, libpfm's names, bit layouts and the glossary.
//! They are built in from `data/`, whose README has the formats, or imported by the user.

mod built_in;
mod caveats;
mod collection;
mod compiled;
mod compose;
mod cpu_match;
mod cpu_names;
mod cpu_tables;
mod data;
mod generic_maps;
mod glossary;
mod import;
mod layer;
mod layouts;
mod libpfm;
mod libpfm_names;
mod metrics;
mod model;
mod record;
mod renamed;
mod rows;
mod store;
mod stored;
mod well_known;
mod withheld;

pub(crate) use caveats::Caveat;
pub use collection::{ModelInfo, Tables};
pub(crate) use compose::{Composition, Request};
pub(crate) use cpu_match::{id_matches, looks_like_an_id, matches_whole};
pub(crate) use cpu_names::vendor_of_id;
pub(crate) use generic_maps::GenericMap;
pub(crate) use glossary::Glossary;
pub use import::Imported;
pub(crate) use import::MetricFile;
pub(crate) use layouts::{CORE, KnownPmu, unlisted_aliases, usual_aliases};
pub use libpfm::Umask;
pub(crate) use libpfm::{PfmEvent, PfmModifiers, PfmPmu, PfmTable, UmaskProblem};
pub use libpfm_names::{LibpfmEvent, LibpfmPmu};
pub(crate) use metrics::{MetricRow, MetricTable};
pub(crate) use model::{Model, Section};
pub(crate) use record::LayerRecord;
pub(crate) use renamed::names_over_time;
pub(crate) use rows::{Context, Draft, LibpfmName, PoolWriter, Row, Rows, compile, merged};
pub(crate) use well_known::WellKnownPmu;
pub(crate) use withheld::revision_without;
