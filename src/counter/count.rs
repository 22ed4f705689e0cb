//! A reading with all that is worked out from it.

use serde::{Serialize, Serializer};

use super::coverage::Standing;
use super::reading::Reading;

/// One event's count, as `lspmu count --json` gives it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Count<'a> {
    /// What it is made of.
    #[serde(flatten)]
    pub reading: &'a Reading,
    /// In the reading's unit. `None` if no true value can be given.
    #[serde(serialize_with = "whole_if_it_is")]
    pub value: Option<f64>,
    /// The value for each second in which it was counted.
    pub rate: Option<f64>,
    /// As [`Reading::running`].
    pub running: f64,
    /// As [`Reading::share_of_target`].
    pub share_of_target: Option<f64>,
    /// Whether the value is scaled up from a part of the time.
    pub estimate: bool,
    /// As [`Reading::at_least`].
    #[serde(serialize_with = "whole_if_it_is", skip_serializing_if = "Option::is_none")]
    pub at_least: Option<f64>,
    /// The reading's notes, and its explanation.
    pub notes: Vec<String>,
}

impl<'a> Count<'a> {
    /// For a reading of one run.
    pub fn of(reading: &'a Reading) -> Self {
        Self::with_value(reading, reading.value())
    }

    /// For the mean of several runs, whose value is exact while the reading's count is rounded.
    pub fn with_value(reading: &'a Reading, value: Option<f64>) -> Self {
        let has_rate = !reading.span().is_zero() && !reading.is_level();
        Self {
            reading,
            value,
            rate: value.filter(|_| has_rate).map(|value| value / reading.span().as_secs_f64()),
            running: reading.running(),
            share_of_target: reading.share_of_target(),
            estimate: reading.standing() == Standing::Estimate,
            at_least: reading.at_least(),
            notes: [&reading.notes[..], reading.explanation().as_slice()].concat(),
        }
    }
}

/// A whole number is written without `.0`.
pub fn whole_if_it_is<S: Serializer>(value: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match *value {
        Some(whole) if whole == (whole as u64) as f64 => serializer.serialize_u64(whole as u64),
        other => other.serialize(serializer),
    }
}
