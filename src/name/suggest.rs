//! Near names for one that was not found.

use tiny_sort::stable::sort_by_key;

const MOST_SUGGESTIONS: usize = 5;
/// No real name is this long, and distance costs the square of the length.
const LONGEST_TYPO: usize = 160;

/// The values whose keys are nearest to `typed`: a few typing slips away, or else containing it.
pub(crate) fn nearest<K: AsRef<str>, V: PartialEq>(typed: &str, candidates: impl Iterator<Item = (K, V)>) -> Vec<V> {
    if typed.is_empty() || typed.len() > LONGEST_TYPO {
        return Vec::new();
    }
    let typed = normalized(typed);
    let tolerance = typed.len().div_ceil(4).min(4);
    let distance = |key: &str| {
        let key = normalized(key);
        if key.len().abs_diff(typed.len()) <= tolerance {
            let slips = strsim::osa_distance(&typed, &key);
            if slips <= tolerance && !has_another_word(&typed, &key) {
                return Some(slips);
            }
        }
        // A name that only contains the text ranks after every slip, the shortest first.
        (typed.len() >= 3 && key.contains(&typed)).then_some(tolerance + key.len())
    };
    let mut near: Vec<_> = candidates.filter_map(|(key, value)| Some((distance(key.as_ref())?, value))).collect();
    sort_by_key(&mut near, |(distance, _)| *distance);
    let best = near.first().map_or(0, |(distance, _)| *distance);
    let mut values = Vec::new();
    for (distance, value) in near {
        let is_near_enough = best > tolerance || distance <= best + 1;
        if values.len() < MOST_SUGGESTIONS && is_near_enough && !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

/// Whether one name has a different word in the place of one of the other's, as with `hit` and `miss`,
/// or `l1` and `l2`. That is another meaning, and no typing slip.
fn has_another_word(typed: &str, key: &str) -> bool {
    let is_another = |(own, other): (&str, &str)| {
        let differences = || own.chars().zip(other.chars()).filter(|(a, b)| a != b);
        let is_other_number =
            own != other && own.len() == other.len() && differences().all(|(a, b)| a.is_numeric() && b.is_numeric());
        is_other_number || strsim::osa_distance(own, other) > own.len().max(other.len()).div_ceil(4)
    };
    typed.split('_').count() == key.split('_').count() && typed.split('_').zip(key.split('_')).any(is_another)
}

/// The name in lower case with one kind of separator, since neither difference counts as a slip.
fn normalized(name: &str) -> String {
    let mut plain = String::with_capacity(name.len());
    plain.extend(name.chars().map(|c| if matches!(c, '-' | '.' | ':') { '_' } else { c.to_ascii_lowercase() }));
    plain
}
