//! Gets the kernel's tables with git.

use std::ffi::OsStr;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, ExitStatus};

use crate::failure::Failure;
use crate::render::{Out, Terminal, Text};

const UPSTREAM_FOLDER: &str = "tools/perf/pmu-events";
/// The rest of a longer line of git's is dropped.
const LONGEST_LINE: usize = 1000;

/// Clones only what an import reads from the kernel's newest commit: the folder of events and metrics, and the
/// top-level files, which give the version.
pub fn fetch(url: &OsStr, into: &Path, terminal: &mut Terminal) -> Result<(), Failure> {
    terminal.err.paragraph(&Text::from(format!("Getting {UPSTREAM_FOLDER} from {}", url.display())))?;
    terminal.flush()?;
    let mut clone = Command::new("git");
    clone.args(["clone", "--depth=1", "--filter=blob:none", "--sparse"]);
    clone.args(terminal.err.width.map(|_| "--progress")).arg("--").arg(url).arg(into);
    let mut widen = Command::new("git");
    widen.current_dir(into).args(["sparse-checkout", "set", UPSTREAM_FOLDER]);
    for git in [clone, widen] {
        let status = run(git, &mut terminal.err)
            .map_err(|error| Failure::Message(format!("cannot run git, which `tables update` needs: {error}")))?;
        if !status.success() {
            let message = format!("git could not get {} ({status}); the tables are as they were", url.display());
            return Err(Failure::Message(message));
        }
    }
    if !into.join(UPSTREAM_FOLDER).is_dir() {
        let message = format!("{} has no {UPSTREAM_FOLDER}, so it is not the kernel's repository", url.display());
        return Err(Failure::Message(message));
    }
    Ok(())
}

/// git quotes the URL and the server's own words, so all that it prints is escaped on its way to `err`.
fn run(mut git: Command, err: &mut Out) -> io::Result<ExitStatus> {
    let (reader, writer) = io::pipe()?;
    // Within a git hook these would point it at the user's own repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let mut child = git.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // The command holds the writing end, which would keep the pipe from ever ending.
    drop(git);
    let mut line = Vec::new();
    for byte in BufReader::new(reader).bytes().map_while(Result::ok).chain([b'\n']) {
        match byte {
            // A message that cannot be shown is no reason to stop git.
            b'\n' | b'\r' => drop(show(&std::mem::take(&mut line), byte, err)),
            _ if line.len() < LONGEST_LINE => line.push(byte),
            _ => {}
        }
    }
    child.wait()
}

/// A line of progress ends with a carriage return, so that on a terminal the next one takes its place.
fn show(line: &[u8], end: u8, err: &mut Out) -> io::Result<()> {
    if line.is_empty() {
        return Ok(());
    }
    let text = Text::from(String::from_utf8_lossy(line));
    err.write(&text, 0..text.len())?;
    let end = if err.width.is_some() { end } else { b'\n' };
    err.raw().write_all(&[end])?;
    err.flush()
}
