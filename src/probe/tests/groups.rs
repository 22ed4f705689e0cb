//! Groups, as `check` and `fit` see them.

use super::script::Script;
use crate::Status::*;
use crate::{Catalog, Cause, Demand, Machine, Prober, Resolved, Tables};

#[test]
fn a_group_that_opens_and_never_runs_fails() {
    let group = |size| format!("{{{}}}", vec!["armv8_cortex_a76::inst_retired"; size].join(","));
    let root = Script::root("big-little").build();
    assert_eq!(root.mark(&group(6)).0, Sample);
    let reason = root.check(&group(9)).reason.unwrap();
    assert_eq!((reason.code, reason.member), (Cause::Group, Some(6)));
}

#[test]
fn the_watchdog_takes_a_counter() {
    let root = Script::root("zen").host(|host| host.nmi_watchdog = Some(true)).build();
    let verdict = root.check(&format!("{{{}}}", ["ex_ret_brn"; 6].join(",")));
    assert_eq!(
        (verdict.status, verdict.remedy.unwrap().commands[0].as_str()),
        (Busy, "sysctl -w kernel.nmi_watchdog=0")
    );
    assert_eq!(root.prober().diagnose().counters[0].free, Some(5));
    assert_eq!(root.fitted(&["ex_ret_brn"; 11]).len(), 3);
}

#[test]
fn events_that_take_no_counter_are_fitted_in_few_trials() {
    let root = Script::root("server").build();
    let groups = root.fitted(&[["cycles"].as_slice(), &["faults"; 300]].concat());
    assert!(groups.len() == 1 && groups[0].matches("page-faults").count() == 300);
    // One trial for each event would open 45,000.
    assert!(root.opened().len() < 3_000, "{}", root.opened().len());
}

#[test]
fn a_group_that_was_too_long_is_not_tried_again() {
    let root = Script { longest_group: 20, ..Script::root("server") }.build();
    assert_eq!(root.fitted(&["faults"; 100]).len(), 5);
    let too_long = root.asked.lock().unwrap().iter().filter(|(group, _)| group.len() > 20).count();
    assert!(too_long <= 5, "{too_long}");
}

#[test]
fn top_down_events_get_slots_to_lead_them() {
    let root = Script::root("server").build();
    let verdict = root.check("topdown-retiring:kD");
    let (attr, leader) = (verdict.opened.unwrap().attr, verdict.opened.unwrap().leader.unwrap());
    assert_eq!((verdict.status, leader.config, leader.exclude_user), (Count, 0x400, true));
    assert_eq!((leader.pinned, attr.pinned), (true, false));
    for group in ["{topdown-retiring,topdown-be-bound}", "{topdown-retiring,slots}", "{slots,topdown-retiring}:D"] {
        assert_eq!(root.mark(group), (Count, None, None), "{group}");
    }
    assert_eq!(root.mark_for("{cycles,topdown-retiring}", Demand::new().sample(true)).0, Sample);
    assert_eq!(root.fitted(&["cycles", "topdown-be-bound"]), ["{cpu::slots,cpu::topdown-be-bound,perf::cycles}"]);
}

#[test]
fn top_down_events_cannot_sample_or_differ_in_their_modes() {
    let root = Script::root("server").build();
    for name in ["topdown-retiring", "{slots,topdown-retiring}"] {
        assert_eq!(root.mark_for(name, Demand::new().sample(true)).1, Some(Cause::NoSampling), "{name}");
    }
    let reason = root.check("{slots,topdown-retiring:u}").reason.unwrap();
    assert_eq!((reason.code, reason.member), (Cause::Group, Some(1)));
    assert_eq!(root.fitted(&["topdown-retiring:u", "topdown-be-bound:k"]).len(), 2);
}

