//! The text of `lspmu count`.

use std::io;

use lspmu::Target;
use lspmu::report::{Absence, MetricValue, Ratio, RatioKind, Standing};

use super::metrics::title;
use super::verdict::{telling_cause, why_not};
use super::words::{count_of, cpus_in_words, gather, with_commas, write_notes};
use super::{metric_values, tree};
use crate::render::counts::{
    Block, Counts, Interval, Line, MOST_PASS_SPREAD, Measurement, Place, Subject, with_prefix,
};
use crate::render::styled::{Text, style};
use crate::render::terminal::Out;

/// Each interval is a table of its own. Their figures line up if they are no wider than this.
const INTERVAL_FIGURE_WIDTH: usize = 15;
/// What a report that goes to a file or a pipe should fit.
const USUAL_WIDTH: usize = 80;

pub fn write(out: &mut Out, counts: &Counts) -> io::Result<()> {
    let ending = match (counts.measured_runs(), counts.is_interrupted) {
        (1, false) => String::new(),
        (1, true) => ", interrupted".to_owned(),
        (runs, false) => format!(", mean of {runs} runs"),
        (runs, true) => format!(", mean of the {} before it was interrupted", count_of(runs, "run")),
    };
    let in_passes = counts.passes.as_ref().filter(|passes| passes.count > 1);
    let passes = in_passes.map(|passes| format!(", in {} passes", passes.count)).unwrap_or_default();
    let (mean, subject) = (&counts.mean, counts.subject);
    let is_user_only = is_all_for_user_mode(&mean.whole);
    let modes = match (is_user_only, mean.whole.lines().any(|line| line.is_clock())) {
        (true, true) => ", user mode only but for the clock",
        (true, false) => ", user mode only",
        (false, _) => "",
    };
    write_heading(out, subject, &(passes + &ending + modes))?;
    if counts.runs.len() > 1 {
        write_each_run(out, counts)?;
    }
    tree::write(out, &mean.whole, subject, is_user_only)?;
    let is_in_tree =
        |block: &Block, metric: &MetricValue| subject.has_tree && metric.level.is_some() && block.place == Place::Whole;
    let blocks = || mean.parts.iter().chain([&mean.whole]);
    let metrics = blocks().flat_map(|block| mean.metrics_of(block).into_iter().map(move |metric| (block, metric)));
    let rows =
        rows_of_metrics(subject, mean, metrics.filter(|(block, metric)| !is_in_tree(block, metric)), is_user_only);
    if !rows.is_empty() {
        out.table(&rows, &[figure_column(mean)])?;
        out.blank()?;
    }
    if !subject.has_tree {
        metric_values::write_top_down(out, &mean.whole, subject)?;
    }

    let mut rows = Vec::new();
    for block in blocks() {
        let lines: Vec<_> = mean.lines_of(block).into_iter().filter(|line| is_shown(line, subject)).collect();
        rows.append(&mut rows_of_block(subject, mean, block, &lines, is_user_only));
        if block.place != Place::Whole && !lines.is_empty() {
            rows.push(vec![Text::new()]);
        }
    }
    let of_each = in_passes.map_or("", |_| "the mean of the passes");
    let elapsed = [format!("{:.6}", mean.whole.seconds()).into(), "s".into(), "elapsed".into(), of_each.into()];
    rows.push(place_cell(mean, &mean.whole).into_iter().chain(elapsed).collect());
    out.table(&rows, &[figure_column(mean)])?;
    explain_missing(out, &mean.whole)?;
    explain_metrics(out, &mean.whole, subject, subject.has_tree)?;
    let own_notes = |line: &Line<'_>| line.notes[..line.notes.len() - mean.whole.cautions.len()].to_vec();
    let in_cgroup = |line: Line<'_>| match line.reading.cgroup().filter(|_| counts.subject.has_several_cgroups) {
        Some(cgroup) => (format!("{} in {cgroup}", line.label()), own_notes(&line)),
        None => (line.label().to_owned(), own_notes(&line)),
    };
    let notes: Vec<_> = mean.whole.lines().filter(|line| is_shown(line, subject)).map(in_cgroup).collect();
    write_notes(out, notes.iter().map(|(label, notes)| (label.as_str(), notes.clone())))?;
    if let Some(spread) = in_passes.and_then(|passes| passes.spread).filter(|&spread| spread <= MOST_PASS_SPREAD) {
        out.blank()?;
        out.paragraph(&Text::from(format!(
            "The passes are within {:.2}% of each other in instructions.",
            100.0 * spread
        )))?;
    }
    counts.notes.iter().try_for_each(|text| {
        let label = if mean.whole.cautions.contains(text) { "warning: " } else { "note: " };
        out.blank()?;
        out.hanging(&Text::styled(label, style::WARY), &Text::from(text))
    })?;
    counts.next.as_ref().map_or(Ok(()), |next| tree::write_next(out, next.as_ref(), &mean.whole))
}

