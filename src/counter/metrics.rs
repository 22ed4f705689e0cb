//! Works out metrics from readings.

use std::collections::HashMap;
use std::time::Duration;

use super::bottleneck::mark_bottlenecks;
use super::coverage::{Absence, Standing, as_share};
use super::layout::CountedMetric;
use super::metric_value::{MetricValue, NodeFacts};
use super::reading::Reading;
use super::readings::Readings;
use super::runs::{Runs, mean_and_spread};
use super::seen::Seen;
use crate::catalog::Needs;
use crate::cpu_list::CpuList;
use crate::encoding::Encoding;
use crate::metric::{Gap, Input, MetricSource, Scratch, Step};
use crate::verdict::Verdict;

impl Readings {
    /// A value for each metric that was given to the [builder](crate::CountersBuilder::metric), in that order.
    pub fn metrics(&self) -> Vec<MetricValue> {
        self.with_thresholds(self.metric_values())
    }

    fn metric_values(&self) -> Vec<MetricValue> {
        let mut values: Vec<MetricValue> = Vec::with_capacity(self.layout.metrics.len());
        for metric in &self.layout.metrics {
            let value = Evaluation::new(metric, self).sharing(&values).value();
            values.push(value);
        }
        values
    }

    /// A threshold goes by the very values that are reported, where it uses any of those.
    fn with_thresholds(&self, mut values: Vec<MetricValue>) -> Vec<MetricValue> {
        let reported: HashMap<_, _> = self
            .layout
            .metrics
            .iter()
            .zip(&values)
            .map(|(metric, value)| {
                let definition = &metric.plan.definition;
                (metric.key_for(&definition.name), value.value.map(|value| value / definition.scale_and_unit().0))
            })
            .collect();
        for (metric, value) in self.layout.metrics.iter().zip(&mut values) {
            let Some(own) = value.value else { continue };
            value.over_threshold =
                Evaluation::new(metric, self).is_over_threshold(|name| reported.get(&metric.key_for(name)).copied());
            value.crossed_bound =
                metric.plan.definition.crossed_bound(own).filter(|_| value.over_threshold == Some(true));
        }
        mark_bottlenecks(&mut values);
        values
    }
}

impl CountedMetric {
    /// Tells apart the metrics that a name may stand for in this one's formulas.
    fn key_for<'a>(&'a self, name: &'a str) -> (&'a str, MetricSource, Option<&'a str>, Option<&'a str>) {
        (name, self.plan.definition.source, self.plan.definition.core.as_deref(), self.cgroup.as_deref())
    }
}

impl Runs {
    /// Each metric's mean over the runs that gave it a value.
    pub fn metrics(&self) -> Vec<MetricValue> {
        let by_run: Vec<_> = self.0.iter().map(Readings::metric_values).collect();
        let over_runs = |(position, first): (usize, &MetricValue)| {
            let with_value: Vec<_> =
                by_run.iter().filter_map(|run| run.get(position)).filter(|own| own.value.is_some()).collect();
            let Some(&typical) = with_value.first() else { return first.clone() };
            let (mean, std_dev) = mean_and_spread(&with_value.iter().filter_map(|own| own.value).collect::<Vec<_>>());
            MetricValue {
                value: mean,
                std_dev,
                time_enabled: with_value.iter().map(|own| own.time_enabled).sum::<Duration>() / by_run.len() as u32,
                running: with_value.iter().filter_map(|own| own.running).reduce(f64::min),

                ..typical.clone()
            }
        };
        self.mean().with_thresholds(by_run.iter().take(1).flatten().enumerate().map(over_runs).collect())
    }
}

struct Evaluation<'a> {
    metric: &'a CountedMetric,
    readings: &'a Readings,
    /// The readings of its pieces, each with its event's position in the formula.
    own: Vec<(usize, Reading)>,
    /// The steps that are other nodes of the tree, each with the value that is reported for it and its share of running time.
    shared: Vec<(usize, f64, f64)>,
}

impl<'a> Evaluation<'a> {
    fn new(metric: &'a CountedMetric, readings: &'a Readings) -> Self {
        let mut evaluation = Self { metric, readings, own: Vec::new(), shared: Vec::new() };
        let events = metric.plan.pieces.iter().flat_map(|piece| &piece.events);
        evaluation.own = events.map(|&(event, position)| (event, evaluation.reading(position))).collect();
        evaluation
    }

