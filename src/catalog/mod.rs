//! The questions that can be asked of a machine and the tables: what a name resolves to, which
//! events there are, what is known of one, and what some bits mean. None of them opens an event.

mod base;
mod counterpart;
mod decode;
mod details;
mod event;
mod find;
mod list;
mod metrics;
mod named;
mod offcore;
mod outline;
mod portable;
mod resolve;
mod translate;
mod unknown;

pub use base::Catalog;
pub use counterpart::Likeness;
pub use decode::{DecodeMatch, Decoded};
pub use details::{Details, UnitMask};
pub use event::{DescriptionSource, Event, Extent, PreciseSupport};
pub use find::{Correction, Finding, FindingKind, Findings, Measuring};
pub(crate) use list::Listed;
pub use list::{Folded, Line, LineText, Listing, PmuInfo, PmuInstance, Query, Topic};
pub(crate) use metrics::{Binder, NeededEvent, Needs, NoFormula, Watching};
pub use metrics::{Metric, MetricGroup, TopDownNode};
pub use named::Named;
pub use outline::{EventOutline, PmuOutline};
pub use portable::{PapiPreset, PapiPresets};
pub use translate::Translation;
