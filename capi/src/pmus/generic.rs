//! The kernel's generic events, in the shape that libpfm lists them in.

use lspmu::{Catalog, Query};

/// The bits of a cache event's `config` that say which cache it is.
const CACHE_BITS: u64 = 0xff;
/// Above these, a hybrid CPU has the core PMU's type.
pub const GENERIC_BITS: u64 = 0xffff_ffff;

pub struct GenericEvent {
    pub name: String,
    pub description: String,
    pub code: u64,
    /// libpfm's own name for an event that is listed under one of perf's.
    pub same_as: Option<String>,
    /// Whether it is a cache, whose unit masks are an operation and a result.
    pub is_cache: bool,
}

/// A cache's unit masks: the name, the bits, whether it is a default, and a description.
pub const CACHE_UNIT_MASKS: [(&str, u64, bool, &str); 5] = [
    ("READ", 0, true, "Reads"),
    ("WRITE", 1 << 8, false, "Writes"),
    ("PREFETCH", 2 << 8, false, "Prefetches"),
    ("ACCESS", 0, false, "Whether they hit or missed"),
    ("MISS", 1 << 16, true, "Only those that missed"),
];

/// Each event under libpfm's name, and then under each of perf's.
pub fn list(catalog: &Catalog) -> Vec<GenericEvent> {
    let mut listed: Vec<GenericEvent> = Vec::new();
    for event in catalog.events(&Query::new().pmu("perf")).into_iter().flatten() {
        let (Some((libpfm_name, short_names)), Some(encoding)) = (event.aliases.split_last(), event.encodings.first())
        else {
            continue;
        };
        let code = encoding.attr.config & GENERIC_BITS;
        let entry = |name: &str| GenericEvent {
            name: name.to_ascii_uppercase(),
            description: event.description.clone(),
            code,
            same_as: None,
            is_cache: false,
        };
        match libpfm_name.split_once(':') {
            None => listed.push(entry(libpfm_name)),
            Some((cache, _)) if code == code & CACHE_BITS => {
                let description = event.description.trim_end_matches(" reads").to_owned();
                listed.push(GenericEvent { description, is_cache: true, ..entry(cache) });
            }
            Some(_) => {}
        }
        for name in [event.name.trim_start_matches("perf::")].into_iter().chain(short_names.iter().map(String::as_str))
        {
            listed.push(GenericEvent { same_as: Some(libpfm_name.clone()), ..entry(name) });
        }
    }
    listed
}