    /// A node that divides another takes the very values that are reported, so that the children add up to their parent.
    fn sharing(mut self, earlier: &[MetricValue]) -> Self {
        let Ok(needs) = &self.metric.plan.needs else { return self };
        let definition = &self.metric.plan.definition;
        if definition.source == MetricSource::BuiltIn && definition.parent.is_some() {
            let reported = |(name, step): &(String, usize)| {
                let mut all = self.readings.layout.metrics.iter().zip(earlier);
                let (other, value) =
                    all.find(|(other, _)| other.key_for(&other.plan.definition.name) == self.metric.key_for(name))?;
                Some((*step, value.value? / other.plan.definition.scale_and_unit().0, value.running?))
            };
            self.shared = needs.program.steps_of_metrics.iter().filter_map(reported).collect();
        }
        self
    }

    fn value(&self) -> MetricValue {
        let definition = &self.metric.plan.definition;
        let (scale, unit) = definition.scale_and_unit();
        let mut value = MetricValue {
            name: definition.name.clone(),
            full_name: self.metric.plan.full_name.clone(),
            cgroup: self.metric.cgroup.clone(),
            unit: unit.map(str::to_owned),
            pmu: definition.core.clone(),
            groups: definition.groups.clone(),
            advice: definition.advice.clone(),
            level: definition.level,
            parent: definition.parent.clone(),
            node: definition
                .level
                .map(|_| NodeFacts {
                    description: definition.description.clone(),
                    samples: definition.samples.clone(),
                    largest_count: self.own_readings().filter_map(|(_, reading)| reading.count).max().unwrap_or(0),
                })
                .unwrap_or_default(),
            ..MetricValue::default()
        };
        let needs = match self.usable_needs() {
            Ok(needs) => needs,
            Err(verdict) => {
                let reason = verdict.reason.as_ref().map_or_else(|| verdict.status.to_string(), ToString::to_string);
                return MetricValue { reason: Some(reason), missing: Some(*verdict), ..value };
            }
        };
        value.user_only = self.own_readings().any(|(_, reading)| reading.user_only);
        value.system_wide = self.own_readings().any(|(_, reading)| reading.system_wide);
        let times = self.own_readings().map(|(_, reading)| reading.time_enabled);
        value.time_enabled = times.min().unwrap_or_default();
        value.notes.clone_from(&needs.program.caveats);
        for (_, reading) in self.own_readings() {
            let notes = reading.notes.iter().map(String::as_str).chain(reading.doubt_about_zero());
            let notes = notes.map(|note| format!("{}: {note}", reading.input));
            value.notes.extend(notes.filter(|note| !value.notes.contains(note)).collect::<Vec<_>>());
        }
        let times = self.metric.cpu_times.iter().map(|&(name, quantity)| (name, self.quantity(quantity)));
        value.notes.extend(times.filter_map(|(name, time)| Some(format!("{name}: {}", time.explanation()?))));
        let in_unit = |unscaled: f64| Some(unscaled * scale).filter(|scaled| scaled.is_finite()).ok_or(Gap::NotANumber);
        let evaluate = |()| self.evaluate(needs).and_then(in_unit).map_err(|gap| self.explain(gap, needs));
        match self.check_scopes(needs).and_then(evaluate) {
            Ok(scaled) => {
                // Adding 0 turns -0 into 0.
                value.value = if unit == Some("%") { as_share(scaled) } else { Some(scaled) }.map(|value| value + 0.0);
                let of_shared = self.shared.iter().map(|&(.., running)| running);
                value.running = Some(
                    self.own_readings().map(|(_, reading)| reading.running()).chain(of_shared).fold(1.0, f64::min),
                );
                if value.value.is_none() {
                    (value.reason, value.out_of_range) = (Some(self.explain_range(scaled)), Some(scaled));
                }
            }
            Err(reason) => value.reason = Some(reason),
        }
        value
    }

    fn explain_range(&self, percent: f64) -> String {
        let cause = match self.own_readings().any(|(_, reading)| reading.is_multiplexed()) {
            true => "its events were multiplexed, and saw different moments",
            false => "the formula does not hold for this work",
        };
        format!("its formula gives {percent:.1}%, which no share can be: {cause}")
    }

