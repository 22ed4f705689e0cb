//! Compiles a formula for one machine: takes in the metrics that it uses, and settles what needs no count.

use foldhash::{HashMap, HashMapExt};

use super::definition::{Definition, FormulaText};
use super::formula::{Node, Question};
use super::operator::Operator;
use super::program::{Program, Step};
use crate::limits;
use crate::name::TIMES;
use crate::text::excerpt;

/// What a formula may ask of its machine.
pub(crate) trait Surroundings<'a> {
    /// The metric that a name in the formula of `user` stands for. Any other name is an event.
    fn metric(&self, name: &str, user: &Definition) -> Option<&'a Definition>;
    /// `name` is in lower case. `None` if the language has no such constant.
    fn constant(&self, name: &str) -> Option<Constant>;
    fn has_event(&mut self, name: &str) -> bool;
    /// Whether a hypervisor keeps an event that the machine has from counting.
    fn is_filtered(&mut self, _name: &str) -> bool {
        false
    }
    fn is_cpu(&self, pattern: &str) -> bool;
    /// Is told how many steps a formula took, whether or not it could be compiled.
    fn note_work(&mut self, _steps: usize) {}
}

/// The value of a `#name`. `None` if the machine does not tell.
pub(crate) enum Constant {
    /// How many CPUs, cores, dies or packages there are.
    Size(Option<f64>),
    Other(Option<f64>),
}

/// `formula` is that of the metric `owner`, or its threshold. The error says what is wrong with it.
pub(crate) fn compile<'a>(
    owner: &'a Definition,
    formula: &'a FormulaText,
    surroundings: &mut impl Surroundings<'a>,
) -> Result<Program, String> {
    // A threshold uses its own metric, and that is no cycle.
    let path = if std::ptr::eq(formula, &owner.formula) { vec![owner] } else { Vec::new() };
    let mut compiler = Compiler {
        surroundings,
        steps: Vec::with_capacity(64),
        remarks: HashMap::with_capacity(24),
        done: HashMap::new(),
        used: Vec::new(),
        path,
    };
    let last = compiler.formula(owner, formula);
    compiler.surroundings.note_work(compiler.steps.len());
    let mut program = compiler.finish(last?)?;
    program.add_caveats(owner);
    Ok(program)
}

