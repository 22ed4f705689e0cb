//! The counter library, on the real kernel.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::time::{Duration, Instant};

use lspmu::{Cause, Counters, Error, Target};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::support::{can_count, can_watch_cpus, live, require};

const PAGES: u64 = 200;

/// Causes `PAGES` page faults, and very few more.
fn fault() {
    // Too large for malloc to reuse, and touched so sparsely that no page, however large, serves two.
    let stride = 4 << 20;
    let mut memory = vec![0_u8; PAGES as usize * stride];
    memory.iter_mut().step_by(stride).for_each(|byte| *byte = 1);
    black_box(&memory);
}

#[track_caller]
fn assert_faults(count: Option<u64>, rounds: u64) {
    assert!(count.is_some_and(|count| (rounds * PAGES..rounds * PAGES + PAGES / 2).contains(&count)), "{count:?}");
}

fn open(names: &[&str]) -> Counters {
    Counters::builder().events(names.iter().copied()).open(&live()).unwrap()
}

#[test]
fn intervals_add_up_and_reset_clears_them() {
    require!(can_count(), "perf events allowed");
    let mut counters = open(&["{task-clock,page-faults}", "minor-faults/name=minor/"]);
    assert_eq!(counters.read().unwrap()["page-faults"].count, None);
    for _ in 0..2 {
        counters.start().unwrap();
        fault();
        counters.stop().unwrap();
        fault();
    }
    let readings = counters.read().unwrap();
    assert_faults(readings[1].count, 2);
    assert_faults(readings["minor"].count, 2);
    assert_eq!((readings["perf::task-clock"].unit.as_deref(), readings[1].running()), (Some("msec"), 1.0));
    assert_eq!(readings[0].value(), Some(readings[0].raw as f64 / 1e6));
    counters.reset().unwrap();
    assert_eq!((counters.read().unwrap()[1].raw, counters.read().unwrap()[1].count), (0, None));
}

#[test]
fn a_guard_and_a_closure_each_measure_one_region() {
    require!(can_count(), "perf events allowed");
    let mut counters = open(&["page-faults"]);
    assert_faults(counters.measure(fault).unwrap().1[0].count, 1);
    {
        let _region = counters.region().unwrap();
        fault();
    }
    fault();
    // They go on counting the thread that opened them, wherever they are read.
    assert_faults(std::thread::spawn(move || counters.read().unwrap()[0].count).join().unwrap(), 1);
}

#[test]
fn new_threads_count_only_if_inherited() {
    require!(can_count(), "perf events allowed");
    for inherit in [false, true] {
        let mut counters =
            Counters::builder().event("{page-faults,task-clock}").inherit(inherit).open(&live()).unwrap();
        assert_faults(counters.measure(|| std::thread::spawn(fault).join()).unwrap().1[0].count, inherit.into());
    }
}

#[test]
fn whole_cpus_are_summed() {
    require!(can_watch_cpus(), "the right to watch whole CPUs");
    let catalog = live();
    let mut counters = Counters::builder().event("cpu-clock").target(Target::AllCpus).open(&catalog).unwrap();
    let (_, readings) = counters.measure(|| std::thread::sleep(Duration::from_millis(20))).unwrap();
    assert!(
        readings[0].system_wide
            && readings[0].value().unwrap() >= 20.0 * catalog.machine().host().unwrap().online_cpus.len() as f64
    );
    let offline = Counters::builder().event("cpu-clock").target(Target::Cpus("65535".parse().unwrap())).open(&catalog);
    assert!(offline.unwrap_err().to_string().contains("CPU 65535 is not online"));
}

/// An event tied to one CPU stands in for one that only one core type has.
#[test]
fn time_on_other_cpus_is_not_scaled_up() {
    let allowed = sched_getaffinity(None).unwrap();
    let cpus: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).take(2).collect();
    require!(can_count() && cpus.len() == 2, "perf events allowed, and two CPUs");
    let mut counters = open(&[&format!("page-faults/cpu={}/", cpus[0]), "page-faults"]);
    let on_each = || {
        for &cpu in [cpus[1], cpus[0]].iter() {
            let mut only = CpuSet::new();
            only.set(cpu);
            sched_setaffinity(None, &only).unwrap();
            fault();
            let start = Instant::now();
            while start.elapsed() < Duration::from_millis(5) {}
        }
    };
    let (_, readings) = counters.measure(on_each).unwrap();
    assert_faults(readings[0].count, 1);
    assert_faults(readings[1].count, 2);
    assert!(readings[0].running() == 1.0 && readings[0].time_enabled < readings[1].time_enabled);
}