#[test]
fn a_hybrid_group_runs_on_each_core_type_or_fails() {
    let root = Script::root("hybrid").build();
    assert_eq!(root.mark("{cycles,instructions}").0, Sample);
    let reason = root.check("{faults,cpu_core/cycles/,cpu_atom/instructions/}").reason.unwrap();
    assert_eq!((reason.code, reason.member), (Cause::Group, Some(2)));
    // The efficient cores have six counters, and the others eight.
    let seven = |name| format!("{{{}}}", [name; 7].join(","));
    assert_eq!(root.mark(&seven("cpu_core/branches/")).0, Sample);
    let reason = root.check(&seven("branches")).reason.unwrap();
    assert!(reason.member == Some(6) && reason.message.starts_with("on `cpu_atom`"), "{reason:?}");

    let mut groups = root.fitted(&["cycles", "faults"]);
    groups.sort();
    assert_eq!(groups, ["{cpu_atom::cycles}", "{cpu_core::cycles}", "{perf::page-faults}"]);
}

#[test]
fn a_core_type_outside_the_cpuset_is_not_called_busy() {
    let confined = Script { first_forbidden_cpu: 4, ..Script::root("hybrid") }.build();
    assert_eq!(confined.mark("{cycles,instructions}").0, Sample);
    assert_eq!(confined.mark("{cpu_atom/cycles/,faults}").1, Some(Cause::OutsideTarget));
    assert_eq!(confined.mark_for("cpu_atom/cycles/", Demand::new().verify(true)).1, Some(Cause::OutsideTarget));
    assert_eq!(confined.fitted(&["cycles"]), ["{cpu_core::cycles}"]);
}

#[test]
fn a_group_can_use_only_one_instance_of_a_family() {
    let root = Script::root("server").build();
    assert_eq!(root.mark("{uncore_imc/event=1/,uncore_imc_2/event=2/,msr/tsc/}").0, Count);
    assert_eq!(root.mark("{uncore_imc_1/event=1/,uncore_imc_2/event=2/}").1, Some(Cause::Group));
}

#[test]
fn on_intel_the_watchdog_stands_only_in_the_way_of_cycles() {
    let root = Script::root("server").host(|host| host.nmi_watchdog = Some(true)).build();
    let eight = ["branches"; 8].join(",");
    assert_eq!(root.mark(&format!("{{{eight}}}")).0, Sample);
    let verdict = root.check(&format!("{{cycles,{eight}}}"));
    assert!(verdict.to_string().starts_with("busy: the group never runs") && verdict.to_string().contains("watchdog"));
}

#[test]
fn a_group_that_a_caller_has_emptied_is_not_usable() {
    let root = Script::root("server").build();
    let mut without_members = root.catalog.resolve("{cycles,faults}").unwrap();
    let mut without_encodings = without_members.clone();
    without_members.take_members();
    without_encodings.shape.members_mut().unwrap()[1].encodings.clear();
    for event in [without_members, without_encodings, Resolved::default()] {
        assert_eq!(root.prober().check(&event, &Demand::new()).status, Unprobed);
        let fit = root.prober().fit(&[event]);
        assert_eq!((fit.groups.len(), fit.left_out.len()), (0, 1));
    }
}

#[test]
fn a_plan_from_the_tables_leaves_out_what_the_driver_lacks() {
    for (cpu, lacking) in [("amdzen4", "LLC-load-misses"), ("alderlake", "node-prefetches")] {
        let catalog = Catalog::new(Machine::builder().cpu(cpu).build().unwrap(), Tables::built_in()).unwrap();
        let events = [lacking, "L1-dcache-loads"].map(|name| catalog.resolve(name).unwrap());
        let fit = Prober::new(&catalog).fit(&events);
        assert!(fit.planned && fit.groups.iter().map(|group| &group.name).eq(["{perf::L1-dcache-loads}"]), "{cpu}");
        assert_eq!(fit.left_out[0].probe.cause(), Some(Cause::NotImplemented));
    }
}

#[test]
fn fit_prints_what_it_ran() {
    let root = Script::root("server").build();
    let fit = root.prober().fit(&[root.catalog.resolve("cpu/mem-loads,period=1000/").unwrap()]);
    assert_eq!(fit.groups[0].members()[0].name, "cpu::mem-loads-aux");
    assert!(fit.groups[0].to_perf().ends_with("/p}"), "{}", fit.groups[0].to_perf());
}
