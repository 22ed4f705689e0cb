//! The events whose bits perf's tables or libpfm get wrong, and the PMUs that only libpfm names.
//!
//! The values are worked out from Intel's files, the drivers' format fields and libpfm's tables.

use std::path::Path;

use lspmu::{Catalog, Machine, Query, Resolved, Tables};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{model, write};

/// CPU, name, config and config1.
type Case = (&'static str, &'static str, u64, u64);

fn resolve(catalog: &Catalog, name: &str) -> Resolved {
    catalog.resolve(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}

#[track_caller]
fn assert_bits_in(catalog: &Catalog, name: &str, config: u64, config1: u64) {
    let attrs: Vec<_> = resolve(catalog, name).encodings.iter().map(|encoding| encoding.attr).collect();
    let words: Vec<_> = attrs.iter().map(|attr| [attr.config, attr.config1, attr.config2]).collect();
    assert!(words == [[config, config1, 0]], "{name}: {words:x?}");
}

#[track_caller]
fn assert_bits(cases: &[Case]) {
    for &(cpu, name, config, config1) in cases {
        assert_bits_in(&model(cpu), name, config, config1);
    }
}

#[track_caller]
fn assert_note(cpu: &str, name: &str, words: &str) {
    let notes = resolve(&model(cpu), name).notes;
    assert!(notes.iter().any(|note| note.contains(words)), "{cpu}: {name}: {notes:?}");
}

#[test]
fn the_extended_unit_mask_is_kept() {
    assert_bits(&[
        ("pantherlake", "cpu_core::BR_INST_RETIRED.FAR_BRANCH", 0x100_0000_00c4, 0),
        ("pantherlake", "cpu_atom::uops_retired.x87", 0x100_0000_00c2, 0),
        ("arrowlake", "cpu_core::br_inst_retired.cond_taken_fwd", 0x100_0000_00c4, 0),
        ("novalake", "cpu_core::br_inst_retired.far_branch", 0x100_0000_00c4, 0),
        ("cascadelakex", "unc_upi_txl_hdr_match.data_hdr", 0x8_0000_0004, 0),
        ("icelakex", "unc_m2m_imc_writes.ch0_from_tgr", 0x5_0000_0038, 0),
        ("sapphirerapids", "unc_cha_tor_inserts.hit", 0x1_0000_0035, 0),
        ("sapphirerapids", "spr_unc_cha0::UNC_CHA_TOR_INSERTS:MISS", 0x2_0000_0035, 0),
        ("emeraldrapids", "unc_iio_num_tgt_matched_req_of_cpu", 0x7_0000_0000_008f, 0),
        ("graniterapids", "unc_b2cmi_imc_writes.ni", 0x3_0000_0025, 0),
    ]);
    assert_note("pantherlake", "cpu_core::br_inst_retired.far_branch", "perf's table has `event=0xc4`");
}

#[test]
fn the_ninth_bit_of_a_code_is_kept() {
    assert_bits(&[
        ("broadwellx", "bdx_unc_qpi0::UNC_Q_TxL_FLITS_G1:HOM_REQ", 0x20_0200, 0),
        ("haswellx", "unc_q_txl_flits_g2.ndr_ad", 0x20_0101, 0),
        ("ivytown", "unc_q_rxl_flits_g1.hom", 0x20_0602, 0),
        ("jaketown", "unc_p_core0_transition_cycles", 0x20_0003, 0),
        ("jaketown", "unc_u_msg_chnl_size_count.4b", 0x20_0147, 0),
    ]);
}

#[test]
fn filters_are_where_the_driver_reads_them() {
    assert_bits(&[
        ("jaketown", "UNC_C_LLC_LOOKUP:DATA_READ", 0x334, 0x7c_0000),
        ("ivytown", "unc_c_llc_lookup.write", 0x534, 0x7e_0000),
        ("haswellx", "unc_c_llc_lookup.any", 0x1134, 0xfe_0000),
        ("broadwellde", "bdx_unc_cbo0::UNC_C_LLC_LOOKUP:DATA_READ", 0x334, 0xfe_0000),
        ("broadwellx", "cbox/unc_c_llc_lookup.data_read,filter_state=1/", 0x334, 0x2_0000),
        ("cascadelakex", "unc_cha_llc_lookup.data_read", 0x334, 0x1fe_0000),
        ("ivytown", "ivbep_unc_cbo0::UNC_C_LLC_LOOKUP:NID:nf=3", 0x5134, 0x3_007e_0000),
        ("ivytown", "ivbep_unc_cbo0::UNC_C_LLC_VICTIMS:STATE_S:NID:nf=1", 0x4437, 0x1_0000_0000),
        ("skylakex", "unc_cha_tor_inserts.ia_miss_drd", 0x2135, 0x4_0433_0000_0000),
        ("skylakex", "skx_unc_upi0::UNC_UPI_RXL_BASIC_HDR_MATCH:NCB:FILT_LOCAL", 0x2_0000_0e05, 0),
    ]);
    let name = "skx_unc_upi0::UNC_UPI_RXL_BASIC_HDR_MATCH:NCB:FILT_LOCAL";
    assert_note("skylakex", name, "libpfm gives config=0xe05,config1=0x2");
    // libpfm has no name that gives the driver's bits.
    assert!(resolve(&model("skylakex"), name).to_libpfm().is_err());
}

#[test]
fn single_wrong_rows_are_corrected() {
    assert_bits(&[
        ("power8", "PM_L1MISS_LAT_EXC_1024", 0x67_2003_01ea, 0),
        ("power8", "pm_rc_lifetime_exc_32", 0xde_2002_01e6, 0),
        ("elkhartlake", "cpu_clk_unhalted.ref", 0x13c, 0),
        ("nehalemep", "cpu_clk_unhalted.ref", 0x300, 0),
        ("bonnell", "uops_retired.stalled_cycles", 0x180_10c2, 0),
        ("skylakex", "fp_arith_inst_retired.8_flops", 0x60c7, 0),
    ]);
}

#[test]
fn libpfms_uncore_modifiers_set_the_drivers_fields() {
    assert_bits(&[
        ("skylakex", "skx_unc_cha0::UNC_C_TOR_INSERTS:IRQ:OPC0_RFO:lmem", 0x135, 0x4_0010_0000_0000),
        ("skylakex", "skx_unc_cha0::UNC_C_TOR_INSERTS:IRQ:OPC0_RFO:lmem=0:rmem=1", 0x135, 0x4_0020_0000_0000),
        // With no opcode to match, the bit for all opcodes must stay on.
        ("skylakex", "skx_unc_cha0::UNC_C_TOR_INSERTS:IA:isoc=0:loc=1:rem=1:lmem=1:rmem=1", 0x3135, 0x3b_0000_0000),
        ("skylakex", "skx_unc_cha0::UNC_C_TOR_INSERTS:IA:isoc=0", 0x3135, 0x3b_0000_0000),
        ("skylakex", "skx_unc_cha0::UNC_C_TOR_INSERTS:IRQ:OPC0_RFO:loc:rem:lmem:rmem", 0x135, 0x4_0033_0000_0000),
        ("skylakex", "skx_unc_upi0::UNC_UPI_RXL_BASIC_HDR_MATCH:WB:dnid=3", 0x2300_0000_0d05, 0),
        ("skylakex", "skx_unc_upi0::UNC_UPI_RXL_BASIC_HDR_MATCH:WB:rcsnid=1", 0x4_4000_0000_0d05, 0),
    ]);
}

#[test]
fn a_fixed_uncore_counter_takes_no_modifier() {
    assert_bits(&[("skylakex", "skx_unc_imc0::UNC_M_DCLOCKTICKS:e=0", 0xff, 0)]);
    let error = model("skylakex").resolve("skx_unc_imc0::UNC_M_DCLOCKTICKS:e=1").unwrap_err();
    assert!(error.to_string().contains("fixed counter"), "{error}");
}

#[test]
fn an_event_that_linux_cannot_count_says_so() {
    for (cpu, name, reason) in [
        ("icelakex", "UNC_IIO_BANDWIDTH_OUT.PART0_FREERUN", "no such counter"),
        ("snowridgex", "unc_iio_bandwidth_out.part7_freerun", "no such counter"),
        ("sandybridge", "unc_clock.socket", "no such counter"),
        ("ivytown", "ivbep_unc_pcu::UNC_P_DELAYED_C_STATE_ABORT_CORE0", "clears bit 21"),
        ("haswellx", "unc_h_addr_opc_match.filt", "does not set the filter"),
        ("haswellx", "hswep_unc_cbo0::UNC_C_LLC_LOOKUP:WRITE:NID:nf=1", "does not set the filter"),
    ] {
        assert_note(cpu, name, "cannot count it");
        assert_note(cpu, name, reason);
    }
    assert_bits(&[
        ("icelakex", "UNC_IIO_BANDWIDTH_IN.PART3_FREERUN", 0x23ff, 0),
        ("icelakex", "UNC_M_CLOCKTICKS_FREERUN", 0x10ff, 0),
        ("emeraldrapids", "UNC_IIO_BANDWIDTH_OUT.PART1_FREERUN", 0x31ff, 0),
    ]);
    let notes = resolve(&model("emeraldrapids"), "unc_iio_bandwidth_out.part1_freerun").notes;
    assert!(!notes.iter().any(|note| note.contains("cannot count")), "{notes:?}");
    assert!(model("icelakex").resolve("icx_unc_iio0::UNC_IIO_BANDWIDTH_IN:PART0_FREERUN").is_err());
}

#[test]
fn a_note_names_the_filter_or_the_event_with_the_same_bits() {
    assert_note("haswellx", "unc_c_tor_inserts.opcode", "`filter_opc`");
    assert_note("ivytown", "unc_p_freq_band2_cycles", "`filter_band2`");
    assert_note("skylakex", "unc_cha_tor_inserts.ia", "`filter_*`");
    assert_note("amdzen6", "l2_request_g2.all", "`l2_request_g2.ls_rd_sized` has the same bits");
    assert_note("power7", "PM_L3_RD_BUSY", "`pm_l3_co_mem` has the same bits");
    for masks in ["RD_RMM:RD_REG", "RD_REG:RD_UNDERFILL:RD_RMM"] {
        let name = format!("hswep_unc_imc0::UNC_M_CAS_COUNT:{masks}");
        assert_note("haswellx", &name, "the vendor table has config=0x2004");
    }
}

#[test]
fn every_caveat_in_the_tables_has_a_sentence_and_every_sentence_is_used() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("data");
    let mut used = std::collections::BTreeSet::new();
    for file in ["events", "libpfm"].iter().flat_map(|folder| data.join(folder).read_dir().unwrap()) {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let caveats = text.split_whitespace().filter_map(|word| word.strip_prefix("caveat="));
        used.extend(caveats.map(|caveat| caveat.split(':').next().unwrap().to_owned()));
    }
    let text = std::fs::read_to_string(data.join("caveats.tsv")).unwrap();
    let rows = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('\t'));
    assert_eq!(used, rows.map(|(key, _)| key.to_owned()).collect());
}

