//! The text of `lspmu list`.
//!
//! `clusters` gathers each PMU's events into clusters that share a mark. `view` prints them for a terminal or a pipe,
//! and `causes` sees that each cause and fix is spelled out only once. `summary` is the first screen, which
//! counts events in place of listing them.

mod causes;
mod clusters;
mod summary;
mod view;

pub use causes::CausesGiven;
pub use clusters::highlighted;
pub use summary::write as write_summary;
pub use view::write;
