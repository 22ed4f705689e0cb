//! `lspmu fit`

use lspmu::limits::NAME_EVENTS;
use lspmu::{Catalog, Demand, Prober, Resolved};
use serde_json::json;

use crate::args::Fit;
use crate::failure::{Exit, Failure, answer};
use crate::json::{Answer, Object};
use crate::out::{Terminal, Text, style};
use crate::show::count_of;
use crate::{inputs, show};

/// Room for every uncore event of a large server, on every instance.
const MOST_ENCODINGS: usize = 262_144;

pub fn run(args: &Fit, catalog: &Catalog, terminal: &mut Terminal) -> Exit {
    let names = inputs::gather(&args.events)?;
    let prober = Prober::new(catalog);
    let (mut events, mut refused) = (Vec::new(), Vec::new());
    let (mut singles, mut encodings) = (0, 0);
    for name in &names {
        match catalog.resolve(name) {
            Ok(event) => {
                singles += event.events().len();
                encodings += event.events().iter().map(|event| event.encodings.len()).sum::<usize>();
                events.push(event);
            }
            Err(error) => refused.push((name, prober.explain(name, &error, &Demand::new()), error)),
        }
        if singles + refused.len() > NAME_EVENTS || encodings > MOST_ENCODINGS {
            return Err(Failure::Message(format!(
                "fit takes no more than the limit of {NAME_EVENTS} events, with {MOST_ENCODINGS} encodings"
            )));
        }
    }
    let fit = prober.fit(&events);
    let all_placed = refused.is_empty() && fit.left_out.is_empty();
    if terminal.json {
        let inputs = |group: &Resolved| group.members.iter().map(|member| member.input.clone()).collect::<Vec<_>>();
        let groups = fit
            .groups
            .iter()
            .map(|group| json!({"events": inputs(group), "perf": group.to_perf(), "members": group.members}));
        let left_out = fit.left_out.iter().map(Answer::Found);
        let refused = refused.into_iter().map(|(input, probe, error)| Answer::refused(input, error, probe));
        let object = Object::begin(&mut terminal.out)?.member("planned", &fit.planned)?.list("groups", groups)?;
        object.list("left_out", left_out.chain(refused))?.member("notes", &fit.notes)?.end_about(catalog)?;
        return answer(all_placed);
    }
    for group in &fit.groups {
        // On a terminal a line is copied into a shell; from a pipe it is read as it is.
        let text = group.to_perf();
        let quoted = terminal.out.width.and_then(|_| shlex::try_quote(&text).ok());
        terminal.out.line(&Text::from(quoted.as_deref().unwrap_or(&text)))?;
    }
    for (name, verdict, error) in &refused {
        show::refusal_with_fix(terminal, name, error, verdict.as_ref())?;
    }
    let messages = terminal.messages()?;
    for left_out in &fit.left_out {
        let mut line = Text::styled(&left_out.input, style::STRONG).and(" is left out, ", style::PLAIN);
        line.append(&show::mark(&left_out.probe));
        messages.paragraph(&line)?;
        show::why_not(messages, &left_out.probe)?;
    }
    fit.notes.iter().try_for_each(|note| show::note(messages, "", note))?;
    let groups = count_of(fit.groups.len(), "group");
    let summary = match fit.planned {
        true => format!(
            "{groups}. This is a plan from the tables, and was not tried: the NMI watchdog or a hypervisor may leave fewer counters."
        ),
        false => {
            format!("{groups}, each seen to run. Give each to its own `perf stat -e`; together they are multiplexed.")
        }
    };
    if !fit.groups.is_empty() {
        messages.paragraph(&Text::styled(summary, style::FAINT))?;
    }
    answer(all_placed)
}
