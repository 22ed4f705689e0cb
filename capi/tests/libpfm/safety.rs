//! A careless client gets error codes, and comes to no harm.

use crate::support::{Client, output_of, require, require_headers, succeeds};

#[test]
fn misuse_gets_libpfms_error_codes() {
    require_headers!();
    assert_eq!(output_of(&mut Client::named("misuse").forced("spr")), "");
}

#[test]
#[ignore = "it takes a minute without optimisation; CI runs it on the release build"]
fn misuse_and_a_whole_listing_are_clean_under_valgrind() {
    require_headers!();
    require!(succeeds("valgrind", &["--version"]), "valgrind");
    let valgrind = ["valgrind", "-q", "--error-exitcode=9", "--leak-check=full"];
    assert_eq!(output_of(Client::named("misuse").command_under(&valgrind).env("LIBPFM_FORCE_PMU", "spr")), "");
    assert!(output_of(Client::named("lister").command_under(&valgrind).arg("--no-open")).contains("perf::TASK-CLOCK"));
}
