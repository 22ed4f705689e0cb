//! `duration_time`, `user_time` and `system_time`: names for times that no counter counts.

use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::reading::Reading;
use crate::cpu_list::CpuList;
use crate::machine::Cgroup;
use crate::name::{TIMES, is_perf_modifiers};
use crate::probe::{Scope, Target};
use crate::sys;
use crate::verdict::{Cause, Verdict};

/// The unit of the times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

/// In the order of [`TIMES`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TimeEvent {
    Elapsed,
    User,
    System,
}

impl TimeEvent {
    /// Takes perf's spellings. Its modifiers mean nothing for a time.
    pub fn named(text: &str) -> Option<Self> {
        let (name, modifiers) = match text.strip_prefix("tool/") {
            Some(rest) => rest.split_once('/')?,
            None => text.split_once(':').unwrap_or((text, "")),
        };
        let event =
            [Self::Elapsed, Self::User, Self::System].into_iter().find(|time| name.eq_ignore_ascii_case(time.name()));
        event.filter(|_| modifiers.is_empty() || is_perf_modifiers(modifiers))
    }

    fn name(self) -> &'static str {
        TIMES[self as usize]
    }
}

/// CPU time in user mode and in kernel mode.
#[derive(Clone, Copy, Debug, Default)]
struct CpuTime {
    user: Duration,
    system: Duration,
}

/// Where the kernel keeps account of a target's CPU time.
#[derive(Debug)]
enum Account {
    /// The `stat` file of a process or a thread.
    Task(String),
    /// The children of this process that it has waited for, and the living ones of this thread.
    Commands {
        thread: i32,
        earlier_children: Vec<u32>,
    },
    Cpu(u32),
    Cgroup(Arc<Cgroup>),
}

#[derive(Debug)]
struct Metered {
    account: Account,
    /// What the account said last.
    last: CpuTime,
    /// What it has grown by while the stopwatch ran.
    spent: CpuTime,
    /// `spent` as of the last reading.
    shown: CpuTime,
}

/// Measures elapsed time, and CPU time if that was asked for.
#[derive(Debug, Default)]
pub(super) struct Stopwatch {
    /// When it was last looked at. `None` while it is stopped.
    looked_at: Option<Instant>,
    elapsed: Duration,
    shown_elapsed: Duration,
    accounts: Vec<Metered>,
}

impl Stopwatch {
    pub fn with_cpu_time(target: &Target, scope: &Scope) -> Self {
        let (last, spent, shown) = Default::default();
        let accounts = accounts_of(target, scope).into_iter().map(|account| Metered { account, last, spent, shown });
        Self { accounts: accounts.collect(), ..Self::default() }
    }

    /// A reading that has no count yet.
    pub fn describe(&self, input: &str, event: TimeEvent) -> Reading {
        let mut reading = Reading {
            input: input.to_owned(),
            name: event.name().to_owned(),
            event: event.name().to_owned(),
            unit: Some("ns".to_owned()),
            ..Reading::default()
        };
        match (event, self.accounts.first().map(|metered| &metered.account)) {
            (TimeEvent::Elapsed, _) | (_, Some(Account::Commands { .. } | Account::Cgroup(_))) => {}
            (_, Some(Account::Cpu(_))) => {
                reading.system_wide = true;
                reading
                    .notes
                    .push("the kernel gives this time in steps of 10 ms, so a shorter count has none".to_owned());
            }
            (_, Some(Account::Task(_))) => reading.notes.push(
                "the kernel gives this time in steps of 10 ms, only while a task exists, and without the tasks that \
                 it starts; there is no count if the other events show that those did most of the work"
                    .to_owned(),
            ),
            (_, None) => {
                let message = "the kernel gives a cgroup's CPU time only in cgroup2, and for all CPUs together";
                reading.missing = Some(Verdict::unsupported(Cause::OutsideTarget, message));
            }
        }
        reading
    }

    pub fn start(&mut self) {
        if self.looked_at.is_none() {
            self.read_accounts();
            self.looked_at = Some(Instant::now());
        }
    }

    pub fn stop(&mut self) {
        self.advance();
        self.looked_at = None;
    }

    /// Brings the times up to now, if it is running.
    pub fn advance(&mut self) {
        if let Some(before) = self.looked_at {
            let now = Instant::now();
            self.elapsed += now - before;
            self.looked_at = Some(now);
            self.read_accounts();
        }
    }

    /// Sets the times to zero, as of the last advance. Those that are shown stay.
    pub fn clear(&mut self) {
        self.elapsed = Duration::ZERO;
        self.accounts.iter_mut().for_each(|metered| metered.spent = CpuTime::default());
    }

    /// Makes the times of the last advance the ones that are shown.
    pub fn show(&mut self) {
        self.shown_elapsed = self.elapsed;
        self.accounts.iter_mut().for_each(|metered| metered.shown = metered.spent);
    }

    pub fn shown_elapsed(&self) -> Duration {
        self.shown_elapsed
    }

