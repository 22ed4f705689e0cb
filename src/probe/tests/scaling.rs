//! Ten times the names take at most twelve times the opens.

use super::script::{Script, Setup};
use crate::{Catalog, Demand, Machine, PlanOptions, Prober, Resolved, Tables};

/// How many events `work` has the kernel open, for the names that `name_of` gives the numbers below `count`.
fn opens(count: usize, name_of: fn(usize) -> String, work: fn(&Setup, &[Resolved])) -> usize {
    let root = Script::root("server").build();
    let events: Vec<_> = (0..count).map(|number| root.catalog.resolve(&name_of(number)).unwrap()).collect();
    work(&root, &events);
    root.asked.lock().unwrap().iter().map(|(group, _)| group.len()).sum()
}

#[track_caller]
fn assert_linear(name_of: fn(usize) -> String, work: fn(&Setup, &[Resolved])) {
    let [few, many] = [40, 400].map(|count| opens(count, name_of, work));
    assert!(few >= 40 && many <= 12 * few, "{}: {few} opens for 40 names, and {many} for 400", name_of(1));
}

const KINDS: [fn(usize) -> String; 8] = [
    |_| "branches".to_owned(),
    |_| "task-clock".to_owned(),
    |_| "topdown-retiring".to_owned(),
    |number| format!("r{:x}", 0x1024 + (number << 24 & 0xff00_0000) + (number >> 8 << 8)),
    |number| format!("cpu/event=0x2a,umask=1,offcore_rsp={}/", number + 1),
    |number| format!("{{branches,cpu/event=0x24,umask={}/}}", number % 256),
    |number| ["power/energy-pkg/", "uncore_imc_0/event=1/"][number % 2].to_owned(),
    |number| ["cycles", "page-faults", "msr/tsc/", "branches"][number % 4].to_owned(),
];

#[test]
fn fit_opens_in_proportion_to_the_names() {
    for name_of in KINDS {
        assert_linear(name_of, |root, events| assert!(root.prober().fit(events).left_out.is_empty()));
    }
}

#[test]
fn a_plan_opens_in_proportion_to_the_names() {
    for name_of in KINDS {
        assert_linear(name_of, |root, events| drop(root.prober().plan(events, &PlanOptions::new()).unwrap()));
    }
}

#[test]
fn the_member_that_stops_a_long_group_is_found_by_halving() {
    let root = Script::root("server").host(|host| host.nmi_watchdog = Some(true)).build();
    let members = [vec!["page-faults"; 400], vec!["branches"; 8], vec!["cycles"]].concat();
    let verdict = root.check_for(&format!("{{{}}}", members.join(",")), Demand::new());
    assert_eq!(verdict.reason.unwrap().member, Some(408));
    let trials = root.asked.lock().unwrap().iter().filter(|(group, _)| group.len() > 1).count();
    assert!(trials <= 11, "{trials}");
}

#[test]
fn events_with_one_value_for_an_extra_register_still_share_it() {
    let catalog = Catalog::new(Machine::builder().cpu("skylakex").build().unwrap(), Tables::built_in()).unwrap();
    let offcore = |value| catalog.resolve(&format!("cpu/event=0xb7,umask=1,offcore_rsp={value}/")).unwrap();
    let events = [1, 2, 3, 4, 1, 4].map(offcore);
    let sizes: Vec<_> = Prober::new(&catalog).fit(&events).groups.iter().map(|group| group.members().len()).collect();
    assert_eq!(sizes, [3, 3]);
}
