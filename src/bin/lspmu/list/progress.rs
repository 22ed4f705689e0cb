//! How far a slow listing has come, on a terminal.
//!
//! indicatif's bar calls `pow`, and loading libm for that would add a seventh to the time of every
//! `lspmu resolve`.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use indicatif::HumanDuration;

use crate::out::Out;

const REDRAW_AFTER: Duration = Duration::from_millis(100);

pub struct Progress<'a> {
    out: &'a mut Out,
    events: usize,
    started: Instant,
    drawn: Instant,
    /// How much of the line has been written on.
    columns: usize,
}

impl<'a> Progress<'a> {
    pub fn new(out: &'a mut Out, events: usize) -> Self {
        Self { out, events, started: Instant::now(), drawn: Instant::now(), columns: 0 }
    }

    pub fn set(&mut self, done: usize) {
        if self.drawn.elapsed() >= REDRAW_AFTER {
            let left = self.started.elapsed().mul_f64((self.events - done) as f64 / done as f64);
            // A terminal that cannot show progress is no reason to stop.
            let _ = self.draw(format!("probing {done}/{} events, {} left", self.events, HumanDuration(left)));
        }
    }

    pub fn clear(mut self) -> io::Result<()> {
        if self.columns == 0 { Ok(()) } else { self.draw(String::new()) }
    }

    fn draw(&mut self, mut line: String) -> io::Result<()> {
        let Some(width) = self.out.width else { return Ok(()) };
        line.truncate(width.saturating_sub(1));
        (self.drawn, self.columns) = (Instant::now(), self.columns.max(line.len()));
        write!(self.out.raw(), "{line:0$}\r", self.columns)?;
        self.out.flush()
    }
}
