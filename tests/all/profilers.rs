//! Sample features, sample rates and open plans, on the real kernel.
#![allow(unsafe_code, reason = "the plans are opened with bare system calls")]

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::Command;

use lspmu::perf_event_open_sys::{ioctls, perf_event_open};
use lspmu::{Attr, Cause, Demand, PlanOptions, Prober, SampleFeature, Target};

use crate::support::*;

fn open(attr: &Attr, pid: i32, cpu: i32, leader: i32, flags: libc::c_ulong) -> File {
    // SAFETY: the attr is as long as it says, and the descriptor is new.
    let descriptor = unsafe { perf_event_open(&mut attr.to_sys().unwrap(), pid, cpu, leader, flags) };
    assert!(descriptor >= 0, "{attr:?}: {}", std::io::Error::last_os_error());
    unsafe { File::from_raw_fd(descriptor) }
}

fn open_plan(name: &str, options: &PlanOptions) -> Vec<File> {
    let catalog = live();
    let plan = Prober::new(&catalog).plan(&[catalog.resolve(name).unwrap()], options).unwrap();
    let mut files: Vec<File> = Vec::new();
    for planned in &plan.descriptors {
        let leader = planned.leader.map_or(-1, |leader| files[leader].as_raw_fd());
        files.push(open(&planned.attr, planned.pid, planned.cpu, leader, planned.flags));
    }
    files
}

fn count_of(mut lone_event: &File) -> u64 {
    let mut words = [0; 24];
    lone_event.read_exact(&mut words).unwrap();
    u64::from_ne_bytes(words[..8].try_into().unwrap())
}

fn page_size() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Maps `pages` of a descriptor until the test ends.
fn map(file: &File, pages: usize) -> *mut u8 {
    let length = pages * page_size();
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new mapping disturbs nothing.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), length, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
    assert_ne!(start, libc::MAP_FAILED, "{}", std::io::Error::last_os_error());
    start.cast()
}

/// The words of the first sample that `name` gives for a write to a fresh page, and that page's address.
fn sample_of_a_fault(name: &str, feature: SampleFeature) -> (Vec<u64>, u64) {
    let files = open_plan(name, &PlanOptions::new().demand(Demand::new().with([feature])));
    let buffer = map(&files[0], 1 + 4);
    let mut fresh = vec![0_u8; 64 << 20];
    let target = &raw mut fresh[32 << 20];
    // SAFETY: the requests take no pointer, `target` is in `fresh`, and a sample starts after the control page.
    unsafe {
        // A first call may fault its own code in.
        ioctls::DISABLE(files[0].as_raw_fd(), 0);
        target.add(16 << 20).write_volatile(1);
        ioctls::ENABLE(files[0].as_raw_fd(), 0);
        target.write_volatile(1);
        ioctls::DISABLE(files[0].as_raw_fd(), 0);
        let sample = buffer.add(page_size());
        let size = usize::from(sample.add(6).cast::<u16>().read());
        (std::slice::from_raw_parts(sample.cast::<u64>(), size / 8).to_vec(), target as u64)
    }
}

#[test]
fn samples_carry_what_was_promised() {
    require!(is_privileged(), "root, and perf events allowed");
    // After the header come the instruction address, the thread and the time.
    let carried = |feature| sample_of_a_fault("minor-faults:u", feature).0.split_off(4);
    let (sample, address) = sample_of_a_fault("minor-faults:u", SampleFeature::Address);
    assert_eq!(sample[4..], [address]);
    assert_ne!(carried(SampleFeature::PhysicalAddress), [0]);
    assert!(carried(SampleFeature::CallChain)[0] >= 2, "the mark of user mode, and a frame");
    assert!(carried(SampleFeature::Registers).len() > 2 * 12);
    assert!(carried(SampleFeature::UserStack).len() > 8192 / 8);
}