/// The events that are counted only for metrics take `-v`.
fn is_shown(line: &Line<'_>, subject: &Subject) -> bool {
    subject.is_verbose || !line.reading.for_metrics
}

/// Whether a report with metrics can say once that kernel mode is left out.
fn is_all_for_user_mode(block: &Block) -> bool {
    let is_counted =
        |line: &Line<'_>| line.reading.missing.is_none() && !line.reading.pmus().is_empty() && !line.is_clock();
    let modes: Vec<_> = block.lines().filter(is_counted).map(|line| line.reading.user_only).collect();
    modes.len() > usize::from(block.metrics.is_empty()) && !modes.contains(&false)
}

fn explain_metrics(out: &mut Out, block: &Block, subject: &Subject, has_tree: bool) -> io::Result<()> {
    let mut metrics = if has_tree { tree::shown(block, subject) } else { Vec::new() };
    metrics.extend(block.metrics.iter().filter(|metric| !has_tree || metric.level.is_none()));
    let readings: Vec<_> = block.lines().filter(|line| is_shown(line, subject)).map(|line| line.reading).collect();
    metric_values::explain(out, &metrics, &readings)
}

/// What holds for every interval is said once, before the first.
pub fn write_interval(out: &mut Out, interval: &Interval) -> io::Result<()> {
    let measurement = &interval.measurement;
    if interval.is_first {
        explain_missing(out, &measurement.whole)?;
        explain_metrics(out, &measurement.whole, interval.subject, false)?;
        let shown = measurement.whole.lines().filter(|line| is_shown(line, interval.subject));
        write_notes(out, shown.map(|line| (line.label(), line.reading.notes.clone())))?;
        write_heading(out, interval.subject, ", by the second at which each interval ended")?;
    }
    let metrics = measurement.metrics_without_overlap().into_iter().filter(|(_, metric)| metric.missing.is_none());
    let mut rows = rows_of_metrics(interval.subject, measurement, metrics, false);
    for (block, mut lines) in measurement.without_overlap() {
        lines.retain(|line| line.reading.missing.is_none() && is_shown(line, interval.subject));
        rows.append(&mut rows_of_block(interval.subject, measurement, block, &lines, false));
    }
    for row in &mut rows {
        let figure = &mut row[figure_column(measurement)];
        let mut padded = Text::new();
        padded.pad_to(INTERVAL_FIGURE_WIDTH.saturating_sub(figure.width()));
        padded.append(figure);
        *figure = padded;
        row.insert(0, Text::styled(format!("{:9.3}", interval.time.as_secs_f64()), style::FAINT));
    }
    out.table(&rows, &[1 + figure_column(measurement)])?;
    let is_unexplained =
        |metric: &&MetricValue| !interval.is_first && metric.missing.is_none() && !metric.time_enabled.is_zero();
    let lacking = measurement.whole.metrics.iter().filter(is_unexplained);
    write_notes(
        out,
        lacking.filter_map(|metric| {
            Some((metric.full_name.as_str(), vec![format!("no value, since {}", metric.reason.as_ref()?)]))
        }),
    )?;
    let partial = measurement.whole.lines().filter(|line| line.at_least.is_some());
    write_notes(out, partial.map(|line| (line.label(), Vec::from_iter(line.reading.explanation()))))
}

fn write_heading(out: &mut Out, subject: &Subject, ending: &str) -> io::Result<()> {
    out.blank()?;
    out.paragraph(&Text::styled(format!("Counts for {}{ending}", in_words(subject)), style::STRONG))?;
    out.blank()
}

/// What was counted, as in `ls -l` or `all CPUs, during sleep 1`.
fn in_words(subject: &Subject) -> String {
    let command = shlex::try_join(subject.command_words().iter().map(AsRef::as_ref)).unwrap_or_default();
    let numbered = |one: &str, several: &str, ids: &[u32]| {
        let list: Vec<_> = ids.iter().map(u32::to_string).collect();
        format!("{} {}", if ids.len() == 1 { one } else { several }, list.join(","))
    };
    let watched = match &subject.target {
        Target::Processes(ids) => numbered("process", "processes", ids),
        Target::Threads(ids) => numbered("thread", "threads", ids),
        Target::Cgroup { path, cpus: None } => format!("cgroup {}", path.display()),
        Target::Cgroup { path, cpus: Some(cpus) } => format!("cgroup {} on {}", path.display(), cpus_in_words(cpus)),
        Target::Cpus(cpus) if subject.has_several_cgroups => format!("cgroups on {}", cpus_in_words(cpus)),
        _ if subject.has_several_cgroups => "cgroups".to_owned(),
        Target::Cpus(cpus) => cpus_in_words(cpus),
        Target::AllCpus => "all CPUs".to_owned(),
        _ => return command,
    };
    if subject.command.is_empty() { watched } else { format!("{watched}, during {command}") }
}

