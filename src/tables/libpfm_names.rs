//! libpfm's PMUs and events as libpfm itself lists them, for callers of the library.

use std::sync::Arc;

use super::collection::Tables;
use super::compose::Request;
use super::libpfm::{PfmEvent, PfmPmu, Umask};
use crate::bits::Field;

/// One of libpfm's PMUs, such as `spr` or `skx_unc_imc0`, whether or not the machine has it.
///
/// Its names are spelled as libpfm spells them. [`Catalog::resolve`](crate::Catalog::resolve) gives their bits.
///
/// ```
/// let pmu = lspmu::Tables::built_in().libpfm_pmu("spr").unwrap();
/// let event = pmu.event("br_inst_retired").unwrap();
/// assert_eq!((event.name(), event.config()), ("BR_INST_RETIRED", 0xc4));
/// assert!(event.unit_masks().any(|mask| mask.name == "ALL_BRANCHES" && mask.default));
/// ```
#[derive(Clone, Debug)]
pub struct LibpfmPmu(pub(crate) PfmPmu);

/// An event in one of libpfm's tables.
#[derive(Clone, Copy, Debug)]
pub struct LibpfmEvent<'a>(&'a PfmEvent);

#[doc(hidden)]
impl Tables {
    /// Every PMU of libpfm's that there is a table for. `cpum_cf` comes once for each machine type.
    pub fn libpfm_pmus(&self) -> Vec<LibpfmPmu> {
        PfmPmu::all().into_iter().map(LibpfmPmu).collect()
    }

    /// The last of [`Tables::libpfm_pmus`] that has this name, in any letter case.
    pub fn libpfm_pmu(&self, name: &str) -> Option<LibpfmPmu> {
        PfmPmu::named(&name.to_ascii_lowercase()).pop().map(LibpfmPmu)
    }
}

impl LibpfmPmu {
    /// libpfm's name for it.
    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// The name of the table for a CPU that has it.
    pub fn model(&self) -> &'static str {
        self.0.models().next().unwrap_or_default()
    }

    /// Whether it spans many CPUs, as `ix86arch` and `rapl` do, or is an old name for another PMU.
    pub fn is_shared(&self) -> bool {
        self.0.only_adds_names()
    }

    /// Whether both came from one call, and have one table, as most instances of an uncore PMU do.
    pub fn shares_table_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.table, &other.0.table)
    }

    /// How many events it has.
    pub fn event_count(&self) -> usize {
        self.0.event_count
    }

    /// The names of its events, without unit masks.
    pub fn event_names(&self) -> impl ExactSizeIterator<Item = &'static str> {
        self.0.table.names()
    }

    /// Where the event of this name is among [those](Self::event_names), in any letter case.
    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.0.table.position_of(name)
    }

    /// The name at that position.
    pub fn name_at(&self, position: usize) -> &'static str {
        self.0.table.name_at(position)
    }

    /// The event at that position.
    pub fn event_at(&self, position: usize) -> LibpfmEvent<'_> {
        LibpfmEvent(self.0.table.event_at(position))
    }

    /// What libpfm makes of an event and its unit masks: the event that it stands for, and its unit masks with the
    /// defaults, in the table's order. `None` if libpfm would refuse them.
    pub fn in_full<'n>(
        &self,
        event: &str,
        mut umasks: impl Iterator<Item = &'n str>,
        has_raw_umask: bool,
    ) -> Option<(LibpfmEvent<'_>, Vec<&Umask>)> {
        let mut request = Request::for_event(&self.0.table, event)?;
        let mut composed =
            umasks.all(|umask| request.add_umask(umask)).then(|| request.compose(has_raw_umask, false).ok())??;
        composed.umasks.sort_unstable_by_key(|umask| std::ptr::from_ref(*umask));
        Some((LibpfmEvent(composed.event), composed.umasks))
    }

    /// The event of this name, in any letter case.
    pub fn event(&self, name: &str) -> Option<LibpfmEvent<'_>> {
        self.0.table.get(name).map(LibpfmEvent)
    }
}

impl<'a> LibpfmEvent<'a> {
    /// Its name.
    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// The bits of `config` that select it, before any unit mask.
    pub fn config(&self) -> u64 {
        self.0.without_umasks().words[0]
    }

    /// The event that it is another name for, perhaps with unit masks and modifiers.
    pub fn same_as(&self) -> Option<&'static str> {
        self.0.same_as
    }

    /// Whether its row has this flag. `data/README.md` lists them.
    pub fn has(&self, flag: &str) -> bool {
        self.0.has(flag)
    }

    /// Whether a modifier of this name sets one of its fields.
    pub fn takes(&self, modifier: &str) -> bool {
        self.0.modifiers.get(modifier).is_some()
    }

    /// Its unit masks.
    pub fn unit_masks(&self) -> impl Iterator<Item = &'a Umask> + use<'a> {
        self.0.umasks.iter()
    }

    /// The fields that its modifiers set, under libpfm's names, such as `c`.
    pub fn modifiers(&self) -> impl Iterator<Item = &'a Field> + use<'a> {
        self.0.modifiers.fields().filter(|field| field.name() != "umask")
    }
}
