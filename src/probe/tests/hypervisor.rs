//! A hypervisor's event filter. The guests try it against the kernel's own drivers.

use std::collections::HashSet;

use super::script::{Script, Setup};
use crate::Status::*;
use crate::verdict::Evidence;
use crate::{Cause, Demand, Effort, Query, Snapshot, Verdict};

const LLC_MISSES: u64 = 0x412e;
const SELF_MODIFYING_CODE: u64 = 0x4c3;
const SLOTS: u64 = 0x400;
const FILTERED: (crate::Status, Option<Cause>, Option<i32>) = (Unsupported, Some(Cause::Filtered), None);

fn behind_filter(script: Script) -> Setup {
    Script { filtered: &[LLC_MISSES], rare: &[SELF_MODIFYING_CODE], ..script.in_guest() }.build()
}

fn mark_all(setup: &Setup) -> Vec<Verdict> {
    let events = setup.catalog.list(&Query::new().pmu("cpu").all(true)).unwrap().events;
    setup.prober().mark_all(&events, Effort::new(), |_| {})
}

#[test]
fn a_filtered_event_is_unsupported_under_any_name_and_a_rare_one_is_not() {
    for script in [Script::root("server"), Script::user("server", 2)] {
        let setup = behind_filter(script);
        for name in ["cache-misses", "r412e", "longest_lat_cache.miss", "cpu/event=0x2e,umask=0x41,cmask=2/k"] {
            assert_eq!(setup.mark(name), FILTERED, "{name}");
            assert_eq!(setup.mark_for(name, Demand::new().verify(true)), FILTERED, "{name}");
        }
        assert_eq!(setup.check("{cycles,cache-misses}").cause(), Some(Cause::Filtered));
        let rare = setup.check("machine_clears.smc");
        assert_eq!((rare.status, rare.may_be_filtered), (Sample, false));
    }
}

#[test]
fn bare_metal_runs_nothing_and_a_guest_runs_nothing_twice() {
    let bare = Script { filtered: &[LLC_MISSES], ..Script::root("server") }.build();
    assert!(mark_all(&bare).iter().all(|mark| mark.cause() != Some(Cause::Filtered)));
    assert_eq!(bare.ran.lock().unwrap().len(), 0);

    let guest = behind_filter(Script::root("server"));
    let marks = [mark_all(&guest), mark_all(&guest)];
    assert_eq!(marks[0], marks[1]);
    let ran = guest.ran.lock().unwrap();
    assert!(ran.len() > 200 && ran.len() == ran.iter().collect::<HashSet<_>>().len(), "{}", ran.len());
}

#[test]
fn an_event_is_tried_on_the_kind_of_counter_that_it_would_get() {
    const IN_EVERY_CYCLE: u64 = 0x7f80_0000;
    let trials = |name| {
        let setup = Script::root("server").in_guest().build();
        setup.check(name);
        setup.ran.lock().unwrap().iter().map(|attr| attr.config).collect::<Vec<_>>()
    };
    // A count mask moves an event from its fixed counter to a general one, unless only a fixed counter has it.
    assert_eq!(trials("cpu/event=0xc0/"), [0xc0]);
    assert_eq!(trials("cpu/event=0xc0,cmask=2/"), [0xc0 | IN_EVERY_CYCLE]);
    assert_eq!(trials("cpu/event=0,umask=3,edge=1/"), [0x300]);
    assert_eq!(trials("cpu/event=0xc4/"), [0xc4 | IN_EVERY_CYCLE]);
}

#[test]
fn an_offcore_event_is_in_doubt_if_the_code_that_it_may_be_moved_to_is_filtered() {
    let doubted =
        |filtered| Script { filtered, ..Script::root("server").in_guest() }.build().check("ocr.demand_data_rd.l3_miss");
    assert_eq!(
        [&[][..], &[0x12b]].map(doubted).map(|mark| (mark.status, mark.may_be_filtered)),
        [(Sample, false), (Sample, true)]
    );
}

#[test]
fn doctor_tries_another_event_if_cycles_are_filtered() {
    let diagnosis = Script { filtered: &[0x3c], ..Script::root("server").in_guest() }.build().prober().diagnose();
    let hardware = diagnosis.abilities.iter().filter(|ability| ability.name.to_string().starts_with("hardware"));
    assert_eq!(hardware.map(|ability| ability.probe.status).collect::<Vec<_>>(), [Sample; 2]);
}

#[test]
fn where_nothing_opens_nothing_is_claimed() {
    let verdict = behind_filter(Script::user("server", 3)).check("cache-misses");
    assert_eq!((verdict.status, verdict.may_be_filtered), (Denied, true));
}

#[test]
fn a_pmu_that_counts_nothing_is_one_problem_on_any_architecture() {
    for machine in ["server", "zen", "big-little", "power"] {
        let setup = Script { counts_nothing: true, ..Script::root(machine).in_guest() }.build();
        let diagnosis = setup.prober().diagnose();
        let filtered: Vec<_> = diagnosis.problems.iter().filter(|problem| problem.code == Cause::Filtered).collect();
        assert!(matches!(filtered[..], [only] if only.message.contains("even cycles and instructions")), "{machine}");
        assert_eq!(diagnosis.virtual_machine.unwrap().passed, 0, "{machine}");
    }
}

#[test]
fn on_arm_only_what_sysfs_lists_is_known_to_get_through() {
    let (guest, bare) = (Script::root("big-little").in_guest().build(), Script::root("big-little").build());
    let doubted = |setup: &Setup| ["cycles", "inst_retired", "r40"].map(|name| setup.check(name).may_be_filtered);
    assert_eq!([doubted(&guest), doubted(&bare)], [[false, false, true], [false; 3]]);
    let seen = guest.check_for("r40", Demand::new().verify(true));
    assert_eq!((seen.evidence, seen.may_be_filtered), (Evidence::Counted, false));
}

#[test]
fn a_metric_takes_its_other_formula_or_has_none() {
    let setup = Script { filtered: &[SLOTS, LLC_MISSES], ..Script::root("server").in_guest() }.build();
    let (prober, metrics) = (setup.prober(), setup.catalog.resolve_metrics("retiring,llc-mpki").unwrap());
    let marks = prober.mark_metrics(&metrics, Effort::new());
    assert_eq!((marks[0].status, marks[1].cause()), (Count, Some(Cause::Filtered)));
    let counted = prober.metrics_as_counted(&metrics, &Demand::new());
    assert_eq!(counted[0].events, ["cpu::uops_retired:slots", "cpu::topdown:slots_p"]);
}

#[test]
fn a_snapshot_keeps_the_filter() {
    let mut text = Vec::new();
    Snapshot::take_with(&behind_filter(Script::root("server")).prober()).unwrap().write(&mut text).unwrap();
    let catalog = Snapshot::from_reader(&text[..], "test").unwrap().into_catalog().unwrap();
    let prober = crate::Prober::new(&catalog);
    for name in ["cache-misses", "cache-misses:u"] {
        let verdict = prober.check(&catalog.resolve(name).unwrap(), &Demand::new().sample(true));
        assert_eq!(verdict.cause(), Some(Cause::Filtered), "{name}");
    }
    assert!(prober.diagnose().virtual_machine.unwrap().filtered > 0);
}

#[test]
fn the_platforms_energy_is_unsupported_where_it_is_all_there_is_and_stays_at_zero() {
    let mark = |counts_nothing| {
        let script = Script { counts_nothing, without: &["power/events/energy-pkg"], ..Script::root("server") };
        script.in_guest().build().mark("power/event=5/").0
    };
    assert_eq!([true, false].map(mark), [Unsupported, Count]);
}