/// What a step needs besides its place in the program.
enum Remark<'a> {
    /// The event's name, and whether it stands for its count.
    Event(&'a str, bool),
    /// The step is a metric that the CPU cannot give, for this reason.
    Unmeasurable(&'a str),
    UnknownConstant(&'a str),
    /// The step is a number that went by the size of the machine.
    Size,
    /// The step says that the machine has an event, and that event is filtered.
    Filtered,
    /// The step cannot be worked out. That matters only if the whole needs it.
    Fault(String),
}

struct Compiler<'a, 's, S> {
    surroundings: &'s mut S,
    steps: Vec<Step>,
    remarks: HashMap<usize, Remark<'a>>,
    /// The step that gives each metric that has been taken in.
    done: HashMap<*const Definition, usize>,
    /// The same metrics, each after those that it uses.
    used: Vec<(&'a Definition, usize)>,
    /// The metrics that are being taken in, each used by the one before it.
    path: Vec<&'a Definition>,
}

impl<'a, S: Surroundings<'a>> Compiler<'a, '_, S> {
    /// Adds the steps of a formula, and gives the one with its value. Fails only if it is past a limit.
    fn formula(&mut self, owner: &Definition, text: &'a FormulaText) -> Result<usize, String> {
        let nodes = match text.parsed() {
            Ok(formula) => &formula.0,
            Err(problem) => {
                return Ok(self.fault(format!("the formula of `{}` cannot be read: {problem}", excerpt(&owner.name))));
            }
        };
        let mut step_of: Vec<usize> = Vec::with_capacity(nodes.len());
        for node in nodes {
            let step = match node {
                Node::Number(value) => self.add(Step::Number(*value), None),
                Node::Name(name) => self.name(name, owner)?,
                Node::Constant(name) => self.constant(name),
                Node::Question(question, name) => self.answer(*question, name, owner),
                Node::Binary(operator, left, right) => self.binary(*operator, step_of[*left], step_of[*right]),
                Node::Choice { condition, then, otherwise } => {
                    self.choice(step_of[*condition], step_of[*then], step_of[*otherwise])
                }
            };
            step_of.push(step);
            if self.steps.len() > limits::METRIC_STEPS {
                let limit = limits::METRIC_STEPS;
                return Err(format!(
                    "with the metrics that it uses, its formula has more than the limit of {limit} terms"
                ));
            }
        }
        Ok(step_of[nodes.len() - 1])
    }

    fn name(&mut self, name: &'a str, owner: &Definition) -> Result<usize, String> {
        if name.eq_ignore_ascii_case("duration_time") {
            return Ok(self.add(Step::Duration, None));
        }
        if let Some(time) = TIMES.into_iter().find(|time| name.eq_ignore_ascii_case(time)) {
            return Ok(self.add(Step::CpuTime(time), None));
        }
        // Some vendors' metrics have the name of an event that they use.
        let is_own = |metric: &Definition| self.path.last().is_some_and(|&own| std::ptr::eq(own, metric));
        let metric = self
            .surroundings
            .metric(name, owner)
            .filter(|metric| !is_own(metric) || !self.surroundings.has_event(name));
        let Some(metric) = metric else {
            return Ok(self.add(Step::Event(0), Some(Remark::Event(name, owner.takes_count_of(name)))));
        };
        if let Some(reason) = &metric.unmeasurable {
            return Ok(self.add(Step::UnknownConstant, Some(Remark::Unmeasurable(reason))));
        }
        if let Some(&step) = self.done.get(&std::ptr::from_ref(metric)) {
            return Ok(step);
        }
        if let Some(start) = self.path.iter().position(|&outer| std::ptr::eq(outer, metric)) {
            let circle: Vec<_> = self.path[start..].iter().chain([&metric]).map(|link| excerpt(&link.name)).collect();
            return Ok(self.fault(format!("its formula goes round in a cycle: `{}`", circle.join("` uses `"))));
        }
        if self.path.len() >= limits::METRIC_DEPTH {
            return Err(format!("it uses metrics that use others, deeper than the limit of {}", limits::METRIC_DEPTH));
        }
        self.path.push(metric);
        let step = self.formula(metric, &metric.formula)?;
        self.path.pop();
        self.done.insert(metric, step);
        self.used.push((metric, step));
        Ok(step)
    }

    fn constant(&mut self, name: &'a str) -> usize {
        match self.surroundings.constant(name) {
            Some(Constant::Size(Some(value))) => self.add(Step::Number(value), Some(Remark::Size)),
            Some(Constant::Other(Some(value))) => self.add(Step::Number(value), None),
            Some(_) => self.add(Step::UnknownConstant, Some(Remark::UnknownConstant(name))),
            None => self.fault(format!("its formula has `#{}`, and there is no such constant", excerpt(name))),
        }
    }

    fn answer(&mut self, question: Question, name: &'a str, owner: &Definition) -> usize {
        let event = || Some(Remark::Event(name, owner.takes_count_of(name)));
        let is_so = match question {
            Question::Counters => return self.add(Step::Counters(0), event()),
            Question::Instances => return self.add(Step::Instances(0), event()),
            Question::HasEvent => self.surroundings.has_event(name),
            Question::IsCpu => self.surroundings.is_cpu(name),
        };
        let is_filtered = is_so && matches!(question, Question::HasEvent) && self.surroundings.is_filtered(name);
        self.add(Step::Number(f64::from(is_so)), is_filtered.then_some(Remark::Filtered))
    }

    fn binary(&mut self, operator: Operator, left: usize, right: usize) -> usize {
        let value = match [left, right].map(|side| self.number_at(side)) {
            [Some(left), Some(right)] => operator.apply(left, right),
            sides => sides.into_iter().flatten().find_map(|side| operator.settled_by(side)),
        };
        let Some(value) = value else { return self.add(Step::Binary(operator, left, right), None) };
        let is_size = [left, right].iter().any(|side| matches!(self.remarks.get(side), Some(Remark::Size)));
        self.add(Step::Number(value), is_size.then_some(Remark::Size))
    }

    fn choice(&mut self, condition: usize, then: usize, otherwise: usize) -> usize {
        let is_filtered = matches!(self.remarks.get(&condition), Some(Remark::Filtered));
        match self.number_at(condition).filter(|value| !value.is_nan()) {
            Some(0.0) => otherwise,
            // Another way to measure it will do in place of a filtered event, but a mere number will not.
            Some(_) if is_filtered && self.number_at(otherwise).is_none() => otherwise,
            Some(_) => then,
            None => self.add(Step::Choice { condition, then, otherwise }, None),
        }
    }

    fn number_at(&self, position: usize) -> Option<f64> {
        if let Step::Number(value) = self.steps[position] { Some(value) } else { None }
    }

    fn fault(&mut self, message: String) -> usize {
        self.add(Step::UnknownConstant, Some(Remark::Fault(message)))
    }

    fn add(&mut self, step: Step, remark: Option<Remark<'a>>) -> usize {
        self.remarks.extend(remark.map(|remark| (self.steps.len(), remark)));
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// Keeps the steps that `last` needs, and numbers their events.
    fn finish(mut self, last: usize) -> Result<Program, String> {
        let (mut moved_to, mut event_numbers) = (vec![0; last + 1], HashMap::with_capacity(self.remarks.len()));
        let is_needed = Program::needed_by(&self.steps, last);
        let steps = Vec::with_capacity(is_needed.iter().filter(|&&is_needed| is_needed).count());
        let mut program = Program { steps, ..Program::default() };
        let is_used = |step: usize| is_needed.get(step) == Some(&true) || matches!(self.steps[step], Step::Number(_));
        for (metric, _) in self.used.iter().rev().filter(|(_, step)| is_used(*step)) {
            program.uses.push((metric.name.clone(), metric.formula.text.clone()));
            program.add_caveats(metric);
        }
        for position in (0..=last).filter(|&position| is_needed[position]) {
            let mut event = 0;
            match self.remarks.remove(&position) {
                Some(Remark::Fault(message)) => return Err(message),
                Some(Remark::Size) => program.uses_machine_size = true,
                Some(Remark::UnknownConstant(name)) => program.unknown_constants.push(name.to_owned()),
                Some(Remark::Unmeasurable(reason)) => _ = program.unmeasurable.get_or_insert_with(|| reason.to_owned()),
                Some(Remark::Event(name, takes_count)) => {
                    event = *event_numbers.entry((name, takes_count)).or_insert_with(|| {
                        program.events.push(name.to_owned());
                        program.takes_count.push(takes_count);
                        program.events.len() - 1
                    });
                }
                Some(Remark::Filtered) | None => {}
            }
            moved_to[position] = program.steps.len();
            program.steps.push(match self.steps[position] {
                Step::Event(_) => Step::Event(event),
                Step::Instances(_) => Step::Instances(event),
                Step::Counters(_) => Step::Counters(event),
                Step::Binary(operator, left, right) => Step::Binary(operator, moved_to[left], moved_to[right]),
                Step::Choice { condition, then, otherwise } => Step::Choice {
                    condition: moved_to[condition],
                    then: moved_to[then],
                    otherwise: moved_to[otherwise],
                },
                other => other,
            });
        }
        let with_step = self.used.iter().filter(|(_, step)| is_needed.get(*step) == Some(&true));
        program.steps_of_metrics.extend(with_step.map(|(metric, step)| (metric.name.clone(), moved_to[*step])));
        limits::at_most(limits::METRIC_EVENTS, program.events.len(), "events")
            .map_err(|excess| format!("its formula has {excess}"))?;
        Ok(program)
    }
}
