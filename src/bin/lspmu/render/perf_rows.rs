//! Counts as the rows that `perf stat` has, for the scripts that parse its `-x` and `-j`.

use std::time::Duration;

use lspmu::report::{MetricValue, RatioKind};
use lspmu::{Reading, Status, Target};
use tiny_sort::stable::sort_by_key;

use super::counts::{Block, Counts, Interval, Line, Measurement, Place, Subject, with_prefix};

pub struct Rows<'a> {
    pub subject: &'a Subject<'a>,
    /// When the interval ended.
    pub time: Option<Duration>,
    /// Whether events have a cgroup, and a spread over runs.
    pub has_cgroups: bool,
    pub has_spread: bool,
    /// What the parts are, if there are any.
    pub kind_of_parts: Option<Place>,
    pub rows: Vec<Row>,
    /// What a script's user must be told, and no column can say.
    pub comments: Vec<String>,
}

/// An event with the figure that is derived from it, or a metric.
pub struct Row {
    pub place: Place,
    /// How many of the part's CPUs count the event.
    pub cpus: usize,
    pub event: Option<EventCells>,
    pub figure: Option<Figure>,
}

pub struct EventCells {
    /// Or the words that stand in its place.
    pub value: Result<f64, &'static str>,
    pub has_fraction: bool,
    pub unit: String,
    pub name: String,
    pub cgroup: String,
    /// The standard error of the mean, in percent.
    pub spread: f64,
    pub time_running: Duration,
    pub percent_running: f64,
}

pub struct Figure {
    pub value: Option<f64>,
    pub decimals: usize,
    pub unit: String,
    pub is_over_threshold: Option<bool>,
}

impl<'a> Rows<'a> {
    pub fn of_counts(counts: &Counts<'a>) -> Self {
        let mut rows = Self::of(counts.subject, &counts.mean, true);
        rows.comments.extend_from_slice(&counts.mean.whole.cautions);
        Self { has_spread: counts.measured_runs() > 1, ..rows }
    }

    pub fn of_interval(interval: &Interval<'a>) -> Self {
        Self { time: Some(interval.time), ..Self::of(interval.subject, &interval.measurement, interval.is_first) }
    }

    fn of(subject: &'a Subject<'a>, measurement: &Measurement, is_first: bool) -> Self {
        let blocks = measurement.without_overlap();
        let mut lines: Vec<_> =
            blocks.iter().flat_map(|(block, lines)| lines.iter().map(|line| (*block, line))).collect();
        // perf has each event's CPUs together, but each core's or socket's events.
        if matches!(blocks[0].0.place, Place::Cpu(_)) {
            sort_by_key(&mut lines, |(_, line)| line.position);
        }
        let of_events = lines.into_iter().map(|(block, line)| {
            let is_here = |cpu: &u32| block.readings.cpus().is_some_and(|own| own.contains(*cpu));
            let cpus = measurement.cpus_by_event[line.position].iter().filter(is_here).count().max(1);
            Row { place: block.place, cpus, event: Some(event_cells(line)), figure: derived_figure(block, line) }
        });
        let of_metrics = measurement.metrics_without_overlap().into_iter().map(|(block, metric)| {
            let cpus = block.readings.cpus().map_or(1, |own| own.len());
            Row { place: block.place, cpus, event: None, figure: Some(figure_of_metric(metric, subject)) }
        });
        Self {
            subject,
            time: None,
            has_cgroups: subject.has_several_cgroups || matches!(subject.target, Target::Cgroup { .. }),
            has_spread: false,
            kind_of_parts: measurement.parts.first().map(|part| part.place),
            rows: of_events.chain(of_metrics).collect(),
            comments: measurement.whole.lines().filter_map(|line| comment_on(&line, is_first)).collect(),
        }
    }
}

fn is_denied(reading: &Reading) -> bool {
    reading.missing.as_ref().is_some_and(|verdict| verdict.status == Status::Denied)
}

