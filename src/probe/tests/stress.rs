//! Whatever happens during a count, each value is right, an estimate that says so, or absent with its reason.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::script::Script;
use super::world::{COUNTERS, CPUS, Happening, World, rate_of};
use crate::counter::{Absence, Counters, Reading, Readings, Standing};
use crate::cpu_list::CpuList;
use crate::probe::{Prober, Target};

const EVENTS: [&str; 7] = [
    "cycles,instructions",
    "{instructions,cycles}",
    "branches:D",
    "{branches,branch-misses,cache-misses}",
    "cache-references,branch-misses,branches,cache-misses",
    "cpu_atom/instructions/",
    "portable::l1d-misses",
];

#[derive(Clone, Debug)]
struct Case {
    machine: &'static str,
    target: Target,
    by_cpu: bool,
    /// CPUs 3 and 7 are offline at the start.
    has_offline_cpus: bool,
    events: Vec<&'static str>,
    /// What happens in each interval, and whether the counters are then stopped or read as they run.
    intervals: Vec<(Vec<Happening>, bool)>,
}

fn cases() -> impl Strategy<Value = Case> {
    let happening = prop_oneof![
        6 => (1..60_usize).prop_map(Happening::Ticks),
        1 => (0..CPUS, select(vec![0, COUNTERS - 2, COUNTERS])).prop_map(|(cpu, counters)| Happening::Hold { cpu, counters }),
        1 => select(vec![1, 3, 7]).prop_map(|cpu| Happening::Switch { cpu }),
        3 => (0..3_usize, 0..CPUS).prop_map(|(thread, cpu)| Happening::Migrate { thread, cpu }),
        1 => (0..CPUS).prop_map(|cpu| Happening::StartThread { cpu }),
        1 => (1..3_usize).prop_map(|thread| Happening::EndThread { thread }),
    ];
    let targets =
        vec![Target::ThisThread, Target::Threads(vec![1]), Target::AllCpus, Target::Cpus("1,4-5".parse().unwrap())];
    let intervals = vec((vec(happening, 0..12), any::<bool>()), 1..4);
    (
        select(vec!["hybrid", "server"]),
        select(targets),
        any::<[bool; 2]>(),
        subsequence(&EVENTS[..], 1..=EVENTS.len()),
        intervals,
    )
        .prop_map(|(machine, target, [by_cpu, has_offline_cpus], mut events, intervals)| {
            events.retain(|name| machine == "hybrid" || !name.starts_with("cpu_atom"));
            Case { machine, target, by_cpu, has_offline_cpus, events, intervals }
        })
}

impl Case {
    /// Gives the standings that it came across.
    fn check(&self) -> BTreeSet<String> {
        let offline: CpuList = [3, 7].into_iter().filter(|_| self.has_offline_cpus).collect();
        let online = (0..CPUS as u32).filter(|&cpu| !offline.contains(cpu)).collect();
        let setup =
            Script::root(self.machine).host(|host| (host.online_cpus, host.offline_cpus) = (online, offline)).build();
        let world = World::new(&setup);
        let builder = Counters::builder().events(self.events.clone()).metric("ipc").target(self.target.clone());
        let mut counters = builder
            .inherit(true)
            .by_cpu(self.by_cpu)
            .lenient(true)
            .open_with(&Prober::with_kernel(&setup.catalog, &world))
            .unwrap();

        let (mut standings, mut is_disturbed) = (BTreeSet::new(), false);
        for (happenings, is_stopped) in &self.intervals {
            counters.start().unwrap();
            happenings.iter().for_each(|&happening| world.let_happen(happening));
            is_disturbed |=
                happenings.iter().any(|one| matches!(one, Happening::Hold { .. } | Happening::Switch { .. }));
            // A thread's own counters look at the CPUs only as they stop.
            if *is_stopped || self.target == Target::ThisThread {
                counters.stop().unwrap();
            }
            let whole = counters.read_and_reset().unwrap().clone();
            let [of_cpus, of_threads] = world.take_work();
            let work = if matches!(self.target, Target::AllCpus | Target::Cpus(_)) { of_cpus } else { of_threads };
            let parts = counters.by_cpu().unwrap_or_default().into_iter().map(|(_, part)| part);
            for readings in parts.chain([whole]) {
                self.check_ratios(&readings);
                for reading in readings.iter().filter(|reading| reading.missing.is_none()) {
                    let event = setup.catalog.resolve(&reading.input).unwrap();
                    let mut truth = 0;
                    for on in &event.encodings {
                        let is_counted = |cpu: &u32| {
                            let asked = if let Target::Cpus(cpus) = &self.target { Some(cpus) } else { None };
                            [asked, on.cpus.as_ref(), readings.cpus()]
                                .into_iter()
                                .flatten()
                                .all(|cpus| cpus.contains(*cpu))
                        };
                        truth += (0..CPUS as u32)
                            .filter(is_counted)
                            .map(|cpu| work[cpu as usize] * rate_of(&on.attr))
                            .sum::<u64>();
                    }
                    check_count(reading, truth, is_disturbed);
                    standings.insert(format!("{:?}", reading.standing()));
                }
            }
        }
        standings
    }

    fn check_ratios(&self, readings: &Readings) {
        let per_cycle = readings.ratios().into_iter().filter(|ratio| ratio.denominator == "cycles");
        let of_metric = readings
            .metrics()
            .into_iter()
            .inspect(|ipc| assert!(ipc.value.is_some() != ipc.reason.is_some(), "{ipc:?}"));
        for ipc in per_cycle.map(|ratio| ratio.value).chain(of_metric.filter_map(|ipc| ipc.value)) {
            assert!((ipc - 0.5).abs() < 0.03, "{ipc}: {readings:?}");
        }
    }
}

/// Every rate is steady, so an estimate has only a short stay on a slower core type to be wrong about.
fn check_count(reading: &Reading, truth: u64, is_disturbed: bool) {
    let error = reading.count.map(|count| count.abs_diff(truth) as f64 / truth.max(1) as f64);
    let holds = match reading.standing() {
        Standing::Exact => error.unwrap() <= 0.004,
        Standing::Estimate => error.unwrap() <= 0.04 && reading.is_multiplexed(),
        Standing::Absent(Absence::Elsewhere) => truth == 0,
        // With more events than counters, a short interval may end before an event's turn.
        Standing::Absent(Absence::NoCounter | Absence::Partial) => is_disturbed || reading.is_multiplexed(),
        Standing::Absent(_) => truth == 0,
    };
    let is_explained = reading.count.is_some() || reading.explanation().is_some();
    assert!(
        holds && is_explained && reading.raw <= truth.max(reading.count.unwrap_or(0)),
        "the truth is {truth}: {reading:?}"
    );
}

#[test]
fn every_value_is_right_an_estimate_or_absent() {
    let config = Config { cases: 600, rng_seed: RngSeed::Fixed(24), failure_persistence: None, ..Config::default() };
    let standings = RefCell::new(BTreeSet::new());
    let check = |case: Case| {
        standings.borrow_mut().append(&mut case.check());
        Ok(())
    };
    TestRunner::new(config).run(&cases(), check).unwrap();
    for standing in ["Exact", "Estimate", "Absent(Partial)", "Absent(NoCounter)", "Absent(Elsewhere)"] {
        assert!(standings.borrow().contains(standing), "no script led to {standing}");
    }
}
