//! `resolve --as`

use std::fs;

use tempfile::TempDir;

use crate::support::{Fixture, LSPMU, lspmu, model, program, require, run, say_skipped, works};

const FOR_CODE: [&str; 5] = [
    "cycles:upD",
    "cpu/mem-loads,ldlat=30,freq=99,name='*\\'/k",
    "mem:0x1000/8:w",
    "uncore_imc_*/cas_count_read/",
    "unc_upi_clockticks",
];

#[test]
fn each_form_spells_the_same_event() {
    let server = Fixture::new("server");
    let catalog = server.catalog();
    for (name, perf, raw, libpfm) in [
        ("INST_RETIRED:ANY_P:u", "cpu/event=0xc0/u", "rc0:u", "spr::INST_RETIRED:ANY_P:u"),
        (
            "cpu/mem-loads,ldlat=30/pp",
            "{cpu/event=0x3,umask=0x82/,cpu/event=0xcd,umask=0x1,ldlat=0x1e/pp}",
            "{r8203,cpu/config=0x1cd,config1=0x1e/pp}",
            "spr::MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=30:precise=2",
        ),
        (
            "l2_rqsts.rfo_miss/cmask=2,period=9/",
            "cpu/event=0x24,umask=0x22,cmask=0x2,period=9/",
            "r2002224/period=9/",
            "spr::L2_RQSTS:RFO_MISS:c=2:period=9",
        ),
        ("topdown.backend_bound_slots", "cpu/event=0xa4,umask=0x2/", "r2a4", "perf_raw::r2a4"),
        (
            "uncore_imc_1::cas_count_read",
            "uncore_imc_1/cas_count_read/",
            "uncore_imc_1/config=0xcf05/",
            "spr_unc_imc1::UNC_M_CAS_COUNT:RD",
        ),
        (
            "{cs,LLC-loads:k}:W",
            "{context-switches,LLC-loads:k}:W",
            "{1:0x3,3:0x2:k}:W",
            "perf::PERF_COUNT_SW_CONTEXT_SWITCHES,perf::PERF_COUNT_HW_CACHE_LL:READ:ACCESS:k",
        ),
    ] {
        let resolved = catalog.resolve(name).unwrap();
        assert_eq!([resolved.to_perf(), resolved.to_raw(), resolved.to_libpfm().unwrap()], [perf, raw, libpfm]);
    }
    assert_eq!(catalog.resolve("unc_cha_tor_inserts.hit").unwrap().to_perf(), "uncore_cha/event=0x35,umask=0x100/");
    assert_eq!(catalog.resolve("msr::tsc").unwrap().to_libpfm().unwrap_err().kind, lspmu::NameErrorKind::NoSpelling);
}

#[test]
fn the_c_compiles_to_the_librarys_own_bytes() {
    require!(works(&["cc", "--version"]), "a C compiler");
    let (server, work) = (Fixture::new("server"), TempDir::new().unwrap());
    let code = run(server.lspmu(&["resolve", "--as", "c"]).args(FOR_CODE)).out;
    // The first 72 bytes reach to config2 in every version of the struct; `size` is the header's own.
    let main = r#"
        #include <stdio.h>
        int main(void) {
            struct perf_event_attr *all[] = { &attr, &attr_2, &attr_3, &attr_4 };
            for (int n = 0; n < 4; n++, puts(""))
                for (int i = 0; i < 72; i++)
                    if (i / 4 != 1) printf("%d,", ((unsigned char *)all[n])[i]);
        }"#;
    fs::write(work.path().join("attrs.c"), code + main).unwrap();
    let compiled = run(program("cc").current_dir(&work).args(["-Wall", "-Wextra", "-Werror", "attrs.c"]));
    assert_eq!(compiled.code, 0, "{}", compiled.err);
    let printed = run(&mut program(work.path().join("a.out"))).out;
    assert_eq!(printed.lines().count(), 4);
    for (name, line) in FOR_CODE.iter().zip(printed.lines()) {
        let bytes = server.catalog().resolve(name).unwrap().encodings[0].attr.to_bytes().unwrap();
        assert_eq!(
            line,
            bytes[..4].iter().chain(&bytes[8..72]).map(|byte| format!("{byte},")).collect::<String>(),
            "{name}"
        );
    }
}

/// The generated Rust is kept in a file that this test compiles, and must equal what is printed.
#[rustfmt::skip]
#[allow(dead_code, clippy::field_reassign_with_default)]
mod generated {
    include!("snapshots/attrs.rs.txt");
}

