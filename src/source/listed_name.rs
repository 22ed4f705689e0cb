//! Gives an event the name under which its bits are listed, whatever name it was found by.

use super::definition::{DefinedBy, EventDef};
use super::{sysfs, vendor};
use crate::bits::Words;
use crate::name::printed_name;
use crate::pmu::PmuView;

/// Renames an event that libpfm alone names, if the vendor's table or sysfs has the same bits.
pub(crate) fn adopt_listed_name(view: &PmuView, event: &mut EventDef) {
    if event.defined_by != DefinedBy::Libpfm || !event.definition.parameters.is_empty() {
        return;
    }
    let words = event.definition.words;
    if let Some(name) = vendor_name_of(view, &words, event.same_as_row) {
        event.name = name;
    } else if view.sections.is_empty() {
        // The alias replaces the whole event, since it may have a scale that the counts need.
        let mut aliases = view.alias_names().filter_map(|name| sysfs::find(view, name));
        if let Some(alias) = aliases.find(|alias| alias.definition.words == words) {
            *event = alias;
        }
    }
}

fn vendor_name_of(view: &PmuView, words: &Words, known_row: Option<usize>) -> Option<String> {
    let rows = (!view.sections.is_empty()).then(|| view.rows())?;
    let position = known_row.or_else(|| rows.naming(words, view.built_in_layout()))?;
    let is_same_here =
        view.sysfs().is_none() || vendor::encode(view, &rows.get(position)).is_ok_and(|(own, _)| own.words == *words);
    is_same_here.then(|| printed_name(rows.name(position)))
}
