//! A formula compiled for one machine, and the one evaluator: for metrics, portable sums and the ratios beside counts.

use tiny_sort::stable::sort;

use super::definition::Definition;
use super::operator::Operator;

/// A step refers to earlier ones by position, and the last gives the value. Every step is needed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    /// The events' names, each once, in the order in which the formula comes to them.
    pub events: Vec<String>,
    /// For each of them, whether it stands for its count and not for its value in a unit.
    pub takes_count: Vec<bool>,
    /// Why the CPU cannot give a metric that it uses.
    pub unmeasurable: Option<String>,
    /// The name and the formula of each metric that it uses, and of those that they use.
    pub uses: Vec<(String, String)>,
    /// Those of them that it takes the value of, each with the step that gives it.
    pub steps_of_metrics: Vec<(String, usize)>,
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
    /// How many counters the event's value is added up from.
    Counters(usize),
    /// The elapsed time, in seconds.
    Duration,
    /// `user_time` or `system_time`, in seconds.
    CpuTime(&'static str),
    UnknownConstant,
    Binary(Operator, usize, usize),
    Choice {
        condition: usize,
        then: usize,
        otherwise: usize,
    },
}

/// What an event gives to a formula.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Input {
    Value(f64),
    /// The target was never where the event counts, as on one core type of a hybrid CPU. That is 0 to a formula that
    /// has a value for some other event.
    Elsewhere,
    Missing,
}

/// Room for the value of each step. One that is kept saves an allocation.
pub(crate) type Scratch = Vec<Result<f64, Gap>>;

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
    /// Each of the named events times its weight, added up.
    pub fn weighted_sum(terms: impl Iterator<Item = (String, f64)>) -> Self {
        let mut program = Self { steps: vec![Step::Number(0.0)], ..Self::default() };
        for (event, weight) in terms {
            let sum_so_far = program.steps.len() - 1;
            let term = program.weighted(event, weight);
            program.steps.push(Step::Binary(Operator::Add, sum_so_far, term));
        }
        program
    }

    /// The first event times `factor`, over the second.
    pub fn ratio([above, below]: [&str; 2], factor: f64) -> Self {
        let mut program = Self::default();
        let (above, below) = (program.weighted(above.to_owned(), factor), program.weighted(below.to_owned(), 1.0));
        program.steps.push(Step::Binary(Operator::Divide, above, below));
        program
    }

    /// Adds the steps for a new event times a weight, and gives the last of them.
    fn weighted(&mut self, event: String, weight: f64) -> usize {
        let first = self.steps.len();
        self.steps.extend([
            Step::Event(self.events.len()),
            Step::Number(weight),
            Step::Binary(Operator::Multiply, first, first + 1),
        ]);
        self.events.push(event);
        first + 2
    }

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
            && !self.steps.iter().any(|step| matches!(step, Step::Duration | Step::CpuTime(_)))
            && self.value(&mut Scratch::new(), |_| Input::Missing).is_err()
    }

    /// The events that one step needs, in order.
    pub fn events_under(&self, step: usize) -> Vec<usize> {
        let needed = self.steps.iter().zip(Self::needed_by(&self.steps, step)).filter(|(_, is_needed)| *is_needed);
        let event_of = |(step, _): (&Step, bool)| match *step {
            Step::Event(event) | Step::Instances(event) | Step::Counters(event) => Some(event),
            _ => None,
        };
        let mut events: Vec<_> = needed.filter_map(event_of).collect();
        sort(&mut events);
        events.dedup();
        events
    }

    /// The value of a formula that takes nothing but events.
    pub fn value(&self, scratch: &mut Scratch, input: impl Fn(usize) -> Input) -> Result<f64, Gap> {
        self.evaluate(self.steps.len() - 1, scratch, input, |_| None)
    }

    /// The value of the step `last`. `input` goes by an event's position. `known` gives the value of every time and number
    /// of instances by its step, and may give that of any other step.
    pub fn evaluate(
        &self,
        last: usize,
        values: &mut Scratch,
        input: impl Fn(usize) -> Input,
        known: impl Fn(usize) -> Option<Result<f64, Gap>>,
    ) -> Result<f64, Gap> {
        let has_any_value = || (0..self.events.len()).any(|event| matches!(input(event), Input::Value(_)));
        values.clear();
        for (position, &step) in self.steps[..=last].iter().enumerate() {
            values.push(known(position).unwrap_or_else(|| match step {
                Step::Number(value) => Ok(value),
                Step::Event(event) => match input(event) {
                    Input::Value(value) => Ok(value),
                    Input::Elsewhere if has_any_value() => Ok(0.0),
                    Input::Elsewhere | Input::Missing => Err(Gap::Event(event)),
                },
                Step::Binary(operator, left, right) => combine(operator, values[left], values[right]),
                Step::Choice { condition, then, otherwise } => match values[condition]? {
                    condition if condition.is_nan() => Err(Gap::NotANumber),
                    0.0 => values[otherwise],
                    _ => values[then],
                },
                Step::Instances(event) | Step::Counters(event) => Err(Gap::Event(event)),
                Step::Duration | Step::CpuTime(_) | Step::UnknownConstant => Err(Gap::NotANumber),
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