#[test]
fn the_rust_compiles() {
    let code = run(Fixture::new("server").lspmu(&["resolve", "--as", "rust"]).args(FOR_CODE)).out;
    assert_eq!(code, include_str!("snapshots/attrs.rs.txt"));
    let attr = generated::attr_2();
    assert_eq!((attr.config, attr.config1, attr.sample_freq, attr.freq(), attr.exclude_user()), (0x1cd, 30, 99, 1, 1));
}

#[test]
fn perf_accepts_what_is_spelled_for_it() {
    require!(works(&["perf", "stat", "-e", "task-clock", "true"]), "a perf that works");
    for name in [
        "perf::faults:u",
        "{PERF_COUNT_SW_TASK_CLOCK,faults}:u",
        "perf::task-clock:u:period=100000",
        "mem:0x1000/8:w:u",
    ] {
        let spelled = crate::support::live().resolve(name).unwrap().to_perf();
        assert!(works(&["perf", "stat", "-e", &spelled, "true"]), "{spelled}");
    }
}

#[test]
fn a_generic_event_given_by_number_keeps_its_core_type() {
    for (machine, name) in [
        ("skylake", "0:0x1003000000000"),
        ("skylake", "3:0x400000000"),
        ("hybrid", "0:0x1"),
        ("hybrid", "0:0x6300000001"),
    ] {
        let fixture = Fixture::new(machine);
        let resolved = fixture.catalog().resolve(name).unwrap();
        assert_eq!([resolved.to_perf(), resolved.name.clone()], [name, name]);
        assert_eq!(resolved.to_libpfm().is_ok(), name == "0:0x1", "{name}");
    }
    let hybrid = Fixture::new("hybrid");
    assert_eq!(hybrid.catalog().resolve("0:0x400000000").unwrap().to_perf(), "cpu_core/cycles/");
}

#[test]
fn a_quote_goes_only_around_a_whole_value() {
    let fixture = Fixture::new("skylake");
    let catalog = fixture.catalog();
    for terms in ["name=a'b,c,'d", "name=it's,period=7", "name='open", "call-graph='a'b"] {
        let error = catalog.resolve(&format!("cpu/event=1,{terms}/")).unwrap_err();
        assert!(error.message.contains("stray quote"), "{terms}: {error}");
    }
    assert_eq!(catalog.resolve("cpu/event=1,name='a,b'/").unwrap().to_perf(), "cpu/event=0x1,name='a,b'/");
}

#[test]
fn labels_that_differ_outside_ascii_stay_apart() {
    let spelled = model("skylake").resolve("cs/name=größe/,cs/name=grüße/").unwrap().to_perf();
    assert_eq!(spelled, "context-switches/name=gr_uf6__udf_e/,context-switches/name=gr_ufc__udf_e/");
}

#[test]
fn a_spelling_for_perf_starts_no_command_in_a_shell() {
    let fixture = Fixture::new("skylake");
    let catalog = fixture.catalog();
    for value in ["$(id)", "'$(id)'", "`id`", "a;id", "a|id", "a>b", "a b", "a&id", "\"a\"", "a\\b", "a\nid"] {
        let error = catalog.resolve(&format!("cpu/event=1,call-graph={value}/")).unwrap_err();
        assert!(error.message.contains("perf would refuse"), "{value}: {error}");
        let labelled = catalog.resolve(&format!("cpu/event=1,name={value}/")).unwrap().to_perf();
        let label = labelled.strip_prefix("cpu/event=0x1,name=").unwrap().strip_suffix('/').unwrap();
        assert!(label.chars().all(|character| character.is_ascii_alphabetic() || character == '_'), "{labelled}");
    }
    let passed_on = catalog.resolve("cpu/event=1,call-graph='dwarf,64',metric-id=a*/").unwrap().to_perf();
    assert_eq!(passed_on, "cpu/event=0x1,call-graph='dwarf,64',metric-id='a*'/");
}

#[test]
fn a_group_is_quoted_for_a_shell_only_on_a_terminal() {
    let args = ["resolve", "--as", "perf", "{faults,cs}"];
    assert_eq!(run(&mut lspmu(&args)).out, "{page-faults,context-switches}\n");
    let mut command = std::process::Command::new(LSPMU);
    command.args(args);
    let Some((_, shown)) = crate::terminal::run_on_terminal(80, command) else { return say_skipped("a terminal") };
    assert_eq!(shown, "'{page-faults,context-switches}'\n");
}
