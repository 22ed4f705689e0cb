//! `capi/install`.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{C_FLAGS, built, in_crate, output_of, require, require_headers, succeeds, write};

fn install(prefix: &Path) -> Command {
    let mut command = Command::new(in_crate("install"));
    command.arg("--from").arg(built()).arg(prefix);
    command
}

fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn programs_link_with_the_installed_libraries_and_it_can_be_undone() {
    require_headers!();
    require!(succeeds("pkg-config", &["--version"]), "pkg-config");
    let work = TempDir::new().unwrap();
    let (lib, program) = (work.path().join("my prefix/lib"), work.path().join("lister"));
    output_of(&mut install(lib.parent().unwrap()));
    let link = |libraries: &str| {
        let script = format!(r#"eval "cc {} \"\$0\" -o \"\$1\" {libraries}""#, C_FLAGS.join(" "));
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).arg(in_crate("tests/c/lister.c")).arg(&program);
        output_of(shell.env("PKG_CONFIG_PATH", lib.join("pkgconfig")));
    };
    let encodes = |library_path: &Path| {
        let mut lister = Command::new(&program);
        lister.env("LD_LIBRARY_PATH", library_path).env("LIBPFM_FORCE_PMU", "lunarlake");
        output_of(lister.args(["--no-open", "br_inst_retired.all_branches"])).contains("cpu_core::BR_INST_RETIRED")
    };
    link("$(pkg-config --libs libpfm)");
    assert!(encodes(&lib));
    link("$(pkg-config --static --libs libpfm | sed s/-lpfm/-l:libpfm.a/)");
    assert!(encodes(work.path()));
    let mut symbols = Command::new("nm");
    let symbols = output_of(symbols.args(["-g", "--defined-only", "--format=just-symbols"]).arg(lib.join("libpfm.a")));
    assert!(symbols.lines().count() == 13 && symbols.lines().all(|name| name.starts_with("pfm_")), "{symbols}");

    output_of(install(lib.parent().unwrap()).arg("--uninstall"));
    assert_eq!(output_of(Command::new("find").arg(&lib).args(["!", "-type", "d"])), "");
}

#[test]
fn it_neither_replaces_nor_hides_another_libpfm_unasked() {
    let prefix = TempDir::new().unwrap();
    let theirs = prefix.path().join("lib/libpfm.so.4");
    write(&theirs, "theirs");
    assert!(refusal(&mut install(prefix.path())).contains("another libpfm's"));
    assert!(refusal(install(prefix.path()).arg("--uninstall")).contains("not installed"));
    assert_eq!(std::fs::read_to_string(&theirs).unwrap(), "theirs");

    // The folder has no libraries to take, so nothing could be installed even if the check were gone.
    let mut system = Command::new(in_crate("install"));
    assert!(refusal(system.arg("--from").arg(prefix.path()).arg("/usr/local")).contains("--force"));
}
