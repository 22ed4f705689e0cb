//! What a snapshot answers, held against what the scripted kernel answers when it is really asked.

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::script::{Script, Setup};
use crate::catalog::Named;
use crate::{Catalog, Cause, Demand, Effort, FleetCheck, Prober, Query, SampleFeature, Snapshot, Status, Verdict};

/// Besides these, any listed event and any metric may be asked about.
const NAMES: [&str; 14] = [
    "portable::flops",
    "portable::l1d-misses",
    "cycles",
    "instructions",
    "iTLB-stores",
    "page-faults",
    "context-switches",
    "sched:sched_switch",
    "syscalls:sys_enter_read",
    "msr::tsc",
    "power::energy-pkg",
    "topdown-retiring",
    "ibs_op//",
    "r1234",
];
const MODIFIERS: [&str; 10] = ["", "", "", ":u", ":k", ":p", ":upp", ":ppp", ":P", ":I"];

/// A scripted machine, and the catalog of its snapshot after a trip through JSON.
struct Pair {
    live: Setup,
    snapshot: Snapshot,
    recorded: Catalog,
}

impl Pair {
    fn of(script: Script) -> Self {
        let (live, mut json) = (script.build(), Vec::new());
        Snapshot::take_with(&live.prober()).unwrap().write(&mut json).unwrap();
        let snapshot = Snapshot::from_json(str::from_utf8(&json).unwrap()).unwrap();
        Self { live, recorded: snapshot.clone().into_catalog().unwrap(), snapshot }
    }

    /// Each answer that the snapshot gives must be the live one. Says whether it gave them all.
    #[track_caller]
    fn agrees_on(&self, name: &str, demand: Demand) -> bool {
        let live = verdicts(&self.live.prober(), name, &demand);
        let recorded = verdicts(&Prober::new(&self.recorded), name, &demand);
        assert_eq!(recorded.len(), live.len(), "{name}");
        let Script { machine, host, .. } = &self.live.script;
        let question = format!("{name} on {machine}, root {}, paranoid {:?}, {demand:?}", host.root, host.paranoid);
        for (recorded, live) in recorded.iter().zip(&live) {
            assert_agrees(recorded, live, &question);
        }
        recorded.iter().all(|verdict| verdict.status != Status::Unprobed)
    }
}

/// Says whether the snapshot knew all that the machine did.
#[track_caller]
fn assert_agrees(recorded: &Verdict, live: &Verdict, question: &str) -> bool {
    if recorded.status == Status::Unprobed {
        return false;
    }
    let context = format!("{question}:\n{recorded}\n{live}");
    assert_eq!(recorded.is_usable(), live.is_usable(), "{context}");
    let parts = recorded.parts.iter().zip(&live.parts);
    let knew_all_parts = parts.fold(true, |knew, (recorded, live)| assert_agrees(recorded, live, question) && knew);
    // Where some of it was never tried, the snapshot has a true cause, and the machine may have a graver one.
    let is_guess = recorded.reason.as_ref().is_some_and(|reason| reason.guess || reason.code == Cause::SampleFeature);
    if !knew_all_parts || is_guess && live.status == Status::Unsupported && recorded.cause() != live.cause() {
        return false;
    }
    assert_eq!((recorded.status, recorded.cause()), (live.status, live.cause()), "{context}");
    assert_eq!(recorded.remedy, live.remedy, "{context}");
    if live.is_usable() {
        let reach = |verdict: &Verdict| (verdict.task, verdict.cpu_wide, verdict.kernel, verdict.may_be_filtered);
        assert_eq!(reach(recorded), reach(live), "{context}");
        assert_eq!(recorded.opened.map(|opened| opened.attr), live.opened.map(|opened| opened.attr), "{context}");
    }
    true
}

fn verdicts(prober: &Prober<'_>, name: &str, demand: &Demand) -> Vec<Verdict> {
    let verdict = |(input, named)| match named {
        Named::Event(event) => Some(prober.check(&event, demand)),
        Named::Metric(metric) => Some(prober.check_metric(&metric, demand)),
        Named::Refused(error) => prober.explain(input, &error, demand),
    };
    prober.catalog.resolve_any(name).into_iter().filter_map(verdict).collect()
}

fn scripts() -> Vec<Script> {
    vec![
        Script::root("skylake"),
        Script::user("skylake", 0),
        Script::user("skylake", 2),
        Script::user("hybrid", 1),
        Script::root("zen"),
        Script::user("zen", 2),
        Script::user("big-little", 2),
        Script::user("power", 1),
        Script { is_debian: false, ..Script::user("skylake", 3) },
        Script::user("skylake", 3),
        Script { has_tracefs: false, ..Script::user("skylake", 2) },
        Script { filtered: &[0x00c5, 0x412e], ..Script::user("skylake", 2).in_guest() },
    ]
}

