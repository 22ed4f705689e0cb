//! Writes the reports: to standard error, since the counted command keeps standard output, or where `-o` or
//! `--log-fd` says.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::rc::Rc;

use lspmu::internal::OutputFile;

use super::args::Args;
use super::stream::Stream;
use crate::failure::{Exit, Failure, unspoken};
use crate::render::{Format, Out, Output, Report, Text, style};
use crate::sys;

pub struct Reporter<'a> {
    pub output: &'a mut Output,
    path: Option<&'a Path>,
    /// It appends to a file that is not empty.
    pub follows_earlier_report: bool,
    /// What `output` has printed, and has not been written yet.
    printed: Printed,
    /// After one failure nothing more is written.
    destination: io::Result<Destination>,
}

enum Destination {
    /// The first report replaces it.
    Untouched(OutputFile),
    /// The first report goes at its end.
    Unopened(OutputFile),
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
    pub fn new(output: &'a mut Output, args: &'a Args) -> Result<Self, Failure> {
        let (printed, path) = (Printed::default(), args.output.as_deref());
        // As in perf, descriptor 0 stands for standard error.
        let descriptor = args.log_fd.filter(|number| ![0, libc::STDERR_FILENO].contains(number));
        let (destination, old) = match (path, descriptor) {
            (Some(path), _) => {
                let file = OutputFile::open(path).map_err(Failure::of_file(path))?;
                let unwritten = if args.append { Destination::Unopened } else { Destination::Untouched };
                (file.into_stream().map_or_else(unwritten, Destination::UnusedStream), path.metadata().ok())
            }
            (None, Some(number)) => {
                let mut stream = sys::writable_descriptor(number)
                    .map_err(|error| Failure::Message(format!("--log-fd {number}: {error}")))?;
                // A pipe or a terminal has no other place to write.
                let _ = args.append.then(|| stream.seek(SeekFrom::End(0)));
                let old = stream.metadata().ok();
                (Destination::UnusedStream(stream), old)
            }
            (None, None) => (Destination::UnusedStream(io::stderr().as_fd().try_clone_to_owned()?.into()), None),
        };
        output.terminal.out = match (path, descriptor) {
            (None, None) => output.terminal.err.alike(printed.clone()),
            _ => Out::plain(printed.clone()),
        };
        let follows_earlier_report = args.append && old.is_some_and(|old| old.is_file() && old.len() > 0);
        Ok(Self { output, path, follows_earlier_report, printed, destination: Ok(destination) })
    }

    /// A line between the command's own, where that cannot get into a report for a program.
    pub fn show_progress(&mut self, progress: &str) {
        let Output { format, terminal } = &mut *self.output;
        if *format == Format::Text || terminal.err.width.is_some() {
            // A stream that cannot show progress is no reason to stop.
            let _ = terminal.err.line(&Text::styled(progress, style::FAINT)).and_then(|()| terminal.err.flush());
        }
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
            Self::Unopened(file) => Self::File(file.into_end()?).write(bytes, heed_signals),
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
