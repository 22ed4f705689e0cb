//! What a profiler reads from an attr and from an event.

use lspmu::perf_event_open_sys::bindings::{PERF_TYPE_BREAKPOINT, perf_event_attr};
use lspmu::{Attr, Query};

use crate::support::{Fixture, json, model};

fn attr_of(name: &str) -> Attr {
    Fixture::new("server").catalog().resolve(name).unwrap().encodings[0].attr
}

#[test]
fn the_members_of_a_union_are_told_apart() {
    let rates = |name| (attr_of(name).period(), attr_of(name).frequency());
    assert_eq!(rates("cycles"), (None, None));
    assert_eq!(rates("cycles:period=5000"), (Some(5000), None));
    assert_eq!(rates("cycles:freq=99"), (None, Some(99)));
    let watched = |name| (attr_of(name).bp_addr(), attr_of(name).bp_len());
    assert_eq!(watched("mem:0x1000/8:w"), (Some(0x1000), Some(8)));
    assert_eq!(watched("cpu/mem-loads/"), (None, None));
}

#[test]
fn every_member_reaches_the_struct() {
    let mut attr = attr_of("mem:0x1000/8:w");
    (attr.read_format, attr.branch_sample_type, attr.sample_stack_user) = (1, 2, 8);
    (attr.sample_regs_user, attr.sample_regs_intr) = (3, 4);
    (attr.disabled, attr.inherit, attr.enable_on_exec) = (true, true, true);
    let sys = attr.to_sys().unwrap();
    assert_eq!((sys.type_, sys.size as usize), (PERF_TYPE_BREAKPOINT, size_of::<perf_event_attr>()));
    assert_eq!((sys.bp_addr, sys.bp_len, sys.bp_type), (0x1000, 8, 2));
    assert_eq!((sys.read_format, sys.branch_sample_type, sys.sample_stack_user), (1, 2, 8));
    assert_eq!((sys.sample_regs_user, sys.sample_regs_intr), (3, 4));
    assert_eq!([sys.disabled(), sys.inherit(), sys.enable_on_exec()], [1; 3]);
    assert!(Attr::default().to_sys().is_none(), "it has no type");
}

#[test]
fn a_name_is_its_pmu_base_name_and_unit_mask() {
    let events = model("skylakex").list(&Query::new()).unwrap().events;
    for event in &events {
        let umask = event.umask.as_ref().map(|umask| format!(":{umask}")).unwrap_or_default();
        assert_eq!(event.name, format!("{}::{}{umask}", event.pmu, event.base_name));
        assert!(!event.base_name.contains(':'), "{}", event.name);
    }
    let parts = |name| events.iter().find(|event| event.name == name).map(|e| (&*e.base_name, e.umask.as_deref()));
    assert_eq!(parts("cpu::l2_rqsts:miss"), Some(("l2_rqsts", Some("miss"))));
    assert_eq!(parts("perf::cycles"), Some(("cycles", None)));

    let listed = json(&mut Fixture::new("server").lspmu(&["list", "^cpu::l2_rqsts:miss$"]));
    assert_eq!([&listed["events"][0]["base_name"], &listed["events"][0]["umask"]], ["l2_rqsts", "miss"]);
}
