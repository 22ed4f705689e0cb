//! Tracepoints, which tracefs names and numbers.

use crate::machine::{Machine, Tracefs};
use crate::name::Glob;

#[derive(Clone, Debug)]
pub(crate) struct Tracepoint {
    /// `system:name`
    pub name: String,
    /// Whether it still counts when kernel mode is excluded.
    pub fires_in_user_mode: bool,
    /// The user gave a glob that matches it, and not its own name or number.
    pub is_from_glob: bool,
}

impl Tracepoint {
    pub fn new(machine: &Machine, name: String) -> Self {
        let fires_in_user_mode = machine.tracefs().is_ok_and(|tracefs| tracefs.fires_in_user_mode(&name));
        Self { name, fires_in_user_mode, is_from_glob: false }
    }

    /// The function tracer, which hooks every function of the kernel while it is open (`perf_ftrace_event_register`).
    pub fn is_function_tracer(&self) -> bool {
        self.name == "ftrace:function"
    }
}

/// `system:name`, and what follows its next colon. `None` if the text does not have that form.
pub(crate) fn split_tracepoint(text: &str) -> Option<(&str, &str)> {
    let (system, after_system) = text.split_once(':')?;
    let (event, rest) = after_system.split_once(':').unwrap_or((after_system, ""));
    let name = &text[..system.len() + 1 + event.len()];
    (!system.is_empty() && !event.is_empty() && !name.contains('=')).then_some((name, rest))
}

/// The names and ids of the tracepoints that `name` stands for. It may be a glob, in any letter case.
///
/// Listing every tracepoint is slow. Unless the name `must_be_one`, that is done only if it has a
/// wildcard or starts with a known system.
pub(crate) fn matching_tracepoints(tracefs: &Tracefs, name: &str, must_be_one: bool) -> Vec<(String, u64)> {
    let with_id = |name: String| tracefs.id(&name).map(|id| (name, id));
    if let Some(exact) = with_id(name.to_owned()).or_else(|| with_id(name.to_ascii_lowercase())) {
        return vec![exact];
    }
    if !(must_be_one || Glob::has_wildcard(name) || tracefs.has_system(name)) {
        return Vec::new();
    }
    let Some(glob) = Glob::new(name) else { return Vec::new() };
    tracefs.names().into_iter().filter(|name| glob.matches(name)).filter_map(with_id).collect()
}
