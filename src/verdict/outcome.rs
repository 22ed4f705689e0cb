//! What a probe concludes.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::capability::Capability;
use super::feature::SampleFeature;
use super::note::Note;
use crate::attr::Attr;
use crate::text::display_as_serialized;

/// What this user can do with an event on this machine, and if nothing, why.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Verdict {
    /// The mark.
    pub status: Status,
    /// How it is known.
    pub evidence: Evidence,
    /// Whether the event can follow one's own process. `None` if not known, as for the next two.
    pub task: Option<bool>,
    /// Whether it can watch a whole CPU.
    pub cpu_wide: Option<bool>,
    /// Whether it can include kernel mode.
    pub kernel: Option<bool>,
    /// In a virtual machine, that there was no telling whether the hypervisor lets the event count. If it does not,
    /// the event opens all the same, and stays at 0.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_filtered: bool,
    /// Why it is not usable.
    pub reason: Option<Reason>,
    /// The smallest change that makes it usable. `None` where no setting would help.
    pub remedy: Option<Remedy>,
    /// The highest precise level that opens, if that was sought.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_precise: Option<u8>,
    /// What a workload showed, if one was run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified: Option<Verified>,
    /// For a check of one event, how to open it as asked.
    #[serde(flatten, skip_deserializing)]
    pub opened: Option<Opened>,
    /// What the mark alone does not say.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// A verdict for each member of a group or a list. For an event on several core types, or
    /// several PMU families, one for each of those, of which this is the best.
    #[serde(skip)]
    pub parts: Vec<Verdict>,
}

/// An event's mark. The order is from the most usable to the least known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// Can be counted and sampled.
    Sample,
    /// Can be counted, not sampled.
    Count,
    /// Something else holds what it needs.
    Busy,
    /// More privilege would make it work.
    Denied,
    /// Needs a parameter, whatever the machine.
    Incomplete,
    /// No privilege would make it work.
    Unsupported,
    /// Not tried.
    #[default]
    #[serde(other)]
    Unprobed,
}

/// How a mark is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Evidence {
    /// This very event was tried, whatever the answer.
    Opened,
    /// From a sibling event, or from sysfs.
    Inferred,
    /// It was seen counting.
    Counted,
    /// It is not known.
    #[default]
    #[serde(other)]
    None,
}

/// Why an event is not usable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reason {
    /// The cause.
    pub code: Cause,
    /// The kernel's answer, such as `EACCES`, if it was asked.
    pub errno: Option<String>,
    /// The cause in words.
    pub message: String,
    /// Whether the cause is only the likeliest one.
    pub guess: bool,
    /// The member that breaks a group: its position, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<usize>,
    /// The feature that samples cannot carry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feature: Option<SampleFeature>,
    /// The event that stops a metric. The message is then about that event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
}

/// The causes of a [`Reason`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// The machine does not have the PMU, as in most virtual machines.
    NoPmu,
    /// The CPU should have the PMU, but its driver is not loaded.
    NoDriver,
    /// The kernel was built without perf events.
    NoPerfEvents,
    /// `kernel.perf_event_paranoid` is too high.
    Paranoid,
    /// The process lacks a capability: it is root without it, or no paranoid level would do.
    Capability,
    /// The process has its capabilities only within a user namespace.
    UserNamespace,
    /// A seccomp filter stops the system call.
    Seccomp,
    /// A security module, such as SELinux, refuses.
    SecurityModule,
    /// The event happens only in kernel mode, which cannot be included.
    KernelOnly,
    /// tracefs is unmounted or forbidden.
    Tracefs,
    /// The event belongs to another CPU, so its bits would count something else here.
    OtherCpu,
    /// The machine is a description or a recording, so nothing can be tried on it.
    OtherMachine,
    /// The core, or its driver, does not have the event.
    NotImplemented,
    /// The driver refuses the event as it is written.
    Rejected,
    /// It can be counted, but not sampled.
    NoSampling,
    /// It does not open at the precise level asked for.
    Precise,
    /// The group's members cannot run together.
    Group,
    /// All the CPUs of the PMU are offline.
    Offline,
    /// Something else holds the counters.
    Busy,
    /// The process or the system is out of file descriptors.
    NoDescriptors,
    /// The event has a parameter with no value.
    NeedsParameter,
    /// The kernel is older than the CPU, or than the feature.
    OldKernel,
    /// It gives samples or a trace, and no count.
    NoCounting,
    /// The hypervisor refuses, whatever this system's own settings.
    Hypervisor,
    /// It counts on none of the CPUs that are to be watched.
    OutsideTarget,
    /// Its samples cannot carry a feature that was asked for.
    SampleFeature,
    /// Its frequency is above `kernel.perf_event_max_sample_rate`.
    SampleRate,
    /// A metric's formula cannot be read, goes round in a cycle, or is past a [limit](crate::limits).
    Formula,
    /// A metric would set the count of a task, or of some CPUs, against that of the whole machine.
    MixedScopes,
    /// The hypervisor lets the event open, and keeps it from counting.
    Filtered,
    /// A later release wrote the snapshot, with a cause that this one does not know. The message says what it is.
    #[serde(other)]
    Unknown,
}

