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
    /// The PMU instance whose counters it takes, if it takes any.
    pub pmu: Option<String>,
}

impl PlannedGroup {
    /// A group that counts nothing, and keeps time.
    pub fn of_dummies(members: usize, place: Place, runs_on: CpuList) -> Self {
        let dummy = PlannedMember { attr: Attr::dummy(), serves: Vec::new(), role: Role::Other, register_access: 0 };
        Self { members: vec![dummy; members], place, runs_on, pmu: None }
    }

    pub fn is_software(&self) -> bool {
        self.members.iter().all(|member| member.attr.is_software())
    }

    /// Adds a member, unless there is one just like it. That one then counts for both.
    pub fn add(&mut self, mut member: PlannedMember) {
        match self.members.iter_mut().find(|own| own.attr == member.attr) {
            Some(same) => same.serves.append(&mut member.serves),
            None => self.members.push(member),
        }
    }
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
    /// The cgroup to which it is limited, as it was named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cgroup: Option<String>,
    #[serde(skip)]
    pub system_wide: bool,
    #[serde(skip)]
    pub exclude_user: bool,
    #[serde(skip)]
    pub exclude_kernel: bool,
}
