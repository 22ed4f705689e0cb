//! Runs the counted command, and outlives the signals that end it, so that the counts get printed.

use std::io;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::{Duration, Instant};

use lspmu::Error;
use rustix::process::{Pid, Signal, kill_process};

use super::halt::Halt;
use super::program::Program;
use super::tasks::Task;
use super::witness::Witness;
use crate::sys::{ENDING_SIGNALS, Gate, HeldSignals, is_ignored};
use crate::{descriptor_limit, sys};

const KILLED_BY_SIGNAL: i32 = 128;
/// No signal says that another's process has exited.
pub const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(10);
/// `timeout` signals its child, and a moment later the whole group.
const WAIT_FOR_THE_GROUPS_SIGNAL: Duration = Duration::from_millis(10);
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

/// What a run lasts for, unless a signal ends it.
pub enum Awaited<'a> {
    Command(Child),
    /// With none, only a signal ends it.
    Tasks(&'a [Task]),
}

pub struct Supervisor {
    signals: HeldSignals,
    /// Without one, every signal is passed on.
    witness: Option<Witness>,
    interrupted: bool,
}

impl Supervisor {
    pub fn new(has_command: bool, witness: Option<Witness>) -> Self {
        let witness = witness.and_then(|mut witness| witness.ask().ok().map(|_| witness));
        // A shell's `&` has SIGINT ignored, and with no command `kill -INT` is still the usual way to end a count.
        let is_heeded = |signal: &Signal| !is_ignored(*signal) || !has_command && *signal != Signal::HUP;
        let signals = HeldSignals::hold(ENDING_SIGNALS.into_iter().filter(is_heeded).chain([Signal::CHILD]));
        Self { signals, witness, interrupted: false }
    }

    pub fn was_interrupted(&mut self) -> bool {
        self.take_waiting_signals();
        self.interrupted
    }

    /// For while something else is waited for. Passes on any signal that has come, and gives whether one ever has.
    pub fn heed_signals(&mut self, running: Option<&Awaited<'_>>) -> bool {
        if let Some(Awaited::Command(child)) = running {
            let mut waiting = std::iter::from_fn(|| self.signals.take(Duration::ZERO));
            let ending = waiting.find(|signal| *signal != Signal::CHILD);
            self.interrupted |= ending.is_some();
            ending.into_iter().for_each(|signal| self.pass_on(signal, Pid::from_child(child)));
            return self.interrupted;
        }
        self.was_interrupted()
    }

    /// From now on a signal ends lspmu at once. That is for writing an error, which can stall as a report can.
    pub fn stop_holding_signals(&mut self) {
        self.take_waiting_signals();
        self.signals.release();
    }

    pub fn start(&self, program: &Program) -> Result<Child, Halt> {
        start_as_a_shell_would(program, |program| self.spawn(program, None))
    }

    /// As `start`, but the child runs its program only if `prepare`, which is given its id, succeeds.
    pub fn start_when_ready<T: Send>(
        &self,
        program: &Program,
        prepare: impl Fn(u32) -> Result<T, Error> + Sync,
    ) -> Result<(Child, T), Halt> {
        let mut prepared = None;
        let child = start_as_a_shell_would(program, |program| {
            let (line, childs_end) = UnixStream::pair()?;
            // `spawn` returns only once the program runs, and a child may depend on the thread that started it.
            std::thread::scope(|scope| {
                let preparing = std::thread::Builder::new().spawn_scoped(scope, || {
                    let mut pid = [0; 4];
                    (&line).read_exact(&mut pid).ok()?;
                    let prepared = prepare(u32::from_ne_bytes(pid));
                    (&line).write_all(&[prepared.is_ok().into()]).ok().map(|()| prepared)
                })?;
                let child = self.spawn(program, Some(Gate { childs_end, parents_end: line.as_raw_fd() }));
                prepared = preparing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                child
            })
        });
        let prepared = prepared.transpose()?;
        Ok((child?, prepared.expect("a child runs its program only once it is prepared")))
    }

    fn spawn(&self, program: &Program, gate: Option<Gate>) -> io::Result<Child> {
        self.signals.spawn(&program.path, &program.words, descriptor_limit::as_given(), gate)
    }

    /// Gives the exit status as a shell does, or `None` if the deadline comes first.
    pub fn wait(&mut self, awaited: &mut Awaited<'_>, deadline: Option<Instant>) -> io::Result<Option<u8>> {
        loop {
            // SIGCHLD, or the signal that ends a count, may have been taken while a report was written.
            if let Some(status) = self.status_of(awaited)? {
                return Ok(Some(status));
            }
            let mut patience = deadline.map_or(LONGEST_SLEEP, |end| end.saturating_duration_since(Instant::now()));
            let is_due = patience.is_zero();
            if matches!(awaited, Awaited::Tasks([_, ..])) {
                patience = patience.min(LOOK_AGAIN_AFTER);
            }
            if let Some(signal) = self.signals.take(patience).filter(|signal| *signal != Signal::CHILD) {
                self.interrupted = true;
                if let Awaited::Command(child) = awaited {
                    self.pass_on(signal, Pid::from_child(child));
                }
            }
            if is_due {
                return self.status_of(awaited);
            }
        }
    }

    fn status_of(&mut self, awaited: &mut Awaited<'_>) -> io::Result<Option<u8>> {
        match awaited {
            Awaited::Command(child) => {
                let Some(status) = child.try_wait()? else { return Ok(None) };
                // Ctrl-C reaches only the command if that has taken the terminal for a group of its own.
                self.interrupted |= status.signal() == Some(Signal::INT.as_raw());
                Ok(Some(status.code().unwrap_or(KILLED_BY_SIGNAL + status.signal().unwrap_or(0)) as u8))
            }
            Awaited::Tasks(tasks) => {
                let have_exited = !tasks.is_empty() && !tasks.iter().any(Task::is_running);
                Ok((self.interrupted || have_exited).then_some(0))
            }
        }
    }

    /// Sends the command each signal that has come, unless the command has had it as one of the process group.
    fn pass_on(&mut self, first: Signal, command: Pid) {
        std::thread::sleep(WAIT_FOR_THE_GROUPS_SIGNAL);
        let for_the_group = self.witness.as_mut().and_then(|witness| witness.ask().ok()).unwrap_or_default();
        let mut received = self.take_waiting_signals();
        received.push(first);
        let is_in_group = sys::is_in_own_group(command);
        for signal in ENDING_SIGNALS {
            if received.contains(&signal) && !(is_in_group && for_the_group.contains(&signal)) {
                let _ = kill_process(command, signal);
            }
        }
    }

    /// Those that end a count.
    fn take_waiting_signals(&mut self) -> Vec<Signal> {
        let waiting = std::iter::from_fn(|| self.signals.take(Duration::ZERO));
        let ending: Vec<_> = waiting.filter(|signal| *signal != Signal::CHILD).collect();
        self.interrupted |= !ending.is_empty();
        ending
    }
}

fn start_as_a_shell_would(
    program: &Program,
    mut spawn: impl FnMut(&Program) -> io::Result<Child>,
) -> Result<Child, Halt> {
    let started = spawn(program).or_else(|error| spawn(&program.as_script(&error).ok_or(error)?));
    started.map_err(|error| program.not_started(&error))
}