#[test]
fn the_off_module_register_goes_by_either_of_the_drivers_names() {
    let name = "cpu_core::mem_load_l2_miss_retired.l3_miss";
    let described = resolve(&model("novalake"), name);
    assert!(described.to_perf().contains("offmodule_rsp=0x"), "{}", described.to_perf());
    for field in ["offmodule_rsp", "offcore_rsp"] {
        let sysfs = TempDir::new().unwrap();
        let formats = [("format/event", "config:0-7"), ("format/umask", "config:8-15,40-47")];
        for (file, text) in [("type", "4"), ("cpus", "0")].iter().chain(&formats) {
            write(&sysfs.path().join("cpu_core").join(file), text);
        }
        write(&sysfs.path().join("cpu_core/format").join(field), "config1:0-63");
        let machine = Machine::builder().sysfs(sysfs.path()).cpu("novalake").build().unwrap();
        let resolved = resolve(&Catalog::new(machine, Tables::built_in()).unwrap(), name);
        assert_eq!((resolved.encodings[0].attr, resolved.notes.len()), (described.encodings[0].attr, 0), "{field}");
    }
}

#[test]
fn the_pmus_that_only_libpfm_names_resolve() {
    assert_bits(&[
        ("thunderx2", "tx2_dmc1::UNC_DMC_READS", 0xf, 0),
        ("thunderx2", "UNC_CCPI_GIC", 0x12d, 0),
        ("power8", "powerpc_nest_mcs_write::MCS_00", 0x198, 0),
        ("GenuineIntel-6-17-A", "L2_LINES_IN:BOTH_CORES", 0xf024, 0),
        ("GenuineIntel-11-1-2", "knc::INSTRUCTIONS_EXECUTED", 0x16, 0),
        ("AuthenticAMD-16-4-2", "RETIRED_INSTRUCTIONS:c=1", 0x100_00c0, 0),
        ("AuthenticAMD-21-2-0", "amd64_fam15h_nb::DRAM_ACCESSES:DCT0_PAGE_HIT", 0x1e0, 0),
        ("0x003f0201", "PM_INST_DISP", 0x200f2, 0),
        ("amdzen4", "ppc970::PM_INST_DISP", 0x320, 0),
    ]);
    // A table is shared by the revisions of a family, and a later event is not an earlier revision's.
    let has_thermal_event = |cpu| {
        let query = Query::new().all(true).matching("^thermal_status_and_ecc_errors").unwrap();
        !model(cpu).list(&query).unwrap().events.is_empty()
    };
    assert_eq!(["AuthenticAMD-15-5-1", "AuthenticAMD-15-41-2"].map(has_thermal_event), [false, true]);
}

