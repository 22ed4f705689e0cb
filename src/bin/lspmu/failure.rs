//! How a command ends: with an answer, or with a failure that has its own exit status.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use clap::ColorChoice;

use crate::render::{Terminal, Text, messages};

pub type Exit = Result<ExitCode, Failure>;

pub const NO: u8 = 1;
pub const USAGE_OR_IO: u8 = 2;

/// Exit status 0 for yes and 1 for no.
pub fn answer(yes: bool) -> Exit {
    Ok(if yes { ExitCode::SUCCESS } else { NO.into() })
}

/// The exit status of a failure that cannot be told of.
pub fn unspoken() -> Exit {
    Ok(USAGE_OR_IO.into())
}

/// Prints help, the version or a usage error. An error quotes the bad argument, so it is escaped and clipped here
/// rather than printed by clap.
pub fn usage(error: &clap::Error) -> ExitCode {
    let mut terminal = Terminal::new(ColorChoice::Never);
    if error.use_stderr() {
        let written =
            error.to_string().lines().try_for_each(|line| terminal.err.line(&Text::from(messages::clipped(line))));
        let _ = written.and_then(|()| terminal.flush());
        return USAGE_OR_IO.into();
    }
    match error.print().and_then(|()| terminal.flush()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => Failure::from(error).report(&mut terminal),
    }
}

#[derive(Debug)]
pub enum Failure {
    /// The reader of the output has closed it, as `head` does. This is not an error.
    ClosedPipe,
    Message(String),
}

impl Failure {
    pub fn of_file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Message(format!("{}: {error}", path.display()))
    }

    pub fn report(self, terminal: &mut Terminal) -> ExitCode {
        let Self::Message(message) = self else { return ExitCode::SUCCESS };
        // If the message cannot be written either, the exit status is all that is left.
        let _ = terminal.out.flush();
        let _ = messages::error(&mut terminal.err, &Text::from(messages::clipped(&message)))
            .and_then(|()| terminal.err.flush());
        USAGE_OR_IO.into()
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Message(format!("cannot write the output: {error}")),
        }
    }
}

impl From<lspmu::Error> for Failure {
    fn from(error: lspmu::Error) -> Self {
        Self::Message(error.to_string())
    }
}
