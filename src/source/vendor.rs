//! The events of the vendor's table, encoded for the PMU's format fields.

use super::definition::{DefinedBy, EventDef, Obstacle};
use super::note::Note;
use crate::bits::Definition;
use crate::name::{Fault, NameErrorKind, Parsed, printed_name};
use crate::pmu::PmuView;
use crate::tables::Row;
use crate::text::Cut;

/// The event as the table alone defines it.
pub(super) fn define(view: &PmuView, row: &Row<'_>) -> Parsed<EventDef> {
    if row.has("extended-umask-lost") {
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
        default_period: (row.period != 0).then_some(row.period),
        obstacle,
        ..EventDef::default()
    };
    if row.flags.cut(b'=').is_some() {
        event.scale = row.value("scale").and_then(|scale| scale.parse().ok());
        event.unit = row.value("unit").filter(|unit| !unit.is_empty()).map(str::to_owned);
        event.add_caveats(row.caveats());
        event.notes.extend(errata_of(row));
    }
    Ok(event)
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
