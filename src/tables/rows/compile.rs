//! Joins a PMU's events with libpfm's names for them, describes them, and writes the rows.

use std::borrow::Cow;

use foldhash::HashMap;
use tiny_sort::stable::sort_by_key;

use super::draft::{Draft, Origin};
use super::index;
use super::row::{
    COUNTERPART_AS_FIRST_NAME, COUNTERPART_FOLLOWS, LIBPFM_ONLY, LibpfmName, NO_COUNTERPART, encode_terms, initial_bit,
};
use crate::bits::{Layout, Words};
use crate::tables::compose::{Composition, Request};
use crate::tables::data::libpfm_text;
use crate::tables::libpfm::{PfmEvent, PfmPmu, Umask};
use crate::tables::pool::PoolWriter;
use crate::text::{Cut, before, has_word, setting};

/// Where Intel's uncore PMUs keep the extended unit mask.
const EXTENDED_UMASK: u64 = !0 << 32;

/// What a PMU's rows depend on, besides the table.
pub(crate) struct Context<'a> {
    /// Those that only add names come last.
    pub libpfm: &'a [PfmPmu],
    /// The built-in one, so that the rows are the same on every machine.
    pub layout: &'a Layout,
    pub describe: &'a dyn Fn(&str) -> String,
}

#[derive(Default)]
struct Joined<'a> {
    name: Cow<'a, str>,
    /// `None` if only libpfm has it.
    draft: Option<&'a Draft<'a>>,
    libpfm_names: Vec<LibpfmName>,
    /// Those that it is indexed by.
    hashes: Vec<u32>,
}

/// `drafts` are [merged](super::merged). Gives the offset of the [`Rows`](super::Rows).
pub(crate) fn compile(pool: &mut PoolWriter, drafts: &[Draft<'_>], context: &Context<'_>) -> usize {
    let mut rows = join(drafts, context);
    rows.sort_by(|a, b| a.name.cmp(&b.name));
    rows.iter_mut().for_each(|row| row.hashes.push(index::hash_of_dotted_name(&row.name)));
    let (mut index, mut record) = (Vec::new(), Vec::new());
    for row in &rows {
        record.clear();
        write_row(pool, &mut record, row, drafts, context);
        index.extend((pool.add(&record) as u32 | if row.draft.is_none() { LIBPFM_ONLY } else { 0 }).to_le_bytes());
    }
    let joined_tables = pool.add_texts(&Vec::from_iter(context.libpfm.iter().map(|pmu| pmu.table.name)));
    let hashes =
        rows.iter().enumerate().flat_map(|(position, row)| row.hashes.iter().map(move |&hash| (hash, position)));
    let by_hash = index::to_bytes(hashes, rows.len());
    let start = pool.add(&by_hash);
    let head = [pool.add(&index), rows.len(), joined_tables, start, start + by_hash.len()];
    record.clear();
    head.into_iter().for_each(|size| pool.size(&mut record, size));
    pool.number(&mut record, rows.iter().fold(0, |initials, row| initials | initial_bit(&row.name)));
    pool.add(&record)
}

/// Each of libpfm's names joins the row with the same name or the same bits, or else makes a new one.
fn join<'a>(drafts: &'a [Draft<'a>], context: &Context<'_>) -> Vec<Joined<'a>> {
    let mut rows: Vec<_> = drafts
        .iter()
        .map(|draft| Joined { name: draft.name.into(), draft: Some(draft), ..Joined::default() })
        .collect();
    if context.libpfm.is_empty() {
        return rows;
    }
    let words_of = |draft: &Draft<'_>| Some(encode_terms(draft.terms.iter().copied(), context.layout).ok()?.words);
    let encoded = |(position, draft): (usize, &'a Draft<'a>)| Some((position, &*draft.flags, words_of(draft)?));
    let position_of = |name: &str| drafts.binary_search_by(|draft| draft.name.cmp(name)).ok();
    // The vendor's bits for a dotted name and libpfm's, if the vendor has it.
    let both_for = |name: &str| {
        let vendors = words_of(&drafts[position_of(name)?]);
        Some([vendors, Request::counterpart(&context.libpfm[0].table, name).map(|theirs| theirs.words)])
    };
    let by_bits = naming_rows(drafts.iter().enumerate().filter_map(encoded));
    by_bits.iter().for_each(|(words, &position)| rows[position].hashes.push(index::hash_of_bits(words)));
    let mut added = HashMap::<String, usize>::default();
    for (number, pmu) in context.libpfm.iter().enumerate() {
        // Where two of libpfm's PMUs have a name, it means what the first says.
        let is_new =
            |event: &&PfmEvent| context.libpfm[..number].iter().all(|earlier| earlier.table.get(event.name).is_none());
        for (event, umask) in pmu.table.events().filter(is_new).flat_map(names_of) {
            let Some(composed) = Request::compose_named(&pmu.table, event, umask.into_iter()) else { continue };
            let name = [event].into_iter().chain(umask).collect::<Vec<_>>().join(".").to_ascii_lowercase();
            let by_name = position_of(&name).or_else(|| added.get(&name).copied());
            let position =
                match by_name.or_else(|| by_bits.get(&composed.words).copied().filter(|_| composed.needs.is_none())) {
                    Some(position) => position,
                    None if pmu.only_adds_names() && !drafts.is_empty() => continue,
                    None => {
                        added.insert(name.clone(), rows.len());
                        rows.push(Joined { name: name.into(), ..Joined::default() });
                        rows.len() - 1
                    }
                };
            let distance = |from: &str, to: &str| to.as_ptr().addr() - from.as_ptr().addr();
            let offsets = [distance(libpfm_text(), event), umask.map_or(0, |umask| distance(event, umask))];
            let is_settled = match by_name.and_then(|position| drafts.get(position)) {
                Some(draft) => !has_word(&draft.flags, "deprecated"),
                None => composed.is_plain() && !may_be_disputed(&composed, umask.is_none(), both_for),
            };
            rows[position].hashes.extend(is_settled.then(|| index::hash_of_name(event, umask.unwrap_or_default())));
            rows[position].libpfm_names.push(LibpfmName {
                is_settled,
                pmu: number,
                offsets,
                is_alias: by_name.is_none() && position < drafts.len(),
                words: composed.libpfm_words,
            });
        }
    }
    rows
}

