//! Exact counts: how events are divided among passes, and how the passes' readings come together.

use super::script::Script;
use super::world::{Happening, World, rate_of};
use crate::counter::{Counters, CountersBuilder, Passes, Readings, Standing};
use crate::probe::Prober;

/// `count` different events of one core PMU.
fn raw_events(pmu: &str, count: usize) -> Vec<String> {
    (1..=count).map(|umask| format!("{pmu}/event=0x24,umask={umask}/")).collect()
}

/// Runs the same work in each pass, on each core type in turn.
fn counted(machine: &'static str, builder: CountersBuilder) -> Readings {
    let setup = Script::root(machine).build();
    let world = World::new(&setup);
    let prober = Prober::with_kernel(&setup.catalog, &world);
    let passes = Passes::plan(&builder.exact(true), &prober).unwrap();
    let count_pass = |pass| {
        let work = || {
            [4, 0].map(|cpu| {
                [Happening::Migrate { thread: 0, cpu }, Happening::Ticks(5)].map(|step| world.let_happen(step))
            })
        };
        passes.open_with(pass, &prober).unwrap().measure(work).unwrap().1.clone()
    };
    let readings = Readings::of_passes(&Vec::from_iter((0..passes.count()).map(count_pass)));
    for reading in &readings {
        assert_eq!((reading.standing(), reading.running()), (Standing::Exact, 1.0), "{reading:?}");
        let event = setup.catalog.resolve(&reading.input).unwrap();
        if let [only] = &event.encodings[..]
            && reading.only_on().is_none()
        {
            assert_eq!(reading.count, Some(25_000 * rate_of(&only.attr)));
        }
    }
    readings
}

fn passes_of(readings: &Readings) -> Vec<usize> {
    readings.iter().map(|reading| reading.pass.unwrap()).collect()
}

#[test]
fn each_pass_is_filled_and_counts_instructions() {
    // The scripted cores have six counters, of which the instructions take one.
    let readings = counted("zen", Counters::builder().events(raw_events("cpu", 40)));
    assert_eq!(readings.instructions_by_pass(), [Some(25_000); 8]);
    assert_eq!(passes_of(&readings), Vec::from_iter((0..40).map(|event| event / 5)));
    assert_eq!(counted("zen", Counters::builder().events(raw_events("cpu", 6))).instructions_by_pass(), [None]);
}

#[test]
fn an_event_that_is_named_twice_takes_one_counter() {
    let names = [raw_events("cpu", 5), raw_events("cpu", 10), vec!["instructions".to_owned()]].concat();
    assert_eq!(counted("zen", Counters::builder().events(names)).instructions_by_pass().len(), 2);
}

#[test]
fn the_core_types_share_the_passes() {
    let names = [raw_events("cpu_core", 14), raw_events("cpu_atom", 10)].concat();
    assert_eq!(counted("hybrid", Counters::builder().events(names)).instructions_by_pass(), [Some(25_000); 2]);
}

#[test]
fn a_group_stays_in_one_pass_even_if_it_leaves_no_counter() {
    let group = format!("{{{}}}", raw_events("cpu", 6).join(","));
    let readings = counted("zen", Counters::builder().events(["branches", &group]));
    assert_eq!(
        (passes_of(&readings), readings.instructions_by_pass()),
        (vec![1, 0, 0, 0, 0, 0, 0], vec![None, Some(25_000)])
    );
}

#[test]
fn a_metric_has_its_events_in_one_pass() {
    let readings = counted("zen", Counters::builder().events(raw_events("cpu", 4)).metric("branch-miss-rate,ipc"));
    assert_eq!(readings["portable::branches"].pass, readings["portable::branch-misses"].pass);
    assert_eq!((readings.instructions_by_pass().len(), readings.metrics()[1].value), (2, Some(0.5)));
}
