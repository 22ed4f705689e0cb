//! `lspmu count` on running processes, threads, CPUs and cgroups.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::count::{report, value};
use crate::support::*;

/// What every worker can do: say a word, wait for a line, and fault on so many new pages.
const PRELUDE: &str = "
import ctypes, mmap, os, sys, threading, time
def say(word): print(word, flush=True)
def wait(): sys.stdin.readline()
def fault(pages):
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE)
    for page in range(pages): memory[page * mmap.PAGESIZE] = 1
";

/// A Python program that has said its first word. It is killed on drop.
struct Worker {
    process: Child,
    word: String,
}

impl Worker {
    fn start(code: &str) -> Self {
        let mut command = Command::new("python3");
        command.args(["-c", &format!("{PRELUDE}{code}")]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut process, mut word) = (command.spawn().unwrap(), String::new());
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut word).unwrap();
        Self { process, word: word.trim().to_owned() }
    }

    fn pid(&self) -> String {
        self.process.id().to_string()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

fn has_python() -> bool {
    can_count() && works(&["python3", "-c", "import ctypes, mmap"])
}

/// Lets the workers go once they are being counted, and gives each event's total when lspmu ends by itself.
fn totals_until_exit(args: &[&str], workers: &mut [&mut Worker]) -> Vec<f64> {
    let mut command = Command::new("timeout");
    command.args(["-s", "KILL", "100", LSPMU, "count", "--json", "-I", "20"]).args(args);
    let mut lspmu = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut totals = Vec::new();
    for (number, line) in BufReader::new(lspmu.stderr.take().unwrap()).lines().enumerate() {
        let interval: Value = serde_json::from_str(&line.unwrap()).unwrap();
        totals.resize(items(&interval["counts"]).len(), 0.0);
        totals.iter_mut().enumerate().for_each(|(event, total)| *total += value(&interval, event));
        // One at a time, so that the first has exited before the last starts.
        if let Some(worker) = workers.get_mut(number / 5).filter(|_| number % 5 == 0) {
            writeln!(worker.process.stdin.as_ref().unwrap()).unwrap();
        }
    }
    assert!(lspmu.wait().unwrap().success());
    totals
}

#[test]
fn a_process_is_counted_after_its_first_thread_has_exited() {
    require!(has_python(), "perf events allowed, and Python");
    let mut worker = Worker::start(
        "
def work():
    while open(f'/proc/{os.getpid()}/stat').read().split()[2] != 'Z': time.sleep(0.01)
    say('alone'); wait(); fault(1000); os._exit(0)
threading.Thread(target=work).start()
ctypes.CDLL(None).pthread_exit(None)",
    );
    let faults = totals_until_exit(&["-e", "faults", "-p", &worker.pid()], &mut [&mut worker])[0];
    assert!((1000.0..1200.0).contains(&faults), "{faults}");
}

#[test]
fn a_group_survives_threads_that_come_and_go() {
    require!(has_python(), "perf events allowed, and Python");
    // Threads that start in C come and go fast enough to be caught halfway.
    let worker = Worker::start(
        "
libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
say('going')
while True:
    libc.pthread_create(ctypes.byref(thread), None, libc.getpid, None)
    libc.pthread_detach(thread)",
    );
    let group = format!("{{task-clock{}}}", ",faults".repeat(30));
    let (code, report) = report(&["--strict", "-r", "100", "-e", &group, "-p", &worker.pid(), "--", "true"]);
    assert_eq!((code, items(&report["runs"]).len()), (0, 100));
    assert!(value(&report, 0) > 0.0);
}

#[test]
fn a_run_in_which_the_process_slept_counts_zero() {
    require!(has_python(), "perf events allowed, and Python");
    let folder = tempfile::TempDir::new().unwrap();
    let done = folder.path().join("done").display().to_string();
    let worker = Worker::start(&format!(
        "
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
say('asleep'); signal.sigwait([signal.SIGUSR1]); fault(1000); open('{done}', 'w'); time.sleep(100)"
    ));
    let wake_once = format!("kill -USR1 {}; until [ -e {done} ]; do sleep 0.01; done", worker.pid());
    let (_, report) = report(&["-r", "4", "-e", "faults", "-p", &worker.pid(), "--", "sh", "-c", &wake_once]);
    assert!((250.0..300.0).contains(&value(&report, 0)), "{report}");
}

#[test]
fn one_thread_is_counted_without_the_others() {
    require!(has_python(), "perf events allowed, and Python");
    let mut worker = Worker::start(
        "
go = threading.Event()
thread = threading.Thread(target=lambda: (go.wait(), fault(1000)))
thread.start(); say(thread.native_id); wait(); fault(3000); go.set(); time.sleep(100)",
    );
    let faults = totals_until_exit(&["-e", "faults", "-t", &worker.word.clone()], &mut [&mut worker])[0];
    assert!((1000.0..1200.0).contains(&faults), "{faults}");
    assert_refused(&mut lspmu(&["count", "-t", "0"]), 2, &["no thread 0"]);
}

#[test]
fn several_processes_are_each_counted_once_until_the_last_exits() {
    require!(has_python(), "perf events allowed, and Python");
    let [mut first, mut second] =
        [1000, 2000].map(|pages| Worker::start(&format!("say('up'); wait(); fault({pages}); os._exit(0)")));
    let pids = [first.pid(), second.pid(), first.pid()].join(",");
    let faults = totals_until_exit(&["-e", "faults", "-p", &pids], &mut [&mut first, &mut second])[0];
    assert!((3000.0..3400.0).contains(&faults), "{faults}");
    assert_refused(&mut lspmu(&["count", "-p", &format!("{pids},4194304")]), 2, &["no process 4194304"]);
}

#[test]
fn cpu_time_is_that_of_the_target() {
    require!(has_python(), "perf events allowed, and Python");
    let spin = "start = os.times().user\nwhile os.times().user < start + 0.3: sum(range(10000))";
    let (_, report) = report(&[
        "-e",
        "user_time,{task-clock,system_time},duration_time",
        "python3",
        "-c",
        &format!("import os\n{spin}"),
    ]);
    let [user, clock, system, duration] = [0, 1, 2, 3].map(|event| value(&report, event));
    assert!(user >= 0.29e9 && system < user && ((user + system) / (clock * 1e6) - 1.0).abs() < 0.5, "{report}");
    assert!((duration / 1e9 - report["elapsed"].as_f64().unwrap()).abs() < 1e-6 && duration > 0.29e9);

    let mut worker = Worker::start(&format!("say('up'); wait()\n{spin}"));
    let user = totals_until_exit(&["-e", "user_time", "-p", &worker.pid()], &mut [&mut worker])[0];
    assert!((0.29e9..0.5e9).contains(&user), "{user}");
    assert_refused(
        &mut lspmu(&["count", "-e", "duration_time,cycels", "true"]),
        1,
        &["`cycels`", "                ^^^^^^"],
    );
}

#[test]
fn cpu_time_includes_the_children_that_a_process_starts() {
    require!(has_python(), "perf events allowed, and Python");
    let folder = tempfile::TempDir::new().unwrap();
    let done = folder.path().join("done").display().to_string();
    let worker = Worker::start(&format!(
        "
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
say('asleep'); signal.sigwait([signal.SIGUSR1])
if os.fork(): time.sleep(100)
while time.process_time() < 0.2: pass
open('{done}', 'w')"
    ));
    let wake = format!("kill -USR1 {}; until [ -e {done} ]; do sleep 0.01; done", worker.pid());
    let (_, report) = report(&["-e", "task-clock,user_time,system_time", "-p", &worker.pid(), "sh", "-c", &wake]);
    let [clock, user, system] = [0, 1, 2].map(|event| value(&report, event));
    assert!(clock > 100.0 && user > 0.0 && ((user + system) / (clock * 1e6) - 1.0).abs() < 0.02, "{report}");
}

#[test]
fn the_cpu_time_of_a_moment_is_an_estimate_and_not_zero() {
    require!(has_python(), "perf events allowed, and Python");
    let worker = Worker::start("say('up')\nwhile True: pass");
    let (_, report) = report(&["-e", "task-clock,user_time", "-p", &worker.pid(), "sleep", "0.002"]);
    assert!((value(&report, 0) > 0.0) == (value(&report, 1) > 0.0), "{report}");
    assert_eq!(report["counts"][1]["estimate"], value(&report, 0) > 0.0);
}

#[test]
fn no_interval_has_more_cpu_time_than_the_cpus_have() {
    require!(can_watch_cpus(), "the right to watch whole CPUs");
    let spin = ["sh", "-c", "timeout 0.3 sh -c 'while :; do :; done'; true"];
    for target in [&["-a"][..], &[]] {
        let ran = run(lspmu(&["count", "--json", "-I", "10", "-e", "user_time,system_time,task-clock"])
            .args(target)
            .args(spin));
        let mut user = 0.0;
        for interval in ran.err.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let rate =
                |event: usize| interval["counts"][event]["rate"].as_f64().unwrap_or_else(|| panic!("{interval}"));
            let most = 1.05 * online_cpus() as f64;
            assert!((rate(0) + rate(1)) / 1e9 <= most && rate(2) / 1e3 <= most, "{interval}");
            user += value(&interval, 0);
        }
        assert!(user > 0.02e9, "{}", ran.err);
    }
}

