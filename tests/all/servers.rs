//! The right table, memory traffic and PAPI's presets on each kind of server.

use lspmu::{Catalog, Query, Resolved};

use crate::support::{Fixture, json, lspmu, model};

/// Each member's weight and printed name, and on how many PMUs it is counted.
fn terms(sum: &Resolved) -> Vec<(f64, &str, usize)> {
    sum.members().iter().map(|member| (member.weight.unwrap(), member.name.as_str(), member.encodings.len())).collect()
}

#[test]
fn each_id_has_the_table_of_its_design() {
    let catalog = model("skylakex");
    for (id, table) in [
        ("0x00000000410fd841", "neoverse-v3"),
        ("0x000000006d0fd490", "neoverse-n2-v2"),
        ("0x00000000410fd811", "cortex-a720"),
        ("0x00000000410fd420", "cortex-a78"),
        ("AuthenticAMD-23-50-0", "amdzen1"),
        ("AuthenticAMD-23-31-0", "amdzen2"),
        ("AuthenticAMD-25-30-1", "amdzen3"),
        ("AuthenticAMD-25-1-1", "amdzen3"),
        ("AuthenticAMD-25-11-1", "amdzen4"),
        ("AuthenticAMD-25-A0-2", "amdzen4"),
        ("AuthenticAMD-26-D7-0", "amdzen5"),
        ("AuthenticAMD-26-D8-0", "amdzen6"),
    ] {
        assert_eq!(catalog.model_of(id).as_deref(), Some(table), "{id}");
    }
}

#[test]
fn no_cpu_is_offered_another_vendors_top_down_events() {
    let tables = lspmu::Tables::built_in().models();
    let others = tables.iter().filter(|model| !model.cpu_ids.is_empty() && !model.cpu_ids[0].contains("Intel"));
    for cpu in others.map(|model| model.name.as_str()).chain(["0x00000000410fd850", "AuthenticAMD-27-1-0"]) {
        let metrics = serde_json::to_string(&model(cpu).resolve_metrics("topdown").unwrap()).unwrap();
        assert!(!metrics.contains("topdown-") && !metrics.contains(r"topdown\\-"), "{cpu}: {metrics}");
    }
}

#[test]
fn corrected_events_have_their_bits_and_errata_their_note() {
    for (cpu, name, config, note) in [
        ("amdzen5", "fp_ret_sse_avx_ops.scalar_double_flops", 0x8f03, "no operation"),
        ("amdzen6", "fp_ret_sse_avx_ops.bfloat16_flops", 0x2f03, "no operation"),
        ("amdzen2", "ls_tlb_flush", 0xff78, "lacks the unit mask"),
        ("tigerlake", "icl::TOPDOWN:BR_MISPREDICT_SLOTS", 0x8a4, "libpfm gives"),
        ("ampereone", "stall_frontend", 0x23, "errata: AC03_CPU_29"),
    ] {
        let event = model(cpu).resolve(name).unwrap();
        assert!(event.encodings[0].attr.config == config && event.notes[0].contains(note), "{event:?}");
    }
    assert!(
        model("amdfam15h").resolve("portable::package-energy").is_err()
            && model("amdfam15h").resolve("energy-pkg").is_err()
    );
}

#[test]
fn memory_traffic_is_the_whole_machines() {
    let [altra, grace, nest, partition] = ["altra", "grace", "power9-nest", "power10-partition"].map(Fixture::new);
    let bytes = |catalog: Catalog| {
        let metric = catalog.resolve_metrics("memory-bandwidth").unwrap().remove(0);
        let verdict = lspmu::Prober::new(&catalog).check_metric(&metric, &lspmu::Demand::new());
        assert_eq!(verdict.status, lspmu::Status::Unprobed, "{verdict}");
        catalog.resolve("portable::dram-bytes").unwrap()
    };
    assert_eq!(
        terms(&bytes(altra.catalog())),
        [(64.0, "arm_cmn::hnf_mc_reqs", 1), (-64.0, "arm_cmn::hnf_mc_retries", 1)]
    );
    assert_eq!(
        terms(&bytes(grace.catalog())),
        [(32.0, "nvidia_scf_pmu::cmem_rd_data", 2), (1.0, "nvidia_scf_pmu::cmem_wr_total_bytes", 2)]
    );
    for (catalog, members, weight) in [
        (model("amdzen1"), 8, 64.0),
        (model("amdzen3"), 8, 64.0),
        (model("jaketown"), 2, 64.0),
        (model("ivytown"), 2, 64.0),
        (nest.catalog(), 8, 16384.0),
    ] {
        let sum = bytes(catalog);
        assert!(terms(&sum).len() == members && terms(&sum).iter().all(|term| term.0 == weight), "{sum:?}");
    }
    let on_chips = bytes(partition.catalog());
    let chips: Vec<_> =
        on_chips.members().iter().map(|member| member.encodings[0].attr.config >> 16 & 0xffff).collect();
    assert_eq!((chips, on_chips.members()[0].weight), ([0, 1, 2, 3].repeat(8), Some(524_288.0)));
}

