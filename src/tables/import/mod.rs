//! Turns the kernel's `pmu-events` and Intel's perfmon files into lspmu's tables.

mod draft;
mod entry;
mod files;
mod importer;
mod linux;
mod map_file;
mod metrics;
mod perfmon;
mod row;

pub use importer::Imported;
pub(crate) use metrics::MetricFile;
