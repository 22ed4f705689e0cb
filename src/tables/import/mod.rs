//! Turns the kernel's `pmu-events`, Intel's perfmon files and the output of `perf list -j` into lspmu's tables.

mod draft;
mod entry;
mod files;
mod importer;
mod linux;
mod map_file;
mod metrics;
mod perf_list;
mod perfmon;
mod row;

pub use importer::Imported;
pub(crate) use metrics::MetricFile;
