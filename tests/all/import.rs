//! `lspmu tables import` and `update`

use std::fs;
use std::os::unix::fs::{MetadataExt, lchown, symlink};
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use lspmu::report::DescriptionSource;
use lspmu::{Catalog, Machine, Query, Tables};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{assert_refused, is_privileged, lspmu, require, run, shell, works, write};

struct Work(TempDir);

impl Work {
    /// With a kernel tree that has a new CPU, words for a known event, and an Arm standard event.
    fn new() -> Self {
        let work = Self(TempDir::new().unwrap());
        write(&work.path("linux/Makefile"), "VERSION = 9\nPATCHLEVEL = 1\nSUBLEVEL = 0\n");
        write(
            &work.arch("x86/mapfile.csv"),
            "Family-model,Version,Filename,EventType\nGenuineIntel-20-[12],v1,futurelake,core\nAuthenticAMD-26-4,v1,amdzen5,core\n",
        );
        let new = json!([
            {"EventName": "WARP.ENGAGED", "EventCode": "0xb7,0xbb", "UMask": "0x102", "MSRIndex": "0x1a6", "MSRValue": "0x10", "BriefDescription": "Jumps."},
            {"EventName": "INST_RETIRED.ANY", "UMask": "0x1", "Counter": "Fixed counter 0"},
            {"MetricName": "ipc", "MetricExpr": "a / b"},
        ]);
        write(&work.arch("x86/futurelake/virtual-memory.json"), serde_json::to_string_pretty(&new).unwrap());
        let known = json!([{"EventName": "ex_ret_instr", "EventCode": "0xc1", "BriefDescription": "Brief\u{1b}[2J.", "PublicDescription": "Long\n\twords."}]);
        write(&work.arch("x86/amdzen5/core.json"), known.to_string());
        write(&work.arch("arm64/mapfile.csv"), "# comment\n0x00000000410fff00,v1,arm/future-core,core\n");
        write(
            &work.arch("arm64/common.json"),
            json!([{"EventName": "STD", "EventCode": "0x4001", "BriefDescription": "Standard."}]).to_string(),
        );
        write(&work.arch("arm64/arm/future-core/all.json"), json!([{"ArchStdEvent": "std"}]).to_string());
        work
    }

    fn path(&self, below: &str) -> PathBuf {
        self.0.path().join(below)
    }

    fn arch(&self, below: &str) -> PathBuf {
        self.path("linux/tools/perf/pmu-events/arch").join(below)
    }

    fn lspmu(&self, args: &[&str]) -> Command {
        let mut command = lspmu(args);
        command.env("XDG_DATA_HOME", self.path("data")).current_dir(&self.0);
        command
    }

    /// Makes the kernel tree a repository, and gives its URL.
    fn commit_kernel(&self) -> String {
        let commit = "git init -q && git add . && git -c user.name=t -c user.email=t@example.org -c commit.gpgsign=false commit -qm t";
        assert_eq!(run(shell(&["sh", "-c"], commit).current_dir(self.path("linux"))).code, 0);
        format!("file://{}", self.path("linux").display())
    }

    /// Runs `tables update` with `script` in place of git, in which `git` is the real one. Gives what it all prints.
    fn update_with_git(&self, script: &str) -> String {
        write(&self.path("git.txt"), format!("#!/bin/sh\nPATH=${{PATH#*:}}\n{script}\n"));
        let update = format!("env --default-signal lspmu tables update --json --url {}", self.commit_kernel());
        let script = format!(
            "mkdir bin tmp; install git.txt bin/git; PATH=$PWD/bin:$PATH TMPDIR=$PWD/tmp {update}; echo $?; ls -A tmp"
        );
        run(shell(&["sh", "-c"], &script).env("XDG_DATA_HOME", self.path("data")).current_dir(&self.0)).out
    }

    fn import(&self, source: &str) {
        Tables::import(self.path(source), self.path("data/lspmu")).unwrap();
    }

    fn stored(&self) -> Vec<u8> {
        fs::read(self.path("data/lspmu/linux.tables")).unwrap()
    }

    fn catalog(&self, cpu: &str) -> Catalog {
        catalog_from(&self.path("data/lspmu"), cpu)
    }
}

fn catalog_from(folder: &Path, cpu: &str) -> Catalog {
    Catalog::new(Machine::builder().cpu(cpu).build().unwrap(), Tables::load_from(folder)).unwrap()
}

