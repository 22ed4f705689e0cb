//! `duration_time`, `user_time` and `system_time`: names for times that no counter counts.
//!
//! The kernel gives the CPU time of running tasks and of CPUs in ticks. A dummy event knows a task's time exactly, but
//! not its modes. So where there is one, the ticks only say how to divide its time.

use std::time::Duration;

use super::accounts::{Account, ModeTimes, TICK, accounts_of};
use super::reading::Reading;
use super::seen::{Omission, Seen};
use crate::cpu_list::CpuList;
use crate::name::{TIMES, is_perf_modifiers};
use crate::probe::{Scope, Target};
use crate::verdict::{Cause, Verdict};

/// A time of fewer ticks than this is an estimate.
const ENOUGH_TICKS: u32 = 100;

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

    pub fn name(self) -> &'static str {
        TIMES[self as usize]
    }
}

/// The CPU time of one scope.
#[derive(Debug)]
pub(super) struct CpuTime {
    accounts: Vec<Metered>,
    cgroup: Option<String>,
}

#[derive(Debug)]
struct Metered {
    account: Account,
    /// What the account said last.
    last: ModeTimes,
    /// What it has grown by while the stopwatch ran: since it was last cleared, and in all. `spent` is in ticks if it
    /// began with them.
    spent: ModeTimes,
    ever_spent: ModeTimes,
    /// `spent` as of the last reading.
    shown: ModeTimes,
}

impl CpuTime {
    pub fn of(target: &Target, scope: &Scope, inherit: bool) -> Self {
        let (last, spent, ever_spent, shown) = Default::default();
        let metered = |account| Metered { account, last, spent, ever_spent, shown };
        let cgroup = if let Scope::Cgroup(cgroup, _) = scope { Some(cgroup.name.clone()) } else { None };
        Self { accounts: accounts_of(target, scope, inherit).into_iter().map(metered).collect(), cgroup }
    }

    pub fn describe(&self, reading: &mut Reading) {
        reading.system_wide = self.is_of_cpus();
        reading.coverage.cgroup.clone_from(&self.cgroup);
        if self.accounts.is_empty() {
            let message = "the kernel gives a cgroup's CPU time only in cgroup2, and for all CPUs together";
            reading.missing = Some(Verdict::unsupported(Cause::OutsideTarget, message));
        }
    }

    fn is_of_cpus(&self) -> bool {
        self.accounts.first().is_some_and(|metered| matches!(metered.account, Account::Cpu(_)))
    }

    /// Each account that can still be read, with what it says. A task that has gone keeps its last time.
    fn read(&mut self) -> impl Iterator<Item = (&mut Metered, ModeTimes)> {
        let proc_stat =
            if self.is_of_cpus() { std::fs::read_to_string("/proc/stat").unwrap_or_default() } else { String::new() };
        self.accounts.iter_mut().filter_map(move |metered| metered.account.read(&proc_stat).map(|now| (metered, now)))
    }

    pub fn start(&mut self) {
        self.read().for_each(|(metered, now)| {
            (metered.last, metered.spent.is_in_ticks) = (now, metered.spent.is_in_ticks || now.is_in_ticks)
        });
    }

    pub fn advance(&mut self) {
        for (metered, now) in self.read() {
            let growth = now.less(metered.last);
            metered.last = ModeTimes { is_in_ticks: now.is_in_ticks, ..metered.last.plus(growth) };
            // Ticks in the middle take nothing from a time whose two ends are exact.
            metered.spent = ModeTimes { is_in_ticks: metered.spent.is_in_ticks, ..metered.spent.plus(growth) };
            metered.ever_spent = metered.ever_spent.plus(growth);
        }
    }

    pub fn show(&mut self, elapsed: Duration) {
        for metered in &mut self.accounts {
            metered.shown = metered.spent_within(elapsed);
            metered.shown.is_in_ticks |= metered.last.is_in_ticks;
        }
    }

    /// What a CPU's ticks have beyond the elapsed time is kept for the next interval.
    pub fn clear(&mut self, elapsed: Duration) {
        for metered in &mut self.accounts {
            metered.spent = ModeTimes {
                is_in_ticks: metered.last.is_in_ticks,
                ..metered.spent.less(metered.spent_within(elapsed))
            };
        }
    }

    /// The time in one mode, on some CPUs or on all. `followed` is the time for which the scope's tasks ran, if that
    /// was measured. `None` if the time is not kept for those CPUs.
    pub fn seen(
        &self,
        mode: TimeEvent,
        cpus: Option<&CpuList>,
        followed: Option<Duration>,
        elapsed: Duration,
    ) -> Option<Seen> {
        let is_wanted = |metered: &&Metered| {
            cpus.is_none_or(|cpus| matches!(metered.account, Account::Cpu(cpu) if cpus.contains(cpu)))
        };
        let total = |times_of: fn(&Metered) -> ModeTimes| {
            self.accounts.iter().filter(is_wanted).map(times_of).reduce(ModeTimes::plus)
        };
        let mut times = total(|metered| metered.shown)?;
        let (mut is_rough, mut omission) = (false, None);
        match followed.filter(|_| times.is_in_ticks && !self.is_of_cpus()) {
            Some(followed) if followed > (times.both() + 4 * TICK * self.accounts.len() as u32) * 5 / 4 => {
                omission = Some(Omission::UnaccountedTasks);
            }
            Some(followed) => {
                let is_confirmed =
                    times.both() >= TICK * ENOUGH_TICKS && times.both().abs_diff(followed) <= followed / 50;
                let samples = [times, total(|metered| metered.ever_spent)?, total(|metered| metered.last)?];
                times =
                    samples.into_iter().find(|sample| !sample.both().is_zero()).unwrap_or_default().scaled_to(followed);
                is_rough = !is_confirmed && !followed.is_zero();
            }
            None => {
                is_rough =
                    times.is_in_ticks && (if self.is_of_cpus() { elapsed } else { times.both() }) < TICK * ENOUGH_TICKS
            }
        }
        let raw = if mode == TimeEvent::User { times.user } else { times.system }.as_nanos() as u64;
        Some(Seen { raw, scaled: Some(raw), is_rough, omission, ..Seen::default() })
    }
}

impl Metered {
    fn spent_within(&self, elapsed: Duration) -> ModeTimes {
        match self.account {
            Account::Cpu(_) if self.spent.both() > elapsed => self.spent.scaled_to(elapsed),
            _ => self.spent,
        }
    }
}
