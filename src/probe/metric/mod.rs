//! Metrics on a real kernel: whether this user can compute one (`mark.rs`), and what is opened to
//! count some (`plan.rs`), in which groups (`groups.rs`).

mod groups;
mod mark;
mod plan;

pub(crate) use plan::PlannedMetric;
