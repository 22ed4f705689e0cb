//! Single events on x86.

use super::script::Script;
use crate::Status::*;
use crate::verdict::Outcome;
use crate::{Cause, Demand};

#[test]
fn an_uncore_event_counts_on_a_cpu_of_its_mask() {
    let verdict = Script::root("server").build().check("uncore_imc::cas_count_read");
    assert_eq!((verdict.status, verdict.task, verdict.cpu_wide), (Count, Some(false), Some(true)));
    assert_eq!(verdict.opened.unwrap().cpu, Some(2));
}

#[test]
fn an_offline_cpu_of_the_mask_is_passed_over() {
    let with_online = |cpus: &str| Script::root("server").host(|host| host.online_cpus = cpus.parse().unwrap()).build();
    assert_eq!(with_online("0-1,6").check("power::energy-pkg").opened.unwrap().cpu, Some(6));
    assert_eq!(with_online("0-1").mark("power::energy-pkg"), (Unsupported, Some(Cause::Offline), None));
}

#[test]
fn energy_that_is_not_measured_is_neither_denied_nor_a_mistake_in_the_name() {
    for script in [Script::root("server"), Script::user("server", 2)] {
        assert_eq!(script.build().mark("power/energy-gpu/"), (Unsupported, Some(Cause::NotImplemented), None));
    }
}

#[test]
fn a_generic_event_that_makes_no_sense_is_not_denied() {
    assert_eq!(Script::user("server", 2).build().mark("iTLB-stores"), (Unsupported, Some(Cause::NotImplemented), None));
}

#[test]
fn the_highest_precise_level_is_found_and_never_given_up() {
    let root = Script::root("skylake").build();
    assert_eq!(["cycles", "cycles,faults"].map(|name| root.check(name).max_precise), [Some(2), None]);
    assert_eq!(root.check("cycles:P").opened.unwrap().attr.precise_ip, 2);
    let verdict = root.check_for("cycles", Demand::new().precise(3));
    assert_eq!((verdict.cause(), verdict.max_precise, verdict.opened), (Some(Cause::Precise), Some(2), None));
}

#[test]
fn a_pmu_that_raises_no_interrupts_cannot_sample() {
    let silent = Script { delivers_samples: false, ..Script::root("skylake") }.build();
    assert_eq!(silent.mark_for("cycles", Demand::new().sample(true)).0, Sample);
    assert_eq!(silent.mark_for("cycles", Demand::new().sample(true).verify(true)).1, Some(Cause::NoSampling));
}

#[test]
fn bits_that_the_driver_would_drop_and_other_cpus_events_are_never_opened() {
    let root = Script::root("skylake").build();
    assert_eq!(root.mark("frontend_retired.dsb_miss").1, Some(Cause::NotImplemented));
    assert_eq!(root.mark("skl::OFFCORE_RESPONSE_0:DMND_DATA_RD").1, Some(Cause::NotImplemented));
    assert_eq!(root.mark("spr::INST_RETIRED:ANY_P").1, Some(Cause::OtherCpu));
    assert_eq!(root.opened(), []);
}

#[test]
fn padded_aliases_resolve_on_both_core_types_with_no_warning() {
    let root = Script::root("hybrid").build();
    let configs =
        |name| root.catalog.resolve(name).unwrap().encodings.iter().map(|on| on.attr.config).collect::<Vec<_>>();
    assert_eq!([configs("topdown-retiring"), configs("mem-loads")], [[0xc2, 0x8000], [0x5d0, 0x1cd]]);
    assert_eq!(root.catalog.warnings(), []);
}

#[test]
fn loads_are_sampled_precisely_and_after_their_helper() {
    let root = Script::root("hybrid").build();
    let sampled = |name| {
        let opened = root.check_for(name, Demand::new().sample(true)).opened.unwrap();
        (opened.attr.precise_ip, opened.leader.map(|leader| leader.config))
    };
    assert_eq!(sampled("cpu_core/mem-loads/"), (1, Some(0x8203)));
    assert_eq!(sampled("cpu_core/event=0xcd,umask=1,ldlat=64/pp"), (2, Some(0x8203)));
    assert_eq!([sampled("cpu_atom/mem-loads/"), sampled("cpu_core/mem-stores/")], [(1, None); 2]);
    assert_eq!(sampled("cpu_core/cycles/"), (0, None));
    assert!(root.check("cpu_core/mem-loads/").notes[0].contains("sampled precisely"));
}

#[test]
fn a_trace_is_verified_with_a_buffer() {
    for (delivers_samples, outcome) in [(true, Outcome::Counted), (false, Outcome::Zero)] {
        let root = Script { delivers_samples, ..Script::root("hybrid") }.build();
        for name in ["intel_pt//u", "intel_bts//u"] {
            let verdict = root.check_for(name, Demand::new().verify(true));
            assert_eq!((verdict.status, verdict.verified.unwrap().outcome), (Sample, outcome));
        }
        assert_eq!(root.mark("{cycles,intel_pt//u}").0, Sample);
    }
}

