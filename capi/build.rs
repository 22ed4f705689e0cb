//! Compiles the list of libpfm's PMUs, and links the shared library so that it can take libpfm's place.
//!
//! A client asks about each of some 650 PMUs as it starts, so the answers are worked out here.
#![allow(dead_code, unused_imports, unused_macros, reason = "the library uses the rest of these modules")]

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use tables::libpfm::PfmPmu;

#[path = "../src/bits.rs"]
mod bits;
#[path = "../src/family.rs"]
mod family;
#[path = "../src/text.rs"]
mod text;

#[path = "../src/tables"]
mod tables {
    pub mod caveats;
    pub mod libpfm;

    /// Only the index is read here.
    pub mod data {
        pub fn libpfm_table(_name: &str) -> impl Iterator<Item = &'static str> + use<> {
            std::iter::empty()
        }
    }
}

/// The uncore PMUs to which libpfm gives a core's modifiers for modes, and then ignores them.
const LIST_MODES: [&str; 3] = ["amd64_rapl", "amd64_fam19h_zen3_l3", "amd64_fam1ah_zen5_l3"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data/pmus.tsv");
    fs::write(Path::new(&env::var("OUT_DIR")?).join("rows.rs"), rows(&fs::read_to_string("data/pmus.tsv")?)?)?;

    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libpfm.so.4");
    // The strings that clients were given stay valid after `dlclose`, and are not made again.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // libpfm needs only the C library, so the unwinder is linked in, and not loaded from libgcc_s.
    if env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|env| env == "gnu") {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    Ok(())
}

/// The code of the statics that `src/pmus/numbers.rs` describes.
fn rows(table: &str) -> Result<String, String> {
    let (pmus, mut texts, mut rows, mut names) = (PfmPmu::all(), String::new(), String::new(), Vec::new());
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        let [number, name, kind, counters, fixed, codes, levels, register, period] =
            line.split('\t').collect::<Vec<_>>()[..]
        else {
            return Err(format!("data/pmus.tsv has a row with the wrong number of columns: {line}"));
        };
        // libpfm leaves the type of the PowerPC 970's core unset.
        let kind = match kind {
            "2" => "Uncore",
            "3" => "Generic",
            _ => "Core",
        };
        let register = register[..1].to_uppercase() + &register[1..];
        let traits = format!(
            "Traits {{ kind: PmuType::{kind}, counters: {counters}, fixed_counters: {fixed}, most_codes: {codes}, \
             levels: Levels({levels}), register: Register::{register}, takes_period: {}, lists_modes: {} }}",
            period == "1",
            LIST_MODES.contains(&name),
        );
        let pmu = pmus.iter().rfind(|pmu| pmu.name == name);
        let (start, event_count) = (texts.len(), pmu.map(|pmu| pmu.event_count));
        texts += &format!("{name}\0{}\0", pmu.map(description).unwrap_or_default());
        let starts = [start, start + name.len() + 1];
        rows += &format!(
            "Row {{ number: {number}, traits: {traits}, event_count: {event_count:?}, starts: {starts:?} }},\n"
        );
        names.push((name, names.len()));
    }
    names.sort_unstable();
    let (count, by_name) = (names.len(), Vec::from_iter(names.iter().map(|(_, position)| position)));
    Ok(format!(
        "static TEXTS: &str = {texts:?};\nstatic ROWS: [Row; {count}] = [\n{rows}];\nstatic BY_NAME: [u16; {count}] = {by_name:?};\n"
    ))
}

fn description(pmu: &PfmPmu) -> String {
    let model = pmu.models().next().unwrap_or_default();
    match pmu.sysfs_name {
        _ if pmu.only_adds_names() => format!("Events that {model} shares with others"),
        "" => format!("The core PMU of {model}"),
        name => format!("The {name} PMU of {model}"),
    }
}
