//! Gives each pass of an exact count the same standard input.

use std::io;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, SeekFrom, fstat, seek};

/// How long the writer of a pipe has to show whether it has anything to say.
const PATIENCE: Duration = Duration::from_millis(200);

/// Where standard input stood at the start, if it is a file.
#[derive(Default)]
pub struct Input(Option<u64>);

impl Input {
    /// `None` if it is a pipe or a socket, which would give its data to the first of the passes alone. One that is
    /// empty and closed gives them all the same, and one that is silent does no harm to a single pass.
    pub fn for_passes(passes: usize) -> Option<Self> {
        let stdin = io::stdin();
        let kind = fstat(&stdin).map(|stat| FileType::from_raw_mode(stat.st_mode));
        if !matches!(kind, Ok(FileType::Fifo | FileType::Socket)) {
            return Some(Self(seek(&stdin, SeekFrom::Current(0)).ok()));
        }
        let is_ready = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], PATIENCE.try_into().ok().as_ref()).ok()? > 0;
        let is_harmless = if is_ready { rustix::io::ioctl_fionread(&stdin) == Ok(0) } else { passes == 1 };
        is_harmless.then(Self::default)
    }

    pub fn rewind(&self) {
        // It could be moved a moment ago, so it can now.
        let _ = self.0.map(|start| seek(io::stdin(), SeekFrom::Start(start)));
    }
}
