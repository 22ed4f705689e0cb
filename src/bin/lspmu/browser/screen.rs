//! Takes over the terminal, and gives it back as it was.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal};
use std::os::fd::AsFd;

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::layout::Rect;
use ratatui::{Frame, Terminal, TerminalOptions, Viewport};

/// For a terminal that does not know its size, as a serial line.
const USUAL_SIZE: (u16, u16) = (80, 24);
/// Rust's exit status for a panic.
const PANICKED: i32 = 101;

pub struct Screen {
    device: File,
    /// With the area that it was made for. `None` if the next frame must start from a clear screen.
    terminal: Option<(Rect, Terminal<CrosstermBackend<BufWriter<File>>>)>,
}

/// Standard error comes first, since the shell may be reading standard output.
pub fn device() -> Option<File> {
    let streams = [io::stderr().as_fd().try_clone_to_owned(), io::stdout().as_fd().try_clone_to_owned()];
    streams.into_iter().flatten().find(IsTerminal::is_terminal).map(File::from)
}

impl Screen {
    /// From now on a panic in any thread gives the terminal back, prints its message there, and ends the process.
    pub fn open(device: File) -> io::Result<Self> {
        let (own, report) = (device.try_clone()?, std::panic::take_hook());
        std::panic::set_hook(Box::new(move |panic| {
            give_back(&own);
            report(panic);
            std::process::exit(PANICKED);
        }));
        let mut screen = Self { device, terminal: None };
        screen.take_over()?;
        Ok(screen)
    }

    pub fn take_over(&mut self) -> io::Result<()> {
        self.terminal = None;
        terminal::enable_raw_mode()?;
        execute!(&self.device, EnterAlternateScreen)
    }

    pub fn give_back(&mut self) {
        self.terminal = None;
        give_back(&self.device);
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let size = terminal_size::terminal_size_of(&self.device).map(|(width, height)| (width.0, height.0));
        let (width, height) = size.unwrap_or(USUAL_SIZE);
        let area = Rect::new(0, 0, width, height);
        // The viewport is fixed, since ratatui would otherwise ask standard output for the size.
        let (_, terminal) = match &mut self.terminal {
            Some(kept) if kept.0 == area => kept,
            outdated => {
                execute!(&self.device, Clear(ClearType::All))?;
                let backend = CrosstermBackend::new(BufWriter::with_capacity(64 << 10, self.device.try_clone()?));
                outdated.insert((
                    area,
                    Terminal::with_options(backend, TerminalOptions { viewport: Viewport::Fixed(area) })?,
                ))
            }
        };
        terminal.draw(draw).map(drop)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.give_back();
    }
}

fn give_back(mut device: &File) {
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        // A terminal that has hung up takes neither.
        let _ = execute!(device, LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::Command;

    use rustix::pty::{OpenptFlags, grantpt, ioctl_tiocgptpeer, openpt, unlockpt};
    use rustix::termios::{LocalModes, tcgetattr};

    use super::*;

    const IN_CHILD: &str = "LSPMU_TESTS_PANIC";

    /// It runs itself again on a pseudo-terminal, where another thread panics.
    #[test]
    fn a_panic_gives_the_terminal_back() {
        if std::env::var_os(IN_CHILD).is_some() {
            let _screen = Screen::open(device().unwrap()).unwrap();
            let _ = std::thread::spawn(|| panic!("on purpose")).join();
            return;
        }
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = openpt(flags).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let peer = || ioctl_tiocgptpeer(&master, flags).unwrap();
        let name = std::thread::current().name().unwrap().to_owned();
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", &name, "--nocapture"]).env(IN_CHILD, "").env("RUST_BACKTRACE", "0");
        let status = child.stdin(peer()).stderr(peer()).output().unwrap().status;
        assert_eq!(status.code(), Some(PANICKED));
        assert!(tcgetattr(peer()).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO));
        drop(child);
        let mut shown = Vec::new();
        let _ = File::from(master).read_to_end(&mut shown);
        let shown = String::from_utf8(shown).unwrap();
        let (_, after_leaving) = shown.split_once("\x1b[?1049l").unwrap();
        assert!(after_leaving.contains("on purpose"), "{shown:?}");
    }
}
