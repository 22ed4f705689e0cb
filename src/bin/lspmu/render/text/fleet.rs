//! The text of `lspmu check` on several snapshots.

use std::collections::HashSet;
use std::io;

use lspmu::report::{FleetAnswer, FleetFinding};

use super::verdict::{mark, why_not};
use super::words::{count_of, fact, first_few, grouped, label};
use crate::render::styled::{Text, style};
use crate::render::terminal::Out;

/// On a terminal, longer lists of machines or members are cut short.
const MOST_NAMED: usize = 8;

pub fn write(out: &mut Out, machines: &[String], answers: &[FleetAnswer]) -> io::Result<()> {
    let view = View { machines, most_named: if out.width.is_some() { MOST_NAMED } else { usize::MAX } };
    let (usable, others): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer.is_usable);
    for alike in folded(&usable, |a, b| view.limits(a) == view.limits(b)) {
        view.write_heading(out, &alike)?;
        view.write_limits(out, alike[0])?;
    }
    for alike in folded(&others, |a, b| problems(a).eq(problems(b)) && view.limits(a) == view.limits(b)) {
        view.write_heading(out, &alike)?;
        view.write_limits(out, alike[0])?;
        problems(alike[0]).try_for_each(|finding| view.write_problem(out, finding))?;
    }
    let failing = others.iter().filter(|answer| problems(answer).any(|finding| !finding.is_unknown())).count();
    let totals = [(usable.len(), "usable on all"), (failing, "failing"), (others.len() - failing, "not known")];
    let totals: Vec<_> = totals
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, words)| format!("{} {words}", grouped(count as u64)))
        .collect();
    let (names, machines) = (count_of(answers.len(), "name"), count_of(machines.len(), "machine"));
    out.blank()?;
    out.paragraph(&Text::styled(format!("{names} on {machines}: {}.", totals.join(", ")), style::STRONG))
}

fn problems(answer: &FleetAnswer) -> impl Iterator<Item = &FleetFinding> {
    answer.findings.iter().filter(|finding| !finding.is_usable())
}

/// Gathers the answers that read alike. An error quotes its name, so an answer that has one stays alone.
fn folded<'a>(
    answers: &[&'a FleetAnswer],
    are_alike: impl Fn(&FleetAnswer, &FleetAnswer) -> bool,
) -> Vec<Vec<&'a FleetAnswer>> {
    let (mut sets, mut alone) = (Vec::<Vec<&FleetAnswer>>::new(), Vec::new());
    for &answer in answers {
        if answer.findings.iter().any(|finding| finding.error.is_some()) {
            alone.push(vec![answer]);
        } else if let Some(set) = sets.iter_mut().find(|set| are_alike(set[0], answer)) {
            set.push(answer);
        } else {
            sets.push(vec![answer]);
        }
    }
    sets.append(&mut alone);
    sets
}

struct View<'a> {
    machines: &'a [String],
    most_named: usize,
}

impl View<'_> {
    fn write_heading(&self, out: &mut Out, alike: &[&FleetAnswer]) -> io::Result<()> {
        let inputs: Vec<_> = alike.iter().map(|answer| answer.input.as_str()).collect();
        let findings = &alike[0].findings;
        let usable: usize = findings.iter().filter(|one| one.is_usable()).map(|one| one.machines.len()).sum();
        let (words, colour) = match usable {
            _ if alike[0].is_usable => ("usable on every machine".to_owned(), style::GOOD),
            0 if findings.iter().any(FleetFinding::is_unknown) => {
                ("not known to be usable on any machine".to_owned(), style::WARY)
            }
            0 => ("usable on no machine".to_owned(), style::BAD),
            _ => (
                format!("usable on {} of {}", grouped(usable as u64), count_of(self.machines.len(), "machine")),
                style::WARY,
            ),
        };
        out.paragraph(&Text::styled(inputs.join(", "), style::STRONG).and(": ", style::PLAIN).and(words, colour))
    }

    /// What limits a name where it is usable, each with the machines on which it does.
    fn limits<'f>(&self, answer: &'f FleetAnswer) -> Vec<(&'static str, HashSet<&'f String>)> {
        let limit = |words, holds: fn(&FleetFinding) -> bool| {
            let limited = answer.findings.iter().filter(|finding| finding.is_usable() && holds(finding));
            (words, limited.flat_map(|finding| finding.machines.iter()).collect::<HashSet<_>>())
        };
        let limits = [
            limit("user mode only", |finding| finding.verdict.iter().any(|verdict| verdict.kernel == Some(false))),
            limit("whole CPUs only", |finding| finding.verdict.iter().any(|verdict| verdict.task == Some(false))),
            limit("not on every core type", |finding| finding.on_some_cores_only),
        ];
        limits.into_iter().filter(|(_, machines)| !machines.is_empty()).collect()
    }

    fn write_limits(&self, out: &mut Out, answer: &FleetAnswer) -> io::Result<()> {
        for (words, limited) in self.limits(answer) {
            let in_order: Vec<_> = self.machines.iter().filter(|machine| limited.contains(machine)).collect();
            let mut line = Text::from(format!("{words}: "));
            line.append(&self.named(&in_order));
            out.hanging(&label("limit"), &line)?;
        }
        Ok(())
    }

    fn write_problem(&self, out: &mut Out, finding: &FleetFinding) -> io::Result<()> {
        let head = Text::styled(if finding.is_unknown() { "  unknown on  " } else { "  fails on    " }, style::WARY);
        out.hanging(&head, &self.named(&finding.machines))?;
        if !finding.members.is_empty() {
            out.hanging(&label("members"), &first_few(finding.members.iter(), self.most_named))?;
        }
        if let Some(verdict) = &finding.verdict {
            if !finding.is_unknown() {
                out.hanging(&label("mark"), &mark(verdict))?;
            }
            return why_not(out, verdict);
        }
        let Some(error) = &finding.error else { return Ok(()) };
        fact(out, "why", &error.message)?;
        fact(out, "near names", &error.suggestions.join("  "))
    }

    fn named(&self, machines: &[impl ToString]) -> Text {
        if machines.len() == self.machines.len() && machines.len() > 1 {
            return Text::from("every machine");
        }
        first_few(machines.iter().map(ToString::to_string), self.most_named)
    }
}
