//! What `lspmu count` measured, in the shape that every format reports.
//!
//! A [`Block`] is one set of readings, with all that is worked out from it. A [`Measurement`] is the blocks of one
//! span of time: a run, an interval, or the mean of the runs. Each format has one function that writes a block.

use std::borrow::Cow;
use std::ffi::OsString;
use std::ops::Deref;
use std::time::Duration;

use lspmu::report::{CoreId, Count, MetricValue, Ratio, Summary};
use lspmu::{CpuList, Reading, Readings, Runs, Target};
use serde::Serialize;

use super::json_fields::{as_text, in_seconds, spread_of};

/// Passes whose instructions differ by more than this share did not do the same work.
pub const MOST_PASS_SPREAD: f64 = 0.02;

/// What is counted, and what else holds for all of a report.
#[derive(Serialize)]
pub struct Subject<'a> {
    /// The command and its arguments. Empty if counting goes on until Ctrl-C.
    #[serde(serialize_with = "as_text")]
    pub command: &'a [OsString],
    #[serde(skip)]
    pub target: Target,
    /// What `-x` puts between columns.
    #[serde(skip)]
    pub separator: Option<&'a str>,
    /// Whether cgroups are named for single events, and not as the target.
    #[serde(skip)]
    pub has_several_cgroups: bool,
    /// Whether CSV starts with the names of its columns.
    #[serde(skip)]
    pub has_heading: bool,
    /// Whether the top-down nodes are shown as a tree.
    #[serde(skip)]
    pub has_tree: bool,
    /// Whether the text has the events of metrics, and every node.
    #[serde(skip)]
    pub is_verbose: bool,
    /// Whether `--exact` was not given, and could have been.
    #[serde(skip)]
    pub could_be_exact: bool,
}

/// The report at the end.
#[derive(Serialize)]
pub struct Counts<'a> {
    #[serde(flatten)]
    pub subject: &'a Subject<'a>,
    /// Warm-ups come first. At least one is not a warm-up.
    pub runs: Vec<Run>,
    /// Over the runs that are in it.
    #[serde(flatten)]
    pub mean: Measurement,
    /// The command's first exit status that was not 0, or else 0.
    #[serde(rename = "exit_status")]
    pub status: u8,
    /// Whether a signal kept the command from making all its runs to their end.
    #[serde(rename = "interrupted")]
    pub is_interrupted: bool,
    #[serde(flatten)]
    pub passes: Option<PassReport>,
    /// Only a report with a tree has it, and there it is `None` if nothing stands out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Option<Next>>,
    /// The mean's cautions, and any advice.
    pub notes: Vec<String>,
}

/// What to do about the top-down bottleneck.
#[derive(Serialize)]
pub struct Next {
    pub message: String,
    /// A `perf record` for the same target.
    pub command: String,
    pub events: Vec<String>,
}

/// How the passes of an exact count compare.
#[derive(Serialize)]
pub struct PassReport {
    #[serde(rename = "passes")]
    pub count: usize,
    #[serde(rename = "pass_instructions")]
    pub instructions: Vec<Option<u64>>,
    /// How far the most instructions are above the fewest, as a share of the fewest, in the run where that is most.
    #[serde(rename = "pass_spread")]
    pub spread: Option<f64>,
}

#[derive(Serialize)]
pub struct Run {
    #[serde(rename = "warmup")]
    pub is_warmup: bool,
    #[serde(rename = "in_mean")]
    pub is_in_mean: bool,
    #[serde(rename = "exit_status")]
    pub status: u8,
    #[serde(flatten)]
    pub measurement: Measurement,
}

/// One of the reports of `-I`.
#[derive(Serialize)]
pub struct Interval<'a> {
    #[serde(skip)]
    pub subject: &'a Subject<'a>,
    /// When it ended, from the start of the first.
    #[serde(serialize_with = "in_seconds")]
    pub time: Duration,
    #[serde(skip)]
    pub is_first: bool,
    #[serde(flatten)]
    pub measurement: Measurement,
    /// Only the last has it.
    #[serde(rename = "exit_status", skip_serializing_if = "Option::is_none")]
    pub status: Option<u8>,
}

pub struct Measurement {
    pub whole: Block,
    /// Each CPU, core or socket, if that was asked for.
    pub parts: Vec<Block>,
    /// For each event, the CPUs on which it has descriptors, if there are parts.
    pub cpus_by_event: Vec<CpuList>,
}

/// What one set of counters read.
pub struct Taken {
    pub whole: Readings,
    pub parts: Vec<(Place, Readings)>,
    pub cpus_by_event: Vec<Vec<u32>>,
}

