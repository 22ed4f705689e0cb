//! `lspmu tables`

mod git;
pub mod perf;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueHint};
use lspmu::Tables;
use lspmu::report::Imported;

use crate::failure::{Exit, Failure, answer};
use crate::inputs;
use crate::machine_args::MachineArgs;
use crate::render::{KnownTables, Output, Report, Terminal, messages};
use crate::sys::{ENDING_SIGNALS, HeldSignals, is_ignored};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<TablesCommand>,
}

#[derive(Subcommand)]
enum TablesCommand {
    /// Adds the vendors' descriptions and metrics, and newer CPUs, from files on this machine
    ///
    /// They go to lspmu in the XDG data folder. A failed import leaves the old tables whole.
    #[command(
        after_help = "Examples:\n  lspmu tables import ~/src/linux\n  lspmu tables import ~/src/perfmon\n  lspmu tables import --from-perf"
    )]
    Import {
        /// A kernel tree, its pmu-events folder, a checkout of intel/perfmon, or the output of perf list -j; - is
        /// standard input
        #[arg(value_hint = ValueHint::AnyPath, required_unless_present = "from_perf")]
        path: Option<PathBuf>,

        /// Runs perf list -j, and takes its descriptions
        #[arg(long, conflicts_with = "path")]
        from_perf: bool,
    },

    /// Prints PAPI's presets for this CPU, for PAPI_CSV_EVENT_FILE
    ///
    /// With lspmu's libpfm, they give PAPI presets on a CPU that it does not know.
    #[command(after_help = "Examples:\n  lspmu tables papi --cpuid graniterapids > presets.csv")]
    Papi,

    /// Gets the kernel's pmu-events folder with git, and imports it
    #[command(after_help = "Examples:\n  lspmu tables update\n  lspmu tables update --url file:///srv/git/linux.git")]
    Update {
        /// The kernel's repository
        #[arg(long, default_value = "https://github.com/torvalds/linux.git", value_hint = ValueHint::Url)]
        url: OsString,
    },
}

pub fn run(args: &Args, machine: &MachineArgs, output: &mut Output) -> Exit {
    match &args.command {
        None => list(output),
        Some(TablesCommand::Papi) => {
            let presets = machine.catalog()?.papi_presets().filter(|table| !table.presets.is_empty());
            let presets =
                presets.ok_or_else(|| Failure::Message("lspmu knows none of PAPI's presets for this CPU".into()))?;
            output.print(Report::Papi(&presets))?;
            answer(true)
        }
        Some(TablesCommand::Import { path: Some(path), .. }) if path.is_dir() && !inputs::is_standard_stream(path) => {
            report(&Tables::import(path, data_folder()?)?, output)
        }
        Some(TablesCommand::Import { path, .. }) => report(&import_perf_list(path.as_deref(), machine)?, output),
        Some(TablesCommand::Update { url }) => {
            // A signal takes effect only once the clone has been removed.
            let signals = HeldSignals::hold(ENDING_SIGNALS.into_iter().filter(|&signal| !is_ignored(signal)));
            let imported = update(url, signals, &mut output.terminal);
            signals.release();
            report(&imported?, output)
        }
    }
}

fn update(url: &OsStr, signals: HeldSignals, terminal: &mut Terminal) -> Result<Imported, Failure> {
    let folder =
        tempfile::Builder::new().prefix("lspmu-").tempdir().map_err(Failure::of_file(&std::env::temp_dir()))?;
    git::fetch(url, folder.path(), signals, terminal)?;
    Ok(Tables::import(folder.path(), data_folder()?)?)
}

fn list(output: &mut Output) -> Exit {
    let tables = Tables::load();
    tables.verify();
    output.print(Report::Tables(KnownTables {
        models: tables.models(),
        metrics: tables.imported_metrics(),
        libpfm: tables.libpfm_version(),
        folder: Tables::user_folder().map(|folder| folder.display().to_string()),
        warnings: tables.warnings(),
    }))?;
    messages::warnings(&mut output.terminal, &tables.warnings())?;
    answer(true)
}

/// With no path, it runs perf.
fn import_perf_list(path: Option<&Path>, machine: &MachineArgs) -> Result<Imported, Failure> {
    let (catalog, folder) = (machine.catalog()?, data_folder()?);
    let (listing, name): (Box<dyn Read>, _) = match path {
        None => (Box::new(Cursor::new(perf::list()?)), Path::new(perf::LIST)),
        Some(path) if inputs::is_standard_stream(path) => (Box::new(io::stdin()), Path::new(inputs::STANDARD_INPUT)),
        Some(path) => (Box::new(File::open(path).map_err(Failure::of_file(path))?), path),
    };
    Ok(Tables::import_perf_list(listing, name, catalog.machine(), folder)?)
}

fn data_folder() -> Result<PathBuf, Failure> {
    Tables::user_folder()
        .ok_or_else(|| Failure::Message("there is no data folder to import into: set XDG_DATA_HOME or HOME".into()))
}

fn report(imported: &Imported, output: &mut Output) -> Exit {
    output.print(Report::Import(imported))?;
    messages::warnings(&mut output.terminal, &imported.warnings)?;
    answer(true)
}
