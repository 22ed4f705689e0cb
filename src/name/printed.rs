//! The names that lspmu prints, `pmu::event:umask`, and the dotted ones of sysfs and the vendors.

use crate::text::{Cut, concat};

/// An event's name and its unit mask, if it has one.
pub(crate) fn split_name(name: &str, separator: u8) -> (&str, Option<&str>) {
    name.cut(separator).map_or((name, None), |(event, umask)| (event, Some(umask)))
}

#[inline]
pub(crate) fn joined(event: &str, separator: &str, umask: Option<&str>) -> String {
    umask.map_or_else(|| event.to_owned(), |umask| concat([event, separator, umask]))
}

pub(crate) fn printed_name(dotted: &str) -> String {
    let (event, umask) = split_name(dotted, b'.');
    joined(event, ":", umask)
}

pub(crate) fn dotted_name(printed: &str) -> String {
    let (event, umask) = split_name(printed, b':');
    joined(event, ".", umask)
}

pub(crate) fn without_pmu(printed: &str) -> &str {
    printed.split_once("::").map_or(printed, |(_, name)| name)
}
