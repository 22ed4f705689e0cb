//! `lspmu tables`

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{Subcommand, ValueHint};
use lspmu::Tables;

use crate::failure::{Exit, Failure, answer};
use crate::render::{Output, Report, Terminal, Text, messages};

const UPSTREAM_FOLDER: &str = "tools/perf/pmu-events";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<TablesCommand>,
}

#[derive(Subcommand)]
enum TablesCommand {
    /// Adds the vendors' descriptions, and newer CPUs, from files on this machine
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
        Some(TablesCommand::Import { path }) => import(path, output),
        Some(TablesCommand::Update { url }) => {
            let folder =
                tempfile::Builder::new().prefix("lspmu-").tempdir().map_err(Failure::of_file(&std::env::temp_dir()))?;
            fetch(url, folder.path(), &mut output.terminal)?;
            import(folder.path(), output)
        }
    }
}

fn list(output: &mut Output) -> Exit {
    let tables = Tables::load();
    tables.verify();
    output.print(Report::Tables(&tables))?;
    messages::warnings(&mut output.terminal, &tables.warnings())?;
    answer(true)
}

fn import(source: &Path, output: &mut Output) -> Exit {
    let Some(folder) = Tables::user_folder() else {
        return Err(Failure::Message("there is no data folder to import into: set XDG_DATA_HOME or HOME".into()));
    };
    let imported = Tables::import(source, folder)?;
    output.print(Report::Import(&imported))?;
    messages::warnings(&mut output.terminal, &imported.warnings)?;
    answer(true)
}

/// Clones only what an import reads from the kernel's newest commit: the folder of events, and the top-level files,
/// which give the version. git shows its own progress.
fn fetch(url: &OsStr, into: &Path, terminal: &mut Terminal) -> Result<(), Failure> {
    terminal.err.paragraph(&Text::from(format!("Getting {UPSTREAM_FOLDER} from {}", url.display())))?;
    terminal.flush()?;
    let mut clone = Command::new("git");
    clone.args(["clone", "--depth=1", "--filter=blob:none", "--sparse", "--progress", "--"]).arg(url).arg(into);
    let mut widen = Command::new("git");
    widen.current_dir(into).args(["sparse-checkout", "set", UPSTREAM_FOLDER]);
    for git in [&mut clone, &mut widen] {
        // Within a git hook these would point it at the user's own repository.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE").stdout(io::stderr());
        let status = git
            .status()
            .map_err(|error| Failure::Message(format!("cannot run git, which `tables update` needs: {error}")))?;
        if !status.success() {
            return Err(Failure::Message(format!(
                "git could not get {} ({status}); the tables are as they were",
                url.display()
            )));
        }
    }
    if !into.join(UPSTREAM_FOLDER).is_dir() {
        return Err(Failure::Message(format!(
            "{} has no {UPSTREAM_FOLDER}, so it is not the kernel's repository",
            url.display()
        )));
    }
    Ok(())
}