#[test]
fn a_pmu_of_libpfms_that_has_no_table_is_refused_as_such() {
    for (name, subject) in [("netburst::instr_retired", "Netburst"), ("WSM_UNC::UNC_CLK_UNHALTED", "Westmere")] {
        let message = model("skylakex").resolve(name).unwrap_err().to_string();
        assert!(message.contains(subject) && message.contains("no table"), "{message}");
    }
}

/// Imports one model's events as a kernel tree of this version, and gives that model's catalog.
fn with_kernel_import(kernel: u32, cpu: &str, table_version: &str, events: &Value) -> Catalog {
    let work = TempDir::new().unwrap();
    let (tree, data) = (work.path().join("linux"), work.path().join("data"));
    let x86 = tree.join("tools/perf/pmu-events/arch/x86");
    write(&tree.join("Makefile"), format!("VERSION = {kernel}\nPATCHLEVEL = 1\nSUBLEVEL = 0\n"));
    write(&x86.join("mapfile.csv"), format!("GenuineIntel-99-1,{table_version},{cpu},core\n"));
    write(&x86.join(cpu).join("events.json"), events.to_string());
    Tables::import(tree, &data).unwrap();
    Catalog::new(Machine::builder().cpu(cpu).build().unwrap(), Tables::load_from(data)).unwrap()
}