#[test]
fn the_parts_add_up_to_the_whole() {
    require!(can_watch_cpus(), "the right to watch whole CPUs");
    let online = live().machine().host().unwrap().online_cpus.clone();
    for (options, parts) in [(&["-a", "-A"][..], "cpus"), (&["-a", "--per-socket"], "sockets"), (&["-A"], "cpus")] {
        let (_, report) = report(&[options, &["-e", "faults", "--", "true"]].concat());
        let total: f64 = items(&report[parts]).iter().map(|part| value(part, 0)).sum();
        assert!(total > 0.0 && total == value(&report, 0), "{report}");
        if parts == "cpus" {
            assert!(items(&report[parts]).iter().map(|part| part["cpu"].as_u64().unwrap() as u32).eq(online.iter()));
        }
    }
}

#[test]
fn a_command_counts_on_the_cpu_that_it_runs_on() {
    require!(can_count() && works(&["taskset", "-V"]), "perf events allowed, and taskset");
    let cpu = rustix::thread::sched_getcpu();
    let ran =
        run(program("taskset").args(["-c", &cpu.to_string(), LSPMU, "count", "--json", "-A", "-e", "faults", "true"]));
    let report: Value = serde_json::from_str(&ran.err).unwrap();
    for part in items(&report["cpus"]) {
        assert_eq!(value(part, 0), if part["cpu"] == cpu { value(&report, 0) } else { 0.0 }, "{report}");
    }
}

