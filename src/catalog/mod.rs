//! A machine together with the tables: list, search, resolve and decode. Opens no event.

mod arm;
mod decode;
mod details;
mod encode;
mod encoding;
mod event;
mod fields;
mod found;
mod generic;
mod inventory;
mod libpfm;
mod list;
mod lookup;
mod pmus;
mod query;
mod resolve;
mod select;
mod site;
mod sites;
mod special;
mod spell;
mod suggest;
mod unknown;
mod vendor;

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

pub use decode::{DecodeMatch, Decoded};
pub use details::{Details, UnitMask};
pub use encoding::{Encoding, Resolved};
pub(crate) use encoding::{Flaw, by_family, one_per_family};
pub use event::{DescriptionSource, Event, PreciseSupport};
pub(crate) use generic::Generic;
pub use list::{Folded, Listing};
pub use pmus::{PmuInfo, PmuInstance, PmuKind};
pub use query::Query;
pub(crate) use site::{Presence, Site};

use crate::error::excerpt;
use crate::probe::Recording;
use crate::tables::Glossary;
use crate::{Error, Machine, Origin, Tables, Warning};

/// The events of one machine, and the names that they go by.
///
/// Making one is cheap: files and tables are read when first needed, and kept. It can be shared
/// between threads.
#[derive(Debug)]
pub struct Catalog {
    machine: Machine,
    tables: Tables,
    sites: OnceLock<Vec<Arc<Site>>>,
    /// Stands in for the core PMU when neither sysfs nor the tables have one.
    unknown_core: OnceLock<Arc<Site>>,
    selections: Mutex<FxHashMap<String, Arc<select::Selection>>>,
    glossary: OnceLock<Glossary>,
    /// The verdicts of a snapshot's machine.
    pub(crate) recording: Option<Recording>,
}

impl Catalog {
    /// This machine, with the built-in tables and any that the user imported.
    pub fn live() -> Result<Self, Error> {
        Self::new(Machine::live()?, Tables::load())
    }

    /// Any machine with any tables.
    ///
    /// Fails if the machine was given a CPU that is neither an id nor the name of a table.
    pub fn new(machine: Machine, tables: Tables) -> Result<Self, Error> {
        for id in machine.cpu_ids().iter().filter(|_| machine.origin() == Origin::Described) {
            if !looks_like_an_id(&id.id) && tables.model_for(&id.id).is_none() {
                let near = suggest::nearest(&id.id, tables.model_names().into_iter().map(|name| (name, name)));
                let hint = near
                    .first()
                    .map_or("`lspmu tables` lists them".to_owned(), |name| format!("did you mean `{name}`?"));
                return Err(Error::Argument(format!(
                    "`{}` is neither a CPU id nor the name of a table; {hint}",
                    excerpt(&id.id)
                )));
            }
            if let Some(pmu) =
                id.pmu.as_ref().filter(|pmu| machine.has_sysfs && !machine.core_pmus().any(|core| core.name == **pmu))
            {
                return Err(Error::Argument(format!("`{}` is not a core PMU of the machine", excerpt(pmu))));
            }
        }
        Ok(Self {
            machine,
            tables,
            sites: OnceLock::new(),
            unknown_core: OnceLock::new(),
            selections: Mutex::default(),
            glossary: OnceLock::new(),
            recording: None,
        })
    }

    /// The machine.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The tables.
    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// The name of the table for a CPU id. `None` if the tables do not know that CPU.
    pub fn model_of(&self, cpu_id: &str) -> Option<String> {
        self.tables.model_for(cpu_id).map(|model| model.name.clone())
    }

    /// The damaged or unreadable files met so far. Since files are read late, ask last.
    pub fn warnings(&self) -> Vec<Warning> {
        [self.machine.warnings(), self.tables.warnings()].concat()
    }

    pub(crate) fn sites(&self) -> &[Arc<Site>] {
        self.sites.get_or_init(|| sites::sites_of(&self.machine, &self.tables))
    }

    /// The core PMUs that the machine has, or if it has none, those of its CPU's table.
    pub(crate) fn core_sites(&self) -> impl Iterator<Item = &Arc<Site>> {
        let has_own = self.machine.core_pmus().next().is_some();
        self.sites().iter().filter(move |site| site.is_core && site.pmu().is_some() == has_own && site.is_sound())
    }

    /// Where a generic hardware event or a raw code goes. There is always one.
    fn generic_sites(&self) -> impl Iterator<Item = &Arc<Site>> {
        let presence = if self.machine.has_sysfs { Presence::Absent } else { Presence::Assumed };
        let stand_in =
            || self.unknown_core.get_or_init(|| Arc::new(Site::new("cpu", true, presence, None, Vec::new())));
        let has_sites = self.has_typed_cores() || self.core_sites().count() == 1;
        self.core_sites().filter(move |_| has_sites).chain((!has_sites).then(stand_in))
    }

    /// Whether a generic event must say which kind of core it is for, which takes sysfs's numbers.
    fn has_typed_cores(&self) -> bool {
        self.core_sites().filter(|site| site.pmu().is_some()).nth(1).is_some()
    }
}

fn looks_like_an_id(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    lower.starts_with("0x")
        || lower.starts_with("ibm")
        || text.split('-').nth(1).is_some_and(|family| family.parse::<u32>().is_ok())
}