pub struct Block {
    pub place: Place,
    pub readings: Readings,
    /// One for each reading if this is a mean, and otherwise none.
    summaries: Vec<Summary>,
    pub ratios: Vec<Ratio>,
    pub metrics: Vec<MetricValue>,
    /// What a reader must know of all its counts.
    pub cautions: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Whole,
    Cpu(u32),
    Core(CoreId),
    Socket(u32),
}

/// One event of a block.
#[derive(Serialize)]
pub struct Line<'a> {
    /// Its position among the readings.
    #[serde(skip)]
    pub position: usize,
    #[serde(flatten)]
    pub count: Count<'a>,
    #[serde(flatten, serialize_with = "spread_of")]
    pub summary: Option<&'a Summary>,
}

impl<'a> Deref for Line<'a> {
    type Target = Count<'a>;

    fn deref(&self) -> &Count<'a> {
        &self.count
    }
}

impl Subject<'_> {
    /// What a count is for, where that is not the target.
    pub fn remark_on_scope(&self, cgroup: Option<&str>, is_system_wide: bool) -> Option<String> {
        match cgroup {
            Some(name) => self.has_several_cgroups.then(|| format!("in {name}")),
            None if matches!(self.target, Target::AllCpus | Target::Cpus(_)) && !self.has_several_cgroups => None,
            None => is_system_wide.then(|| "system-wide".to_owned()),
        }
    }

    pub fn command_words(&self) -> Vec<Cow<'_, str>> {
        self.command.iter().map(|word| word.to_string_lossy()).collect()
    }
}

impl<'a> Counts<'a> {
    /// There is at least one run. If all are warm-ups, the last is all there is to report.
    /// `obstacle` says what kept the others from being made.
    pub fn new(
        subject: &'a Subject<'a>,
        mut runs: Vec<Run>,
        status: u8,
        is_interrupted: bool,
        obstacle: Option<String>,
    ) -> Self {
        runs.last_mut().into_iter().for_each(|last| last.is_warmup = false);
        let statuses: Vec<_> = runs.iter().filter(|run| !run.is_warmup).map(|run| run.status).collect();
        let usual = usual_status(&statuses);
        runs.iter_mut().for_each(|run| run.is_in_mean = !run.is_warmup && run.status == usual);
        let measured: Vec<_> = runs.iter().filter(|run| run.is_in_mean).map(|run| &run.measurement).collect();
        let mean_of_part = |part: &Block| {
            let in_each_run = measured.iter().filter_map(|run| run.parts.iter().find(|own| own.place == part.place));
            Block::mean(part.place, in_each_run)
        };
        // CPUs may come and go between the runs.
        let widest = measured.iter().rev().max_by_key(|run| run.parts.len()).unwrap_or(&measured[0]);
        let mut mean = Measurement {
            whole: Block::mean(Place::Whole, measured.iter().map(|run| &run.whole)),
            parts: widest.parts.iter().map(mean_of_part).collect(),

            cpus_by_event: widest.cpus_by_event.clone(),
        };
        let worst_spread =
            measured.iter().filter_map(|run| PassReport::of(&run.whole.readings)?.spread).reduce(f64::max);
        let passes = PassReport::of(&mean.whole.readings).map(|passes| PassReport { spread: worst_spread, ..passes });
        let mut notes = Vec::from_iter(obstacle);
        if let failures @ 1.. = statuses.len() - measured.len() {
            notes.push(format!(
                "the command failed or was killed in {failures} of the {} runs, which the mean leaves out",
                statuses.len()
            ));
        } else if usual != 0 && measured.len() > 1 {
            notes.push(format!("the command failed or was killed in all {} runs", measured.len()));
        }
        if let Some(spread) =
            passes.as_ref().and_then(|passes| passes.spread).filter(|&spread| spread > MOST_PASS_SPREAD)
        {
            notes.push(format!(
                "the passes differ by {:.1}% in instructions, so the command does not do the same work each time, and counts from different passes do not compare",
                100.0 * spread
            ));
        }
        mean.parts.iter_mut().chain([&mut mean.whole]).for_each(|block| block.cautions.clone_from(&notes));
        if subject.could_be_exact && mean.whole.readings.iter().any(Reading::is_multiplexed) {
            notes.push(
                "some events were multiplexed; --exact runs the command as often as it takes to count each throughout"
                    .to_owned(),
            );
        }
        Self { subject, runs, mean, status, is_interrupted, passes, next: None, notes }
    }

    /// How many runs are in the mean.
    pub fn measured_runs(&self) -> usize {
        self.runs.iter().filter(|run| run.is_in_mean).count()
    }