/// Whether a synonym, or a name with several unit masks, has one whose bits the vendor disputes. A name that `is_alone`
/// may equal any unit mask of its event.
fn may_be_disputed(
    name: &Composition<'_>,
    is_alone: bool,
    both_for: impl Fn(&str) -> Option<[Option<Words>; 2]>,
) -> bool {
    let is_disputed = |umask: &Umask| {
        let is_all_of_it = !name.has_modifiers && matches!(name.umasks[..], [only] if only.name == umask.name);
        both_for(&[name.event.name, umask.name].join(".").to_ascii_lowercase())
            .is_some_and(|[vendors, theirs]| vendors != theirs || is_all_of_it && vendors != Some(name.words))
    };
    if is_alone { name.event.umasks.iter().any(is_disputed) } else { name.umasks.iter().copied().any(is_disputed) }
}

/// Takes each row's position, flags and bits. Of rows with the same bits the first lends its name, unless it is
/// deprecated and a later one is not. One with a scale is a measure in other units, and lends none.
fn naming_rows<'a>(rows: impl Iterator<Item = (usize, &'a str, Words)>) -> HashMap<Words, usize> {
    let mut rows: Vec<_> = rows.filter(|(_, flags, _)| setting(flags, "scale").is_none()).collect();
    sort_by_key(&mut rows, |(_, flags, _)| has_word(flags, "deprecated"));
    rows.into_iter().rev().map(|(position, _, words)| (words, position)).collect()
}

