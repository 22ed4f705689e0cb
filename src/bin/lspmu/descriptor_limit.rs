//! The limit on open files. Counting takes a descriptor for each event on each CPU or thread, and the usual soft
//! limit of 1,024 is only there for programs that use `select`.

use std::sync::LazyLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

static AS_GIVEN: LazyLock<Rlimit> = LazyLock::new(|| getrlimit(Resource::Nofile));

/// Raises the soft limit to the hard one. If that fails, an event that finds no descriptor says so.
pub fn raise() {
    let _ = setrlimit(Resource::Nofile, Rlimit { current: AS_GIVEN.maximum, ..*AS_GIVEN });
}

/// The limit that lspmu was started with, which a counted command gets back.
pub fn as_given() -> Rlimit {
    *AS_GIVEN
}
