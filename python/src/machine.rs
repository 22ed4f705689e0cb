//! Which machine an answer is for.

use std::path::PathBuf;

use lspmu::{Catalog, Error, Machine, Snapshot, Tables};
use pyo3::FromPyObject;

/// The CPU ids as `--cpuid` takes them, a copy of sysfs, and a snapshot.
#[derive(FromPyObject)]
pub struct Choice(Vec<String>, Option<PathBuf>, Option<PathBuf>);

impl Choice {
    pub fn catalog(self) -> Result<Catalog, Error> {
        match self {
            Self(ids, sysfs, None) => {
                let machine = sysfs.into_iter().fold(Machine::builder(), |machine, folder| machine.sysfs(folder));
                Catalog::new(machine.cpus(&ids)?.build()?, Tables::load())
            }
            Self(ids, None, Some(snapshot)) if ids.is_empty() => Snapshot::read(snapshot)?.into_catalog(),
            _ => Err(Error::Argument("a snapshot is a whole machine, so it takes no sysfs or cpuid".to_owned())),
        }
    }
}
