//! Both grammars, and their refusals.

use lspmu::NameErrorKind::*;
use lspmu::{Attr, Catalog, Snapshot};

use crate::support::{Fixture, json, lspmu, model, write};

fn attr(catalog: &Catalog, name: &str) -> Attr {
    catalog.resolve(name).unwrap_or_else(|error| panic!("{name}: {error}")).encodings[0].attr
}

#[test]
fn names_give_their_bits() {
    let server = Fixture::new("server");
    let catalog = server.catalog();
    for (name, type_id, config, config1) in [
        ("instructions", 0, 1, 0),
        ("cpu/instructions/", 4, 0xc0, 0),
        ("cpu/stalled-cycles-backend/", 0, 8, 0),
        ("CPU-CYCLES", 0, 0, 0),
        ("l1d-prefetch-miss", 3, 0x1_0200, 0),
        ("PERF_COUNT_HW_CACHE_DTLB:WRITE:ACCESS", 3, 0x103, 0),
        ("perf::PERF_COUNT_HW_CACHE_LL", 3, 0x1_0002, 0),
        ("software/cs/", 1, 3, 0),
        ("1:0x2", 1, 2, 0),
        ("r1a8", 4, 0x1a8, 0),
        ("perf_raw::r1a8", 4, 0x1a8, 0),
        (" cpu/ event=0xa8, umask=1, cmask=2, inv / ", 4, 0x280_01a8, 0),
        ("cpu/config=0x1a8,umask=2/", 4, 0x2a8, 0),
        ("cpu/mem-loads,ldlat=0x40/", 4, 0x1cd, 0x40),
        ("cpu/event=mem-loads/", 4, 0x1cd, 3),
        ("instructions/cmask=1/", 4, 0x100_00c0, 0),
        ("L2_RQSTS.CODE_RD_MISS", 4, 0x2424, 0),
        ("spr::l2_rqsts:k:code_rd_miss:c=3:e=y", 4, 0x304_2424, 0),
        ("spr::BR_INST_RETIRED", 4, 0xc4, 0),
        ("spr::BR_INST_RETIRED:0x11", 4, 0x11c4, 0),
        ("spr::FRONTEND_RETIRED:LATENCY_GE_16", 4, 0x1c6, 0x60_1006),
        ("spr::INST_RETIRED:ANY_P:k=1:u=1:e=0:i=0:c=0:t=0:intx=0:intxcp=0", 4, 0xc0, 0),
        ("spr_unc_cha7::UNC_CHA_CLOCKTICKS:t=2", 107, 0x200_0001, 0),
        ("cha_1/event=1,umask=0x1ff/", 101, 0x1_0000_ff01, 0),
        ("uncore_imc_[23]/cas_count_read/", 202, 0xcf05, 0),
        ("amdzen5::ex_ret_instr", 4, 0xc0, 0),
    ] {
        let attr = attr(&catalog, name);
        assert_eq!((attr.type_id, attr.config, attr.config1), (Some(type_id), config, config1), "{name}");
    }
}

#[test]
fn odd_fields_and_parameters() {
    let odd = Fixture::new("odd");
    let attr = attr(&odd.catalog(), "wide/asks,low=0xff,third=9,both=0x100,split=0x1d,fourth/");
    assert_eq!(
        [attr.config, attr.config1, attr.config2, attr.config3, attr.config4],
        [2, 1 << 63 | 3 << 40 | 1, 0x1ff, 0x90, 1]
    );
    assert_eq!(odd.catalog().resolve("wide::asks:low=1").unwrap_err().kind, NeedsParameter);
}

#[test]
fn only_the_exclude_bits_that_a_name_asks_for_are_set() {
    let catalog = model("skylake");
    for (name, expected) in [
        ("cycles", ""),
        ("cycles:u", "kh"),
        ("cycles:uk", "h"),
        ("cycles:ukh", ""),
        ("perf::cycles:k=0", "k"),
        ("skl::INST_RETIRED:ANY_P:u=0:k=1", "uh"),
        ("cycles:GI", "IH"),
        ("perf::cycles:mh", "G"),
    ] {
        let attr = attr(&catalog, name);
        let set = [
            attr.exclude_user,
            attr.exclude_kernel,
            attr.exclude_hv,
            attr.exclude_idle,
            attr.exclude_host,
            attr.exclude_guest,
        ];
        assert_eq!(
            "ukhIHG".chars().zip(set).filter(|(_, set)| *set).map(|(letter, _)| letter).collect::<String>(),
            expected,
            "{name}"
        );
    }
}

#[test]
fn the_letter_e_means_what_its_grammar_says() {
    let catalog = model("haswell");
    let read = |name| (attr(&catalog, name).config, attr(&catalog, name).exclusive);
    assert_eq!(read("inst_retired.any_p:e"), (0xc0, true));
    assert_eq!(read("cpu::inst_retired:any_p:e"), (0x4_00c0, false));
    assert_eq!(read("l2_lines_in:e"), (0x4f1, false));
    assert_eq!(read("l2_lines_in:e:e=1"), (0x4_04f1, false));
}

