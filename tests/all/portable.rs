//! Portable events: their definitions on every CPU that they claim, and their way through each command.

use lspmu::{Catalog, Cause, Counters, Demand, Event, NameErrorKind, Prober, Query, Resolved, Status};
use serde_json::json;

use crate::support::{Fixture, assert_refused, items, json, live, lspmu, model, run};

const FIXED_NAMES: &str = "cycles ref-cycles instructions branches branch-misses loads stores l1d-misses l1i-misses \
    l2-misses llc-misses dtlb-walks itlb-walks local-dram-loads remote-dram-loads hitm-loads frontend-stalls \
    backend-stalls flops flops-single flops-double dram-bytes dram-read-bytes dram-write-bytes package-energy";

pub const CLAIMED_MODELS: &str = "haswell haswellx broadwell broadwellde broadwellx skylake skylakex cascadelakex icelake \
    icelakex tigerlake rocketlake sapphirerapids emeraldrapids graniterapids alderlake meteorlake arrowlake lunarlake \
    pantherlake novalake silvermont knightslanding goldmont goldmontplus elkhartlake snowridgex alderlaken \
    sierraforest grandridge clearwaterforest amdzen2 amdzen3 amdzen4 amdzen5 amdzen6 neoverse-n1 neoverse-v1 \
    neoverse-n2-v2 neoverse-n3 neoverse-v3 power9 power10 sandybridge jaketown ivybridge ivytown amdzen1 \
    ampereone ampereonex t410 a64fx cortex-a55 cortex-a76 cortex-a78 cortex-a510 cortex-a720 cortex-x1 cortex-x4 cf_z15 cf_z16";

fn listed(catalog: &Catalog) -> Vec<Event> {
    catalog.list(&Query::new().pmu("portable")).unwrap().events
}

/// Each member's weight, PMU and config.
fn terms(sum: &Resolved) -> Vec<(f64, &str, u64)> {
    assert!(sum.is_sum() && sum.encodings.is_empty(), "{sum:?}");
    let mut terms = Vec::new();
    for member in sum.members() {
        terms.push((member.weight.unwrap(), member.encodings[0].family(), member.encodings[0].attr.config));
    }
    terms
}

