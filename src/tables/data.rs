//! What `build.rs` builds in: the tables of `data/libpfm`, and the index of the glossary.

use std::borrow::Cow;

use super::pool::Pool;

include!(concat!(env!("OUT_DIR"), "/libpfm.rs"));

static LIBPFM_TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/libpfm.strings"));
static LIBPFM: Pool = Pool {
    strings: Cow::Borrowed(LIBPFM_TEXT),
    records: Cow::Borrowed(include_bytes!(concat!(env!("OUT_DIR"), "/libpfm.records"))),
};

/// A table's `@modifiers` rows, and then each event with its unit masks.
pub fn libpfm_table(name: &str) -> impl Iterator<Item = &'static str> + use<> {
    LIBPFM.texts_at(record_of_libpfm_table(name).expect("every table of the index is built in"))
}

/// The text that all of those are parts of.
#[inline]
pub fn libpfm_text() -> &'static str {
    LIBPFM_TEXT
}

pub fn glossary_index() -> &'static [u8] {
    include_bytes!(concat!(env!("OUT_DIR"), "/glossary-index"))
}

#[cfg(test)]
mod tests {
    use super::super::libpfm::PfmPmu;
    use super::libpfm_table;

    #[test]
    fn each_of_libpfms_tables_is_built_in_whole() {
        for pmu in PfmPmu::all() {
            let path = format!("{}/data/libpfm/{}.tsv", env!("CARGO_MANIFEST_DIR"), pmu.table.name);
            let (file, parts) = (std::fs::read_to_string(&path).unwrap(), Vec::from_iter(libpfm_table(pmu.table.name)));
            assert!(parts[0].lines().all(|row| row.starts_with("@modifiers")), "{path}");
            assert_eq!(parts.len() - 1, pmu.event_count, "{path}");
            let columns = |text: &str| {
                Vec::from_iter(text.split(['\t', '\n']).map(|column| if column.is_empty() { "0" } else { column }))
                    .join(" ")
            };
            assert_eq!(columns(&parts.concat()), columns(&file), "{path}");
        }
    }
}