#[test]
fn the_command_names_the_feature_that_is_refused() {
    require!(can_count(), "perf events allowed");
    let probe = |list: &str, event: &str| {
        json(&mut lspmu(&["check", "--sample", "--with", list, event]))["results"][0]["probe"].take()
    };
    let usable = probe("call-chain,user-stack,registers", "cpu-clock:u");
    assert_eq!([&usable["status"], &usable["attr"]["sample_type"]], ["sample", "0x43027"]);
    assert_eq!(usable["attr"]["exclude_callchain_kernel"], true);
    for feature in ["branch-stack", "address", "physical-address", "data-source", "weight"] {
        let reason = probe(&format!("call-chain,{feature}"), "cpu-clock")["reason"].take();
        assert_eq!([&reason["code"], &reason["feature"]], ["sample-feature", feature]);
    }
    assert_eq!(probe("branch-stack", "cpu-clock")["reason"]["errno"], "EOPNOTSUPP");
    assert_eq!(run(&mut lspmu(&["check", "--with", "weight", "cpu-clock"])).code, 1);
    assert_refused(&mut lspmu(&["check", "--with", "callchain", "cycles"]), 2, &["callchain", "call-chain"]);
}

#[test]
fn a_feature_has_one_name_everywhere() {
    for &feature in SampleFeature::ALL {
        assert_eq!(serde_json::json!(feature), feature.to_string());
        assert_eq!(feature.name().parse::<SampleFeature>().unwrap(), feature);
    }
    assert!("lbr".parse::<SampleFeature>().unwrap_err().to_string().contains("branch-stack"));
}

#[test]
fn a_frequency_above_the_limit_is_diagnosed() {
    require!(can_count(), "perf events allowed");
    let most: u64 = fs::read_to_string("/proc/sys/kernel/perf_event_max_sample_rate").unwrap().trim().parse().unwrap();
    let catalog = live();
    let check = |name: &str, demand| Prober::new(&catalog).check(&catalog.resolve(name).unwrap(), &demand);
    let by_name = check(&format!("cpu-clock:freq={}", most + 1), Demand::new());
    assert_eq!(by_name.cause(), Some(Cause::SampleRate));
    let fix = by_name.remedy.as_ref().unwrap().commands.last().unwrap();
    assert!(fix.ends_with(&format!("sysctl -w kernel.perf_event_max_sample_rate={}", most + 1)), "{fix}");
    assert_eq!(check("cpu-clock", Demand::new().frequency(most + 1)).reason, by_name.reason);
    assert!(check("cpu-clock", Demand::new().frequency(u64::MAX)).remedy.unwrap().commands.is_empty());
    assert_eq!(check("cpu-clock", Demand::new().frequency(10)).opened.unwrap().attr.frequency(), Some(10));
}

#[test]
fn the_way_to_open_keeps_the_cpu_of_the_name() {
    require!(can_count(), "perf events allowed");
    let cpu = rustix::thread::sched_getcpu() as u32;
    let catalog = live();
    let place = |name: &str| {
        let opened = Prober::new(&catalog).check(&catalog.resolve(name).unwrap(), &Demand::new()).opened.unwrap();
        (opened.pid, opened.cpu)
    };
    assert_eq!(place(&format!("task-clock:cpu={cpu}")), (0, Some(cpu)));
    assert_eq!(place("task-clock"), (0, None));
}

#[test]
fn a_plan_for_cpus_or_another_process_opens_as_it_is() {
    require!(can_watch_cpus(), "the right to watch whole CPUs");
    let sampling = PlanOptions::new().demand(Demand::new().frequency(10)).inherit(true);
    let cpus = live().machine().host().unwrap().online_cpus.len();
    let mut child = Command::new("sleep").arg("10").spawn().unwrap();
    for target in [Target::AllCpus, Target::Process(child.id())] {
        let files = open_plan("{cpu-clock,page-faults}", &sampling.clone().target(target));
        assert_eq!(files.len(), 2 * cpus);
        map(&files[0], 1 + 1);
    }
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn a_plan_for_commands_can_be_mapped_and_sees_every_command() {
    require!(can_count(), "perf events allowed");
    let files = open_plan("page-faults:u:period=1000", &PlanOptions::new().target(Target::NextCommand));
    for file in &files {
        map(file, 1 + 1);
    }
    let mut total = 0;
    for run in 0..30 {
        assert!(Command::new("true").status().unwrap().success());
        let before = std::mem::replace(&mut total, files.iter().map(count_of).sum());
        assert!(total > before + 10, "run {run} added {} page faults", total - before);
    }
}
