//! What `lspmu count` prints: a table, JSON or CSV.

use std::io;
use std::time::Duration;

use lspmu::{Catalog, Ratio, RatioKind, Reading, Runs, Summary};
use serde_json::{Value, json};

use crate::args::Count;
use crate::json::Object;
use crate::out::{Out, Text, escape, style};
use crate::show;

pub struct Report<'a> {
    pub args: &'a Count,
    /// At least one is not a warm-up.
    pub runs: Runs,
    pub elapsed: Vec<Duration>,
    pub status: u8,
}

impl Report<'_> {
    pub fn text(&self, out: &mut Out) -> io::Result<()> {
        let (overall, ratios) = (self.overall(), self.runs.ratios());
        let measured = self.runs.all().iter().filter(|run| !run.is_warmup).count();
        let mean = if measured > 1 { format!(", mean of {measured} runs") } else { String::new() };
        out.blank()?;
        out.paragraph(&Text::styled(format!("Counts for {}{mean}", self.subject()), style::STRONG))?;
        out.blank()?;
        if self.runs.all().len() > 1 {
            self.each_run(out)?;
            out.blank()?;
        }
        let row = |(reading, summary): &(Reading, Summary)| {
            let spread = summary.std_dev.zip(summary.mean).map(|(std_dev, mean)| {
                format!("+/- {:.2}%", if mean == 0.0 { 0.0 } else { 100.0 * std_dev / mean.abs() })
            });
            let own_ratios = ratios.iter().filter(|ratio| ratio.numerator == reading.input).map(describe_ratio);
            let remarks = [
                reading.missing.as_ref().and_then(|verdict| Some(format!("{}: {}", verdict.status, verdict.cause()?))),
                reading.user_only.then(|| "user mode only".to_owned()),
                (reading.system_wide && !self.watches_cpus()).then(|| "system-wide".to_owned()),
                (reading.count.is_some() && reading.time_running < reading.time_enabled)
                    .then(|| "scaled up".to_owned()),
            ];
            vec![
                figure(reading, summary.mean),
                reading.unit.as_deref().unwrap_or_default().into(),
                Text::styled(label(reading), style::CODE),
                Text::styled(
                    reading
                        .count
                        .map(|_| format!("ran {:.0}%", (100.0 * reading.running()).floor()))
                        .unwrap_or_default(),
                    style::FAINT,
                ),
                spread
                    .into_iter()
                    .chain(remarks.into_iter().flatten())
                    .chain(own_ratios)
                    .collect::<Vec<_>>()
                    .join(", ")
                    .into(),
            ]
        };
        let mut rows: Vec<_> = overall.iter().map(row).collect();
        rows.push(vec![format!("{:.6}", self.mean_elapsed()).into(), "s".into(), "elapsed".into()]);
        out.table(&rows, &[0, 3])?;

        let missing: Vec<_> =
            overall.iter().filter_map(|(reading, _)| Some((reading, reading.missing.as_ref()?))).collect();
        for same in missing.chunk_by(|(_, a), (_, b)| a.reason == b.reason) {
            let labels: Vec<_> = same.iter().map(|(reading, _)| label(reading)).collect();
            let ending = if same.len() == 1 { " was not counted" } else { " were not counted" };
            out.blank()?;
            out.paragraph(&Text::styled(labels.join(", "), style::STRONG).and(ending, style::PLAIN))?;
            show::why_not(out, same[0].1)?;
        }
        Ok(())
    }

    fn each_run(&self, out: &mut Out) -> io::Result<()> {
        let counted = |run: &lspmu::Run| {
            run.readings.iter().filter(|reading| reading.missing.is_none()).cloned().collect::<Vec<_>>()
        };
        let names = counted(&self.runs.all()[0]).into_iter().map(|reading| match &reading.unit {
            Some(unit) => format!("{} ({unit})", label(&reading)),
            None => label(&reading).to_owned(),
        });
        let heading = ["run".to_owned()].into_iter().chain(names).chain(["elapsed (s)".to_owned()]);
        let mut rows = vec![heading.map(|name| Text::styled(name, style::FAINT)).collect::<Vec<_>>()];
        for ((name, run), elapsed) in self.named_runs().zip(&self.elapsed) {
            let figures = counted(run).into_iter().map(|reading| figure(&reading, reading.value()));
            rows.push(
                [name.into()]
                    .into_iter()
                    .chain(figures)
                    .chain([format!("{:.6}", elapsed.as_secs_f64()).into()])
                    .collect(),
            );
        }
        out.table(&rows, &(1..rows[0].len()).collect::<Vec<_>>())
    }

    pub fn json(&self, out: &mut Out, catalog: &Catalog) -> io::Result<()> {
        let counts = self.overall().into_iter().map(|(reading, summary)| {
            let mut count = count_json(&reading, summary.mean);
            (count["std_dev"], count["min"], count["max"]) =
                (json!(summary.std_dev), number(summary.min), number(summary.max));
            count
        });
        let runs = self.runs.all().iter().zip(&self.elapsed).map(|(run, elapsed)| {
            let counts: Vec<_> = run.readings.iter().map(|reading| count_json(reading, reading.value())).collect();
            json!({"warmup": run.is_warmup, "elapsed": elapsed.as_secs_f64(), "counts": counts, "ratios": run.readings.ratios()})
        });
        let command: Vec<_> = self.args.command.iter().map(|word| word.to_string_lossy()).collect();
        let object = Object::begin(out)?
            .member("command", &command)?
            .member("exit_status", &self.status)?
            .member("elapsed", &self.mean_elapsed())?;
        object.list("counts", counts)?.member("ratios", &self.runs.ratios())?.list("runs", runs)?.end_about(catalog)
    }

    pub fn csv(&self, out: &mut Out) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(out.raw());
        csv.write_record([
            "run",
            "input",
            "name",
            "raw",
            "value",
            "unit",
            "running",
            "std_dev",
            "user_only",
            "system_wide",
            "missing",
        ])?;
        let mut row = |run: &str, reading: &Reading, value: Option<f64>, std_dev: Option<f64>| {
            let optional = |number: Option<f64>| number.map(|number| number.to_string()).unwrap_or_default();
            csv.write_record([
                run,
                &spreadsheet_text(&reading.input),
                &spreadsheet_text(&reading.name),
                &reading.count.map(|_| reading.raw.to_string()).unwrap_or_default(),
                &optional(value),
                &spreadsheet_text(reading.unit.as_deref().unwrap_or_default()),
                &reading.running().to_string(),
                &optional(std_dev),
                &reading.user_only.to_string(),
                &reading.system_wide.to_string(),
                &reading
                    .missing
                    .as_ref()
                    .and_then(lspmu::Verdict::cause)
                    .map(|cause| cause.to_string())
                    .unwrap_or_default(),
            ])
        };
        for (name, run) in self.named_runs() {
            run.readings.iter().try_for_each(|reading| row(&name, reading, reading.value(), None))?;
        }
        if self.runs.all().len() > 1 {
            self.overall()
                .iter()
                .try_for_each(|(reading, summary)| row("mean", reading, summary.mean, summary.std_dev))?;
        }
        csv.flush()
    }

    /// Each event's mean reading over the measured runs, with its summary.
    fn overall(&self) -> Vec<(Reading, Summary)> {
        let measured: Vec<_> = self.runs.all().iter().filter(|run| !run.is_warmup).collect();
        let mean = |(position, summary): (usize, Summary)| {
            let readings = || measured.iter().map(|run| &run.readings[position]);
            let mut mean =
                readings().find(|reading| reading.count.is_some()).unwrap_or(&measured[0].readings[position]).clone();
            mean.raw =
                (readings().map(|reading| u128::from(reading.raw)).sum::<u128>() / summary.runs.max(1) as u128) as u64;
            mean.time_enabled =
                readings().map(|reading| reading.time_enabled).sum::<Duration>() / measured.len() as u32;
            mean.time_running =
                readings().map(|reading| reading.time_running).sum::<Duration>() / measured.len() as u32;
            (mean, summary)
        };
        self.runs.summary().into_iter().enumerate().map(mean).collect()
    }

    fn mean_elapsed(&self) -> f64 {
        let measured: Vec<_> = self
            .runs
            .all()
            .iter()
            .zip(&self.elapsed)
            .filter(|(run, _)| !run.is_warmup)
            .map(|(_, time)| time.as_secs_f64())
            .collect();
        measured.iter().sum::<f64>() / measured.len() as f64
    }

    fn named_runs(&self) -> impl Iterator<Item = (String, &lspmu::Run)> {
        let warmups = self.runs.all().iter().filter(|run| run.is_warmup).count();
        (1..).zip(self.runs.all()).map(move |(number, run)| {
            (if run.is_warmup { format!("warm-up {number}") } else { (number - warmups).to_string() }, run)
        })
    }

    fn watches_cpus(&self) -> bool {
        self.args.all_cpus || self.args.cpus.is_some()
    }

    fn subject(&self) -> String {
        let words: Vec<_> = self.args.command.iter().map(|word| word.to_string_lossy()).collect();
        let command = shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default();
        let watched = match (self.args.pid, &self.args.cpus) {
            (Some(pid), _) => format!("process {pid}"),
            (_, Some(cpus)) => format!("CPUs {cpus}"),
            _ if self.args.all_cpus => "all CPUs".to_owned(),
            _ => return command,
        };
        if words.is_empty() { watched } else { format!("{watched}, during {command}") }
    }
}

