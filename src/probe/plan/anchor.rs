//! Keeps a thread's inherited events with that thread.
//!
//! When the kernel switches between two tasks that have the same events, it swaps their sets to save time
//! (`context_equiv`). A child could then take the originals to its `exec`, and no later child would be counted. An
//! event that is not inherited makes the sets differ.

use crate::attr::{Attr, TYPE_HARDWARE};
use crate::machine::Host;

/// The events to hold open on the thread, disabled and without inheritance.
pub(crate) fn anchors(host: &Host, uses_a_core: bool) -> Vec<Attr> {
    [Attr::dummy()].into_iter().chain(event_of_hardware_set(host).filter(|_| uses_a_core)).collect()
}

/// Before Linux 6.2 a task's hardware events are a set of their own, with its own time. This event belongs to it.
pub(crate) fn event_of_hardware_set(host: &Host) -> Option<Attr> {
    let cycles = Attr { exclude_guest: true, ..Attr::of(TYPE_HARDWARE, 0).user_only() };
    (!host.kernel_is_at_least(6, 2)).then_some(cycles)
}