/// The event with each of its unit masks, or alone if it has none. Synonyms come last, so that a row is named by the
/// real unit mask.
fn names_of(event: &PfmEvent) -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    let umasks = |are_synonyms| event.umasks.iter().filter(move |umask| umask.same_as.is_some() == are_synonyms);
    let alone = event.umasks.is_empty().then_some((event.name, None));
    umasks(false).chain(umasks(true)).map(|umask| (event.name, Some(umask.name))).chain(alone)
}

fn write_row(
    pool: &mut PoolWriter,
    record: &mut Vec<u8>,
    row: &Joined<'_>,
    drafts: &[Draft<'_>],
    context: &Context<'_>,
) {
    let (none, derived) = (Draft::default(), std::cell::LazyCell::new(|| (context.describe)(&row.name)));
    let draft = row.draft.unwrap_or(&none);
    let [start, end] = match (draft.description, draft.derived) {
        ("", Some(pieces)) => pieces,
        ("", None) => derived.split_at(before(&derived, b':').len()).into(),
        (vendors, _) => [vendors, ""],
    };
    let lost_umask = if has_lost_extended_umask(draft, drafts, context.layout) { " extended-umask-lost" } else { "" };

    // What the unit masks of one event often share is a record of its own.
    pool.text(record, start);
    pool.size(record, usize::from(!draft.description.is_empty()));
    pool.text(record, draft.topic);
    pool.text(record, draft.counters);
    pool.number(record, draft.period);
    pool.text(record, &[&draft.flags, lost_umask].concat());
    pool.text(record, &Vec::from_iter(draft.terms.iter().map(|(field, _)| *field)).join(","));
    let shared = pool.add(record);
    record.clear();

    pool.text(record, &row.name);
    pool.text(record, end);
    pool.size(record, shared);
    pool.size(record, usize::from(row.libpfm_names.iter().any(|name| name.is_alias)));
    let write_words =
        |record: &mut Vec<u8>, words: &Words| words[..3].iter().for_each(|&word| pool.number(record, word));
    let mut names = Vec::new();
    for LibpfmName { pmu, offsets: [event, umask], is_alias, is_settled, words } in &row.libpfm_names {
        let pmu_and_flags = pmu << 2 | usize::from(*is_alias) << 1 | usize::from(*is_settled);
        [pmu_and_flags, *event, *umask].into_iter().for_each(|size| pool.size(&mut names, size));
        write_words(&mut names, words);
    }
    pool.size(record, names.len());
    record.append(&mut names);
    let counterpart =
        row.draft.zip(context.libpfm.first()).and_then(|(_, pmu)| Request::counterpart(&pmu.table, &row.name));
    match counterpart.map(|theirs| theirs.libpfm_words) {
        None => pool.size(record, NO_COUNTERPART),
        Some(words) if row.libpfm_names.first().is_some_and(|name| name.words == words) => {
            pool.size(record, COUNTERPART_AS_FIRST_NAME);
        }
        Some(words) => {
            pool.size(record, COUNTERPART_FOLLOWS);
            write_words(record, &words);
        }
    }
    draft.terms.iter().for_each(|&(_, value)| pool.number(record, value));
}

/// The kernel's copy of Intel's tables drops the extended unit mask when the plain one is 0. The built-in rows have it
/// back. In an imported row, the sign is a sibling with the same terms.
fn has_lost_extended_umask(draft: &Draft<'_>, drafts: &[Draft<'_>], layout: &Layout) -> bool {
    let could_have = draft.origin == Origin::KernelImport
        && draft.terms.iter().all(|(field, _)| *field != "umask")
        && layout.get("thresh").is_some()
        && layout.get("umask").is_some_and(|umask| umask.mask() & EXTENDED_UMASK != 0);
    let Some((event, _)) = draft.name.cut(b'.').filter(|_| could_have) else { return false };
    let start = &draft.name[..=event.len()];
    let mut siblings = drafts[drafts.partition_point(|other| other.name < start)..]
        .iter()
        .take_while(|other| other.name.starts_with(start));
    siblings
        .any(|other| other.name != draft.name && other.terms == draft.terms && !has_word(&other.flags, "deprecated"))
}
