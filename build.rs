//! Builds in the files of `data/events`, each with its index, and of `data/libpfm`, so that a new
//! table is only a new file.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

#[allow(dead_code, reason = "only the library reads an index")]
#[path = "src/tables/index.rs"]
mod index;

fn main() -> Result<(), Box<dyn Error>> {
    let events = lookup("events", "(&'static str, &'static [u32])", |include, text| {
        format!("({include}, &{:?})", index::of(text))
    })?;
    let libpfm = lookup("libpfm", "&'static str", |include, _| include.to_owned())?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("data.rs"), events + &libpfm)?;
    link_for_a_quick_start();
    Ok(())
}

/// A function named after a folder of `data`, from a file's name to what `value` makes of it.
fn lookup(folder: &str, returns: &str, value: impl Fn(&str, &str) -> String) -> Result<String, Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data/{folder}");
    let mut files =
        fs::read_dir(format!("data/{folder}"))?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let mut code = format!("pub fn {folder}(name: &str) -> Option<{returns}> {{\nSome(match name {{\n");
    for file in files {
        let stem = file.file_stem().ok_or("a table has no name")?;
        let include = format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {file:?}))");
        writeln!(code, "{stem:?} => {},", value(&include, &fs::read_to_string(&file)?))?;
    }
    Ok(code + "_ => return None,\n})\n}\n")
}

/// For the command only. Each of these would cost it about as much time as resolving a name.
fn link_for_a_quick_start() {
    let is = |key: &str, value: &str| env::var(key).is_ok_and(|list| list.split(',').any(|own| own == value));
    if is("CARGO_CFG_TARGET_ENV", "gnu") && is("PROFILE", "release") && !is("CARGO_CFG_TARGET_FEATURE", "crt-static") {
        // No tables of pointers to relocate.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // No libgcc_s to load.
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state");
    }
}
