//! Repeated measurements, and their summary.

use std::time::Duration;

use serde::Serialize;

use super::ratios::{self, Ratio};
use super::reading::{Reading, Readings};
use super::standing::{Absence, Standing};

/// The readings of each run of a measurement. Every run must be of the same events.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Runs(pub(super) Vec<Readings>);

/// One event's [values](crate::Reading::value) over the runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The event as it was written.
    pub input: String,
    /// The runs that give it a value. With none, the figures below are `None`.
    pub runs: usize,
    /// The mean.
    pub mean: Option<f64>,
    /// The sample standard deviation. `None` with fewer than two runs.
    pub std_dev: Option<f64>,
    /// The least.
    pub min: Option<f64>,
    /// The greatest.
    pub max: Option<f64>,
}

impl Runs {
    /// No runs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps a run.
    pub fn push(&mut self, readings: &Readings) {
        self.0.push(readings.clone());
    }

    /// Every run, in order.
    pub fn all(&self) -> &[Readings] {
        &self.0
    }

    /// A summary for each event, in the order of the readings.
    pub fn summary(&self) -> Vec<Summary> {
        let summary = |(position, reading): (usize, &Reading)| {
            let values: Vec<_> = self.with_value(position).map(|reading| reading.value().unwrap_or(0.0)).collect();
            let (mean, std_dev) = mean_and_spread(&values);
            Summary {
                input: reading.input.clone(),
                runs: values.len(),
                mean,
                std_dev,
                min: values.iter().copied().reduce(f64::min),
                max: values.iter().copied().reduce(f64::max),
            }
        };
        self.0.iter().take(1).flatten().enumerate().map(summary).collect()
    }

    /// The mean of the runs , with counts rounded to whole numbers.
    pub fn mean(&self) -> Readings {
        let Some(first) = self.0.first() else { return Readings::default() };
        let mut mean = first.clone();
        mean.elapsed = mean_time(self.0.iter().map(Readings::elapsed));
        for (position, reading) in mean.iter_mut().enumerate() {
            let in_each_run = || self.0.iter().filter_map(|readings| readings.get(position));
            if let Some(counted) = in_each_run().find(|reading| reading.count.is_some()) {
                *reading = counted.clone();
                reading.raw = mean_number(self.with_value(position).map(|reading| reading.raw));
                reading.count = Some(mean_number(self.with_value(position).map(|reading| reading.count.unwrap_or(0))));
            }
            reading.time_enabled = mean_time(in_each_run().map(|reading| reading.time_enabled));
            reading.time_running = mean_time(in_each_run().map(|reading| reading.time_running));
            for note in in_each_run().flat_map(|reading| &reading.notes) {
                if !reading.notes.contains(note) {
                    reading.notes.push(note.clone());
                }
            }
        }
        mean
    }

    /// The ratios of the events' means.
    pub fn ratios(&self) -> Vec<Ratio> {
        let readings = self.0.iter().take(1).flatten();
        ratios::derive(readings.zip(self.summary().iter().map(|summary| summary.mean)))
    }

    /// An event's readings that go into its mean. If it counted in any run, then a run in which the target
    /// never came to its CPUs stands for 0. A run in which it got no counter says nothing.
    fn with_value(&self, position: usize) -> impl Iterator<Item = &Reading> {
        let in_each_run = || self.0.iter().filter_map(move |readings| readings.get(position));
        let has_counted = in_each_run().any(|reading| reading.count.is_some());
        let was_elsewhere = |reading: &Reading| reading.standing() == Standing::Absent(Absence::Elsewhere);
        in_each_run().filter(move |reading| reading.count.is_some() || has_counted && was_elsewhere(reading))
    }
}

/// The mean, if there is a value, and the sample standard deviation, if there are two.
pub(super) fn mean_and_spread(values: &[f64]) -> (Option<f64>, Option<f64>) {
    let count = values.len() as f64;
    let mean = (count > 0.0).then(|| values.iter().sum::<f64>() / count);
    let variance = |mean: f64| values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    (mean, mean.filter(|_| count > 1.0).map(|mean| variance(mean).sqrt()))
}

fn mean_number(numbers: impl Iterator<Item = u64>) -> u64 {
    let (total, count) = numbers.fold((0_u128, 0), |(total, count), number| (total + u128::from(number), count + 1));
    (total + count / 2).checked_div(count).unwrap_or(0) as u64
}

fn mean_time(times: impl Iterator<Item = Duration>) -> Duration {
    Duration::from_nanos(mean_number(times.map(|time| time.as_nanos() as u64)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(count: Option<u64>) -> Readings {
        Readings::of(vec![Reading { count, ..Reading::default() }])
    }

    #[test]
    fn uncounted_runs_are_kept_but_not_summed_up() {
        let mut runs = Runs::new();

        [Some(2), None, Some(4), Some(6)].into_iter().for_each(|count| runs.push(&run(count)));
        let summary = &runs.summary()[0];
        assert_eq!((runs.all().len(), summary.runs), (4, 3));
        assert_eq!(
            (summary.mean, summary.std_dev, summary.min, summary.max),
            (Some(4.0), Some(2.0), Some(2.0), Some(6.0))
        );
    }

    #[test]
    fn a_run_on_another_core_type_adds_nothing_to_the_mean() {
        let mut elsewhere = run(None);
        elsewhere.all[0].coverage.only_on = "4-7".parse().ok();
        let mut runs = Runs::new();
        runs.push(&elsewhere);
        assert_eq!((runs.summary()[0].mean, runs.mean()[0].count), (None, None));
        runs.push(&run(Some(8)));
        assert_eq!((runs.summary()[0].mean, runs.mean()[0].count), (Some(4.0), Some(4)));
    }

    #[test]
    fn one_run_has_a_mean_and_no_spread() {
        let mut runs = Runs::new();
        assert_eq!(runs.summary(), []);
        runs.push(&run(Some(7)));
        assert_eq!((runs.summary()[0].mean, runs.summary()[0].std_dev), (Some(7.0), None));
    }
}
