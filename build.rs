//! Compiles the tables of `data/events` and `data/libpfm`, so that a new table is only a new file.
//!
//! It uses the library's own code for that, which compiles imported tables too.
#![allow(dead_code, unused_imports, unused_macros, reason = "the library uses the rest of these modules")]

use std::collections::BTreeMap;
use std::error::Error;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, io};

use tables::cpu_tables::CpuTables;
use tables::libpfm::{self, PfmPmu};
use tables::pool::{Pool, PoolWriter};
use tables::rows::{Origin, drafts_in};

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
    pub mod pool;
    pub mod rows;

    pub mod data {
        pub fn libpfm_table(name: &str) -> impl Iterator<Item = &'static str> + use<> {
            let (pool, records) = &*crate::LIBPFM;
            pool.texts_at(records[name])
        }

        pub fn libpfm_text() -> &'static str {
            &crate::LIBPFM.0.strings
        }

        pub fn glossary_index() -> &'static [u8] {
            &crate::GLOSSARY_INDEX
        }
    }
}

/// libpfm's tables, and where each one's record is. An event that several have is kept once, and so are the rows that are
/// joined to it.
static LIBPFM: LazyLock<(Pool, BTreeMap<&str, usize>)> = LazyLock::new(|| {
    let (mut pool, mut records) = (PoolWriter::sharing(), BTreeMap::new());
    for name in PfmPmu::all().iter().map(|pmu| pmu.table.name) {
        records.entry(name).or_insert_with(|| {
            let path = format!("data/libpfm/{name}.tsv");
            let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
            pool.add_texts(&parts_of_libpfm_table(&text))
        });
    }
    (pool.finish(), records)
});

static GLOSSARY_INDEX: LazyLock<Vec<u8>> = LazyLock::new(tables::glossary::compile_index);

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data/events\ncargo::rerun-if-changed=data/libpfm");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let records = LIBPFM.1.iter().map(|(name, record)| (*name, *record));
    fs::write(out.join("libpfm.rs"), lookup("record_of_libpfm_table", records))?;
    write_pool(&LIBPFM.0, &out.join("libpfm"))?;

    let (index, mut pool, mut models) =
        (fs::read_to_string("data/events/index.tsv")?, PoolWriter::sharing(), Vec::new());
    for row in index.lines() {
        let columns: Vec<_> = row.split('\t').collect();
        let tables = CpuTables::new(columns[0], columns[1], columns[5..].iter().copied());
        let text = fs::read_to_string(format!("data/events/{}.tsv", columns[0]))?;
        if models.iter().all(|(name, _)| *name != columns[0]) {
            models.push((columns[0], tables.compile(&mut pool, drafts_in(&text, Origin::BuiltIn))));
        }
    }
    fs::write(out.join("models.rs"), lookup("record_of_model", models.into_iter()))?;
    let pool = pool.finish();
    let checksum = BuildHasherDefault::<DefaultHasher>::new().hash_one((&pool, &*LIBPFM, libpfm::INDEX));
    println!("cargo::rustc-env=LSPMU_TABLES_CHECKSUM={checksum:x}");
    fs::write(out.join("glossary-index"), &*GLOSSARY_INDEX)?;
    Ok(write_pool(&pool, &out.join("events"))?)
}

/// The `@modifiers` rows, and then each event with its unit masks. A column of 0 is left empty, which reads the same.
fn parts_of_libpfm_table(text: &str) -> Vec<String> {
    let without_zeros = |line: &str| {
        let columns = line.split('\t').map(|column| if column == "0" { "" } else { column });
        Vec::from_iter(columns).join("\t") + "\n"
    };
    let lines = Vec::from_iter(text.lines().map(without_zeros));
    lines.chunk_by(|_, next| next.starts_with([':', '@'])).map(<[_]>::concat).collect()
}

fn write_pool(pool: &Pool, path: &Path) -> io::Result<()> {
    fs::write(path.with_extension("strings"), &*pool.strings)?;
    fs::write(path.with_extension("records"), &pool.records)
}

/// The code of a function from a name to the offset of its record.
fn lookup<'a>(function: &str, records: impl Iterator<Item = (&'a str, usize)>) -> String {
    let arms: String = records.map(|(name, offset)| format!("{name:?} => {offset},\n")).collect();
    format!("fn {function}(name: &str) -> Option<usize> {{\nSome(match name {{\n{arms}_ => return None,\n}})\n}}\n")
}
