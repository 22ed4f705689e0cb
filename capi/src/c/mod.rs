//! The exported functions, their structs, and the process-wide state.
//!
//! Every pointer that a client passes must be null, or valid as libpfm's manual describes it.

mod encoding;
mod info;
mod memory;
mod state;
mod structs;
