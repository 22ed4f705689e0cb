//! Writes a [`Report`] as one JSON object that is safe to show on a terminal. `docs/formats.md` describes them.

use std::io::{self, Write};

use lspmu::Snapshot;
use serde::Serialize;
use serde_json::ser::Formatter;

use super::report::Report;
use super::styled::{acts_on_terminal, is_printable_ascii};
use super::terminal::Out;

#[derive(Serialize)]
struct Versioned<'a> {
    schema: u32,
    #[serde(flatten)]
    report: Report<'a>,
}

pub fn write(out: &mut Out, report: Report) -> io::Result<()> {
    if let Report::Snapshot(snapshot) = report {
        return write_snapshot(out, snapshot);
    }
    let formatter = TerminalSafe { depth: 0, is_one_line: matches!(report, Report::CountInterval { .. }) };
    Versioned { schema: 1, report }.serialize(&mut serde_json::Serializer::with_formatter(out.raw(), formatter))?;
    out.blank()
}

/// Writes a snapshot as the library does, but with what a terminal would act on escaped.
pub fn write_snapshot(out: &mut Out, snapshot: &Snapshot) -> io::Result<()> {
    let mut json = Vec::new();
    snapshot.write(&mut json)?;
    for line in String::from_utf8_lossy(&json).lines() {
        write_escaped(out.raw(), line)?;
        out.blank()?;
    }
    Ok(())
}

/// serde_json alone escapes only the control characters below a space.
fn write_escaped<W: ?Sized + Write>(writer: &mut W, text: &str) -> io::Result<()> {
    if is_printable_ascii(text) {
        return writer.write_all(text.as_bytes());
    }
    text.chars().try_for_each(|c| {
        if acts_on_terminal(c) { write!(writer, "\\u{:04x}", u32::from(c)) } else { write!(writer, "{c}") }
    })
}

/// Escapes all that a terminal would act on, and gives each item of a report's own lists a line.
struct TerminalSafe {
    /// How many objects are open.
    depth: usize,
    is_one_line: bool,
}

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        write_escaped(writer, fragment)
    }

    fn begin_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.depth += 1;
        writer.write_all(b"{")
    }

    fn end_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.depth -= 1;
        writer.write_all(b"}")
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, writer: &mut W, is_first: bool) -> io::Result<()> {
        writer.write_all(if is_first { b"" } else { b"," })?;
        writer.write_all(if self.depth == 1 && !self.is_one_line { b"\n" } else { b"" })
    }
}