    fn reading(&self, position: usize) -> Reading {
        self.quantity(self.metric.first_quantity + position)
    }

    fn quantity(&self, quantity: usize) -> Reading {
        self.readings.layout.reading(quantity, &self.readings.events)
    }

    /// Each with its event's position in the formula.
    fn own_readings(&self) -> impl Iterator<Item = (usize, &Reading)> {
        self.own.iter().map(|(event, reading)| (*event, reading))
    }

    fn usable_needs(&self) -> Result<&Needs, Box<Verdict>> {
        let needs = self.metric.plan.needs.as_ref().map_err(Clone::clone)?;
        match self.own_readings().find_map(|(_, reading)| Some((reading, reading.missing.clone()?))) {
            Some((reading, verdict)) => {
                Err(verdict.with_reason(|reason| reason.event = Some(reading.input.clone())).into())
            }
            None => Ok(needs),
        }
    }

    /// Fails if the counts are not of the same things, and so cannot go into one formula.
    fn check_scopes(&self, needs: &Needs) -> Result<(), String> {
        let (shared, by_cpu): (Vec<_>, Vec<_>) =
            self.own_readings().partition(|(event, _)| needs.events[*event].is_shared_by_cpus());
        let differ = |readings: &[(usize, &Reading)], is_alike: fn(&Reading, &Reading) -> bool, how: &str| {
            let Some((_, first)) = readings.first() else { return Ok(()) };
            match readings.iter().find(|(_, other)| !is_alike(first, other)) {
                Some((_, other)) => Err(format!("`{}` and `{}` were counted {how}", first.input, other.input)),
                None => Ok(()),
            }
        };
        let all = [&shared[..], &by_cpu].concat();
        differ(&all, |a, b| a.system_wide == b.system_wide, "one for the target and one for whole CPUs")?;
        differ(&all, |a, b| a.user_only == b.user_only, "one in user mode only and one not")?;
        differ(&by_cpu, |a, b| a.only_on() == b.only_on(), "on different CPUs")?;

        if let Some(((_, first), others)) = all.split_first()
            && let Some((_, other)) = others.iter().find(|(_, other)| !self.readings.can_compare(first, other))
        {
            return Err(format!(
                "`{}` and `{}` were counted in different passes, which need not do the same here",
                first.input, other.input
            ));
        }
        let cpus = self.readings.cpus().unwrap_or(&self.readings.layout.watched);
        let watched_of = |socket: &CpuList| socket.intersection(cpus).len();
        let sockets = || self.readings.layout.sockets.iter();
        if let (Some((_, wide)), Some((_, narrow))) = (shared.first(), by_cpu.first())
            && sockets().any(|socket| ![0, socket.len()].contains(&watched_of(socket)))
        {
            return Err(format!("`{}` also counts for CPUs on which `{}` was not counted", wide.input, narrow.input));
        }
        if needs.program.uses_machine_size && sockets().any(|socket| watched_of(socket) < socket.len()) {
            return Err("its formula goes by the size of the whole machine, and only a part was counted".to_owned());
        }
        Ok(())
    }

    /// Each piece is worked out from its own group's readings, and the rest from the pieces.
    fn evaluate(&self, needs: &Needs) -> Result<f64, Gap> {
        let shared = |step| self.shared.iter().find(|(own, ..)| *own == step).map(|&(_, value, _)| Ok(value));
        let (mut of_pieces, mut scratch) = (vec![None; needs.program.steps.len()], Scratch::new());
        for piece in &self.metric.plan.pieces {
            let input = |event| {
                self.input(
                    needs,
                    event,
                    piece.events.iter().find(|(own, _)| *own == event).map(|(_, reading)| *reading),
                )
            };
            of_pieces[piece.step] =
                Some(needs.program.evaluate(piece.step, &mut scratch, input, |step| {
                    shared(step).or_else(|| self.known(needs, step))
                }));
        }
        let known = |step: usize| shared(step).or(of_pieces[step]).or_else(|| self.known(needs, step));
        needs.program.evaluate(of_pieces.len() - 1, &mut scratch, |_| Input::Missing, known)
    }

