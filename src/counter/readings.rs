//! The readings of a set of counters.

use std::ops::{Deref, Index};
use std::sync::Arc;
use std::time::Duration;

use super::layout::Layout;
use super::reading::Reading;
use crate::cpu_list::CpuList;

/// A reading for each event, in the order in which they were given. Groups are flattened.
///
/// It is a slice of [`Reading`]s that can also be indexed by name.
#[derive(Clone, Debug, Default)]
pub struct Readings {
    pub(super) all: Vec<Reading>,
    /// One for each single event that is counted. The layout makes `all` of them.
    pub(super) events: Vec<Reading>,
    pub(super) layout: Arc<Layout>,
    pub(super) elapsed: Duration,
    pub(super) cpus: Option<CpuList>,
}

impl PartialEq for Readings {
    fn eq(&self, other: &Self) -> bool {
        (&self.all, self.elapsed, &self.cpus) == (&other.all, other.elapsed, &other.cpus)
    }
}

impl Readings {
    #[cfg(test)]
    pub(crate) fn of(all: Vec<Reading>) -> Self {
        Self { all, ..Self::default() }
    }

    pub(super) fn new(events: Vec<Reading>, layout: Arc<Layout>, elapsed: Duration, cpus: Option<CpuList>) -> Self {
        Self { all: layout.describe(&events), events, layout, elapsed, cpus }
    }

    /// The wall time that they cover: from each start of the counters to the next stop, or to the reading.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The CPUs that they cover, if they are the readings of one CPU, one core or one socket.
    pub fn cpus(&self) -> Option<&CpuList> {
        self.cpus.as_ref()
    }

    /// The reading of the event that was written as `name`, or failing that, is called so.
    pub fn by_name(&self, name: &str) -> Option<&Reading> {
        self.all
            .iter()
            .find(|reading| reading.input == name)
            .or_else(|| self.all.iter().find(|reading| reading.is_called(name)))
    }
}

impl Deref for Readings {
    type Target = [Reading];

    fn deref(&self) -> &[Reading] {
        &self.all
    }
}

impl Index<usize> for Readings {
    type Output = Reading;

    fn index(&self, position: usize) -> &Reading {
        &self.all[position]
    }
}

impl Index<&str> for Readings {
    type Output = Reading;

    /// Panics if there is no such event; [`Readings::by_name`] does not.
    fn index(&self, name: &str) -> &Reading {
        self.by_name(name).unwrap_or_else(|| panic!("no event named `{name}` is being counted"))
    }
}

impl<'a> IntoIterator for &'a Readings {
    type Item = &'a Reading;
    type IntoIter = std::slice::Iter<'a, Reading>;

    fn into_iter(self) -> Self::IntoIter {
        self.all.iter()
    }
}
