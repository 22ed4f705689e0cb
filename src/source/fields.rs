//! Puts the user's values into an event's bits.

use std::borrow::Cow;

use crate::bits::{Definition, Field, WORD_NAMES, word_index};
use crate::name::{self, Fault, LIBPFM_MODIFIERS, NameErrorKind, PERF_TERMS, Parsed, Term, suggest};
use crate::pmu::PmuView;
use crate::tables::PfmModifiers;
use crate::vendor::Vendor;

/// libpfm's modifiers, and the names that drivers give their fields.
pub(crate) const LIBPFM_FIELDS: [(&str, &[&str]); 6] = [
    ("c", &["cmask", "thresh", "threshold"]),
    ("i", &["inv"]),
    ("e", &["edge"]),
    ("t", &["any", "thresh", "threshold"]),
    ("intx", &["in_tx"]),
    ("intxcp", &["in_tx_cp"]),
];
/// The flags that only libpfm's own tables give bits for, and two of perf's that people write.
const OTHER_FLAGS: [&str; 10] = ["isoc", "nc", "loc", "rem", "lmem", "rmem", "occ_i", "occ_e", "inv", "edge"];

/// The grammar that terms were written in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Perf,
    Libpfm,
}

/// Whether the part is a unit mask given as a number, as in `BR_INST_RETIRED:0x20`.
pub(crate) fn is_raw_umask(part: &Term<'_>) -> bool {
    part.value.is_none() && (part.text.starts_with("0x") || part.text.starts_with("0X"))
}

/// Whether a part with no value sets bits. Other fields need `=1`, or a unit mask that an event
/// lacks, such as `ANY`, would quietly pass for the field of that name.
pub(crate) fn is_flag(part: &Term<'_>) -> bool {
    is_raw_umask(part) || LIBPFM_FIELDS.iter().map(|(name, _)| name).chain(&OTHER_FLAGS).any(|name| part.is(name))
}

/// Sets the fields that `terms` name. Each term replaces what the event had in its field.
/// Terms whose fields overlap add up.
pub(crate) fn set(
    definition: &mut Definition,
    view: Option<&PmuView>,
    libpfm: &PfmModifiers,
    terms: &[Term<'_>],
    style: Style,
) -> Parsed<()> {
    let (mut cleared, mut bits) = ([0; 5], [0; 5]);
    let mut given: Vec<(Cow<'_, Field>, u64)> = Vec::new();
    for term in terms {
        let is_raw = style == Style::Libpfm && is_raw_umask(term);
        let key = if is_raw { "umask" } else { term.key };
        let value = || match style {
            _ if is_raw => name::number(term.text),
            Style::Libpfm => term.flag(),
            Style::Perf => term.number(),
        };
        let Some((field, switch)) = find_field(view, libpfm, key, style) else {
            // libpfm's fully spelled names carry `t=0:intx=0` and the like.
            if style == Style::Libpfm && LIBPFM_FIELDS.iter().any(|(name, _)| term.is(name)) && value()? == 0 {
                continue;
            }
            return Err(unknown_term(view, term, style));
        };
        if style == Style::Libpfm && !is_raw && term.value.is_none() && field.width() > 1 {
            return Err(Fault::quoting(NameErrorKind::Syntax, term.text, "needs a value"));
        }
        let value = value()?;
        let spread = field.spread(value).ok_or_else(|| too_wide(term, &field))?;
        let is_same_field = |other: &Field| (other.word, other.mask()) == (field.word, field.mask());
        if given.iter().any(|(earlier, was)| is_same_field(earlier) && *was != value) {
            return Err(Fault::quoting(
                NameErrorKind::Conflict,
                term.text,
                "sets a field that already has another value",
            ));
        }
        if style == Style::Libpfm && spread != 0 && is_fixed_uncore_counter(view, definition) {
            return Err(Fault::quoting(NameErrorKind::Conflict, term.text, "cannot be set on a fixed counter"));
        }
        if word_index(key).is_some() {
            definition.words[field.word] = spread;
        } else {
            // libpfm adds a raw unit mask to any that is part of the event's own code.
            cleared[field.word] |= if is_raw { 0 } else { field.mask() };
            bits[field.word] |= spread;
        }
        if let Some(switch) = switch {
            bits[switch.word] |= switch.mask();
        }
        definition.parameters.retain(|parameter| parameter != field.name());
        given.push((field, value));
    }
    for (word, (cleared, bits)) in definition.words.iter_mut().zip(cleared.into_iter().zip(bits)) {
        *word = *word & !cleared | bits;
    }
    Ok(())
}

/// Intel's uncore driver takes exactly this config for a fixed counter. With any other bit it is another event.
fn is_fixed_uncore_counter(view: Option<&PmuView>, definition: &Definition) -> bool {
    definition.words[0] == 0xff && view.is_some_and(|view| !view.is_core && view.is_from(Vendor::Intel))
}

/// The field that `key` names, and any bit that giving it a value also switches on.
fn find_field<'s>(
    view: Option<&'s PmuView>,
    libpfm: &'s PfmModifiers,
    key: &str,
    style: Style,
) -> Option<(Cow<'s, Field>, Option<&'s Field>)> {
    let in_layout = |name: &str| view?.layout().get(name).map(|field| (Cow::Borrowed(field), None));
    let in_libpfm = || libpfm.get(key).map(|(field, switch)| (Cow::Borrowed(field), switch.as_ref()));
    let by_libpfm_name = || {
        let (_, drivers_names) = LIBPFM_FIELDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?;
        drivers_names.iter().find_map(|name| in_layout(name))
    };
    let whole_word = || word_index(key).map(|word| (Cow::Owned(Field::whole_word(word)), None));
    match style {
        Style::Perf => in_layout(key).or_else(whole_word),
        // libpfm's raw unit mask is 8 bits even where the PMU's is wider, unless it goes to config1.
        Style::Libpfm if key.eq_ignore_ascii_case("umask") => {
            in_libpfm().filter(|(field, _)| field.word != 0).or_else(|| in_layout(key)).or_else(in_libpfm)
        }
        Style::Libpfm => in_libpfm().or_else(|| in_layout(key)).or_else(by_libpfm_name).or_else(whole_word),
    }
}

fn too_wide(term: &Term<'_>, field: &Field) -> Box<Fault> {
    let most = field.value_in(&[u64::MAX; 5]);
    let problem = format_args!("does not fit `{}`, whose {} bits hold at most {most:#x}", field.name(), field.width());
    Fault::quoting(NameErrorKind::ValueTooWide, term.value.unwrap_or(term.text), problem)
}

fn unknown_term(view: Option<&PmuView>, term: &Term<'_>, style: Style) -> Box<Fault> {
    let fields = view.iter().flat_map(|view| view.layout().fields()).map(Field::name);
    let common: &[&str] = if style == Style::Perf { &PERF_TERMS } else { &LIBPFM_MODIFIERS };
    let near = suggest::nearest(
        term.key,
        fields.chain(WORD_NAMES).chain(common.iter().copied()).map(|name| (name, name.to_owned())),
    );
    let owner = view.map_or("this event".to_owned(), |view| format!("the `{}` PMU", view.name));
    Fault::quoting(NameErrorKind::UnknownTerm, term.key, format_args!("is not a term of {owner}")).suggesting(near)
}
