//! Formulas over events: parses them, says which events they need, and evaluates them.
//!
//! A [`Definition`] holds a formula as text, in perf's expression language. Compiling it for one
//! machine takes in the metrics that it uses and settles every choice that needs no count. The
//! [`Program`] that results has only events, times and arithmetic left.

mod built_in;
mod compile;
mod definition;
mod formula;
mod operator;
mod program;
mod set;
#[cfg(test)]
mod tests;
mod token;

pub(crate) use built_in::{built_in_definitions, built_in_groups, correct, read_tree};
pub(crate) use compile::{Constant, Surroundings, compile};
pub use definition::MetricSource;
pub(crate) use definition::{Definition, FormulaText, Grouping, is_retirement_latency};
pub(crate) use program::{Gap, Input, Program, Scratch, Step};
pub(crate) use set::MetricSet;
