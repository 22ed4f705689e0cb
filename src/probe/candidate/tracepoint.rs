//! The privilege that tracepoints take, which is the same for all of one class.

use super::way::Way;

/// The class of every tracepoint that the kernel has no special rule for.
pub(crate) const ORDINARY: &str = "";

/// The highest paranoid level at which an ordinary user may open the tracepoint this way. A record's
/// fields are for root, but for those of one's own system calls and uprobes (`perf_trace_event_perm`).
pub(crate) fn highest_paranoid(name: &str, fires_in_user_mode: bool, way: Way, includes_kernel: bool) -> i32 {
    let shows_only_own_task = !way.cpu_wide && (fires_in_user_mode || name.starts_with("raw_syscalls:"));
    if name == "ftrace:function" || way.sample && !shows_only_own_task {
        -1
    } else if way.cpu_wide {
        0
    } else if includes_kernel {
        1
    } else {
        2
    }
}

/// Tracepoints of one class get one answer from the kernel, so one of them can stand for all.
pub(crate) fn class(name: &str, fires_in_user_mode: bool) -> &str {
    match name.split(':').next() {
        // These have checks of their own; sampling `irq_work_exit` would raise it again without end.
        Some("ftrace") => name,
        _ if name == "irq_vectors:irq_work_exit" => name,
        Some(system @ ("syscalls" | "raw_syscalls")) => system,
        _ if fires_in_user_mode => "uprobes",
        _ => ORDINARY,
    }
}
