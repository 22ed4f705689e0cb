//! The names and snapshots on a command line, with `-` for standard input.

use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use lspmu::Snapshot;

use crate::failure::Failure;

/// The value name of every argument that takes an event. Completion offers event names for these.
pub const EVENT: &str = "EVENT";
/// The same for an argument that takes only metrics.
pub const METRIC: &str = "METRIC";
/// The same for one that takes either.
pub const EVENT_OR_METRIC: &str = "EVENT|METRIC";

const MOST_BYTES: u64 = 16 << 20;
const MOST_NAMES: usize = 200_000;

pub const STANDARD_INPUT: &str = "standard input";

/// What standard input was first read for.
static READ_FOR: OnceLock<Purpose> = OnceLock::new();

#[derive(PartialEq)]
enum Purpose {
    Names,
    Snapshot,
}

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The snapshot in a file, or for `-` on standard input.
pub fn snapshot(path: &Path) -> Result<Snapshot, Failure> {
    if !is_standard_stream(path) {
        return Ok(Snapshot::read(path)?);
    }
    READ_FOR.set(Purpose::Snapshot).map_err(|_| already_read())?;
    Ok(Snapshot::from_reader(io::stdin(), STANDARD_INPUT)?)
}

/// The arguments, with each `-` replaced by the lines of standard input.
pub fn gather(arguments: &[String]) -> Result<Vec<String>, Failure> {
    let mut names = Vec::new();
    for argument in arguments {
        match argument.as_str() {
            "-" => names.append(&mut from_standard_input()?),
            name => names.push(name.to_owned()),
        }
    }
    // An empty list must not pass a check: whatever was to fill it has failed.
    if names.is_empty() {
        return Err(refuse("holds no name"));
    }
    Ok(names)
}

fn from_standard_input() -> Result<Vec<String>, Failure> {
    if *READ_FOR.get_or_init(|| Purpose::Names) != Purpose::Names {
        return Err(already_read());
    }
    let mut bytes = Vec::new();
    io::stdin()
        .take(MOST_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| refuse(&format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(refuse(&format!("is larger than the limit of {} MiB", MOST_BYTES >> 20)));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let uncommented = text.split(['\n', '\r']).filter_map(|line| line.split('#').next());
    let lines = uncommented.map(|line| line.trim_start_matches('\u{feff}').trim()).filter(|line| !line.is_empty());
    let names: Vec<_> = lines.take(MOST_NAMES + 1).map(str::to_owned).collect();
    if names.len() > MOST_NAMES {
        return Err(refuse(&format!("has more than the limit of {MOST_NAMES} names")));
    }
    Ok(names)
}

fn already_read() -> Failure {
    refuse("can hold one snapshot or the names, so give `-` only once")
}

fn refuse(problem: &str) -> Failure {
    Failure::Message(format!("{STANDARD_INPUT} {problem}"))
}
