//! Writes the reports: to standard error, since the counted command keeps standard output, or to the file of `-o`.

use std::io;
use std::path::Path;

use crate::failure::{Exit, Failure};
use crate::output_file::OutputFile;
use crate::render::{Out, Output, Report};

pub struct Reporter<'a> {
    pub output: &'a mut Output,
    path: Option<&'a Path>,
    /// The file, until the first report replaces it.
    untouched: Option<OutputFile>,
    /// After one failure nothing more is written.
    error: Option<io::Error>,
}

impl<'a> Reporter<'a> {
    /// A file that cannot be written is found out now, before the command runs.
    pub fn new(output: &'a mut Output, path: Option<&'a Path>) -> Result<Self, Failure> {
        let untouched = path.map(|path| OutputFile::open(path).map_err(Failure::of_file(path))).transpose()?;
        output.terminal.out = output.terminal.another_standard_error();
        Ok(Self { output, path, untouched, error: None })
    }

    pub fn write(&mut self, report: Report) {
        if self.has_failed() {
            return;
        }
        let print = |output: &mut Output| output.print(report).and_then(|()| output.terminal.out.flush());
        let written = match self.untouched.take() {
            Some(file) => file
                .replace(|file| {
                    self.output.terminal.out = Out::plain(file.try_clone()?);
                    print(self.output)
                })
                .map(drop),
            None => print(self.output),
        };
        self.error = written.err();
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    /// `status` is the counted command's.
    pub fn finish(self, status: u8) -> Exit {
        let Some(error) = self.error else { return Ok(status.into()) };
        self.output.terminal.out = Out::plain(io::sink());
        match self.path {
            Some(path) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::of_file(path)(error)),
            // A reader that has gone is no error, and with standard error gone there is nowhere to complain.
            _ => Ok(status.into()),
        }
    }
}
