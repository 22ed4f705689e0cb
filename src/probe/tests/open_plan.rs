//! What the counters open. Each scripted descriptor reads about `EACH_COUNT`, so a sum shows how many there are.

use super::script::{EACH_COUNT, Script, Setup};
use crate::probe::{PlannedGroup, Scope};
use crate::{Cause, Counters, Error, Readings, Target};

/// Each planned group, as the configs of its members and its CPU.
fn planned(setup: &Setup, names: &str, scope: Scope) -> Vec<(Vec<u64>, Option<u32>)> {
    let resolved = setup.catalog.resolve(names).unwrap();
    let plan = setup.prober().plan_counting(&resolved.units(), &scope);
    assert!(plan.events.iter().all(Result::is_ok), "{:?}", plan.events);
    let configs = |group: &PlannedGroup| group.members.iter().map(|member| member.attr.config).collect();
    plan.groups.iter().map(|group| (configs(group), group.place.cpu)).collect()
}

fn this_thread() -> Scope {
    Scope::Threads(vec![0])
}

fn read(setup: &Setup, names: &str, target: Target) -> Readings {
    let builder = Counters::builder().event(names).target(target).lenient(true);
    builder.open_with(&setup.prober()).unwrap().read().unwrap().clone()
}

/// How many descriptors add to each reading.
fn descriptors(setup: &Setup, names: &str, target: Target) -> Vec<u64> {
    read(setup, names, target).iter().map(|reading| reading.raw / EACH_COUNT).collect()
}

fn on(cpus: &str) -> Target {
    Target::Cpus(cpus.parse().unwrap())
}

#[test]
fn top_down_events_share_one_slots() {
    let root = Script::root("server").build();
    let one_group = [(vec![0x400, 0x8000, 0x8300], None)];
    for names in [
        "slots,topdown-retiring,topdown-be-bound",
        "topdown-retiring,topdown-be-bound,slots,topdown-retiring",
        "{topdown-retiring,topdown-be-bound}",
        "{slots,topdown-retiring},{slots,topdown-be-bound}",
    ] {
        assert_eq!(planned(&root, names, this_thread()), one_group, "{names}");
    }
    let with_cycles = planned(&root, "topdown-be-bound,{cycles,topdown-retiring}", this_thread());
    assert_eq!(with_cycles, [(vec![0x400, 0, 0x8000, 0x8300], None)]);
    assert_eq!(planned(&root, "topdown-retiring:u,topdown-retiring:k", this_thread()).len(), 2);
    assert_eq!(planned(&root, "slots,topdown-retiring", Scope::Cpus((0..8).collect())).len(), 8);

    // Each name reads the member that it stands for.
    let readings = read(&root, "topdown-retiring,topdown-be-bound,slots,topdown-retiring", Target::ThisThread);
    assert!(readings.iter().map(|reading| reading.raw - EACH_COUNT).eq([1, 2, 0, 1]));
}

#[test]
fn a_package_is_counted_once() {
    let root = Script::root("server").build();
    assert_eq!(descriptors(&root, "{msr/tsc/,power/energy-pkg/}", Target::AllCpus), [8, 2]);
    assert_eq!(descriptors(&root, "{power/energy-pkg/,cpu-clock}", Target::ThisThread), [2, 8]);
    assert_eq!(descriptors(&root, "power/energy-pkg,cpu=0-3/,power/energy-pkg,cpu=3-4/", Target::ThisThread), [1, 2]);
    assert_eq!(planned(&root, "power/energy-pkg/", Scope::Cpus("4-5".parse().unwrap())), [(vec![2], Some(6))]);
    assert_eq!(root.check("power/energy-pkg,cpu=7/").opened.unwrap().cpu, Some(6));
    // There are four memory controllers in each package, and the clock is in only one of their groups.
    assert_eq!(descriptors(&root, "{uncore_imc/cas_count_read/,cpu-clock}", on("2")), [4, 1]);
}

#[test]
fn a_list_of_cpus_selects_their_cores() {
    let root = Script::root("hybrid").build();
    let cores = |cpus: &str| planned(&root, "cstate_core/c6-residency/", Scope::Cpus(cpus.parse().unwrap()));
    assert_eq!([cores("0-1"), cores("3")], [[(vec![2], Some(0))], [(vec![2], Some(2))]]);
    assert_eq!(cores("0-7").len(), 6);
}

#[test]
fn a_device_is_read_once_wherever_the_target_is() {
    let root = Script::root("soc").build();
    assert_eq!(descriptors(&root, "mrvl_ddr_pmu::ddr_ddr_reads,amdgpu_0/event=7/", on("4-7")), [1, 1]);
    assert_eq!(descriptors(&root, "amdgpu_0/event=7/", Target::AllCpus), [1]);
    // Counting is what the user asked for, and it takes one open.
    assert_eq!(descriptors(&root, "ali_drw::hif_rd", Target::ThisThread), [1]);
    assert_eq!(root.side_effects(), ["ali_drw reset"]);
}

#[test]
fn a_group_is_opened_on_every_core_type() {
    let root = Script::root("hybrid").build();
    assert_eq!(descriptors(&root, "{cycles,msr/tsc/}", Target::ThisThread), [2, 2]);
    assert_eq!(descriptors(&root, "{cycles,msr/tsc/}", Target::AllCpus), [8, 8]);
    assert_eq!(descriptors(&root, "{cycles,cpu_core/slots/,faults}", Target::AllCpus), [8, 4, 8]);
    assert_eq!(descriptors(&root, "cycles/cpu=3-4/", Target::ThisThread), [2]);

    let readings = read(&root, "{cycles,topdown-heavy-ops},instructions,cpu_atom/instructions/", Target::ThisThread);
    let limits: Vec<_> = readings.iter().map(|reading| reading.only_on().map(ToString::to_string)).collect();
    assert_eq!(limits, [None, Some("0-3".to_owned()), None, Some("4-7".to_owned())]);
    assert_eq!(readings[0].pmus(), ["cpu_atom", "cpu_core"]);
    // Only counts that cover the same cores make a ratio.
    assert!(readings.ratios().iter().map(|ratio| ratio.numerator.as_str()).eq(["instructions"]));
}

