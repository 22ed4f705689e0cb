//! Which PMUs there are, their numbers, and the events of each.

mod details;
mod detect;
mod events;
mod generic;
mod numbers;
mod pmu;
mod set;
mod settings;
mod traits;

pub use events::{Bits, Event, event_index};
pub use pmu::{Pmu, Source};
pub use set::Pmus;
pub use settings::Settings;
pub use traits::{PmuType, Register, Traits};