#[test]
fn a_newer_kernel_changes_bits_but_does_not_bring_back_the_wrong_ones() {
    let events = json!([
        {"Unit": "QPI", "EventName": "UNC_Q_TxL_FLITS_G1.HOM_REQ", "UMask": "0x2"},
        {"Unit": "CBOX", "EventName": "UNC_C_LLC_LOOKUP.DATA_READ", "EventCode": "0x34", "UMask": "0x3"},
        {"Unit": "QPI", "EventName": "UNC_Q_TxL_FLITS_G1.HOM", "EventCode": "0x77"},
    ]);
    let catalog = with_kernel_import(99, "broadwellx", "v99", &events);
    assert_bits_in(&catalog, "unc_q_txl_flits_g1.hom_req", 0x20_0200, 0);
    assert_bits_in(&catalog, "unc_c_llc_lookup.data_read", 0x334, 0xfe_0000);
    assert_bits_in(&catalog, "unc_q_txl_flits_g1.hom", 0x77, 0);
}

#[test]
fn an_older_kernel_changes_no_bits_whatever_its_map_file_says() {
    // Linux 6.1 has both: a free-running counter on the ordinary PMU, and too high a version for one table.
    let events = json!([
        {"Unit": "IIO", "EventName": "UNC_IIO_BANDWIDTH_IN.PART3_FREERUN"},
        {"Unit": "CHA", "EventName": "UNC_CHA_CLOCKTICKS", "EventCode": "0x77"},
    ]);
    let catalog = with_kernel_import(6, "icelakex", "v99", &events);
    assert_bits_in(&catalog, "unc_iio_bandwidth_in.part3_freerun", 0x23ff, 0);
    assert_bits_in(&catalog, "unc_cha_clockticks", 0, 0);
}