    /// The time that is shown, on some CPUs or on all. `None` if it is not kept for those.
    pub fn time(&self, event: TimeEvent, cpus: Option<&CpuList>) -> Option<Duration> {
        let in_mode: fn(&Metered) -> Duration = match event {
            TimeEvent::Elapsed => return Some(self.shown_elapsed),
            TimeEvent::User => |metered| metered.shown.user,
            TimeEvent::System => |metered| metered.shown.system,
        };
        let is_wanted = |metered: &&Metered| {
            cpus.is_none_or(|cpus| matches!(metered.account, Account::Cpu(cpu) if cpus.contains(cpu)))
        };
        self.accounts.iter().filter(is_wanted).map(in_mode).reduce(Duration::saturating_add)
    }

    /// Whether the CPU time that is shown would mislead. Counters followed the target for `followed`.
    pub fn is_cpu_time_misleading(&self, followed: Duration) -> bool {
        let accounted: Duration = self.accounts.iter().map(|metered| metered.shown.user + metered.shown.system).sum();
        match self.accounts.first().map(|metered| &metered.account) {
            Some(Account::Cpu(_)) => self.shown_elapsed < TICK,
            Some(Account::Task(_)) => followed > 2 * (accounted + TICK * self.accounts.len() as u32),
            _ => false,
        }
    }

    fn read_accounts(&mut self) {
        let has_cpus = self.accounts.iter().any(|metered| matches!(metered.account, Account::Cpu(_)));
        let proc_stat = if has_cpus { read_to_string("/proc/stat").unwrap_or_default() } else { String::new() };
        for Metered { account, last, spent, .. } in &mut self.accounts {
            // A task that has gone keeps the time that it was last seen with.
            let Some(now) = account.read(&proc_stat) else { continue };
            if self.looked_at.is_some() {
                spent.user += now.user.saturating_sub(last.user);
                spent.system += now.system.saturating_sub(last.system);
                *last = CpuTime { user: now.user.max(last.user), system: now.system.max(last.system) };
            } else {
                *last = now;
            }
        }
    }
}

fn accounts_of(target: &Target, scope: &Scope) -> Vec<Account> {
    let thread = rustix::thread::gettid().as_raw_pid();
    let of_thread = |id: &i32| Account::Task(format!("/proc/{id}/task/{id}/stat"));
    let of_process = |pid: &u32| Account::Task(format!("/proc/{pid}/stat"));
    match (target, scope) {
        (Target::ThisThread, _) => vec![of_thread(&thread)],
        (Target::NextCommand, _) => vec![Account::Commands { thread, earlier_children: children_of(thread) }],
        (Target::Process(pid), _) => vec![of_process(pid)],
        (Target::Processes(pids), _) => BTreeSet::from_iter(pids).into_iter().map(of_process).collect(),
        (Target::Cgroup { cpus: None, .. }, Scope::Cgroup(cgroup, _)) if cgroup_time(cgroup).is_some() => {
            vec![Account::Cgroup(cgroup.clone())]
        }
        (_, Scope::Cpus(cpus)) => cpus.iter().map(Account::Cpu).collect(),
        _ => scope.threads().iter().map(of_thread).collect(),
    }
}

impl Account {
    fn read(&self, proc_stat: &str) -> Option<CpuTime> {
        match self {
            Self::Task(file) => {
                let [user, system, ..] = task_times(file)?;
                Some(CpuTime { user, system })
            }
            Self::Commands { thread, earlier_children } => {
                let (mut user, mut system) = sys::children_times();
                let living = children_of(*thread).into_iter().filter(|child| !earlier_children.contains(child));
                for times in living.filter_map(|child| task_times(&format!("/proc/{child}/stat"))) {
                    let [own_user, own_system, childrens_user, childrens_system] = times;
                    user += own_user + childrens_user;
                    system += own_system + childrens_system;
                }
                Some(CpuTime { user, system })
            }
            Self::Cpu(cpu) => {
                let label = format!("cpu{cpu} ");
                let line = proc_stat.lines().find_map(|line| line.strip_prefix(&label))?;
                let [user, nice, system, _idle, _waiting, interrupts, soft_interrupts] = ticks(line.split(' '))?;
                Some(CpuTime { user: user + nice, system: system + interrupts + soft_interrupts })
            }
            Self::Cgroup(cgroup) => cgroup_time(cgroup),
        }
    }
}

fn children_of(thread: i32) -> Vec<u32> {
    let list = read_to_string(format!("/proc/self/task/{thread}/children")).unwrap_or_default();
    list.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// A task's user and system time, and then those of the children that it has waited for.
fn task_times(stat_file: &str) -> Option<[Duration; 4]> {
    const FIELDS_BETWEEN_NAME_AND_TIMES: usize = 11;
    let stat = std::fs::read(stat_file).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (_, after_name) = stat.rsplit_once(") ")?;
    ticks(after_name.split(' ').skip(FIELDS_BETWEEN_NAME_AND_TIMES))
}

fn ticks<'a, const N: usize>(fields: impl Iterator<Item = &'a str>) -> Option<[Duration; N]> {
    let time = |field: &str| Some(Duration::from_millis(field.parse::<u64>().ok()? * TICK.as_millis() as u64));
    fields.take(N).map(time).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn cgroup_time(cgroup: &Cgroup) -> Option<CpuTime> {
    let stat = cgroup.text("cpu.stat")?;
    let time = |key| stat.lines().find_map(|line| line.strip_prefix(key)?.parse().ok()).map(Duration::from_micros);
    Some(CpuTime { user: time("user_usec ")?, system: time("system_usec ")? })
}