    /// Every run with its name: `warm-up 1`, `warm-up 2`, `1`, `2` and so on.
    pub fn named_runs(&self) -> impl Iterator<Item = (String, &Run)> {
        let warmups = self.runs.iter().filter(|run| run.is_warmup).count();
        let name = move |number: usize, run: &Run| {
            if run.is_warmup { format!("warm-up {number}") } else { (number - warmups).to_string() }
        };
        (1..).zip(&self.runs).map(move |(number, run)| (name(number, run), run))
    }
}

/// The exit status of the runs that did the work: 0 if any has it, and otherwise the first of the commonest.
pub fn usual_status(statuses: &[u8]) -> u8 {
    let mut times = [0_usize; 256];
    statuses.iter().for_each(|&status| times[usize::from(status)] += 1);
    statuses.iter().copied().rev().max_by_key(|&status| (status == 0, times[usize::from(status)])).unwrap_or(0)
}

impl Run {
    pub fn new(is_warmup: bool, status: u8, measurement: Measurement) -> Self {
        Self { is_warmup, is_in_mean: false, status, measurement }
    }
}

impl PassReport {
    fn of(readings: &Readings) -> Option<Self> {
        let instructions = Some(readings.instructions_by_pass()).filter(|each| !each.is_empty())?;
        let counted: Vec<_> = instructions.iter().flatten().map(|&count| count as f64).collect();
        let [fewest, most] = [f64::min, f64::max].map(|extreme| counted.iter().copied().reduce(extreme));
        let spread =
            fewest.zip(most).map(|(fewest, most)| (most - fewest) / fewest.max(1.0)).filter(|_| counted.len() > 1);
        Some(Self { count: instructions.len(), instructions, spread })
    }
}

impl Taken {
    pub fn mark_failed(&mut self) {
        self.parts.iter_mut().map(|(_, part)| part).chain([&mut self.whole]).for_each(Readings::mark_failed);
    }
}

impl Measurement {
    /// There is at least one.
    pub fn of_passes(passes: &[Taken]) -> Self {
        let block = |place, each: Vec<Readings>| Block::new(place, Readings::of_passes(&each));
        let part = |&(place, _): &(Place, _)| {
            let own = passes.iter().map_while(|pass| pass.parts.iter().find(|(own, _)| *own == place));
            block(place, own.map(|(_, readings)| readings.clone()).collect())
        };
        let cpus_of = |event: usize| passes.iter().flat_map(|pass| &pass.cpus_by_event[event]).copied().collect();
        Self {
            whole: block(Place::Whole, passes.iter().map(|pass| pass.whole.clone()).collect()),
            parts: passes[0].parts.iter().map(part).collect(),
            cpus_by_event: (0..passes[0].whole.len()).map(cpus_of).collect(),
        }
    }

    /// A part's events, without those that are counted only elsewhere.
    pub fn lines_of<'a>(&self, block: &'a Block) -> Vec<Line<'a>> {
        let is_here = |position| !self.is_elsewhere(block, position);
        block.lines().enumerate().filter(|(position, _)| is_here(*position)).map(|(_, line)| line).collect()
    }

    /// Blocks whose lines have each count exactly once: the parts, and the whole for what no part has.
    pub fn without_overlap(&self) -> Vec<(&Block, Vec<Line<'_>>)> {
        let mut blocks: Vec<_> = self.parts.iter().map(|part| (part, self.lines_of(part))).collect();
        let is_in_no_part = |position| self.parts.iter().all(|part| self.is_elsewhere(part, position));
        let rest = self.whole.lines().enumerate().filter(|(position, _)| is_in_no_part(*position));
        let rest: Vec<_> = rest.map(|(_, line)| line).collect();
        if blocks.is_empty() || !rest.is_empty() {
            blocks.push((&self.whole, rest));
        }
        blocks
    }

    /// A part's metrics, without those that have an event that is counted only elsewhere.
    pub fn metrics_of<'a>(&self, block: &'a Block) -> Vec<&'a MetricValue> {
        let is_here = |(own, whole): &(&MetricValue, &MetricValue)| own.missing.is_none() || whole.missing.is_some();
        block.metrics.iter().zip(&self.whole.metrics).filter(is_here).map(|(own, _)| own).collect()
    }

    /// The metrics of the parts, and those of the whole that have a value in no part.
    pub fn metrics_without_overlap(&self) -> Vec<(&Block, &MetricValue)> {
        let of_parts =
            self.parts.iter().flat_map(|part| self.metrics_of(part).into_iter().map(move |metric| (part, metric)));
        let is_in_no_part = |position: usize| self.parts.iter().all(|part| part.metrics[position].value.is_none());
        let rest = self.whole.metrics.iter().enumerate().filter(|(position, _)| is_in_no_part(*position));
        of_parts.chain(rest.map(|(_, metric)| (&self.whole, metric))).collect()
    }

    fn is_elsewhere(&self, block: &Block, position: usize) -> bool {
        block.readings[position].missing.is_some() && self.whole.readings[position].missing.is_none()
    }
}