/// That an event is denied is said only with the first rows.
fn comment_on(line: &Line<'_>, is_first: bool) -> Option<String> {
    let (label, reading) = (line.label(), line.reading);
    match &reading.missing {
        Some(verdict) => (is_first && is_denied(reading))
            .then(|| Some(format!("{label} is denied: {}", verdict.reason.as_ref()?)))?,
        None => Some(format!("{label} is at least {}; {}", reading.at_least()?, reading.explanation()?)),
    }
}

fn event_cells(line: &Line<'_>) -> EventCells {
    let reading = line.reading;
    let is_unsupported =
        reading.missing.as_ref().is_some_and(|verdict| verdict.status != Status::Busy) && !is_denied(reading);
    let runs = line.summary.map_or(1, |summary| summary.runs.max(1));
    EventCells {
        value: line.value.ok_or(if is_unsupported { "<not supported>" } else { "<not counted>" }),
        has_fraction: reading.scale.is_some_and(|scale| scale.fract() != 0.0),
        unit: reading.unit.clone().unwrap_or_default(),
        // As in perf, a `u` is added to say that kernel mode had to be left out.
        name: match line.label() {
            label if !reading.user_only => label.to_owned(),
            label if label.ends_with('/') => format!("{label}u"),
            label
                if label.rsplit_once(':').is_some_and(|(_, last)| {
                    !last.is_empty() && last.chars().all(|letter| "pPDSWeIGHb".contains(letter))
                }) =>
            {
                format!("{label}u")
            }
            label => format!("{label}:u"),
        },
        cgroup: reading.cgroup().unwrap_or_default().to_owned(),
        spread: line.spread().unwrap_or(0.0) / (runs as f64).sqrt(),
        time_running: reading.time_running,
        percent_running: match reading.time_enabled.is_zero() && reading.only_on().is_none() {
            true => 100.0,
            false => 100.0 * line.share_counted(),
        },
    }
}

fn figure_of_metric(metric: &MetricValue, subject: &Subject) -> Figure {
    let core = metric.pmu.as_ref().map(|pmu| format!("{pmu}/")).unwrap_or_default();
    let unit = metric.unit.as_ref().map(|unit| format!("{unit}  ")).unwrap_or_default();
    let cgroup = metric.cgroup.as_ref().filter(|_| subject.has_several_cgroups);
    let cgroup = cgroup.map(|name| format!(" in {name}")).unwrap_or_default();
    let unit = format!("{unit}{core}{}{cgroup}", metric.name);
    Figure { value: metric.value, decimals: 3, unit, is_over_threshold: metric.over_threshold }
}

/// perf's rates are for each second of a clock event, and so need one. A time has no rate.
fn derived_figure(block: &Block, line: &Line<'_>) -> Option<Figure> {
    let figure = |value, decimals, unit: &str| {
        Some(Figure { value: Some(value), decimals, unit: unit.to_owned(), is_over_threshold: None })
    };
    if line.is_clock() {
        return figure(line.busy_cpus()?, 3, "CPUs utilized");
    }
    for ratio in block.ratios_of(line) {
        match ratio.kind {
            RatioKind::InstructionsPerCycle => return figure(ratio.value, 2, "insn per cycle"),
            RatioKind::MissRate => return figure(100.0 * ratio.value, 2, &format!("of all {}", ratio.denominator)),
            _ => {}
        }
    }
    let clock = block.lines().find(|clock| clock.is_clock() && clock.reading.cgroup() == line.reading.cgroup())?;
    let milliseconds =
        clock.value.filter(|time| *time > 0.0 && line.rate.is_some() && !line.reading.pmus().is_empty())?;
    let rate = line.value? / milliseconds * 1e3;
    if ["perf::cycles", "portable::cycles"].contains(&line.reading.name.as_str()) {
        return figure(rate / 1e9, 3, "GHz");
    }
    let (rate, prefix) = with_prefix(rate);
    figure(rate, 3, &format!("{prefix}/sec"))
}
