//! Hands answers and errors over to Python.

use lspmu::Error;
use pyo3::exceptions::{PyOSError, PyUserWarning, PyValueError};
use pyo3::prelude::*;
use serde::Serialize;

pub fn json(answer: impl Serialize) -> String {
    serde_json::to_string(&answer).expect("lspmu's answers can be written as JSON")
}

/// Lets other Python threads run meanwhile.
pub fn unlocked<T: Send>(python: Python<'_>, work: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
    python.detach(work).map_err(|error| exception(python, error))
}

/// It points at the caller of the package's function.
pub fn warn(python: Python<'_>, message: String) -> PyResult<()> {
    python.import("warnings")?.call_method1("warn", (message, python.get_type::<PyUserWarning>(), 2)).map(drop)
}

pub fn exception(python: Python<'_>, error: Error) -> PyErr {
    let own = |class: &str, facts: String| {
        let made =
            python.import("lspmu._errors").and_then(|errors| errors.call_method1(class, (error.to_string(), facts)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    };
    match &error {
        Error::Name(refusal) => own("name_error", json(refusal)),
        Error::Unusable { event, verdict, .. } => own("unusable_error", json((event, verdict))),
        Error::Io { path, error: cause, .. } => match cause.raw_os_error() {
            Some(number) => PyOSError::new_err((number, cause.to_string(), path.clone().into_os_string())),
            None => PyOSError::new_err(error.to_string()),
        },
        Error::Counter(_) => PyOSError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}
