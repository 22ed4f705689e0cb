//! The prober: a catalog, and a kernel to ask.

use std::sync::{LazyLock, OnceLock};

use super::kernel::Kernel;
use super::linux::Linux;
use crate::catalog::Catalog;
use crate::machine::{Host, Machine};
use crate::verdict::Recording;

/// Finds out what this user can do with an event, by opening it.
///
/// It changes nothing on the machine, and has no descriptor open between calls. For a
/// [`Snapshot`](crate::Snapshot)'s catalog it answers from the recording, and for any other
/// machine it opens nothing.
///
/// ```
/// use lspmu::{Catalog, Demand, Prober};
///
/// let catalog = Catalog::live()?;
/// let verdict = Prober::new(&catalog).check(&catalog.resolve("cycles")?, &Demand::new().sample(true));
/// match verdict.opened {
///     Some(opened) => println!("open this: {:?}", opened.attr),
///     None => println!("{verdict}"),
/// }
/// # Ok::<(), lspmu::Error>(())
/// ```
pub struct Prober<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) kernel: &'a dyn Kernel,
    /// Stands in for the host of a machine that is only described.
    no_host: OnceLock<Host>,
}

impl std::fmt::Debug for Prober<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Prober").field("origin", &self.machine().origin()).finish_non_exhaustive()
    }
}

impl<'a> Prober<'a> {
    /// A prober for the catalog's machine.
    pub fn new(catalog: &'a Catalog) -> Self {
        static NOTHING_RECORDED: LazyLock<Recording> = LazyLock::new(Recording::default);
        match catalog.machine().is_live() {
            true => Self::with_kernel(catalog, &Linux),
            false => Self::with_kernel(catalog, catalog.recording.as_ref().unwrap_or(&NOTHING_RECORDED)),
        }
    }

    pub(super) fn with_kernel(catalog: &'a Catalog, kernel: &'a dyn Kernel) -> Self {
        Self { catalog, kernel, no_host: OnceLock::new() }
    }

    pub(super) fn machine(&self) -> &'a Machine {
        self.catalog.machine()
    }

    pub(crate) fn host(&self) -> &Host {
        self.machine().host().unwrap_or_else(|| self.no_host.get_or_init(Host::default))
    }
}
