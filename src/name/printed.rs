//! The names that lspmu prints, `pmu::event:umask`, and the dotted ones of sysfs and the vendors.

use crate::text::{Cut, joined};

/// `event:umask` for `event.umask`.
pub(crate) fn printed_name(dotted: &str) -> String {
    with_separator(dotted, b'.', ":")
}

/// `event.umask` for `event:umask`.
pub(crate) fn dotted_name(printed: &str) -> String {
    with_separator(printed, b':', ".")
}

#[inline(always)]
fn with_separator(name: &str, old: u8, new: &str) -> String {
    match name.cut(old) {
        Some((event, umask)) => joined([event, new, umask]),
        None => name.to_owned(),
    }
}

pub(crate) fn without_pmu(printed: &str) -> &str {
    printed.cut(b':').and_then(|(_, rest)| rest.strip_prefix(':')).unwrap_or(printed)
}
