//! Translates names that are written for another CPU: `lists` takes them apart, and `modifiers` carries over what goes
//! with each event.

mod lists;
mod modifiers;

pub use lists::Translation;
