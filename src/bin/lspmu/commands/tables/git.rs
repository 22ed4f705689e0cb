//! Gets the kernel's tables with git.

use std::ffi::OsStr;
use std::io::{self, BufReader, ErrorKind, PipeReader, Read, Write};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use rustix::process::{Pid, Signal, getpid, kill_process};

use crate::failure::Failure;
use crate::render::{Out, Terminal, Text};
use crate::sys::HeldSignals;

const UPSTREAM_FOLDER: &str = "tools/perf/pmu-events";
/// The rest of a longer line of git's is dropped.
const LONGEST_LINE: usize = 1000;
const LOOK_FOR_SIGNALS_EVERY: Duration = Duration::from_millis(20);

/// Clones only what an import reads from the kernel's newest commit: the folder of events and metrics, and the
/// top-level files, which give the version.
pub fn fetch(url: &OsStr, into: &Path, signals: HeldSignals, terminal: &mut Terminal) -> Result<(), Failure> {
    terminal.err.paragraph(&Text::from(format!("Getting {UPSTREAM_FOLDER} from {}", url.display())))?;
    terminal.flush()?;
    let mut clone = Command::new("git");
    clone.args(["clone", "--depth=1", "--filter=blob:none", "--sparse"]);
    clone.args(terminal.err.width.map(|_| "--progress")).arg("--").arg(url).arg(into);
    let sparse_checkout = |words: [&str; 2]| {
        let mut git = Command::new("git");
        git.current_dir(into).arg("sparse-checkout").args(words);
        git
    };
    // Only a cone keeps the top-level files, and before git 2.37 that is not the default.
    for git in [clone, sparse_checkout(["init", "--cone"]), sparse_checkout(["set", UPSTREAM_FOLDER])] {
        let status = run(git, signals, &mut terminal.err)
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
/// If one of the held signals comes, git is stopped, and the signal is left waiting.
fn run(mut git: Command, signals: HeldSignals, err: &mut Out) -> io::Result<ExitStatus> {
    let (reader, writer) = io::pipe()?;
    let (sender, lines) = channel();
    std::thread::Builder::new().spawn(move || send_lines(reader, &sender))?;
    // Within a git hook these would point it at the user's own repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    signals.release_in(&mut git);
    let mut child = git.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // The command holds the writing end, which would keep the pipe from ever ending.
    drop(git);
    loop {
        let line = lines.recv_timeout(LOOK_FOR_SIGNALS_EVERY);
        if let Some(signal) = signals.take(Duration::ZERO) {
            kill_process(Pid::from_child(&child), Signal::TERM)?;
            child.wait()?;
            kill_process(getpid(), signal)?;
            return Err(ErrorKind::Interrupted.into());
        }
        match line {
            // A message that cannot be shown is no reason to stop git.
            Ok((line, end)) => drop(show(&line, end, err)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return child.wait(),
        }
    }
}

/// Each line, with the byte that ended it.
fn send_lines(reader: PipeReader, lines: &Sender<(Vec<u8>, u8)>) {
    let mut line = Vec::new();
    for byte in BufReader::new(reader).bytes().map_while(Result::ok).chain([b'\n']) {
        match byte {
            b'\n' | b'\r' => drop(lines.send((std::mem::take(&mut line), byte))),
            _ if line.len() < LONGEST_LINE => line.push(byte),
            _ => {}
        }
    }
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