fn any_demand() -> impl Strategy<Value = Demand> {
    let seldom = || prop::bool::weighted(0.15);
    let flags = (any::<[bool; 3]>(), seldom(), seldom(), seldom(), select(&[0, 0, 0, 0, 1, 2, 3][..]));
    (flags, subsequence(SampleFeature::ALL, 1..3)).prop_map(
        |(([sample, system_wide, kernel], verify, has_rate, has_features, level), features)| {
            let demand =
                Demand::new().sample(sample).system_wide(system_wide).kernel(kernel).verify(verify).precise(level);
            demand.period(if has_rate { 100_000 } else { 0 }).with(features.into_iter().filter(|_| has_features))
        },
    )
}

#[test]
fn a_snapshot_answers_as_the_kernel_would_or_not_at_all() {
    for pair in scripts().into_iter().map(Pair::of) {
        let catalog = &pair.live.catalog;
        let events: Vec<_> = catalog.events(&Query::new().all(true)).unwrap().map(|event| event.name).collect();
        let metrics: Vec<_> = catalog.metrics(&Query::new()).into_iter().map(|metric| metric.full_name).collect();
        let common: Vec<_> = NAMES.into_iter().filter(|name| catalog.resolve(name).is_ok()).collect();
        let event = prop_oneof![
            3 => (select(common), select(&MODIFIERS[..])).prop_map(|(name, letters)| format!("{name}{letters}")),
            1 => select(events),
        ];
        let seeded = ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() };
        proptest!(seeded, |(first in event.clone(), second in event, metric: Index, form in 0..8, demand in any_demand())| {
            let name = match form {
                0 => format!("{{{first},{second}}}"),
                1 => format!("{first},{second}"),
                2 => metric.get(&metrics).clone(),
                _ => first,
            };
            pair.agrees_on(&name, demand);
        });
    }
}

#[test]
fn a_snapshot_answers_for_every_mode_and_scope_of_a_listed_event() {
    for pair in scripts().into_iter().map(Pair::of) {
        for bits in 0..8 {
            let demand = Demand::new().sample(bits & 1 != 0).system_wide(bits & 2 != 0).kernel(bits & 4 != 0);
            for name in [
                "cycles",
                "cycles:u",
                "cycles:k",
                "page-faults:u",
                "context-switches",
                "sched:sched_switch",
                "cycles,ipc",
            ] {
                assert!(pair.agrees_on(name, demand), "{name} with {demand:?} on {}", pair.live.script.machine);
            }
        }
    }
}

#[test]
fn a_snapshot_has_the_mark_of_every_portable_event() {
    // Zen 1's flops of each precision have bits that no event of its table has.
    let zen1 = || Script { cpu: Some("AuthenticAMD-23-1-2"), ..Script::user("zen", 2) };
    let others = [
        zen1(),
        Script { without: &["cpu/"], ..zen1().in_guest() },
        Script { without: &["uncore", "power/"], ..Script::user("skylake", 2).in_guest() },
        Script::root("server"),
        Script::root("grace"),
    ];
    for pair in scripts().into_iter().chain(others).map(Pair::of) {
        for query in [Query::new().pmu("portable"), Query::new().matching("PAPI_").unwrap()] {
            let marks = |prober: &Prober<'_>| {
                let events = prober.catalog.list(&query).unwrap().events;
                prober.marked_events(events, Effort::new(), |_| {})
            };
            let (live, recorded) = (marks(&pair.live.prober()), marks(&Prober::new(&pair.recorded)));
            assert!(live.len() >= 30 && recorded.len() == live.len());
            for (recorded, live) in recorded.iter().zip(&live) {
                let question = format!("{} on {}", live.item.name, pair.live.script.machine);
                assert_eq!(json!(recorded.probe), json!(live.probe), "{question}");
            }
        }
    }
}

#[test]
fn what_was_not_tried_is_not_known_unless_the_kernel_refused_everything() {
    let (open, shut) = (Pair::of(Script::root("skylake")), Pair::of(Script::user("skylake", 3)));
    for name in ["cycles:I", "r1234", "{cycles,instructions}"] {
        assert!(!open.agrees_on(name, Demand::new()) && shut.agrees_on(name, Demand::new()), "{name}");
    }
}

#[test]
fn a_fleet_gives_each_snapshots_own_answer() {
    let pair = Pair::of(Script::user("skylake", 2));
    let mut check = FleetCheck::new(["cycles,ipc", "context-switches"], Demand::new());
    check.add("scripted", pair.snapshot).unwrap();
    let answers = check.finish();
    assert_eq!([answers[0].is_usable, answers[1].is_usable], [true, false]);
    assert_eq!(answers[1].findings[0].verdict.as_ref().unwrap().remedy, pair.live.check("context-switches").remedy);
}
