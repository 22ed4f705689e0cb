//! The verdicts that a snapshot holds, in place of a kernel to ask.

use std::collections::HashMap;

use super::diagnosis::Diagnosis;
use super::outcome::Verdict;

#[derive(Debug, Default)]
pub(crate) struct Recording {
    pub verdicts: Vec<Verdict>,
    /// An index into `verdicts`, by PMU family and the bits that select the event.
    pub by_bits: HashMap<(String, String), usize>,
    /// The same for each metric, by its full name and its core type. The first release recorded none.
    pub by_metric: HashMap<(String, Option<String>), usize>,
    pub diagnosis: Diagnosis,
    /// Whether the machine was virtual.
    pub is_of_guest: bool,
    /// The errno with which that kernel refused every event, if it did.
    pub blanket_refusal: Option<i32>,
}
