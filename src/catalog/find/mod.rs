//! Finds the events that answer a question in plain words.
//!
//! `lexicon` turns text into terms, and `question` holds those of the question. `subjects` knows
//! which events answer what people ask. `score` judges one event by both, `fold` thins out the
//! best, and `search` puts the steps together. The words and subjects are in `data/vocabulary`.

mod findings;
mod fold;
mod lexicon;
mod metrics;
mod question;
mod score;
mod search;
mod subjects;

pub use findings::{Correction, Finding, FindingKind, Findings, Measuring};
pub(super) use subjects::subject_answered_by;
