//! Turns an entry in the kernel's form into a row of a table. `data/README.md` has the columns.

use super::entry::Entry;
use crate::bits::parse_number;
use crate::cpu_list::CpuList;
use crate::error::{Error, Warnings};
use crate::name::is_plain;
use crate::tables::model::{Model, Section};

/// The keys that become a term when they are not zero, each with that term's name.
const TERMS: [(&str, &str); 14] = [
    ("UMask", "umask"),
    ("CounterMask", "cmask"),
    ("Invert", "inv"),
    ("EdgeDetect", "edge"),
    ("AnyThread", "any"),
    ("Equal", "eq"),
    ("PortMask", "ch_mask"),
    ("FCMask", "fc_mask"),
    ("NodeType", "type"),
    ("RdWrMask", "rdwrmask"),
    ("EnAllCores", "enallcores"),
    ("EnAllSlices", "enallslices"),
    ("SliceId", "sliceid"),
    ("ThreadMask", "threadmask"),
];

/// Intel gives its fixed-counter events made-up codes. Linux wants these, as perf's `jevents.py` has it.
const FIXED_COUNTER_EVENTS: [(&str, &str); 5] = [
    ("inst_retired.any", "event=0xc0"),
    ("cpu_clk_unhalted.ref", "event=0x0,umask=0x3"),
    ("cpu_clk_unhalted.thread", "event=0x3c"),
    ("cpu_clk_unhalted.core", "event=0x3c"),
    ("cpu_clk_unhalted.thread_any", "event=0x3c,any=1"),
];

/// No scale needs more characters than this, and the search for its end stops there.
const LONGEST_SCALE: usize = 64;

pub(super) struct Row {
    pub pmu: String,
    pub compat: Option<String>,
    pub topic: String,
    pub name: String,
    /// The columns after the name.
    pub columns: String,
}

impl Row {
    /// `None`, with a warning, for an event that Linux has no way to name or encode.
    pub fn new(entry: &Entry<'_>, topic: &str, warnings: &Warnings) -> Result<Option<Self>, Error> {
        let name = entry.get("EventName").ok_or_else(|| entry.error("it has no EventName"))?.to_ascii_lowercase();
        let terms = match FIXED_COUNTER_EVENTS.iter().find(|(fixed, _)| *fixed == name) {
            Some((_, terms)) => Some((*terms).to_owned()),
            None => terms(entry)?,
        };
        let Some(terms) = terms.filter(|_| is_plain(&name)) else {
            entry.warn("its name or its extra register is not one that perf can use", warnings);
            return Ok(None);
        };
        let period = match entry.number("SampleAfterValue")? {
            0 => String::new(),
            period => period.to_string(),
        };
        let columns = [terms, counters(entry), period, flags(entry)?, description(entry)].join("\t");
        let compat = entry.get("Compat").map(|pattern| pattern.replace(' ', r"\s"));
        Ok(Some(Self { pmu: entry.pmu()?, compat, topic: topic.to_owned(), name, columns }))
    }

    /// A row that only describes the event `name` of `section`. `None` if the entry says no more than that name.
    pub fn of_words(entry: &Entry<'_>, section: &Section, name: &str) -> Option<Self> {
        let words = description(entry);
        (!words.is_empty() && !words.eq_ignore_ascii_case(name)).then(|| Self {
            pmu: section.pmu.clone(),
            compat: section.compat.clone(),
            topic: String::new(),
            name: name.to_owned(),
            columns: format!("\t\t\t\t{words}"),
        })
    }

    /// Puts an uncore event on the PMU where the built-in table has it, if that is one PMU only.
    pub fn move_to_known_pmu(&mut self, built_in: &Model) {
        let mut homes = built_in.sections.iter().filter(|section| section.rows.find(&self.name).is_some());
        if let (Some(home), None) = (homes.next(), homes.next())
            && self.pmu.starts_with("uncore_")
        {
            self.pmu.clone_from(&home.pmu);
        }
    }
}

