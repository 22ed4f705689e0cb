//! Names that people take from perf, libpfm and the vendors' documents.

use lspmu::{Catalog, Machine, NameErrorKind, Tables};

use crate::support::{Fixture, json, lspmu, model, run, write};

/// Each encoding's PMU and config.
fn configs(catalog: &Catalog, name: &str) -> String {
    let resolved = catalog.resolve(name).unwrap_or_else(|error| panic!("{name}: {error}"));
    resolved.encodings.iter().map(|on| format!("{} {:#x}", on.pmu, on.attr.config)).collect::<Vec<_>>().join(", ")
}

fn has_note(notes: &[String], words: &str) -> bool {
    notes.iter().any(|note| note.contains(words))
}

#[test]
fn architectural_events_are_on_every_kind_of_intel_core() {
    for (cpu, name, expected) in [
        ("raptorlake", "INSTRUCTIONS_RETIRED", "cpu_atom 0xc0, cpu_core 0xc0"),
        ("arrowlake", "LAST_LEVEL_CACHE_MISSES", "cpu_atom 0x412e, cpu_core 0x412e, cpu_lowpower 0x412e"),
        ("GenuineIntel-19-99-0", "UNHALTED_CORE_CYCLES", "cpu 0x3c"),
        ("GenuineIntel-19-99-0", "INSTRUCTIONS_RETIRED:c=1:i", "cpu 0x18000c0"),
    ] {
        assert_eq!(configs(&model(cpu), name), expected, "{cpu}: {name}");
    }
    let fixture = Fixture::new("skylake");
    let machine = Machine::builder().sysfs(fixture.folder.path()).cpu("GenuineIntel-19-99-0").build().unwrap();
    let event = Catalog::new(machine, Tables::built_in()).unwrap().resolve("ix86arch::LLC_MISSES").unwrap();
    assert_eq!((event.encodings[0].attr.config, event.notes.len()), (0x412e, 0));
    for cpu in ["HygonGenuine-24-0-1", "GenuineIntel-15-4-1"] {
        assert!(model(cpu).resolve("LLC_MISSES").is_err(), "{cpu}");
    }
}

#[test]
fn an_x86_cpu_with_no_table_has_its_vendors_fields() {
    assert_eq!(configs(&model("HygonGenuine-24-0-1"), "cpu/event=0x1c7,umask=2/"), "cpu 0x1000002c7");
}

#[test]
fn rapl_names_follow_the_kernels() {
    let zen = Fixture::new("zen");
    for (pmu, type_id, alias, terms) in
        [("power", "76", "energy-psys", "event=0x09"), ("power_core", "77", "energy-core", "event=0x01")]
    {
        write(&zen.path(&format!("{pmu}/type")), type_id);
        write(&zen.path(&format!("{pmu}/format/event")), "config:0-7");
        write(&zen.path(&format!("{pmu}/events/{alias}")), terms);
    }
    let catalog = zen.catalog();
    assert_eq!(configs(&catalog, "RAPL_ENERGY_CORES"), "power_core 0x1");
    assert_eq!(configs(&catalog, "rapl::RAPL_ENERGY_PSYS"), "power 0x9");
    for name in ["RAPL_ENERGY_DRAM", "power/energy-ram/"] {
        let event = catalog.resolve(name).unwrap();
        assert_eq!((event.name.as_str(), event.encodings[0].unit.as_deref()), ("power::energy-ram", Some("Joules")));
        assert!(has_note(&event.notes, "does not measure"), "{:?}", event.notes);
    }
}

#[test]
fn the_memory_controllers_aliases_need_no_sysfs() {
    for (cpu, config) in [("broadwellx", "0x304"), ("icelakex", "0xf04"), ("emeraldrapids", "0xcf05")] {
        assert_eq!(configs(&model(cpu), "uncore_imc/cas_count_read/"), format!("uncore_imc {config}"));
    }
}

