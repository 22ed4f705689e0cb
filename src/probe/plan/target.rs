//! What is to be watched: as the caller says it, and as the threads, CPUs or cgroup that this comes to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::cpu_list::CpuList;
use crate::error::Error;
use crate::machine::{Cgroup, Host, Machine};
use crate::probe::explain::offline;
use crate::probe::kernel::Behaviour;

/// What events watch.
///
/// An event that cannot follow a task, such as an uncore one, counts everything on the machine, and
/// its reading says so. If the target is some CPUs, it counts for the cores or packages that they are in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The thread that opens them, wherever the counters move afterwards.
    #[default]
    ThisThread,
    /// Every thread that a process has when they are opened.
    Process(u32),
    /// The programs that the opening thread goes on to start, each from its `exec`, with their children.
    NextCommand,
    /// A thread that waits to call `exec`, from then on. Unlike [`Target::NextCommand`] it needs no inheritance.
    NextExec(u32),
    /// Everything on every online CPU.
    AllCpus,
    /// Everything on these CPUs.
    Cpus(CpuList),
    /// These threads, of any processes, by their ids.
    Threads(Vec<u32>),
    /// Every thread that these processes have when they are opened.
    Processes(Vec<u32>),
    /// The tasks of a cgroup, and of the cgroups below it. It takes the right to watch whole CPUs.
    Cgroup {
        /// Its name as in `/proc/PID/cgroup`, or its folder.
        path: PathBuf,
        /// The CPUs on which they are watched. `None` is all that are online.
        cpus: Option<CpuList>,
    },
}

impl Target {
    pub(crate) fn behaviour(&self, inherit: bool) -> Behaviour {
        // The next command has counters only by inheriting them.
        let is_next_command = *self == Self::NextCommand;
        Behaviour {
            inherit: inherit || is_next_command,
            starts_at_exec: is_next_command || matches!(self, Self::NextExec(_)),
        }
    }
}

/// A [`Target`] as it is on this machine now.
#[derive(Clone, Debug)]
pub(crate) enum Scope {
    /// By id, with 0 for the calling thread.
    Threads(Vec<i32>),
    /// The same, with descriptors of its own for each CPU.
    ThreadsByCpu(Vec<i32>),
    Cpus(CpuList),
    /// A plan's places hold the cgroup's descriptor, so this must outlive their opening.
    Cgroup(Arc<Cgroup>, CpuList),
}

impl Scope {
    pub fn of(target: &Target, machine: &Machine, host: &Host) -> Result<Self, Error> {
        let online = |cpus: &CpuList| check_online(cpus, machine, host).map(|()| cpus.clone());
        Ok(match target {
            Target::ThisThread | Target::NextCommand => Self::Threads(vec![0]),
            Target::Process(pid) => Self::Threads(threads_of_all(&[*pid], "process", threads_of)?),
            Target::Processes(pids) => Self::Threads(threads_of_all(pids, "process", threads_of)?),
            Target::Threads(ids) => Self::Threads(threads_of_all(ids, "thread", thread_if_it_exists)?),
            Target::NextExec(id) => Self::Threads(threads_of_all(&[*id], "thread", thread_if_it_exists)?),
            Target::AllCpus => Self::Cpus(host.online_cpus.clone()),
            Target::Cpus(cpus) => Self::Cpus(online(cpus)?),
            Target::Cgroup { path, cpus } => {
                let cpus = cpus.as_ref().map_or_else(|| Ok(host.online_cpus.clone()), online)?;
                Self::Cgroup(Cgroup::open(path)?.into(), cpus)
            }
        })
    }

    /// The same, but no descriptor counts on more than one CPU.
    pub fn by_cpu(self) -> Self {
        match self {
            Self::Threads(threads) => Self::ThreadsByCpu(threads),
            other => other,
        }
    }

    /// The threads to follow. There are none if CPUs are watched.
    pub fn threads(&self) -> &[i32] {
        match self {
            Self::Threads(threads) | Self::ThreadsByCpu(threads) => threads,
            Self::Cpus(_) | Self::Cgroup(..) => &[],
        }
    }

    /// The CPUs to watch, unless threads are followed.
    pub fn cpus(&self) -> Option<&CpuList> {
        match self {
            Self::Threads(_) | Self::ThreadsByCpu(_) => None,
            Self::Cpus(cpus) | Self::Cgroup(_, cpus) => Some(cpus),
        }
    }
}

/// The threads that `ids` stand for, each once. `kind` is what the ids are of.
fn threads_of_all(ids: &[u32], kind: &str, threads_of_one: fn(u32) -> Vec<i32>) -> Result<Vec<i32>, Error> {
    if ids.is_empty() {
        return Err(Error::Argument(format!("no {kind} was given")));
    }
    let mut all = BTreeSet::new();
    for &id in ids {
        let threads = threads_of_one(id);
        if threads.is_empty() {
            return Err(Error::Argument(format!("there is no {kind} {id}")));
        }
        all.extend(threads);
    }
    Ok(all.into_iter().collect())
}

fn threads_of(pid: u32) -> Vec<i32> {
    let tasks = Path::new(&format!("/proc/{pid}/task")).read_dir().into_iter().flatten().flatten();
    tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()).collect()
}

/// `/proc` lists only processes, but it has a folder for every thread.
fn thread_if_it_exists(id: u32) -> Vec<i32> {
    i32::try_from(id).into_iter().filter(|id| Path::new(&format!("/proc/{id}")).exists()).collect()
}

fn check_online(cpus: &CpuList, machine: &Machine, host: &Host) -> Result<(), Error> {
    if cpus.is_empty() {
        return Err(Error::Argument("the list of CPUs is empty".to_owned()));
    }
    let Some(cpu) = cpus.iter().find(|&cpu| !host.online_cpus.contains(cpu)) else { return Ok(()) };
    let mut message = format!("CPU {cpu} is not online; these are: {}", host.online_cpus);
    if let Some(remedy) = offline(&CpuList::from_iter([cpu]), machine, host).remedy {
        message += &format!(". To count it, {}: {}", remedy.message, remedy.commands.join("; "));
    }
    Err(Error::Argument(message))
}
