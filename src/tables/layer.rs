//! One source's table for one CPU model, and the ids that it is for.

use std::borrow::Cow;
use std::path::Path;

use super::rows::{Origin, sections_in};
use super::stored::Stored;
use super::{built_in, cpu_match};
use crate::error::Error;
use crate::limits;
use crate::name::is_plain;
use crate::text::{Cut, lines_of};

pub(super) const PERFMON: &str = "intel/perfmon";
pub(super) const PERF_LIST: &str = "perf list";

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub kind: Kind,
    /// Its row of an index: model, architecture, source, version, number of events or metrics, and CPU ids.
    row: Cow<'static, str>,
    body: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    BuiltIn,
    Stored(Stored),
    Text(String),
}

/// What a layer's table holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Events,
    Metrics,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Events => "events",
            Self::Metrics => "metrics",
        }
    }
}

impl Layer {
    /// The built-in layers, in the order in which their ids must be tried.
    pub fn built_in() -> Vec<Self> {
        let layer = |row: &'static str| Self { kind: Kind::Events, row: row.into(), body: Body::BuiltIn };
        lines_of(built_in::MODELS).map(layer).collect()
    }

    pub fn from_index_row(kind: Kind, row: &str, body: Body) -> Option<Self> {
        let layer = Self { kind, row: row.to_owned().into(), body };
        (is_plain(layer.model()) && layer.column(4).parse::<usize>().is_ok()).then_some(layer)
    }

    pub fn index_row(&self) -> &str {
        &self.row
    }

    fn column(&self, position: usize) -> &str {
        self.row.pieces(b'\t').nth(position).unwrap_or_default()
    }

    pub fn model(&self) -> &str {
        self.column(0)
    }

    /// In any letter case.
    pub fn is_of_model(&self, name: &str) -> bool {
        self.row.as_bytes().get(name.len()) == Some(&b'\t') && self.model().eq_ignore_ascii_case(name)
    }

    pub fn architecture(&self) -> &str {
        self.column(1)
    }

    /// `linux 7.3.8`, `linux` when the version is not known, `intel/perfmon` or `perf list`.
    pub fn source(&self) -> &str {
        self.column(2)
    }

    pub fn version(&self) -> &str {
        self.column(3)
    }

    /// How many events or metrics it has.
    pub fn row_count(&self) -> usize {
        self.column(4).parse().unwrap_or_default()
    }

    /// Patterns as the kernel's map files write them. None for a system-on-chip's table.
    pub fn cpu_ids(&self) -> impl Iterator<Item = &str> {
        self.row.pieces(b'\t').skip(5)
    }

    pub fn add_cpu_id(&mut self, pattern: &str) {
        self.row.to_mut().extend(["\t", pattern]);
    }

    pub fn origin(&self) -> Origin {
        match self.source() {
            _ if !self.is_imported() => Origin::BuiltIn,
            PERFMON => Origin::IntelImport,
            PERF_LIST => Origin::PerfList,
            _ => Origin::KernelImport,
        }
    }

    pub fn is_imported(&self) -> bool {
        !matches!(self.body, Body::BuiltIn)
    }

    /// An imported table. A built-in one has no text.
    pub fn text(&self) -> Result<String, Error> {
        match &self.body {
            Body::BuiltIn => Ok(String::new()),
            Body::Text(text) => Ok(text.clone()),
            Body::Stored(stored) => stored.read(self.model()),
        }
    }

    pub fn bytes_held(&self) -> usize {
        if let Body::Text(text) = &self.body { text.len() } else { 0 }
    }

    /// The same, if it is within the limits on a table of events.
    pub(super) fn table(&self) -> Result<String, Error> {
        // A stored table passed an import. One in a snapshot may come from anywhere.
        if let Body::Text(text) = &self.body {
            limits::at_most(limits::TABLE_PMUS, sections_in(text).count(), "PMUs")
                .and(limits::at_most(
                    limits::TABLE_EVENTS,
                    text.lines().filter(|line| !line.starts_with('@')).count(),
                    "events",
                ))
                .map_err(|problem| Error::invalid(Path::new(self.model()), format!("its table has {problem}")))?;
        }
        self.text()
    }

    /// Greater is newer. An import of unknown age counts as new, since the user asked for it.
    pub fn source_version(&self) -> Vec<u32> {
        let version = numbers(self.source());
        if version.is_empty() { vec![u32::MAX] } else { version }
    }

    /// Of two layers for one model, the greater gives the bits. At the same version Intel's own
    /// files win, since the kernel's copy of them loses bits.
    pub fn rank(&self) -> impl Ord + use<> {
        let version = (!self.is_from_older_kernel(), numbers(self.version()));
        (
            self.origin() != Origin::PerfList,
            version,
            self.origin() == Origin::IntelImport,
            self.source_version(),
            self.is_imported(),
        )
    }

    /// An older kernel's version for a table cannot be trusted: Linux 6.1 calls Broadwell-DE's v23, and 7.3 v12.
    fn is_from_older_kernel(&self) -> bool {
        self.is_imported() && Self::built_in().first().is_some_and(|own| self.source_version() < own.source_version())
    }

    pub fn is_for(&self, id: &str) -> bool {
        self.cpu_ids().any(|pattern| cpu_match::is_match(self.architecture(), pattern, id))
    }
}

fn numbers(text: &str) -> Vec<u32> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
