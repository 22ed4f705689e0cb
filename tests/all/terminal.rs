//! Runs a command on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

/// Only a program that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// The side that shows what is written, and the side for the program.
fn open(columns: u16, rows: u16) -> Option<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let screen = openpt(flags).ok()?;
    grantpt(&screen).and_then(|()| unlockpt(&screen)).ok()?;
    tcsetwinsize(&screen, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).ok()?;
    let terminal = ioctl_tiocgptpeer(&screen, flags).ok()?;
    Some((screen, terminal))
}

/// The exit status and all that the terminal showed, or `None` if this machine has no pseudo-terminals.
pub fn run_on_terminal(columns: u16, mut command: Command) -> Option<(i32, String)> {
    let (screen, terminal) = open(columns, 24)?;
    command.env("XDG_DATA_HOME", "/proc/none").env("TERM", "xterm").stdin(Stdio::null());
    let mut child = command.stdout(terminal.try_clone().ok()?).stderr(terminal).spawn().unwrap();
    drop(command);
    let mut bytes = Vec::new();
    // A terminal gives an error, not the end of the file, once the program has closed it.
    let _ = File::from(screen).read_to_end(&mut bytes);
    let status = child.wait().unwrap();
    let shown = String::from_utf8(bytes).unwrap().replace("\r\n", "\n");
    Some((status.code().unwrap_or_else(|| panic!("{status}: {shown}")), shown))
}

/// A full-screen program on a terminal of 80 by 24. Its standard output is a pipe, as in `$(...)`.
pub struct FullScreen {
    child: Child,
    keyboard: File,
    terminal: OwnedFd,
    output: Receiver<Vec<u8>>,
    emulator: vt100::Parser,
    /// All that the program has sent to the terminal.
    pub sent: Vec<u8>,
}

impl FullScreen {
    pub fn start(command: &mut Command) -> Option<Self> {
        let (screen, terminal) = open(80, 24)?;
        command.env("XDG_DATA_HOME", "/proc/none").env("TERM", "xterm").stdout(Stdio::piped());
        let child = command.stdin(terminal.try_clone().ok()?).stderr(terminal.try_clone().ok()?).spawn().unwrap();
        let (keyboard, (sender, output)) = (File::from(screen), mpsc::channel());
        let mut screen = keyboard.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while screen
                .read(&mut bytes)
                .is_ok_and(|length| length > 0 && sender.send(bytes[..length].to_vec()).is_ok())
            {}
        });
        Some(Self {
            child,
            keyboard,
            terminal,
            output,
            emulator: vt100::Parser::new(nonzero(24), nonzero(80), 0),
            sent: Vec::new(),
        })
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self.emulator.screen()) {
            let left = deadline.checked_duration_since(Instant::now());
            let Some(bytes) = left.and_then(|left| self.output.recv_timeout(left).ok()) else {
                panic!("{what} did not come:\n{}", self.emulator.screen().contents())
            };
            self.emulator.process(&bytes);
            self.sent.extend(bytes);
        }
    }

    /// Types, and waits for a screen that has all of `texts`.
    #[track_caller]
    pub fn press(&mut self, keys: &str, texts: &[&str]) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.wait_until(&format!("{texts:?}"), |screen| texts.iter().all(|text| screen.contents().contains(text)));
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        tcsetwinsize(&self.terminal, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        self.emulator.screen_mut().set_size(nonzero(rows), nonzero(columns));
        self.signal(Signal::WINCH);
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Checks that the terminal is as it was, and gives how the program ended and what it printed.
    #[track_caller]
    pub fn end(mut self) -> (ExitStatus, String) {
        self.wait_until("the usual screen", |screen| !screen.alternate_screen() && !screen.hide_cursor());
        let mut printed = String::new();
        self.child.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
        let status = self.child.wait().unwrap();
        assert!(tcgetattr(&self.terminal).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO));
        (status, printed)
    }
}

fn nonzero(size: u16) -> std::num::NonZeroU16 {
    size.try_into().unwrap()
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