#[test]
fn new_rows_that_may_have_lost_the_extended_unit_mask_are_refused() {
    let events = json!([
        {"Unit": "CHA", "EventName": "UNC_CHA_NEW.HIT", "EventCode": "0x77"},
        {"Unit": "CHA", "EventName": "UNC_CHA_NEW.MISS", "EventCode": "0x77"},
    ]);
    let catalog = with_kernel_import(99, "graniterapids", "v99", &events);
    for name in ["unc_cha_new.hit", "uncore_cha::UNC_CHA_NEW:MISS"] {
        let error = catalog.resolve(name).unwrap_err();
        assert!(error.message.contains("lost the extended unit mask"), "{error}");
    }
    assert!(catalog.list(&Query::new().all(true).matching("unc_cha_new").unwrap()).unwrap().events.is_empty());
}

#[test]
fn intels_files_keep_the_corrections_and_the_caveats() {
    let work = TempDir::new().unwrap();
    let (checkout, data) = (work.path().join("perfmon"), work.path().join("data"));
    write(&checkout.join("mapfile.csv"), "GenuineIntel-6-2D,V99,/uncore.json,uncore\n");
    let events = json!([
        {"Unit": "PCU", "EventName": "UNC_P_CORE0_TRANSITION_CYCLES", "EventCode": "0x3", "ExtSel": "1"},
        {"Unit": "PCU", "EventName": "UNC_P_FREQ_BAND0_CYCLES", "EventCode": "0xb"},
    ]);
    write(&checkout.join("uncore.json"), events.to_string());
    Tables::import(checkout, &data).unwrap();
    let catalog = Catalog::new(Machine::builder().cpu("jaketown").build().unwrap(), Tables::load_from(data)).unwrap();
    assert_bits_in(&catalog, "unc_p_core0_transition_cycles", 0x20_0003, 0);
    assert!(resolve(&catalog, "unc_p_freq_band0_cycles").notes[0].contains("filter_band0"));
}

#[test]
fn an_event_with_no_unit_mask_has_the_dispute_of_the_mask_that_libpfm_takes_it_for() {
    assert_note("sapphirerapids", "spr::INST_RETIRED", "config=0xc0 for `inst_retired:any`");
}

/// A name with no modifier is answered from what was worked out when the rows were compiled, and any other from
/// libpfm's table.
#[test]
fn a_modifier_for_the_mode_changes_no_names_bits_or_notes() {
    let (tables, mut compared) = (Tables::built_in(), 0);
    let mut pmus = tables.libpfm_pmus();
    pmus.dedup_by(|next, kept| next.shares_table_with(kept));
    for pmu in pmus {
        let catalog = model(pmu.model());
        let answer = |name: &str| {
            let event = catalog.resolve_without_hints(name).map_err(|error| error.kind)?;
            let words: Vec<_> =
                event.encodings.iter().map(|on| [on.attr.config, on.attr.config1, on.attr.config2]).collect();
            Ok::<_, lspmu::NameErrorKind>((words, event.notes))
        };
        for event in (0..pmu.event_count()).map(|position| pmu.event_at(position)) {
            for umask in event.unit_masks().map(|umask| format!(":{}", umask.name)).chain([String::new()]) {
                let name = format!("{}::{}{umask}", pmu.name(), event.name());
                assert_eq!(answer(&name), answer(&format!("{name}:mh=1")), "{name}");
                compared += 1;
            }
        }
    }
    assert!(compared > 30_000, "{compared}");
}
