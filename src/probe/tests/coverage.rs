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
