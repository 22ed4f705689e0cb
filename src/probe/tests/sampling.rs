//! Sample features, sample rates, and the plans that profilers get.

use perf_event_open_sys::bindings::{PERF_SAMPLE_ADDR, PERF_SAMPLE_DATA_SRC, PERF_SAMPLE_WEIGHT};

use super::script::{Script, Setup};
use crate::SampleFeature::{self, *};
use crate::{Cause, Demand, Error, FleetCheck, Plan, PlanOptions, Snapshot, Status, Target};

const ABOUT_DATA: [SampleFeature; 4] = [Address, PhysicalAddress, DataSource, Weight];

/// Those of `ABOUT_DATA` that the event's samples are said to carry.
fn data_of(setup: &Setup, name: &str) -> Vec<SampleFeature> {
    let is_carried = |&feature: &SampleFeature| {
        let verdict = setup.check_for(name, Demand::new().with([feature]));
        assert!(verdict.is_usable() || verdict.reason.as_ref().unwrap().feature == Some(feature), "{name}: {verdict}");
        verdict.is_usable()
    };
    ABOUT_DATA.into_iter().filter(is_carried).collect()
}

#[test]
fn only_events_that_record_data_are_said_to() {
    let addresses: &[_] = &ABOUT_DATA[..2];
    type Expected<'a> = &'a [(&'a str, &'a [SampleFeature])];
    let cases: [(&str, Expected<'_>); 4] = [
        (
            "server",
            &[
                ("cycles", &[]),
                ("cycles:ppp", &[]),
                ("l2_rqsts.miss", &[]),
                ("cpu/mem-loads/", &ABOUT_DATA),
                ("cpu/mem-stores/", &ABOUT_DATA),
                ("mem_trans_retired.load_latency_gt_128", &ABOUT_DATA),
                ("mem_load_retired.l3_miss", addresses),
                ("L1-dcache-loads", addresses),
                ("cpu-clock", &[]),
                ("minor-faults", addresses),
                ("sched:sched_switch", &[]),
            ],
        ),
        ("hybrid", &[("cpu_atom/mem-loads/", &ABOUT_DATA), ("cpu_atom/event=0xcd,umask=1/", &[]), ("intel_pt//", &[])]),
        ("zen", &[("ibs_op//", &ABOUT_DATA), ("cycles", &ABOUT_DATA), ("ibs_fetch//", &[]), ("instructions", &[])]),
        ("big-little", &[("cycles", &[]), ("arm_spe_0//", &ABOUT_DATA)]),
    ];
    for (machine, events) in cases {
        let root = Script::root(machine).build();
        for (name, expected) in events {
            assert_eq!(data_of(&root, name), *expected, "{name} on {machine}");
        }
    }
    let old_driver = Script::root("zen").kernel("5.15.0").build();
    assert_eq!(old_driver.mark_for("ibs_op//", Demand::new().with([Address])).1, Some(Cause::OldKernel));
}

#[test]
fn the_attr_is_one_that_delivers() {
    let root = Script::root("server").build();
    let demand = Demand::new().with([Address, DataSource, Weight]);
    let loads = root.check_for("cpu/mem-loads/", demand).opened.unwrap();
    let wanted = u64::from(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT);
    assert_eq!((loads.attr.sample_type & wanted, loads.attr.precise_ip), (wanted, 1));
    assert_eq!(loads.leader.unwrap().config, 0x8203);
    let misses = root.check_for("mem_load_retired.l3_miss", Demand::new().with([Address]));
    assert_eq!(misses.opened.unwrap().attr.precise_ip, 1);

    // The helper leads, and it is the loads that are sampled.
    let group = root.check_for("{cpu/mem-loads-aux/,cpu/mem-loads/,cycles}", demand);
    assert!(group.parts.iter().map(|part| part.opened.unwrap().attr.sample_period != 0).eq([false, true, false]));
}

#[test]
fn a_refusal_names_the_feature_its_cause_and_its_fix() {
    let blamed = |setup: &Setup, name, features: &[SampleFeature]| {
        let verdict = setup.check_for(name, Demand::new().with(features.iter().copied()));
        let reason = verdict.reason.as_ref().unwrap();
        assert!(reason.feature.is_none_or(|feature| reason.message.contains(feature.name())), "{verdict}");
        (reason.feature, reason.code, verdict.remedy.map(|remedy| remedy.message).unwrap_or_default())
    };
    let user = Script::user("server", 2).build();
    let (feature, cause, fix) = blamed(&user, "cpu/mem-loads/", &[CallChain, PhysicalAddress, Weight]);
    assert_eq!((feature, cause), (Some(PhysicalAddress), Cause::Paranoid));
    assert!(fix.starts_with("lower perf_event_paranoid to 1"), "{fix}");
    assert_eq!(
        blamed(&user, "cycles", &[CallChain, Weight]),
        (Some(Weight), Cause::SampleFeature, "sample `mem-loads`".to_owned())
    );
    assert_eq!(blamed(&user, "cpu-clock", &[BranchStack]).2, "sample `cycles`");
    assert_eq!(blamed(&user, "{cycles,instructions}", &[Address]).0, Some(Address));
    assert_eq!(blamed(&user, "msr/tsc/", &[CallChain]).0, None, "it cannot be sampled at all");
    assert_eq!(blamed(&user, "context-switches", &[CallChain]).0, None, "it is denied without the feature too");

    let no_pebs = Script { has_pebs: false, ..Script::root("server") }.build();
    assert_eq!(blamed(&no_pebs, "mem_load_retired.l3_miss", &[CallChain, Address]).0, Some(Address));
    let no_lbr = Script { without: &["cpu/caps/branches"], ..Script::root("server") }.build();
    assert_eq!(blamed(&no_lbr, "cycles", &[BranchStack]), (Some(BranchStack), Cause::SampleFeature, String::new()));
    // An address takes IBS, which records no branches.
    let zen = Script::root("zen").build();
    assert!(zen.check_for("cycles", Demand::new().with([BranchStack])).is_usable());
    assert_eq!(blamed(&zen, "cycles", &[BranchStack, Address]).0, Some(BranchStack));
}

#[test]
fn a_snapshot_says_no_where_that_is_certain_and_never_yes() {
    for (script, expected) in [
        (Script::user("server", 2), ["unprobed", "unsupported", "denied", "unprobed", "unsupported"]),
        (
            Script { has_pebs: false, ..Script::root("server") },
            ["unprobed", "unsupported", "unsupported", "unsupported", "unsupported"],
        ),
    ] {
        let snapshot = Snapshot::take_with(&script.build().prober()).unwrap();
        let catalog = snapshot.clone().into_catalog().unwrap();
        let questions = [
            ("cycles", CallChain),
            ("cycles", Address),
            ("mem_load_retired.l3_miss", PhysicalAddress),
            ("mem_load_retired.l3_miss", Address),
            ("cpu-clock", BranchStack),
        ];
        for ((name, feature), expected) in questions.into_iter().zip(expected) {
            let demand = Demand::new().with([feature]);
            let alone = crate::Prober::new(&catalog).check(&catalog.resolve(name).unwrap(), &demand);
            let mut fleet = FleetCheck::new([name], demand);
            fleet.add("scripted", snapshot.clone()).unwrap();
            let in_fleet = fleet.finish().remove(0).findings.remove(0).verdict.unwrap();
            assert_eq!(
                [alone.status, in_fleet.status].map(|status| status.to_string()),
                [expected; 2],
                "{name}: {alone}"
            );
        }
    }
}

fn plan(setup: &Setup, names: &str, options: &PlanOptions) -> Result<Plan, Error> {
    setup.prober().plan(&[setup.catalog.resolve(names).unwrap()], options)
}

#[test]
fn an_inherited_sampler_is_on_each_cpu_with_its_own_core_type() {
    let root = Script::root("hybrid").build();
    let sampling = PlanOptions::new().demand(Demand::new().frequency(99));
    let places = |options: &PlanOptions| -> Vec<_> {
        let descriptors = plan(&root, "cycles", options).unwrap().descriptors;
        let mut places: Vec<_> =
            descriptors.iter().map(|planned| (planned.pid, planned.cpu, planned.attr.inherit)).collect();
        places.sort_unstable();
        places
    };
    assert_eq!(places(&sampling), [(0, -1, false); 2]);
    assert_eq!(places(&PlanOptions::new().inherit(true)), [(0, -1, true); 2], "counting needs no buffer");
    assert_eq!(places(&sampling.clone().inherit(true)), Vec::from_iter((0..8).map(|cpu| (0, cpu, true))));
    let everywhere = sampling.inherit(true).target(Target::AllCpus);
    assert_eq!(places(&everywhere), Vec::from_iter((0..8).map(|cpu| (-1, cpu, false))));

    let event = root.catalog.resolve("cycles").unwrap();
    for planned in plan(&root, "cycles", &everywhere).unwrap().descriptors {
        let on_cpu = event.encodings.iter().find(|on| on.cpus.as_ref().unwrap().contains(planned.cpu as u32));
        assert_eq!((planned.attr.config, planned.attr.frequency()), (on_cpu.unwrap().attr.config, Some(99)));
    }
}

#[test]
fn a_plan_has_the_leaders_that_the_driver_demands() {
    let outline = |plan: Plan| -> Vec<_> {
        let descriptors = plan.descriptors.into_iter();
        descriptors.map(|one| (one.attr.config, one.attr.period(), one.leader, one.attr.disabled, one.serves)).collect()
    };
    let hybrid = Script::root("hybrid").build();
    let loads = plan(&hybrid, "mem-loads", &PlanOptions::new().demand(Demand::new().period(5003).with([DataSource])));
    let expected = [
        (0x5d0, Some(5003), None, true, vec![0]),
        (0x8203, None, None, true, vec![]),
        (0x1cd, Some(5003), Some(1), false, vec![0]),
    ];
    assert_eq!(outline(loads.unwrap()), expected);

    let server = Script::root("server").build();
    let mixed = plan(&server, "cpu/cpu-cycles,period=7001/,topdown-retiring,topdown-be-bound", &PlanOptions::new());
    let expected = [
        (0x3c, Some(7001), None, true, vec![0]),
        (0x400, None, None, true, vec![]),
        (0x8000, None, Some(1), false, vec![1]),
        (0x8300, None, Some(1), false, vec![2]),
    ];
    assert_eq!(outline(mixed.unwrap()), expected);
}

#[test]
fn only_a_lenient_plan_leaves_an_event_out() {
    let root = Script::root("server").build();
    let options = PlanOptions::new().demand(Demand::new().sample(true));
    let events = ["cycles", "msr/tsc/,faults"].map(|name| root.catalog.resolve(name).unwrap());
    let refusal = root.prober().plan(&events, &options).unwrap_err();
    assert!(matches!(&refusal, Error::Unusable { event, .. } if event == "msr/tsc/"), "{refusal}");

    let plan = root.prober().plan(&events, &options.lenient(true)).unwrap();
    let outline = plan.events.iter().map(|planned| (planned.given_at, planned.missing.as_ref().map(|why| why.status)));
    assert!(outline.eq([(0, None), (1, Some(Status::Unsupported)), (1, None)]));
    assert!(plan.descriptors.iter().map(|planned| &planned.serves[..]).eq([[0], [2]]));
}