/// What the user called it: a `name=` term's label, or else the name as written.
fn label(reading: &Reading) -> &str {
    if reading.input.contains("name=") { &reading.name } else { &reading.input }
}

fn figure(reading: &Reading, value: Option<f64>) -> Text {
    let Some(value) = value else {
        return Text::styled(if reading.missing.is_some() { "not counted" } else { "never ran" }, style::WARY);
    };
    let decimals = if reading.scale.is_some() { 3 } else { usize::from(value.fract() != 0.0) };
    let digits = format!("{value:.decimals$}");
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    Text::styled(whole.parse().map_or(whole.to_owned(), show::grouped) + fraction, style::STRONG)
}

fn describe_ratio(ratio: &Ratio) -> String {
    match ratio.kind {
        RatioKind::InstructionsPerCycle => format!("{:.2} per cycle", ratio.value),
        RatioKind::MissRate => format!("{:.2}% of {}", 100.0 * ratio.value, ratio.denominator),
        _ => format!("{:.2} per 1,000 instructions", ratio.value),
    }
}

fn count_json(reading: &Reading, value: Option<f64>) -> Value {
    json!({
        "input": reading.input,
        "name": reading.name,
        "raw": reading.raw,
        "value": number(value),
        "unit": reading.unit,
        "running": reading.running(),
        "time_enabled": reading.time_enabled.as_nanos() as u64,
        "time_running": reading.time_running.as_nanos() as u64,
        "user_only": reading.user_only,
        "system_wide": reading.system_wide,
        "probe": reading.missing,
    })
}

/// A whole number is written without `.0`.
fn number(value: Option<f64>) -> Value {
    value.filter(|&value| value == (value as u64) as f64).map_or(json!(value), |whole| json!(whole as u64))
}

/// A spreadsheet takes a cell that does not start with a letter for a formula, a number or a time.
fn spreadsheet_text(text: &str) -> String {
    let guard = if text.starts_with(|first: char| !first.is_alphabetic()) { "'" } else { "" };
    format!("{guard}{}", escape(text))
}
