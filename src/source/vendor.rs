//! The events of the vendor's table, encoded for the PMU's format fields.

use super::definition::{DefinedBy, EventDef, Obstacle};
use super::note::Note;
use crate::bits::{Definition, Words};
use crate::name::{Fault, NameErrorKind, Parsed, printed_name};
use crate::pmu::PmuView;
use crate::tables::Row;
use crate::text::Cut;

const UMASK_LOST: &str = "extended-umask-lost";

/// The event as the table alone defines it.
pub(super) fn define(view: &PmuView, row: &Row<'_>) -> Parsed<EventDef> {
    if row.has(UMASK_LOST) {
        let message = format!(
            "the imported table has lost the extended unit mask of `{}`, so its bits are not known; `lspmu tables \
             import` a checkout of intel/perfmon, which has them",
            row.name
        );
        return Err(Fault::new(NameErrorKind::Unsupported, "", message));
    }
    let (definition, obstacle) = encode(view, row)?;
    let mut event = EventDef {
        name: printed_name(row.name),
        defined_by: DefinedBy::Vendor,
        definition,
        default_period: default_period(row),
        obstacle,
        ..EventDef::default()
    };
    if has_settings(row) {
        event.scale = row.value("scale").and_then(|scale| scale.parse().ok());
        event.unit = row.value("unit").filter(|unit| !unit.is_empty()).map(str::to_owned);
        event.add_caveats(row.caveats());
        event.notes.extend(errata_of(row));
    }
    Ok(event)
}

/// All that [`define`] gives to an event's encoding, where its row has no setting and it has no obstacle.
#[derive(Clone, Copy)]
pub(crate) struct PlainBits {
    pub words: Words,
    pub period: u64,
    pub default_period: Option<u64>,
}

pub(super) fn plain_bits(view: &PmuView, row: &Row<'_>) -> Option<PlainBits> {
    if has_settings(row) || row.has(UMASK_LOST) {
        return None;
    }
    let Definition { words, period, .. } = row.encode(view.layout()).ok()?;
    Some(PlainBits { words, period, default_period: default_period(row) })
}

fn has_settings(row: &Row<'_>) -> bool {
    row.flags.cut(b'=').is_some()
}

fn default_period(row: &Row<'_>) -> Option<u64> {
    (row.period != 0).then_some(row.period)
}

pub(super) fn errata_of(row: &Row<'_>) -> Option<Note> {
    row.value("errata").map(|ids| Note::Errata(ids.to_owned()))
}

/// A virtual machine or an older kernel may lack a field. The event is then encoded for the built-in layout, and has an
/// obstacle.
pub(super) fn encode(view: &PmuView, row: &Row<'_>) -> Parsed<(Definition, Option<Obstacle>)> {
    row.encode(view.layout()).map(|definition| (definition, None)).or_else(|problem| {
        match row.encode(view.built_in_layout()) {
            Ok(definition) => Ok((definition, Some(Obstacle::BeyondDriver(problem)))),
            Err(_) => Err(Fault::new(
                NameErrorKind::UnknownTerm,
                "",
                format!("the table's `{}` cannot be encoded: {problem}", row.name),
            )),
        }
    })
}
