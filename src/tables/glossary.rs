//! Expands an event's name into plain words.

use crate::text::Cut;
use std::borrow::Cow;

use rustc_hash::FxHashMap;

const GLOSSARY: &str = include_str!("../../data/glossary.txt");
const LONGEST_PHRASE: usize = 3;

#[derive(Debug)]
pub(crate) struct Glossary(FxHashMap<&'static str, &'static str>);

impl Glossary {
    pub fn for_vendor(vendor: &str) -> Self {
        let mut entries = FxHashMap::with_capacity_and_hasher(2048, Default::default());
        for wanted in ["all", vendor] {
            let section = memchr::memmem::find(GLOSSARY.as_bytes(), format!("\n@{wanted}\n").as_bytes())
                .map(|at| &GLOSSARY[at + wanted.len() + 3..]);
            let lines = section
                .unwrap_or_default()
                .pieces(b'\n')
                .take_while(|line| !line.starts_with('@'))
                .filter(|line| !line.is_empty() && !line.starts_with('#'));
            entries.extend(lines.map(|line| line.cut(b'\t').unwrap_or((line, line))));
        }
        Self(entries)
    }

    /// `name` is in lower case, with dots between its parts.
    pub fn describe(&self, name: &str) -> String {
        let mut text = String::with_capacity(name.len() * 3);
        let name = if name.bytes().any(|byte| byte == b'-') { name.replace('-', "_").into() } else { Cow::from(name) };
        for (index, part) in name.pieces(b'.').filter(|part| !part.is_empty()).enumerate() {
            let mut rest = part;
            while !rest.is_empty() {
                let is_first = rest.len() == part.len();
                let (piece, after) = self.next_piece(rest);
                text += match (is_first, index, after, piece.words) {
                    (true, 0, ..) => "",
                    (true, 1, ..) => ": ",
                    (true, ..) => ", ",
                    (_, 1.., "", "hit" | "miss") if !ends_with_a_cache(&text) => ", ",
                    _ => " ",
                };
                text += piece.words;
                if !piece.number.is_empty() {
                    text.extend([" ", piece.number]);
                }
                rest = after;
            }
        }
        if let Some(first) = text.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        text
    }

    /// The longest phrase at the start of `text`, and what follows it.
    fn next_piece<'a>(&self, text: &'a str) -> (Piece<'a>, &'a str) {
        let mut ends = [text.len(); LONGEST_PHRASE];
        for (end, at) in ends.iter_mut().zip((0..text.len()).filter(|&at| text.as_bytes()[at] == b'_')) {
            *end = at;
        }
        let after = |end: usize| text.get(end + 1..).unwrap_or_default();
        for &end in ends.iter().rev() {
            if let Some(words) = self.0.get(&text[..end]) {
                return (Piece { words, number: "" }, after(end));
            }
        }
        let word = &text[..ends[0]];
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let piece = match self.0.get(stem) {
            Some(words) => Piece { words, number: &word[stem.len()..] },
            None => Piece { words: word, number: "" },
        };
        (piece, after(ends[0]))
    }

    /// How many of the name's words the glossary knows, and how many it has. Numbers do not count.
    #[cfg(test)]
    pub fn coverage(&self, name: &str) -> (usize, usize) {
        let (mut known, mut all) = (0, 0);
        for mut rest in name.pieces(b'.') {
            while !rest.is_empty() {
                let (piece, after) = self.next_piece(rest);
                let taken = &rest[..rest.len() - after.len()];
                let words = taken.pieces(b'_').filter(|word| word.contains(char::is_alphabetic)).count();
                all += words;
                if !std::ptr::eq(piece.words.as_ptr(), rest.as_ptr()) {
                    known += words;
                }
                rest = after;
            }
        }
        (known, all)
    }
}

struct Piece<'a> {
    words: &'a str,
    number: &'a str,
}

/// "L2 miss" is one thing, where "demand read, miss" is two.
fn ends_with_a_cache(text: &str) -> bool {
    ["L1", "L2", "L3", "TLB", "cache"].iter().any(|cache| text.ends_with(cache))
}

#[cfg(test)]
mod tests {
    use crate::Tables;

    use super::*;

    #[test]
    fn a_name_reads_as_words() {
        let glossary = Glossary::for_vendor("intel");
        assert_eq!(glossary.describe("l2_rqsts.demand_data_rd_miss"), "L2 requests: demand data read, miss");
        assert_eq!(glossary.describe("zzz_port3.qqq"), "Zzz port 3: qqq");
    }

    #[test]
    fn current_cpus_are_covered() {
        let tables = Tables::built_in();
        for models in [
            "sapphirerapids emeraldrapids graniterapids sierraforest clearwaterforest alderlake meteorlake arrowlake lunarlake pantherlake",
            "amdzen3 amdzen4 amdzen5 amdzen6",
            "neoverse-n1 neoverse-v1 neoverse-n2-v2 neoverse-n3 neoverse-v3 cortex-a710 cortex-x2 ampereone ampereonex t410",
        ] {
            let mut sum = (0, 0);
            for name in models.split(' ') {
                let model = tables.model(name).unwrap();
                let glossary = Glossary::for_vendor(&model.vendor);
                let core =
                    model.sections.iter().filter(|section| section.pmu == "core" || section.pmu.starts_with("cpu_"));
                let counts = core.flat_map(|section| section.events()).map(|event| glossary.coverage(event.name));
                let (known, all) = counts.fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
                assert!(all > 0 && known * 100 >= all * 95, "{name}: {known} of {all} words");
                sum = (sum.0 + known, sum.1 + all);
            }
            println!("{} of {} words in {models}", sum.0, sum.1);
        }
    }
}
