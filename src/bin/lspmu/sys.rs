//! The calls for signals and for starting a program that have no safe form: the command's only `unsafe`.
#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, OsString, c_char, c_int};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::OnceLock;
use std::time::Duration;
use std::{io, mem, ptr};

use rustix::fs::{OFlags, fcntl_getfl};
use rustix::process::{Resource, Rlimit, Signal, setrlimit};

// The unwinder is linked in, so that the command needs only the C library, and starts sooner.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static")]
unsafe extern "C" {}

/// The signals with which a user or a terminal ends a command.
pub const ENDING_SIGNALS: [Signal; 4] = [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP];

/// Rust ignores SIGPIPE before `main` starts, and glibc takes signal 33 for itself when a thread starts.
const TAKEN_SIGNALS: [c_int; 2] = [libc::SIGPIPE, 33];
/// The kernel's `struct sigaction`, with room to spare.
type Action = [u64; 8];
static GIVEN_ACTIONS: OnceLock<[Action; 2]> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = note_given_actions;

extern "C" fn note_given_actions() {
    GIVEN_ACTIONS.get_or_init(|| TAKEN_SIGNALS.map(|signal| swap_action(signal, None)));
}

/// Asks the kernel itself, since glibc refuses to touch its own signals.
fn swap_action(signal: c_int, new: Option<&Action>) -> Action {
    let mut old = Action::default();
    // SAFETY: both have room for the struct. A new action is one that the kernel gave before any handler was set.
    unsafe {
        libc::syscall(
            libc::SYS_rt_sigaction,
            signal,
            new.map_or(ptr::null(), ptr::from_ref),
            &mut old,
            size_of::<u64>(),
        )
    };
    old
}

