//! `lspmu check`

use std::io;

use lspmu::{Catalog, Demand, Prober, Resolved, Verdict};
use serde_json::{Value, json};

use crate::args::Check;
use crate::failure::{Exit, Failure, answer};
use crate::json::{self, Answer, Object};
use crate::out::{Out, Terminal, Text, style};
use crate::show::label;
use crate::{inputs, show};

pub fn run(args: &Check, catalog: &Catalog, terminal: &mut Terminal) -> Exit {
    let names = inputs::gather(&args.events)?;
    let prober = Prober::new(catalog);
    let demand = Demand::new()
        .sample(args.sample)
        .precise(args.precise.unwrap_or(0))
        .system_wide(args.system_wide)
        .kernel(args.kernel)
        .verify(args.verify);
    let mut all_usable = true;
    let mut results = names.iter().map(|name| {
        let result = match catalog.resolve(name) {
            Ok(event) => Ok((prober.check(&event, &demand), event)),
            Err(error) => Err((prober.explain(name, &error, &demand), error)),
        };
        all_usable &= result.as_ref().is_ok_and(|(verdict, _)| verdict.is_usable());
        (name, result)
    });
    let written = match (args.quiet, terminal.json) {
        (true, _) => Ok(()),
        (_, true) => {
            let answers = results.by_ref().map(|(input, result)| match result {
                Ok((verdict, event)) => Answer::Found(as_json(&event, &verdict)),
                Err((probe, error)) => Answer::refused(input, error, probe),
            });
            Object::begin(&mut terminal.out).and_then(|object| object.list("results", answers)?.end_about(catalog))
        }
        _ => results
            .try_for_each(|(name, result)| match result {
                Ok((verdict, event)) => describe(&mut terminal.out, &event, &verdict),
                Err((verdict, error)) => show::refusal_with_fix(terminal, name, &error, verdict.as_ref()),
            })
            .and_then(|()| show::if_recording(terminal, catalog)),
    };
    // The exit status is the answer, so a reader that leaves early must not turn a no into a yes.
    results.for_each(drop);
    match written.and_then(|()| terminal.flush()).map_err(Failure::from) {
        Err(Failure::ClosedPipe) => terminal.out = Out::plain(io::sink()),
        other => other?,
    }
    answer(all_usable)
}

fn as_json(event: &Resolved, verdict: &Verdict) -> Value {
    let mut object = json!(event);
    if !event.members.is_empty() {
        object["members"] =
            event.members.iter().zip(&verdict.parts).map(|(member, verdict)| as_json(member, verdict)).collect();
    }
    json::with_probe(object, &event.encodings, verdict)
}

fn describe(out: &mut Out, event: &Resolved, verdict: &Verdict) -> io::Result<()> {
    let members = || event.members.iter().zip(&verdict.parts);
    if !event.members.is_empty() && !event.is_group {
        return members().try_for_each(|(member, verdict)| describe(out, member, verdict));
    }
    let mut line = Text::styled(&event.input, style::STRONG).and(": ", style::PLAIN);
    line.append(&show::mark(verdict));
    out.paragraph(
        &line.and(if event.is_group && verdict.is_usable() { ", and the group runs" } else { "" }, style::PLAIN),
    )?;
    show::findings(out, event, verdict)?;
    for (member, verdict) in members().filter(|_| verdict.is_usable()) {
        let attr = verdict.opened.map(|opened| show::attr(&opened.attr)).unwrap_or_default();
        let caveats: String = show::caveats(verdict).iter().map(|caveat| format!(" ({caveat})")).collect();
        out.hanging(
            &label("member"),
            &Text::styled(&member.input, style::CODE).and(format!(" {attr}{caveats}"), style::PLAIN),
        )?;
    }
    Ok(())
}
