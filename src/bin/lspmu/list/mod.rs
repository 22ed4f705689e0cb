//! `lspmu list`

mod progress;
mod view;

use lspmu::{Catalog, Effort, NameError, Prober, Query, Verdict};

use serde::Serialize;
use serde_json::json;

use crate::args::List;
use crate::failure::{Exit, answer};
use crate::json::{self, Object};
use crate::out::Terminal;
use crate::show;
use progress::Progress;
use view::View;

#[derive(Serialize)]
#[serde(untagged)]
enum Listed<T> {
    Plain {
        #[serde(flatten)]
        item: T,
        probe: Box<Verdict>,
    },
    WithParts(serde_json::Value),
}

pub fn run(args: &List, catalog: &Catalog, terminal: &mut Terminal) -> Exit {
    let is_narrowed = !args.patterns.is_empty() || !args.pmu.is_empty();
    // The overview folds the tracepoints, which would leave `--exhaustive` nothing to open.
    let all = args.all || args.exhaustive && !is_narrowed;
    let query = args.pmu.iter().fold(Query::new().all(all), Query::pmu);
    let query = args.patterns.iter().try_fold(query, |query, pattern| query.matching(pattern))?;
    let (events, folded) = match catalog.events(&query).and_then(|events| Ok((events, catalog.folded(&query)?))) {
        Ok(listing) => listing,
        Err(error) => return refuse(args, catalog, terminal, &error),
    };

    let prober = Prober::new(catalog);
    let effort = Effort::new().no_probe(args.no_probe).exhaustive(args.exhaustive).verify(args.verify);
    let folded = folded.into_iter().filter(|folded| folded.pmu == "tracepoint" || !args.usable).map(|folded| {
        let verdict = prober.mark_folded(&folded, effort);
        (folded, verdict)
    });
    let marked: Box<dyn Iterator<Item = _>> = if args.exhaustive || args.verify {
        // These can take minutes, and nothing may be printed while progress is shown.
        let events: Vec<_> = events.collect();
        let mut progress = Progress::new(&mut terminal.err, events.len());
        let verdicts = prober.mark_all(&events, effort, |done| progress.set(done));
        progress.clear()?;
        Box::new(events.into_iter().zip(verdicts))
    } else {
        let mut survey = prober.survey(effort);
        Box::new(events.map(move |event| {
            let verdict = survey.mark(&event);
            (event, verdict)
        }))
    };
    let mut found = false;
    let marked = marked.filter(|(_, verdict)| verdict.is_usable() || !args.usable).inspect(|_| found = true);

    if terminal.json {
        let events = marked.map(|(item, probe)| match probe.parts.is_empty() {
            true => Listed::Plain { item, probe: probe.into() },
            false => Listed::WithParts(json::with_probe(json!(item), &item.encodings, &probe)),
        });
        let folded = folded.map(|(item, probe)| Listed::Plain { item, probe: probe.into() });
        Object::begin(&mut terminal.out)?.list("events", events)?.list("folded", folded)?.end_about(catalog)?;
    } else {
        let mut view = View::new(&query, !args.patterns.is_empty(), folded.collect());
        marked.for_each(|(event, verdict)| view.add(event, verdict));
        view.print(terminal, catalog)?;
    }
    answer(found)
}

fn refuse(args: &List, catalog: &Catalog, terminal: &mut Terminal, error: &NameError) -> Exit {
    let is_refused = |pmu: &&String| catalog.events(&Query::new().pmu(*pmu)).is_err();
    show::refusal(terminal, args.pmu.iter().find(is_refused).map_or("", String::as_str), error)?;
    if terminal.json {
        Object::begin(&mut terminal.out)?
            .member("events", &json!([]))?
            .member("folded", &json!([]))?
            .member("error", error)?
            .end_about(catalog)?;
    }
    answer(false)
}
