//! Splitting short text at an ASCII byte. `str::split` sets up a searcher for every piece, which
//! costs more than the piece itself when a table has thousands of rows of a few bytes a column.

pub(crate) trait Cut {
    /// As `split_once`.
    fn cut(&self, separator: u8) -> Option<(&str, &str)>;

    /// As `split`.
    fn pieces(&self, separator: u8) -> Pieces<'_>;

    /// Up to the first newline.
    fn line(&self) -> &str;
}

impl Cut for str {
    #[inline]
    fn cut(&self, separator: u8) -> Option<(&str, &str)> {
        let at = match separator {
            // Lines are long enough for vector instructions to pay.
            b'\n' => memchr::memchr(separator, self.as_bytes()),
            _ => self.bytes().position(|byte| byte == separator),
        }?;
        Some((&self[..at], &self[at + 1..]))
    }

    #[inline]
    fn pieces(&self, separator: u8) -> Pieces<'_> {
        Pieces { rest: Some(self), separator }
    }

    #[inline]
    fn line(&self) -> &str {
        self.cut(b'\n').map_or(self, |(line, _)| line)
    }
}

#[derive(Clone)]
pub(crate) struct Pieces<'a> {
    rest: Option<&'a str>,
    separator: u8,
}

impl<'a> Pieces<'a> {
    /// All that has not been given yet, as one piece.
    pub fn rest(self) -> &'a str {
        self.rest.unwrap_or_default()
    }
}

impl<'a> Iterator for Pieces<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let text = self.rest?;
        let (piece, rest) = text.cut(self.separator).map_or((text, None), |(piece, rest)| (piece, Some(rest)));
        self.rest = rest;
        Some(piece)
    }
}