#[test]
fn a_refusal_carries_its_cause_and_lenient_mode_carries_on() {
    require!(can_count(), "perf events allowed");
    let builder = Counters::builder().events(["cs:u", "page-faults"]);
    assert!(
        matches!(builder.open(&live()), Err(Error::Unusable { verdict, .. }) if verdict.cause() == Some(Cause::KernelOnly))
    );
    assert!(matches!(builder.clone().event("no_such").lenient(true).open(&live()), Err(Error::Name(_))));
    let runs = builder.lenient(true).open(&live()).unwrap().repeat(1, 3, fault).unwrap();
    assert_eq!(runs.all()[0][0].missing.as_ref().unwrap().cause(), Some(Cause::KernelOnly));
    assert_eq!((runs.all().len(), runs.summary()[0].mean, runs.summary()[1].runs), (3, None, 3));
    assert_faults(runs.summary()[1].mean.map(|mean| mean as u64), 1);
}

struct Counting;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

// SAFETY: every call is passed on to the system's allocator as it is.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_read_allocates_nothing() {
    require!(can_count(), "perf events allowed");
    let mut counters = open(&["{task-clock,page-faults}", "minor-faults"]);
    let before = ALLOCATIONS.get();
    counters.start().unwrap();
    assert!(counters.read().unwrap()["task-clock"].raw > 0);
    counters.stop().unwrap();
    assert!(before > 0 && ALLOCATIONS.get() == before);
}

#[test]
fn the_next_command_is_counted_from_its_exec() {
    require!(can_count(), "perf events allowed");
    let mut counters = Counters::builder().event("page-faults").target(Target::NextCommand).open(&live()).unwrap();
    counters.start().unwrap();
    fault();
    assert_eq!(counters.read().unwrap()[0].raw, 0);
    assert!(std::process::Command::new("true").status().unwrap().success());
    assert!(counters.read().unwrap()[0].raw > 0);
}

fn run_true() {
    assert!(std::process::Command::new("true").status().unwrap().success());
}

#[test]
fn every_command_between_a_start_and_a_stop_is_counted() {
    require!(can_count(), "perf events allowed");
    // The kernel swaps the events of two tasks only if they follow each other on a CPU.
    let mut only = CpuSet::new();
    only.set(rustix::thread::sched_getcpu());
    sched_setaffinity(None, &only).unwrap();
    let mut counters = Counters::builder().event("page-faults").target(Target::NextCommand).open(&live()).unwrap();
    let summary = counters.repeat(0, 50, run_true).unwrap().summary().remove(0);
    assert!(summary.runs == 50 && summary.min.unwrap() > 0.7 * summary.max.unwrap(), "{summary:?}");

    let one = counters.read().unwrap()[0].raw;
    run_true();
    assert_eq!(counters.read().unwrap()[0].raw, one);
    counters.start().unwrap();
    fault();
    run_true();
    let both = counters.read().unwrap()[0].raw;
    assert!((one * 3 / 2..one * 5 / 2).contains(&both), "{one}, then {both}");
}

#[test]
fn events_that_were_given_apart_start_and_stop_together() {
    require!(can_count(), "perf events allowed");
    let mut counters = open(&["task-clock"; 20]);
    let times: Vec<_> = counters.measure(|| ()).unwrap().1.iter().map(|reading| reading.time_enabled).collect();
    assert!(!times[0].is_zero() && times.iter().all(|time| *time == times[0]), "{times:?}");
}

#[test]
fn the_time_of_a_pass_that_failed_is_no_value() {
    require!(can_count(), "perf events allowed");
    let mut counters = open(&["page-faults,duration_time"]);
    let mut readings = counters.measure(fault).unwrap().1.clone();
    assert!(readings[1].value().is_some());
    readings.mark_failed();
    assert_eq!([readings[0].value(), readings[1].value()], [None; 2]);
}

