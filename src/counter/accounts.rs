//! Where the kernel keeps account of a target's CPU time.

use std::collections::HashSet;
use std::fs::read_to_string;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::machine::Cgroup;
use crate::probe::{Scope, Target};
use crate::sys;

/// The unit of the times in `/proc`.
pub(super) const TICK: Duration = Duration::from_millis(10);

/// CPU time in user mode and in kernel mode.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ModeTimes {
    pub user: Duration,
    pub system: Duration,
    /// Some of it is from `/proc`.
    pub is_in_ticks: bool,
}

#[derive(Debug)]
pub(super) enum Account {
    /// The `stat` file of a thread.
    Task(String),
    /// A process and all that descends from it, but for the children that it had already.
    Family {
        pid: u32,
        earlier_children: Vec<u32>,
    },
    /// The children of this process that it has waited for, and the living ones of this thread with their families.
    Commands {
        thread: String,
        earlier_children: Vec<u32>,
    },
    Cpu(u32),
    Cgroup(Arc<Cgroup>),
}

impl ModeTimes {
    fn in_ticks(user: Duration, system: Duration) -> Self {
        Self { user, system, is_in_ticks: true }
    }

    pub fn both(self) -> Duration {
        self.user + self.system
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            user: self.user + other.user,
            system: self.system + other.system,
            is_in_ticks: self.is_in_ticks || other.is_in_ticks,
        }
    }

    pub fn less(self, other: Self) -> Self {
        Self { user: self.user.saturating_sub(other.user), system: self.system.saturating_sub(other.system), ..self }
    }

    /// `total`, divided as these are. With no time at all it goes to user mode, as the kernel has it.
    pub fn scaled_to(self, total: Duration) -> Self {
        let system = if self.system.is_zero() {
            Duration::ZERO
        } else {
            total.mul_f64(self.system.div_duration_f64(self.both()))
        };
        Self { user: total.saturating_sub(system), system, ..self }
    }
}

pub(super) fn accounts_of(target: &Target, scope: &Scope, inherit: bool) -> Vec<Account> {
    let thread = rustix::thread::gettid().as_raw_pid();
    let of_thread = |id: &i32| Account::Task(format!("/proc/{id}/task/{id}/stat"));
    let of_process = |&pid: &u32| Account::Family { pid, earlier_children: children_of_process(pid) };
    match (target, scope) {
        (Target::ThisThread, _) => vec![of_thread(&thread)],
        (Target::NextCommand, _) => {
            let thread = format!("/proc/self/task/{thread}");
            vec![Account::Commands { earlier_children: children_of_thread(Path::new(&thread)), thread }]
        }
        (Target::Process(pid), _) if inherit => vec![of_process(pid)],
        (Target::Processes(pids), _) if inherit => {
            let mut seen = HashSet::new();
            pids.iter().filter(|&&pid| seen.insert(pid)).map(of_process).collect()
        }
        (Target::Cgroup { cpus: None, .. }, Scope::Cgroup(cgroup, _)) if cgroup_time(cgroup).is_some() => {
            vec![Account::Cgroup(cgroup.clone())]
        }
        (_, Scope::Cpus(cpus)) => cpus.iter().map(Account::Cpu).collect(),
        _ => scope.threads().iter().map(of_thread).collect(),
    }
}

impl Account {
    pub fn read(&self, proc_stat: &str) -> Option<ModeTimes> {
        match self {
            Self::Task(file) => task_times(file).map(|[own, _]| own),
            Self::Family { pid, earlier_children } => {
                Some(with_waited_children(*pid)?.plus(families(children_of_process(*pid), earlier_children)))
            }
            Self::Commands { thread, earlier_children } => {
                let (user, system) = sys::children_times();
                let waited_for = ModeTimes { user, system, is_in_ticks: false };
                Some(waited_for.plus(families(children_of_thread(Path::new(thread)), earlier_children)))
            }
            Self::Cpu(cpu) => {
                let label = format!("cpu{cpu} ");
                let line = proc_stat.lines().find_map(|line| line.strip_prefix(&label))?;
                let [user, nice, system, _idle, _waiting, interrupts, soft_interrupts] = ticks(line.split(' '))?;
                Some(ModeTimes::in_ticks(user + nice, system + interrupts + soft_interrupts))
            }
            Self::Cgroup(cgroup) => cgroup_time(cgroup),
        }
    }
}

/// The time of some processes and all that descends from them. A parent is read before its children, so that one which
/// it waits for meanwhile is not counted twice.
fn families(mut processes: Vec<u32>, left_out: &[u32]) -> ModeTimes {
    processes.retain(|pid| !left_out.contains(pid));
    let mut total = ModeTimes::default();
    while let Some(pid) = processes.pop() {
        total = total.plus(with_waited_children(pid).unwrap_or_default());
        processes.append(&mut children_of_process(pid));
    }
    total
}

fn with_waited_children(pid: u32) -> Option<ModeTimes> {
    task_times(&format!("/proc/{pid}/stat")).map(|[own, childrens]| own.plus(childrens))
}

fn children_of_process(pid: u32) -> Vec<u32> {
    let threads = Path::new(&format!("/proc/{pid}/task")).read_dir().into_iter().flatten().flatten();
    threads.flat_map(|thread| children_of_thread(&thread.path())).collect()
}

fn children_of_thread(folder: &Path) -> Vec<u32> {
    let list = read_to_string(folder.join("children")).unwrap_or_default();
    list.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// A task's own time, and that of the children that it has waited for.
fn task_times(stat_file: &str) -> Option<[ModeTimes; 2]> {
    const FIELDS_BETWEEN_NAME_AND_TIMES: usize = 11;
    let stat = std::fs::read(stat_file).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (_, after_name) = stat.rsplit_once(") ")?;
    let [user, system, childrens_user, childrens_system] =
        ticks(after_name.split(' ').skip(FIELDS_BETWEEN_NAME_AND_TIMES))?;
    Some([ModeTimes::in_ticks(user, system), ModeTimes::in_ticks(childrens_user, childrens_system)])
}

fn ticks<'a, const N: usize>(fields: impl Iterator<Item = &'a str>) -> Option<[Duration; N]> {
    let time = |field: &str| Some(Duration::from_millis(field.parse::<u64>().ok()? * TICK.as_millis() as u64));
    fields.take(N).map(time).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn cgroup_time(cgroup: &Cgroup) -> Option<ModeTimes> {
    let stat = cgroup.text("cpu.stat")?;
    let time = |key| stat.lines().find_map(|line| line.strip_prefix(key)?.parse().ok()).map(Duration::from_micros);
    Some(ModeTimes { user: time("user_usec ")?, system: time("system_usec ")?, is_in_ticks: false })
}
