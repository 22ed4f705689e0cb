//! Which machine an answer is for.

use std::path::PathBuf;

use lspmu::{Catalog, Error, Machine, Snapshot, Tables};
use pyo3::prelude::*;

use crate::outcome::{unlocked, warn};

/// The CPU ids as `--cpuid` takes them, a copy of sysfs, and a snapshot.
#[derive(FromPyObject)]
pub struct Choice(Vec<String>, Option<PathBuf>, Option<PathBuf>);

impl Choice {
    /// Asks about the machine while other Python threads run. `ask` adds to a list what the answer leaves unsaid, and
    /// each of those becomes a warning, as each damaged file does.
    pub fn ask(
        self,
        python: Python<'_>,
        ask: impl FnOnce(&Catalog, &mut Vec<String>) -> Result<String, Error> + Send,
    ) -> PyResult<String> {
        let (answer, remarks) = unlocked(python, || {
            let (catalog, mut remarks) = (self.catalog()?, Vec::new());
            let answer = ask(&catalog, &mut remarks)?;
            remarks.extend(catalog.warnings().iter().map(ToString::to_string));
            Ok((answer, remarks))
        })?;
        remarks.into_iter().try_for_each(|remark| warn(python, remark))?;
        Ok(answer)
    }

    fn catalog(self) -> Result<Catalog, Error> {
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
