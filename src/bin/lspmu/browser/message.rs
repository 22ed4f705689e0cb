//! What the browser's threads tell each other. An item is named by its position.

use std::io;
use std::sync::Arc;

use lspmu::Verdict;
use lspmu::report::Fit;
use ratatui::crossterm::event::Event;
use rustix::process::Signal;

use super::item::Item;
use crate::render::{Answer, Examined};

/// For the worker. Of several of one kind, only the last is carried out.
pub enum Request {
    Describe(usize),
    Find(String),
    Fit(Vec<usize>),
    /// `None` stops counting.
    Count(Option<usize>),
    /// Opening a tracepoint changes the kernel's code, so none is tried before this.
    MarkTracepoints,
}

/// For the thread that draws.
pub enum Message {
    Input(io::Result<Event>),
    Signal(Signal),
    Worker(News),
}

pub enum News {
    /// With the reason, if the tracepoints cannot be listed.
    Listed(Arc<[Item]>, Option<Box<Verdict>>),
    Marked(Vec<(usize, Verdict)>),
    Described(usize, Answer<Examined>),
    Found(String, Vec<usize>),
    Fitted(Vec<usize>, Fit),
    Counted(usize, Sample),
}

/// What one interval of a live count gave.
pub enum Sample {
    /// With the value in words, or why there is none.
    Value(Option<f64>, String),
    Unusable(Box<Verdict>),
    Failed(String),
}
