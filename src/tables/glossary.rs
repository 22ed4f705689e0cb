//! Expands an event's name into plain words.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::text::Cut;

const GLOSSARY: &str = include_str!("../../data/glossary.txt");
const LONGEST_PHRASE: usize = 3;

#[derive(Debug)]
pub(crate) struct Glossary(HashTable<Line>);

/// A place in the glossary. It is small, since every listing makes a table of them.
#[derive(Clone, Copy, Debug)]
struct Line {
    start: u32,
    key_length: u16,
    length: u16,
}

impl Line {
    fn key(self) -> &'static [u8] {
        &GLOSSARY.as_bytes()[self.start as usize..][..self.key_length.into()]
    }

    /// A key alone stands for itself.
    fn words(self) -> &'static str {
        let line = &GLOSSARY[self.start as usize..][..self.length.into()];
        line.get(usize::from(self.key_length) + 1..).unwrap_or(line)
    }
}

impl Glossary {
    pub fn for_vendor(vendor: &str) -> Self {
        let mut lines = HashTable::with_capacity(1600);
        let hash = |line: &Line| FxBuildHasher.hash_one(line.key());
        for wanted in ["all", vendor] {
            let heading = format!("\n@{wanted}\n");
            let Some(mut start) = memchr::memmem::find(GLOSSARY.as_bytes(), heading.as_bytes()) else { continue };
            start += heading.len();
            for text in GLOSSARY[start..].pieces(b'\n').take_while(|text| !text.starts_with('@')) {
                let key = text.cut(b'\t').map_or(text, |(key, _)| key);
                let line = Line { start: start as u32, key_length: key.len() as u16, length: text.len() as u16 };
                if !text.is_empty() && !text.starts_with('#') {
                    lines.entry(hash(&line), |known| known.key() == line.key(), hash).insert(line);
                }
                start += text.len() + 1;
            }
        }
        Self(lines)
    }

    fn get(&self, key: &str) -> Option<&'static str> {
        self.0
            .find(FxBuildHasher.hash_one(key.as_bytes()), |line| line.key() == key.as_bytes())
            .map(|line| line.words())
    }

    /// `name` is in lower case, with dots between its parts.
    pub fn describe(&self, name: &str) -> String {
        let mut text = String::with_capacity(name.len() * 3);
        let name = if name.cut(b'-').is_some() { name.replace('-', "_").into() } else { Cow::from(name) };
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
        let (mut ends, mut count) = ([0; LONGEST_PHRASE], 0);
        for word in text.pieces(b'_').take(LONGEST_PHRASE) {
            ends[count] = word.len() + if count == 0 { 0 } else { ends[count - 1] + 1 };
            count += 1;
        }
        let after = |end: usize| text.get(end + 1..).unwrap_or_default();
        for &end in ends[..count].iter().rev() {
            if let Some(words) = self.get(&text[..end]) {
                return (Piece { words, number: "" }, after(end));
            }
        }
        let word = &text[..ends[0]];
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let piece = match self.get(stem) {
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
