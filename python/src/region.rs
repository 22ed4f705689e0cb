//! Counters around a region of Python code.
//!
//! Counters watch the thread that opened them, so each thread that enters has its own. Those of the region that ended
//! last stay open, for their readings and for the same thread's next entry.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;

use lspmu::report::Count;
use lspmu::{Catalog, Counters, Error, Passes};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::outcome::{exception, json, unlocked};

#[pyclass(subclass, frozen, module = "lspmu._native")]
pub struct Region {
    catalog: Catalog,
    passes: Passes,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    entered: Vec<OfThread>,
    ended: Option<OfThread>,
}

struct OfThread {
    owner: Owner,
    /// How often the thread is inside. Only the outermost entry counts from zero.
    depth: usize,
    counters: Box<Counters>,
}

/// After a fork the thread has the same id, in another process.
#[derive(PartialEq)]
struct Owner(u32, ThreadId);

impl Owner {
    fn current() -> Self {
        Self(std::process::id(), std::thread::current().id())
    }
}

impl Region {
    /// No Python code runs while it is held.
    fn open(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Closing a tracepoint takes tens of milliseconds.
fn close(python: Python<'_>, counters: Option<OfThread>) {
    if counters.is_some() {
        python.detach(|| drop(counters));
    }
}

#[pymethods]
impl Region {
    /// It opens the counters once to try them, and closes them again. Left open, they would also count the threads that
    /// start before the region does.
    #[new]
    fn new(python: Python<'_>, events: Vec<String>, metrics: Vec<String>, lenient: bool) -> PyResult<Self> {
        unlocked(python, || {
            let catalog = Catalog::live()?;
            let passes =
                Counters::builder().events(events).metrics(metrics).inherit(true).lenient(lenient).passes(&catalog)?;
            passes.open(0, &catalog)?;
            Ok(Self { catalog, passes, open: Mutex::default() })
        })
    }

    fn __enter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        let (python, region, owner) = (this.py(), this.get(), Owner::current());
        let mut open = region.open();
        if let Some(own) = open.entered.iter_mut().find(|own| own.owner == owner) {
            own.depth += 1;
            return Ok(this.clone());
        }
        let kept = open.ended.take_if(|last| last.owner == owner);
        drop(open);
        let mut counters = match kept {
            Some(own) => own.counters,
            None => unlocked(python, || region.passes.open(0, &region.catalog))?.into(),
        };
        counters.reset().and_then(|()| counters.start()).map_err(|error| exception(python, error))?;
        region.open().entered.push(OfThread { owner, depth: 1, counters });
        Ok(this.clone())
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, python: Python<'_>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        let (mut open, owner) = (self.open(), Owner::current());
        // A child that was forked inside must not stop its parent's counters.
        let Some(position) = open.entered.iter().position(|own| own.owner == owner) else { return Ok(()) };
        open.entered[position].depth -= 1;
        if open.entered[position].depth > 0 {
            return Ok(());
        }
        let mut own = open.entered.swap_remove(position);
        let stopped = own.counters.stop();
        let earlier = open.ended.replace(own);
        drop(open);
        close(python, earlier);
        stopped.map_err(|error| exception(python, error))
    }

    /// The counts, the metrics and the elapsed seconds: so far inside a region, and otherwise of the last.
    fn _read(&self, python: Python<'_>) -> PyResult<String> {
        let (mut open, owner) = (self.open(), Owner::current());
        let Open { entered, ended } = &mut *open;
        let own = entered.iter_mut().find(|own| own.owner == owner).or(ended.as_mut());
        let report = own.map(|own| -> Result<_, Error> {
            let readings = own.counters.read()?;
            Ok(json((
                Vec::from_iter(readings.iter().map(Count::of)),
                readings.metrics(),
                readings.elapsed().as_secs_f64(),
            )))
        });
        drop(open);
        report
            .ok_or_else(|| PyRuntimeError::new_err("no region has been counted yet"))?
            .map_err(|error| exception(python, error))
    }
}