impl Block {
    fn new(place: Place, readings: Readings) -> Self {
        Self {
            place,
            summaries: Vec::new(),
            cautions: Vec::new(),
            ratios: readings.ratios(),
            metrics: readings.metrics(),
            readings,
        }
    }

    fn mean<'a>(place: Place, blocks: impl Iterator<Item = &'a Self>) -> Self {
        let mut runs = Runs::new();
        blocks.for_each(|block| runs.push(&block.readings));
        Self {
            place,
            cautions: Vec::new(),
            readings: runs.mean(),
            summaries: runs.summary(),
            ratios: runs.ratios(),
            metrics: runs.metrics(),
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.readings.iter().enumerate().map(|(position, reading)| {
            let summary = self.summaries.get(position);
            let mut count = Count::with_value(reading, summary.map_or(reading.value(), |summary| summary.mean));
            count.notes.extend_from_slice(&self.cautions);
            Line { position, count, summary }
        })
    }

    /// The elapsed time.
    pub fn seconds(&self) -> f64 {
        self.readings.elapsed().as_secs_f64()
    }

    /// On a hybrid CPU, how much of the target's time was on the metric's core type, if the other types have it too.
    pub fn share_of_time(&self, metric: &MetricValue) -> Option<f64> {
        // Whole CPUs are watched for as long whether they are busy or idle.
        metric.pmu.as_ref().filter(|_| !metric.system_wide)?;
        let on_each_kind = self
            .metrics
            .iter()
            .filter(|other| (&other.full_name, &other.cgroup) == (&metric.full_name, &metric.cgroup));
        let total: f64 = on_each_kind
            .map(|other| other.missing.is_none().then_some(other.time_enabled.as_secs_f64()))
            .sum::<Option<_>>()?;
        (total > 0.0).then(|| metric.time_enabled.as_secs_f64() / total)
    }

    pub fn ratios_of(&self, line: &Line<'_>) -> impl Iterator<Item = &Ratio> {
        self.ratios.iter().filter(|ratio| ratio.readings[0] == line.position)
    }
}

impl Place {
    /// perf's word for it, such as `CPU3` or `S0`.
    pub fn label(self) -> String {
        match self {
            Self::Whole => "all".to_owned(),
            Self::Cpu(number) => format!("CPU{number}"),
            Self::Core(CoreId { socket, die, core, .. }) => format!("S{socket}-D{die}-C{core}"),
            Self::Socket(number) => format!("S{number}"),
        }
    }
}

impl<'a> Line<'a> {
    /// What the user called it: a `name=` term's label, or else the name as written.
    pub fn label(&self) -> &'a str {
        if self.reading.input.contains("name=") { &self.reading.name } else { &self.reading.input }
    }

    /// The standard deviation of the runs, as a percentage of their mean.
    pub fn spread(&self) -> Option<f64> {
        let (std_dev, mean) = (self.summary?.std_dev?, self.value?);
        Some(if mean == 0.0 { 0.0 } else { 100.0 * std_dev / mean.abs() })
    }

    /// The share of the target in which it was counted, for formats that do not say on which CPUs it counts. An event
    /// that is named with its core type, for whole CPUs, has all that was asked for.
    pub fn share_counted(&self) -> f64 {
        let Reading { system_wide, input, .. } = self.reading;
        let is_as_asked = *system_wide && self.reading.pmus().iter().all(|pmu| input.contains(pmu));
        self.running * self.share_of_target.filter(|_| !is_as_asked).unwrap_or(1.0)
    }

    /// Whether it is `task-clock` or `cpu-clock`.
    pub fn is_clock(&self) -> bool {
        self.reading.unit.as_deref() == Some("msec")
    }

    /// For a time, how many CPUs it kept busy.
    pub fn busy_cpus(&self) -> Option<f64> {
        match self.reading.name.as_str() {
            "user_time" | "system_time" => Some(self.rate? / 1e9),
            _ => Some(self.rate.filter(|_| self.is_clock())? / 1e3),
        }
    }
}

/// A number of things a second, with a prefix that keeps it below 1,000: 12,500 gives `(12.5, "K")`.
pub fn with_prefix(rate: f64) -> (f64, &'static str) {
    let prefixes = [(1e9, "G"), (1e6, "M"), (1e3, "K")];
    prefixes.into_iter().find(|(step, _)| rate >= *step).map_or((rate, ""), |(step, prefix)| (rate / step, prefix))
}
