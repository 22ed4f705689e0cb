//! A formula compiled for one machine, and its evaluation.

use super::definition::Definition;
use super::operator::Operator;

/// A step refers to earlier ones by position, and the last gives the value. Every step is needed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    /// The events' names, each once, in the order in which the formula comes to them.
    pub events: Vec<String>,
    /// The name and the formula of each metric that it uses, and of those that they use.
    pub uses: Vec<(String, String)>,
    /// The caveats of the metric, and of those that it uses.
    pub caveats: Vec<String>,
    /// The constants that it needs, and whose values are not known.
    pub unknown_constants: Vec<String>,
    /// It went by the number of CPUs, cores, dies or packages, so it is not for a part of the machine.
    pub uses_machine_size: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    Number(f64),
    /// The count of the event at this position in `events`.
    Event(usize),
    /// On how many PMU instances that event is counted.
    Instances(usize),
    /// The elapsed time, in seconds.
    Duration,
    UnknownConstant,
    Binary(Operator, usize, usize),
    Choice {
        condition: usize,
        then: usize,
        otherwise: usize,
    },
}

/// Why a formula has no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gap {
    /// The event at this position has no count.
    Event(usize),
    ZeroDivisor,
    NotANumber,
}

impl Step {
    /// The steps whose values it takes.
    pub fn inputs(self) -> impl Iterator<Item = usize> {
        let inputs = match self {
            Self::Binary(_, left, right) => [Some(left), Some(right), None],
            Self::Choice { condition, then, otherwise } => [Some(condition), Some(then), Some(otherwise)],
            _ => [None; 3],
        };
        inputs.into_iter().flatten()
    }
}

impl Program {
    pub(super) fn add_caveats(&mut self, metric: &Definition) {
        for caveat in &metric.caveats {
            if !self.caveats.contains(caveat) {
                self.caveats.push(caveat.clone());
            }
        }
    }

    /// For each step up to `last`, whether `last` needs it.
    pub fn needed_by(steps: &[Step], last: usize) -> Vec<bool> {
        let mut is_needed = vec![false; last + 1];
        is_needed[last] = true;
        for position in (0..=last).rev() {
            if is_needed[position] {
                steps[position].inputs().for_each(|input| is_needed[input] = true);
            }
        }
        is_needed
    }

    /// Whether it takes no measurement, and comes to no number.
    pub fn never_has_a_value(&self) -> bool {
        self.events.is_empty()
            && !self.steps.contains(&Step::Duration)
            && self.evaluate(self.steps.len() - 1, |_| None).is_err()
    }

    /// The events that one step needs, in order.
    pub fn events_under(&self, step: usize) -> Vec<usize> {
        let needed = self.steps.iter().zip(Self::needed_by(&self.steps, step)).filter(|(_, is_needed)| *is_needed);
        let event_of = |(step, _): (&Step, bool)| match *step {
            Step::Event(event) | Step::Instances(event) => Some(event),
            _ => None,
        };
        let mut events: Vec<_> = needed.filter_map(event_of).collect();
        events.sort_unstable();
        events.dedup();
        events
    }

    /// The value of the step `last`. `measured` gives that of every event, time and number of
    /// instances, by position, and may also give that of any other step.
    pub fn evaluate(&self, last: usize, measured: impl Fn(usize) -> Option<Result<f64, Gap>>) -> Result<f64, Gap> {
        let mut values: Vec<Result<f64, Gap>> = Vec::with_capacity(last + 1);
        for (position, &step) in self.steps[..=last].iter().enumerate() {
            values.push(measured(position).unwrap_or_else(|| match step {
                Step::Number(value) => Ok(value),
                Step::Binary(operator, left, right) => combine(operator, values[left], values[right]),
                Step::Choice { condition, then, otherwise } => match values[condition]? {
                    condition if condition.is_nan() => Err(Gap::NotANumber),
                    0.0 => values[otherwise],
                    _ => values[then],
                },
                Step::Event(event) | Step::Instances(event) => Err(Gap::Event(event)),
                Step::Duration | Step::UnknownConstant => Err(Gap::NotANumber),
            }));
        }
        values[last].and_then(|value| if value.is_finite() { Ok(value) } else { Err(Gap::NotANumber) })
    }
}

fn combine(operator: Operator, left: Result<f64, Gap>, right: Result<f64, Gap>) -> Result<f64, Gap> {
    match [left, right].into_iter().flatten().find_map(|side| operator.settled_by(side)) {
        Some(value) => Ok(value),
        None => operator.apply(left?, right?).ok_or(Gap::ZeroDivisor),
    }
}