#[test]
fn perfs_rarer_terms() {
    let hybrid = Fixture::new("hybrid");
    let catalog = hybrid.catalog();
    let attr = catalog.resolve("cpu/cycles,period=100000,config2/").unwrap().encodings[0].attr;
    assert_eq!((attr.type_id, attr.config2, attr.sample_period), (Some(0), 1, 100_000));
    let cpus = |name| catalog.resolve(name).unwrap().encodings[0].cpus.as_ref().unwrap().to_string();
    assert_eq!([cpus("cs/cpu=cpu_core/"), cpus("cs/cpu=cpu_atom,cpu=1/")], ["0-3", "1,4-7"]);
    assert_eq!(catalog.resolve("cs/cpu=nosuch/").unwrap_err().kind, NameErrorKind::UnknownPmu);
    assert_eq!(configs(&catalog, "cpu_core/legacy-hardware-config=1/"), "cpu_core 0x400000001");
    assert_eq!(configs(&catalog, "cpu_core/legacy-cache-config=0x10000/"), "cpu_core 0x400010000");
    assert_eq!(catalog.resolve("cpu/legacy-hardware-config=10/").unwrap_err().kind, NameErrorKind::ValueTooWide);
}

/// The first four are what perf 7.3 opens on a PMU with these capabilities.
#[test]
fn processor_trace_starts_from_perfs_defaults() {
    let hybrid = Fixture::new("hybrid");
    for (name, config) in [
        ("intel_pt//", "0x300e601"),
        ("intel_pt/branch=0/", "0x300c601"),
        ("intel_pt/cyc,mtc=0/", "0x300e403"),
        ("intel_pt/config=0x400/", "0x400"),
        ("intel_pt::default", "0x300e601"),
    ] {
        let catalog = hybrid.catalog();
        let event = catalog.resolve(name).unwrap();
        for spelling in [name, &event.name, &event.to_perf(), &event.to_raw()] {
            assert_eq!(configs(&catalog, spelling), format!("intel_pt {config}"), "{name} as {spelling}");
        }
    }
    write(&hybrid.path("intel_pt/caps/mtc_periods"), "240");
    write(&hybrid.path("intel_pt/caps/psb_periods"), "3");
    assert_eq!(configs(&hybrid.catalog(), "intel_pt//"), "intel_pt 0x101a601");
    write(&hybrid.path("intel_pt/caps/mtc"), "0");
    assert_eq!(configs(&hybrid.catalog(), "intel_pt//"), "intel_pt 0x2401");
}

#[test]
fn a_spelling_for_perf_keeps_the_events_name() {
    let server = Fixture::new("server");
    for (name, spelling) in [
        ("INST_RETIRED:ANY_P", "cpu/event=0xc0,name=inst_retired.any_p/"),
        ("{cycles,inst_retired.any_p}:u", "{cycles:u,cpu/event=0xc0,name='inst_retired.any_p:u'/u}"),
        ("inst_retired.any_p/name=mine/", "cpu/event=0xc0,name=mine/"),
        ("cpu/event=0xc0/", "cpu/event=0xc0/"),
        ("uncore_imc/cas_count_read/", "uncore_imc/cas_count_read/"),
    ] {
        assert_eq!(run(&mut server.lspmu(&["resolve", "--as", "perf", name])).out.trim(), spelling);
    }
}

#[test]
fn a_cpu_goes_by_the_names_that_people_use() {
    let catalog = model("amdzen1");
    for (name, table) in [
        ("spr", "sapphirerapids"),
        ("Sapphire Rapids", "sapphirerapids"),
        ("genoa", "amdzen4"),
        ("Zen4", "amdzen4"),
        ("graviton3", "neoverse-v1"),
        ("neoverse_v2", "neoverse-n2-v2"),
        ("amd64_fam19h_zen3", "amdzen3"),
    ] {
        assert_eq!(catalog.model_of(name).as_deref(), Some(table), "{name}");
    }
    for row in include_str!("../../data/cpu_names.tsv").lines().filter_map(|row| row.strip_prefix("names\t")) {
        let (table, names) = row.split_once('\t').unwrap();
        assert!(names.split(' ').all(|name| catalog.model_of(name).as_deref() == Some(table)), "{row}");
    }
}

