//! `lspmu doctor`

use std::io;

use lspmu::{Catalog, Diagnosis, Fix, Prober, Status};

use crate::failure::{Exit, answer};
use crate::json::Object;
use crate::out::{Out, Terminal, Text, style};
use crate::show::{self, count_of, grouped};

pub fn run(catalog: &Catalog, terminal: &mut Terminal) -> Exit {
    let diagnosis = Prober::new(catalog).diagnose();
    let out = &mut terminal.out;
    if terminal.json {
        Object::begin(out)?.members(&diagnosis)?.end_about(catalog)?;
    } else {
        show::machine(out, catalog)?;
        out.blank()?;
        abilities(out, catalog, &diagnosis)?;
        out.blank()?;
        events(out, &diagnosis)?;
        out.blank()?;
        fixes(out, &diagnosis)?;
    }
    answer(diagnosis.usable > 0)
}

fn abilities(out: &mut Out, catalog: &Catalog, diagnosis: &Diagnosis) -> io::Result<()> {
    let mut rows = Vec::new();
    for ability in &diagnosis.abilities {
        let (word, why) = match (ability.probe.status, ability.probe.cause()) {
            (Status::Unprobed, _) => ("not tried", String::new()),
            (_, Some(cause)) => ("no", format!(" ({cause})")),
            _ => ("yes", show::caveats(&ability.probe).iter().map(|caveat| format!(", {caveat}")).collect()),
        };
        rows.push(vec![
            Text::from(&ability.description),
            Text::styled(word, show::mark_style(ability.probe.status)).and(why, style::PLAIN),
        ]);
    }
    let counters = |counters: &lspmu::FreeCounters| {
        let total = counters.total.map(|total| format!(" of {total}")).unwrap_or_default();
        counters.free.map_or(format!("not measured on {}", counters.pmu), |free| {
            format!("{free}{total} on {}, measured", counters.pmu)
        })
    };
    let counters: Vec<_> = diagnosis.counters.iter().map(counters).collect();
    rows.push(vec![
        "Free counters".into(),
        if counters.is_empty() { "none: there is no core PMU".into() } else { counters.join("; ").into() },
    ]);
    let watchdog = match catalog.machine().host().map(|host| host.nmi_watchdog) {
        Some(Some(true)) if diagnosis.counters.iter().any(lspmu::FreeCounters::may_be_short) => {
            "on, and it may hold a counter"
        }
        Some(Some(true)) => "on",
        Some(Some(false)) => "off",
        Some(None) => "not in this kernel",
        None => "not known",
    };
    rows.push(vec!["NMI watchdog".into(), watchdog.into()]);
    out.table(&rows, &[])
}

fn events(out: &mut Out, diagnosis: &Diagnosis) -> io::Result<()> {
    let summary = format!("Usable: {} of {}.", grouped(diagnosis.usable as u64), count_of(diagnosis.events, "event"));
    out.line(&Text::styled(summary, style::STRONG))?;
    let row = |events: String, code: lspmu::Cause, message: &str| {
        vec![format!("  {events}").into(), Text::styled(code.to_string(), style::WARY), message.into()]
    };
    let mut rows: Vec<_> = diagnosis
        .problems
        .iter()
        .map(|problem| row(grouped(problem.events as u64), problem.code, &problem.message))
        .collect();
    // A cause that stops no listed event, such as tracefs being closed, still needs its words.
    let mut said: Vec<_> = diagnosis.problems.iter().map(|problem| problem.code).collect();
    for reason in diagnosis.abilities.iter().filter_map(|ability| ability.probe.reason.as_ref()) {
        if !said.contains(&reason.code) {
            said.push(reason.code);
            rows.push(row("-".into(), reason.code, &reason.to_string()));
        }
    }
    out.table(&rows, &[0])
}

fn fixes(out: &mut Out, diagnosis: &Diagnosis) -> io::Result<()> {
    if diagnosis.fixes.is_empty() {
        return out.line(&Text::styled("No setting here would unlock more.", style::STRONG));
    }
    out.line(&Text::styled("Fixes, by what they unlock:", style::STRONG))?;
    for (number, fix) in (1..).zip(&diagnosis.fixes) {
        let mut remedy = fix.remedy.clone();
        remedy.message = format!("{}: {}", gain(fix, &diagnosis.fixes), remedy.message);
        show::remedy(out, &Text::from(format!("  {number}. ")), &remedy)?;
    }
    Ok(())
}

/// An event or an ability is credited to the mildest paranoid level that gives it.
fn gain(fix: &Fix, all: &[Fix]) -> String {
    let Some(unlocks) = fix.unlocks else { return "the tracepoints".to_owned() };
    let milder =
        || all.iter().filter(|other| fix.remedy.paranoid.is_some() && other.remedy.paranoid > fix.remedy.paranoid);
    let abilities = fix.abilities.iter().filter(|name| !milder().any(|other| other.abilities.contains(name)));
    let abilities = abilities.map(|name| name.replace('-', " ").replace("cpus", "CPUs"));
    let events = match milder().filter_map(|other| other.unlocks).max().unwrap_or(0) {
        already if already >= unlocks => None,
        0 => Some(count_of(unlocks, "event")),
        already => Some(count_of(unlocks - already, "more event")),
    };
    let gains: Vec<_> = events.into_iter().chain(abilities).collect();
    if gains.is_empty() { "one more counter".to_owned() } else { gains.join(", ") }
}
