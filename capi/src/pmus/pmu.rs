//! One PMU as clients see it.

use std::ffi::{CStr, c_char};
use std::sync::{Arc, OnceLock};

use lspmu::Catalog;
use lspmu::internal::{LibpfmPmu, PmuOutline};

use super::details::Details;
use super::events::Bits;
use super::generic::GenericEvent;
use super::numbers::{OLD_LIMIT, Row};
use super::traits::{PmuType, Traits};
use crate::error::Result;
use crate::strings::keep;

/// Where a PMU's events come from.
pub enum Source {
    /// A PMU of the machine: libpfm's table if there is one, and then sysfs and the vendor's table.
    Machine {
        outline: PmuOutline,
        table: Option<LibpfmPmu>,
    },
    /// libpfm's table alone, for a PMU that is absent, or that repeats some events of the core.
    Table(LibpfmPmu),
    /// The kernel's generic events, and the tracepoints.
    Generic(OnceLock<Vec<GenericEvent>>),
    /// Raw codes for the core.
    Raw,
    Portable,
}

pub type KeptBits = OnceLock<Box<Result<Bits>>>;

pub struct Pmu {
    /// 0 until it has one that old clients reach.
    pub number: u32,
    pub name: String,
    pub source: Source,
    pub is_present: bool,
    /// libpfm's `is_dfl`.
    pub is_default: bool,
    /// Clients want exactly one core PMU, so a hybrid CPU's other core types pose as generic ones.
    pub is_other_core: bool,
    /// Those of a PMU that libpfm does not know are read from sysfs on first use.
    traits: OnceLock<Traits>,
    texts: OnceLock<[&'static CStr; 2]>,
    /// The names of the events that follow those of libpfm's table. Like instances share them.
    pub(super) further_names: OnceLock<Arc<[String]>>,
    /// For libpfm's events, and for the further ones.
    pub(super) bits: [OnceLock<Vec<KeptBits>>; 2],
    /// The instances of an absent PMU share them.
    pub(super) details: Arc<OnceLock<Vec<OnceLock<Box<Details>>>>>,
}

impl Pmu {
    pub fn new(name: &str, source: Source, traits: Option<Traits>) -> Self {
        Self {
            number: 0,
            name: name.to_owned(),
            source,
            is_present: true,
            is_default: false,
            is_other_core: false,
            traits: traits.map(OnceLock::from).unwrap_or_default(),
            texts: OnceLock::new(),
            further_names: OnceLock::new(),
            bits: Default::default(),
            details: Arc::default(),
        }
    }

    /// A present PMU that libpfm knows.
    pub fn known(row: Row, source: Source) -> Self {
        let number = if row.number < OLD_LIMIT { row.number } else { 0 };
        Self { number, ..Self::new(row.name(), source, Some(row.traits)) }
    }

    pub fn absent(row: Row, table: LibpfmPmu) -> Self {
        Self { number: row.number, is_present: false, ..Self::known(row, Source::Table(table)) }
    }

    /// Whether both are absent, and are instances of one uncore PMU with the same events.
    pub fn is_like_absent(&self, other: &Self) -> bool {
        let (Source::Table(own), Source::Table(others)) = (&self.source, &other.source) else { return false };
        self.traits().kind == PmuType::Uncore && own.model() == others.model() && own.shares_table_with(others)
    }

    pub fn traits(&self) -> Traits {
        *self.traits.get_or_init(|| Traits::of(self.outline().expect("only the machine's PMUs start without traits")))
    }

    pub fn listed_type(&self) -> PmuType {
        if self.is_other_core { PmuType::Generic } else { self.traits().kind }
    }

    pub fn is_hardware(&self) -> bool {
        matches!(self.source, Source::Machine { .. } | Source::Table(_))
    }

    /// Whether it is one like `ix86arch`, whose events have the fields of whichever core counts them.
    pub fn has_shared_table(&self) -> bool {
        matches!(&self.source, Source::Table(table) if table.is_shared())
    }

    pub fn outline(&self) -> Option<&PmuOutline> {
        match &self.source {
            Source::Machine { outline, .. } => Some(outline),
            _ => None,
        }
    }

    /// The outline that words its events. That of an absent PMU is made for the purpose.
    pub(super) fn any_outline(&self, catalog: &Catalog) -> Option<PmuOutline> {
        self.outline().cloned().or_else(|| catalog.outlines_named(&self.name).into_iter().next())
    }

    /// Its name and its description, as C strings that last as long as the process.
    pub fn texts(&self) -> [*const c_char; 2] {
        match Some(&self.name).filter(|_| matches!(self.source, Source::Table(_))).and_then(|name| Row::named(name)) {
            Some(row) => row.texts(),
            None => self.texts.get_or_init(|| [keep(&self.name), keep(&self.description())]).map(CStr::as_ptr),
        }
    }

    fn description(&self) -> String {
        match &self.source {
            Source::Machine { outline, .. } => match outline.model().filter(|_| outline.is_core()) {
                Some(model) => format!("The {} PMU of {model}", outline.name()),
                None => format!("The {} PMU", outline.name()),
            },
            Source::Table(_) => unreachable!("its row has its texts"),
            Source::Generic(_) => "The kernel's generic events and tracepoints".to_owned(),
            Source::Raw => "Raw codes for the core".to_owned(),
            Source::Portable => "Names that mean the same on every CPU".to_owned(),
        }
    }
}
