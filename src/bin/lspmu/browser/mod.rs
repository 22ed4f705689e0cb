//! The full-screen view of `lspmu browse`.
//!
//! One thread has the `state`, changes it for `keys`, and `draw`s it on the `screen`. It never waits for the machine:
//! a `worker` lists the `item`s, marks them, answers questions and runs the `live` count. Both get `message`s.

mod draw;
mod item;
mod keys;
mod live;
mod message;
mod pane;
mod screen;
mod session;
mod state;
mod worker;

pub use session::browse;
