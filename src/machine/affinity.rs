//! Which CPUs a thread may run on. lspmu moves only threads of its own, so that its caller's affinity stays as it is.

use std::cell::Cell;
use std::{io, panic, thread};

use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

use crate::cpu_list::CpuList;

thread_local! {
    /// On a thread of lspmu's own, the affinity of the caller that it works for.
    static CALLERS_AFFINITY: Cell<Option<CpuSet>> = const { Cell::new(None) };
    static KEPT_ON: Cell<Option<u32>> = const { Cell::new(None) };
}

fn callers_affinity() -> CpuSet {
    CALLERS_AFFINITY.get().unwrap_or_else(|| sched_getaffinity(None).unwrap_or_default())
}

/// The CPUs that lspmu's caller may run on.
pub(crate) fn allowed_cpus() -> CpuList {
    let allowed = callers_affinity();
    let cpus = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu));
    cpus.take(allowed.count() as usize).map(|cpu| cpu as u32).collect()
}

/// Waits while a new thread, which [`move_to`] may move, does `work`. Fails if no thread can be started.
pub(crate) fn on_own_thread(work: &mut (dyn FnMut() + Send)) -> io::Result<()> {
    let affinity = callers_affinity();
    let as_own_thread = move || {
        CALLERS_AFFINITY.set(Some(affinity));
        work();
    };
    thread::scope(|scope| {
        let ended = thread::Builder::new().spawn_scoped(scope, as_own_thread)?.join();
        ended.map_err(|payload| panic::resume_unwind(payload))
    })
}

pub(crate) fn is_own_thread() -> bool {
    CALLERS_AFFINITY.get().is_some()
}

/// Keeps this thread on one CPU. False if it may not run there, or is the caller's.
pub(crate) fn move_to(cpu: u32) -> bool {
    if cpu as usize >= CpuSet::MAX_CPU || !is_own_thread() {
        return false;
    }
    // Taking a CPU offline, or out of the thread's cpuset, moves the thread.
    if KEPT_ON.get() == Some(cpu) && sched_getcpu() == cpu as usize {
        return true;
    }
    let mut only = CpuSet::new();
    only.set(cpu as usize);
    sched_setaffinity(None, &only).map(|()| KEPT_ON.set(Some(cpu))).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_own_thread_moves_and_it_still_answers_for_its_caller() {
        let (before, allowed) = (sched_getaffinity(None).unwrap(), allowed_cpus());
        assert!(!move_to(allowed.iter().next().unwrap()));
        let mut visited = Vec::new();
        let mut visit_all = || {
            for cpu in allowed.iter() {
                assert!(move_to(cpu));
                assert_eq!(allowed_cpus(), allowed);
                visited.push(sched_getcpu() as u32);
            }
        };
        on_own_thread(&mut visit_all).unwrap();
        assert!(allowed.iter().eq(visited));
        assert_eq!(sched_getaffinity(None).unwrap(), before);
    }
}
