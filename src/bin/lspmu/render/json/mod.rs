//! Reports as JSON, one object each. `docs/formats.md` describes them.
//!
//! Most members are the library's own types, serialised. `object` writes them, and the other files add what the
//! library's types lack.

mod count;
mod events;
mod find;
mod fleet;
mod metrics;
mod object;

use std::io;

use lspmu::{Fit, Resolved, Tables};
use serde_json::json;

use super::report::{Answer, Refusal, Report};
use super::terminal::Out;
use object::Object;
pub use object::write_snapshot;

pub fn write(out: &mut Out, report: Report) -> io::Result<()> {
    match report {
        Report::List { catalog, listing } | Report::FirstScreen { catalog, listing } => {
            events::add_listing(Object::begin(out)?, listing)?.end_with_machine(catalog)
        }
        Report::ListRefused { catalog, error } => {
            let empty = Object::begin(out)?.member("events", &json!([]))?.member("folded", &json!([]))?;
            empty.member("error", error)?.end_with_machine(catalog)
        }
        Report::Find { catalog, findings } => {
            find::add_findings(Object::begin(out)?, findings)?.end_with_machine(catalog)
        }
        Report::Metrics { catalog, listing } => {
            let metrics = listing.metrics.iter().map(|(metric, probe)| metrics::Marked { metric, probe });
            Object::begin(out)?.list("metrics", metrics)?.list("groups", listing.groups)?.end_with_machine(catalog)
        }
        Report::Pmus { catalog, pmus } => Object::begin(out)?.list("pmus", pmus)?.end_with_machine(catalog),
        Report::Resolve { catalog, answers } => Object::begin(out)?.list("results", answers)?.end_with_machine(catalog),
        Report::Decode { catalog, answers } => Object::begin(out)?.list("results", answers)?.end_with_machine(catalog),
        Report::Info { catalog, answers, probe } => {
            let results = answers.map(|answer| {
                answer.map(|named| metrics::or_event(named, |event| events::described(catalog, &event, &probe(&event))))
            });
            Object::begin(out)?.list("results", results)?.end_with_machine(catalog)
        }
        Report::Check { catalog, answers } => {
            let results = answers.map(|answer| {
                answer.map(|named| metrics::or_event(named, |(event, verdict)| events::checked(&event, &verdict)))
            });
            Object::begin(out)?.list("results", results)?.end_with_machine(catalog)
        }
        Report::Fleet { machines, unread, answers } => {
            let results = answers.iter().map(|answer| fleet::result(answer, unread.is_empty()));
            Object::begin(out)?
                .member("machines", &machines)?
                .member("unread", &unread)?
                .list("results", results)?
                .end()
        }
        Report::Fit { catalog, fit, refused } => add_fit(Object::begin(out)?, fit, refused)?.end_with_machine(catalog),
        Report::Doctor { catalog, diagnosis } => Object::begin(out)?.members_of(diagnosis)?.end_with_machine(catalog),
        Report::Count { catalog, counts } => count::add_counts(Object::begin(out)?, counts)?.end_with_machine(catalog),
        Report::CountInterval { catalog, interval } => {
            let object = count::add_interval(Object::begin(out)?, interval)?;
            if interval.is_first { object.end_with_machine(catalog) } else { object.end() }
        }
        Report::Snapshot(snapshot) => write_snapshot(out, snapshot),
        Report::Diff { diff, .. } => Object::begin(out)?
            .list("groups", &diff.groups)?
            .list("differences", &diff.differences)?
            .member("common", &diff.common)?
            .member("common_metrics", &diff.common_metrics)?
            .end(),
        Report::CommonEvents(names) => Object::begin(out)?.member("common", &names)?.end(),
        Report::Tables(tables) => Object::begin(out)?
            .list("models", tables.models().iter())?
            .member("metrics", &tables.imported_metrics())?
            .member("libpfm", &tables.libpfm_version())?
            .member("folder", &Tables::user_folder().map(|folder| folder.display().to_string()))?
            .member("warnings", &tables.warnings())?
            .end(),
        Report::Import(imported) => Object::begin(out)?.members_of(imported)?.end(),
        Report::Script(script) => Object::begin(out)?.member("script", &script)?.end(),
        Report::ManPages(files) => Object::begin(out)?.member("files", &files)?.end(),
    }
}

fn add_fit<'a>(object: Object<'a>, fit: &Fit, refused: &[Refusal]) -> io::Result<Object<'a>> {
    let group = |group: &Resolved| {
        let inputs: Vec<_> = group.members.iter().map(|member| &member.input).collect();
        json!({"events": inputs, "perf": group.to_perf(), "members": group.members})
    };
    let left_out = fit.left_out.iter().map(Answer::Found).chain(refused.iter().cloned().map(Answer::Refused));
    object
        .member("planned", &fit.planned)?
        .list("groups", fit.groups.iter().map(group))?
        .list("left_out", left_out)?
        .member("notes", &fit.notes)
}
