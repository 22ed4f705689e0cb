//! Writes to a pipe, a terminal or a socket, and stays open to signals while its reader is stalled.
//!
//! The stream may be shared with the counted command, so it cannot be made non-blocking. A thread does the writing.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use super::supervisor::LOOK_AGAIN_AFTER;

/// How long the reader may take nothing, once a signal has come.
const PATIENCE_AFTER_SIGNAL: Duration = Duration::from_secs(1);

pub struct Stream {
    pieces: Sender<Vec<u8>>,
    outcomes: Receiver<io::Result<()>>,
}

impl Stream {
    /// The signals must be held already, so that the thread does not take them.
    pub fn start(mut file: File) -> io::Result<Self> {
        let ((pieces, to_write), (written, outcomes)) = (channel::<Vec<u8>>(), channel());
        std::thread::Builder::new()
            .spawn(move || to_write.iter().try_for_each(|piece| written.send(file.write_all(&piece))))?;
        Ok(Self { pieces, outcomes })
    }

    /// `heed_signals` is called while the reader keeps it waiting, and gives whether lspmu has been told to end.
    /// If it has, and the reader takes no more, the error is of the kind `TimedOut`.
    pub fn write(&self, bytes: &[u8], mut heed_signals: impl FnMut() -> bool) -> io::Result<()> {
        bytes.chunks(libc::PIPE_BUF).try_for_each(|piece| {
            self.pieces.send(piece.to_vec()).map_err(io::Error::other)?;
            let mut deadline = None;
            loop {
                match self.outcomes.recv_timeout(LOOK_AGAIN_AFTER) {
                    Err(RecvTimeoutError::Timeout) => {}
                    outcome => return outcome.map_err(io::Error::other)?,
                }
                if heed_signals()
                    && Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + PATIENCE_AFTER_SIGNAL)
                {
                    return Err(ErrorKind::TimedOut.into());
                }
            }
        })
    }
}
