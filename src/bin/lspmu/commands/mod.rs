//! The commands, a file each.
//!
//! A command declares its arguments as `Args`. Its `run` asks the library, prints the answer as a
//! [`Report`](crate::render::Report), and returns the exit status. How an answer looks is up to `render`.
//! A new command also needs a variant, with its help, in `cli.rs`.

pub mod browse;
pub mod check;
pub mod complete_event;
pub mod completions;
pub mod count;
pub mod decode;
pub mod diff;
pub mod doctor;
pub mod find;
pub mod fit;
pub mod info;
pub mod list;
pub mod man;
pub mod metrics;
pub mod pmus;
pub mod resolve;
pub mod snapshot;
pub mod tables;
pub mod translate;
