//! lspmu's own metrics, as `data/metrics.tsv` defines them for each core type.

use foldhash::HashSet;

use super::definition::Definition;
use crate::pmu::PmuView;
use crate::source::Portable;
use crate::text::{Cut, before, lines_of};

const DEFINITIONS: &str = include_str!("../../data/metrics.tsv");

fn rows() -> impl Iterator<Item = Vec<&'static str>> {
    lines_of(DEFINITIONS).filter(|row| !row.is_empty() && !row.starts_with('#')).map(|row| row.pieces(b'\t').collect())
}

/// Every metric, in the order of the file, as it is on one core type.
pub(crate) fn built_in_definitions(core: &PmuView) -> Vec<Definition> {
    let mut definitions: Vec<Definition> = Vec::new();
    let mut is_settled = false;
    for row in rows() {
        if let Some(definition) = heading(&row) {
            definitions.push(definition);
            is_settled = false;
        }
        let Some(definition) = definitions.last_mut() else { continue };
        match row[..] {
            ["over", threshold] => definition.threshold = Some(threshold.into()),
            ["under", parent] => definition.parent = Some(parent.to_owned()),
            ["vendors", names] => definition.vendors_names = names.split(' ').map(str::to_owned).collect(),
            ["sample", cores, events] if Portable::is_among(core, cores) => {
                definition.samples.extend(events.split(' ').map(str::to_owned));
            }
            ["next", advice] => definition.advice = Some(advice.to_owned()),
            [kind @ ("exact" | "about" | "none"), cores, text, ref caveats @ ..]
                if !is_settled && Portable::is_among(core, cores) =>
            {
                match kind {
                    "none" => definition.unmeasurable = Some(text.to_owned()),
                    _ => definition.formula = text.into(),
                }
                definition.caveats = caveats.iter().map(|&caveat| caveat.to_owned()).collect();
                is_settled = true;
            }
            _ => {}
        }
    }
    for position in 0..definitions.len() {
        let (earlier, [own, ..]) = definitions.split_at_mut(position) else { break };
        own.level = match &own.parent {
            Some(parent) => {
                earlier.iter().find(|other| other.name == *parent).and_then(|parent| Some(parent.level? + 1))
            }
            None => own.groups.iter().any(|group| group == "topdown").then_some(1),
        };
    }
    definitions
}

fn heading(row: &[&str]) -> Option<Definition> {
    match *row {
        ["metric", name, groups, scale_unit, description] => Some(Definition {
            name: name.to_owned(),
            groups: groups.split_whitespace().map(str::to_owned).collect(),
            scale_unit: scale_unit.to_owned(),
            description: description.to_owned(),
            ..Definition::default()
        }),
        ["part", name] => Some(Definition { name: name.to_owned(), is_part: true, ..Definition::default() }),
        _ => None,
    }
}

/// Each group's name and description.
pub(crate) fn built_in_groups() -> impl Iterator<Item = (&'static str, &'static str)> {
    rows().filter_map(|row| if let ["group", name, description] = row[..] { Some((name, description)) } else { None })
}

/// Mends the known faults of vendors' formulas, and says so in their caveats.
pub(crate) fn correct(definitions: &mut [Definition]) {
    for row in rows() {
        let ["mend", wrong, right, ref why @ ..] = row[..] else { continue };
        for definition in definitions.iter_mut().filter(|definition| definition.formula.text.contains(wrong)) {
            definition.formula = definition.formula.text.replace(wrong, right).into();
            definition.caveats = why.iter().map(|&why| why.to_owned()).collect();
        }
    }
}

/// Reads from the groups and descriptions of the kernel's tables where each metric is in its vendor's top-down tree.
pub(crate) fn read_tree(definitions: &mut [Definition]) {
    let names: HashSet<_> = definitions.iter().map(|definition| definition.name.clone()).collect();
    for definition in definitions {
        let groups = || definition.groups.iter();
        let level_in =
            |group: &String| group.strip_prefix("TopdownL").or(group.strip_prefix("PipelineL"))?.parse().ok();
        let parent = groups().filter_map(|group| group.strip_suffix("_group")).find(|parent| names.contains(*parent));
        definition.level = groups().find_map(level_in).filter(|&level| level == 1 || parent.is_some());
        definition.parent = definition.level.and(parent).map(str::to_owned);
        if let Some((_, rest)) = definition.long_description.split_once("Sample with: ") {
            let events = before(rest, b' ').trim_end_matches('.').split(';');
            definition.samples = events.map(|event| event.trim_end_matches("_PS").to_ascii_lowercase()).collect();
        }
    }
}
