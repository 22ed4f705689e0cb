//! Text with colours. It is escaped as it is added, whoever wrote it, so no outside text can act on a terminal.

use std::borrow::Cow;
use std::ops::Range;

use owo_colors::Style;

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

    /// Plain text that comes in pieces.
    pub fn push_pieces(&mut self, pieces: &[&str]) {
        let start = self.string.len();
        self.string.extend(pieces.iter().copied().filter(|piece| !piece.is_empty()));
        if let Cow::Owned(escaped) = escape(&self.string[start..]) {
            self.string.replace_range(start.., &escaped);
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

    /// The length in bytes, after escaping.
    pub fn len(&self) -> usize {
        self.string.len()
    }

    pub fn as_str(&self) -> &str {
        &self.string
    }

    /// A copy of some of the text. `range` must not cut through a styled piece.
    pub fn part(&self, range: Range<usize>) -> Self {
        let moved = |(span, style): &(Range<usize>, Style)| (span.start - range.start..span.end - range.start, *style);
        Self { styles: self.styles_in(&range).iter().map(moved).collect(), string: self.string[range].to_owned() }
    }

    /// The styled pieces that overlap `range`.
    pub fn styles_in(&self, range: &Range<usize>) -> &[(Range<usize>, Style)] {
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
    if is_printable_ascii(text) {
        return text.into();
    }
    let spell = |c: char| if acts_on_terminal(c) { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(spell).collect::<String>().into()
}

pub fn is_printable_ascii(text: &str) -> bool {
    // `all` would stop early, which keeps the compiler from testing many bytes at once. Nearly all text passes.
    text.bytes().fold(true, |printable, byte| printable & (b' '..=b'~').contains(&byte))
}

pub fn acts_on_terminal(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
