//! One object of an upstream JSON file, read without regard to letter case and spacing.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::files::read_text;
use crate::bits::parse_number;
use crate::error::{Error, Warnings};
use crate::limits;
use crate::name::is_plain;
use crate::tables::layouts::CORE;
use crate::text::excerpt;

/// The values by which the files say that a key does not apply.
const NO_VALUE: [&str; 4] = ["", "null", "na", "tbd"];

/// The units whose PMU Linux does not call `uncore_UNIT`.
const PMUS_BY_UNIT: [(&str, &str); 14] = [
    (CORE, CORE),
    ("cpu", CORE),
    ("cbo", "uncore_cbox"),
    ("sbo", "uncore_sbox"),
    ("qpi ll", "uncore_qpi"),
    ("upi ll", "uncore_upi"),
    ("imph-u", "uncore_arb"),
    ("l3pmc", "amd_l3"),
    ("dfpmc", "amd_df"),
    ("umcpmc", "amd_umc"),
    ("cpu-m-cf", "cpum_cf"),
    ("cpu-m-sf", "cpum_sf"),
    ("pai-crypto", "pai_crypto"),
    ("pai-ext", "pai_ext"),
];

/// A unit that starts with one of these is already a PMU's name.
const PMU_PREFIXES: [&str; 6] = ["cpu_", "hisi_", "imx", "ali_", "arm_", "uncore_"];

#[derive(Clone)]
pub(super) struct Entry<'a> {
    path: &'a Path,
    /// Its place in the file, counted from 1.
    position: usize,
    /// By lower-case key.
    values: BTreeMap<String, String>,
}

/// A list of objects. Their values stay text, since no list or object among them is read.
#[derive(Deserialize)]
struct Objects<'a>(#[serde(borrow, deserialize_with = "limits::json_list")] Vec<BTreeMap<String, &'a RawValue>>);

/// Takes a list of objects, or an object that has one under `Events`.
pub(super) fn read_entries(path: &Path) -> Result<Vec<Entry<'_>>, Error> {
    entries_in(&read_text(path)?, path)
}

/// The same for text that has been read. `path` names it in errors.
pub(super) fn entries_in<'p>(text: &str, path: &'p Path) -> Result<Vec<Entry<'p>>, Error> {
    let invalid = |error| Error::invalid(path, error);
    let mut list = text;
    if list.trim_start().starts_with('{') {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(list).map_err(invalid)?;
        let events = members.into_iter().find(|(key, _)| key.trim().eq_ignore_ascii_case("Events"));
        list = events.ok_or_else(|| Error::invalid(path, "expected a list of events or metrics"))?.1.get();
    }
    let Objects(objects) = serde_json::from_str(list).map_err(invalid)?;
    Ok(objects.into_iter().zip(1..).map(|(object, position)| Entry::new(object, path, position)).collect())
}

/// Each run of white space and control characters becomes one space, so that the text fits in a table's column.
pub(super) fn on_one_line(text: &str) -> String {
    let is_gap = |character: char| character.is_whitespace() || character.is_control();
    let words: Vec<_> = text.split(is_gap).filter(|word| !word.is_empty()).collect();
    words.join(" ")
}

impl<'a> Entry<'a> {
    fn new(object: BTreeMap<String, &RawValue>, path: &'a Path, position: usize) -> Self {
        let mut entry = Self { path, position, values: BTreeMap::new() };
        for (key, value) in object {
            let text = match value.get() {
                "true" => "1".to_owned(),
                "false" => "0".to_owned(),
                other => serde_json::from_str(other).unwrap_or_else(|_| other.to_owned()),
            };
            entry.set(key.trim(), &text);
        }
        entry
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(&key.to_ascii_lowercase()).map(String::as_str)
    }

    /// Whether the key has this value, in any letter case.
    pub fn is(&self, key: &str, value: &str) -> bool {
        self.get(key).is_some_and(|own| own.eq_ignore_ascii_case(value))
    }

    /// 0 if the key is missing. Of a list of alternatives, the first.
    pub fn number(&self, key: &str) -> Result<u64, Error> {
        let Some(text) = self.get(key) else { return Ok(0) };
        parse_number(text.split(',').next().unwrap_or_default().trim())
            .map_err(|_| self.error(&format!("{key} is `{}`, which is not a number", excerpt(text))))
    }

    pub fn set(&mut self, key: &str, value: &str) {
        let value = on_one_line(value);
        if NO_VALUE.iter().any(|none| value.eq_ignore_ascii_case(none)) {
            self.values.remove(&key.to_ascii_lowercase());
        } else {
            self.values.insert(key.to_ascii_lowercase(), value);
        }
    }

    pub fn set_number(&mut self, key: &str, value: u64) {
        self.set(key, &value.to_string());
    }

    /// Fills what this entry leaves out from the architecture's standard event.
    pub fn inherit(&mut self, standard: &Entry<'_>) {
        for (key, value) in &standard.values {
            self.values.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }

    /// The name that Linux gives the entry's `Unit`.
    pub fn pmu(&self) -> Result<String, Error> {
        let unit = self.get("Unit").unwrap_or(CORE).to_ascii_lowercase();
        if let Some((_, pmu)) = PMUS_BY_UNIT.iter().find(|(known, _)| *known == unit) {
            return Ok((*pmu).to_owned());
        }
        if !unit.split(',').all(is_plain) {
            return Err(self.error(&format!("`{}` cannot name a PMU", excerpt(&unit))));
        }
        let is_pmu_name = PMU_PREFIXES.iter().any(|prefix| unit.starts_with(prefix));
        Ok(if is_pmu_name { unit } else { format!("uncore_{unit}") })
    }

    pub fn error(&self, problem: &str) -> Error {
        Error::invalid(self.path, self.with_place(problem))
    }

    pub fn warn(&self, problem: &str, warnings: &Warnings) {
        warnings.add(self.path, self.with_place(problem));
    }

    fn with_place(&self, problem: &str) -> String {
        match self.get("EventName").or(self.get("MetricName")) {
            Some(name) => format!("entry {} ({}): {problem}", self.position, excerpt(name)),
            None => format!("entry {}: {problem}", self.position),
        }
    }
}
