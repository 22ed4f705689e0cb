//! What is found in sysfs, and what a damaged file costs.

use lspmu::report::PmuKind;
use lspmu::{Catalog, Event, Query};

use crate::support::{Fixture, items, json, model, run, write};

fn events(catalog: &Catalog, pmu: &str) -> Vec<Event> {
    catalog.list(&Query::new().pmu(pmu)).unwrap().events
}

#[test]
fn instances_fold_into_families_in_the_order_of_their_numbers() {
    let pmus = Fixture::new("server").catalog().pmus();
    let cha = pmus.iter().find(|pmu| pmu.name == "uncore_cha").unwrap();
    assert_eq!(
        (cha.kind, cha.counters, cha.cpus.as_ref().unwrap().to_string().as_str()),
        (PmuKind::Uncore, Some(4), "2,6")
    );
    assert!(cha.instances.iter().map(|instance| instance.type_id.unwrap()).eq(100..112));
    assert_eq!((pmus[0].name.as_str(), pmus[0].caps["max_precise"].as_str(), pmus[0].counters), ("cpu", "3", Some(8)));
}

#[test]
fn core_pmus_and_short_hex_suffixes_are_no_instances() {
    let names = |machine| Fixture::new(machine).catalog().pmus().into_iter().map(|pmu| pmu.name).collect::<Vec<_>>();
    assert_eq!(names("big-little")[..2], ["armv8_cortex_a55", "armv8_cortex_a76"]);
    assert_eq!(names("odd"), ["amd_df", "smmu", "software", "wide"]);
}

#[test]
fn each_event_has_its_own_instances() {
    let fixture = Fixture::new("odd");
    let counts: Vec<_> =
        events(&fixture.catalog(), "smmu").into_iter().map(|event| (event.name, event.instances)).collect();
    assert_eq!(counts, [("smmu::own".to_owned(), 1), ("smmu::shared".to_owned(), 2)]);
    assert_eq!(fixture.catalog().resolve("smmu::own").unwrap().to_perf(), "smmu_1ff00/own/");
}

#[test]
fn a_damaged_file_costs_one_event_or_pmu_and_is_named() {
    let listed = json(&mut Fixture::new("odd").lspmu(&["list", "--all"]));
    let own = items(&listed["events"]).iter().filter(|event| event["pmu"] == "wide" || event["pmu"] == "untyped");
    let marks: Vec<_> = own
        .map(|event| format!("{} {}", event["name"].as_str().unwrap(), event["probe"]["status"].as_str().unwrap()))
        .collect();
    assert_eq!(
        marks,
        ["wide::asks incomplete", "wide::level unprobed", "wide::plain.name unprobed", "wide::timed unprobed"]
    );
    let mut files: Vec<_> = items(&listed["warnings"])
        .iter()
        .map(|warning| warning["path"].as_str().unwrap().rsplit('/').next().unwrap())
        .collect();
    files.sort_unstable();
    assert_eq!(files, ["bad", "bad_scale.scale", "too_wide", "type"]);
}

#[test]
fn a_damaged_instance_leaves_its_family() {
    let fixture = Fixture::new("server");
    write(&fixture.path("uncore_imc_0/cpumask"), "junk");
    write(&fixture.path("uncore_imc_2/type"), [0xff, 0]);
    let catalog = fixture.catalog();
    let resolved = catalog.resolve("uncore_imc::cas_count_read").unwrap();
    assert!(resolved.encodings.iter().map(|encoding| &encoding.pmu).eq(["uncore_imc_1", "uncore_imc_3"]));
    assert_eq!(events(&catalog, "uncore_imc")[0].instances, 2);
    assert_eq!(catalog.warnings().len(), 2);
}

#[test]
fn an_alias_keeps_its_scale_and_unit_under_libpfms_name_too() {
    let fixture = Fixture::new("server");
    let resolved = fixture.catalog().resolve("rapl::RAPL_ENERGY_PKG").unwrap();
    assert_eq!(resolved.name, "power::energy-pkg");
    assert_eq!(
        (resolved.encodings[0].scale, resolved.encodings[0].unit.as_deref()),
        (Some(0.5_f64.powi(32)), Some("Joules"))
    );
}

#[test]
fn a_system_on_chips_events_go_by_its_identifier() {
    let fixture = Fixture::new("big-little");
    assert_eq!(fixture.catalog().resolve("arm_cmn::hnf_cache_miss").unwrap().encodings[0].attr.config, 0x1_0005);
    write(&fixture.path("arm_cmn_0/identifier"), "99900");
    assert!(fixture.catalog().resolve("arm_cmn::hnf_cache_miss").is_err());
}

#[test]
fn an_overview_folds_absent_pmus_and_hides_deprecated_events() {
    let fixture = Fixture::new("server");
    let catalog = fixture.catalog();
    let (overview, all) = (catalog.list(&Query::new()).unwrap(), catalog.list(&Query::new().all(true)).unwrap());
    let upi = overview.folded.iter().find(|folded| folded.pmu == "uncore_upi").unwrap();
    assert_eq!(upi.events, Some(all.events.iter().filter(|event| event.pmu == "uncore_upi").count()));
    assert!(overview.events.iter().all(|event| !event.deprecated && event.pmu != "uncore_upi"));
    assert!(all.folded.is_empty() && all.events.iter().any(|event| event.deprecated));
}

#[test]
fn every_generic_event_is_there_with_a_description() {
    let generic = events(&model("amdzen5"), "perf");
    assert_eq!(generic.len(), 10 + 12 + 7 * 3 * 2);
    assert!(
        generic
            .iter()
            .all(|event| event.description.len() > 10 && event.aliases.last().unwrap().starts_with("PERF_COUNT_"))
    );
}

#[test]
fn another_machine_borrows_nothing_from_this_one() {
    let fixture = Fixture::new("odd");
    let listed = json(crate::support::lspmu(&["list", "--all", "--sysfs"]).arg(fixture.folder.path()));
    assert!(listed["machine"]["cpu"].is_null() && listed["machine"]["paranoid"].is_null());
    assert!(
        items(&listed["events"])
            .iter()
            .filter(|event| event["pmu"] != "portable")
            .all(|event| event["probe"]["evidence"] == "none" && event["pmu"] != "tracepoint")
    );
}

#[test]
fn an_unknown_cpu_keeps_its_sysfs_events_and_is_told_how_to_update() {
    let fixture = Fixture::new("apple");
    let ran = run(&mut fixture.lspmu(&["list"]));
    assert!(ran.out.contains("apple_icestorm_pmu::cycles\t") && ran.out.contains("perf::cycles\t"));
    assert!(ran.err.contains("0x00000000611f0221") && ran.err.contains("lspmu tables update"));
}