    /// The time in which its events were counted.
    fn duration(&self) -> Duration {
        let spans = || self.own_readings().map(|(_, reading)| reading.span()).filter(|span| !span.is_zero());
        spans().sum::<Duration>().checked_div(spans().count() as u32).unwrap_or(self.readings.elapsed())
    }

    /// `reported` gives the value that a metric has in the report, if it is in the report.
    fn is_over_threshold(&self, reported: impl Fn(&'a str) -> Option<Option<f64>>) -> Option<bool> {
        let (needs, readings) = self.metric.plan.threshold.as_ref()?;
        let as_reported = |step: usize| {
            let mut metrics = needs.program.steps_of_metrics.iter().filter(|(_, own)| *own == step);
            metrics.find_map(|(name, _)| reported(name)).map(|value| value.ok_or(Gap::NotANumber))
        };
        let (input, known) = (
            |event: usize| self.input(needs, event, readings[event]),
            |step| as_reported(step).or_else(|| self.known(needs, step)),
        );
        let value = needs.program.evaluate(needs.program.steps.len() - 1, &mut Scratch::new(), input, known);
        value.ok().map(|value| value != 0.0)
    }

    /// `position` is that of the reading of the formula's `event`.
    fn input(&self, needs: &Needs, event: usize, position: Option<usize>) -> Input {
        let Some(reading) = position.map(|position| self.reading(position)) else { return Input::Missing };
        reading.as_input(if needs.program.takes_count[event] {
            reading.count.map(|count| count as f64)
        } else {
            reading.value()
        })
    }

    /// The value of a step that is a time or a number of instances.
    fn known(&self, needs: &Needs, step: usize) -> Option<Result<f64, Gap>> {
        match needs.program.steps[step] {
            Step::Duration => Some(Ok(self.duration().as_secs_f64())),
            Step::CpuTime(name) => {
                let &(_, quantity) = self.metric.cpu_times.iter().find(|(own, _)| *own == name)?;
                Some(self.quantity(quantity).count.map(|nanoseconds| nanoseconds as f64 / 1e9).ok_or(Gap::NotANumber))
            }
            Step::Instances(event) => Some(Ok(needs.events[event].resolved.as_ref().ok()?.encodings.len() as f64)),
            Step::Counters(event) => {
                let cpus = self.readings.cpus().unwrap_or(&self.readings.layout.watched);
                let counters_of = |encoding: &Encoding| match &encoding.cpus {
                    // A counter that CPUs share is read on one CPU of each socket or die, which need not be watched itself.
                    Some(own) if needs.events[event].is_shared_by_cpus() => {
                        let sockets =
                            self.readings.layout.sockets.iter().filter(|socket| !socket.intersection(cpus).is_empty());
                        sockets.map(|socket| socket.intersection(own).len()).sum()
                    }
                    _ if !self.own_readings().any(|(_, reading)| reading.system_wide) => 1,
                    own => own.as_ref().map_or(cpus.len(), |own| own.intersection(cpus).len()),
                };
                Some(Ok(
                    needs.events[event].resolved.as_ref().ok()?.encodings.iter().map(counters_of).sum::<usize>() as f64
                ))
            }
            _ => None,
        }
    }

    fn explain(&self, gap: Gap, needs: &Needs) -> String {
        let event = match gap {
            Gap::Event(event) => event,
            Gap::ZeroDivisor => return "a divisor in its formula is zero".to_owned(),
            Gap::NotANumber => return "its formula gives no finite number".to_owned(),
        };
        let name = needs.events[event].printed_name();
        let mut uncounted = self.own_readings().filter(|(own, reading)| *own == event && reading.count.is_none());
        match uncounted.next().map(|(_, reading)| (reading, reading.standing())) {
            Some((Reading { seen: Seen { omission: Some(omission), .. }, .. }, Standing::Absent(Absence::Partial))) => {
                format!("only a part of `{name}` was counted: {omission}")
            }
            Some((reading, Standing::Absent(Absence::Elsewhere))) => {
                let core = self.metric.plan.definition.core.clone();
                format!("the target never ran on {}", core.unwrap_or_else(|| reading.pmus().join(" or ")))
            }
            Some((_, Standing::Absent(Absence::NoCounter))) => format!("`{name}` never got a counter"),
            _ => format!("`{name}` was not counted"),
        }
    }
}