#[test]
fn a_groups_modifiers_add_to_its_members() {
    let list = model("skylake").resolve("{cycles:kp,cpu/event=1,name='a,b'/}:upD,cs").unwrap();
    let (group, members) = (&list.members()[0], &list.members()[0].members());
    assert!(group.is_group() && !list.is_group() && list.events().len() == 3 && list.units().len() == 2);
    let read = |attr: &Attr| (attr.exclude_user, attr.exclude_kernel, attr.precise_ip, attr.pinned);
    assert_eq!(read(&members[0].encodings[0].attr), (false, false, 2, true));
    assert_eq!(read(&members[1].encodings[0].attr), (false, true, 1, false));
    assert_eq!(members[1].label.as_deref(), Some("a,b"));
}

#[test]
fn breakpoints() {
    let catalog = model("skylake");
    let read =
        |attr: Attr| (attr.type_id, attr.config1, attr.config2, attr.bp_type, attr.sample_period, attr.exclude_kernel);
    assert_eq!(read(attr(&catalog, "mem:4096")), (Some(5), 0x1000, 4, 3, 0, false));
    assert_eq!(read(attr(&catalog, "mem:0x1000/8:w:u")), (Some(5), 0x1000, 8, 2, 0, true));
    assert_eq!(read(attr(&catalog, "mem:0x1000/2:r/period=3/u")), (Some(5), 0x1000, 2, 1, 3, true));
}

