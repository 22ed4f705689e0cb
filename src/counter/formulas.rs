//! What readings keep, so that metrics can be worked out from them.

use crate::cpu_list::CpuList;
use crate::probe::PlannedMetric;

/// The metrics that some counters were opened for.
#[derive(Debug)]
pub(super) struct Formulas {
    pub metrics: Vec<PlannedMetric>,
    /// The position of the first reading that is theirs.
    pub first_reading: usize,
    /// The CPUs on which the target is watched.
    pub watched: CpuList,
    /// The online CPUs of each socket.
    pub sockets: Vec<CpuList>,
}

impl PartialEq for Formulas {
    fn eq(&self, other: &Self) -> bool {
        let name = |metric: &PlannedMetric| metric.full_name.clone();
        self.metrics.iter().map(name).eq(other.metrics.iter().map(name))
    }
}