/// A table with a row for each run, and a column for each metric and event. One that is too wide goes on below.
fn write_each_run(out: &mut Out, counts: &Counts) -> io::Result<()> {
    let (mean, runs) = (&counts.mean.whole, || counts.runs.iter().map(|run| &run.measurement.whole));
    let column = |name: &str, unit: Option<&String>, cells: Vec<Text>| {
        let heading = unit.map_or(name.to_owned(), |unit| format!("{name} ({unit})"));
        [vec![Text::styled(heading, style::FAINT)], cells].concat()
    };
    let mut columns = Vec::new();
    for (position, metric) in mean.metrics.iter().enumerate() {
        if metric.value.is_some() && !(counts.subject.has_tree && metric.parent.is_some()) {
            let cells = runs().map(|run| metric_values::figure(&run.metrics[position])).collect();
            columns.push(column(title(&metric.full_name, metric.pmu.as_deref()).as_str(), metric.unit.as_ref(), cells));
        }
    }
    for line in mean.lines().filter(|line| line.reading.missing.is_none() && is_shown(line, counts.subject)) {
        let cells = runs().filter_map(|run| run.lines().nth(line.position)).map(|own| figure(&own)).collect();
        columns.push(column(line.label(), line.reading.unit.as_ref(), cells));
    }
    columns.push(column("elapsed (s)", None, runs().map(|run| format!("{:.6}", run.seconds()).into()).collect()));

    let names = column("run", None, counts.named_runs().map(|(name, _)| name.into()).collect());
    let width_of = |column: &Vec<Text>| column.iter().map(Text::width).max().unwrap_or(0);
    let mut waiting = columns.iter().peekable();
    while let Some(first) = waiting.next() {
        let mut table = vec![&names, first];
        let room = |table: &[&Vec<Text>]| {
            out.width.unwrap_or(USUAL_WIDTH).saturating_sub(table.iter().map(|column| width_of(column) + 2).sum())
        };
        while let Some(next) = waiting.next_if(|next| width_of(next) <= room(&table)) {
            table.push(next);
        }
        let mut rows: Vec<Vec<_>> =
            (0..names.len()).map(|row| table.iter().map(|column| column[row].clone()).collect()).collect();
        for (row, run) in
            rows[1..].iter_mut().zip(&counts.runs).filter(|(_, run)| run.status != 0 && waiting.len() == 0)
        {
            let fate = if run.is_in_mean || run.is_warmup { "" } else { ", left out" };
            row.push(Text::styled(format!("exit status {}{fate}", run.status), style::WARY));
        }
        out.table(&rows, &(1..table.len()).collect::<Vec<_>>())?;
        out.blank()?;
    }
    Ok(())
}

/// Each row has the CPU or the socket if there are parts, then the figure, its unit, its name and remarks.
fn rows_of_block(
    subject: &Subject,
    measurement: &Measurement,
    block: &Block,
    lines: &[Line<'_>],
    is_user_only_said: bool,
) -> Vec<Vec<Text>> {
    let row = |line: &Line<'_>| {
        let mut remarks = Vec::from_iter(rate(line).filter(|_| !line.reading.for_metrics));
        remarks.extend(block.ratios_of(line).map(describe_ratio));
        remarks.append(&mut cautions(line, subject, is_user_only_said));
        let unit = line.reading.unit.as_deref().unwrap_or_default();
        let cells = [figure(line), unit.into(), Text::styled(line.label(), style::CODE), remarks.join(", ").into()];
        place_cell(measurement, block).into_iter().chain(cells).collect()
    };
    lines.iter().map(row).collect()
}

