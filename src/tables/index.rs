//! Where a table's sections, topics and rows are. `build.rs` uses this file too, so that the
//! built-in tables come with their index.

use std::ops::Range;

/// One `@pmu` section: its bytes in the table, and the parts of the index that are for it.
#[derive(Clone, Debug)]
pub struct Span {
    pub text: Range<usize>,
    /// Where each topic's name starts, in the order of the text.
    pub topics: Range<usize>,
    /// Where each row starts, in the order of the names. Of rows with one name, only the first.
    pub rows: Range<usize>,
}

/// For each section: its start, its end, how many topics and rows it has, and then those.
///
/// The limit on a table's size keeps every offset within 32 bits.
pub fn of(table: &str) -> Vec<u32> {
    #[derive(Default)]
    struct Section<'a> {
        start: usize,
        end: usize,
        topics: Vec<usize>,
        rows: Vec<(&'a str, usize)>,
    }
    let (mut sections, mut start) = (Vec::<Section<'_>>::new(), 0);
    for end in memchr::memchr_iter(b'\n', table.as_bytes()).map(|at| at + 1).chain([table.len()]) {
        let line = &table[start..end];
        let first_column = memchr::memchr(b'\t', line.as_bytes()).map(|tab| &line[..tab]);
        if first_column == Some("@pmu") {
            sections.push(Section { start, ..Section::default() });
        }
        if let Some(section) = sections.last_mut() {
            match first_column {
                Some(mark @ "@topic") => section.topics.push(start + mark.len() + 1),
                Some(name) if !name.starts_with('@') => section.rows.push((name, start)),
                _ => {}
            }
            section.end = end;
        }
        start = end;
    }
    let mut index = Vec::new();
    for Section { start, end, topics, mut rows } in sections {
        rows.sort();
        rows.dedup_by_key(|(name, _)| *name);
        let head = [start, end, topics.len(), rows.len()];
        index.extend(head.into_iter().chain(topics).chain(rows.iter().map(|(_, start)| *start)).map(|at| at as u32));
    }
    index
}

pub fn spans(index: &[u32]) -> impl Iterator<Item = Span> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let [start, end, topics, rows] = index[next..].first_chunk()?.map(|number| number as usize);
        let topics = next + 4..next + 4 + topics;
        next = topics.end + rows;
        Some(Span { text: start..end, rows: topics.end..next, topics })
    })
}
