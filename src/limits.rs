//! The most that lspmu accepts from outside. Input past a limit is refused before it is processed.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// Bytes in one event name, with all its group members.
pub const NAME_BYTES: usize = 64 << 10;
/// Colon- or dot-separated parts in one libpfm-style name, and terms in one perf-style name.
pub const NAME_PARTS: usize = 64;
/// Events that one name may stand for, through lists, groups and tracepoint globs. Also the events
/// that are counted together.
pub const NAME_EVENTS: usize = 16_384;
/// Encodings that one name may stand for, with one on each PMU instance. Also those that are
/// counted together.
pub const NAME_ENCODINGS: usize = 65_536;
/// Bytes in one search pattern.
pub const PATTERN_BYTES: usize = 4 << 10;
/// Bytes in one compiled search pattern.
pub const COMPILED_PATTERN_BYTES: usize = 4 << 20;
/// Bytes in one question in plain words.
pub const QUESTION_BYTES: usize = 1 << 10;
/// Words in one such question.
pub const QUESTION_WORDS: usize = 64;
/// Bytes in one metric's formula.
pub const FORMULA_BYTES: usize = 16 << 10;
/// Levels of brackets, calls, signs and `else` in one formula.
pub const FORMULA_DEPTH: usize = 64;
/// Metrics in a chain in which each uses the next.
pub const METRIC_DEPTH: usize = 32;
/// Numbers, names and operators in one formula, with those of the metrics that it uses.
pub const METRIC_STEPS: usize = 16_384;
/// The same for all the metrics that are listed or counted together.
pub const ALL_METRIC_STEPS: usize = 4 << 20;
/// Events that one metric may need.
pub const METRIC_EVENTS: usize = 256;
/// Bytes in one file of sysfs or tracefs.
pub const SYSFS_FILE_BYTES: u64 = 256 << 10;
/// PMUs of one machine, with each instance counted.
pub const PMUS: usize = 8_192;
/// The highest CPU number.
pub const CPU_NUMBER: u32 = 65_535;
/// Bytes in one file to import, and in one model's imported table.
pub const TABLE_BYTES: u64 = 32 << 20;
/// Events in one model's imported table.
pub const TABLE_EVENTS: usize = 500_000;
/// Imported metrics and descriptions of their groups, for one model or in one snapshot.
pub const TABLE_METRICS: usize = 100_000;
/// PMUs in one model's imported table.
pub const TABLE_PMUS: usize = 1_024;
/// Bytes in all the tables that one import makes.
pub const IMPORT_BYTES: u64 = 128 << 20;
/// Rows in one `mapfile.csv`.
pub const MAP_ROWS: usize = 4_096;
/// Bytes in one compiled pattern for CPU ids.
pub const COMPILED_CPU_PATTERN_BYTES: usize = 32 << 10;
/// Objects in one JSON list: the events of a file to import, or the verdicts of a snapshot.
pub const JSON_OBJECTS: usize = 200_000;
/// Bytes in one snapshot.
pub const SNAPSHOT_BYTES: u64 = 32 << 20;
/// Files of all the PMUs in one snapshot.
pub const SNAPSHOT_FILES: usize = 250_000;
/// CPU ids in one snapshot, and imported tables.
pub const SNAPSHOT_MODELS: usize = 64;

/// Refuses a `count` of `things` that is more than `limit`.
pub(crate) fn at_most(limit: usize, count: usize, things: &str) -> Result<(), String> {
    if count > limit { Err(format!("more than the limit of {limit} {things}")) } else { Ok(()) }
}

/// Reads a JSON list of objects, and stops at the limit. Once parsed, each can take a hundred times the room that it
/// has in the text.
pub(crate) fn json_list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    struct Limited<T>(Vec<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Limited<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Vec<T>, A::Error> {
            while let Some(item) = items.next_element()? {
                self.0.push(item);
                at_most(JSON_OBJECTS, self.0.len(), "JSON objects").map_err(A::Error::custom)?;
            }
            Ok(self.0)
        }
    }
    deserializer.deserialize_seq(Limited(Vec::new()))
}