pub fn is_ignored(signal: Signal) -> bool {
    // SAFETY: zeroes make a valid `sigaction`, and with no new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal.as_raw(), ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Otherwise the signal gets its default action.
fn set_ignored(signal: Signal, is_ignored: bool) {
    // SAFETY: neither action runs any of our code.
    unsafe { libc::signal(signal.as_raw(), if is_ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

/// A descriptor of its own for one that this process was started with, and may write to.
pub fn writable_descriptor(number: RawFd) -> io::Result<File> {
    // SAFETY: the call checks the number, and nothing else owns the descriptor that it makes.
    let file = match unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3) } {
        -1 => return Err(io::Error::last_os_error()),
        copy => unsafe { File::from_raw_fd(copy) },
    };
    match fcntl_getfl(&file)? & OFlags::ACCMODE {
        OFlags::RDONLY => Err(io::Error::other("it is not open for writing")),
        _ => Ok(file),
    }
}

/// Holds a child back from its program. The child writes its id, and goes on if it then reads a 1.
pub struct Gate {
    pub childs_end: UnixStream,
    pub parents_end: RawFd,
}

impl Gate {
    /// For the child alone.
    fn pass(&mut self) -> io::Result<()> {
        // SAFETY: the child never uses its copy. Without it, the read ends if lspmu does.
        unsafe { libc::close(self.parents_end) };
        let mut may_go_on = [0];
        self.childs_end.write_all(&std::process::id().to_ne_bytes())?;
        self.childs_end.read_exact(&mut may_go_on)?;
        if may_go_on == [1] { Ok(()) } else { Err(io::Error::from_raw_os_error(libc::ECANCELED)) }
    }
}

/// Signals that wait until they are taken, and how things were before.
#[derive(Clone, Copy)]
pub struct HeldSignals {
    held: libc::sigset_t,
    old_mask: libc::sigset_t,
    sigchld_was_ignored: bool,
}

impl HeldSignals {
    /// Blocks `signals`. It takes no handlers, which would make a command lose the ignoring of a signal.
    pub fn hold(signals: impl IntoIterator<Item = Signal>) -> Self {
        // While SIGCHLD is ignored, the kernel throws a child's exit status away.
        let sigchld_was_ignored = is_ignored(Signal::CHILD);
        set_ignored(Signal::CHILD, false);
        // SAFETY: zeroes make a valid set, and each call only reads and writes the sets that it is given.
        unsafe {
            let (mut held, mut old_mask) = mem::zeroed();
            libc::sigemptyset(&mut held);
            for signal in signals {
                libc::sigaddset(&mut held, signal.as_raw());
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut old_mask);
            Self { held, old_mask, sigchld_was_ignored }
        }
    }

    /// The next of the signals, if one comes in time. It may give up sooner.
    pub fn take(&self, patience: Duration) -> Option<Signal> {
        // SAFETY: zeroes make a valid `timespec`. The call only reads it and the set.
        let number: c_int = unsafe {
            let mut timeout: libc::timespec = mem::zeroed();
            (timeout.tv_sec, timeout.tv_nsec) = (patience.as_secs() as _, patience.subsec_nanos() as _);
            libc::sigtimedwait(&self.held, ptr::null_mut(), &timeout)
        };
        Signal::from_named_raw(number)
    }

    /// Lets the signals through again. One that is waiting takes effect at once.
    pub fn release(&self) {
        // SAFETY: the call only reads the set.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.old_mask, ptr::null_mut()) };
    }

    /// Has one of the signals do what it would have done. If the process lives through that, they are all held again.
    pub fn let_one_through(&self, signal: Signal) {
        // SAFETY: zeroes make a valid set, and each call only reads and writes the set that it is given.
        unsafe {
            let mut only = mem::zeroed();
            libc::sigemptyset(&mut only);
            libc::sigaddset(&mut only, signal.as_raw());
            libc::raise(signal.as_raw());
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, ptr::null_mut());
            libc::pthread_sigmask(libc::SIG_BLOCK, &only, ptr::null_mut());
        }
    }

    /// Makes `command` start with the signals let through.
    pub fn release_in(self, command: &mut Command) {
        let release = move || {
            self.release();
            Ok(())
        };
        // SAFETY: the closure only makes a system call.
        unsafe { command.pre_exec(release) };
    }

    /// Starts the program in the file `path`, with `words` for its name and arguments. It gets the signals as
    /// lspmu got them, and `descriptor_limit`.
    pub fn spawn(
        self,
        path: &Path,
        words: &[OsString],
        descriptor_limit: Rlimit,
        mut gate: Option<Gate>,
    ) -> io::Result<Child> {
        let exec = Exec::new(path, words)?;
        let restore_and_exec = move || {
            gate.iter_mut().try_for_each(Gate::pass)?;
            set_ignored(Signal::CHILD, self.sigchld_was_ignored);
            for (signal, given) in TAKEN_SIGNALS.into_iter().zip(GIVEN_ACTIONS.get().into_iter().flatten()) {
                swap_action(signal, Some(given));
            }
            setrlimit(Resource::Nofile, descriptor_limit)?;
            self.release();
            Err(exec.run())
        };
        // SAFETY: the closure only makes system calls. It takes no lock and allocates nothing.
        unsafe { Command::new(path).pre_exec(restore_and_exec).spawn() }
    }
}

/// A call of `execv`, ready to be made. `Command` would call `execvp`, which hands any file that the kernel
/// refuses to a shell, even a program for another architecture.
struct Exec {
    path: CString,
    /// The addresses of the words, and a null.
    addresses: Vec<usize>,
    _words: Vec<CString>,
}

impl Exec {
    fn new(path: &Path, words: &[OsString]) -> io::Result<Self> {
        let for_c = |text: &OsStr| CString::new(text.as_bytes());
        let words = words.iter().map(|word| for_c(word)).collect::<Result<Vec<_>, _>>()?;
        let addresses = words.iter().map(|word| word.as_ptr().expose_provenance()).chain([0]).collect();
        Ok(Self { path: for_c(path.as_os_str())?, addresses, _words: words })
    }

    /// Returns only if it fails.
    fn run(&self) -> io::Error {
        // SAFETY: the path and the words end in a NUL, the list ends in a null, and `self` keeps them all alive.
        unsafe { libc::execv(self.path.as_ptr(), self.addresses.as_ptr().cast::<*const c_char>()) };
        io::Error::last_os_error()
    }
}

/// Whether a process is in this one's process group. In a PID namespace the group's id may be 0, which rustix refuses.
pub fn is_in_own_group(process: rustix::process::Pid) -> bool {
    // SAFETY: neither call takes a pointer.
    unsafe { libc::getpgid(process.as_raw_pid()) == libc::getpgrp() }
}
