//! Finds a row by one of libpfm's names for it, or by its bits. An index is sorted pairs of a hash and a position.

use crate::bits::Words;

/// The same on the machine that builds lspmu and the one that runs it, and for either case of a letter.
fn hash(bytes: impl Iterator<Item = u8>) -> u32 {
    bytes.fold(0, |hash: u32, byte| hash.wrapping_mul(31).wrapping_add(u32::from(byte | 0x20)))
}

pub(super) fn hash_of_name(event: &str, umask: &str) -> u32 {
    hash(event.bytes()).rotate_left(16) ^ hash(umask.bytes())
}

pub(super) fn hash_of_bits(words: &Words) -> u32 {
    (words.iter().fold(0, |hash: u64, word| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32))) as u32
}

pub(super) fn to_bytes(mut pairs: Vec<(u32, usize)>) -> Vec<u8> {
    pairs.sort_unstable();
    pairs.into_iter().flat_map(|(hash, position)| (u64::from(hash) << 32 | position as u64).to_le_bytes()).collect()
}

/// The positions that have this hash. The caller checks each.
pub(super) fn positions(index: &[u8], hash: u32) -> impl Iterator<Item = usize> {
    let (pairs, split) = (index.as_chunks().0, |pair: &[u8; 8]| {
        let pair = u64::from_le_bytes(*pair);
        ((pair >> 32) as u32, pair as u32 as usize)
    });
    let rest = pairs[pairs.partition_point(|pair| split(pair).0 < hash)..].iter().map(split);
    rest.take_while(move |(own, _)| *own == hash).map(|(_, position)| position)
}