#[test]
fn readings_cover_the_time_between_starts_and_stops() {
    require!(can_count(), "perf events allowed");
    let (mut counters, pause) = (open(&["page-faults,duration_time"]), Duration::from_millis(20));
    assert_eq!(counters.read().unwrap()[1].count, None);
    let (before, mut intervals) = (Instant::now(), Duration::ZERO);
    counters.start().unwrap();
    for _ in 0..2 {
        fault();
        std::thread::sleep(pause);
        let readings = counters.read_and_reset().unwrap();
        assert_faults(readings[0].count, 1);
        assert!(readings.elapsed() >= pause && readings[1].count == Some(readings.elapsed().as_nanos() as u64));
        intervals += readings.elapsed();
    }
    counters.stop().unwrap();
    let at_most = before.elapsed();
    std::thread::sleep(pause);
    assert!(intervals + counters.read().unwrap().elapsed() <= at_most);
}

#[test]
fn resolved_events_are_taken_unless_no_name_could_give_them() {
    require!(can_count(), "perf events allowed");
    let catalog = live();
    let mut group = catalog.resolve("{task-clock,page-faults}").unwrap();
    let mut counters = Counters::builder().event("minor-faults").resolved(&group).open(&catalog).unwrap();
    assert_faults(counters.measure(fault).unwrap().1[2].count, 1);
    group.shape = lspmu::report::Shape::Group(vec![group.clone()]);
    assert!(matches!(Counters::builder().resolved(&group).open(&catalog), Err(Error::Argument(_))));
    let of_another_machine = crate::support::model("skylakex").resolve("inst_retired.any_p").unwrap();
    for unusable in [Default::default(), of_another_machine] {
        assert!(matches!(Counters::builder().resolved(&unusable).open(&catalog), Err(Error::Unusable { .. })));
    }
}

#[test]
fn one_thread_is_watched_from_another_and_by_cpu() {
    require!(can_count(), "perf events allowed");
    let (cpu, id) = (rustix::thread::sched_getcpu(), rustix::thread::gettid().as_raw_pid() as u32);
    let mut only = CpuSet::new();
    only.set(cpu);
    sched_setaffinity(None, &only).unwrap();
    let builder = Counters::builder().event("page-faults").target(Target::Threads(vec![id]));
    assert!(builder.open(&live()).unwrap().by_cpu().is_err());
    let mut counters = std::thread::spawn(move || builder.by_cpu(true).open(&live()).unwrap()).join().unwrap();
    counters.measure(|| (fault(), std::thread::spawn(fault).join())).unwrap().0.1.unwrap();
    for (number, readings) in counters.by_cpu().unwrap() {
        assert_faults(readings[0].count, (number as usize == cpu).into());
        assert!(readings.cpus().unwrap().iter().eq([number]));
    }
}

#[test]
fn a_lent_descriptor_reads_its_events_count() {
    require!(can_count(), "perf events allowed");
    let mut counters = open(&["duration_time", "task-clock", "page-faults"]);
    let faults = counters.measure(fault).unwrap().1[2].raw;
    let lent = counters.descriptors().into_iter().find(|descriptor| descriptor.readings == [2]).unwrap();
    let mut bytes = [0; 5 * 8];
    assert_eq!(rustix::io::read(&lent, &mut bytes), Ok(8 * (3 + lent.group_size)));
    assert_eq!(u64::from_ne_bytes(bytes.as_chunks().0[3 + lent.member]), faults);
}

#[test]
fn every_thread_of_a_process_is_counted() {
    require!(can_count(), "perf events allowed");
    // This thread is not the process's first. Other tests may be faulting too, so there is no upper bound.
    let builder = Counters::builder().event("page-faults").target(Target::Process(std::process::id()));
    let count = std::thread::spawn(move || builder.open(&live()).unwrap().measure(fault).unwrap().1[0].raw);
    assert!(count.join().unwrap() >= PAGES);
}

#[test]
fn the_elapsed_time_is_a_count_that_ran_all_the_time() {
    require!(can_count(), "perf events");
    let mut counters = Counters::builder().event("duration_time").open(&live()).unwrap();
    let (_, readings) = counters.measure(|| std::thread::sleep(Duration::from_millis(1))).unwrap();
    let time = readings.iter().next().unwrap();
    assert!(time.count >= Some(1_000_000), "{time:?}");
    assert_eq!((Some(time.raw), time.time_running), (time.count, time.time_enabled));
}
