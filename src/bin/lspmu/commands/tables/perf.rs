//! Asks the installed perf for its list of events.

use std::process::{Command, Stdio};

use crate::failure::Failure;

pub const LIST: &str = "perf list -j";

/// perf's status for an option that it does not have.
const BAD_USAGE: i32 = 129;

pub fn is_installed() -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join("perf").is_file())
}

pub fn list() -> Result<Vec<u8>, Failure> {
    // Root's perf mounts tracefs unless it is told where that is. `pmu` leaves out the tracepoints, so any place will do.
    let output =
        Command::new("perf").args(["list", "-j", "pmu"]).env("TRACEFS_PATH", "/dev/null").stdin(Stdio::null()).output();
    let output = output.map_err(|error| Failure::Message(format!("cannot run perf: {error}")))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint.trim().lines().next().unwrap_or_default();
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(BAD_USAGE) => {
            Err(Failure::Message(format!("`{LIST}` takes perf 6.2 or later, and this one says: {complaint}")))
        }
        _ => Err(Failure::Message(format!("`{LIST}` failed, with {}: {complaint}", output.status))),
    }
}
