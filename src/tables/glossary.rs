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
    key_length: u8,
    /// Zero for a word that only starts a phrase.
    length: u8,
    starts_a_phrase: bool,
}

impl Line {
    fn key(self) -> &'static [u8] {
        &GLOSSARY.as_bytes()[self.start as usize..][..self.key_length.into()]
    }

    /// A key alone stands for itself.
    fn words(self) -> Option<&'static str> {
        let line = &GLOSSARY[self.start as usize..][..self.length.into()];
        (!line.is_empty()).then(|| line.get(usize::from(self.key_length) + 1..).unwrap_or(line))
    }
}

impl Glossary {
    pub fn for_vendor(vendor: &str) -> Self {
        let mut glossary = Self(HashTable::with_capacity(1700));
        for wanted in ["all", vendor] {
            let heading = format!("\n@{wanted}\n");
            let Some(mut start) = memchr::memmem::find(GLOSSARY.as_bytes(), heading.as_bytes()) else { continue };
            start += heading.len();
            for text in GLOSSARY[start..].pieces(b'\n').take_while(|text| !text.starts_with('@')) {
                if !text.is_empty() && !text.starts_with('#') {
                    let key = text.cut(b'\t').map_or(text, |(key, _)| key);
                    let line = glossary.line_for(key, start);
                    (line.start, line.length) = (start as u32, text.len() as u8);
                    if let Some((first_word, _)) = key.cut(b'_') {
                        glossary.line_for(first_word, start).starts_a_phrase = true;
                    }
                }
                start += text.len() + 1;
            }
        }
        glossary
    }

    /// `key` is at `start` in the glossary.
    fn line_for(&mut self, key: &str, start: usize) -> &mut Line {
        let new = Line { start: start as u32, key_length: key.len() as u8, length: 0, starts_a_phrase: false };
        let hash = |line: &Line| FxBuildHasher.hash_one(line.key());
        self.0.entry(hash(&new), |line| line.key() == key.as_bytes(), hash).or_insert(new).into_mut()
    }

    fn get(&self, key: &str) -> Option<Line> {
        self.0.find(FxBuildHasher.hash_one(key.as_bytes()), |line| line.key() == key.as_bytes()).copied()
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
        let (word, mut after) = text.cut(b'_').unwrap_or((text, ""));
        let line = self.get(word);
        let mut longest = line.and_then(Line::words).map(|words| (Piece { words, number: "" }, after));
        if line.is_some_and(|line| line.starts_a_phrase) {
            let mut end = word.len();
            for next in text.pieces(b'_').take(LONGEST_PHRASE).skip(1) {
                end += 1 + next.len();
                if let Some(words) = self.get(&text[..end]).and_then(Line::words) {
                    after = text.get(end + 1..).unwrap_or_default();
                    longest = Some((Piece { words, number: "" }, after));
                }
            }
        }
        longest.unwrap_or_else(|| {
            let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
            match self.get(stem).and_then(Line::words) {
                Some(words) => (Piece { words, number: &word[stem.len()..] }, after),
                None => (Piece { words: word, number: "" }, after),
            }
        })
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
    fn every_entry_fits_a_line() {
        assert!(GLOSSARY.lines().all(|line| line.len() <= u8::MAX.into()));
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