/// The smallest change that makes an event usable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Remedy {
    /// The change in words.
    pub message: String,
    /// The highest paranoid level, 2 at most, at which the event works, if lowering it is needed.
    pub paranoid: Option<i32>,
    /// A capability that does as well as lowering the level.
    pub capability: Option<Capability>,
    /// What to type, in order.
    pub commands: Vec<String>,
    /// Inside a container, flags that do as well, for the `run` command of Docker, Podman, nerdctl or ctr.
    pub container_flag: Option<String>,
    /// Inside a Kubernetes pod, the members of its manifest that do as well, in YAML.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pod_settings: Vec<String>,
}

/// What was seen while a workload ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verified {
    /// Whether it counted.
    pub outcome: Outcome,
    /// Whether a sample arrived. `None` if none was waited for, or the event was too rare to tell.
    pub sampled: Option<bool>,
}

/// How an event behaved under a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// It was seen counting.
    Counted,
    /// It ran and stayed at zero, which is no proof that it is broken.
    Zero,
    /// It never got a counter.
    NeverScheduled,
}

/// A way to open an event that the kernel accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Opened {
    /// The attr, with anything that the probe had to add, such as `exclude_kernel`.
    pub attr: Attr,
    /// The `pid` for `perf_event_open`: 0 if it followed the calling thread, and -1 if it watched a whole CPU.
    pub pid: i32,
    /// The CPU that it was opened on. An event that follows the thread has one only if its name has a `cpu=` term.
    /// Where there are several, this is one of them, and an [open plan](crate::Prober::plan) has them all.
    #[serde(rename = "on_cpu")]
    pub cpu: Option<u32>,
    /// An event that must lead its group: `slots` for Intel's top-down events, and `mem-loads-aux`
    /// for sampling loads on the cores that have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leader: Option<Attr>,
}

impl Verdict {
    /// Whether the event can at least be counted. For a check, whether it is usable as asked.
    pub fn is_usable(&self) -> bool {
        matches!(self.status, Status::Sample | Status::Count)
    }

    /// The cause, if there is a reason.
    pub fn cause(&self) -> Option<Cause> {
        self.reason.as_ref().map(|reason| reason.code)
    }

    pub(crate) fn refused(status: Status, code: Cause, message: impl Into<String>) -> Self {
        let known = (status != Status::Unprobed).then_some(false);
        Self {
            status,
            evidence: if matches!(status, Status::Unprobed | Status::Incomplete) {
                Evidence::None
            } else {
                Evidence::Inferred
            },
            task: known,
            cpu_wide: known,
            kernel: known,
            reason: Some(Reason {
                code,
                errno: None,
                message: message.into(),
                guess: false,
                member: None,
                feature: None,
                event: None,
            }),
            ..Self::default()
        }
    }

    pub(crate) fn unsupported(code: Cause, message: impl Into<String>) -> Self {
        Self::refused(Status::Unsupported, code, message)
    }

    pub(crate) fn denied(code: Cause, message: impl Into<String>) -> Self {
        Self::refused(Status::Denied, code, message)
    }

    pub(crate) fn with_note(mut self, note: Note) -> Self {
        self.notes.push(note.to_string());
        self
    }

    pub(crate) fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    pub(crate) fn with_reason(mut self, change: impl FnOnce(&mut Reason)) -> Self {
        self.reason.as_mut().map(change);
        self
    }

    pub(crate) fn guessed(self, guess: bool) -> Self {
        self.with_reason(|reason| reason.guess |= guess)
    }

    /// Records that the kernel was not asked about this very event.
    pub(crate) fn inferred(self) -> Self {
        let evidence = if self.evidence == Evidence::None { Evidence::None } else { Evidence::Inferred };
        Self { evidence, ..self }.with_reason(|reason| reason.errno = None)
    }

    /// What a listing has of it. That has notes only on an event that was not opened.
    pub(crate) fn as_mark(&self) -> Self {
        let notes = if self.evidence == Evidence::Inferred { self.notes.clone() } else { Vec::new() };
        Self { max_precise: None, notes, ..self.clone() }
    }

    /// Records that the kernel was asked, and what it said.
    pub(crate) fn answered(self, errno: Option<i32>) -> Self {
        Self { evidence: Evidence::Opened, ..self }.with_reason(|reason| reason.errno = errno.map(errno_name))
    }
}

impl Remedy {
    /// A change that no one command makes.
    pub(crate) fn in_words(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

fn errno_name(errno: i32) -> String {
    macro_rules! names {
        ($($name:ident)*) => {
            match errno {
                $(libc::$name => stringify!($name).to_owned(),)*
                other => format!("errno {other}"),
            }
        };
    }
    names!(E2BIG EACCES EAGAIN EBADF EBUSY EFAULT EINTR EINVAL EIO EMFILE ENFILE ENODATA ENODEV ENOENT ENOMEM ENOSPC ENOSYS ENXIO EOPNOTSUPP EOVERFLOW EPERM ESRCH)
}

display_as_serialized!(Status Evidence Cause Outcome);

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.event.iter().try_for_each(|event| write!(f, "it needs `{event}`: "))?;
        write!(f, "{}{}", self.message, if self.guess { " (a guess)" } else { "" })
    }
}

impl fmt::Display for Verdict {
    /// The mark, then any reason and remedy.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.status)?;
        match &self.reason {
            // `busy (busy)` would say one thing twice.
            Some(reason) if reason.code == Cause::Busy => write!(f, ": {reason}")?,
            Some(reason) => write!(f, " ({}): {reason}", reason.code)?,
            None => {}
        }
        self.remedy.iter().try_for_each(|remedy| write!(f, "; {}", remedy.message))
    }
}