/// `None` if the event needs an extra register that Linux has no field for.
fn terms(entry: &Entry<'_>) -> Result<Option<String>, Error> {
    let mut terms = vec![code_term(entry)?];
    let extra_register = match entry.number("MSRIndex")? {
        0 => None,
        0x1a6 | 0x1a7 => Some("offcore_rsp"),
        0x3e0..=0x3e3 => Some("offmodule_rsp"),
        0x3f6 => Some("ldlat"),
        0x3f7 => Some("frontend"),
        _ => return Ok(None),
    };
    for (key, field) in TERMS.into_iter().chain(extra_register.map(|field| ("MSRValue", field))) {
        match entry.number(key)? {
            0 => {}
            1 => terms.push(format!("{field}=1")),
            value => terms.push(format!("{field}={value:#x}")),
        }
    }
    // A filter that is not a list of terms only says which register the event can use.
    let filter = entry.get("Filter").unwrap_or_default().replace(' ', "").to_ascii_lowercase();
    if filter.split(',').all(is_term) {
        terms.push(filter);
    }
    Ok(Some(terms.join(",")))
}

/// The term that selects the event.
fn code_term(entry: &Entry<'_>) -> Result<String, Error> {
    let (field, code) = if entry.get("ConfigCode").is_some() {
        ("config", entry.number("ConfigCode")?)
    } else if entry.get("EventidCode").is_some() {
        ("eventid", entry.number("EventidCode")?)
    } else {
        ("event", entry.number("EventCode")? | entry.number("ExtSel")? << 8)
    };
    Ok(format!("{field}={code:#x}"))
}

fn is_term(text: &str) -> bool {
    text.split_once('=').is_some_and(|(key, value)| is_plain(key) && parse_number(value).is_ok())
}

/// As in `0-3` or `fixed1`.
fn counters(entry: &Entry<'_>) -> String {
    let text = entry.get("Counter").unwrap_or_default().to_ascii_lowercase();
    match text.strip_prefix("fixed") {
        Some(rest) => format!("fixed{}", rest.trim_start_matches(|character: char| !character.is_ascii_digit())),
        None => text.parse::<CpuList>().map(|counters| counters.to_string()).unwrap_or_default(),
    }
}

fn flags(entry: &Entry<'_>) -> Result<String, Error> {
    let mut flags = Vec::new();
    for (key, flag) in [("Deprecated", "deprecated"), ("Experimental", "experimental"), ("Data_LA", "address")] {
        if entry.number(key)? != 0 {
            flags.push(flag.to_owned());
        }
    }
    match entry.number("PEBS")?.max(entry.number("Precise")?) {
        0 => {}
        1 => flags.push("precise".to_owned()),
        _ => flags.push("precise-only".to_owned()),
    }
    // Ampere writes the word "Errata" before an id.
    let words = entry.get("Errata").unwrap_or_default().split([',', ' ']);
    let errata: Vec<_> = words.filter(|id| !matches!(*id, "" | "0" | "Errata")).collect();
    if !errata.is_empty() {
        flags.push(format!("errata={}", errata.join(",")));
    }
    if let Some(text) = entry.get("ScaleUnit") {
        let (scale, unit) = split_scale(text).ok_or_else(|| entry.error("ScaleUnit does not start with a number"))?;
        flags.push(format!("scale={scale} unit={}", unit.replace(' ', "")));
    }
    Ok(flags.join(" "))
}

/// Splits `6.1e-5MiB` after the longest start that is a number.
fn split_scale(text: &str) -> Option<(&str, &str)> {
    let splits = (1..=LONGEST_SCALE).filter_map(|end| text.split_at_checked(end));
    splits.rev().find(|(scale, _)| scale.parse().is_ok_and(f64::is_finite))
}

/// Both of the vendor's descriptions, unless one has the other in it.
fn description(entry: &Entry<'_>) -> String {
    // perf ends the description of an uncore event with its PMU.
    let without_unit = |key| {
        entry.get(key).map_or("", |text| {
            text.rsplit_once(". Unit: ").filter(|(_, pmu)| is_plain(pmu)).map_or(text, |(words, _)| words)
        })
    };
    let (brief, full) = (without_unit("BriefDescription"), without_unit("PublicDescription"));
    let opening = brief.trim_end_matches('.');
    if brief.contains(full) {
        brief.to_owned()
    } else if full.contains(opening) {
        full.to_owned()
    } else {
        format!("{opening}. {full}")
    }
}
