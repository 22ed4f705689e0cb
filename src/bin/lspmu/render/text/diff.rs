//! The text of `lspmu diff`.

use std::io;

use lspmu::report::{Diff, Difference, DifferenceKind, MachineGroup};

use super::verdict::mark_style;
use super::words::{count_of, first_few, label};
use crate::render::styled::{Text, style};
use crate::render::terminal::Out;

const MOST_NAMED: usize = 8;
const MOST_DIFFERENCES: usize = 20;

pub fn write(out: &mut Out, diff: &Diff, in_full: bool) -> io::Result<()> {
    let (most_named, most_differences) =
        if in_full { (usize::MAX, usize::MAX) } else { (MOST_NAMED, MOST_DIFFERENCES) };
    for (number, group) in (1..).zip(&diff.groups) {
        describe_group(out, number, group, most_named)?;
    }
    // Those of metrics come last, and have an allowance of their own.
    let by_sort = diff.differences.chunk_by(|a, b| a.metrics.is_empty() == b.metrics.is_empty());
    let shown: Vec<_> = by_sort.flat_map(|differences| differences.iter().take(most_differences)).collect();
    for difference in &shown {
        out.blank()?;
        describe_difference(out, difference, most_named)?;
    }
    let hidden = diff.differences.len() - shown.len();
    let summary = match diff.groups.len() {
        1 => "The machines are alike.".to_owned(),
        groups if hidden > 0 => {
            format!("{groups} kinds of machine; --all shows {} more.", count_of(hidden, "difference"))
        }
        groups => format!("{groups} kinds of machine."),
    };
    let mut common = count_of(diff.common.len(), "event");
    if !diff.common_metrics.is_empty() {
        common += &format!(" and {}", count_of(diff.common_metrics.len(), "metric"));
    }
    out.blank()?;
    out.paragraph(&Text::styled(format!("{summary} Usable on all: {common}."), style::STRONG))
}

fn describe_group(out: &mut Out, number: usize, group: &MachineGroup, most_named: usize) -> io::Result<()> {
    let facts =
        format!(": {}, with {} usable", count_of(group.machines.len(), "machine"), count_of(group.usable, "event"));
    out.line(&Text::styled(format!("Group {number}"), style::STRONG).and(facts, style::PLAIN))?;
    out.hanging(&label("machines"), &first_few(group.machines.iter(), most_named))?;
    for (name, set) in [("CPU", &group.cpus), ("kernel", &group.kernels), ("as", &group.privileges)] {
        if !set.is_empty() {
            out.hanging(&label(name), &first_few(set.iter(), most_named))?;
        }
    }
    Ok(())
}

fn describe_difference(out: &mut Out, difference: &Difference, most_named: usize) -> io::Result<()> {
    let heading = match difference.kind {
        DifferenceKind::Event => "Not on every machine",
        DifferenceKind::Encoding => "Encodings differ",
        DifferenceKind::Metric => "Metrics differ",
        _ => "Marks differ",
    };
    let (names, things) = match difference.kind {
        DifferenceKind::Metric => (&difference.metrics, "metric"),
        _ => (&difference.events, "event"),
    };
    out.line(&Text::styled(heading, style::STRONG).and(format!(": {}", count_of(names.len(), things)), style::PLAIN))?;
    out.hanging(&Text::from("  "), &first_few(names.iter(), most_named))?;
    for side in &difference.sides {
        let mut line = Text::styled(if side.groups.len() == 1 { "group " } else { "groups " }, style::FAINT);
        line.append(&first_few(side.groups.iter().map(|index| index + 1), most_named));
        line.push(": ", style::FAINT);
        line.push(&side.description, side.status.map_or(style::PLAIN, mark_style));
        out.hanging(&Text::from("    "), &line)?;
    }
    Ok(())
}
