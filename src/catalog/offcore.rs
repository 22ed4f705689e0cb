//! Names the parts of the mask that Intel's offcore response events have in config1.
//!
//! The low bits choose kinds of request, and the others kinds of response. The names come from the
//! tables: a vendor's event is `ocr.REQUEST.RESPONSE`, and libpfm has unit masks for single bits.

use crate::bits::Words;
use crate::pmu::PmuView;
use crate::source::Note;

const MASK_FIELDS: [&str; 2] = ["offcore_rsp", "offmodule_rsp"];

/// `None` if the bits are not those of an offcore response event.
pub(super) fn offcore_note(view: &PmuView, words: &Words) -> Option<Note> {
    let (layout, mask) = (view.layout(), words[1]);
    let event = layout.get("event").filter(|_| mask != 0)?;
    let (mut named_masks, mut is_offcore, mut is_other_event) = (Vec::new(), false, false);
    for row in view.vendor_events() {
        let Ok(definition) = row.encode(layout) else { continue };
        let has_mask = MASK_FIELDS.iter().any(|field| row.sets(field));
        if event.value_in(&definition.words) == event.value_in(words) {
            is_offcore |= has_mask;
            is_other_event |= !has_mask;
        }
        if let [_, request, response] = row.name.splitn(3, '.').collect::<Vec<_>>()[..]
            && has_mask
            && !row.has("deprecated")
        {
            named_masks.push((request, response, definition.words[1]));
        }
    }
    // The code of the second mask register is in no table.
    if named_masks.is_empty() || is_other_event && !is_offcore {
        return None;
    }
    // Nehalem and Westmere have masks of 16 bits, of which 8 are requests.
    let request_bits = if named_masks.iter().all(|(.., bits)| *bits <= 0xffff) { 0xff } else { 0xffff };
    let mut names = Vec::new();
    for (request, response, bits) in named_masks {
        names.extend([(request, bits & request_bits), (response, bits & !request_bits)]);
    }
    let in_libpfm = view.libpfm().iter().filter_map(|pmu| pmu.table.get("OFFCORE_RESPONSE_0"));
    names.extend(in_libpfm.flat_map(|event| &event.umasks).map(|umask| (umask.name, umask.config1)));
    Some(Note::OffcoreMask {
        requests: cover(mask & request_bits, &names),
        responses: cover(mask & !request_bits, &names),
    })
}

/// Names whose bits add up to `bits`, each chosen to cover the most that are left. Bits that no name
/// covers come last, in hex.
fn cover(bits: u64, names: &[(&str, u64)]) -> Vec<String> {
    let (mut chosen, mut left) = (Vec::new(), bits);
    while left != 0 {
        let fitting = names.iter().filter(|(_, own)| own & !bits == 0 && own & left != 0);
        let Some((name, own)) = fitting.min_by_key(|(_, own)| ((left & !own).count_ones(), own.count_ones())) else {
            chosen.push(format!("{left:#x}"));
            break;
        };
        chosen.push(name.to_ascii_lowercase());
        left &= !own;
    }
    chosen
}
