//! The output streams: buffering, colour, wrapping and tables.

use std::collections::HashSet;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::ops::Range;
use std::os::fd::AsFd;

use clap::ColorChoice;
use owo_colors::OwoColorize;

use super::styled::Text;

/// Text is never squeezed into less than this, however narrow the terminal.
const NARROWEST_COLUMN: usize = 24;
const USUAL_WIDTH: usize = 80;

/// Results go to `out`, and messages to `err`.
pub struct Terminal {
    pub out: Out,
    pub err: Out,
}

impl Terminal {
    pub fn new(color: ColorChoice) -> Self {
        Self { out: Out::of_stream(io::stdout(), color), err: Out::of_stream(io::stderr(), color) }
    }

    /// Standard error. The results so far are flushed first, so that the two streams stay in order.
    pub fn messages(&mut self) -> io::Result<&mut Out> {
        self.out.flush()?;
        Ok(&mut self.err)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.messages()?.flush()
    }
}

/// A buffered stream that can wrap and align text.
pub struct Out {
    writer: BufWriter<Box<dyn Write>>,
    color: bool,
    /// The width in columns, or `None` if the stream is not a terminal.
    pub width: Option<usize>,
    said: HashSet<String>,
}

impl Out {
    fn of_stream(stream: impl anstream::stream::RawStream + AsFd + 'static, color: ColorChoice) -> Self {
        let color = match color {
            ColorChoice::Auto => anstream::AutoStream::choice(&stream) != anstream::ColorChoice::Never,
            choice => choice == ColorChoice::Always,
        };
        let size = || terminal_size::terminal_size_of(&stream).map_or(USUAL_WIDTH, |(width, _)| width.0.into());
        Self { color, width: stream.as_fd().is_terminal().then(size), ..Self::plain(stream) }
    }

    pub fn plain(writer: impl Write + 'static) -> Self {
        Self {
            writer: BufWriter::with_capacity(16 << 10, Box::new(writer)),
            color: false,
            width: None,
            said: HashSet::new(),
        }
    }

    /// One with the same colour and width, for text that will go to the same place.
    pub fn alike(&self, writer: impl Write + 'static) -> Self {
        Self { color: self.color, width: self.width, ..Self::plain(writer) }
    }

    /// For formats that do their own quoting.
    pub fn raw(&mut self) -> &mut impl Write {
        &mut self.writer
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }

    pub fn blank(&mut self) -> io::Result<()> {
        self.writer.write_all(b"\n")
    }

    /// One line, never wrapped.
    pub fn line(&mut self, text: &Text) -> io::Result<()> {
        self.write(text, 0..text.len())?;
        self.blank()
    }

    /// One line for another program, with tabs between the cells.
    pub fn cells(&mut self, cells: impl IntoIterator<Item = Text>) -> io::Result<()> {
        for (position, cell) in cells.into_iter().enumerate() {
            self.writer.write_all(if position == 0 { b"" } else { b"\t" })?;
            self.write(&cell, 0..cell.len())?;
        }
        self.blank()
    }

    /// Whether this has not been said here yet. From now on it has.
    pub fn is_news(&mut self, text: &str) -> bool {
        self.said.insert(text.to_owned())
    }

    /// An argument for another command. From a terminal it is copied into a shell, so it is quoted if need be. From a
    /// pipe it is read as it is.
    pub fn argument(&mut self, text: &str) -> io::Result<()> {
        let is_one_word = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.+:/,=".contains(&byte));
        let quoted = self.width.filter(|_| !is_one_word).and_then(|_| shlex::try_quote(text).ok());
        self.line(&Text::from(quoted.as_deref().unwrap_or(text)))
    }

    pub fn paragraph(&mut self, text: &Text) -> io::Result<()> {
        self.hanging(&Text::new(), text)
    }

    /// `body` follows `head`, and on a terminal wraps to the column where it started.
    pub fn hanging(&mut self, head: &Text, body: &Text) -> io::Result<()> {
        let indent = head.width();
        let room = self.width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(NARROWEST_COLUMN));
        self.write(head, 0..head.len())?;
        if body.len() <= room {
            return self.line(body);
        }
        // Names stay whole, so that they can be copied.
        let options =
            textwrap::Options::new(room).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        let mut start = 0;
        for (index, line) in textwrap::wrap(body.as_str(), options).iter().enumerate() {
            start += body.as_str()[start..].find(line.as_ref()).unwrap_or(0);
            write!(self.writer, "{:1$}", "", if index == 0 { 0 } else { indent })?;
            self.write(body, start..start + line.len())?;
            self.blank()?;
            start += line.len();
        }
        Ok(())
    }

    /// Rows in aligned columns. The last column wraps, and those in `numeric` are set to the right.
    pub fn table(&mut self, rows: &[Vec<Text>], numeric: &[usize]) -> io::Result<()> {
        let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(Text::width).max().unwrap_or(0);
        let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
        for row in rows {
            let last_filled = row.iter().rposition(|cell| !cell.as_str().is_empty()).unwrap_or(0);
            let mut head = Text::new();
            for (column, cell) in row[..=last_filled].iter().enumerate() {
                let end = widths[..=column].iter().map(|width| width + 2).sum::<usize>() - 2;
                head.pad_to(if numeric.contains(&column) { end - cell.width() } else { end - widths[column] });
                if column < last_filled {
                    head.append(cell);
                }
            }
            self.hanging(&head, &row[last_filled])?;
        }
        Ok(())
    }

    /// Writes a part of `text`, with no end of line.
    pub fn write(&mut self, text: &Text, range: Range<usize>) -> io::Result<()> {
        let mut done = range.start;
        for (span, style) in if self.color { text.styles_in(&range) } else { &[] } {
            let (start, end) = (span.start.max(done), span.end.min(range.end));
            if start < end {
                write!(self.writer, "{}{}", &text.as_str()[done..start], (&text.as_str()[start..end]).style(*style))?;
                done = end;
            }
        }
        self.writer.write_all(&text.as_str().as_bytes()[done..range.end])
    }
}
