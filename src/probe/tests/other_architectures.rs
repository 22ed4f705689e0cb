//! The drivers of Arm, Apple, POWER, s390 and RISC-V.

use super::script::Script;
use crate::Status::*;
use crate::tables::revision_without;
use crate::verdict::{Capability, Evidence};
use crate::{Cause, Demand};

#[test]
fn apples_pmu_gets_exclude_guest() {
    assert!(Script::root("apple").build().check("cycles").opened.unwrap().attr.exclude_guest);
}

#[test]
fn each_core_type_has_its_own_verdict() {
    let verdict = Script::root("big-little").build().check_for("l1d_cache_refill", Demand::new().verify(true));
    let parts: Vec<_> = verdict.parts.iter().map(|part| (part.status, part.cause(), part.evidence)).collect();
    assert_eq!(
        parts,
        [(Unsupported, Some(Cause::NotImplemented), Evidence::Inferred), (Sample, None, Evidence::Counted)]
    );
    assert_eq!(verdict.status, Sample);
}

#[test]
fn spe_follows_tasks_although_it_has_a_cpumask() {
    assert_eq!(Script::user("big-little", 2).build().check("arm_spe//").task, Some(true));
}

#[test]
fn risc_v_without_sscofpmf_needs_kernel_mode_for_everything() {
    let at_level = |level| {
        let system_files = &[("proc/cpuinfo", "processor : 0\nisa : rv64imafdc_zicsr\n")];
        Script { system_files, ..Script::user("riscv", level) }.build()
    };
    assert_eq!([3, 2].map(|level| at_level(level).mark("cycles")), [(Denied, Some(Cause::Paranoid), Some(1)); 2]);
    assert_eq!(at_level(1).mark("cycles").0, Count);
    assert!(at_level(1).check("cycles:u").reason.unwrap().message.contains("cannot tell user mode"));
    assert_eq!(at_level(1).mark_for("cycles", Demand::new().sample(true)).1, Some(Cause::NoSampling));
}

#[test]
fn no_setting_is_offered_for_a_generic_event_that_power_or_s390_lacks() {
    for machine in ["power", "s390"] {
        for script in [Script::root(machine), Script::user(machine, 2), Script::user(machine, 3)] {
            let setup = script.build();
            for name in ["ref-cycles", "stalled-cycles-backend"] {
                assert_eq!(setup.mark(name), (Unsupported, Some(Cause::NotImplemented), None), "{machine} {name}");
            }
        }
    }
    assert_eq!(Script::user("s390", 2).build().mark("cycles").0, Count);
}

#[test]
fn thread_imc_needs_a_capability_at_any_level() {
    let name = "thread_imc/event=0x10/";
    let remedy = Script::user("power", -1).build().check(name).remedy.unwrap();
    assert_eq!((remedy.capability, remedy.paranoid), (Some(Capability::Perfmon), None));
    let with_perfmon = Script::user("power", 2).host(|host| host.cap_perfmon = true).build();
    assert_eq!((with_perfmon.mark(name).0, with_perfmon.check(name).cpu_wide), (Count, Some(false)));
    assert_eq!(with_perfmon.mark_for(name, Demand::new().system_wide(true)).1, Some(Cause::Rejected));
}

#[test]
fn the_hypervisors_refusal_is_told_from_the_kernels() {
    for name in ["hv_24x7/domain=2,offset=8/", "hv_gpci/request=0x10/"] {
        assert_eq!(Script::root("power").build().mark(name), (Denied, Some(Cause::Hypervisor), None));
        let remedy = Script::user("power", 2).build().check(name).remedy.unwrap();
        assert!(remedy.paranoid == Some(0) && remedy.message.contains("Information Collection"), "{remedy:?}");
    }
}

#[test]
fn a_risc_v_event_that_gets_no_counter_is_not_implemented() {
    let system_files = &[("proc/cpuinfo", "processor : 0\nisa : rv64imafdc_zicsr_sscofpmf\n")];
    let setup = Script { system_files, ..Script::user("riscv", 2) }.build();
    assert_eq!(["r100", "fw_set_timer"].map(|name| setup.mark(name).0), [Sample; 2]);
    for demand in [Demand::new(), Demand::new().verify(true)] {
        assert_eq!(setup.mark_for("r200", demand), (Unsupported, Some(Cause::NotImplemented), None));
    }
}

#[test]
fn ibm_zs_basic_counters_take_user_mode_alone() {
    let user = Script::user("s390", 2).build();
    assert_eq!((user.mark("cpum_cf/cpu_cycles/").0, user.check("cpum_cf/event=33/").kernel), (Count, Some(false)));
    for name in ["cpum_cf/event=2/", "r0"] {
        assert_eq!(user.mark(name), (Denied, Some(Cause::Paranoid), Some(1)), "{name}");
    }
    let kernel_only = Script::root("s390").build().check("cpum_cf/cpu_cycles/k");
    assert!(kernel_only.reason.unwrap().message.contains("never kernel mode alone"));
    let elsewhere = Script::root("apple").build().check("cycles:kG");
    assert!(!elsewhere.reason.unwrap().message.contains("never kernel mode alone"));
}

#[test]
fn ibm_zs_diagnostic_counter_sets_come_only_in_raw_samples() {
    let setup = Script::root("s390").build();
    let verdict = setup.check("cpum_cf_diag/cf_diag/");
    assert_eq!((verdict.status, verdict.opened.unwrap().attr.sample_type & 1 << 10), (Sample, 1 << 10));
    assert_eq!(setup.mark_for("cpum_cf_diag/cf_diag/", Demand::new().counting()).1, Some(Cause::NoCounting));
    assert_eq!(Script::user("s390", 2).build().mark("cpum_cf_diag/cf_diag/"), (Denied, Some(Cause::Paranoid), Some(1)));
}

#[test]
fn power9s_blacklist_goes_by_the_revision() {
    let blacklisted = |id| [0x100f4, 0x1c058].map(|config| revision_without(id, config).is_some());
    // Revisions 2.1, 2.2 and 2.3 of the scale-out chip, and 2.2 of the scale-up one, which has no list.
    let expected = [[true, false], [false, true], [false, false], [false, false]];
    assert_eq!(["0x004e1201", "0x004e0202", "0x004e1203", "0x004e2202"].map(blacklisted), expected);
}

#[test]
fn a_gpu_is_woken_only_for_an_event_that_is_named() {
    let setup = Script::root("soc").build();
    setup.prober().diagnose();
    assert!(!setup.side_effects().contains(&"xe woke the GPU"));
    assert_eq!(setup.check("gt-c6-residency").evidence, Evidence::Opened);
    assert!(setup.side_effects().contains(&"xe woke the GPU"));
}

#[test]
fn a_question_whose_answers_the_core_lacks_is_not_blamed_on_its_words() {
    let setup = Script::root("big-little").build();
    assert!(!setup.catalog.find("itlb walks", 10).unwrap().results.is_empty());
    let findings = setup.prober().find("itlb walks", 10).unwrap();
    assert_eq!((findings.results.len(), findings.unmeasurable.as_deref()), (0, Some("itlb walks")));
}

#[test]
fn a_metric_that_one_core_type_lacks_is_refused_for_that_one() {
    let setup = Script::root("hybrid").build();
    let refusal = crate::Counters::builder().metric("gflops").open_with(&setup.prober()).unwrap_err();
    assert!(matches!(&refusal, crate::Error::Unusable { event, .. } if event == "gflops on cpu_atom"), "{refusal}");
}
