//! Repeated measurements, and their summary.

use std::time::Duration;

use serde::Serialize;

use super::layout::add_new;
use super::ratios::{self, Ratio};
use super::reading::Reading;
use super::readings::Readings;
use super::seen::Seen;
use crate::metric::Input;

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
            let values: Vec<_> = values_of(&self.at(position, |run| &run.all)).into_iter().flatten().collect();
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

    /// The mean of the runs, with counts rounded to whole numbers.
    pub fn mean(&self) -> Readings {
        let Some(first) = self.0.first() else { return Readings::default() };
        let means = |list: fn(&Readings) -> &[Reading]| {
            (0..list(first).len()).map(|position| mean_of(&self.at(position, list))).collect()
        };
        Readings {
            all: means(|run| &run.all),
            events: means(|run| &run.events),
            elapsed: mean_time(self.0.iter().map(Readings::elapsed)),
            ..first.clone()
        }
    }

    /// The ratios of the events' means, over the runs that give both a value.
    pub fn ratios(&self) -> Vec<Ratio> {
        ratios::derive(&self.mean(), |pair| {
            let [above, below] = pair.map(|position| values_of(&self.at(position, |run| &run.all)));
            let both = above.into_iter().zip(below).filter_map(|(above, below)| Some([above?, below?]));
            both.reduce(|total, run| [total[0] + run[0], total[1] + run[1]])
        })
    }

    /// The reading at one position in each run that has the first run's event there.
    fn at(&self, position: usize, list: fn(&Readings) -> &[Reading]) -> Vec<&Reading> {
        let mut readings: Vec<_> = self.0.iter().filter_map(|run| list(run).get(position)).collect();
        let first = readings[0];
        readings.retain(|reading| reading.input == first.input);
        readings
    }
}

/// What each run gives to an event's mean. If it counted in any run, then a run in which the target never came to its
/// CPUs stands for 0. A run in which it got no counter, or saw only a part, gives nothing.
fn values_of(runs: &[&Reading]) -> Vec<Option<f64>> {
    let has_counted = runs.iter().any(|reading| reading.count.is_some());
    let value_of = |reading: &&Reading| match reading.as_input(reading.value()) {
        Input::Value(value) => Some(value),
        Input::Elsewhere => has_counted.then_some(0.0),
        Input::Missing => None,
    };
    runs.iter().map(value_of).collect()
}

fn mean_of(runs: &[&Reading]) -> Reading {
    let mut mean = runs.iter().find(|run| run.count.is_some()).map_or(runs[0], |run| run).clone();
    let (mut kept, left_out): (Vec<_>, Vec<_>) =
        runs.iter().zip(values_of(runs)).partition(|(_, value)| value.is_some());
    if kept.is_empty() {
        kept = left_out;
    } else if let Some(reason) = left_out.iter().find_map(|(run, _)| run.explanation()) {
        mean.notes.push(format!("its mean leaves out {} of the {} runs: {reason}", left_out.len(), runs.len()));
    }
    let seen = || kept.iter().map(|(run, _)| &run.seen);
    mean.settle(Seen {
        raw: mean_number(kept.iter().map(|(run, _)| run.raw)),
        scaled: mean.count.map(|_| mean_number(kept.iter().map(|(run, _)| run.count.unwrap_or(0)))),
        enabled: mean_time(seen().map(|seen| seen.enabled)),
        running: mean_time(seen().map(|seen| seen.running)),
        span: mean_time(seen().map(|seen| seen.span)),
        target_time: mean.seen.target_time.map(|_| mean_time(seen().filter_map(|seen| seen.target_time))),
        is_rough: seen().any(|seen| seen.is_rough),
        ..mean.seen.clone()
    });
    runs.iter().for_each(|run| add_new(&mut mean.notes, &run.notes));
    mean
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
        elsewhere.all[0].seen.has_started = true;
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
