//! `lspmu doctor`

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use lspmu::report::Origin;
use lspmu::{Catalog, Prober};

use crate::failure::{Exit, answer};
use crate::render::{Output, Report, Text, messages};

const KILLED_BY_SECCOMP: &str = "a seccomp filter kills any process that calls perf_event_open, so no event is usable; \
    allow that call, as with systemd's `SystemCallFilter=perf_event_open`";

pub fn run(catalog: &Catalog, output: &mut Output) -> Exit {
    let machine = catalog.machine();
    let has_filter = machine.origin() == Origin::Live && machine.host().is_some_and(|host| host.seccomp);
    if has_filter && is_killed_for_opening().unwrap_or(false) {
        messages::error(&mut output.terminal.err, &Text::from(KILLED_BY_SECCOMP))?;
        return answer(false);
    }
    let diagnosis = Prober::new(catalog).diagnose();
    output.print(Report::Doctor { catalog, diagnosis: &diagnosis })?;
    answer(diagnosis.usable > 0)
}

/// Such a filter leaves no chance to say what happened, so another process tries first.
fn is_killed_for_opening() -> io::Result<bool> {
    let trial = Command::new(std::env::current_exe()?).args(["check", "--quiet", "task-clock"]).output()?;
    Ok(trial.status.signal() == Some(libc::SIGSYS))
}
