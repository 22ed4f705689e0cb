//! Finds a row by its name, by one of libpfm's, or by its bits. The glossary's entries are found in the same way.
//!
//! An index is sorted numbers of four bytes. Each has a row's position in as few low bits as the rows need, and the rest
//! of a hash above that.

use crate::bits::Words;
use crate::text::Cut;

/// Multiplying by it carries every bit up to the high ones, which the index keeps.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// A letter's two cases differ in this bit alone.
const CASE_BITS: u64 = u64::from_le_bytes([0x20; 8]);

/// The same on the machine that builds lspmu and the one that runs it, and for either case of a letter.
fn hash(text: &str) -> u64 {
    let (words, tail) = text.as_bytes().as_chunks();
    let last = tail.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    mix(words.iter().map(|word| u64::from_le_bytes(*word)).chain([last]).map(|word| word | CASE_BITS))
}

fn mix(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, |hash: u64, word| (hash ^ word).wrapping_mul(SPREAD).rotate_left(32))
}

pub(in crate::tables) fn hash_of_name(event: &str, umask: &str) -> u32 {
    mix([hash(event), hash(umask), 0]) as u32
}

/// Most rows have their own name in libpfm too, and one entry serves for both.
pub(super) fn hash_of_dotted_name(name: &str) -> u32 {
    let (event, umask) = name.cut(b'.').unwrap_or((name, ""));
    hash_of_name(event, umask)
}

pub(super) fn hash_of_bits(words: &Words) -> u32 {
    mix(*words) as u32
}

fn position_mask(row_count: usize) -> u32 {
    row_count.next_power_of_two() as u32 - 1
}

pub(in crate::tables) fn to_bytes(pairs: impl Iterator<Item = (u32, usize)>, row_count: usize) -> Vec<u8> {
    let mut entries: Vec<_> =
        pairs.map(|(hash, position)| hash & !position_mask(row_count) | position as u32).collect();
    entries.sort_unstable();
    entries.dedup();
    entries.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// The positions that may have this hash. The caller checks each.
pub(in crate::tables) fn positions(index: &[u8], row_count: usize, hash: u32) -> impl Iterator<Item = usize> {
    let (entries, mask) = (index.as_chunks().0, position_mask(row_count));
    let first = entries.partition_point(|entry| u32::from_le_bytes(*entry) < hash & !mask);
    let rest = entries[first..].iter().map(|entry| u32::from_le_bytes(*entry));
    rest.take_while(move |entry| entry & !mask == hash & !mask).map(move |entry| (entry & mask) as usize)
}
