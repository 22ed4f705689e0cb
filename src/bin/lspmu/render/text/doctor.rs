//! The text of `lspmu doctor`.

use std::io;

use lspmu::report::{Ability, Diagnosis, Fix, FreeCounters, VirtualMachine};
use lspmu::{Catalog, Cause, Status};

use super::machine;
use super::verdict::{self, caveats, mark_style};
use super::words::{count_of, grouped};
use crate::render::styled::{Text, style};
use crate::render::terminal::Out;

pub fn write(out: &mut Out, catalog: &Catalog, diagnosis: &Diagnosis) -> io::Result<()> {
    machine::heading(out, catalog)?;
    out.blank()?;
    let mut rows: Vec<_> = diagnosis.abilities.iter().map(ability_row).collect();
    rows.push(vec!["Free counters".into(), free_counters(&diagnosis.counters).into()]);
    rows.push(vec!["NMI watchdog".into(), watchdog(catalog, diagnosis).into()]);
    out.table(&rows, &[])?;
    out.blank()?;
    if let Some(guest) = &diagnosis.virtual_machine {
        write_virtual_machine(out, guest, &diagnosis.fixes)?;
        out.blank()?;
    }
    write_problems(out, diagnosis)?;
    out.blank()?;
    write_fixes(out, diagnosis)
}

fn ability_row(ability: &Ability) -> Vec<Text> {
    let (word, why) = match (ability.probe.status, ability.probe.cause()) {
        (Status::Unprobed, _) => ("not tried", String::new()),
        (_, Some(cause)) => ("no", format!(" ({cause})")),
        _ => ("yes", caveats(&ability.probe).iter().map(|caveat| format!(", {caveat}")).collect()),
    };
    vec![Text::from(&ability.description), Text::styled(word, mark_style(ability.probe.status)).and(why, style::PLAIN)]
}

fn free_counters(pmus: &[FreeCounters]) -> String {
    if pmus.is_empty() {
        return "none: there is no core PMU".to_owned();
    }
    let describe = |counters: &FreeCounters| match (counters.free, counters.total) {
        (Some(free), Some(total)) => format!("{free} of {total} on {}, measured", counters.pmu),
        (Some(free), None) => format!("{free} on {}, measured", counters.pmu),
        (None, _) => format!("not measured on {}", counters.pmu),
    };
    pmus.iter().map(describe).collect::<Vec<_>>().join("; ")
}

fn watchdog(catalog: &Catalog, diagnosis: &Diagnosis) -> &'static str {
    let Some(host) = catalog.machine().host() else { return "not known" };
    let mut commands = diagnosis.fixes.iter().flat_map(|fix| &fix.remedy.commands);
    match host.nmi_watchdog {
        Some(true) if commands.any(|command| command.contains("nmi_watchdog")) => "on, and it holds a counter",
        Some(true) => "on",
        Some(false) => "off",
        None => "not in this kernel",
    }
}

fn write_virtual_machine(out: &mut Out, guest: &VirtualMachine, fixes: &[Fix]) -> io::Result<()> {
    out.line(&Text::styled("This is a virtual machine.", style::STRONG))?;
    let (mut rows, number) = (Vec::new(), |events: usize| grouped(events as u64));
    let all = guest.passed + guest.filtered + guest.unknown;
    if all > 0 {
        let mut words = format!("{} of {} get through the hypervisor", number(guest.passed), number(all));
        if guest.unknown == all {
            words = format!("there is no telling how many of the {} get through the hypervisor", number(all));
        } else if guest.unknown > 0 {
            words += &format!(", and for {} more there is no telling", number(guest.unknown));
        }
        rows.push(vec!["  Core events".into(), words.into()]);
    }
    if !guest.missing.is_empty() {
        let missing: Vec<_> = guest.missing.iter().map(|facility| facility.description.as_str()).collect();
        rows.push(vec!["  Missing".into(), missing.join(", ").into()]);
    }
    if let Some(remedy) = guest.remedy.as_ref().filter(|&remedy| fixes.iter().all(|fix| fix.remedy != *remedy)) {
        rows.push(vec!["  What helps".into(), Text::from(&remedy.message)]);
    }
    out.table(&rows, &[])
}

fn write_problems(out: &mut Out, diagnosis: &Diagnosis) -> io::Result<()> {
    let summary = format!("Usable: {} of {}.", grouped(diagnosis.usable as u64), count_of(diagnosis.events, "event"));
    out.line(&Text::styled(summary, style::STRONG))?;
    let row = |events: String, code: Cause, message: &str| {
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

fn write_fixes(out: &mut Out, diagnosis: &Diagnosis) -> io::Result<()> {
    if diagnosis.fixes.is_empty() {
        return out.line(&Text::styled("No setting here would unlock more.", style::STRONG));
    }
    out.line(&Text::styled("Fixes, with what each unlocks:", style::STRONG))?;
    for (number, fix) in (1..).zip(&diagnosis.fixes) {
        let mut remedy = fix.remedy.clone();
        remedy.message = format!("{}: {}", what_it_unlocks(fix, &diagnosis.fixes), remedy.message);
        verdict::remedy(out, &Text::from(format!("  {number}. ")), &remedy)?;
    }
    Ok(())
}

/// What a fix adds. If several paranoid levels give an event or an ability, only the mildest of them names it.
fn what_it_unlocks(fix: &Fix, all_fixes: &[Fix]) -> String {
    let Some(events) = fix.unlocks else { return "the tracepoints".to_owned() };
    let is_milder = |other: &&Fix| fix.remedy.paranoid.is_some() && other.remedy.paranoid > fix.remedy.paranoid;
    let milder_fixes: Vec<_> = all_fixes.iter().filter(is_milder).collect();

    let mut gains = Vec::new();
    let already_unlocked = milder_fixes.iter().filter_map(|milder| milder.unlocks).max().unwrap_or(0);
    if events > already_unlocked {
        gains.push(count_of(events - already_unlocked, if already_unlocked == 0 { "event" } else { "more event" }));
    }
    for ability in &fix.abilities {
        if !milder_fixes.iter().any(|milder| milder.abilities.contains(ability)) {
            gains.push(ability.to_string().replace('-', " ").replace("cpus", "CPUs"));
        }
    }
    if gains.is_empty() { "one more counter".to_owned() } else { gains.join(", ") }
}
