//! The metrics in the text of `lspmu count`.

use std::io;

use lspmu::Reading;
use lspmu::report::{MetricValue, Standing};
use owo_colors::Style;

use super::metrics::title;
use super::verdict::{cause_in_words, telling_cause, why_not};
use super::words::{gather, with_commas, write_notes};
use crate::render::counts::{Block, Subject};
use crate::render::styled::{Text, style};
use crate::render::terminal::Out;

/// How each top-down share is drawn. The shades tell them apart where there is no colour.
const SHARES: [(&str, &str, Style); 4] = [
    ("retiring", "█", style::GOOD),
    ("bad-speculation", "▓", style::BAD),
    ("frontend-bound", "▒", style::WARY),
    ("backend-bound", "░", style::CODE),
];
const ADVICE_ON_OTHER_THREAD: &str =
    "Many slots are in none of the shares, as when the core's other thread is busy: see `-M smt-contention`.";
const WIDEST_BAR: usize = 60;
/// A core type that had less of the target's time than this gets no bar and no advice.
pub const LEAST_SHARE_OF_TIME: f64 = 0.05;

/// The figure, its unit, its name and remarks.
pub fn cells(metric: &MetricValue, block: &Block, subject: &Subject, is_user_only_said: bool) -> [Text; 4] {
    let remarks = [scope_remarks(metric, block, subject), cautions(metric, is_user_only_said)].concat();
    let unit = metric.unit.as_deref().unwrap_or_default();
    [figure(metric), unit.into(), title(&metric.full_name, metric.pmu.as_deref()), remarks.join(", ").into()]
}

pub fn figure(metric: &MetricValue) -> Text {
    match metric.value {
        Some(value) => Text::styled(with_commas(value, decimals(value)), style::STRONG),
        None => Text::styled("no value", style::WARY),
    }
}

/// What a value is for, where that is not all of the target.
pub fn scope_remarks(metric: &MetricValue, block: &Block, subject: &Subject) -> Vec<String> {
    let mut remarks = Vec::from_iter(subject.remark_on_scope(metric.cgroup.as_deref(), metric.system_wide));
    if let Some(share) = block
        .share_of_time(metric)
        .filter(|&share| metric.value.is_some() && Standing::of_share(share) != Standing::Exact)
    {
        remarks.push(format!("for {:.1}% of the time", 100.0 * share));
    }
    remarks
}

/// What a reader must know to trust a value.
pub fn cautions(metric: &MetricValue, is_user_only_said: bool) -> Vec<String> {
    let mut remarks = Vec::new();
    if let (Some(std_dev), Some(mean)) = (metric.std_dev, metric.value.filter(|mean| *mean != 0.0)) {
        remarks.push(format!("+/- {:.2}%", 100.0 * std_dev / mean.abs()));
    }
    if let Some(verdict) = &metric.missing {
        let cause = telling_cause(verdict).map(|cause| format!(": {cause}")).unwrap_or_default();
        remarks.push(format!("{}{cause}", verdict.status));
    }
    let cautions = [
        (metric.over_threshold == Some(true), metric.crossed_bound.as_deref().unwrap_or("worth a look")),
        (metric.user_only && !is_user_only_said, "user mode only"),
    ];
    remarks.extend(
        cautions.iter().filter(|(holds, _)| *holds && metric.value.is_some()).map(|(_, words)| (*words).into()),
    );
    if let Some(running) = metric.running.filter(|&running| Standing::of_share(running) == Standing::Estimate) {
        remarks.push(format!("an estimate: ran {:.0}%", (100.0 * running).floor()));
    }
    remarks
}

/// Enough for three digits that are not zero.
fn decimals(value: f64) -> usize {
    // A logarithm would be the only use of the maths library, which every command would then have to load.
    let powers = [1e2, 1e1, 1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6];
    powers.into_iter().filter(|&power| value != 0.0 && value.abs() < power).count()
}

