//! The one way to the terminal. All text is escaped on its way in, whoever wrote it.

use std::borrow::Cow;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::ops::Range;
use std::os::fd::AsFd;

use clap::ColorChoice;
use owo_colors::{OwoColorize, Style};

pub mod style {
    use owo_colors::Style;

    pub const PLAIN: Style = Style::new();
    pub const STRONG: Style = Style::new().bold();
    pub const FAINT: Style = Style::new().dimmed();
    pub const GOOD: Style = Style::new().green();
    pub const WARY: Style = Style::new().yellow();
    pub const BAD: Style = Style::new().red().bold();
    pub const CODE: Style = Style::new().cyan();
    pub const MATCH: Style = Style::new().magenta().bold().underline();
}

/// Text is never squeezed into less than this, however narrow the terminal.
const NARROWEST_COLUMN: usize = 24;
const USUAL_WIDTH: usize = 80;

pub struct Terminal {
    pub out: Out,
    pub err: Out,
    pub json: bool,
}

impl Terminal {
    pub fn new(color: ColorChoice, json: bool) -> Self {
        Self { out: Out::of_stream(io::stdout(), color), err: Out::of_stream(io::stderr(), color), json }
    }

    /// Standard error, once the results so far have gone out before it.
    pub fn messages(&mut self) -> io::Result<&mut Out> {
        self.out.flush()?;
        Ok(&mut self.err)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.messages()?.flush()
    }
}

pub struct Out {
    writer: BufWriter<Box<dyn Write>>,
    color: bool,
    /// `None` unless it is a terminal.
    pub width: Option<usize>,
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
        Self { writer: BufWriter::with_capacity(64 << 10, Box::new(writer)), color: false, width: None }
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
        self.write(text, 0..text.string.len())?;
        self.blank()
    }

    pub fn paragraph(&mut self, text: &Text) -> io::Result<()> {
        self.hanging(&Text::new(), text)
    }

    /// `body` follows `head`, and on a terminal wraps to the column where it started.
    pub fn hanging(&mut self, head: &Text, body: &Text) -> io::Result<()> {
        let indent = head.width();
        let room = self.width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(NARROWEST_COLUMN));
        self.write(head, 0..head.string.len())?;
        if body.string.len() <= room {
            return self.line(body);
        }
        // Names stay whole, so that they can be copied.
        let options =
            textwrap::Options::new(room).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        let mut start = 0;
        for (index, line) in textwrap::wrap(&body.string, options).iter().enumerate() {
            start += body.string[start..].find(line.as_ref()).unwrap_or(0);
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
            let filled = row.iter().rposition(|cell| !cell.string.is_empty()).unwrap_or(0);
            let mut head = Text::new();
            for (column, cell) in row[..=filled].iter().enumerate() {
                let end = widths[..=column].iter().map(|width| width + 2).sum::<usize>() - 2;
                head.pad_to(if numeric.contains(&column) { end - cell.width() } else { end - widths[column] });
                if column < filled {
                    head.append(cell);
                }
            }
            self.hanging(&head, &row[filled])?;
        }
        Ok(())
    }

    /// Some of `text`, with no end of line.
    pub fn write(&mut self, text: &Text, range: Range<usize>) -> io::Result<()> {
        let mut done = range.start;
        for (span, style) in if self.color { text.styles_in(&range) } else { &[] } {
            let (start, end) = (span.start.max(done), span.end.min(range.end));
            if start < end {
                write!(self.writer, "{}{}", &text.string[done..start], (&text.string[start..end]).style(*style))?;
                done = end;
            }
        }
        self.writer.write_all(&text.string.as_bytes()[done..range.end])
    }
}

/// Escaped text, with styles for its parts.
#[derive(Clone, Default)]
pub struct Text {
    string: String,
    styles: Vec<(Range<usize>, Style)>,
}

impl Text {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn styled(text: impl AsRef<str>, style: Style) -> Self {
        Self::new().and(text, style)
    }

    pub fn push(&mut self, text: impl AsRef<str>, style: Style) {
        let start = self.string.len();
        self.string += &escape(text.as_ref());
        if !style.is_plain() {
            self.styles.push((start..self.string.len(), style));
        }
    }

    pub fn and(mut self, text: impl AsRef<str>, style: Style) -> Self {
        self.push(text, style);
        self
    }

    pub fn append(&mut self, other: &Self) {
        let offset = self.string.len();
        self.string += &other.string;
        self.styles.extend(other.styles.iter().map(|(span, style)| (span.start + offset..span.end + offset, *style)));
    }

    /// In bytes, once escaped.
    pub fn len(&self) -> usize {
        self.string.len()
    }

    pub fn as_str(&self) -> &str {
        &self.string
    }

    /// `range` starts and ends where a piece was pushed.
    pub fn part(&self, range: Range<usize>) -> Self {
        let moved = |(span, style): &(Range<usize>, Style)| (span.start - range.start..span.end - range.start, *style);
        Self { styles: self.styles_in(&range).iter().map(moved).collect(), string: self.string[range].to_owned() }
    }

    fn styles_in(&self, range: &Range<usize>) -> &[(Range<usize>, Style)] {
        let later = &self.styles[self.styles.partition_point(|(span, _)| span.end <= range.start)..];
        &later[..later.partition_point(|(span, _)| span.start < range.end)]
    }

    pub fn tab(&mut self) {
        self.string.push('\t');
    }

    pub fn pad_to(&mut self, column: usize) {
        self.string.extend(std::iter::repeat_n(' ', column.saturating_sub(self.width())));
    }

    pub fn width(&self) -> usize {
        textwrap::core::display_width(&self.string)
    }
}

impl<T: AsRef<str>> From<T> for Text {
    fn from(text: T) -> Self {
        Self::styled(text, style::PLAIN)
    }
}

/// Spells out what a terminal would act on: control characters, and marks that reorder a line.
pub fn escape(text: &str) -> Cow<'_, str> {
    if text.bytes().fold(true, |printable, byte| printable & (b' '..=b'~').contains(&byte)) {
        return text.into();
    }
    let spell = |c: char| if is_unsafe(c) { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(spell).collect::<String>().into()
}

pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
