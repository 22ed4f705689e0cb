//! Sets of CPU numbers, as the kernel writes them.

use std::fmt;
use std::sync::Arc;

use tiny_sort::stable::sort;

use crate::limits;
use crate::text::excerpt;

/// A set of CPU numbers. It parses from, displays as and serializes to text such as `0-3,8`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CpuList(Arc<[(u32, u32)]>);

impl CpuList {
    /// The CPU numbers, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    /// Whether `cpu` is in the set.
    pub fn contains(&self, cpu: u32) -> bool {
        self.0.iter().any(|&(first, last)| (first..=last).contains(&cpu))
    }

    /// How many CPUs the set has.
    pub fn len(&self) -> usize {
        self.0.iter().map(|(first, last)| (last - first) as usize + 1).sum()
    }

    /// Whether the set has no CPU.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn union(&self, other: &Self) -> Self {
        self.iter().chain(other.iter()).collect()
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        let is_within = |&(first, last): &(u32, u32)| other.0.iter().any(|range| range.0 <= first && last <= range.1);
        if self.0.iter().all(is_within) {
            self.clone()
        } else {
            self.iter().filter(|&cpu| other.contains(cpu)).collect()
        }
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        text.split(',').map(parse_range).collect::<Result<_, _>>().map(Self::from_ranges)
    }

    fn from_ranges(mut ranges: Vec<(u32, u32)>) -> Self {
        sort(&mut ranges);
        ranges.dedup_by(|next, kept| {
            let joins = next.0 <= kept.1.saturating_add(1);
            if joins {
                kept.1 = kept.1.max(next.1);
            }
            joins
        });
        Self(ranges.into())
    }
}

impl FromIterator<u32> for CpuList {
    fn from_iter<I: IntoIterator<Item = u32>>(cpus: I) -> Self {
        Self::from_ranges(cpus.into_iter().map(|cpu| (cpu, cpu)).collect())
    }
}

/// The first and last CPU of `3` or `0-3`.
fn parse_range(range: &str) -> Result<(u32, u32), String> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(_), Ok(last)) if last > limits::CPU_NUMBER => {
            Err(format!("`{}` is past the limit of CPU {}", excerpt(range), limits::CPU_NUMBER))
        }
        (Ok(first), Ok(last)) if first <= last => Ok((first, last)),
        _ => Err(format!("`{}` is not a CPU number or a range such as 0-3", excerpt(range))),
    }
}

impl fmt::Display for CpuList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (first, last)) in self.0.iter().enumerate() {
            write!(f, "{}{first}", if index == 0 { "" } else { "," })?;
            if last != first {
                write!(f, "-{last}")?;
            }
        }
        Ok(())
    }
}

impl serde::Serialize for CpuList {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for CpuList {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_sorted_and_joined() {
        let list = CpuList::parse("8, 2-3,0-2,4\n").unwrap();
        assert_eq!((list.to_string().as_str(), list.len()), ("0-4,8", 6));
    }

    #[test]
    fn junk_and_huge_numbers_are_refused() {
        for text in ["3-1", "a", "1,,2", "-1", "0-65536", "0-99999999999"] {
            assert!(CpuList::parse(text).is_err(), "{text}");
        }
    }
}
