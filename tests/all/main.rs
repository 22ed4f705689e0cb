//! The tests that go through the public API and the command. They are one program, to link once.
#![cfg(feature = "cli")]

mod attrs;
mod bad_input;
mod count;
mod count_command;
mod count_formats;
mod count_perf_flags;
mod count_targets;
mod counters;
mod discover;
mod docs;
mod dump;
mod edited;
mod everyday_names;
mod files;
mod find;
mod fleet;
mod generic;
mod import;
mod kernel;
mod metrics;
mod portable;
mod profilers;
mod properties;
mod refusals;
mod resolve;
mod right_bits;
mod rights;
mod shells;
mod snapshots;
mod spell;
mod support;
mod tables;
mod terminal;
mod text;
