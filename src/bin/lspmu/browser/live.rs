//! Counts one item, an interval at a time.

use std::path::Path;
use std::time::{Duration, Instant};

use lspmu::report::{Metric, MetricValue, Origin};
use lspmu::{Catalog, Counters, Error, Reading, Target};

use super::item::{Item, Subject};
use super::message::Sample;
use crate::render::with_prefix;

const INTERVAL: Duration = Duration::from_millis(250);

pub struct LiveCount {
    counters: Counters,
    process: Option<u32>,
    /// A metric's name stands for it on every core type.
    metric: Option<Box<Metric>>,
    pub due: Instant,
}

impl LiveCount {
    /// With no process it counts on all CPUs.
    pub fn start(item: &Item, process: Option<u32>, catalog: &Catalog) -> Result<Self, Sample> {
        if catalog.machine().origin() != Origin::Live {
            return Err(Sample::Failed(
                "Only this machine can be counted, so leave out --cpuid, --sysfs and --snapshot.".into(),
            ));
        }
        let builder =
            Counters::builder().target(process.map_or(Target::AllCpus, Target::Process)).inherit(process.is_some());
        let (builder, metric) = match &item.subject {
            Subject::Event(event) => (builder.event(&event.name), None),
            Subject::Metric(metric) => (builder.metric(&metric.full_name), Some(metric.clone())),
        };
        let mut counters = builder.lenient(true).open(catalog)?;
        counters.start()?;
        Ok(Self { counters, process, metric, due: Instant::now() + INTERVAL })
    }

    /// The interval since the last. An error ends the count.
    pub fn read(&mut self) -> Result<Sample, Sample> {
        self.due = Instant::now() + INTERVAL;
        if let Some(pid) = self.process.filter(|pid| !Path::new(&format!("/proc/{pid}")).exists()) {
            return Err(Sample::Failed(format!("Process {pid} has ended.")));
        }
        let is_for_task = self.process.is_some();
        let readings = self.counters.read_and_reset()?;
        let Some(metric) = &self.metric else { return of_event(&readings[0], is_for_task) };
        let value = readings
            .metrics()
            .into_iter()
            .find(|value| (&value.full_name, &value.pmu) == (&metric.full_name, &metric.pmu));
        value.map_or_else(
            || Err(Sample::Failed("No CPU of its core type is online.".into())),
            |value| of_metric(value, is_for_task),
        )
    }

    /// Leaves the counters to `work`. That time is in no interval.
    pub fn while_stopped<T>(&mut self, work: impl FnOnce() -> T) -> T {
        // A counter that fails here fails the next read too.
        let _ = self.counters.stop();
        let result = work();
        let _ = self.counters.start();
        result
    }
}

fn of_event(reading: &Reading, is_for_task: bool) -> Result<Sample, Sample> {
    if let Some(verdict) = &reading.missing {
        return Err(Sample::Unusable(verdict.clone().into()));
    }
    let Some(count) = reading.value().filter(|_| !reading.span().is_zero()) else {
        return Ok(Sample::Value(None, reading.notes.first().map_or("no count", String::as_str).to_owned()));
    };
    let (value, per) = if reading.is_level() { (count, "") } else { (count / reading.span().as_secs_f64(), "/s") };
    let words = match (&reading.unit, with_prefix(value)) {
        (Some(unit), _) => format!("{value:.2} {unit}{per}"),
        (None, (figure, prefix)) => format!("{figure:.1} {prefix}{per}").replace(" /", "/"),
    };
    let only_on = reading.only_on().map(|cpus| format!(", on CPUs {cpus} only")).unwrap_or_default();
    Ok(Sample::Value(
        Some(value),
        words + &only_on + &limits(reading.running(), reading.user_only, reading.system_wide && is_for_task),
    ))
}

fn of_metric(metric: MetricValue, is_for_task: bool) -> Result<Sample, Sample> {
    if let Some(verdict) = metric.missing {
        return Err(Sample::Unusable(verdict.into()));
    }
    let limits = limits(metric.running.unwrap_or(1.0), metric.user_only, metric.system_wide && is_for_task);
    let in_words =
        |value| format!("{value:.2} {}", metric.unit.as_deref().unwrap_or_default()).trim_end().to_owned() + &limits;
    Ok(Sample::Value(metric.value, metric.value.map(in_words).or(metric.reason).unwrap_or_default()))
}

fn limits(running: f64, user_only: bool, is_beyond_task: bool) -> String {
    let all = [
        (is_beyond_task, ", for the whole machine"),
        (user_only, ", user mode only"),
        (running < 0.99, ", an estimate"),
    ];
    all.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words).collect()
}

impl From<Error> for Sample {
    fn from(error: Error) -> Self {
        match error {
            Error::Unusable { verdict, .. } => Self::Unusable(verdict),
            other => Self::Failed(other.to_string()),
        }
    }
}
