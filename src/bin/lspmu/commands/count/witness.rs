//! Tells a signal that was sent to lspmu's whole process group from one that was sent to lspmu alone.
//!
//! The counted command has had the first kind already, and needs the second passed on. The kernel does not say which
//! kind a signal is. So a second process waits in the group, and is asked whether it got the signal too.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::Signal;

use crate::failure::{Exit, answer};
use crate::sys::{ENDING_SIGNALS, HeldSignals};

pub struct Witness {
    process: Child,
    line: UnixStream,
}

impl Witness {
    /// Must come before counters are opened for the next command, or they would count this process.
    pub fn start() -> io::Result<Self> {
        let (line, other_end) = UnixStream::pair()?;
        let mut command = Command::new("/proc/self/exe");
        // Under lspmu's own name it would be signalled along with lspmu by those who go by names.
        command.arg0("witness").arg("witness-signals");
        let process = command.stdin(OwnedFd::from(other_end)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { process, line })
    }

    /// The signals that it has got since it was last asked. The first answer shows that it is ready.
    pub fn ask(&mut self) -> io::Result<Vec<Signal>> {
        let mut seen = [0; ENDING_SIGNALS.len()];
        self.line.write_all(b"?")?;
        self.line.read_exact(&mut seen)?;
        Ok(ENDING_SIGNALS.into_iter().zip(seen).filter(|(_, seen)| *seen != 0).map(|(signal, _)| signal).collect())
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// What the second process does: `lspmu witness-signals`. It ends when lspmu does.
pub fn run() -> Exit {
    let signals = HeldSignals::hold(ENDING_SIGNALS);
    let mut line = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    while line.read(&mut [0])? > 0 {
        let seen: Vec<_> = std::iter::from_fn(|| signals.take(Duration::ZERO)).collect();
        line.write_all(&ENDING_SIGNALS.map(|signal| u8::from(seen.contains(&signal))))?;
    }
    answer(true)
}
