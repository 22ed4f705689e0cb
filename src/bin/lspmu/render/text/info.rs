//! The text of `lspmu info`.

use std::io;

use lspmu::report::{DescriptionSource, Details, PreciseSupport, UnitMask};
use lspmu::{Catalog, Event, Resolved, Status};

use super::attr::encoding_text;
use super::verdict::{findings, mark};
use super::words::{fact, label, write_notes_of};
use super::{machine, messages, metrics};
use crate::render::report::{Answer, Answers, Description, EventAnswer, Examined};
use crate::render::styled::{Text, style};
use crate::render::terminal::{Out, Terminal};

/// Offcore events have hundreds of unit masks; `list` shows them all.
const MOST_UMASKS: usize = 60;

pub fn write(terminal: &mut Terminal, catalog: &Catalog, answers: Answers<Examined>) -> io::Result<()> {
    machine::heading(&mut terminal.out, catalog)?;
    for answer in answers {
        match &answer {
            Answer::Refused(refusal) => messages::refusal(terminal, refusal)?,
            found => write_answer(&mut terminal.out, found)?,
        }
    }
    Ok(())
}

pub fn write_answer(out: &mut Out, answer: &Answer<Examined>) -> io::Result<()> {
    match answer {
        Answer::Found(Examined::Metric(metric)) => metrics::write_info(out, metric),
        Answer::Found(Examined::Event(whole)) => {
            // A sum comes before its members.
            let mut all = whole.quantities().into_iter().flat_map(|one| [one].into_iter().chain(&one.members));
            all.try_for_each(|one| describe(out, one))
        }
        Answer::Refused(refusal) => messages::error(out, &Text::from(&refusal.error.message)),
    }
}

fn describe(out: &mut Out, EventAnswer { event, description, probe: verdict, .. }: &EventAnswer) -> io::Result<()> {
    let Some(Description { spellings, topics, details: Some(details) }) = description else { return Ok(()) };
    out.blank()?;
    out.line(&Text::styled(&event.name, style::STRONG))?;
    if let Some(listed) = details.iter().find_map(|details| details.event.as_ref()) {
        let source =
            if listed.description_source == DescriptionSource::Derived { " (derived from the name)" } else { "" };
        out.hanging(&label("counts"), &Text::from(&listed.description).and(source, style::FAINT))?;
        fact(out, "also", &listed.aliases.join("  "))?;
    }
    if verdict.status != Status::Unprobed {
        out.hanging(&label("verdict"), &mark(verdict))?;
        findings(out, event, verdict)?;
    }
    fact(out, "topics", &topics.iter().map(|topic| topic.name()).collect::<Vec<_>>().join("  "))?;
    if event.is_exact() == Some(true) {
        fact(out, "exact", "yes")?;
    }
    fact(out, "unit", event.unit().filter(|_| event.is_sum()).unwrap_or_default())?;
    if !event.is_sum() {
        fact(out, "perf", &spellings.perf)?;
        fact(out, "libpfm", &spellings.libpfm.as_deref().unwrap_or_default().replace(',', ", "))?;
        fact(out, "raw", &spellings.raw)?;
        for details in details {
            describe_on_pmu(out, event, details)?;
        }
    }
    write_notes_of(out, "  ", event)
}

fn describe_on_pmu(out: &mut Out, event: &Resolved, details: &Details) -> io::Result<()> {
    let instances: Vec<_> = event.encodings.iter().filter(|encoding| encoding.family() == details.pmu).collect();
    let several =
        if instances.len() > 1 { format!(", the first of {} instances", instances.len()) } else { String::new() };
    out.blank()?;
    out.hanging(&label("PMU"), &Text::styled(&instances[0].pmu, style::CODE).and(several, style::PLAIN))?;
    out.hanging(&label("attr"), &encoding_text(instances[0]))?;
    let width = details.fields.iter().map(|field| field.to_string().len()).max().unwrap_or(0);
    for (index, field) in details.fields.iter().enumerate() {
        let head = label(if index == 0 { "bits" } else { "" });
        out.hanging(
            &head,
            &Text::from(format!("{:width$}  ", field.to_string())).and(field.field.to_string(), style::FAINT),
        )?;
    }
    fact(out, "stands for", &details.behind.join("  "))?;
    if let Some(listed) = &details.event {
        describe_table_entry(out, listed)?;
    }
    fact(out, "unit masks", &unit_masks(&details.umasks))?;
    fact(out, "modifiers", &details.modifiers.join("  "))
}

fn describe_table_entry(out: &mut Out, event: &Event) -> io::Result<()> {
    fact(out, "counters", event.counters.as_deref().unwrap_or_default())?;
    match event.precise {
        Some(PreciseSupport::Required) => fact(out, "counts", "only when sampled precisely")?,
        Some(_) => fact(out, "counts", "also when sampled precisely")?,
        None => {}
    }
    if let Some(period) = event.default_period {
        fact(out, "period", &format!("{period} is the vendor's suggestion"))?;
    }
    fact(out, "errata", &event.errata.join(", "))?;
    let status = [event.deprecated.then_some("deprecated"), event.experimental.then_some("experimental")];
    fact(out, "status", &status.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

fn unit_masks(umasks: &[UnitMask]) -> String {
    let mut words = Vec::new();
    for umask in umasks.iter().take(MOST_UMASKS) {
        let default = if umask.default { "(default)" } else { "" };
        let combines = if umask.combines { "+" } else { "" };
        words.push(format!("{}{default}{combines}", umask.name));
    }
    if umasks.len() > MOST_UMASKS {
        words.push(format!("and {} more", umasks.len() - MOST_UMASKS));
    }
    if umasks.iter().any(|umask| umask.combines) {
        words.push("(+ combines with others)".to_owned());
    }
    words.join("  ")
}
