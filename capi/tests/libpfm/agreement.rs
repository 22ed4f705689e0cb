//! Beside the real libpfm, the answers are the same.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Command;

use lspmu::{Catalog, Machine, Tables};
use regex::Regex;

use crate::support::{Client, in_crate, library, output_of, require, require_headers};

/// The system's own, if it has the x86 PMUs.
fn real_libpfm() -> Option<PathBuf> {
    let path = Command::new("cc").arg("-print-file-name=libpfm.so.4").output().ok()?.stdout;
    let path = PathBuf::from(String::from_utf8(path).ok()?.trim_end());
    (cfg!(target_arch = "x86_64") && path.is_absolute()).then_some(path)
}

/// Fails on a difference that neither has a note from lspmu, nor is in `differences.tsv`. Gives the number of names.
fn assert_agreement(compare: &mut Command, pmus: &[&str]) -> usize {
    let output = output_of(compare.arg(real_libpfm().unwrap()).arg(library()).args(pmus));
    let (differences, compared) = output.rsplit_once("compared\t").unwrap();
    let table = std::fs::read_to_string(in_crate("tests/differences.tsv")).unwrap();
    let rows = table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('\t'));
    let known: Vec<_> =
        rows.map(|(kinds, rest)| (kinds, Regex::new(rest.split('\t').next().unwrap()).unwrap())).collect();
    let catalog = Catalog::new(Machine::builder().no_cpu().build().unwrap(), Tables::built_in()).unwrap();
    let is_explained = |line: &&str| {
        let [kind, name, _] = line.split('\t').collect::<Vec<_>>()[..] else { return false };
        let is_noted = |start| catalog.resolve(name).unwrap().notes.iter().any(|note| note.starts_with(start));
        known.iter().any(|(kinds, names)| kinds.split('|').any(|own| own == kind) && names.is_match(name))
            || kind == "bits" && is_noted("libpfm gives")
            // It is a synonym, whose full name is the disputed one.
            || kind == "stored" && is_noted("the vendor table has")
    };
    let unexplained: Vec<_> = differences.lines().filter(|line| !is_explained(line)).take(40).collect();
    assert!(unexplained.is_empty(), "{}", unexplained.join("\n"));
    compared.trim().parse().unwrap()
}

#[test]
fn a_forced_pmu_has_libpfms_attrs_registers_and_errors() {
    require_headers!();
    require!(real_libpfm().is_some(), "libpfm for x86-64");
    let compare = Client::named("compare");
    for (pmu, least_names) in
        [("spr", 400), ("amd64_fam19h_zen4", 300), ("SKX,1", 400), ("perf", 100), ("perf_raw", 40)]
    {
        assert!(assert_agreement(&mut compare.forced(pmu), &[]) > least_names, "{pmu}");
    }
}

#[test]
#[ignore = "it takes a minute without optimisation; CI runs it on the release build"]
fn every_table_has_libpfms_attrs_registers_and_errors() {
    require_headers!();
    require!(real_libpfm().is_some(), "libpfm for x86-64");
    // One instance stands for the others. The shared PMUs depend on the machine, so the guests compare those.
    let mut seen = HashSet::new();
    let pmus = Tables::built_in().libpfm_pmus();
    let mut names: Vec<_> = pmus.iter().filter(|pmu| !pmu.is_shared()).map(|pmu| pmu.name()).collect();
    names.retain(|name| !name.contains("_unc_") || seen.insert(name.trim_end_matches(char::is_numeric)));
    assert!(assert_agreement(Client::named("compare").command().env("LIBPFM_ENCODE_INACTIVE", "1"), &names) > 25_000);
}
