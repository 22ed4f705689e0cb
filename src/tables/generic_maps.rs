//! What each core driver counts for the generic events, from `data/generic.tsv`.

use super::layouts::ModelName;
use crate::bits::{Words, parse_number};
use crate::text::{Cut, lines_of};

const MAPS: &str = include_str!("../../data/generic.tsv");

/// The `EVENT=BITS` entries of the maps that one core type uses.
pub(crate) struct GenericMap(Vec<(&'static str, &'static str)>);

impl GenericMap {
    /// `pmu_names` are the words that stand for the PMU in the file.
    pub fn find(model: Option<&ModelName>, pmu_names: &[&str]) -> Option<Self> {
        lines_of(MAPS).find_map(|row| {
            let mut columns = row.strip_prefix("pmu\t")?.pieces(b'\t');
            let (models, pmus, maps) = (columns.next()?, columns.next()?, columns.next()?);
            let is_for_model = models == "*" || model.is_some_and(|model| model.is_among(models));
            let is_for_pmu = pmus == "*" || pmus.pieces(b' ').any(|name| pmu_names.contains(&name));
            let entries = maps.pieces(b' ').filter_map(entries_of).flat_map(|entries| entries.pieces(b' '));
            (is_for_model && is_for_pmu).then(|| Self(entries.filter_map(|entry| entry.cut(b'=')).collect()))
        })
    }

    /// The bits that the driver tries for the generic event of this name, in its order.
    pub fn candidates(&self, event: &str) -> impl Iterator<Item = Words> {
        self.0.iter().filter(move |(name, _)| *name == event).filter_map(|(_, bits)| parse_words(bits))
    }
}

fn entries_of(map: &str) -> Option<&'static str> {
    lines_of(MAPS).find_map(|row| row.strip_prefix("map\t")?.strip_prefix(map)?.strip_prefix('\t'))
}

/// `CONFIG` or `CONFIG,CONFIG1`
fn parse_words(text: &str) -> Option<Words> {
    let (config, config1) = text.cut(b',').unwrap_or((text, "0"));
    Some([parse_number(config).ok()?, parse_number(config1).ok()?, 0, 0, 0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_map_exists_and_every_entry_parses() {
        let maps = MAPS.lines().filter(|row| row.starts_with("pmu")).flat_map(|row| row.rsplit('\t').take(1));
        for map in maps.flat_map(|maps| maps.split(' ')) {
            for entry in entries_of(map).expect(map).split(' ') {
                assert!(parse_words(entry.split_once('=').unwrap().1).is_some(), "{map}: {entry}");
            }
        }
    }
}