#[test]
fn find_sees_the_uncore_and_offers_to_count_the_whole() {
    for (machine, question, name) in [
        ("altra", "DRAM bandwidth", "arm_cmn::hnf_mc_reqs"),
        ("altra", "memory latency", "arm_dmc620::clkdiv2_read_depth"),
        ("altra", "last level cache misses", "arm_cmn::hnf_cache_miss"),
        ("grace", "memory latency", "nvidia_scf_pmu::cmem_rd_outstanding"),
        ("grace", "nvlink traffic", "nvidia_nvlink_c2c0_pmu::total_bytes_loc"),
        ("power9-nest", "memory bandwidth", "memory-bandwidth"),
    ] {
        let found = Fixture::new(machine).catalog().find(question, 5).unwrap().results;
        assert!(found.iter().any(|finding| finding.event.name == name), "{machine}: {question}: {found:#?}");
    }
    for (cpu, question, words, times) in [
        ("amdzen3", "memory bandwidth", "-M memory-bandwidth", 1),
        ("skylakex", "PCIe bandwidth", "-M pcie-bandwidth", 1),
        ("amdzen3", "traffic between sockets", "-e amd_df::remote_outbound", 4),
    ] {
        let command = json(&mut lspmu(&["find", "--cpuid", cpu, question]))["command"].to_string();
        assert_eq!(command.matches(words).count(), times, "{command}");
    }
    let stalls = model("ampereone").find("frontend stalls", 3).unwrap().results;
    assert!(
        stalls[0].event.name == "frontend-bound" && stalls[0].events.iter().all(|event| !event.contains("frontend")),
        "{stalls:?}"
    );
}

#[test]
fn most_of_papis_presets_resolve_and_each_has_an_answer() {
    for (cpu, least) in [("skylakex", 55), ("graniterapids", 40), ("neoverse-n2", 30), ("amdzen5", 25)] {
        let catalog = model(cpu);
        let listed = catalog.list(&Query::new().matching("PAPI_").unwrap()).unwrap().events;
        let names: Vec<_> = listed
            .iter()
            .flat_map(|event| event.aliases.iter().chain([&event.base_name]))
            .filter(|name| name.starts_with("PAPI_"))
            .collect();
        // The 108, and two for half precision.
        assert_eq!(names.len(), 110);
        assert!(names.iter().filter(|name| catalog.resolve(name).is_ok()).count() >= least, "{cpu}");
    }
    let correct = model("amdzen5").resolve("PAPI_BR_PRC").unwrap();
    assert_eq!(terms(&correct), [(1.0, "cpu::ex_ret_cond", 1), (-1.0, "cpu::ex_ret_msprd_brnch_instr_dir_msmtch", 1)]);
    assert!(correct.notes.iter().any(|note| note.contains("PAPI itself counts")), "{:?}", correct.notes);
    // An event that two terms have is counted once.
    assert_eq!(
        terms(&model("amdzen3").resolve("PAPI_LST_INS").unwrap()).iter().map(|term| term.0).collect::<Vec<_>>(),
        [1.0, 2.0, 1.0]
    );
}

#[test]
fn names_are_taken_as_they_are_pasted() {
    for (cpu, pasted, meant) in [
        ("neoverse-n1", "armv8_pmuv3_0/event=0x11/", "cpu_cycles"),
        ("neoverse-n1", "armv8_neoverse_n1/cpu_cycles/", "cpu_cycles"),
        ("skylakex", "mem-loads", "cpu/event=0xcd,umask=1,ldlat=3/"),
        ("skylakex", "MEM_LOAD_RETIRED.L3_MISS_PS", "r20d1:pp"),
        ("skylakex", "uncore_imc/cas_count_read,uncore_imc/cas_count_write", "unc_m_cas_count.rd,unc_m_cas_count.wr"),
        ("skylakex", "/uncore_imc/cas_count_read/", "unc_m_cas_count.rd"),
    ] {
        let attrs = |name| {
            model(cpu).resolve(name).unwrap().events().iter().map(|event| event.encodings[0].attr).collect::<Vec<_>>()
        };
        assert_eq!(attrs(pasted), attrs(meant), "{pasted}");
    }
    assert!(model("neoverse-n1").resolve("armv8_cortex_a53/cpu_cycles/").is_err());
    let nest = Fixture::new("power9-nest");
    assert_eq!(nest.catalog().resolve("nest_mcs_imc/event=0x118/").unwrap().encodings.len(), 2);
    for (pasted, corrected) in [("kprobe:do_sys_open", "probe:do_sys_open"), ("software:faults:", "faults")] {
        assert_eq!(model("skylakex").resolve(pasted).unwrap_err().suggestions, [corrected]);
    }
}

#[test]
fn another_tools_spelling_counts_as_much() {
    let channels = model("spr").resolve("unc_m_cas_count.rd").unwrap().to_libpfm().unwrap();
    assert_eq!(
        channels.split(',').collect::<Vec<_>>(),
        (0..12).map(|number| format!("spr_unc_imc{number}::UNC_M_CAS_COUNT:RD")).collect::<Vec<_>>()
    );
    for (name, raw) in [
        ("{cycles,mem-loads:pp}", "{r8203,cycles,"),
        ("{mem-loads-aux,mem-loads:pp}", "{r8203,cpu/"),
        ("mem-loads", "cpu/"),
    ] {
        let spelled = model("spr").resolve(name).unwrap().to_raw().replace("0:0x0", "cycles");
        assert!(spelled.starts_with(raw), "{spelled}");
    }
}
