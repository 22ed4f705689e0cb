//! Compiles the tables of `data/events`, and builds in those of `data/libpfm`, so that a new table is only a new file.
//!
//! It uses the library's own code for that, which compiles imported tables too.
#![allow(dead_code, unused_imports, unused_macros, reason = "the library uses the rest of these modules")]

use std::error::Error;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use tables::cpu_tables::CpuTables;
use tables::rows::{Origin, PoolWriter, drafts_in};

#[path = "src/bits.rs"]
mod bits;
#[path = "src/family.rs"]
mod family;
#[path = "src/text.rs"]
mod text;
#[path = "src/vendor.rs"]
mod vendor;

#[path = "src/tables"]
mod tables {
    pub mod caveats;
    pub mod compose;
    pub mod cpu_tables;
    pub mod glossary;
    pub mod layouts;
    pub mod libpfm;
    pub mod rows;

    pub mod data {
        pub fn libpfm(name: &str) -> Option<&'static str> {
            crate::LIBPFM.iter().find(|(own, _)| own == name).map(|(_, text)| text.as_str())
        }

        pub fn glossary_index() -> &'static [u8] {
            &crate::GLOSSARY_INDEX
        }
    }
}

/// The name and the text of each file of `data/libpfm`, sorted.
static LIBPFM: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let read = |path: PathBuf| Some((path.file_stem()?.to_str()?.to_owned(), fs::read_to_string(&path).ok()?));
    let files = fs::read_dir("data/libpfm").expect("data/libpfm is a folder");
    let mut files: Vec<_> =
        files.map(|file| read(file.ok()?.path())).collect::<Option<_>>().expect("its files are text");
    files.sort();
    files
});

static GLOSSARY_INDEX: LazyLock<Vec<u8>> = LazyLock::new(tables::glossary::compile_index);

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data/events\ncargo::rerun-if-changed=data/libpfm");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let include = |name| format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/data/libpfm/{name}.tsv\"))");
    let files = LIBPFM.iter().map(|(name, _)| (name.as_str(), include(name)));
    fs::write(out.join("libpfm.rs"), lookup("pub fn libpfm", "&'static str", files))?;

    let (index, mut pool, mut models) =
        (fs::read_to_string("data/events/index.tsv")?, PoolWriter::sharing(), Vec::new());
    for row in index.lines() {
        let columns: Vec<_> = row.split('\t').collect();
        let tables = CpuTables::new(columns[0], columns[1], columns[5..].iter().copied());
        let text = fs::read_to_string(format!("data/events/{}.tsv", columns[0]))?;
        if models.iter().all(|(name, _)| *name != columns[0]) {
            models.push((columns[0], tables.compile(&mut pool, drafts_in(&text, Origin::BuiltIn)).to_string()));
        }
    }
    fs::write(out.join("models.rs"), lookup("fn record_of_model", "usize", models.into_iter()))?;
    let pool = pool.finish();
    let checksum = BuildHasherDefault::<DefaultHasher>::new().hash_one((&pool.strings, &pool.records, &*LIBPFM));
    println!("cargo::rustc-env=LSPMU_TABLES_CHECKSUM={checksum:x}");
    fs::write(out.join("glossary-index"), &*GLOSSARY_INDEX)?;
    fs::write(out.join("strings"), &*pool.strings)?;
    Ok(fs::write(out.join("records"), pool.records)?)
}

/// The code of a function from a name to a value.
fn lookup<'a>(function: &str, returns: &str, values: impl Iterator<Item = (&'a str, String)>) -> String {
    let arms: String = values.map(|(name, value)| format!("{name:?} => {value},\n")).collect();
    format!("{function}(name: &str) -> Option<{returns}> {{\nSome(match name {{\n{arms}_ => return None,\n}})\n}}\n")
}
