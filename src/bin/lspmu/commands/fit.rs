//! `lspmu fit`

use lspmu::limits::NAME_EVENTS;
use lspmu::report::Fit;
use lspmu::{Catalog, Demand, Prober, Resolved};

use crate::failure::{Exit, Failure, answer};
use crate::inputs::{self, EVENT};
use crate::render::{Answer, FittedGroup, Output, Refusal, Report};

/// Room for every uncore event of a large server, on every instance.
const MOST_ENCODINGS: usize = 262_144;

#[derive(clap::Args)]
pub struct Args {
    /// Events; a {group} stays together; - reads one per line from standard input
    #[arg(value_name = EVENT, required = true)]
    events: Vec<String>,
}

pub fn run(args: &Args, catalog: &Catalog, output: &mut Output) -> Exit {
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
            Err(error) => refused.push(Refusal::explained(name, error, &prober, &Demand::new())),
        }
        if singles + refused.len() > NAME_EVENTS || encodings > MOST_ENCODINGS {
            return Err(Failure::Message(format!(
                "fit takes no more than the limit of {NAME_EVENTS} events, with {MOST_ENCODINGS} encodings"
            )));
        }
    }
    let fit = prober.fit(&events);
    let (runs, Fit { groups, left_out, planned, notes, .. }) = (fit.runs(), fit);
    let fitted = |mut group: Resolved| {
        let events = group.members().iter().map(|member| member.input.clone()).collect();
        FittedGroup { events, perf: group.to_perf(), members: group.take_members() }
    };
    let left_out: Vec<_> =
        left_out.into_iter().map(Answer::Found).chain(refused.into_iter().map(Answer::Refused)).collect();
    let has_all = left_out.is_empty();
    output.print(Report::Fit {
        catalog,
        planned,
        runs,
        groups: groups.into_iter().map(fitted).collect(),
        left_out,
        notes,
    })?;
    answer(has_all)
}
