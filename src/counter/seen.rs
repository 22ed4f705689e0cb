//! What the descriptors of a reading saw, and what they did not.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::cpu_list::CpuList;

/// What the descriptors of one reading saw.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Seen {
    pub raw: u64,
    /// `raw`, corrected for multiplexing. `None` if no descriptor ran.
    pub scaled: Option<u64>,
    pub enabled: Duration,
    pub running: Duration,
    /// Whether it has a descriptor on the CPUs that are being read.
    pub is_opened: bool,
    /// The counters were on for some time, with a target to watch.
    pub has_started: bool,
    /// The wall time in which the count was taken.
    pub span: Duration,
    /// The target's time on all its CPUs, where the event counts on only some.
    pub target_time: Option<Duration>,
    /// It goes by the kernel's ticks, and there were few.
    pub is_rough: bool,
    pub omission: Option<Omission>,
}

/// A part of the target that went uncounted, and cannot be estimated.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Omission {
    /// The event never got a counter on one CPU or PMU, in these words.
    NoCounterOn(String),
    /// It is pinned, and lost its counter.
    Evicted,
    WentOffline(CpuList),
    CameOnline(CpuList),
    /// The kernel stopped counting at this program.
    Escaped(Arc<str>),
    /// Much of the CPU time went to tasks that `/proc` has no account of.
    UnaccountedTasks,
    /// The pass that counted it did not end as the others did.
    FailedPass,
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = |cpus: &CpuList| format!("{} {cpus}", if cpus.len() == 1 { "CPU" } else { "CPUs" });
        match self {
            Self::NoCounterOn(place) => write!(f, "it got no counter of {place}, since other events held them"),
            Self::Evicted => f.write_str("it is pinned, and the kernel stopped it when other events took its counter"),
            Self::WentOffline(cpus) => {
                write!(f, "{} went offline, at which the kernel stops counting there for good", named(cpus))
            }
            Self::CameOnline(cpus) => write!(f, "{} came online, and had no counters", named(cpus)),
            Self::Escaped(program) => write!(
                f,
                "the kernel stopped counting at `{program}`, which is setuid or setgid, gains capabilities or cannot \
                 be read; run lspmu with that program's privileges, or count whole CPUs with -a"
            ),
            Self::UnaccountedTasks => f.write_str(
                "much of the CPU time went to tasks that the target started, and that `/proc` does not show",
            ),
            Self::FailedPass => f.write_str("the command failed or was cut short in the pass that counted it"),
        }
    }
}
