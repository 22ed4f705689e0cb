//! `lspmu tables`

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::Command;

use lspmu::Tables;

use crate::args::{TablesArgs, TablesCommand};
use crate::failure::{Exit, Failure, answer};
use crate::json::Object;
use crate::out::{Terminal, Text, style};
use crate::show::{self, count_of};

const UPSTREAM_FOLDER: &str = "tools/perf/pmu-events";

pub fn run(args: &TablesArgs, terminal: &mut Terminal) -> Exit {
    match &args.command {
        None => list(terminal),
        Some(TablesCommand::Import { path }) => import(path, terminal),
        Some(TablesCommand::Update { url }) => {
            let folder =
                tempfile::Builder::new().prefix("lspmu-").tempdir().map_err(Failure::of_file(&std::env::temp_dir()))?;
            fetch(url, folder.path(), terminal)?;
            import(folder.path(), terminal)
        }
    }
}

fn list(terminal: &mut Terminal) -> Exit {
    let tables = Tables::load();
    let (models, out) = (tables.models(), &mut terminal.out);
    if terminal.json {
        let object = Object::begin(out)?.list("models", models.iter())?.member("libpfm", &tables.libpfm_version())?;
        object
            .member("folder", &Tables::user_folder().map(|folder| folder.display().to_string()))?
            .member("warnings", &tables.warnings())?
            .end()?;
    } else {
        let heading =
            ["model", "arch", "events", "source", "version", "libpfm"].map(|name| Text::styled(name, style::STRONG));
        let row = |model: &lspmu::ModelInfo| {
            let source = format!("{}{}", model.source, if model.imported { "*" } else { "" });
            [
                &model.name,
                &model.architecture,
                &show::grouped(model.events as u64),
                &source,
                &model.version,
                &model.libpfm.join(" "),
            ]
            .map(Text::from)
            .to_vec()
        };
        out.table(&[heading.to_vec()].into_iter().chain(models.iter().map(row)).collect::<Vec<_>>(), &[2])?;
        let events = count_of(models.iter().map(|model| model.events).sum(), "event");
        let summary = format!(
            "{} with {events}, and the names of libpfm {}.",
            count_of(models.len(), "model"),
            tables.libpfm_version()
        );
        let hint = match models.iter().any(|model| model.imported) {
            true => " * has an import on top of what is built in.",
            false => " `lspmu tables update` adds the vendors' descriptions and newer CPUs.",
        };
        out.blank()?;
        out.paragraph(&Text::styled(summary, style::STRONG).and(hint, style::FAINT))?;
    }
    show::warnings(terminal, &tables.warnings())?;
    answer(true)
}

fn import(source: &Path, terminal: &mut Terminal) -> Exit {
    let folder = Tables::user_folder()
        .ok_or_else(|| Failure::Message("there is no data folder to import into: set XDG_DATA_HOME or HOME".into()))?;
    let imported = Tables::import(source, folder)?;
    if terminal.json {
        Object::begin(&mut terminal.out)?.members(&imported)?.end()?;
    } else {
        let (events, models) = (count_of(imported.events, "event"), count_of(imported.models.len(), "model"));
        terminal.out.paragraph(&Text::from(format!(
            "Imported {events} of {models} from {} into {}",
            imported.source, imported.file
        )))?;
    }
    show::warnings(terminal, &imported.warnings)?;
    answer(true)
}

/// Gets the newest commit's top-level files, for the version, and the one folder. git shows its own progress.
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
