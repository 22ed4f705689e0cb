//! Counters around a region of Python code.
//!
//! Counters watch the thread that opened them, so each thread that enters has its own. They stay open, for their
//! readings and for that thread's next entry.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use lspmu::internal::ForkWatch;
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
    /// The one whose region ended last comes last.
    threads: Mutex<Vec<OfThread>>,
}

struct OfThread {
    owner: Owner,
    /// How often the thread is inside. Only the outermost entry counts from zero.
    depth: usize,
    counters: Box<Counters>,
    /// A task that the thread starts keeps its copy of the counters, and would add to every later region.
    forks: Option<ForkWatch>,
}

/// After a fork the thread is the same, in another process.
struct Owner {
    process: u32,
    thread: Weak<()>,
}

impl Owner {
    fn current() -> Self {
        thread_local!(static ALIVE: Arc<()> = Arc::default());
        Self { process: std::process::id(), thread: ALIVE.with(Arc::downgrade) }
    }

    fn is(&self, other: &Self) -> bool {
        self.process == other.process && self.thread.ptr_eq(&other.thread)
    }

    fn has_ended(&self) -> bool {
        self.thread.strong_count() == 0
    }
}

impl Region {
    /// No Python code runs while it is held.
    fn threads(&self) -> MutexGuard<'_, Vec<OfThread>> {
        self.threads.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open_for(&self, owner: Owner) -> Result<OfThread, Error> {
        let counters = self.passes.open(0, &self.catalog)?.into();
        Ok(OfThread { owner, depth: 0, counters, forks: ForkWatch::start().ok() })
    }
}

#[pymethods]
impl Region {
    /// It opens the counters once to try them, and closes them again.
    #[new]
    fn new(python: Python<'_>, events: Vec<String>, metrics: Vec<String>, lenient: bool) -> PyResult<Self> {
        unlocked(python, || {
            let catalog = Catalog::live()?;
            let passes =
                Counters::builder().events(events).metrics(metrics).inherit(true).lenient(lenient).passes(&catalog)?;
            passes.open(0, &catalog)?;
            Ok(Self { catalog, passes, threads: Mutex::default() })
        })
    }

    fn __enter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        let (python, region, owner) = (this.py(), this.get(), Owner::current());
        let mut threads = region.threads();
        let position = threads.iter().position(|own| own.owner.is(&owner));
        if let Some(own) = position.map(|position| &mut threads[position]).filter(|own| own.depth > 0) {
            own.depth += 1;
            return Ok(this.clone());
        }
        let kept = position.map(|position| threads.remove(position));
        drop(threads);
        let mut own = match kept {
            Some(own) if own.forks.as_ref().is_some_and(|forks| !forks.has_seen_a_task()) => own,
            // Closing a tracepoint's last descriptor takes tens of milliseconds, so the new ones are opened first.
            inherited => unlocked(python, || region.open_for(owner).inspect(|_| drop(inherited)))?,
        };
        own.counters.reset().and_then(|()| own.counters.start()).map_err(|error| exception(python, error))?;
        region.threads().push(OfThread { depth: 1, ..own });
        Ok(this.clone())
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, python: Python<'_>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        let (mut threads, owner) = (self.threads(), Owner::current());
        // A child that was forked inside must not stop its parent's counters.
        let Some(position) = threads.iter().position(|own| own.owner.is(&owner) && own.depth > 0) else {
            return Ok(());
        };
        threads[position].depth -= 1;
        if threads[position].depth > 0 {
            return Ok(());
        }
        let stopped = threads[position].counters.stop();
        threads[position..].rotate_left(1);
        let of_ended_threads: Vec<_> = threads.extract_if(.., |own| own.owner.has_ended()).collect();
        drop(threads);
        if !of_ended_threads.is_empty() {
            python.detach(|| drop(of_ended_threads));
        }
        stopped.map_err(|error| exception(python, error))
    }

    /// The counts, the metrics and the elapsed seconds of this thread's region. A thread that has had none gets those of
    /// the region that ended last.
    fn _read(&self, python: Python<'_>) -> PyResult<String> {
        let (mut threads, owner) = (self.threads(), Owner::current());
        let own = threads.iter().position(|own| own.owner.is(&owner));
        let position = own.or_else(|| threads.iter().rposition(|other| other.depth == 0));
        let report = position.map(|position| -> Result<_, Error> {
            let readings = threads[position].counters.read()?;
            Ok(json((
                Vec::from_iter(readings.iter().map(Count::of)),
                readings.metrics(),
                readings.elapsed().as_secs_f64(),
            )))
        });
        drop(threads);
        report
            .ok_or_else(|| PyRuntimeError::new_err("no region has been counted yet"))?
            .map_err(|error| exception(python, error))
    }
}