/// For each core type that has all the top-down shares: a bar if this is a terminal, and what to look at next.
pub fn write_top_down(out: &mut Out, block: &Block, subject: &Subject) -> io::Result<()> {
    let metrics = &block.metrics;
    let matters = |metric: &&MetricValue| block.share_of_time(metric).is_none_or(|share| share >= LEAST_SHARE_OF_TIME);
    for retiring in metrics.iter().filter(|metric| metric.full_name == SHARES[0].0).filter(matters) {
        let on_same_core = |name| {
            metrics.iter().find(|metric| {
                metric.full_name == name && (&metric.pmu, &metric.cgroup) == (&retiring.pmu, &retiring.cgroup)
            })
        };
        let with_value =
            |(name, ..): &(&'static str, _, _)| on_same_core(*name).and_then(|share| Some((share, share.value?)));
        let Some(shares) = SHARES.iter().map(with_value).collect::<Option<Vec<_>>>() else { continue };
        if let Some(width) = out.width {
            write_bar(out, &shares, width.saturating_sub(2).min(WIDEST_BAR))?;
        }
        let troubles = shares[1..].iter().filter(|(share, _)| share.over_threshold == Some(true));
        let unaccounted = 100.0 - shares.iter().map(|(_, percent)| percent).sum::<f64>();
        let advice = match troubles.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((worst, _)) => worst.advice.as_deref(),
            None if unaccounted > shares[0].1 => Some(ADVICE_ON_OTHER_THREAD),
            None => retiring.advice.as_deref(),
        };
        let on_core = retiring.pmu.as_ref().map(|pmu| format!(", on {pmu}"));
        let in_cgroup = subject.remark_on_scope(retiring.cgroup.as_deref(), false).map(|remark| format!(", {remark}"));
        let head = format!("Next{}{}: ", on_core.unwrap_or_default(), in_cgroup.unwrap_or_default());
        out.hanging(&Text::styled(head, style::STRONG), &Text::from(advice.unwrap_or_default()))?;
        out.blank()?;
    }
    Ok(())
}

/// What the shares leave of the whole, as another thread's slots on AMD, is dotted.
fn write_bar(out: &mut Out, shares: &[(&MetricValue, f64)], width: usize) -> io::Result<()> {
    let whole = shares.iter().map(|(_, percent)| percent).sum::<f64>().max(100.0);
    let (mut bar, mut legend, mut percent_so_far, mut drawn) = (Text::new(), Text::new(), 0.0, 0);
    for ((name, shade, colour), (_, percent)) in SHARES.iter().zip(shares) {
        percent_so_far += percent;
        let end = ((percent_so_far / whole * width as f64).round() as usize).clamp(drawn, width);
        bar.push(shade.repeat(end - drawn), *colour);
        drawn = end;
        legend.push(shade, *colour);
        legend.push(format!(" {name}  "), style::PLAIN);
    }
    bar.push("·".repeat(width - drawn), style::FAINT);
    out.line(&bar)?;
    out.paragraph(&legend.part(0..legend.len() - 2))
}

/// Says why metrics have no value, and how any differs from its description. `readings` are those that are shown.
pub fn explain(out: &mut Out, metrics: &[&MetricValue], readings: &[&Reading]) -> io::Result<()> {
    let titles: Vec<_> = metrics.iter().map(|metric| title(&metric.full_name, metric.pmu.as_deref())).collect();
    let titled = || titles.iter().map(Text::as_str).zip(metrics.iter().copied());
    let missing = titled().filter_map(|(title, metric)| Some((title, metric.missing.as_ref()?)));
    for (names, verdict) in gather(missing, cause_in_words) {
        out.blank()?;
        out.paragraph(&Text::styled(names.join(", "), style::STRONG).and(" cannot be computed", style::PLAIN))?;
        // The event to blame is given only if it is the same for all.
        let mut verdict = verdict.clone();
        let blamed = |metric: &MetricValue| metric.missing.as_ref()?.reason.as_ref()?.event.clone();
        let mut events = titled().filter(|(title, _)| names.contains(title)).map(|(_, metric)| blamed(metric));
        if let Some(reason) = &mut verdict.reason
            && events.any(|event| event != reason.event)
        {
            (reason.event, reason.message) =
                (None, format!("each needs an event that cannot be counted: {}", reason.message));
        }
        why_not(out, &verdict)?;
    }
    // The events' notes are given with the events.
    let is_its_own =
        |note: &&String| !readings.iter().flat_map(|reading| &reading.notes).any(|other| note.ends_with(other));
    let notes = |metric: &MetricValue| {
        let reason =
            metric.reason.iter().filter(|_| metric.missing.is_none()).map(|why| format!("no value, since {why}"));
        reason.chain(metric.notes.iter().filter(is_its_own).cloned()).collect()
    };
    write_notes(out, titled().map(|(title, metric)| (title, notes(metric))))
}
