//! The parts of an open plan, as plain data.

use serde::Serialize;

use crate::attr::Attr;
use crate::cpu_list::CpuList;
use crate::sys::Place;

/// Descriptors that are opened together. The first leads.
#[derive(Clone, Debug)]
pub(crate) struct PlannedGroup {
    pub members: Vec<PlannedMember>,
    pub place: Place,
    /// The CPUs on which it counts.
    pub runs_on: CpuList,
}

#[derive(Clone, Debug)]
pub(crate) struct PlannedMember {
    pub attr: Attr,
    /// The positions in the plan of the events that it counts for. A leader that was added has none.
    pub serves: Vec<usize>,
    pub role: Role,
    /// The bit of `config1` with which the thread gets leave to read the counter's register, if it must ask.
    pub register_access: u64,
}

impl PlannedMember {
    pub fn attr_for_own_thread(&self) -> Attr {
        Attr { config1: self.attr.config1 | self.register_access, ..self.attr }
    }
}

/// A member's part in Intel's top-down analysis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Slots,
    Share,
    Other,
}

/// What an event's descriptors add up to. Two counts can be compared only if this is the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Coverage {
    /// The PMU families that count it.
    pub pmus: Vec<String>,
    /// The CPUs on which it counts, if those are fewer than were asked for.
    pub only_on: Option<CpuList>,
    #[serde(skip)]
    pub system_wide: bool,
    #[serde(skip)]
    pub exclude_user: bool,
    #[serde(skip)]
    pub exclude_kernel: bool,
}