#[test]
fn a_threads_own_events_share_a_group_if_they_run_together() {
    let size_of_last_group = |names: &str| {
        let root = Script::root("server").build();
        read(&root, names, Target::ThisThread);
        root.asked.lock().unwrap().last().unwrap().0.len()
    };
    assert_eq!(size_of_last_group("cycles,faults,{instructions,branches},task-clock"), 3);
    assert_eq!(size_of_last_group("cycles,topdown-retiring"), 3);
    assert_eq!(size_of_last_group(&["branches"; 12].join(",")), 1);
    assert_eq!(size_of_last_group("instructions,cycles:D"), 1);
}

#[test]
fn a_part_has_the_events_that_are_counted_on_its_cpus() {
    let root = Script::root("hybrid").build();
    let builder = Counters::builder().event("cycles,cpu_atom/instructions/").target(on("3-4"));
    let mut counters = builder.open_with(&root.prober()).unwrap();
    counters.read().unwrap();
    let counts = |(cpu, readings): (u32, Readings)| (cpu, readings[0].count, readings[1].count, causes(&readings)[1]);
    let each = Some(EACH_COUNT);
    let by_cpu: Vec<_> = counters.by_cpu().unwrap().into_iter().map(counts).collect();
    assert_eq!(by_cpu, [(3, each, None, Some(Cause::OutsideTarget)), (4, each, each, None)]);
}

fn causes(readings: &Readings) -> Vec<Option<Cause>> {
    readings.iter().map(|reading| reading.missing.as_ref()?.cause()).collect()
}

#[test]
fn what_has_no_count_or_no_cpu_is_refused() {
    let zen = Script::root("zen").build();
    let readings = read(&zen, "ibs_op//,cycles:p,cycles:P", Target::ThisThread);
    assert_eq!(causes(&readings), [Some(Cause::NoCounting), None, None]);
    assert!(readings[1].notes[0].contains("without its precise level"));
    assert_eq!(zen.asked.lock().unwrap().last().unwrap().0[0].precise_ip, 0);
    let readings = read(&Script::root("hybrid").build(), "intel_pt//,{cycles,cpu_core/slots/}", on("5"));
    assert_eq!(causes(&readings), [Some(Cause::NoCounting), None, Some(Cause::OutsideTarget)]);
}

#[test]
fn a_precise_event_is_counted_with_the_longest_period_unless_it_names_one() {
    let root = Script::root("server").build();
    for (name, period) in [("cycles", 0), ("cycles:p", 0x7fff_ffff), ("cycles/period=5000/p", 5000)] {
        read(&root, name, Target::ThisThread);
        assert_eq!(root.opened().last().unwrap().sample_period, period, "{name}");
    }
}

#[test]
fn an_event_that_fails_on_one_cpu_is_not_counted_on_the_others() {
    let root = Script { broken_cpu: Some((5, libc::EMFILE)), ..Script::root("hybrid") }.build();
    let readings = read(&root, "{cycles,faults},cpu_core/instructions/", Target::AllCpus);
    assert_eq!(causes(&readings), [Some(Cause::NoDescriptors), Some(Cause::NoDescriptors), None]);
    assert!(readings.iter().map(|reading| reading.raw).eq([0, 0, 4 * EACH_COUNT]));
    let strict = Counters::builder().event("{cycles,faults}").target(Target::AllCpus).open_with(&root.prober());
    assert!(matches!(strict, Err(Error::Unusable { event, .. }) if event == "{cycles,faults}"));
}

#[test]
fn a_count_says_when_kernel_mode_had_to_be_left_out() {
    let readings = read(&Script::user("server", 2).build(), "cycles,cycles:u,task-clock", Target::ThisThread);
    assert!(readings.iter().map(|reading| reading.user_only).eq([true, false, false]));
}

/// The raw and the corrected count on CPU 0, after two intervals.
fn after_two_intervals(machine: &'static str, name: &str) -> (u64, Option<u64>) {
    // In the second the event has a counter for a tenth of the time.
    let setup = Script { totals: &[[0, 0, 0], [100, 10, 10], [1100, 20, 11]], ..Script::root(machine) }.build();
    let mut counters = Counters::builder().event(name).target(on("0")).open_with(&setup.prober()).unwrap();
    for _ in 0..2 {
        counters.start().and_then(|()| counters.stop()).unwrap();
    }
    let reading = &counters.read().unwrap()[0];
    (reading.raw, reading.count)
}

#[test]
fn each_interval_is_corrected_for_its_own_multiplexing() {
    assert_eq!(after_two_intervals("server", "cycles"), (1100, Some(10_100)));
}

#[test]
fn a_level_is_its_last_value() {
    assert_eq!(after_two_intervals("odd", "wide/level/"), (1100, Some(1100)));
}

#[test]
fn shares_that_cannot_add_up_to_slots_say_so() {
    let notes = |machine, names| read(&Script::root(machine).build(), names, Target::AllCpus)[1].notes.concat();
    assert_eq!(notes("server", "slots,topdown-retiring"), "");
    assert!(notes("server", "slots,topdown-retiring:u").contains("multiplexed"));
    assert!(notes("hybrid", "slots,topdown-retiring").contains("every core type"));
    assert_eq!(notes("hybrid", "slots,cpu_core/topdown-retiring/") + &notes("hybrid", "cycles,topdown-retiring"), "");
}