#[test]
fn every_name_is_defined_or_stated_as_unmeasurable_on_every_claimed_model() {
    let mut faults = Vec::new();
    for name in CLAIMED_MODELS.split_whitespace() {
        let catalog = model(name);
        let events = listed(&catalog);
        for fixed in FIXED_NAMES.split_whitespace() {
            assert!(events.iter().any(|event| event.name == format!("portable::{fixed}")), "{fixed}");
        }
        for event in events {
            let said = match catalog.resolve(&event.name) {
                Ok(resolved) => {
                    assert!(resolved.events().iter().all(|event| !event.encodings.is_empty()));
                    assert!(!event.stands_for.is_empty());
                    assert_eq!(event.is_exact, Some(event.notes.is_empty()), "{name}: {}", event.name);
                    event.notes
                }
                Err(error) => {
                    assert_eq!((error.kind, event.stands_for.len()), (NameErrorKind::Unsupported, 0));
                    vec![error.message]
                }
            };
            // These are the reasons that lspmu gives where the data has none, or names a missing event.
            let is_gap = |text: &String| {
                ["no definition of it", "it needs `", "generic event"].iter().any(|words| text.contains(words))
            };
            faults.extend(said.into_iter().filter(is_gap).map(|text| format!("{name}: {}: {text}", event.name)));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn another_cpu_has_the_generic_events_and_no_guess_at_the_rest() {
    let apple = Fixture::new("apple");
    for catalog in [model("nehalemep"), apple.catalog()] {
        assert!(catalog.resolve("portable::cycles,portable::instructions,portable::branches").is_ok());
        let error = catalog.resolve("cycles,portable::loads").unwrap_err();
        assert_eq!((error.kind, error.span), (NameErrorKind::Unsupported, 7..22));
    }
}

#[test]
fn flops_weigh_each_vector_by_its_elements() {
    let expected =
        [(1.0, 0x01c7), (2.0, 0x04c7), (4.0, 0x10c7), (8.0, 0x40c7)].map(|(weight, bits)| (weight, "cpu", bits));
    assert_eq!(terms(&model("skylakex").resolve("PAPI_DP_OPS").unwrap()), expected);
    let expected = [(1.0, 0x03c7), (2.0, 0x04c7), (4.0, 0x18c7), (8.0, 0x60c7), (16.0, 0x80c7)];
    let flops = model("sapphirerapids").resolve("portable::flops").unwrap();
    assert_eq!(terms(&flops), expected.map(|(weight, bits)| (weight, "cpu", bits)));
    // A type with no operation chosen would count nothing.
    let single = model("amdzen5").resolve("portable::flops-single").unwrap();
    assert_eq!(terms(&single), [(1.0, "cpu", 0x4f03), (1.0, "cpu", 0x6f03)]);
}

#[test]
fn bytes_are_weighed_from_raw_counts_on_every_instance() {
    let bytes = Fixture::new("server").catalog().resolve("portable::dram-read-bytes").unwrap();
    assert_eq!((terms(&bytes), bytes.unit()), (vec![(64.0, "uncore_imc", 0xcf05)], Some("bytes")));
    assert_eq!(bytes.members()[0].encodings.len(), 4);
    // Only sysfs names these, and it scales them to MiB. They are counted once, not once for each core type.
    let bytes = model("lunarlake").resolve("portable::dram-write-bytes").unwrap();
    assert_eq!(terms(&bytes), [(64.0, "uncore_imc_free_running", 0x30ff)]);
    assert_eq!(bytes.members()[0].encodings[0].scale, None);
    let formula = &model("alderlake").resolve("portable::dram-read-bytes").unwrap().notes[0];
    assert!(formula.contains("64 * (uncore_imc_free_running::unc_mc0_rdcas_count_freerun + "), "{formula}");

    let energy = Fixture::new("hybrid").catalog().resolve("portable::package-energy").unwrap();
    assert_eq!((energy.encodings.len(), energy.encodings[0].unit.as_deref()), (1, Some("Joules")));
}

#[test]
fn each_core_type_has_its_own_definition_and_a_gap_is_told() {
    let hybrid = Fixture::new("hybrid");
    let catalog = hybrid.catalog();
    let misses = catalog.resolve("portable::l1d-misses").unwrap();
    let mut bits: Vec<_> = misses.encodings.iter().map(|on| (on.pmu.as_str(), on.attr.config)).collect();
    bits.sort_unstable();
    assert_eq!(bits, [("cpu_atom", 0x08d1), ("cpu_core", 0x0151)]);
    let flops = model("alderlake").resolve("portable::flops").unwrap();
    assert!(terms(&flops).iter().all(|(_, pmu, _)| *pmu == "cpu_core"));
    assert!(flops.notes.iter().any(|note| note.contains("`cpu_atom` is left out")), "{:?}", flops.notes);
    let flops = listed(&catalog).into_iter().find(|event| event.name == "portable::flops").unwrap();
    assert!(flops.description.ends_with("(not on cpu_atom)"), "{}", flops.description);
}

#[test]
fn modifiers_reach_every_member_and_fields_are_refused() {
    let catalog = model("skylakex");
    for name in ["portable::flops:u", "PAPI_FP_OPS:u", "portable::papi_fp_ops/name=x/u", "{portable::flops,cycles}:u"] {
        let resolved = catalog.resolve(name).unwrap();
        assert!(resolved.quantities()[0].is_sum(), "{name}");
        assert!(resolved.events().iter().all(|event| event.encodings[0].attr.exclude_kernel), "{name}");
    }
    assert_eq!(catalog.resolve("portable::loads:c=1").unwrap_err().kind, NameErrorKind::UnknownTerm);
    assert_eq!(catalog.resolve("portable::flps").unwrap_err().suggestions, ["portable::flops"]);
}

#[test]
fn a_sum_cannot_be_sampled() {
    let catalog = model("skylakex");
    let asked = [("portable::flops", true), ("{portable::flops,cycles}", true), ("portable::flops:period=9", false)];
    for (name, sample) in asked {
        let verdict = Prober::new(&catalog).check(&catalog.resolve(name).unwrap(), &Demand::new().sample(sample));
        assert_eq!((verdict.status, verdict.cause()), (Status::Unsupported, Some(Cause::NoSampling)), "{name}");
    }
}

#[test]
fn fit_keeps_a_sum_together_where_it_can() {
    let sizes = |cpu: &str, names: &str| {
        let catalog = model(cpu);
        let fit = Prober::new(&catalog).fit(&[catalog.resolve(names).unwrap()]);
        assert!(fit.left_out.is_empty() && fit.notes.iter().any(|note| note.contains("weighted sum")), "{fit:?}");
        fit.groups.iter().map(|group| group.members().len()).collect::<Vec<_>>()
    };
    assert_eq!(sizes("skylakex", "portable::loads,portable::flops-double"), [4, 1]);
    assert_eq!(sizes("skylakex", "portable::flops"), [4, 1]);
    assert_eq!(sizes("meteorlake", "{portable::flops,portable::cycles}").iter().sum::<usize>(), 7);
    // Each of these five takes two of Zen's six counters.
    assert_eq!(sizes("amdzen5", "portable::flops-single,portable::flops-double,portable::flops"), [3, 2]);
}

#[test]
fn the_overview_folds_them_and_a_search_has_even_the_unsupported() {
    let overview = model("haswell").list(&Query::new()).unwrap();
    assert!(overview.events.iter().all(|event| event.pmu != "portable"));
    assert_eq!(overview.folded[0].events, Some(listed(&model("haswell")).len()));

    let found = json(&mut lspmu(&["list", "PAPI_DP_OPS", "--cpuid", "haswell"]));
    let [event] = items(&found["events"]) else { panic!("{found}") };
    assert_eq!((&event["name"], &event["probe"]["status"]), (&json!("portable::flops-double"), &json!("unsupported")));
    assert_refused(&mut lspmu(&["resolve", "portable::flops", "--cpuid", "haswell"]), 1, &["Haswell has no"]);
}

#[test]
fn the_command_shows_a_sum_as_one() {
    let on_skylake = |args: &[&str]| lspmu(&[args, &["portable::flops-double", "--cpuid", "skylake"]].concat());
    let resolved = json(&mut on_skylake(&["resolve"]));
    let weights: Vec<_> = items(&resolved["results"][0]["members"]).iter().map(|member| &member["weight"]).collect();
    assert_eq!(weights, [1.0, 2.0, 4.0]);
    for form in ["perf", "raw", "libpfm", "c"] {
        let ran = run(&mut on_skylake(&["resolve", "--as", form]));
        assert!(ran.err.contains("weighted sum") && ran.err.contains("+ 2 * cpu::"), "{form}: {}", ran.err);
    }
    let notes = run(&mut lspmu(&["resolve", "--as", "perf", "--cpuid", "skylakex", "portable::flops"])).err;
    assert!(notes.contains("note: cpu::fp_arith_inst_retired:8_flops: perf's table"), "{notes}");
    assert_eq!(notes.matches("built-in layout").count(), 1, "{notes}");
    assert!(run(&mut on_skylake(&["info"])).out.contains("leaves out x87"));
}

#[test]
fn counters_give_one_reading_for_each_name_whatever_the_cpu_has() {
    let names = "portable::flops,portable::dram-read-bytes,portable::remote-dram-loads,task-clock";
    let mut counters = Counters::builder().event(names).lenient(true).open(&live()).unwrap();
    let (_, readings) = counters.measure(|| ()).unwrap();
    assert_eq!(readings.iter().map(|reading| reading.input.as_str()).collect::<Vec<_>>().join(","), names);
    assert!(readings.iter().all(|reading| reading.missing.is_none() || reading.value().is_none()));
}

#[test]
fn papis_presets_are_written_as_it_reads_them() {
    let ran = crate::support::run(&mut crate::support::lspmu(&["tables", "papi", "--cpuid", "graniterapids"]));
    for row in ["CPU,gnr", "PRESET,PAPI_BR_CN,NOT_DERIVED,BR_INST_RETIRED:COND"] {
        assert!(ran.out.lines().any(|line| line == row), "{row}: {}", ran.out);
    }
    // PAPI's formulas have no sign before the first event.
    for model in lspmu::Tables::built_in().models() {
        let presets = crate::support::model(&model.name).papi_presets().into_iter().flat_map(|table| table.presets);
        presets.for_each(|preset| assert!(preset.events[0].1 > 0.0, "{} of {}", preset.name, model.name));
    }
    let hybrid = crate::support::run(&mut crate::support::lspmu(&["tables", "papi", "--cpuid", "lunarlake"]));
    assert!(hybrid.err.contains("taskset") && !hybrid.out.contains("cpu_atom"), "{}", hybrid.err);
}
