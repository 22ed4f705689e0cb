//! Why a name was refused, and which part of it is to blame.

use std::ops::Range;

use serde::Serialize;

use crate::text::{display_as_serialized, excerpt};

/// A name that could not be resolved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct NameError {
    /// What sort of refusal it is.
    pub kind: NameErrorKind,
    /// What is wrong. It quotes the input, which may hold any character.
    pub message: String,
    /// The bytes of the input that are to blame.
    pub span: Range<usize>,
    /// Near names, the nearest first.
    pub suggestions: Vec<String>,
}

/// The sorts of [`NameError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NameErrorKind {
    /// It fits neither grammar, or is past a [limit](crate::limits).
    Syntax,
    /// No PMU has that name.
    UnknownPmu,
    /// No event has that name.
    UnknownEvent,
    /// The event has no such unit mask.
    UnknownUmask,
    /// The PMU has no such term or modifier.
    UnknownTerm,
    /// The event has no default unit mask.
    NeedsUmask,
    /// The event has a parameter that was given no value.
    NeedsParameter,
    /// A value does not fit its field.
    ValueTooWide,
    /// Two parts of the name do not go together.
    Conflict,
    /// It may be a tracepoint, but tracepoints cannot be read.
    Tracefs,
    /// The event cannot be written in the form that was asked for.
    NoSpelling,
    /// It is a portable event that this CPU cannot measure, or its table has lost some of its bits.
    Unsupported,
    /// No metric, and no group of metrics, has that name.
    UnknownMetric,
}

display_as_serialized!(NameErrorKind);

/// A refusal on its way up to the caller, who has the whole input.
#[derive(Debug)]
pub(crate) struct Fault {
    pub kind: NameErrorKind,
    pub message: String,
    /// The addresses of the part to blame. Parts are slices of the input, so these give its span.
    at: Range<usize>,
    pub suggestions: Vec<String>,
}

pub(crate) type Parsed<T> = Result<T, Box<Fault>>;

/// What the refusal of an unknown name has to say.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hints {
    /// Near names, and the other CPUs that have it. Finding them reads many tables.
    Wanted,
    /// Only that it is unknown. This is for a name that nobody typed, as in a metric's formula.
    Unwanted,
    /// They are unwanted, and the event will not be counted either, so one of several like instances will do.
    OnlyMarked,
}

impl Fault {
    pub fn new(kind: NameErrorKind, part: &str, message: impl Into<String>) -> Box<Self> {
        let start = part.as_ptr().addr();
        Box::new(Self { kind, message: message.into(), at: start..start + part.len(), suggestions: Vec::new() })
    }

    /// The message is the quoted part, and then `problem`.
    pub fn quoting(kind: NameErrorKind, part: &str, problem: impl std::fmt::Display) -> Box<Self> {
        Self::new(kind, part, format!("`{}` {problem}", excerpt(part)))
    }

    pub fn syntax(part: &str, message: impl Into<String>) -> Box<Self> {
        Self::new(NameErrorKind::Syntax, part, message)
    }

    pub fn suggesting(mut self: Box<Self>, suggestions: Vec<String>) -> Box<Self> {
        self.suggestions = suggestions;
        self
    }

    /// Whether the part to blame is in `input`.
    pub fn is_in(&self, input: &str) -> bool {
        let start = input.as_ptr().addr();
        self.at.start >= start && self.at.end <= start + input.len()
    }

    /// Makes the public error, whose span is in `input`. If the part is not in it, the span is all of it.
    pub fn locate(self, input: &str) -> NameError {
        let start = input.as_ptr().addr();
        let span = if self.is_in(input) { self.at.start - start..self.at.end - start } else { 0..input.len() };
        NameError { kind: self.kind, message: self.message, span, suggestions: self.suggestions }
    }
}