fn bits(catalog: &Catalog, name: &str) -> (u64, u64) {
    let attr = catalog.resolve(name).unwrap().encodings[0].attr;
    (attr.config, attr.config1)
}

fn event(catalog: &Catalog, pattern: &str) -> lspmu::Event {
    catalog.list(&Query::new().matching(pattern).unwrap()).unwrap().events.remove(0)
}

#[test]
fn an_import_adds_new_cpus_and_the_vendors_words() {
    for source in ["linux", "linux/tools/perf/pmu-events"] {
        let work = Work::new();
        work.import(source);
        let future = work.catalog("GenuineIntel-20-2-0");
        assert_eq!(
            [bits(&future, "warp.engaged"), bits(&future, "inst_retired.any")],
            [(0x100_0000_02b7, 0x10), (0xc0, 0)]
        );
        assert_eq!(event(&future, "jumps").topic.as_deref(), Some("virtual memory"));
        assert_eq!(bits(&work.catalog("0x411fff01"), "std"), (0x4001, 0));
        let zen = work.catalog("amdzen5");
        let described = event(&zen, "^ex_ret_instr$");
        assert_eq!(
            (described.description.as_str(), described.description_source),
            ("Brief [2J. Long words.", DescriptionSource::Vendor)
        );
        assert_eq!([bits(&zen, "ex_ret_instr").0, bits(&zen, "ex_ret_brn").0], [0xc1, 0xc2]);
    }
}

#[test]
fn an_older_kernel_gives_words_but_not_bits() {
    let work = Work::new();
    write(&work.path("linux/Makefile"), "VERSION = 6\nPATCHLEVEL = 1\nSUBLEVEL = 0\n");
    work.import("linux");
    let described = event(&work.catalog("amdzen5"), "^ex_ret_instr$");
    assert_eq!((described.encodings[0].attr.config, described.description_source), (0xc0, DescriptionSource::Vendor));
}

#[test]
fn intels_files_are_adapted_to_linux_and_keep_the_extended_mask() {
    let work = Work::new();
    write(
        &work.path("perfmon/mapfile.csv"),
        "GenuineIntel-6-8F,V1.39,/S/u.json,uncore,,,\nGenuineIntel-6-8F,V1,/S/none.json,metrics,,,\nGenuineIntel-6-8F,V1,/S/odd.json,cor\n",
    );
    let events = json!({"Events": [
        {"Unit": "M2M", "EventName": "UNC_M2M_IMC_WRITES.NI", "EventCode": "0x25", "UMask": "0x00", "UMaskExt": "0x1a"},
        {"Unit": "IIO", "EventName": "UNC_IIO_X.PART1", "EventCode": "0x83", "UMask": "0x04", "UMaskExt": "0x70020", "PortMask": "0x2", "FCMask": "0x7"},
        {"Unit": "IIO", "EventName": "UNC_IIO_X.PART2", "EventCode": "0x83", "UMask": "0x04", "UMaskExt": "0x70040"},
        {"Unit": "IIO", "EventName": "UNC_IIO_BANDWIDTH_IN.PART3_FREERUN", "EventCode": "0x00", "CounterType": "FREERUN"},
    ]});
    write(&work.path("perfmon/S/u.json"), events.to_string());
    work.import("linux");
    let said = run(&mut work.lspmu(&["tables", "import", "perfmon"])).err;
    assert!(said.contains("unknown type `cor`") && !said.contains("none.json"), "{said}");
    let catalog = work.catalog("GenuineIntel-6-8F-8");
    assert_eq!(catalog.tables().imported_metrics(), Some(1));
    let names =
        ["unc_m2m_imc_writes.ni", "unc_iio_x.part1", "uncore_iio_free_running::unc_iio_bandwidth_in:part3_freerun"];
    assert_eq!(names.map(|name| bits(&catalog, name).0), [0x1a_0000_0025, 0x7_0020_0000_0483, 0x23ff]);
    assert_eq!(bits(&catalog, "unc_iio_x.part2").0, 0x7_0040_0000_0483);
}