#[test]
fn a_decimal_id_gets_its_hex_spelling() {
    for (id, hex) in [
        ("GenuineIntel-6-154-3", "GenuineIntel-6-9A-3"),
        ("GenuineIntel-6-85-11", "GenuineIntel-6-55-B"),
        ("GenuineIntel-6-79", "GenuineIntel-6-4F"),
        ("AuthenticAMD-25-68-1", "AuthenticAMD-25-44-1"),
    ] {
        assert!(matches!(&model(id).warnings()[..], [warning] if warning.message.contains(hex)), "{id}");
    }
    for id in ["GenuineIntel-6-55-4", "GenuineIntel-6-97-2", "AuthenticAMD-25-11-1", "AuthenticAMD-25-21-0", "zen-4"] {
        assert_eq!(model(id).warnings(), [], "{id}");
    }
}

#[test]
fn a_raw_code_that_looks_like_a_wide_amd_event_has_a_note() {
    let zen4 = model("amdzen4");
    for name in ["r1c7", "cpu/r1c7/"] {
        assert!(has_note(&zen4.resolve(name).unwrap().notes, "event 0x1c7 is `r1000000c7`"), "{name}");
    }
    assert!(has_note(&zen4.decode("0x1c7").unwrap().notes, "r1000000c7"));
    // The first is ls_dispatch.ld_dispatch, and the table has no event 0x1ff.
    for (catalog, name) in [(&zen4, "r129"), (&zen4, "r1ff"), (&zen4, "rc0"), (&model("skylake"), "r1c7")] {
        assert_eq!(catalog.resolve(name).unwrap().notes, [""; 0], "{name}");
    }
}

#[test]
fn decode_reads_a_whole_register_and_an_offcore_mask() {
    assert_eq!(model("alderlake").decode("0x5111c4").unwrap().matches[0].name, "cpu_core::br_inst_retired:cond");
    for (cpu, terms, parts) in [
        (
            "spr",
            "event=0x2a,umask=1,offcore_rsp=0x730000003",
            "demand_data_rd + demand_rfo, and the responses remote_dram",
        ),
        ("skx", "event=0xbb,umask=1,offcore_rsp=0x1000040001", "demand_data_rd, and the responses l3_hitm + snp_hitm"),
        (
            "skx",
            "event=0xb7,umask=1,offcore_rsp=0x10000010002",
            "demand_rfo, and the responses any_response + 0x10000000000",
        ),
        ("nhm", "event=0xb7,umask=1,offcore_rsp=0x4003", "demand_data, and the responses local_dram"),
    ] {
        let notes = model(cpu).decode(&format!("cpu/{terms}/")).unwrap().notes;
        assert!(has_note(&notes, parts), "{cpu}: {notes:?}");
    }
    assert_eq!(model("skx").decode("cpu/event=0xcd,umask=1,ldlat=3/").unwrap().notes, [""; 0]);
}

#[test]
fn a_generic_event_of_one_core_type_never_gets_the_attr_of_the_other() {
    for cpu in ["alderlake", "meteorlake", "lunarlake", "arrowlake"] {
        let attr = model(cpu).resolve("cpu_atom/cycles/").unwrap().encodings[0].attr;
        assert_eq!((attr.type_id, attr.config), (None, 0x3c), "{cpu}");
    }
    let machine = Machine::builder().cpu_of_pmu("armv8_little", "cortex-a55").cpu_of_pmu("armv8_big", "cortex-a76");
    let catalog = Catalog::new(machine.build().unwrap(), Tables::built_in()).unwrap();
    let attr = catalog.resolve("armv8_big/branch-misses/").unwrap().encodings[0].attr;
    assert_eq!((attr.type_id, attr.config), (None, 0x10));
}

#[test]
fn fit_writes_a_core_types_generic_events_by_name() {
    let fitted = json(&mut Fixture::new("hybrid").lspmu(&["fit", "cycles", "instructions"]));
    assert_eq!(fitted["groups"][0]["perf"], "{cpu_atom/cycles/,cpu_atom/instructions/}");
}

#[test]
fn code_says_which_attrs_are_a_group_and_which_need_a_leader() {
    let code = |name| run(&mut lspmu(&["resolve", "--cpuid", "spr", "--as", "c", name])).out;
    assert_eq!(code("cs,{cycles,instructions}").matches("as group_fd").count(), 2);
    assert!(code("topdown-retiring").contains("led by config 0x400"));
    assert!(!code("cycles").contains("group"));
}
