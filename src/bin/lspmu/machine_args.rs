//! The options that choose which machine the answers are for.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use lspmu::{Catalog, Machine, Tables};

use crate::failure::Failure;
use crate::inputs;

#[derive(Args, Default)]
#[command(next_display_order = 110)]
pub struct MachineArgs {
    /// Reads the PMUs from a copy of event_source/devices
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub sysfs: Option<PathBuf>,

    /// The CPU's id or name, or none; PMU=ID for big.LITTLE
    #[arg(long, global = true, value_name = "ID")]
    pub cpuid: Vec<String>,

    /// Answers as a saved machine did; - is standard input
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["sysfs", "cpuid"])]
    pub snapshot: Vec<PathBuf>,
}

impl MachineArgs {
    /// For a command line with a snapshot. clap misses a conflict whose options are on both sides of the command.
    pub fn refuse_parts(&self) -> Result<(), Failure> {
        if self.sysfs.is_some() || !self.cpuid.is_empty() {
            return Err(Failure::Message("a snapshot is a whole machine, so it takes no --sysfs or --cpuid".into()));
        }
        Ok(())
    }

    /// Adds what was given before the command's name, which clap drops if the option comes again after it.
    pub fn add_earlier(&mut self, earlier: Self, takes_several_snapshots: bool) {
        if takes_several_snapshots && earlier.snapshot != self.snapshot {
            self.snapshot.splice(..0, earlier.snapshot);
        }
        // A later id for the same PMU, or for the whole machine, takes an earlier one's place.
        let pmu_of = |id: &str| id.split_once('=').map(|(pmu, _)| pmu.trim().to_owned());
        let given_later: Option<Vec<_>> = self.cpuid.iter().map(|id| pmu_of(id)).collect();
        if let Some(given_later) = given_later {
            let is_for_another_pmu = |id: &String| pmu_of(id).is_some_and(|pmu| !given_later.contains(&pmu));
            self.cpuid.splice(..0, earlier.cpuid.into_iter().filter(is_for_another_pmu));
        }
    }

    pub fn catalog(&self) -> Result<Catalog, Failure> {
        if let Some(path) = self.snapshot.first() {
            self.refuse_parts()?;
            return Ok(inputs::snapshot(path)?.into_catalog()?);
        }
        let mut machine = Machine::builder().cpus(&self.cpuid)?;
        if let Some(folder) = &self.sysfs {
            machine = machine.sysfs(folder);
        }

        Ok(Catalog::new(machine.build()?, Tables::load())?)
    }
}

#[derive(Args)]
pub struct MetricsFiles {
    /// Adds the metrics of FILE, in the JSON of the kernel's tables; may be repeated
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub metrics_file: Vec<PathBuf>,
}
