//! Scripts at the very edge between an estimate and no count, which random scripts seldom come upon.

use super::script::Script;
use super::world::Happening::{self, Hold, Migrate, Switch, Ticks};
use super::world::{COUNTERS, World};
use crate::counter::{Absence, Counters, Standing};
use crate::probe::{Prober, Target};

fn standing_after(machine: &'static str, target: Target, event: &str, happenings: &[Happening]) -> Standing {
    let setup = Script::root(machine).build();
    let world = World::new(&setup);
    let prober = Prober::with_kernel(&setup.catalog, &world);
    let mut counters = Counters::builder().events([event]).target(target).open_with(&prober).unwrap();
    counters.start().unwrap();
    happenings.iter().for_each(|&happening| world.let_happen(happening));
    counters.stop().unwrap();
    counters.read_and_reset().unwrap().iter().next().unwrap().standing()
}

#[test]
fn at_most_a_hundredth_of_a_tasks_time_is_estimated_from_another_core_type() {
    let with_blind_ticks = |blind: usize| {
        let held = Hold { cpu: 4, counters: COUNTERS };
        let script = [held, Ticks(200 - blind), Migrate { thread: 0, cpu: 4 }, Ticks(blind)];
        standing_after("hybrid", Target::ThisThread, "instructions", &script)
    };
    assert_eq!(
        [0, 1, 2, 3].map(with_blind_ticks),
        [Standing::Exact, Standing::Estimate, Standing::Estimate, Standing::Absent(Absence::Partial)]
    );
}

#[test]
fn the_time_of_all_cpus_is_partial_once_one_comes_or_goes() {
    let is_partial = |script: &[Happening]| {
        standing_after("server", Target::AllCpus, "user_time", script) == Standing::Absent(Absence::Partial)
    };
    assert!(!is_partial(&[Ticks(10)]));
    assert!(is_partial(&[Ticks(5), Switch { cpu: 3 }, Ticks(5)]));
}

#[test]
fn an_event_of_one_core_type_knows_its_share_of_the_targets_time() {
    let setup = Script::root("hybrid").build();
    let world = World::new(&setup);
    let builder = Counters::builder().events(["cpu_atom/instructions/"]).target(Target::Threads(vec![1]));
    let mut counters = builder.open_with(&Prober::with_kernel(&setup.catalog, &world)).unwrap();
    counters.start().unwrap();
    [Ticks(30), Migrate { thread: 0, cpu: 4 }, Ticks(10)].into_iter().for_each(|happening| world.let_happen(happening));
    counters.stop().unwrap();
    assert_eq!(counters.read().unwrap().iter().next().unwrap().share_of_target(), Some(0.25));
}

#[test]
fn each_cpu_has_the_elapsed_time_before_and_after_a_start() {
    let setup = Script::root("server").build();
    let builder = Counters::builder().events(["duration_time"]).target(Target::AllCpus).by_cpu(true);
    let mut counters = builder.open_with(&setup.prober()).unwrap();
    for has_run in [false, true] {
        if has_run {
            counters.measure(|| ()).unwrap();
        }
        counters.read().unwrap();
        let parts = counters.by_cpu().unwrap();
        assert_eq!(parts.len(), 8);
        for time in parts.iter().flat_map(|(_, readings)| readings.iter()) {
            assert_eq!((&time.missing, time.count.is_some(), time.span().is_zero()), (&None, has_run, !has_run));
        }
    }
}
