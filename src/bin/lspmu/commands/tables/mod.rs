//! `lspmu tables`

mod git;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueHint};
use lspmu::Tables;
use lspmu::report::Imported;

use crate::failure::{Exit, Failure, answer};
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
    #[command(after_help = "Examples:\n  lspmu tables import ~/src/linux\n  lspmu tables import ~/src/perfmon")]
    Import {
        /// A kernel tree, its pmu-events folder, or a checkout of intel/perfmon
        #[arg(value_hint = ValueHint::DirPath)]
        path: PathBuf,
    },

    /// Gets the kernel's pmu-events folder with git, and imports it
    #[command(after_help = "Examples:\n  lspmu tables update\n  lspmu tables update --url file:///srv/git/linux.git")]
    Update {
        /// The kernel's repository
        #[arg(long, default_value = "https://github.com/torvalds/linux.git", value_hint = ValueHint::Url)]
        url: OsString,
    },
}

pub fn run(args: &Args, output: &mut Output) -> Exit {
    match &args.command {
        None => list(output),
        Some(TablesCommand::Import { path }) => report(&import(path)?, output),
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
    import(folder.path())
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

fn import(source: &Path) -> Result<Imported, Failure> {
    let Some(folder) = Tables::user_folder() else {
        return Err(Failure::Message("there is no data folder to import into: set XDG_DATA_HOME or HOME".into()));
    };
    Ok(Tables::import(source, folder)?)
}

fn report(imported: &Imported, output: &mut Output) -> Exit {
    output.print(Report::Import(imported))?;
    messages::warnings(&mut output.terminal, &imported.warnings)?;
    answer(true)
}
