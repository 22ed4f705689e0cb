//! Usage: own-reads EVENTS
//!
//! Counts EVENTS on its own thread, on each CPU in turn, and prints a line of JSON for each CPU and then for the
//! stopped counters. A line has the system calls that 100 reads made, and four readings in the order in which they
//! were taken: by this thread, by another, which must use read(2), by a forked child, and by this thread again.
#![allow(unsafe_code, reason = "it forks")]

use std::error::Error;
use std::hint::black_box;
use std::io::{Read, Write};

use lspmu::Counters;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

fn main() -> Result<(), Box<dyn Error>> {
    let mut counters = Counters::open([std::env::args().nth(1).ok_or("no events were given")?])?;
    let mut system_calls = Counters::open(["raw_syscalls:sys_enter"])?;
    let allowed = sched_getaffinity(None)?;
    let cpus: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect();
    counters.start()?;
    // Twice round, so that each CPU is come back to.
    for &cpu in cpus.iter().chain(&cpus) {
        let mut only = CpuSet::new();
        only.set(cpu);
        sched_setaffinity(None, &only)?;
        report(&format!("CPU {cpu}"), &mut counters, &mut system_calls)?;
    }
    counters.stop()?;
    report("stopped", &mut counters, &mut system_calls)
}

fn report(when: &str, counters: &mut Counters, system_calls: &mut Counters) -> Result<(), Box<dyn Error>> {
    // The first read after a move may ask the kernel about the CPUs that were left.
    counters.read()?;
    let for_measuring = system_calls.measure(|| ())?.1[0].raw;
    let calls = system_calls.measure(|| (0..100).all(|_| counters.read().is_ok()))?.1[0].raw - for_measuring;
    black_box((0..100_000_u64).map(black_box).sum::<u64>());
    let first = reading(counters);
    let elsewhere = std::thread::scope(|scope| scope.spawn(|| reading(counters)).join()).expect("the read succeeds");
    let forked = in_child(|| reading(counters))?;
    let last = reading(counters);
    println!(r#"{{"when": "{when}", "calls": {calls}, "readings": [{first}, {elsewhere}, {forked}, {last}]}}"#);
    Ok(())
}

/// Each event's raw count, time running and time enabled.
fn reading(counters: &mut Counters) -> String {
    let readings = counters.read().expect("the counters are open").iter();
    let values = readings.map(|one| [one.raw.into(), one.time_running.as_nanos(), one.time_enabled.as_nanos()]);
    format!("{:?}", values.collect::<Vec<_>>())
}

fn in_child(work: impl FnOnce() -> String) -> Result<String, Box<dyn Error>> {
    let (mut reader, mut writer) = std::io::pipe()?;
    // SAFETY: the process has one thread.
    if unsafe { libc::fork() } == 0 {
        std::process::exit(writer.write_all(work().as_bytes()).is_err().into());
    }
    drop(writer);
    let mut text = String::new();
    reader.read_to_string(&mut text)?;
    if text.is_empty() { Err("the child died".into()) } else { Ok(text) }
}