fn rows_of_metrics<'a>(
    subject: &Subject,
    measurement: &Measurement,
    metrics: impl Iterator<Item = (&'a Block, &'a MetricValue)>,
    is_user_only_said: bool,
) -> Vec<Vec<Text>> {
    let row = |(block, metric): (&Block, _)| {
        let cells = metric_values::cells(metric, block, subject, is_user_only_said);
        place_cell(measurement, block).into_iter().chain(cells).collect()
    };
    // Within a block, each core type has its metrics together.
    let mut metrics: Vec<_> = metrics.collect();
    for of_block in metrics.chunk_by_mut(|(a, _), (b, _)| a.place == b.place) {
        of_block.sort_by_cached_key(|(block, metric)| {
            block.metrics.iter().position(|first| (&first.pmu, &first.cgroup) == (&metric.pmu, &metric.cgroup))
        });
    }
    metrics.into_iter().map(row).collect()
}

fn place_cell(measurement: &Measurement, block: &Block) -> Option<Text> {
    (!measurement.parts.is_empty()).then(|| block.place.label().into())
}

fn figure_column(measurement: &Measurement) -> usize {
    usize::from(!measurement.parts.is_empty())
}

/// For each second in which it was counted.
fn rate(line: &Line<'_>) -> Option<String> {
    if let Some(cpus) = line.busy_cpus() {
        return Some(format!("{cpus:.2} CPUs busy"));
    }
    let rate = line.rate.filter(|_| line.reading.name != "duration_time")?;
    let (short, prefix) = with_prefix(rate);
    Some(match line.reading.unit.as_deref() {
        None => format!("{short:.2} {prefix}/sec"),
        Some("bytes") => format!("{short:.2} {prefix}B/sec"),
        Some("Joules") => format!("{rate:.2} W"),
        Some(unit) => format!("{rate:.2} {unit}/sec"),
    })
}

/// What a reader must know to trust a figure.
fn cautions(line: &Line<'_>, subject: &Subject, is_user_only_said: bool) -> Vec<String> {
    let reading = line.reading;
    let mut remarks = Vec::from_iter(line.spread().map(|percent| format!("+/- {percent:.2}%")));
    remarks.extend(subject.remark_on_scope(reading.cgroup(), reading.system_wide));
    if let Some(verdict) = &reading.missing {
        let cause = telling_cause(verdict).map(|cause| format!(": {cause}")).unwrap_or_default();
        remarks.push(format!("{}{cause}", verdict.status));
    }
    if let Some(cpus) = reading.only_on() {
        let share = line.share_of_target.filter(|_| !reading.system_wide && line.value.is_some());
        let share = share.map(|share| format!(" ({:.0}% of the time)", 100.0 * share)).unwrap_or_default();
        remarks.push(format!("only on {}{share}", cpus_in_words(cpus)));
    }
    if reading.user_only && !is_user_only_said {
        remarks.push("user mode only".to_owned());
    }
    match (line.estimate, reading.is_multiplexed()) {
        (true, true) => remarks.push(format!("ran {:.0}%, scaled up", (100.0 * reading.running()).floor())),
        (true, false) => remarks.push("an estimate".to_owned()),
        (false, _) => {}
    }
    remarks
}

/// Says why events were not counted. Those with the same reason share one explanation.
fn explain_missing(out: &mut Out, block: &Block) -> io::Result<()> {
    // A metric says for itself which event it lacks.
    let asked_for = block.lines().filter(|line| !line.reading.for_metrics);
    let missing = asked_for.filter_map(|line| Some((line.label(), line.reading.missing.as_ref()?)));
    for (labels, verdict) in gather(missing, |verdict| &verdict.reason) {
        let ending = if labels.len() == 1 { " was not counted" } else { " were not counted" };
        out.blank()?;
        out.paragraph(&Text::styled(labels.join(", "), style::STRONG).and(ending, style::PLAIN))?;
        why_not(out, verdict)?;
    }
    Ok(())
}

fn figure(line: &Line<'_>) -> Text {
    let reading = line.reading;
    let Some(value) = line.value.or(line.at_least) else {
        let never_ran = matches!(reading.standing(), Standing::Absent(Absence::NoCounter | Absence::Elsewhere));
        return Text::styled(if never_ran { "never ran" } else { "not counted" }, style::WARY);
    };
    let decimals = if reading.scale.is_some() { 3 } else { usize::from(value.fract() != 0.0) };
    Text::styled(line.at_least.map_or("", |_| "at least "), style::WARY)
        .and(with_commas(value, decimals), style::STRONG)
}

fn describe_ratio(ratio: &Ratio) -> String {
    let about = if Standing::of_share(ratio.running) == Standing::Estimate { "about " } else { "" };
    match ratio.kind {
        RatioKind::InstructionsPerCycle => format!("{about}{:.2} per cycle", ratio.value),
        RatioKind::MissRate => format!("{about}{:.2}% of {}", 100.0 * ratio.value, ratio.denominator),
        _ => format!("{about}{:.2} per 1,000 instructions", ratio.value),
    }
}
