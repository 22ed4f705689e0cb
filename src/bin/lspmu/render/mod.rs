//! How answers look. A command hands over a [`Report`], and [`Output::print`] writes it in the chosen [`Format`].
//!
//! JSON is derived from the report. Each format has a file or folder of its own: `text`, `json`, `csv` and `perf_columns`. To add one, write its file
//! and give it an arm in `format.rs`. `code` spells an attr in C or Rust, which the formats then carry like any other
//! spelling. All of them write through `terminal`.

mod attr_members;
mod code;
mod complaint;
mod counts;
mod counts_json;
mod csv;
mod format;
mod json;
mod json_fields;
mod next_command;
mod next_step;
mod on_machine;
mod perf_columns;
mod perf_json;
mod perf_rows;
mod progress;
mod report;
mod styled;
mod terminal;
mod text;

pub use code::CodeWriter;
pub use complaint::Complaint;
pub use counts::{Counts, Interval, Measurement, Next, Place, Run, Subject, Taken, usual_status, with_prefix};
pub use format::{Format, Output};
pub use next_command::next_command;
pub use on_machine::OnMachine;
pub use progress::Progress;
pub use report::{
    Answer, Batches, Description, EventAnswer, Examined, FirstScreen, FittedGroup, KnownTables, Listing, MarkedGroup,
    MetricAnswer, MetricListing, Refusal, Report, Spelled, Spelling, Spellings, Stream, TopicSize, Translated,
    UnreadFile,
};
pub use styled::{Text, style};
pub use terminal::{Out, Terminal};
pub use text::{messages, pieces};
