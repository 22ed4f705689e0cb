//! Failures, and the lesser problems that cost only one event or PMU.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};
use std::{fmt, io};

use crate::cpu_list::CpuList;
use crate::name::NameError;
use crate::text::{excerpt, shorten};
use crate::verdict::{SampleFeature, Verdict};

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read or written.
    #[error("{}: {error}", shown(path))]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// A file does not hold what it should.
    #[error("{}: {message}", shown(path))]
    #[non_exhaustive]
    Invalid {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where in the file.
        message: String,
    },
    /// A pattern, CPU id, CPU list, PMU name or process was refused.
    #[error("{0}")]
    Argument(String),
    /// An event name was refused.
    #[error(transparent)]
    Name(#[from] NameError),
    /// An event, or a metric, cannot be counted here.
    #[error("cannot count {event}: {verdict}")]
    #[non_exhaustive]
    Unusable {
        /// The event as it was written.
        event: String,
        /// The cause and its remedy.
        verdict: Box<Verdict>,
    },
    /// An open counter could not be started, stopped or read.
    #[error("a counter failed: {0}")]
    Counter(io::Error),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Io { path: path.to_owned(), error }
    }

    pub(crate) fn invalid(path: &Path, message: impl fmt::Display) -> Self {
        Self::Invalid { path: path.to_owned(), message: shorten(&message.to_string(), 400).into() }
    }
}

// This is here, and not beside `CpuList`, because plain values do not depend on `Error`.
impl FromStr for CpuList {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text).map_err(Error::Argument)
    }
}

impl FromStr for SampleFeature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|feature| feature.name() == text).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|feature| feature.name()).collect();
            Error::Argument(format!("`{}` is not a sample feature; these are: {}", excerpt(text), names.join(", ")))
        })
    }
}

/// A damaged or unreadable file that was left out, or a doubt about a CPU id.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// The file, or the id.
    pub path: String,
    /// What is wrong with it.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

/// Files are read on first use, so their warnings gather behind a shared reference.
#[derive(Debug, Default)]
pub(crate) struct Warnings(Mutex<Vec<Warning>>);

impl Warnings {
    pub fn add(&self, path: &Path, message: impl fmt::Display) {
        let warning = Warning { path: shown(path), message: message.to_string() };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
    }

    pub fn all(&self) -> Vec<Warning> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// A path for a message: all of it, unless it is longer than any real path can be.
fn shown(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.len() < libc::PATH_MAX as usize { path.into() } else { excerpt(&path).into() }
}
