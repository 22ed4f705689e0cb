//! lspmu's own metrics, as `data/metrics.tsv` defines them for each core type.

use super::definition::Definition;
use crate::pmu::PmuView;
use crate::source::Portable;

const DEFINITIONS: &str = include_str!("../../data/metrics.tsv");

fn rows() -> impl Iterator<Item = Vec<&'static str>> {
    DEFINITIONS.lines().filter(|row| !row.is_empty() && !row.starts_with('#')).map(|row| row.split('\t').collect())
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
