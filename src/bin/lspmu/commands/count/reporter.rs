//! Writes the reports: to standard error, since the counted command keeps standard output, or to the file of `-o`.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::rc::Rc;

use lspmu::internal::OutputFile;

use super::stream::Stream;
use crate::failure::{Exit, Failure, unspoken};
use crate::render::{Out, Output, Report};

pub struct Reporter<'a> {
    pub output: &'a mut Output,
    path: Option<&'a Path>,
    /// What `output` has printed, and has not been written yet.
    printed: Printed,
    /// After one failure nothing more is written.
    destination: io::Result<Destination>,
}

enum Destination {
    /// The first report replaces it.
    Untouched(OutputFile),
    File(File),
    UnusedStream(File),
    Stream(Stream),
}

#[derive(Clone, Default)]
struct Printed(Rc<RefCell<Vec<u8>>>);

impl Write for Printed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'a> Reporter<'a> {
    /// A file that cannot be written is found out now, before the command runs.
    pub fn new(output: &'a mut Output, path: Option<&'a Path>) -> Result<Self, Failure> {
        let printed = Printed::default();
        let (destination, out) = match path {
            Some(path) => {
                let file = OutputFile::open(path).map_err(Failure::of_file(path))?;
                (
                    file.into_stream().map_or_else(Destination::Untouched, Destination::UnusedStream),
                    Out::plain(printed.clone()),
                )
            }
            None => {
                let stream = io::stderr().as_fd().try_clone_to_owned()?.into();
                (Destination::UnusedStream(stream), output.terminal.err.alike(printed.clone()))
            }
        };
        output.terminal.out = out;
        Ok(Self { output, path, printed, destination: Ok(destination) })
    }

    /// `heed_signals` is as for [`Stream::write`].
    pub fn write(&mut self, report: Report, heed_signals: impl FnMut() -> bool) {
        let destination = std::mem::replace(&mut self.destination, Err(ErrorKind::Other.into()));
        self.destination = destination.and_then(|destination| {
            self.output.print(report).and_then(|()| self.output.terminal.out.flush())?;
            destination.write(&self.printed.0.take(), heed_signals)
        });
    }

    pub fn has_failed(&self) -> bool {
        self.destination.is_err()
    }

    /// `status` is the counted command's.
    pub fn finish(self, status: u8) -> Exit {
        let Err(error) = self.destination else { return Ok(status.into()) };
        match (error.kind(), self.path) {
            // A reader that has gone is no error.
            (ErrorKind::BrokenPipe, _) => Ok(status.into()),
            (ErrorKind::TimedOut, _) if status != 0 => Ok(status.into()),
            // Standard error has failed or may be stalled, so there is nowhere to complain.
            (ErrorKind::TimedOut, _) | (_, None) => unspoken(),
            (_, Some(path)) => Err(Failure::of_file(path)(error)),
        }
    }
}

impl Destination {
    fn write(self, bytes: &[u8], heed_signals: impl FnMut() -> bool) -> io::Result<Self> {
        match self {
            Self::Untouched(file) => file.replace(bytes).map(Self::File),
            Self::File(mut file) => file.write_all(bytes).map(|()| Self::File(file)),
            Self::UnusedStream(file) => match file.try_clone().and_then(Stream::start) {
                Ok(stream) => Self::Stream(stream),
                // At a limit on threads or descriptors, the report still matters more than the signals.
                Err(_) => Self::File(file),
            }
            .write(bytes, heed_signals),
            Self::Stream(stream) => stream.write(bytes, heed_signals).map(|()| Self::Stream(stream)),
        }
    }
}