#[test]
fn ibs_filters_in_software_where_it_can() {
    let user = Script::user("zen", 2).build();
    for name in ["ibs_op//", "ibs_fetch//u", "cycles:p", "cycles:pu"] {
        let attr = user.check(name).opened.unwrap().attr;
        assert!(attr.exclude_kernel && attr.config2 == 1 && attr.sample_period >= 0x90, "{name}");
    }
    let root = Script::root("zen").build();
    assert_eq!(["ibs_op//", "ibs_op//k"].map(|name| root.check(name).opened.unwrap().attr.config2), [0, 1]);
    assert_eq!(root.mark("instructions:p").1, Some(Cause::Precise));
}

#[test]
fn older_ibs_drivers_need_more_privilege() {
    let on = |release| Script { without: &["ibs_op/format/swfilt"], ..Script::user("zen", 2).kernel(release) }.build();
    assert_eq!(on("6.12.0").mark("ibs_op//"), (Denied, Some(Cause::Paranoid), Some(1)));
    assert_eq!(on("6.1.0").mark("ibs_op//"), (Denied, Some(Cause::Paranoid), Some(0)));
    assert_eq!(Script::root("zen").kernel("6.12.0").build().mark("instructions:p").1, Some(Cause::Precise));
    assert_eq!(on("6.12.0").mark("ibs_op//u"), (Unsupported, Some(Cause::OldKernel), None));
}

#[test]
fn guests_are_left_out_only_where_they_own_the_pmu() {
    let beside_guest = Script { has_mediated_guest: true, ..Script::user("server", 2) }.build();
    let verdict = beside_guest.check("cycles");
    assert!(verdict.opened.unwrap().attr.exclude_guest && verdict.notes[0].contains("exclude_guest"));
    assert!(beside_guest.check("topdown-retiring").opened.unwrap().leader.unwrap().exclude_guest);
    assert_eq!(beside_guest.mark_for("cycles", Demand::new().system_wide(true)).2, Some(0));
    assert_eq!(beside_guest.mark("cycles:G").0, Unsupported);
    assert!(!Script::root("server").build().check("cycles").opened.unwrap().attr.exclude_guest);
}

#[test]
fn a_tracepoint_given_by_number_is_judged_as_by_name() {
    let user = Script::user("server", 2).build();
    assert_eq!([user.mark("2:3").0, user.mark("2:3:u").0], [Sample; 2]);
    assert_eq!(user.mark("2:1"), (Denied, Some(Cause::KernelOnly), Some(1)));
}

#[test]
fn without_tracefs_the_kernel_tells_a_system_calls_tracepoint_from_the_rest() {
    let user = Script { has_tracefs: false, ..Script::user("server", 2) }.build();
    assert_eq!((user.mark("2:3").0, user.check("2:3").kernel), (Sample, Some(false)));
    assert_eq!(user.mark("2:1"), (Denied, Some(Cause::Paranoid), Some(1)));
    assert!(user.check("2:1:u").notes[0].contains("which tracepoint"));
}

#[test]
fn kernel_mode_is_not_given_up_when_it_is_asked_for() {
    let (user, in_kernel) = (Script::user("server", 2).build(), Demand::new().kernel(true));
    assert_eq!((user.mark("cycles").0, user.check("cycles").kernel), (Sample, Some(false)));
    assert_eq!(user.mark_for("cycles", in_kernel), (Denied, Some(Cause::Paranoid), Some(1)));
    assert_eq!(Script::root("server").build().mark_for("cycles:u", in_kernel).1, Some(Cause::Rejected));
}

#[test]
fn a_period_in_an_alias_reaches_the_attr() {
    let event = Script::root("odd").build().catalog.resolve("wide/timed/").unwrap();
    assert_eq!(event.encodings[0].attr.sample_period, 5000);
}

#[test]
fn without_pebs_load_latency_cannot_be_sampled() {
    let guest = Script { without: &["cpu/events/mem-"], has_pebs: false, ..Script::root("server") }.build();
    assert_eq!(guest.mark("mem_trans_retired.load_latency_gt_4").0, Count);
}

#[test]
fn a_field_that_takes_privilege_is_blamed_for_it() {
    let verdict = Script::user("skylake", 1).build().check("cpu/event=0x3c,any=1/u");
    assert!(verdict.reason.unwrap().message.contains("more than your own"));
}

#[test]
fn an_event_is_sampled_at_the_vendors_period_if_it_suggests_one() {
    let root = Script::root("skylake").build();
    let period_of = |name| root.check_for(name, Demand::new().sample(true)).opened.unwrap().attr.sample_period;
    assert_eq!(["br_misp_retired.all_branches", "rc5"].map(period_of), [400_009, 1_000_003]);
}

#[test]
fn a_list_has_no_one_way_to_open_and_no_one_outcome() {
    let verdict = Script::root("skylake").build().check_for("cycles,faults", Demand::new().verify(true));
    assert_eq!((verdict.opened, verdict.verified), (None, None));
    assert!(
        verdict.parts.len() == 2 && verdict.parts.iter().all(|part| part.opened.is_some() && part.verified.is_some())
    );
}

#[test]
fn only_an_event_that_sysfs_calls_a_snapshot_is_a_level() {
    let catalog = Script::root("odd").build().catalog;
    let is_level = |name| catalog.resolve(name).unwrap().encodings[0].context.is_level;
    assert_eq!(["wide/level/", "wide/timed/"].map(is_level), [true, false]);
}