/// `.ci/run` points `INTEL_PERFMON` at a checkout of intel/perfmon that has the built-in versions.
#[test]
#[ignore = "needs a checkout of intel/perfmon in INTEL_PERFMON"]
fn importing_intels_files_changes_no_bits_and_no_notes() {
    let checkout = std::env::var_os("INTEL_PERFMON").expect("INTEL_PERFMON is not set");
    let data = TempDir::new().unwrap();
    let mut compared = 0;
    for model in Tables::import(checkout, data.path()).unwrap().models {
        let (before, after) = (crate::support::model(&model), catalog_from(data.path(), &model));
        let events = after.list(&Query::new().all(true)).unwrap().events;
        for event in events.iter().filter(|event| event.description_source == DescriptionSource::Vendor) {
            let [old, new] = [&before, &after].map(|catalog| json!(catalog.resolve(&event.name).unwrap()));
            assert_eq!(old, new, "{model}");
            compared += 1;
        }
    }
    assert!(compared > 2000, "{compared} compared");
}

#[test]
fn a_bad_file_is_named_with_the_place_and_changes_nothing() {
    let work = Work::new();
    work.import("linux");
    let (before, file) = (work.stored(), work.arch("x86/futurelake/more.json"));
    for (text, place) in [
        ("[\n{\"EventName\": ", "line 2"),
        (r#"[{"EventName": "A"}, {"EventName": "B", "UMask": "lots"}]"#, "entry 2 (B): UMask"),
        (r#"[{"ArchStdEvent": "NONE"}]"#, "entry 1"),
        (&"[".repeat(100_000), "line 1"),
        ("\u{0}\u{1}", "line 1"),
    ] {
        write(&file, text);
        assert_refused(&mut work.lspmu(&["tables", "import", "linux"]), 2, &["more.json", place]);
    }
    fs::File::create(&file).unwrap().set_len(1 << 33).unwrap();
    assert_refused(&mut work.lspmu(&["tables", "import", "linux"]), 2, &["more.json", "limit"]);
    write(&work.arch("x86/mapfile.csv"), "X-1-1,v1,../../x,core\n");
    assert_refused(&mut work.lspmu(&["tables", "import", "linux"]), 2, &["mapfile.csv: line 1"]);
    assert_refused(&mut work.lspmu(&["tables", "import", "data"]), 2, &["not a kernel tree"]);
    assert_eq!(work.stored(), before);
}

#[test]
fn compiled_tables_only_save_time() {
    let work = Work::new();
    work.import("linux");
    let listing =
        || run(lspmu(&["list", "--all", "--cpuid", "futurelake"]).env("XDG_DATA_HOME", work.path("data"))).out;
    let (expected, compiled) = (listing(), work.path("data/lspmu/compiled/futurelake.rows"));
    assert!(expected.contains("\ncpu::"), "{expected}");
    let mut bytes = std::fs::read(&compiled).unwrap();
    bytes[..8].fill(b'x');
    std::fs::write(&compiled, bytes).unwrap();
    assert_eq!(listing(), expected);

    write(&work.path("precious"), "kept");
    std::fs::remove_file(&compiled).unwrap();
    std::os::unix::fs::symlink(work.path("precious"), &compiled).unwrap();
    assert_eq!(listing(), expected);
    work.import("linux");
    assert_eq!(std::fs::read_to_string(work.path("precious")).unwrap().trim(), "kept");
    assert!(!compiled.is_symlink() && compiled.is_file());
}

#[test]
fn a_full_disk_or_a_kill_leaves_the_old_tables_whole() {
    let work = Work::new();
    work.import("linux");
    let before = work.stored();
    write(
        &work.arch("x86/futurelake/more.json"),
        json!([{"EventName": "A", "BriefDescription": "x".repeat(9000)}]).to_string(),
    );
    // Past the limit on file size a write fails, or kills the process, in the middle of the file.
    for (signal, killed) in [("trap '' XFSZ", false), (":", true)] {
        let mut limited =
            shell(&["sh", "-c"], &format!("{signal}; ulimit -c 0; ulimit -f 1; lspmu tables import linux; exit $?"));
        let ran = run(limited.env("XDG_DATA_HOME", work.path("data")).current_dir(&work.0));
        assert!(if killed { ran.code > 128 } else { ran.code == 2 && ran.err.contains("linux.tables") }, "{}", ran.err);
        assert_eq!(work.stored(), before);
    }
    work.import("linux");
    let mut left: Vec<_> =
        work.path("data/lspmu").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["compiled", "linux.tables"]);
}

#[test]
fn ordinary_variants_import_alike() {
    let clean = Work::new();
    clean.import("linux");
    let work = Work::new();
    for file in ["x86/mapfile.csv", "x86/futurelake/virtual-memory.json"] {
        let text = fs::read_to_string(work.arch(file))
            .unwrap()
            .replace("EventCode", "eventcode")
            .replace("0xb7", "0XB7")
            .replace("WARP", "Warp");
        write(
            &work.arch(file),
            format!(
                "\u{feff}{}\r\n\r\n",
                text.replace(",v1,", " , V1 , ").replace(",core", ",Core").replace('\n', " \r\n\r\n")
            ),
        );
    }
    work.import("linux");
    assert_eq!(String::from_utf8(work.stored()), String::from_utf8(clean.stored()));
}

#[test]
fn tables_of_every_version_open() {
    for (version, metrics) in [(1, None), (2, Some(1))] {
        let folder = format!("{}/tests/formats/tables-{version}", env!("CARGO_MANIFEST_DIR"));
        let catalog = catalog_from(Path::new(&folder), "GenuineIntel-20-1-0");
        assert_eq!(
            (bits(&catalog, "warp.engaged"), event(&catalog, "warp").description.as_str()),
            ((0x100_0000_02b7, 0x10), "Jumps.")
        );
        catalog.tables().verify();
        assert_eq!((catalog.tables().imported_metrics(), catalog.warnings()), (metrics, Vec::new()));
    }
}

#[test]
fn an_import_of_version_1_says_how_to_get_metrics_and_keeps_its_models() {
    let work = Work::new();
    let old = include_str!("../formats/tables-1/linux.tables").replace("futurelake", "formerlake");
    write(&work.path("data/lspmu/linux.tables"), old);
    assert!(run(&mut work.lspmu(&["tables"])).out.contains("before lspmu knew metrics. `lspmu tables update`"));
    assert!(run(&mut work.lspmu(&["tables", "import", "linux"])).out.contains("4 events and 1 metric of 3 models"));
    assert!(run(&mut work.lspmu(&["tables"])).out.contains("events and 1 metric, and"));
    assert_eq!(bits(&work.catalog("formerlake"), "warp.engaged"), (0x100_0000_02b7, 0x10));
}

#[test]
fn a_flipped_bit_anywhere_in_the_stored_tables_is_caught() {
    let work = Work::new();
    work.import("linux");
    let whole = work.stored();
    for (position, flip) in (0..whole.len()).flat_map(|position| [0x01, 0x03, 0x20].map(|flip| (position, flip))) {
        let mut damaged = whole.clone();
        damaged[position] ^= flip;
        write(&work.path("data/lspmu/linux.tables"), damaged);
        let tables = Tables::load_from(work.path("data/lspmu"));
        tables.verify();
        let warnings = tables.warnings();
        assert!(warnings.len() == 1 && warnings[0].message.contains("import again"), "{position}: {warnings:?}");
    }
}

#[test]
fn a_damaged_table_gives_no_bits() {
    let work = Work::new();
    work.import("linux");
    let snapshot = run(&mut work.lspmu(&["snapshot", "--cpuid", "futurelake"])).out;
    let stored = String::from_utf8(work.stored()).unwrap();
    write(&work.path("data/lspmu/linux.tables"), stored.replace("event=0xb7", "event=0xb6"));
    for (cpu, status) in [("futurelake", 2), ("GenuineIntel-20-1-0", 1)] {
        let mut resolve = work.lspmu(&["resolve", "warp.engaged", "--cpuid", cpu]);
        assert_refused(&mut resolve, status, &["linux.tables", "futurelake", "checksum", "import again"]);
    }
    for (text, damage) in [("event=0xb7", "event=0xb6"), ("a / b", "a * b"), ("imported_metrics", "imported_metricS")] {
        write(&work.path("s.json"), snapshot.replace(text, damage));
        assert_refused(&mut work.lspmu(&["list", "--snapshot", "s.json"]), 2, &["s.json", "checksum", "take it again"]);
    }
}

#[test]
fn damaged_or_newer_tables_are_passed_over_and_never_overwritten() {
    let work = Work::new();
    work.import("linux");
    let whole = work.stored();
    for (bytes, word) in [(&whole[..whole.len() - 9], "import again"), (b"lspmu-tables 3\n", "upgrade")] {
        write(&work.path("data/lspmu/linux.tables"), bytes);
        assert_refused(&mut work.lspmu(&["resolve", "amdzen5::ex_ret_instr"]), 0, &["linux.tables", word]);
        assert_refused(&mut work.lspmu(&["tables", "import", "linux"]), 2, &["linux.tables", word]);
        assert_eq!(work.stored(), bytes);
    }
}

#[test]
fn a_snapshot_carries_the_imported_tables_that_it_needs() {
    let work = Work::new();
    work.import("linux");
    assert_eq!(run(&mut work.lspmu(&["snapshot", "--cpuid", "GenuineIntel-20-1-0", "-o", "s.json"])).code, 0);
    let ran = run(lspmu(&["resolve", "--as", "raw", "inst_retired.any", "--snapshot"]).arg(work.path("s.json")));
    assert_eq!(ran.out, "rc0\n");
    let text = fs::read_to_string(work.path("s.json")).unwrap();
    assert!(text.lines().all(|line| line.len() < 500 && !line.contains("\\n")), "pdsh would cut a long line");
}

#[test]
fn update_gets_the_folder_with_git() {
    require!(works(&["git", "--version"]), "git");
    let work = Work::new();
    let url = work.commit_kernel();
    let updated: Value = crate::support::json(&mut work.lspmu(&["tables", "update", "--url", &url]));
    assert_eq!(
        (&updated["source"], &updated["models"]),
        (&json!("linux 9.1.0"), &json!(["futurelake", "amdzen5", "future-core"]))
    );
    let before = work.stored();
    assert_refused(
        &mut work.lspmu(&["tables", "update", "--url", &format!("{url}/missing")]),
        2,
        &["git could not get"],
    );
    assert_eq!(work.stored(), before);
    assert!(
        run(&mut work.lspmu(&["tables"]))
            .out
            .lines()
            .any(|line| line.starts_with("futurelake") && line.contains("linux 9.1.0"))
    );
}

#[test]
fn update_keeps_the_kernels_version_where_a_cone_is_not_gits_default() {
    require!(works(&["git", "--version"]), "git");
    let as_before_2_37 = r#"git "$@" && if [ "$1" = clone ]; then
        for folder; do :; done; git -C "$folder" sparse-checkout init --no-cone; fi"#;
    let printed = Work::new().update_with_git(as_before_2_37);
    assert!(printed.contains("linux 9.1.0") && printed.ends_with("\n0\n"), "{printed}");
}

#[test]
fn a_signal_during_an_update_leaves_no_clone() {
    require!(works(&["git", "--version"]), "git");
    for (signal, status) in [("INT", "130\n"), ("TERM", "143\n"), ("HUP", "129\n")] {
        let work = Work::new();
        assert_eq!(work.update_with_git(&format!("git \"$@\"; kill -{signal} $PPID; exec sleep 1000")), status);
        assert!(!work.path("data").exists());
    }
}

#[test]
fn an_import_writes_through_no_link_that_was_left_for_it() {
    let work = Work::new();
    work.import("linux");
    write(&work.path("victim"), "kept");
    symlink(work.path("victim"), work.path("data/lspmu/linux.new")).unwrap();
    work.import("linux");
    assert_eq!(fs::read_to_string(work.path("victim")).unwrap(), "kept");
    fs::remove_file(work.path("data/lspmu/linux.tables")).unwrap();
    symlink(work.path("absent"), work.path("data/lspmu/linux.tables")).unwrap();
    work.import("linux");
    assert!(!work.path("absent").exists() && !work.stored().is_empty());
}

#[test]
fn root_imports_into_a_users_home_as_that_user() {
    require!(is_privileged(), "root");
    let (work, user) = (Work::new(), 1234);
    let import = |home: &str| {
        let mut command = work.lspmu(&["tables", "import", "linux"]);
        run(command.env_remove("XDG_DATA_HOME").env("HOME", work.path(home))).code
    };
    for home in ["home", "trap"] {
        fs::create_dir(work.path(home)).unwrap();
        lchown(work.path(home), Some(user), Some(user)).unwrap();
    }
    assert_eq!(import("home"), 0);
    // A file of root's in the user's folder is replaced too.
    lchown(work.path("home/.local/share/lspmu/linux.tables"), Some(0), Some(0)).unwrap();
    assert_eq!(import("home"), 0);
    for made in work.path("home/.local/share/lspmu/linux.tables").ancestors().take(4) {
        let metadata = made.metadata().unwrap();
        assert_eq!((metadata.uid(), metadata.gid()), (user, user), "{}", made.display());
    }
    // The user's link leads to a folder of root's.
    fs::create_dir_all(work.path("system/share")).unwrap();
    symlink(work.path("system"), work.path("trap/.local")).unwrap();
    lchown(work.path("trap/.local"), Some(user), Some(user)).unwrap();
    assert_eq!((import("trap"), work.path("system/share").read_dir().unwrap().count()), (2, 0));
}

#[test]
fn a_newer_table_with_only_some_rows_leaves_the_names_and_their_order() {
    let work = Work::new();
    write(&work.arch("x86/mapfile.csv"), "GenuineIntel-6-55-[01234],v99,skylakex,core");
    let rows = json!([
            {"EventName": "INST_RETIRED.ANY_P", "EventCode": "0xc0"},
            {"EventName": "L2_LINES_OUT.USELESS_HWPF", "EventCode": "0xf2", "UMask": "4"},
    {"EventName": "L2_RQSTS.MISS", "EventCode": "0x24", "UMask": "0x3f"},
        ]);
    write(&work.arch("x86/skylakex/some.json"), rows.to_string());
    work.import("linux");
    let answers = |catalog: Catalog| {
        (
            catalog.resolve("INSTRUCTION_RETIRED").unwrap().name,
            catalog.resolve("l2_lines_out").unwrap_err().suggestions,
            catalog.details(&catalog.resolve("l2_rqsts.miss").unwrap()).remove(0).umasks,
        )
    };
    assert_eq!(answers(work.catalog("skylakex")), answers(crate::support::model("skylakex")));
}

#[test]
fn a_map_row_that_names_no_folder_is_refused_by_its_line() {
    let work = Work::new();
    write(&work.arch("x86/mapfile.csv"), "A,v1,futurelake,core\r\n\r\n# moved columns\r\nB,futurelake,v1,core");
    assert_refused(&mut work.lspmu(&["tables", "import", "linux"]), 2, &["mapfile.csv: line 4", "`v1`"]);
}

#[test]
fn a_pattern_with_unbalanced_brackets_is_refused() {
    let work = Work::new();
    write(&work.arch("x86/mapfile.csv"), "a)|(b,v1,futurelake,core");
    assert_refused(&mut work.lspmu(&["tables", "import", "linux"]), 2, &["line 1", "not a pattern"]);
}

#[test]
fn a_map_file_with_another_separator_is_refused_by_its_cause() {
    let work = Work::new();
    let map = fs::read_to_string(work.arch("x86/mapfile.csv")).unwrap();
    for (separator, name) in [(";", "semicolons"), ("\t", "tabs")] {
        write(&work.arch("x86/mapfile.csv"), map.replace(',', separator));
        assert_refused(&mut work.lspmu(&["tables", "import", "linux"]), 2, &["mapfile.csv: line 1", name, "commas"]);
    }
}

#[test]
fn a_hybrid_cpus_table_needs_its_core_role() {
    let work = Work::new();
    write(&work.path("perfmon/H/core.json"), r#"[{"EventName": "A.B", "EventCode": "0x1", "UMask": "0x1"}]"#);
    for end in ["", ",0x40,0x000001,"] {
        write(&work.path("perfmon/mapfile.csv"), format!("GenuineIntel-6-97,V9,/H/core.json,hybridcore{end}"));
        assert_refused(&mut work.lspmu(&["tables", "import", "perfmon"]), 2, &["mapfile.csv: line 1", "core role"]);
    }
}

#[test]
fn gits_messages_are_escaped() {
    let work = Work::new();
    write(
        &work.path("bin/git"),
        "#!/bin/sh\nprintf 'remote: \\033]0;title\\007\\n' >&2; printf 'no end\\233'; exit 128\n",
    );
    let mut update =
        shell(&["sh", "-c"], "install bin/git git; PATH=$PWD:$PATH lspmu tables update --url file:///none");
    let ran = run(update.current_dir(&work.0));
    assert!(ran.code == 2 && ran.err.contains("remote: \\u{1b}]0;title\\u{7}\nno end\u{fffd}\n"), "{}", ran.err);
}