#[test]
fn a_name_on_several_pmus_has_an_encoding_on_each() {
    let hybrid = Fixture::new("hybrid");
    let catalog = hybrid.catalog();
    let read = |name| {
        let encodings = catalog.resolve(name).unwrap().encodings;
        encodings
            .iter()
            .map(|on| format!("{} {:#x} {}", on.pmu, on.attr.config, on.cpus.as_ref().unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!(read("instructions"), ["cpu_atom 0x800000001 4-7", "cpu_core 0x400000001 0-3"]);
    assert_eq!(read("br_inst_retired.cond"), ["cpu_atom 0x7ec4 4-7", "cpu_core 0x11c4 0-3"]);
    assert_eq!(read("adl_grt::BR_INST_RETIRED:COND"), ["cpu_atom 0x7ec4 4-7"]);
    assert_eq!(read("r1c4"), ["cpu_core 0x1c4 0-3"]);
}

#[test]
fn a_bare_name_never_stands_for_several_kinds_of_pmu() {
    let board = Fixture::new("big-little");
    for pmu in ["arm_dsu_0", "arm_dsu_1", "hisi_sccl1_l3c0", "hisi_sccl3_l3c1"] {
        let own = if pmu.starts_with("arm") { "l1d_cache_refill" } else { "rd_hit" };
        for (file, text) in
            [("type", "40"), ("cpumask", "0"), ("format/event", "config:0-31"), ("events/bus_access_chi", "event=1")]
        {
            write(&board.path(&format!("{pmu}/{file}")), text);
        }
        write(&board.path(&format!("{pmu}/events/{own}")), "event=3");
    }
    let catalog = board.catalog();
    let pmus = |name: &str| Vec::from_iter(catalog.resolve(name).unwrap().encodings.into_iter().map(|on| on.pmu));
    for name in ["l1d_cache_refill", "L1D_CACHE_REFILL:u=1"] {
        assert!(pmus(name).iter().all(|pmu| pmu.starts_with("armv8")), "{name}");
    }
    assert_eq!(
        [pmus("rd_hit").len(), pmus("arm_dsu/l1d_cache_refill/").len(), pmus("*/bus_access_chi/").len()],
        [2, 2, 4]
    );
    let refusal = catalog.resolve("bus_access_chi").unwrap_err();
    assert!(refusal.message.contains("several kinds") && pmus(&refusal.suggestions[0]) == ["arm_dsu_0", "arm_dsu_1"]);
}

#[test]
fn an_absent_pmu_resolves_from_its_layout_with_a_note() {
    let server = Fixture::new("server");
    let resolved = server.catalog().resolve("unc_upi_txl_flits.all_data").unwrap();
    assert_eq!((resolved.encodings[0].attr.type_id, resolved.encodings[0].attr.config), (None, 0xf02));
    assert!(resolved.notes[0].contains("built-in layout") && resolved.encodings[0].attr.to_bytes().is_none());
}

#[test]
fn a_refusal_has_a_kind_blames_a_part_and_offers_near_names() {
    let server = Fixture::new("server");
    let catalog = server.catalog();
    for (name, kind, part, suggestion) in [
        ("cycels:u", UnknownEvent, "cycels", "perf::cycles"),
        ("cs,cpu/evnt=0x3c/", UnknownTerm, "evnt", "event"),
        ("cpu/event=1,invv/", UnknownTerm, "invv", "inv"),
        ("cpuu/event=1/", UnknownPmu, "cpuu", "cpu"),
        ("sprr::INST_RETIRED", UnknownPmu, "sprr", "spr"),
        ("cpu::l2_rqsts:mis", UnknownUmask, "mis", "cpu::l2_rqsts:miss"),
        ("spr::BR_INST_RETIRED:ANY", UnknownUmask, "ANY", ""),
        ("l2_rqsts", NeedsUmask, "l2_rqsts", "l2_rqsts:all_code_rd"),
        ("ex_ret_instr", UnknownEvent, "ex_ret_instr", "cpu::inst_retired:any_p"),
        ("cpu/umask=0x100/", ValueTooWide, "0x100", ""),
        ("cpu/config=0x10000000000000000/", ValueTooWide, "0x10000000000000000", ""),
        ("r10000000000000000", ValueTooWide, "r10000000000000000", ""),
        ("cycles:pppp", ValueTooWide, "pppp", ""),
        ("spr::L2_RQSTS:RFO_HIT:RFO_MISS", Conflict, "RFO_MISS", ""),
        ("hsw::L2_LINES_IN:S:I", Conflict, "I", ""),
        ("cpu/event=1,event=2/", Conflict, "event=2", ""),
        ("cpu/instructions,mem-loads/", Conflict, "mem-loads", ""),
        ("cycles/period=1,freq=2/", Conflict, "freq=2", ""),
        ("mem:0x10:wx", Conflict, "wx", ""),
        ("cpu/event=/", Syntax, "event=", ""),
        ("cpu/event=1", Syntax, "/event=1", ""),
        ("{cs,{cs}}", Syntax, "{", ""),
        ("{cs", Syntax, "{", ""),
        ("cs,", Syntax, "", ""),
        ("cs:uu", Syntax, "u", ""),
    ] {
        let error = catalog.resolve(name).expect_err(name);
        assert_eq!((error.kind, &name[error.span.clone()]), (kind, part), "{name}: {error}");
        assert!(
            suggestion.is_empty() || error.suggestions.iter().any(|near| near == suggestion),
            "{name}: {:?}",
            error.suggestions
        );
    }
}

#[test]
fn bits_decode_to_every_name_or_else_the_nearest() {
    let catalog = model("skylakex");
    let decode = |raw| {
        let matches = catalog.decode(raw).unwrap().matches.into_iter();
        matches
            .map(|found| found.difference.map_or(found.name.clone(), |terms| format!("{} + {terms}", found.name)))
            .collect::<Vec<_>>()
    };
    assert_eq!(decode("r01c4"), ["cpu::br_inst_retired:cond", "cpu::br_inst_retired:conditional"]);
    assert_eq!(decode("0x5301c4"), decode("r01c4"));
    assert_eq!(decode("cpu/event=0xcd,umask=1,ldlat=8/"), ["cpu::mem_trans_retired:load_latency_gt_8"]);
    assert_eq!(decode("cpu/event=0xc0,cmask=1,inv/")[1], "cpu::inst_retired:any_p + cmask=1, inv");
    assert_eq!(decode("r11ff"), [""; 0]);
}

#[test]
fn details_show_the_vendor_event_behind_a_generic_one() {
    let behind = |machine, name| {
        let fixture = Fixture::new(machine);
        let catalog = fixture.catalog();
        catalog.details(&catalog.resolve(name).unwrap()).pop().unwrap().behind
    };
    assert_eq!(behind("server", "branch-misses"), ["cpu::br_misp_retired:all_branches"]);
    assert_eq!(behind("big-little", "cache-misses"), ["armv8_cortex_a76::l1d_cache_refill"]);
}

#[test]
fn a_tracepoint_given_by_number_is_known_by_its_name() {
    let mut snapshot = json(&mut lspmu(&["snapshot", "--cpuid", "amdzen1"]));
    snapshot["machine"]["tracepoints"] = serde_json::json!({"sched:sched_switch": 311});
    snapshot["machine"]["no_tracefs"] = serde_json::Value::Null;
    let catalog = Snapshot::from_json(&snapshot.to_string()).unwrap().into_catalog().unwrap();
    assert_eq!(catalog.resolve("{2:311,2:312}").unwrap().to_perf(), "{sched:sched_switch,2:0x138}");
    assert_eq!(catalog.decode("2:311").unwrap().matches[0].name, "tracepoint::sched:sched_switch");
}

#[test]
fn an_instance_that_differs_from_its_siblings_gives_its_own_answer() {
    let fixture = Fixture::new("server");
    write(&fixture.path("uncore_cha_5/format/event"), "config1:0-7");
    write(&fixture.path("uncore_cha_7/events/only_here"), "event=0x9");
    let catalog = fixture.catalog();
    let encodings = catalog.resolve("unc_cha_clockticks").unwrap().encodings;
    let words: Vec<_> = encodings[4..7].iter().map(|encoding| (encoding.attr.config, encoding.attr.config1)).collect();
    assert_eq!(words, [(1, 0), (0, 1), (1, 0)]);
    let only_here = catalog.resolve("only_here").unwrap().encodings;
    assert_eq!(only_here.iter().map(|encoding| &encoding.pmu).collect::<Vec<_>>(), ["uncore_cha_7"]);
}
