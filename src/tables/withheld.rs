//! The events that a driver keeps from some revisions of a CPU, from `data/withheld.tsv`.

use super::cpu_match::matches_whole;
use crate::bits::parse_number;
use crate::text::{Cut, lines_of};

const WITHHELD: &str = include_str!("../../data/withheld.tsv");

/// If the driver refuses this config on the CPU with this id, that CPU's revision in words.
pub(crate) fn revision_without(cpu_id: &str, config: u64) -> Option<&'static str> {
    lines_of(WITHHELD).filter(|row| !row.starts_with('#')).find_map(|row| {
        let mut columns = row.pieces(b'\t');
        let (pattern, revision, configs) = (columns.next()?, columns.next()?, columns.next()?);
        let is_listed = configs.pieces(b' ').any(|listed| parse_number(listed).is_ok_and(|listed| listed == config));
        (is_listed && matches_whole(pattern, &[cpu_id])).then_some(revision)
    })
}
