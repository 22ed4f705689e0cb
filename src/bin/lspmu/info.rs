//! `lspmu info`

use std::io;

use lspmu::{Catalog, Demand, DescriptionSource, Details, NameError, PreciseSupport, Prober, Resolved, Verdict};
use serde_json::{Value, json};

use crate::args::Info;
use crate::failure::{Exit, answer};
use crate::json::{self, Answer, Object};
use crate::out::{Out, Terminal, Text, style};
use crate::show::label;
use crate::{inputs, show};

/// Offcore events have hundreds of unit masks; `list` shows them all.
const MOST_UMASKS: usize = 60;

pub fn run(args: &Info, catalog: &Catalog, terminal: &mut Terminal) -> Exit {
    let names = inputs::gather(std::slice::from_ref(&args.event))?;
    let prober = Prober::new(catalog);
    let mut all_resolved = true;
    let results =
        names.iter().map(|name| (name, catalog.resolve(name))).inspect(|(_, result)| all_resolved &= result.is_ok());
    // The attr that worked is for `check` to give; a recording has none.
    let probe = |event: &Resolved| without_attr(prober.check(event, &Demand::new()));
    let explain = |name: &str, error: &NameError| prober.explain(name, error, &Demand::new());
    if terminal.json {
        let answers = results.map(|(name, result)| match result {
            Ok(event) => Answer::Found(as_json(catalog, &event, &probe(&event))),
            Err(error) => Answer::refused(name, error.clone(), explain(name, &error)),
        });
        Object::begin(&mut terminal.out)?.list("results", answers)?.end_about(catalog)?;
        return answer(all_resolved);
    }
    show::machine(&mut terminal.out, catalog)?;
    for (name, result) in results {
        match &result {
            Ok(resolved) => resolved
                .events()
                .into_iter()
                .try_for_each(|event| describe(&mut terminal.out, catalog, event, &probe(event)))?,
            Err(error) => show::refusal_with_fix(terminal, name, error, explain(name, error).as_ref())?,
        }
    }
    answer(all_resolved)
}

fn without_attr(mut verdict: Verdict) -> Verdict {
    verdict.opened = None;
    verdict.parts = std::mem::take(&mut verdict.parts).into_iter().map(without_attr).collect();
    verdict
}

fn as_json(catalog: &Catalog, event: &Resolved, verdict: &Verdict) -> Value {
    let mut object = json!(event);
    object["spellings"] = json!({"perf": event.to_perf(), "libpfm": event.to_libpfm().ok(), "raw": event.to_raw()});
    if event.members.is_empty() {
        object["details"] = json!(catalog.details(event));
    } else {
        object["members"] = event
            .members
            .iter()
            .zip(&verdict.parts)
            .map(|(member, verdict)| as_json(catalog, member, verdict))
            .collect();
    }
    json::with_probe(object, &event.encodings, verdict)
}

fn describe(out: &mut Out, catalog: &Catalog, event: &Resolved, verdict: &Verdict) -> io::Result<()> {
    let details = catalog.details(event);
    out.blank()?;
    out.line(&Text::styled(&event.name, style::STRONG))?;
    if let Some(listed) = details.iter().find_map(|details| details.event.as_ref()) {
        let source =
            if listed.description_source == DescriptionSource::Derived { " (derived from the name)" } else { "" };
        out.hanging(&label("counts"), &Text::from(&listed.description).and(source, style::FAINT))?;
        fact(out, "also", Some(listed.aliases.join("  ")))?;
    }
    fact(out, "perf", Some(event.to_perf()))?;
    fact(out, "libpfm", event.to_libpfm().ok().map(|names| names.replace(',', ", ")))?;
    fact(out, "raw", Some(event.to_raw()))?;
    for details in &details {
        on_pmu(out, event, details)?;
    }
    out.blank()?;
    out.hanging(&label("verdict"), &show::mark(verdict))?;
    show::findings(out, event, verdict)?;
    event.notes.iter().try_for_each(|note| show::note(out, "  ", note))
}

fn on_pmu(out: &mut Out, event: &Resolved, details: &Details) -> io::Result<()> {
    let instances: Vec<_> = event.encodings.iter().filter(|encoding| encoding.family() == details.pmu).collect();
    let several =
        if instances.len() > 1 { format!(", the first of {} instances", instances.len()) } else { String::new() };
    out.blank()?;
    out.hanging(&label("PMU"), &Text::styled(&instances[0].pmu, style::CODE).and(several, style::PLAIN))?;
    out.hanging(&label("attr"), &show::encoding(instances[0]))?;
    let width = details.fields.iter().map(|field| field.to_string().len()).max().unwrap_or(0);
    for (index, field) in details.fields.iter().enumerate() {
        let head = label(if index == 0 { "bits" } else { "" });
        out.hanging(
            &head,
            &Text::from(format!("{:width$}  ", field.to_string())).and(field.field.to_string(), style::FAINT),
        )?;
    }
    fact(out, "stands for", Some(details.behind.join("  ")))?;
    if let Some(listed) = &details.event {
        fact(out, "topic", listed.topic.clone())?;
        fact(out, "counters", listed.counters.clone())?;
        let precise = |support| {
            if support == PreciseSupport::Required {
                "only when sampled precisely"
            } else {
                "also when sampled precisely"
            }
        };
        fact(out, "counts", listed.precise.map(|support| precise(support).to_owned()))?;
        fact(out, "period", listed.default_period.map(|period| format!("{period} is the vendor's suggestion")))?;
        fact(out, "errata", Some(listed.errata.join(", ")))?;
        let flags = [(listed.deprecated, "deprecated"), (listed.experimental, "experimental")];
        fact(
            out,
            "status",
            Some(flags.iter().filter(|(set, _)| *set).map(|(_, flag)| *flag).collect::<Vec<_>>().join(", ")),
        )?;
    }
    let umask = |umask: &lspmu::UnitMask| {
        format!(
            "{}{}{}",
            umask.name,
            if umask.default { "(default)" } else { "" },
            if umask.combines { "+" } else { "" }
        )
    };
    let mut umasks: Vec<_> = details.umasks.iter().take(MOST_UMASKS).map(umask).collect();
    umasks.extend(details.umasks.len().checked_sub(MOST_UMASKS + 1).map(|more| format!("and {} more", more + 1)));
    umasks.extend(details.umasks.iter().any(|umask| umask.combines).then(|| "(+ combines with others)".to_owned()));
    fact(out, "unit masks", Some(umasks.join("  ")))?;
    fact(out, "modifiers", Some(details.modifiers.join("  ")))
}

fn fact(out: &mut Out, name: &str, value: Option<String>) -> io::Result<()> {
    value.iter().filter(|value| !value.is_empty()).try_for_each(|value| out.hanging(&label(name), &Text::from(value)))
}
