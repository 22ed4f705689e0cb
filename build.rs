//! Lists the files of `data/events` and `data/libpfm` for `include_str!`, so that a new table is
//! only a new file.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut code = String::new();
    for folder in ["events", "libpfm"] {
        println!("cargo::rerun-if-changed=data/{folder}");
        writeln!(code, "pub fn {folder}(name: &str) -> Option<&'static str> {{")?;
        writeln!(code, "Some(match name {{")?;
        let mut files = fs::read_dir(format!("data/{folder}"))?
            .map(|entry| Ok(entry?.path()))
            .collect::<std::io::Result<Vec<_>>>()?;
        files.sort();
        for file in files {
            let stem = file.file_stem().ok_or("a table has no name")?;
            let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {file:?})");
            writeln!(code, "{stem:?} => include_str!({path}),")?;
        }
        writeln!(code, "_ => return None,\n}})\n}}")?;
    }
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("data.rs"), code)?;

    // Relocating the command's tables of pointers at every start takes longer than resolving a name.
    let is = |key: &str, value: &str| env::var(key).is_ok_and(|list| list.split(',').any(|own| own == value));
    if is("CARGO_CFG_TARGET_ENV", "gnu") && is("PROFILE", "release") && !is("CARGO_CFG_TARGET_FEATURE", "crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    Ok(())
}
