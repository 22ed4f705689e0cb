//! Runs the browser from its first frame to its last.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;
use std::{io, thread};

use lspmu::{Catalog, Resolved};
use ratatui::crossterm::event::{self, Event};
use rustix::process::Signal;

use super::draw::{Look, draw};
use super::item::Item;
use super::keys::{Outcome, must_wait, press};
use super::message::Message;
use super::screen::{self, Screen};
use super::state::State;
use super::worker;
use crate::failure::Failure;
use crate::render::{Out, Terminal};
use crate::sys::{ENDING_SIGNALS, HeldSignals, is_ignored};

/// Gives the events that were picked. A live count is for `process`, or else for all CPUs.
pub fn browse(catalog: &Catalog, process: Option<u32>, terminal: &Terminal) -> Result<Vec<Resolved>, Failure> {
    let is_capable = std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    let Some(device) = screen::device().filter(|_| is_capable) else {
        return Err(Failure::Message("browse needs a terminal; without one, try `lspmu list --topics`".into()));
    };
    let model: &Out = if terminal.err.width.is_some() { &terminal.err } else { &terminal.out };
    // Before any thread starts, so that none of them is ended with the terminal still taken.
    let signals = HeldSignals::hold(
        ENDING_SIGNALS.into_iter().chain([Signal::TSTP, Signal::CONT]).filter(|&signal| !is_ignored(signal)),
    );
    let screen = Screen::open(device)
        .map_err(|error| Failure::Message(format!("browse needs a terminal to read keys from: {error}")))?;
    let ((sender, messages), (requests, for_worker)) = (mpsc::channel(), mpsc::channel());
    forward(sender.clone(), || Some(Message::Input(event::read())));
    forward(sender.clone(), move || signals.take(Duration::from_secs(3600)).map(Message::Signal));
    thread::scope(|scope| {
        scope.spawn(|| worker::run(catalog, process, for_worker, sender));
        let mut session = Session { screen, state: State::new(requests), signals };
        session
            .run(&messages, &Look { catalog, process, model })
            .map_err(|error| Failure::Message(format!("the terminal failed: {error}")))?;
        Ok(Item::events_of(session.state.picks.iter().map(|&item| &session.state.items[item]), catalog))
    })
}

/// The thread waits until the process ends.
fn forward(sender: Sender<Message>, next: impl Fn() -> Option<Message> + Send + 'static) {
    thread::spawn(move || while next().is_none_or(|message| sender.send(message).is_ok()) {});
}

struct Session {
    screen: Screen,
    state: State,
    signals: HeldSignals,
}

impl Session {
    fn run(&mut self, messages: &Receiver<Message>, look: &Look) -> io::Result<()> {
        let mut keys = VecDeque::new();
        loop {
            self.state.ask_for_details();
            self.screen.draw(|frame| draw(frame, &mut self.state, look))?;
            for message in messages.recv().into_iter().chain(messages.try_iter()) {
                match message {
                    Message::Worker(news) => self.state.learn(news),
                    Message::Signal(signal) => self.obey(signal)?,
                    Message::Input(Ok(Event::Key(key))) => keys.push_back(key),
                    Message::Input(other) => drop(other?),
                }
            }
            while let Some(key) = keys.pop_front_if(|key| !must_wait(&self.state, *key)) {
                match press(&mut self.state, key) {
                    Outcome::Stay => {}
                    Outcome::Leave => return Ok(()),
                    Outcome::Redraw => self.screen.take_over()?,
                    Outcome::Signal(signal) => self.obey(signal)?,
                }
            }
        }
    }

    /// Gives the terminal back, and lets the signal do what it does. After a stop it takes the terminal anew.
    fn obey(&mut self, signal: Signal) -> io::Result<()> {
        self.screen.give_back();
        self.signals.let_one_through(signal);
        self.screen.take_over()
    }
}
