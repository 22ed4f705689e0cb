//! The kernel's generic events, under the names that libpfm lists them by.

const NAMES: &str = include_str!("../../data/generic.txt");

pub struct GenericEvent {
    pub name: &'static str,
    /// libpfm's own name for an event that is listed under one of perf's.
    pub same_as: Option<&'static str>,
    /// For a cache, the unit masks that its names in perf stand for.
    used_masks: Vec<&'static str>,
}

/// A cache's unit masks: the name, the bits, whether it is a default, and a description.
const CACHE_UNIT_MASKS: [(&str, u64, bool, &str); 5] = [
    ("READ", 0, true, "Reads"),
    ("WRITE", 1 << 8, false, "Writes"),
    ("PREFETCH", 2 << 8, false, "Prefetches"),
    ("ACCESS", 0, false, "Whether they hit or missed"),
    ("MISS", 1 << 16, true, "Only those that missed"),
];

pub fn list() -> Vec<GenericEvent> {
    let mut events = Vec::new();
    for line in NAMES.lines().filter(|line| !line.starts_with('#')) {
        let mut names = line.split_ascii_whitespace();
        let Some(libpfm_name) = names.next() else { continue };
        if !libpfm_name.contains(':') {
            events.push(GenericEvent { name: libpfm_name, same_as: None, used_masks: Vec::new() });
        }
        if let Some((cache, masks)) = libpfm_name.split_once(':')
            && let Some(cache) = events.iter_mut().rfind(|event| event.name == cache)
        {
            cache.used_masks.extend(masks.split(':'));
        }
        events.extend(names.map(|name| GenericEvent { name, same_as: Some(libpfm_name), used_masks: Vec::new() }));
    }
    events
}

impl GenericEvent {
    /// None unless it is a cache.
    pub fn unit_masks(&self) -> impl Iterator<Item = (&'static str, u64, bool, &'static str)> {
        CACHE_UNIT_MASKS.into_iter().filter(|(mask, ..)| self.used_masks.contains(mask))
    }
}
