//! `lspmu diff`

use std::collections::BTreeSet;
use std::io;

use lspmu::{Comparison, Diff, DifferenceKind, Snapshot};

use crate::args;
use crate::failure::{Exit, answer};
use crate::json::Object;
use crate::out::{Out, Terminal, Text, style};
use crate::show::{self, count_of, label};

const MOST_NAMED: usize = 8;
const MOST_DIFFERENCES: usize = 20;

pub fn run(args: &args::Diff, terminal: &mut Terminal) -> Exit {
    let mut comparison = Comparison::new();
    for path in &args.files {
        let snapshot = Snapshot::read(path)?;
        comparison.add(snapshot.label().map_or_else(|| path.display().to_string(), str::to_owned), &snapshot);
    }
    let (diff, out) = (comparison.finish(), &mut terminal.out);
    match (terminal.json, args.common) {
        (true, true) => Object::begin(out)?.member("common", &diff.common)?.end()?,
        (true, false) => Object::begin(out)?
            .list("groups", diff.groups.iter())?
            .list("differences", diff.differences.iter())?
            .member("common", &diff.common)?
            .end()?,
        (false, true) => diff.common.iter().try_for_each(|name| out.line(&Text::from(name)))?,
        (false, false) => describe(out, &diff, args.all)?,
    }
    answer(if args.common { !diff.common.is_empty() } else { diff.groups.len() == 1 })
}

fn describe(out: &mut Out, diff: &Diff, all: bool) -> io::Result<()> {
    let some = |items: Vec<String>| {
        let shown = if all { items.len() } else { items.len().min(MOST_NAMED) };
        let more = Some(items.len() - shown)
            .filter(|&more| more > 0)
            .map(|more| format!(", and {} more", show::grouped(more as u64)));
        Text::from(items[..shown].join(", ")).and(more.unwrap_or_default(), style::FAINT)
    };
    let listed = |set: &BTreeSet<String>| some(set.iter().cloned().collect());
    for (number, group) in (1..).zip(&diff.groups) {
        let facts =
            format!(": {}, with {} usable", count_of(group.machines.len(), "machine"), count_of(group.usable, "event"));
        out.line(&Text::styled(format!("Group {number}"), style::STRONG).and(facts, style::PLAIN))?;
        out.hanging(&label("machines"), &some(group.machines.clone()))?;
        for (name, set) in [("CPU", &group.cpus), ("kernel", &group.kernels), ("as", &group.privileges)] {
            if !set.is_empty() {
                out.hanging(&label(name), &listed(set))?;
            }
        }
    }
    let shown = if all { diff.differences.len() } else { diff.differences.len().min(MOST_DIFFERENCES) };
    for difference in &diff.differences[..shown] {
        let heading = match difference.kind {
            DifferenceKind::Event => "Not on every machine",
            DifferenceKind::Encoding => "Encodings differ",
            _ => "Marks differ",
        };
        out.blank()?;
        out.line(
            &Text::styled(heading, style::STRONG)
                .and(format!(": {}", count_of(difference.events.len(), "event")), style::PLAIN),
        )?;
        out.hanging(&Text::from("  "), &some(difference.events.clone()))?;
        for side in &difference.sides {
            let mut line = Text::styled(if side.groups.len() == 1 { "group " } else { "groups " }, style::FAINT);
            line.append(&some(side.groups.iter().map(|index| (index + 1).to_string()).collect()));
            out.hanging(
                &Text::from("    "),
                &line
                    .and(": ", style::FAINT)
                    .and(&side.description, side.status.map_or(style::PLAIN, show::mark_style)),
            )?;
        }
    }
    let hidden = diff.differences.len() - shown;
    let summary = match diff.groups.len() {
        1 => "The machines are alike.".to_owned(),
        groups if hidden > 0 => {
            format!("{groups} kinds of machine; --all shows {} more.", count_of(hidden, "difference"))
        }
        groups => format!("{groups} kinds of machine."),
    };
    out.blank()?;
    out.paragraph(&Text::styled(
        format!("{summary} Usable on all: {}.", count_of(diff.common.len(), "event")),
        style::STRONG,
    ))
}
