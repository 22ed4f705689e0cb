//! The notes that rows of the built-in tables carry, which `data/caveats.tsv` words.

use crate::text::{Cut, lines_of, setting};

const CAVEATS: &str = include_str!("../../data/caveats.tsv");

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Caveat {
    pub sentence: String,
    /// The driver would refuse the event, or count something else.
    pub is_uncountable: bool,
}

/// The caveats that a row's flags name.
pub(super) fn in_flags(flags: &str) -> impl Iterator<Item = Caveat> {
    let first = setting(flags, "caveat").map(|_| flags);
    let named = first.into_iter().flat_map(|flags| flags.pieces(b' ')).filter_map(|flag| flag.strip_prefix("caveat="));
    named.filter_map(|caveat| {
        let (key, word) = caveat.split_once(':').unwrap_or((caveat, ""));
        let row = lines_of(CAVEATS).find_map(|line| line.strip_prefix(key)?.strip_prefix('\t'))?;
        let (kind, sentence) = row.split_once('\t')?;
        let sentence = sentence.replace("{}", word).replace("{was}", setting(flags, "was").unwrap_or_default());
        Some(Caveat { sentence, is_uncountable: kind == "uncountable" })
    })
}