/// The guests count cgroups of their own making.
#[test]
fn the_root_cgroup_is_counted_though_no_cpu_leaves_it() {
    let has_cgroup2 = std::fs::read_to_string("/proc/self/mounts").unwrap().contains(" cgroup2 ");
    require!(can_watch_cpus() && has_cgroup2, "the right to watch whole CPUs, and cgroup2");
    let (_, report) = report(&["-G", "/", "-e", "cpu-clock,faults", "--", "sleep", "0.5"]);
    let (clock, time) = (value(&report, 0) * 1e6, report["counts"][0]["time_running"].as_f64().unwrap());
    // Other programs that open events make the kernel's time leap by milliseconds, which is little of half a second.
    assert!(value(&report, 1) > 10.0 && (0.8..1.25).contains(&(time / clock)), "{report}");
    let on_all_cpus = report["elapsed"].as_f64().unwrap() * 1e9 * online_cpus() as f64;
    assert!((0.8..1.25).contains(&(clock / on_all_cpus)), "{report}");
    assert_eq!(report["counts"][0]["value"].as_f64(), report["counts"][0]["raw"].as_f64().map(|raw| raw / 1e6));
    assert_refused(&mut lspmu(&["count", "-G", "no/such", "true"]), 2, &["no cgroup `no/such`"]);
}

fn online_cpus() -> usize {
    std::fs::read_to_string("/sys/devices/system/cpu/online").unwrap().parse::<lspmu::CpuList>().unwrap().len()
}
